"""One suite for every bijection and conditioner."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import jraph
import numpy as np
import pytest

import gnf_jax as gj
from gnf_jax import flows
from tests.helpers import assert_close, random_graph, randomize

SMALL = gj.nn.Block(8, 2)


class JraphNetwork(nn.Module):
    @nn.compact
    def __call__(self, graph):
        updates = [jraph.concatenated_args(gj.nn.MLP((4, 4))) for _ in range(2)]
        return jraph.GraphNetwork(*updates)(graph)


BIJECTIONS = {
    "act norm": flows.ActNorm(),
    "mixing": flows.ChannelMixing(),
    "median scaling": flows.MedianScaling(),
    "additive": flows.AdditiveCoupling(gj.nn.GCN(3), half=1),
    "affine": flows.AffineCoupling(SMALL),
    "spline": flows.SplineCoupling(gj.nn.SAGE(3), num_bins=4, bound=1.5),
    "flow": gj.GraphFlow(num_steps=2, conditioner=SMALL),
    "shared flow": gj.GraphFlow(num_steps=3, shared=True, conditioner=gj.nn.MPNN(4)),
    "dense conditioner": flows.AffineCoupling(nn.Dense(3)),
    "jraph conditioner": flows.AffineCoupling(JraphNetwork()),
}


@pytest.mark.parametrize("name", BIJECTIONS)
def test_inverse_log_det_equivariance_and_padding(name):
    graph = random_graph(0, width=5, edge_width=0 if name == "additive" else 2, context=2)
    with jax.enable_x64():
        report = gj.check_block(BIJECTIONS[name], graph)
    assert max(vars(report).values()) < 1e-9


@pytest.mark.parametrize("coupling", ["additive", "affine", "spline"])
def test_log_det_and_log_prob_follow_from_the_jacobian(float64, coupling):
    graph, flow = (
        random_graph(1, width=3),
        gj.GraphFlow(num_steps=2, coupling=coupling, conditioner=SMALL),
    )
    params = randomize(jax.jit(flow.init)(jax.random.key(0), graph))
    forward = jax.jit(lambda x: flow.apply(params, graph._replace(nodes=x)))
    noise, log_det = forward(graph.nodes)
    jacobian = jax.jit(jax.jacrev(lambda x: forward(x)[0].nodes))(graph.nodes).reshape(18, 18)
    expected = np.linalg.slogdet(jacobian)[1]
    assert abs(expected) > 0.01
    assert_close(log_det[0], expected)
    base = -(noise.nodes**2).sum() / 2 - 9 * np.log(2 * np.pi)
    assert_close(gj.flows.log_probs(flow, params, [graph])[0], base + expected)


@pytest.mark.parametrize("name", ["mixing", "spline", "flow"])
def test_vmap_over_parameters(float64, name):
    graph, block = random_graph(2), BIJECTIONS[name]
    start = jax.jit(block.init)(jax.random.key(0), graph)
    apply = jax.jit(lambda params: block.apply(params, graph, gj.make_layout(graph))[1])
    each = [randomize(start, seed) for seed in range(2)]
    stacked = jax.tree.map(lambda *parts: jnp.stack(parts), *each)
    assert_close(jax.jit(jax.vmap(apply))(stacked), jnp.stack([apply(params) for params in each]))


@pytest.mark.parametrize("dense", [False, True])
def test_median_scaling_scales_each_graphs_median(dense):
    graphs = [random_graph(size, size, width=2) for size in (5, 0, 4, 1)]
    params = {"params": {"log_scale": np.log([0.1, 3.0])}}
    batch = gj.pad_batch(graphs, dense=dense)
    moved = jax.jit(flows.MedianScaling().apply)(params, *batch)[0].nodes
    for graph, rows in zip(graphs, np.split(moved, [5, 5, 9, 10]), strict=False):
        if len(rows):
            assert_close(np.median(rows, 0), np.median(graph.nodes, 0) * [0.1, 3], 1e-5)


class Centring(nn.Module):
    def __call__(self, x):
        return x - x.mean(0)


class Counting(nn.Module):
    def __call__(self, x):
        return x.cumsum(0)


class Careless(flows.Bijection):
    def transform(self, halves, graph, layout, inverse):
        return (2 * halves[0], halves[1]), jnp.zeros(len(halves[0]))


@pytest.mark.parametrize(
    ("block", "fault"),
    [
        (Centring(), "fails on padding"),
        (Counting(), "equivariance"),
        (Careless(), "inverse.*log_det"),
    ],
)
def test_the_checker_catches_faults(block, fault):
    with pytest.raises(AssertionError, match=fault):
        gj.check_block(block)
