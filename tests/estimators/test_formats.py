"""Models saved in each format version keep opening, and keep giving the same results."""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gnf_jax as gj

SAVED = Path(__file__).with_name("format_1")


def test_a_classifier_of_format_1():
    model = gj.load(SAVED / "classifier")
    assert model.transduction_.tolist() == ["left"] * 5 + ["right"] * 7
    new = pd.DataFrame({"x": [0.5, 5.0, 9.5], "colour": ["red", "green", "blue"]})
    expected = np.loadtxt(SAVED / "classifier.txt")
    np.testing.assert_allclose(model.predict_proba(new), expected, atol=1e-6)
    assert model.graph_.shape == (12, 12)
    np.testing.assert_allclose(model.graph_.sum() / 2, model.report_["expected_edges"], rtol=1e-6)


@pytest.mark.parametrize("name", ["generator", "paper_generator"])
def test_a_generator_of_format_1(name):
    samples, expected = gj.load(SAVED / name).sample(4), gj.read_graphs(SAVED / f"{name}.graphml")
    assert all(graph.size() for graph in expected)
    assert all(map(nx.utils.graphs_equal, samples, expected))
