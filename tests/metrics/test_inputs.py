import types

import jax.numpy as jnp
import jraph
import networkx as nx
import numpy as np
import pytest

import gnf_jax as gj
from gnf_jax.metrics import as_networkx

PATH = np.array([[0, 1, 1, 2], [1, 0, 2, 1]])
ATOMS, BONDS = np.eye(4)[[3, 0, 3]], np.eye(2)[[1, 1, 0, 0]]


def pyg(**fields):
    return types.SimpleNamespace(**{"edge_index": PATH, "num_nodes": 3, **fields})


def labels(graph):
    nodes, edges = nx.get_node_attributes(graph, "label"), nx.get_edge_attributes(graph, "label")
    return list(nodes.values()), edges, graph.graph


def test_categories_become_labels():
    single = gj.as_graph(tuple(PATH), nodes=ATOMS, edges=BONDS)._replace(globals=np.array([-1]))
    inputs = [pyg(x=ATOMS, edge_attr=BONDS, y=np.array([-1])), jraph.batch_np([single] * 2)]
    graphs = as_networkx([*inputs, single._replace(nodes=jnp.asarray(ATOMS))])
    assert list(map(labels, graphs)) == [([3, 0, 3], {(0, 1): 1, (1, 2): 0}, {"label": -1})] * 4
    assert type(graphs[0].nodes[0]["label"]) is type(graphs[0].graph["label"]) is int


@pytest.mark.parametrize("x", [[[6], [8], [6]], [6.0, 8.0, 6.0]])
def test_a_column_of_whole_numbers_labels_nodes(x):
    assert labels(*as_networkx(pyg(x=np.array(x), y=2))) == ([6, 8, 6], {}, {"label": 2})


@pytest.mark.parametrize(
    "fields",
    [
        {"x": np.array([[0.5], [1], [2]]), "y": np.array([1.0])},
        {"x": np.ones((3, 2)), "y": np.array([0, 1, 0])},
        {"x": np.full((3, 2), 0.5), "edge_weight": np.array([2, 2, 3, 3])},
        {"edge_attr": np.ones((4, 1))},
    ],
)
def test_features_and_weights_are_not_labels(fields):
    assert labels(*as_networkx(pyg(**fields))) == ([], {}, {})


def test_the_whole_collection_decides():
    whole, real = pyg(x=np.ones((3, 1))), pyg(x=np.full((3, 1), 0.5))
    assert labels(as_networkx([whole, real])[0]) == ([], {}, {})
    alone = pyg(edge_index=PATH[:, :0], num_nodes=1, x=ATOMS[:1], edge_attr=BONDS[:0])
    graphs = as_networkx([alone, nx.path_graph(2), pyg(x=ATOMS, edge_attr=BONDS)])
    assert [labels(graph)[0] for graph in graphs] == [[3], [], [3, 0, 3]]
    assert len(labels(graphs[2])[1]) == 2


def test_an_edge_with_two_labels_is_directed():
    graph = pyg(edge_attr=np.eye(2)[[1, 0, 0, 0]])
    with pytest.raises(gj.InputError, match="edge 0, 1 has another label backwards"):
        as_networkx(graph)
    assert as_networkx(graph, symmetrize=True)[0].size() == 2
