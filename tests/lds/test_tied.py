"""Spreading and its implicit hypergradient, against dense solves and finite differences."""

import hypothesis
import jax
import jax.numpy as jnp
import numpy as np
import optax
from hypothesis import strategies as st

import gnf_jax as gj
from gnf_jax import lds
from gnf_jax.estimators.labelling import priors
from tests.helpers import assert_close

SIZE, PAIRS, FOLDS = 14, 30, 2


def random_problem(seed):
    """The last node is isolated, the last class has no labels, and two pairs are padding."""
    rng = np.random.default_rng(seed)
    ends = rng.permutation(np.stack(np.triu_indices(SIZE - 1, 1)), axis=1)[:, :PAIRS]
    proposed = (rng.random((2, PAIRS)) < 0.7) & (np.arange(PAIRS) >= 2)
    ends[:, :2] = SIZE
    candidates = lds.Candidates.of(ends, rng.normal(size=(2, 6, PAIRS)), proposed, SIZE)
    labels = np.eye(4)[np.arange(SIZE) % 3] * (np.arange(SIZE) < 6)[:, None]
    folds = np.where(np.arange(SIZE) < 6, np.arange(SIZE) % FOLDS, -1)
    params = jax.tree.map(lambda x: x + rng.normal(0, 0.3, x.shape), priors.priors(True, True)[0])
    scores = rng.normal(size=(FOLDS + 1, 4, SIZE, 4))
    problem = candidates, labels, folds, scores, params, params, priors.stiffness(True)
    return jax.device_put(lds.TiedProblem(*problem))


def dense_loss(params, problem):
    (ties, blend), pairs, scores = params, problem.candidates, problem.scores[0, ..., :3]
    opinions, (first, second) = jax.nn.softmax(scores.sum(0) / 2), pairs.ends[:, 2:]
    agreement = 3 * (opinions @ opinions.T)[first, second] - 1.5
    logits = jnp.einsum("sk,skp->sp", ties.clues, pairs.clues[..., 2:])
    chances = jax.nn.sigmoid(logits + jnp.outer(ties.agreement, agreement) + ties.bias[:, None])
    half = jnp.zeros((SIZE, SIZE))
    half = half.at[first, second].set(1 - (1 - chances * pairs.proposed[:, 2:]).prod(0))
    matrix, (far, near) = half + half.T, jax.nn.sigmoid(blend.reach)
    degrees = matrix.sum(1) + jnp.exp(blend.loop)

    shown = problem.labels[:, :3] * (problem.folds == 1)[:, None]
    symmetric = matrix / jnp.sqrt(jnp.outer(degrees, degrees))
    votes = (1 - far) * jnp.linalg.solve(jnp.eye(SIZE) - far * symmetric, shown)
    walks = (1 - near) * jnp.linalg.inv(jnp.eye(SIZE) - near * matrix / degrees[:, None])
    logits = jnp.tensordot(blend.own, scores, 1) + walks @ jnp.tensordot(blend.smoothed, scores, 1)
    shares = votes / (votes.sum(1, keepdims=True) + 1e-5 * (1 - far))
    logits += blend.votes * jnp.log(shares + jnp.exp(blend.floor))
    probs = jax.nn.softmax(logits + blend.prior * jnp.log1p(shown.sum(0)))
    return -jnp.log((probs[(0, 2, 4), (0, 2, 1)] + 0.02) / 1.02).mean()


def sparse_loss(params, problem):
    return problem.held_out_loss(lds.tied_predict(params, problem, 0, tolerance=1e-13)[0], 0)


OURS, DENSE = (jax.jit(jax.value_and_grad(loss)) for loss in (sparse_loss, dense_loss))


@hypothesis.given(st.integers(0, 1000))
def test_the_hypergradient_matches_dense_autodiff_and_finite_differences(seed):
    with jax.enable_x64():
        problem = random_problem(seed)
        loss, gradient = OURS(problem.start, problem)
        assert_close((loss, gradient), DENSE(problem.start, problem), 1e-7)
        up, down = (
            OURS(jax.tree.map(np.add, problem.start, optax.tree.scale(h, gradient)), problem)[0]
            for h in (1e-6, -1e-6)
        )
        slope = optax.tree.norm(gradient, squared=True)
        np.testing.assert_allclose((up - down) / 2e-6, slope, rtol=1e-4)


def test_training_runs_under_vmap_and_lowers_the_loss():
    problem = random_problem(0)
    problem = problem._replace(stiffness=optax.tree.zeros_like(problem.stiffness))

    def losses(rate):
        algorithm = lds.tied_algorithm(optax.adam(rate))
        return gj.fit(algorithm, problem, jax.random.key(0), steps=40).history["loss"]

    still, moving = jax.vmap(losses)(jnp.array([0, 0.1]))
    np.testing.assert_allclose(still[-FOLDS:], still[:FOLDS])
    assert moving[-FOLDS:].sum() < 0.7 * still[:FOLDS].sum()


def test_a_step_lowers_for_accelerators_without_the_host():
    algorithm, problem, key = (
        lds.tied_algorithm(optax.adam(0.1)),
        random_problem(0),
        jax.random.key(0),
    )
    flat, structure = jax.tree.flatten((algorithm.init(key, problem), problem))

    def step(*flat):
        return jax.tree.leaves(algorithm.step(key, *jax.tree.unflatten(structure, flat)))

    program = jax.export.export(jax.jit(step), platforms=["cuda", "tpu"])(*flat).mlir_module()
    assert "stablehlo.while" in program
    assert not any(word in program for word in ("callback", "cpu_csr"))
