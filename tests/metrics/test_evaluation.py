import json
import types

import jraph
import networkx as nx
import numpy as np
import pytest

import gnf_jax as gj
from gnf_jax.cli import main
from gnf_jax.data.synthetic import community_graphs
from gnf_jax.metrics import STATISTICS


def molecule(atoms, bonds):
    graph = nx.path_graph(len(atoms))
    nx.set_node_attributes(graph, dict(enumerate(atoms)), "label")
    nx.set_edge_attributes(graph, dict(zip(graph.edges, bonds, strict=True)), "label")
    return graph


def test_the_floor_is_what_the_training_graphs_score_and_rewiring_is_worse():
    train, reference = community_graphs(40), community_graphs(30, seed=1)
    scores = gj.evaluate(train, reference, train)
    assert json.loads(json.dumps(scores, allow_nan=False)) == scores
    assert scores["floor"] == {name: scores[name] for name in STATISTICS}
    assert scores["random"]["degree"] == scores["floor"]["degree"]
    assert scores["random"]["clustering"] > 10 * scores["floor"]["clustering"]
    assert (scores["novel"], scores["protocol"]["floor"]) == (0, "train")
    assert "planar" not in scores


def test_without_training_graphs_the_floor_is_between_halves():
    pair = [nx.path_graph(5), nx.complete_graph(5)]
    scores = gj.evaluate(pair, pair)
    assert scores["degree"] == pytest.approx(0)
    assert scores["floor"]["degree"] == gj.evaluate(*pair)["degree"] > 1
    assert scores["protocol"]["floor"] == "reference halves"
    assert "novel" not in scores
    assert "at least two" in gj.metrics.as_text(gj.evaluate(*pair))


def test_shares_count_every_sample():
    hexagon, triangles = nx.cycle_graph(6), nx.disjoint_union(*[nx.cycle_graph(3)] * 2)
    samples = [hexagon, hexagon, triangles, nx.complete_graph(5)]
    samples += [nx.empty_graph(size) for size in (0, 0, 1, 3)]
    scores = gj.evaluate(samples, [nx.path_graph(4)], [hexagon])
    shares = [8 * scores[name] for name in ("connected", "planar", "unique", "novel")]
    assert shares == [4, 3, 6, 6]
    assert np.isfinite([scores[name] for name in STATISTICS]).all()


def test_labels_are_compared_where_all_collections_have_them():
    samples, real = [molecule("CCO", [1, 2]), molecule("NCC", [1, 1])], [molecule("CCN", [1, 1])]
    scores = gj.evaluate(samples, real, real)
    found = [scores[name] for name in ("node_labels", "edge_labels", "label_pairs", "novel")]
    assert found == pytest.approx([1 / 6, 1 / 4, 1 / 4, 1 / 2])
    bare = gj.evaluate([nx.path_graph(3)], real, real)
    assert (bare["novel"], bare["protocol"]["labels"]) == (0, [])
    assert "node_labels" not in bare


def test_every_representation_scores_the_same():
    graphs, reference = [*community_graphs(3), nx.empty_graph(2)], community_graphs(3, seed=1)
    tuples = [gj.as_graph(graph) for graph in graphs]
    pyg = [
        types.SimpleNamespace(edge_index=np.stack([g.senders, g.receivers]), num_nodes=g.n_node[0])
        for g in tuples
    ]
    for samples in (
        jraph.batch_np(tuples),
        pyg,
        map(nx.to_numpy_array, graphs),
        map(nx.to_scipy_sparse_array, graphs),
        map(nx.MultiDiGraph, graphs),
    ):
        assert gj.evaluate(samples, reference) == gj.evaluate(graphs, reference)
    one_way = [np.triu(nx.to_numpy_array(graph)) for graph in graphs]
    assert gj.evaluate(one_way, reference, symmetrize=True) == gj.evaluate(graphs, reference)


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        ([], {}, "no sample graphs"),
        ("samples.g6", {}, "read_graphs"),
        ([nx.Graph(), nx.Graph([(0, 0)])], {}, "Sample graph 1 has self-loops"),
        (nx.MultiGraph([(0, 1), (0, 1)]), {}, "parallel"),
        (np.triu(np.ones((2, 2)), 1), {}, "directed"),
        (nx.Graph([(0, 1, {"label": [1]})]), {}, "label must be one number"),
        (nx.empty_graph(5001), {}, "limit is 5,000"),
        (nx.Graph(), {"kernel": "rbf"}, "emd, tv"),
        (nx.Graph(), {"seed": -1}, "seed"),
    ],
)
def test_bad_input_is_named(samples, options, message):
    with pytest.raises(gj.InputError, match=message):
        gj.evaluate(samples, [nx.path_graph(3)], **options)


def test_the_command_prints_a_table_or_json(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    collections = [community_graphs(6, seed) for seed in range(3)]
    for name, graphs in zip("abc", collections, strict=True):
        gj.write_graphs(graphs, f"{name}.g6")
    command = ["evaluate", "a.g6", "b.g6", "--train", "c.g6", "--kernel", "tv"]
    main([*command, "--json"])
    scores = json.loads(capsys.readouterr().out)
    assert scores == gj.evaluate(*collections, kernel="tv")
    main(command)
    (row,) = (line for line in capsys.readouterr().out.splitlines() if line.startswith("Orbit"))
    expected = [column["orbit"] for column in (scores, scores["floor"], scores["random"])]
    assert list(map(float, row.split()[2:])) == pytest.approx(expected, abs=1e-4)


def test_mmd_equals_the_three_plain_means_across_blocks_and_repeats():
    points = np.random.default_rng(0).integers(0, 9, (700, 3)) * 10.0
    x, y = points[:450], points[450:] + [10, 0, 0]

    def mean_kernel(a, b):
        return np.exp(-((a[:, None] - b) ** 2).sum(2) / (2 * 30**2)).mean()

    expected = mean_kernel(x, x) + mean_kernel(y, y) - 2 * mean_kernel(x, y)
    described = ([{"orbit": row} for row in rows] for rows in (x, y))
    assert gj.metrics.mmd(*described, "orbit") == pytest.approx(expected, rel=1e-10)
