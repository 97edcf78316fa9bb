import networkx as nx
import numpy as np
import pytest

import gnf_jax as gj
from gnf_jax.data import datasets, synthetic


@pytest.mark.parametrize(
    ("name", "counts", "classes", "node_labels", "edge_labels"),
    [
        ("MUTAG", [188, 3371, 3721], {-1, 1}, 7, 4),
        ("enzymes", [600, 19580, 37282], {1, 2, 3, 4, 5, 6}, 3, 1),
        ("proteins", [1113, 43471, 81044], {1, 2}, 3, 1),
    ],
)
def test_tu_sets_have_the_published_counts(
    real_data, name, counts, classes, node_labels, edge_labels
):
    graphs = gj.datasets.load(name)
    assert [len(graphs), sum(map(len, graphs)), sum(g.size() for g in graphs)] == counts
    assert {graph.graph["label"] for graph in graphs} == classes
    found = gj.metrics.label_counts(graphs)
    assert (len(found["node_labels"]), len(found["edge_labels"])) == (node_labels, edge_labels)


def test_a_missing_tu_set_says_where_to_get_and_put_it(tmp_path, monkeypatch):
    monkeypatch.delenv("GNF_JAX_DATA", raising=False)
    monkeypatch.setattr(datasets, "cache_folder", lambda: tmp_path)
    with pytest.raises(gj.InputError, match="https://.*/MUTAG.zip as .*tu.MUTAG.zip"):
        gj.datasets.load("mutag")
    (folder := tmp_path / "tu" / "MUTAG").mkdir(parents=True)
    (folder / "MUTAG_A.txt").write_text("1, 2")
    (folder / "MUTAG_graph_indicator.txt").write_text("1\n1")
    assert [graph.size() for graph in gj.datasets.load("mutag")] == [1]


def test_a_path_comes_before_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len(datasets.graphs_from("Ego")) == 200
    gj.write_graphs(nx.path_graph(2), "ego/a.g6")
    assert len(datasets.graphs_from("ego")) == 1
    for source in ("cora", "missing.g6", ""):
        with pytest.raises(gj.InputError, match="one of mutag"):
            datasets.graphs_from(source)


def is_grid(graph):
    shapes = [(a, len(graph) // a) for a in range(10, 20) if len(graph) % a == 0]
    return gj.metrics.isomorphism_classes([*(nx.grid_2d_graph(*s) for s in shapes), graph])[
        -1
    ] < len(shapes)


@pytest.mark.parametrize(
    ("name", "is_member"),
    [
        ("community", lambda g: 1 <= nx.cut_size(g, range(len(g) // 2)) <= 2),
        ("ego", lambda g: 4 <= len(g) <= 18 and nx.radius(g) == 1),
        ("grid", is_grid),
        ("sbm", lambda g: 40 <= len(g) <= 200 and nx.density(g.subgraph(range(20))) > 0.2),
        ("planar", lambda g: len(g) == 64 and g.size() > 165 and nx.is_planar(g)),
    ],
)
def test_families_are_seeded_and_true_to_their_names(tmp_path, name, is_member):
    family_fn, _ = datasets.GENERATED[name]
    graphs = family_fn(4, seed=1)
    assert all(map(is_member, graphs))
    assert all(map(nx.utils.graphs_equal, graphs, family_fn(4, seed=1)))
    assert not all(map(nx.utils.graphs_equal, graphs, family_fn(4, seed=2)))
    gj.write_graphs(graphs, tmp_path / "a.g6")


@pytest.mark.parametrize("name", ["sbm", "planar"])
def test_families_resemble_the_published_sets(real_data, name):
    real = gj.read_graphs(real_data / "generation" / "spectre" / f"{name}.test.g6")
    ours = getattr(synthetic, f"{name}_graphs")(40)
    for statistic_fn in (nx.transitivity, lambda graph: graph.size() / len(graph)):
        means = [np.mean(list(map(statistic_fn, graphs))) for graphs in (ours, real)]
        assert means[0] == pytest.approx(means[1], rel=0.05)


def test_mutag_is_the_same_from_its_folder_and_its_zip(real_data):
    folder, archive = (gj.read_graphs(real_data / "tu" / name) for name in ("MUTAG", "MUTAG.zip"))
    assert len(folder) == len(archive) == 188
    assert all(map(nx.utils.graphs_equal, folder, archive))


@pytest.mark.parametrize(
    ("name", "count"),
    [("community", 100), ("ego", 200), ("grid", 100), ("sbm", 200), ("planar", 200)],
)
def test_families_load_by_name(name, count):
    assert len(gj.datasets.load(name)) == len(datasets.graphs_from(name)) == count
