import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import gnf_jax as gj
from gnf_jax.estimators.anomalies import Calibration
from gnf_jax.estimators.generator import hold_out
from gnf_jax.estimators.structures import Vocabulary


def labelled(kind, size, rng):
    """A star whose hub is "N" and whose edges are 2, or a path of "C" whose edges are 1."""
    graph = nx.star_graph(size - 1) if kind == "star" else nx.path_graph(size)
    nx.set_node_attributes(graph, "C", "label")
    nx.set_edge_attributes(graph, 2 if kind == "star" else 1, "label")
    graph.nodes[0]["label"] = "N" if kind == "star" else "C"
    named = nx.Graph(label=kind)
    named.add_nodes_from((i, graph.nodes[i]) for i in rng.permutation(size).tolist())
    named.add_edges_from(graph.edges(data=True))
    return nx.relabel_nodes(named, "node {}".format)


def collection(count, seed):
    rng = np.random.default_rng(seed)
    return [labelled(("star", "path")[i % 2], int(rng.integers(5, 9)), rng) for i in range(count)]


def same(first, second):
    return all(map(nx.utils.graphs_equal, first, second)) and len(first) == len(second)


@pytest.fixture(scope="module")
def fitted():
    settings = {"steps": 2500, "width": 32, "num_layers": 1, "flow_steps": 1, "num_rounds": 16}
    return gj.GraphGenerator(**settings).fit(collection(60, 0))


def test_samples_follow_their_class_size_and_labels(fitted):
    for kind in ("star", "path"):
        samples = fitted.sample(64, size=8, graph_class=kind)
        assert {(len(g), g.graph["label"]) for g in samples} == {(8, kind)}
        truth = labelled(kind, 8, np.random.default_rng(0))
        exact = [nx.is_isomorphic(g, truth, dict.__eq__, dict.__eq__) for g in samples]
        assert np.mean(exact) > 0.3  # an untrained model gets none right


def test_a_loaded_model_gives_the_same_results(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    loaded, samples, graphs = gj.load(tmp_path / "model"), fitted.sample(64), collection(8, 1)
    assert {len(graph) for graph in samples} == {5, 6, 7, 8}
    assert same(loaded.sample(64), samples)
    assert not same(fitted.sample(64, random_state=1), samples)
    assert loaded.anomalies(graphs).equals(fitted.anomalies(graphs))


def test_other_counts_and_sizes_compile_nothing(fitted, compilations):
    fitted.sample(40), fitted.anomalies(collection(8, 1))
    compilations.clear()
    fitted.sample(3, size=6), fitted.anomalies(collection(3, 2))
    assert not compilations


def test_odd_graphs_stand_out_at_any_size(fitted):
    usual, odd = collection(40, 2), collection(40, 3)
    for graph in odd:
        graph.add_edge("node 1", "node 3", label=1)
    table = fitted.anomalies(usual + odd)
    assert roc_auc_score([0] * 40 + [1] * 40, table.anomaly) > 0.9
    assert table.log_prob_bound[:40].corr(table.nodes[:40]) < -0.3
    assert abs(table.anomaly[:40].median()) < 1
    assert not table.unseen_size.any()


def test_unseen_labels_are_impossible_and_unseen_sizes_are_flagged(fitted):
    graphs = [*collection(7, 1), labelled("path", 4, np.random.default_rng(0))]
    graphs[0].nodes["node 0"]["label"] = "O"
    graphs[1].graph["label"] = "another class"
    with pytest.warns(UserWarning, match="1 of 8 graphs"):
        table, bounds = fitted.anomalies(graphs), fitted.score_samples(graphs)
    assert (table.log_prob_bound[0], table.anomaly[0]) == (-np.inf, np.inf)
    assert np.isfinite(table.anomaly[1:]).all()
    assert table.unseen_size.tolist() == [False] * 7 + [True]
    np.testing.assert_array_equal(bounds, table.log_prob_bound)
    with pytest.warns(UserWarning, match="from 5 to 8 nodes"):
        assert len(fitted.sample(size=3)[0]) == 3
    with pytest.raises(gj.InputError, match="choose from path, star"):
        fitted.sample(graph_class="ring")


def test_encode_and_reconstruct_keep_each_graphs_nodes(fitted):
    graphs = collection(8, 1)
    assert [z.shape for z in fitted.encode(graphs)] == [(len(graph), 4) for graph in graphs]
    copies = fitted.reconstruct(graphs)
    assert [(list(g), g.graph) for g in copies] == [(list(g), g.graph) for g in graphs]
    assert [max(star, key=star.degree) for star in copies[::2]] == ["node 0"] * 4
    assert fitted.reconstruction_error(graphs) < 0.2


def test_codes_round_trip_with_missing_and_mixed_labels():
    graph = nx.Graph([(0, 1, {"label": -1}), (1, 2, {"label": "=x"}), (2, 3)], label=-1)
    graph.add_node(4, label=np.int64(7))
    vocabulary = Vocabulary.of([graph, nx.Graph(label=float("nan"))])
    assert (vocabulary.classes, vocabulary.class_code("-1")) == ([-1], 0)
    coded = vocabulary.encode(graph)
    matrix = np.diag(coded.nodes)
    matrix[coded.senders, coded.receivers] = coded.edges + 1
    assert same([vocabulary.decode(matrix, coded.globals[0])], [graph])


def test_anomaly_scores_are_standard_whatever_the_size():
    rng = np.random.default_rng(0)
    sizes = rng.integers(10, 200, 4400)
    bounds = -sizes * (np.log(sizes) + rng.normal(size=4400) * 3 / np.sqrt(sizes))
    scores = Calibration(sizes[:400], bounds[:400], np.arange(400) < 40).scores(sizes, bounds)
    for part in (sizes < 50, sizes > 150):
        assert abs(scores[part].mean()) < 0.5
        assert 0.75 < scores[part].std() < 1.4


def test_anomaly_scores_allow_for_overfitting_but_not_for_lucky_held_out_graphs():
    sizes, bounds = np.full(200, 10), 10 * np.random.default_rng(0).normal(-9, 1, 200)
    held_out = np.arange(200) < 20
    worse = bounds - 30 * held_out
    assert abs(Calibration(sizes, worse, held_out).scores(sizes, worse)[held_out].mean()) < 0.3
    lucky = bounds > np.quantile(bounds, 0.97)
    assert abs(Calibration(sizes, bounds, lucky).scores(sizes, bounds).mean()) < 0.3


@given(st.lists(st.integers(1, 12), min_size=2, max_size=5), st.integers(0, 99))
def test_a_tenth_of_each_class_is_held_out(tenths, seed):
    classes = np.repeat(np.arange(len(tenths)), 10 * np.array(tenths))
    classes = np.random.default_rng(seed).permutation(classes)
    held_out, seen = hold_out(np.full(len(classes), 5), classes)
    assert np.bincount(classes[held_out]).tolist() == tenths
    assert sorted([*held_out, *seen]) == list(range(len(classes)))


@pytest.mark.parametrize(
    ("graph", "settings", "message"),
    [
        (nx.DiGraph([(0, 1)]), {}, "symmetrize=True"),
        (nx.Graph([(0, 0)]), {}, "self-loops"),
        (nx.MultiGraph([(0, 1), (0, 1)]), {}, "parallel"),
        (nx.empty_graph(1001), {}, "limit is 1,000"),
        (nx.empty_graph(3), {}, "some edges"),
        (nx.Graph([(0, i, {"label": i}) for i in range(1, 40)]), {}, "39 edge labels"),
        (nx.Graph([(0, 1)], label=[1]), {}, "numbers or text"),
        (nx.path_graph(3), {"width": 30}, "multiple of 4"),
        (nx.path_graph(3), {"num_rounds": 0}, "num_rounds"),
        (nx.path_graph(3), {"preset": "best"}, "preset"),
    ],
)
def test_unsuitable_input_is_refused(graph, settings, message):
    with pytest.raises(gj.InputError, match=message):
        gj.GraphGenerator(**settings).fit([graph, graph])
