import jax
import numpy as np
import pytest

import gnf_jax as gj
from tests.helpers import random_graph

SIZES = [0, 1, 200, *np.random.default_rng(0).integers(5, 16, 40)]


@pytest.fixture(scope="module")
def graphs():
    return [random_graph(i, size) for i, size in enumerate(SIZES)]


@pytest.mark.parametrize("dense", [False, True])
def test_each_shuffle_holds_every_graph_once(graphs, dense):
    batches = gj.make_batches(graphs, 8, dense=dense, shuffles=2)
    total = jax.jit(lambda i: batches.apply(lambda batch: (batch.graph.nodes**2).sum(), i))
    expected = 2 * sum((graph.nodes**2).sum() for graph in graphs)
    assert sum(total(i) for i in range(sum(batches.sizes))) == pytest.approx(expected, rel=1e-5)


def test_a_large_graph_does_not_widen_the_others(graphs):
    buckets = gj.make_batches(graphs, 8, dense=True).buckets
    cells = sum(bucket.layout.adjacency.size for bucket in buckets)
    assert cells < 3 * sum(size**2 for size in SIZES)


@pytest.mark.parametrize("dense", [False, True])
def test_map_graphs_keeps_order_and_traces_once_per_bucket(graphs, dense):
    traces = []

    @jax.jit
    def doubled(graph, layout):
        traces.append(graph.nodes.shape)
        return 2 * graph.nodes

    outputs = gj.map_graphs(doubled, graphs, per="node", batch_size=4, dense=dense)
    for output, graph in zip(outputs, graphs, strict=True):
        np.testing.assert_array_equal(output, 2 * graph.nodes)
    assert len(traces) == (2 if dense else 1)


def test_calls_with_other_graphs_share_shapes_given_the_largest_size(graphs):
    shapes = set()

    def sizes(graph, layout):
        shapes.add(tuple(map(np.shape, jax.tree.leaves((graph, layout)))))
        return layout.slot_mask.sum(1)

    for chosen in ([9], [15, 10, 12], [11] * 9):
        some = [random_graph(i, size) for i, size in enumerate(chosen)]
        assert gj.map_graphs(sizes, some, batch_size=4, dense=True, largest=16) == chosen
    assert len(shapes) == 1
    assert gj.map_graphs(sizes, graphs, dense=True, largest=16) == SIZES


def test_mismatched_features_are_refused():
    with pytest.raises(gj.InputError, match="nodes do not match"):
        gj.pad_batch([random_graph(0, width=2), random_graph(1, width=3)])
