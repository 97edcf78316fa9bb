import json

import networkx as nx
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_wine

import gnf_jax as gj

X, Y = load_wine(return_X_y=True, as_frame=True)
NAMES = np.array(["barolo", "grignolino", "barbera"])[Y]
SOME = np.where(np.arange(len(Y)) % 4 == 0, NAMES, None)


@pytest.fixture(scope="module")
def fitted():
    return gj.LDSClassifier("paper", max_steps=100).fit(X, SOME)


def test_it_labels_wine_and_learns_a_symmetric_graph(fitted):
    assert (fitted.transduction_ == NAMES).mean() > 0.9
    np.testing.assert_array_equal(fitted.transduction_[::4], NAMES[::4])
    graph = fitted.graph_.toarray()
    np.testing.assert_array_equal(graph, graph.T)
    assert (graph.min(), graph.max(), graph.trace()) == (0, 1, 0)
    assert ((graph > 0) & (graph < 1)).sum() > 1000
    assert fitted.score(X, NAMES) > 0.9
    assert "Ask for one" in fitted.to_html()


def test_units_change_nothing_and_a_refit_compiles_nothing(fitted, compilations):
    again = clone(fitted).fit(X * 2.0 ** np.arange(13), SOME)
    np.testing.assert_array_equal(again.label_distributions_, fitted.label_distributions_)
    assert not compilations


def test_a_named_graph_joins_by_index_under_a_model_of_ones_own(tmp_path):
    named = X.set_axis([f"wine {i}" for i in range(len(X))])
    graph = nx.Graph([("wine 9", "wine 3"), ("wine 3", "wine 3")])
    model = gj.LDSClassifier("paper", model=gj.lds.APPNP(3, hops=1), max_steps=1)
    model.fit(named, SOME, graph).save(tmp_path)
    model = gj.load(tmp_path)
    assert model.graph_[3, 9] > 0.5
    assert model.report_["start_pairs"] == 1


def test_saving_and_loading_lose_nothing(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    loaded = gj.load(tmp_path / "model")
    assert (loaded.get_params(), loaded.report_) == (fitted.get_params(), fitted.report_)
    assert (loaded.graph_ != fitted.graph_).nnz == 0
    for name in ("transduction_", "label_distributions_", "feature_names_in_", "params_"):
        np.testing.assert_equal(getattr(loaded, name), getattr(fitted, name))


def test_damaged_and_newer_models_are_named(fitted, tmp_path):
    fitted.save(tmp_path)
    arrays, manifest = tmp_path / "arrays.safetensors", tmp_path / "manifest.json"
    arrays.write_bytes(arrays.read_bytes()[:-1] + b"\x01")
    with pytest.raises(gj.InputError, match="damaged"):
        gj.load(tmp_path)
    manifest.write_text(json.dumps({"format_version": 99}))
    with pytest.raises(gj.InputError, match="newer"):
        gj.load(tmp_path)


@pytest.mark.parametrize(
    ("features", "y", "message"),
    [
        (np.eye(4), [1, -1, 1, -1], "unlabeled=None"),
        (np.eye(4), [0, 0, -1, -1], "two classes"),
        (np.eye(4), [-1] * 4, "found none"),
        (np.eye(4), [0, 1, -1, -1], "label more rows"),
        (np.eye(4), [0.5, 1, 2, 3], "fractions"),
        (np.eye(4), [0, 1, 0], "4 rows"),
        (np.full((4, 2), np.inf), [0, 1, 0, 1], "infinity"),
        ([["a"]] * 4, [0, 1, 0, 1], "finite numbers"),
    ],
)
def test_bad_input_is_named(features, y, message):
    with pytest.raises(gj.InputError, match=message):
        gj.LDSClassifier("paper").fit(features, y)
