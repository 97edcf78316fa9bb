import jax
import jraph
import numpy as np
import pytest
import scipy.special
from hypothesis import given, settings
from hypothesis import strategies as st

import gnf_jax as gj
from gnf_jax.graph import plain_layout, unbatch
from tests.helpers import assert_close, dense_adjacency, random_graph


def jraph_padded(graphs):
    return jraph.pad_with_graphs(jraph.batch_np(graphs), 40, 70, 8)


PREPARATIONS = {
    "plain": lambda graphs: (g := jraph.batch_np(graphs), plain_layout(g)),
    "sparse": lambda graphs: (g := jraph.batch_np(graphs), gj.make_layout(g)),
    "dense": lambda graphs: (g := jraph.batch_np(graphs), gj.make_layout(g, dense=True)),
    "padded sparse": gj.pad_batch,
    "padded dense": lambda graphs: gj.pad_batch(graphs, dense=True),
    "jraph plain": lambda graphs: (g := jraph_padded(graphs), plain_layout(g, padded=True)),
    "jraph dense": lambda graphs: (
        g := jraph_padded(graphs),
        gj.make_layout(g, dense=True, padded=True),
    ),
}


@jax.jit
def operations(h, weights, layout):
    heads = h.reshape(len(h), 2, 2)
    per_node = (
        layout.aggregate(h, weights),
        layout.average(h, weights),
        layout.degrees(),
        layout.attend(heads, 30 * heads, heads + 1),
        layout.collect(weights),
        layout.broadcast(layout.pool(h, "mean")),
    )
    return per_node, layout.pool(h)


def by_hand(graph):
    h, counts = graph.nodes, dense_adjacency(graph)
    weighted, heads = dense_adjacency(graph, graph.edges), h.reshape(len(h), 2, 2)
    attended = np.zeros_like(heads)
    for i in np.unique(graph.receivers):
        senders = heads[graph.senders[graph.receivers == i]]
        shares = scipy.special.softmax(30 * (heads[i] * senders).sum(2), axis=0)
        attended[i] = (shares[..., None] * (senders + 1)).sum(0)
    mean = np.broadcast_to(h.sum(0) / max(len(h), 1), h.shape)
    average = weighted @ h / np.maximum(weighted.sum(1, keepdims=True), 1e-9)
    return (weighted @ h, average, counts.sum(1), attended, weighted.sum(1), mean), h.sum(
        0, keepdims=True
    )


@pytest.mark.parametrize("name", PREPARATIONS)
@settings(max_examples=3)
@given(seed=st.integers(0, 999))
def test_every_layout_matches_numpy_whatever_the_padding_holds(name, seed):
    with jax.enable_x64():
        graphs = [random_graph(seed + i, size, edge_width=0) for i, size in enumerate((5, 0, 1, 9))]
        graph, layout = PREPARATIONS[name](graphs)
        h = np.where(layout.node_mask[:, None], graph.nodes, np.nan)
        per_node, pooled = operations(h, np.where(layout.edge_mask, graph.edges, np.nan), layout)
        expected = jax.tree.map(lambda *parts: np.concatenate(parts), *map(by_hand, graphs))
        assert_close((tuple(x[:15] for x in per_node), pooled[:4]), expected)


def test_an_unpadded_batch_keeps_its_last_graph():
    batch = jraph.batch_np([random_graph(0), random_graph(1)])
    assert gj.make_layout(batch).graph_mask.all()
    assert plain_layout(batch).node_mask.all()


def test_unbatch_inverts_batching_and_leaves_its_input():
    graphs = [random_graph(i, 3 + i, edge_width=2, context=2) for i in range(3)]
    batch = jraph.batch_np(graphs)
    senders = batch.senders.copy()
    assert_close(unbatch(batch), graphs)
    np.testing.assert_array_equal(batch.senders, senders)


def test_an_edge_between_two_graphs_is_refused():
    batch = jraph.batch_np([random_graph(0), random_graph(1)])
    batch.senders[0] = 7
    with pytest.raises(gj.InputError, match="names node 7"):
        gj.make_layout(batch)


@pytest.mark.parametrize("dense", [False, True])
def test_integer_features_are_not_truncated(dense):
    layout, h = (
        gj.make_layout(gj.as_graph(([0, 1], [2, 2])), dense=dense),
        np.array([[1], [2], [0]]),
    )
    assert layout.average(h, np.array([0.5, 0.5]))[2] == 1.5
    with pytest.raises(ValueError, match="max"):
        layout.pool(h, "max")
