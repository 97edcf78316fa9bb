"""Models saved in each format version keep opening, and keep giving the same results."""

from pathlib import Path

import numpy as np

import gnf_jax as gj

SAVED = Path(__file__).with_name("format_1")


def test_a_classifier_of_format_1():
    model = gj.load(SAVED / "classifier")
    assert model.transduction_.tolist() == ["left"] * 6 + ["right"] * 6
    assert model.graph_.shape == (12, 12)
    np.testing.assert_allclose(model.graph_.sum() / 2, model.report_["expected_edges"], rtol=1e-6)


def test_a_generator_of_format_1():
    samples = gj.load(SAVED / "generator").sample(20)
    assert [graph.size() for graph in samples] == [
        graph.size() for graph in gj.read_graphs(SAVED / "samples.g6")
    ]
