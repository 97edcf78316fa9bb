import numpy as np
import pandas as pd
import pytest

from gnf_jax.errors import InputError
from gnf_jax.estimators.labelling.labels import encode_labels, split_labels


@pytest.mark.parametrize(
    ("y", "options", "classes", "codes"),
    [
        ([3, -1, 0], {}, [0, 3], [1, -1, 0]),
        ([1.0, np.nan, 0.0], {}, [0, 1], [1, -1, 0]),
        (np.array(["b", -1, "a"]), {}, ["a", "b"], [1, -1, 0]),
        (np.array(["b", np.nan, -1.0, "a"]), {"unlabeled": -1}, ["a", "b"], [1, -1, -1, 0]),
        (pd.Series(["b ", " ", "a", pd.NA]), {}, ["a", "b"], [1, -1, 0, -1]),
        ([1, None, -1], {"unlabeled": None}, [-1, 1], [1, -1, 0]),
        (["b", "?", "a"], {"unlabeled": "?"}, ["a", "b"], [1, -1, 0]),
    ],
)
def test_labels_as_people_write_them(y, options, classes, codes):
    assert [part.tolist() for part in encode_labels(y, **options)] == [classes, codes]


def test_letter_case_is_merged_and_reported():
    with pytest.warns(UserWarning, match="'CAT' as 'cat'"):
        assert encode_labels(["cat", "CAT", "cat ", "dog"])[0].tolist() == ["cat", "dog"]


@pytest.mark.parametrize("y", [[0, 1, 0.5], ["0", "1", "0.5"], [0, 1, np.inf]])
def test_measurements_are_no_classes(y):
    with pytest.raises(InputError, match="continuous"):
        encode_labels(y)


def test_splits_are_disjoint_stratified_and_keep_rare_classes_for_training():
    labels = np.repeat([0, 1, -1, 2], [31, 10, 20, 1])
    parts = split_labels(labels, None, np.random.default_rng(0))
    assert sorted(np.concatenate(parts)) == np.flatnonzero(labels >= 0).tolist()
    counts = [np.bincount(labels[part], minlength=3).tolist() for part in parts]
    assert counts == [[11, 4, 1], [10, 3, 0], [10, 3, 0]]
