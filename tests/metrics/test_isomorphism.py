import itertools

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gnf_jax.metrics import isomorphism_classes


def shuffled(graph, seed=0):
    copy = nx.Graph()
    nodes = list(graph.nodes(data=True))
    copy.add_nodes_from(nodes[i] for i in np.random.default_rng(seed).permutation(len(nodes)))
    copy.add_edges_from(graph.edges(data=True))
    return copy


def torus(*steps):
    cells = itertools.product(range(4), repeat=2)
    return nx.Graph(((x, y), ((x + a) % 4, (y + b) % 4)) for x, y in cells for a, b in steps)


# Strongly regular with the same parameters: distances and common neighbours cannot separate them.
ROOK, SHRIKHANDE = torus((0, 1), (0, 2), (1, 0), (2, 0)), torus((0, 1), (1, 0), (1, 1))


def test_every_graph_of_up_to_six_nodes_is_its_own_class():
    atlas = nx.graph_atlas_g()[:209]
    assert isomorphism_classes(atlas + [shuffled(g) for g in atlas]) == [*range(209)] * 2


@given(st.integers(0, 999))
def test_labelled_classes_match_vf2(seed):
    rng, graphs = np.random.default_rng(seed), [nx.cycle_graph(4) for _ in range(20)]
    for graph in graphs:
        for data in [*graph.nodes.values(), *graph.edges.values()]:
            data["label"] = "CN"[int(rng.random() < 0.25)]
    same = {"node_match": dict.__eq__, "edge_match": dict.__eq__}
    expected = [
        next(i for i, other in enumerate(graphs) if nx.is_isomorphic(graph, other, **same))
        for graph in graphs
    ]
    assert isomorphism_classes(graphs) == expected
    assert isomorphism_classes(graphs, labels=()) == [0] * 20


@pytest.mark.parametrize(
    "graphs",
    [
        [ROOK, SHRIKHANDE],
        [nx.disjoint_union_all([ROOK, ROOK, last]) for last in (ROOK, SHRIKHANDE)],
        [nx.disjoint_union(graph, nx.star_graph(40)) for graph in (ROOK, SHRIKHANDE)],
        [nx.random_regular_graph(3, 100, seed) for seed in range(20)],
        [nx.grid_2d_graph(*shape, periodic=True) for shape in [(16, 16), (8, 32)]],
        [nx.grid_2d_graph(19, 19), nx.hypercube_graph(7), nx.balanced_tree(2, 6)],
        [nx.complete_graph(60), nx.empty_graph(60), nx.windmill_graph(30, 3)],
    ],
)
def test_symmetric_and_regular_graphs(graphs):
    copies = [shuffled(graph) for graph in graphs]
    assert isomorphism_classes(graphs + copies) == [*range(len(graphs))] * 2
