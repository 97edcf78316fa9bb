import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gnf_jax as gj
from gnf_jax.flows.splines import rational_quadratic
from tests.helpers import assert_close, random_graph, randomize

KEY = jax.random.key(0)
FLOW = gj.GraphFlow(num_steps=2, conditioner=gj.nn.Block(8, 2))


def lone_nodes(points):
    """Each point as a graph of its own."""
    ones = np.ones(len(points), int)
    return gj.as_graph(None, nodes=points)._replace(n_node=ones, n_edge=0 * ones)


@pytest.mark.parametrize("coupling", ["affine", "spline"])
def test_the_density_integrates_to_one_and_samples_follow_it(coupling):
    flow = FLOW.clone(coupling=coupling)
    axis = np.linspace(-10, 10, 401)
    grid = lone_nodes(np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2))
    params = randomize(jax.jit(flow.init)(KEY, random_graph(0, width=2)), scale=0.2)
    apply = jax.jit(flow.apply, static_argnames="method")
    mass = np.exp(apply(params, grid, method="log_prob")) * (axis[1] - axis[0]) ** 2
    assert mass.sum() == pytest.approx(1, abs=2e-3)
    samples = apply(params, KEY, grid, method="sample").nodes
    np.testing.assert_allclose(np.tanh(samples).mean(0), mass @ np.tanh(grid.nodes), atol=0.01)


@given(st.integers(0, 999), st.floats(0, 20))
def test_splines_invert_for_extreme_settings(seed, scale):
    rng = np.random.default_rng(seed)
    with jax.enable_x64():
        x, raw = np.r_[rng.normal(size=50) * 3, -3, 3, 1e9], scale * rng.normal(size=(53, 14))
        y, log_derivative = rational_quadratic(x, raw, 3.0, False)
        assert_close(rational_quadratic(y, raw, 3.0, True), (x, -log_derivative), 1e-6)


def test_calibration_standardises_real_nodes_and_init_ignores_data():
    graphs = [random_graph(i) for i in range(3)]
    graphs = [graph._replace(nodes=graph.nodes * [1, 50, 0.01, 0] + 7) for graph in graphs]
    batch = gj.pad_batch(graphs)
    params = FLOW.init(KEY, *batch)
    assert_close(params, FLOW.init(KEY, random_graph(9)))
    noise = FLOW.apply(FLOW.apply(params, *batch, method="calibrate"), *batch)[0].nodes[:18]
    np.testing.assert_allclose(noise.mean(0), 0, atol=1e-3)
    np.testing.assert_allclose(noise.std(0), [1, 1, 1, 0], atol=1e-3)


def test_padding_full_of_nan_changes_no_gradient(float64):
    graph = random_graph(0, context=2)
    params = randomize(FLOW.init(KEY, graph))
    gradient = jax.jit(jax.grad(lambda p, *batch: FLOW.apply(p, *batch, method="log_prob").sum()))
    padded, layout = gj.pad_batch([graph], dense=True)
    padded = padded._replace(
        nodes=padded.nodes.at[6:].set(np.nan), globals=padded.globals.at[1:].set(np.nan)
    )
    assert_close(gradient(params, padded, layout), gradient(params, graph))


def test_mixed_sizes_compile_once_and_ignore_their_companions(compilations):
    graphs = [random_graph(i, size) for i, size in enumerate([0, 1, *[3, 4, 5, 6] * 150])]
    params = randomize(FLOW.init(KEY, graphs[2]))
    compilations.clear()
    together = gj.flows.log_probs(FLOW, params, graphs)
    assert len(compilations) == 1
    assert together[0] == 0
    assert_close(together[1:5], gj.flows.log_probs(FLOW, params, graphs[1:5]), 1e-4)


def test_training_learns_what_the_context_says():
    rng = np.random.default_rng(0)

    def example(sign):
        return gj.graph.complete_graph(
            3 * sign + rng.normal(size=(rng.integers(2, 5), 2)), context=[sign]
        )

    data = gj.make_batches([example(sign) for sign in rng.choice([-1, 1], 512)], 64, dense=True)
    result = gj.fit(gj.flows.algorithm(FLOW, optax.adam(1e-2)), data, KEY, steps=300)
    assert result.history["loss"][-50:].mean() == pytest.approx(np.log(2 * np.pi * np.e), abs=0.1)
    blank = gj.pad_batch([example(-1)._replace(nodes=None) for _ in range(50)], dense=True)
    samples = FLOW.apply(result.state.params, KEY, *blank, method="sample").nodes
    assert samples[blank.layout.node_mask].mean() == pytest.approx(-3, abs=0.3)


def test_bfloat16_conditioners_keep_float32_results():
    graph = random_graph(0)
    params, half = randomize(FLOW.init(KEY, graph)), FLOW.clone(dtype=jnp.bfloat16)
    exact, rough = (flow.apply(params, graph, method="log_prob") for flow in (FLOW, half))
    assert rough.dtype == jnp.float32
    assert 0 < abs(rough - exact) < 0.01 * abs(exact)
    assert half.apply(params, graph, method="drift") < 1e-2


def test_a_conditioner_made_from_a_list_can_be_scored():
    flow, graph = gj.GraphFlow(num_steps=1, conditioner=gj.nn.MLP([4, 4])), random_graph(0)
    expected = jax.scipy.stats.norm.logpdf(graph.nodes).sum()
    assert_close(gj.flows.log_probs(flow, flow.init(KEY, graph), [graph])[0], expected, 1e-5)


def test_one_feature_is_refused():
    with pytest.raises(gj.InputError, match="2 or more"):
        FLOW.init(KEY, random_graph(0, width=1))
