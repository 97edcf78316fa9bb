"""The factored hypergradient, against a dense LDS that shares no code with it."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import gnf_jax as gj
from gnf_jax import lds
from tests.helpers import assert_close

SIZE, STEPS, KEY = 12, 4, jax.random.key(0)
OPTIMIZERS = {
    "sgd": optax.sgd(0.5),
    "momentum": optax.sgd(0.3, momentum=0.9),
    "adam": optax.adam(0.05, eps_root=1e-10),
}


def penalty(params):
    return 0.01 * optax.tree.norm(params, squared=True)


def dense_normalized(matrix, h):
    looped = matrix + jnp.eye(SIZE)
    return looped / jnp.sqrt(jnp.outer(looped.sum(1), looped.sum(1))) @ h


class DenseGCN(nn.Module):
    @nn.compact
    def __call__(self, x, matrix):
        h = jax.nn.relu(dense_normalized(matrix, nn.Dense(5, use_bias=False, name="hidden")(x)))
        h = gj.nn.Dropout(0.25)(h)
        return dense_normalized(matrix, nn.Dense(3, use_bias=False, name="output")(h))


class Unusual(nn.Module):
    """Propagates the raw features, uses degrees as inputs, and multiplies three times."""

    dense: bool

    @nn.compact
    def __call__(self, x, graph):
        degrees = graph.sum(1) if self.dense else graph.degrees
        product = jnp.matmul if self.dense else lds.propagate
        h = jnp.tanh(nn.Dense(4)(jnp.c_[product(graph, x), degrees]) / 5)
        return nn.Dense(3)(product(graph, jnp.tanh(product(graph, h)))) / 5


MODELS = {
    "gcn": (lds.GCN(3, 5, 0.25), DenseGCN()),
    "unusual": (Unusual(False), Unusual(True)),
    "appnp": (lds.APPNP(3, 5, 0.25, hops=2),) * 2,
    "grevnet": (lds.GRevNet(3, 4, 0.25, num_steps=1),) * 2,
}


@pytest.fixture(autouse=True)
def shipped_models_take_dense_matrices_too(monkeypatch):
    def either(graph, h):
        return (lds.normalized if isinstance(graph, lds.Adjacency) else dense_normalized)(graph, h)

    monkeypatch.setattr("gnf_jax.lds.models.normalized", either)


def setup(model, all_pairs=True, absent_feature=False):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(SIZE, 6)) * (np.arange(6) >= absent_feature)
    sets = dict(
        zip(("inner", "outer", "stopping"), np.split(rng.permutation(SIZE), 4), strict=False)
    )
    graph = rng.random((SIZE, SIZE)) < 0.1
    problem = lds.make_problem(features, np.arange(SIZE) % 3, graph, all_pairs=all_pairs, **sets)
    owned = np.r_[np.ones(problem.pairs.num_listed), problem.pairs.owned.ravel()]
    probs = jnp.asarray(owned * rng.uniform(0, 0.4, len(owned)))
    params = optax.tree.cast(MODELS[model][1].init(KEY, features, jnp.eye(SIZE)), float)
    return problem, probs, params


def factored(model, optimizer, params, problem, graphs):
    @jax.jit
    def run(params, graphs):
        arguments = optimizer, penalty, params, optimizer.init(params), problem, graphs, KEY
        factors, unrolled = lds.hypergradient(model, *arguments)
        assert factors.left.shape[1] == lds.hypergradient_rank(model, (SIZE, 6), STEPS)
        return problem.pairs.symmetric_product(*factors), unrolled

    return run(params, graphs)


def dense_outer_loss(model, optimizer, params, problem, matrices):
    def loss(params, matrix, labelled, rngs):
        log_probs = jax.nn.log_softmax(model.apply(params, problem.features, matrix, rngs=rngs))
        return -log_probs[labelled.nodes, labelled.labels].mean()

    def step(carry, t):
        params, state = carry
        rngs = {"dropout": jax.random.fold_in(KEY, t)}
        gradients = jax.grad(lambda p: loss(p, matrices[t], problem.inner, rngs) + penalty(p))(
            params
        )
        updates, state = optimizer.update(gradients, state)
        return (optax.apply_updates(params, updates), state), None

    (params, _), _ = jax.lax.scan(step, (params, optimizer.init(params)), jnp.arange(STEPS))
    return loss(params, matrices[-1], problem.outer, None)


def to_matrices(graphs):
    matrices = jnp.zeros((len(graphs.weights), SIZE, SIZE))
    return matrices.at[:, graphs.edges.receivers, graphs.edges.senders].add(graphs.weights)


@pytest.mark.parametrize(
    ("model", "optimizer", "all_pairs"),
    [
        ("gcn", "sgd", True),
        ("gcn", "adam", True),
        ("gcn", "adam", False),
        ("unusual", "momentum", True),
        ("appnp", "sgd", True),
        ("grevnet", "momentum", True),
    ],
)
def test_it_equals_dense_autodiff_on_every_pair(float64, model, optimizer, all_pairs):
    problem, probs, params = setup(model, all_pairs)
    graphs, _ = jax.jit(lds.sample_graphs, static_argnums=(3, 4))(
        KEY, problem.pairs, probs, STEPS + 1, 200
    )
    (sparse, dense), optimizer = MODELS[model], OPTIMIZERS[optimizer]
    gradient, unrolled = factored(sparse, optimizer, params, problem, graphs)

    matrices = to_matrices(graphs)
    loss, expected = jax.jit(
        jax.value_and_grad(
            lambda d: dense_outer_loss(dense, optimizer, params, problem, matrices + d + d.T)
        )
    )(jnp.zeros((SIZE, SIZE)))
    learned = problem.pairs.to_scipy(probs).toarray() > 0
    assert (learned.sum() == SIZE * (SIZE - 1)) == all_pairs
    assert np.abs(expected[learned & (matrices.sum(0) == 0)]).max() > 1e-3  # never sampled
    assert_close(unrolled.outer_loss, loss)
    assert_close(problem.pairs.to_scipy(gradient).toarray(), np.where(learned, expected, 0), 1e-10)


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_it_equals_finite_differences_of_the_relaxation(float64, optimizer):
    problem, probs, params = setup("gcn")
    optimizer, slots = OPTIMIZERS[optimizer], np.flatnonzero(probs)
    weights = jnp.tile(probs[slots], (STEPS + 1, 1))
    first, second = problem.pairs.endpoints(jnp.asarray(slots))
    graphs = lds.Graphs.from_pairs(first, second, weights, SIZE)
    gradient, _ = factored(MODELS["gcn"][0], optimizer, params, problem, graphs)

    @jax.jit
    def loss(i, j, change):
        matrices = to_matrices(graphs).at[:, i, j].add(change).at[:, j, i].add(change)
        return dense_outer_loss(DenseGCN(), optimizer, params, problem, matrices)

    differences = [
        (loss(i, j, 1e-6) - loss(i, j, -1e-6)) / 2e-6 for i, j in zip(first, second, strict=True)
    ]
    assert_close(gradient[slots], np.array(differences), 1e-7)


def test_plain_adam_survives_a_weight_without_gradient(float64):
    problem, probs, params = setup("gcn", absent_feature=True)
    hidden = params["params"]["hidden"]
    hidden["kernel"] = hidden["kernel"].at[0].set(0)  # or the penalty would give it one
    graphs, _ = jax.jit(lds.sample_graphs, static_argnums=(3, 4))(
        KEY, problem.pairs, probs, STEPS + 1, 200
    )
    plain, rooted = (
        factored(MODELS["gcn"][0], optax.adam(0.05, eps_root=root), params, problem, graphs)[0]
        for root in (0.0, 1e-30)
    )
    assert_close(plain, rooted, 1e-7)


def test_a_model_that_ignores_the_graph_is_refused():
    class Blind(nn.Module):
        @nn.compact
        def __call__(self, x, adjacency):
            return nn.Dense(3)(x)

    algorithm = lds.algorithm(Blind(), optax.sgd(0.1), optax.sgd(0.1))
    with pytest.raises(gj.InputError, match="never calls gj.lds.propagate"):
        gj.fit(algorithm, setup("gcn")[0], KEY, steps=1)


@pytest.mark.parametrize(
    ("spoil_fn", "message"),
    [(jax.lax.stop_gradient, "Every hypergradient is zero"), (lambda h: jnp.sqrt(0 * h), "NaN")],
)
def test_a_useless_hypergradient_is_named(spoil_fn, message):
    class Spoiled(nn.Module):
        @nn.compact
        def __call__(self, x, adjacency):
            return nn.Dense(3)(spoil_fn(lds.propagate(adjacency, x)))

    algorithm = lds.algorithm(Spoiled(), optax.sgd(0.1), optax.sgd(0.1), inner_steps=1)
    with pytest.raises(gj.TrainingError, match=message):
        gj.fit(algorithm, setup("gcn")[0], KEY, steps=3)
