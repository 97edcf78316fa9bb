import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import gnf_jax as gj
from gnf_jax import flows
from tests.helpers import assert_close, random_graph, randomize

KEY = jax.random.key(0)


class Everything(nn.Module):
    """Reads edge features and globals, and drops out."""

    @nn.compact
    def __call__(self, graph, layout):
        h = gj.nn.MPNN(4)(graph, layout) * layout.broadcast(graph.globals)
        return gj.nn.Dropout(0.3)(h)


@pytest.mark.parametrize(
    ("options", "method"),
    [
        ({"coupling": "affine"}, "forward_and_log_det"),
        ({"coupling": "affine", "shared": True}, "inverse_and_log_det"),
        ({"coupling": "spline"}, "forward_and_log_det"),
        ({"coupling": "additive", "conditioner": gj.nn.GCN(3)}, "forward_and_log_det"),
    ],
)
def test_reversible_gradients_equal_plain_autodiff(float64, options, method):
    edge_width = 0 if "conditioner" in options else 2
    graph, layout = gj.pad_batch(
        [random_graph(i, width=3, edge_width=edge_width, context=4) for i in range(2)]
    )
    flow = gj.GraphFlow(**{"num_steps": 3, "conditioner": Everything(), **options})
    params = randomize(jax.jit(flow.init)(KEY, graph, layout))

    def gradients(reversible):
        def loss(params, fields):
            model = flow.clone(reversible=reversible)
            out, log_det = model.apply(
                params, graph._replace(**fields), layout, method=method, rngs={"dropout": KEY}
            )
            return jnp.sin(out.nodes).sum() + (log_det**2).sum()

        fields = {name: getattr(graph, name) for name in ("nodes", "edges", "globals")}
        return jax.jit(jax.grad(loss, (0, 1)))(params, fields)

    plain = gradients(False)
    assert np.abs(plain[1]["edges"]).max() > 1e-4
    assert_close(gradients(True), plain)


def compiled_gradient(num_steps, reversible):
    graph = random_graph(0, size=500, width=8)
    layout = gj.make_layout(graph)
    model = gj.GRevNet(2, num_steps, 16, gj.nn.GCN(8), shared=True, reversible=reversible)
    params = jax.eval_shape(model.init, KEY, graph, layout)
    gradient = jax.grad(lambda params, *batch: model.apply(params, *batch).sum())
    return jax.jit(gradient).lower(params, graph, layout).compile()


def test_memory_is_constant_in_depth_only_when_reversible():
    def growth(reversible):
        shallow, deep = (
            compiled_gradient(n, reversible).memory_analysis().temp_size_in_bytes for n in (4, 64)
        )
        return deep / shallow

    assert growth(True) < 1.1
    assert growth(False) > 3


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="counts the CPU kernel's calls")
def test_the_backward_pass_runs_each_conditioner_once():
    # Two couplings, each forward, rebuilt and transposed.
    assert compiled_gradient(4, True).as_text().count('custom_call_target="cpu_csr') == 6


def test_gradients_are_nan_when_the_stack_does_not_invert():
    graph, flow = random_graph(0), gj.GraphFlow(num_steps=40, conditioner=nn.Dense(4), mixing=False)
    start = flow.init(KEY, graph)
    fn = jax.jit(jax.value_and_grad(lambda p: jnp.tanh(flow.apply(p, graph)[0].nodes).sum()))
    assert np.isfinite(optax.tree.norm(fn(randomize(start, scale=0.05))[1]))
    value, gradients = fn(randomize(start, scale=1.5))
    assert np.isfinite(value)
    assert np.isnan(jax.tree.leaves(gradients)[0]).all()


def test_each_step_drops_out_differently():
    class Ones(nn.Module):
        @nn.compact
        def __call__(self, x):
            return gj.nn.Dropout(0.5)(jnp.ones_like(x))

    stack = flows.Stack(num_steps=2, step=(flows.AdditiveCoupling(Ones(), project=False),))
    graph = gj.as_graph(None, nodes=np.zeros((100, 2)))
    output = stack.apply(stack.init(KEY, graph), graph, rngs={"dropout": KEY})[0]
    assert set(output.nodes[:, 0].tolist()) == {0, 2, 4}


def test_forward_mode_works_with_plain_autodiff(float64):
    graph = random_graph(0)
    flow = gj.GraphFlow(num_steps=2, conditioner=gj.nn.SAGE(3), reversible=False)
    params, layout = randomize(flow.init(KEY, graph)), gj.make_layout(graph)

    def log_prob(x):
        return flow.apply(params, graph._replace(nodes=x), layout, method="log_prob")

    assert_close(
        jax.jit(jax.jacfwd(log_prob))(graph.nodes), jax.jit(jax.jacrev(log_prob))(graph.nodes)
    )


def test_mutable_state_is_refused():
    flow = gj.GraphFlow(conditioner=nn.BatchNorm(use_running_average=False))
    with pytest.raises(gj.InputError, match="mutable state"):
        flow.init(KEY, random_graph(0))
