import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import gnf_jax as gj
from gnf_jax.estimators.columns import ColumnEncoder
from gnf_jax.estimators.labelling.labels import encode_labels

ROWS = 60


def make_table(seed=0):
    rng = np.random.default_rng(seed)
    words = ["red", "green", "small", "sweet", "sour", "ripe", "firm", "seeds"]
    return pd.DataFrame(
        {
            "size": np.where(np.arange(ROWS) % 7 == 0, np.nan, rng.normal(50, 9, ROWS)),
            "farm": rng.choice(["north", "south", "west", None], ROWS),
            "washed": rng.random(ROWS) < 0.5,
            "picked": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(rng.integers(99, size=ROWS), "D"),
            "note": [" ".join(rng.choice(words, 5)) for _ in range(ROWS)],
            "line": rng.permutation(ROWS) + 1,
            "code": [f"A{i:03}" for i in range(ROWS)],
            "year": 2024,
            "unused": None,
        }
    )


TABLE = make_table()


def features_of(table):
    features = ColumnEncoder.fit_transform(table)[1]
    return features.toarray() if hasattr(features, "toarray") else features


def test_each_kind_is_recognised_and_reported():
    described = ColumnEncoder.fit(TABLE).describe()
    kinds = "numeric categorical boolean date text id id constant empty"
    assert [column["kind"] for column in described.values()] == kinds.split()
    assert described["size"]["missing"] == 9
    assert [name for name, column in described.items() if not column["features"]] == list(TABLE)[5:]


def test_features_match_scikit_learn():
    filled = SimpleImputer(add_indicator=True).fit_transform(TABLE[["size"]])
    expected = {
        "size": np.c_[
            StandardScaler().fit(TABLE[["size"]].to_numpy()).transform(filled[:, :1]), filled[:, 1]
        ],
        "farm": OneHotEncoder().fit_transform(TABLE[["farm"]].fillna("")).toarray(),
        "picked": StandardScaler().fit_transform(TABLE[["picked"]].astype("int64")),
        "note": TfidfVectorizer(binary=True).fit_transform(TABLE.note).toarray(),
    }
    for name, features in expected.items():
        np.testing.assert_allclose(features_of(TABLE[[name]]), features, atol=1e-6)


def test_typographic_punctuation_is_the_same_category():
    names = pd.DataFrame({"name": ["O'Neil-Ray", "O’Neil–Ray", "Smith", "Smith"]})
    assert features_of(names).tolist() == [[1, 0], [1, 0], [0, 1], [0, 1]]


def test_rare_counts_keep_their_zeros():
    counts = pd.DataFrame({"word": [0] * 18 + [1, 7]})
    np.testing.assert_allclose(features_of(counts).ravel(), counts.word / 5, atol=1e-7)


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("line", np.arange(0, 600, 3), "id"),
        ("customerID", np.arange(30) ** 5, "id"),
        ("humid", np.arange(30) ** 5, "numeric"),
        ("area", np.sort(np.random.default_rng(0).integers(10**5, size=100)), "numeric"),
        ("dose", np.arange(99) / 10, "numeric"),
        ("zip", pd.Categorical(np.arange(99) // 2), "categorical"),
    ],
)
def test_ids_are_told_from_measurements(name, values, kind):
    assert ColumnEncoder.fit(pd.DataFrame({name: values})).describe()[name]["kind"] == kind


@given(st.integers(0, 99), st.permutations(list(TABLE)))
def test_order_case_and_spelling_change_no_feature(seed, order):
    table = make_table(seed)
    retyped = table[order].astype("str").fillna("?").map(lambda cell: f" {cell.upper()} ")
    retyped.columns = retyped.columns.str.upper()
    encoder, features = ColumnEncoder.fit_transform(table)
    np.testing.assert_array_equal(features_of(retyped), features.toarray())
    restored = ColumnEncoder(json.loads(json.dumps(encoder.treatments, allow_nan=False)))
    np.testing.assert_array_equal(restored.transform(retyped[:3]).toarray(), features[:3].toarray())


@pytest.mark.filterwarnings("ignore:No value in column")
def test_new_rows_may_hold_anything_unseen():
    encoder, features = ColumnEncoder.fit_transform(TABLE)
    new = {
        "note": "mouldy",
        "farm": "east",
        "washed": None,
        "picked": None,
        "size": "n/a",
        "more": 1,
    }
    row = encoder.transform(pd.DataFrame([new])).toarray()[0]
    assert row.shape == features.shape[1:]
    assert row[row != 0].tolist() == [1]  # the flag for a missing size


def test_categories_that_look_like_numbers_match_in_new_rows():
    encoder = ColumnEncoder.fit(pd.DataFrame({"doors": ["2", "4", "5more", "5more"]}))
    features = encoder.transform(pd.DataFrame({"doors": [4, np.nan]}))
    assert features.tolist() == [[0, 1, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.drop(columns="farm"), "no column 'farm'"),
        (lambda table: table.assign(size="big"), "'size' holds numbers, but row 0 has 'big'"),
        (lambda table: table.assign(size=np.inf), "'size' is infinite"),
        (lambda table: table.assign(picked=3), "'picked' must be date"),
    ],
)
def test_unusable_new_rows_are_named(change, message):
    with pytest.raises(gj.InputError, match=message):
        ColumnEncoder.fit(TABLE).transform(change(TABLE))


def test_unusable_tables_are_refused_before_training(monkeypatch):
    labels = np.arange(ROWS) % 3
    with pytest.raises(gj.InputError, match="No column describes"):
        gj.LDSClassifier().fit(TABLE[["line", "year"]], labels)
    with pytest.raises(gj.InputError, match="add preset='paper'"):
        gj.LDSClassifier(model="appnp").fit(TABLE, labels)
    monkeypatch.setattr("gnf_jax.estimators.labelling.memory.MAX_ROWS", 59)
    with pytest.raises(gj.InputError, match="60 rows exceed"):
        gj.LDSClassifier().fit(TABLE, labels)


def test_minus_one_from_a_file_is_not_silently_unlabelled(tmp_path):
    (tmp_path / "moods.csv").write_text("day,mood\na,-1\nb,0\nc,1\nd,\n")
    moods = gj.read_table(tmp_path / "moods.csv").mood
    with pytest.raises(gj.InputError, match="unlabeled=None"):
        encode_labels(moods)
    assert encode_labels(moods, None)[1].tolist() == [0, 1, 2, -1]


def test_codes_read_as_numbers_still_match_and_a_foreign_column_is_reported():
    encoder, features = ColumnEncoder.fit_transform(pd.DataFrame({"code": ["01", "02"] * 3}))
    np.testing.assert_array_equal(encoder.transform(pd.DataFrame({"code": [1, 2] * 3})), features)
    with pytest.warns(UserWarning, match="No value in column 'code'"):
        encoder.transform(pd.DataFrame({"code": ["zz"]}))
