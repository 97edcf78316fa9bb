import types

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import gnf_jax as gj
from gnf_jax.graph import complete_graph, undirected_pairs
from tests.helpers import dense_adjacency

MATRIX = np.array([[0, 2, 0], [0, 0, 1], [0, 0, 3.0]])


@pytest.mark.parametrize(
    "source",
    [
        MATRIX,
        MATRIX.tolist(),
        scipy.sparse.csr_array(MATRIX),
        nx.from_numpy_array(MATRIX, create_using=nx.DiGraph),
        types.SimpleNamespace(edge_index=np.nonzero(MATRIX), edge_weight=[2, 1, 3], num_nodes=3),
    ],
)
def test_every_source_keeps_direction_weights_and_loops(source):
    graph = gj.as_graph(source)
    np.testing.assert_array_equal(dense_adjacency(graph, graph.edges), MATRIX.T)


def test_undirected_edges_go_both_ways_without_weights():
    graph = gj.as_graph(nx.path_graph(3))
    np.testing.assert_array_equal(dense_adjacency(graph), nx.to_numpy_array(nx.path_graph(3)))
    assert graph.edges is None


def test_networkx_nodes_join_rows_by_id_not_by_order():
    by_number = gj.as_graph(nx.DiGraph([(2, 0)]), nodes=np.eye(3))
    assert (by_number.senders, by_number.receivers) == (2, 0)
    table = pd.DataFrame({"x": [1, 2, 3]}, index=["a", "b", "c"])
    by_name = gj.as_graph(nx.DiGraph([("c", "a")]), nodes=table)
    assert (by_name.senders, by_name.receivers, by_name.n_node) == (2, 0, 3)
    with pytest.raises(gj.InputError, match="'z'"):
        gj.as_graph(nx.DiGraph([("z", "a")]), nodes=table)


def test_networkx_attributes_become_features():
    source = nx.DiGraph()
    source.add_nodes_from([(1, {"x": [5, 6]}), (0, {"x": [1, 2]})])
    source.add_edge(1, 0, bond=[1, 0])
    graph = gj.as_graph(source, nodes="x", edges="bond")
    assert graph.nodes.tolist() == [[1, 2], [5, 6]]
    assert graph.edges.tolist() == [[1, 0]]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (([0], [3]), {"nodes": np.eye(3)}, "names node 3"),
        (([0], [-1]), {"nodes": np.eye(3)}, "names node -1"),
        (([0], [2**32]), {"nodes": np.eye(3)}, "names node 4294967296"),
        (([0.5], [1]), {"nodes": np.eye(3)}, "integers"),
        (([0, 1], [1]), {}, "one per edge"),
        (np.ones((2, 3)), {}, "square"),
        (np.eye(2), {"nodes": np.eye(3)}, "2 rows"),
        (np.eye(2), {"nodes": [[1], [np.nan]]}, "NaN"),
        (np.eye(2), {"nodes": [["a"], ["b"]]}, "numbers"),
        (nx.path_graph(2), {"nodes": "x"}, "attribute 'x'"),
    ],
)
def test_bad_input_is_named(source, options, message):
    with pytest.raises(gj.InputError, match=message):
        gj.as_graph(source, **options)


def test_sets_and_pairs():
    np.testing.assert_array_equal(dense_adjacency(complete_graph(np.eye(3))), 1 - np.eye(3))
    messy = gj.as_graph(([2, 0, 0, 1, 2], [0, 2, 2, 1, 1]))
    assert undirected_pairs(messy).tolist() == [[0, 2], [1, 2]]


def test_a_labelled_matrix_joins_rows_by_id():
    matrix = nx.to_pandas_adjacency(nx.DiGraph([("c", "a"), ("b", "b")]))
    graph = gj.as_graph(matrix, nodes=pd.DataFrame({"x": [1, 2, 3]}, index=["a", "b", "c"]))
    assert (graph.senders.tolist(), graph.receivers.tolist()) == ([1, 2], [1, 0])
    with pytest.raises(gj.InputError, match="labels must be"):
        gj.as_graph(matrix, nodes=pd.DataFrame({"x": [1, 2, 3]}))


def test_named_edge_values_stay_and_unlike_graphs_batch():
    assert gj.as_graph(nx.DiGraph([(0, 1, {"order": 1})]), edges="order").edges.tolist() == [1]
    weighted = [gj.as_graph(weight * np.eye(1)) for weight in (1, 0, 3)]
    assert gj.pad_batch(weighted).graph.edges[:2].tolist() == [1, 3]
    bonds = [nx.empty_graph(2), nx.DiGraph([(0, 1, {"bond": [4, 5]})])]
    batch = gj.pad_batch([gj.as_graph(graph, edges="bond") for graph in bonds])
    assert batch.graph.edges[0].tolist() == [4, 5]
