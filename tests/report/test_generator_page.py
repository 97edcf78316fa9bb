import html
import re
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from matplotlib.figure import Figure

import gnf_jax as gj
from gnf_jax.data.synthetic import community_graphs, planar_graphs
from gnf_jax.report import verdicts

TRAIN, REAL = community_graphs(60), community_graphs(16, seed=1)


def test_the_page_is_self_contained_and_users_text_stays_text():
    text = r"<script>$\oops$ {{ 1 }} 碳"
    real = nx.path_graph(12, nx.Graph)
    real.graph["label"] = text
    nx.set_node_attributes(real, {node: f"{text}{node}" for node in real}, "label")
    nx.set_edge_attributes(real, {(0, 1): (1, 2)}, "label")
    samples = [real, nx.Graph(), nx.empty_graph(1), nx.empty_graph(3)]
    history = {text: {"loss": [2.0, 1.0], "score": [np.nan, -1.5]}, "none": {"loss": []}}
    facts = {text: text, "Seconds": np.float32(1.23456), "Steps": 12000}
    page = gj.report.generator_page(samples, [real], gj.evaluate(samples, [real]), facts, history)
    assert "<script" not in page
    assert html.unescape(page).count(text) == 14  # nine labels, two classes, a stage and a fact
    assert {link[:15] for link in re.findall('(?:src|href)="(.*?)"', page)} == {"data:image/png;"}
    for expected in ("Too few real graphs", "any other, or none", ">1.235<", ">12,000<"):
        assert expected in page


def test_the_page_never_loads_pyplot():
    code = (
        "import sys, networkx as nx, gnf_jax as gj; g = [nx.path_graph(3)]\n"
        "gj.report.generator_page(g, g, gj.evaluate(g, g, g), {}, {})\n"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_large_graphs_are_thinned_out_and_the_page_says_so():
    samples = [nx.fast_gnp_random_graph(1000, 0.012, seed=0)] * 8
    page = gj.report.generator_page(samples, REAL[:1], gj.evaluate(REAL, REAL), {}, {})
    assert "(5,000 drawn)" in page
    assert "use 2 sampled" in page


@pytest.mark.parametrize(
    ("samples", "tone", "words"),
    [
        (community_graphs(128, seed=2), "good", "on all 4 measures"),
        (TRAIN, "warn", "100% of the samples are copies"),
        (planar_graphs(30, size=16), "bad", "differ from real graphs on 3 of 4 measures: degree"),
        ([nx.empty_graph(16)] * 5, "bad", "0% of the samples are connected"),
    ],
)
def test_the_verdict_tells_good_samples_from_copies_and_bad_ones(samples, tone, words):
    evaluation = gj.evaluate(samples, REAL, TRAIN)
    cautions = verdicts.cautions(evaluation, connected=1)
    headline = verdicts.headline(evaluation, cautions)
    assert headline.tone == tone
    assert words in " ".join([headline.text, *cautions])


def test_a_drawing_keeps_neighbours_close_and_colours_by_label():
    graph = nx.cycle_graph(20)
    nx.set_node_attributes(graph, {0: "a"}, "label")
    _, nodes = gj.report.plot_graph(graph, {"a": "red"}, ax=Figure().subplots()).collections
    points = nodes.get_offsets()
    assert np.linalg.norm(points - np.roll(points, 1, 0), axis=1).max() < 1.5
    assert (nodes.get_facecolors() == (1, 0, 0, 1)).all(1).tolist() == [True] + [False] * 19


@pytest.mark.parametrize("name", ["nodes", "edges", "degree", "clustering", "spectral"])
def test_overlaid_histograms_lose_nothing(name):
    sides, plot_fn = (planar_graphs(3), REAL), gj.report.plot_sizes
    if name in gj.metrics.STATISTICS:
        sides = [list(map(gj.metrics.describe, graphs)) for graphs in sides]
        plot_fn = gj.report.plot_statistic
    ax = Figure().subplots()
    assert plot_fn(*sides, name, ax) is ax
    assert [patch.get_data().values.sum() for patch in ax.patches] == pytest.approx([1, 1])


def test_the_training_plot_shows_held_out_loss_and_its_best():
    history = {"loss": [4, 3, 2, 1], "score": [np.nan, -2.5, np.nan, -3]}
    ax = gj.report.plot_training(history, Figure().subplots())
    _, held_out, best = (line.get_xydata().tolist() for line in ax.lines)
    assert (held_out, best) == ([[2, 2.5], [4, 3]], [[2, 2.5]])
