"""The decoder's rounds, against enumeration, with a toy decoder that depends on what is known."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats

from gnf_jax.generation.matrices import HIDDEN, Matrices
from gnf_jax.generation.rounds import draw_queries, one_round_loss, unroll

KEY, ROUNDS = jax.random.key(0), 3
UPPER = np.triu_indices(3, 1)


def decode_fn(known, queries):
    degrees, hidden = known.edges.sum(-1), (known.pairs == HIDDEN).sum((1, 2))[:, None]
    pull = sum(queries.ends(degrees + (known.labels == 1))) - 0.1 * hidden
    return jnp.stack([0 * degrees, 1 - degrees], -1), jnp.stack([0 * pull, pull - 1, -pull], -1)


def every_graph():
    """All graphs of 3 nodes with 2 node labels and 2 edge labels, beside an empty slot."""
    codes = np.array(list(itertools.product(*[range(2)] * 3, *[range(3)] * 3)), np.int32)
    pairs = np.zeros((len(codes), 4, 4), np.int32)
    pairs[:, *UPPER] = codes[:, 3:]
    real = np.tile(np.arange(4) < 3, (len(codes), 1))
    return Matrices(real, np.pad(codes[:, :3], ((0, 0), (0, 1))), pairs + pairs.mT)


def keys(count):
    return jax.random.split(KEY, count)


@jax.jit
def log_prob(key, graph):
    truth = jax.tree.map(lambda x: x[None], graph)
    return unroll(key, decode_fn, truth.real, ROUNDS, truth=truth)[1][0]


@pytest.fixture(scope="module")
def log_probs():
    """A row for each order of the rounds, and a column for each graph."""
    return np.asarray(
        jax.lax.map(lambda k: jax.vmap(log_prob, (None, 0))(k, every_graph()), keys(4000))
    )


def test_probabilities_sum_to_one_in_every_order(log_probs):
    np.testing.assert_allclose(np.exp(log_probs).sum(1), 1, rtol=1e-5)
    assert log_probs.std(0).max() > 0.1


def test_samples_come_as_often_as_their_probability(log_probs):
    real = np.tile(np.arange(4) < 3, (20_000, 1))
    graphs, _ = jax.device_get(jax.jit(lambda: unroll(KEY, decode_fn, real, ROUNDS))())
    assert (graphs.pairs == graphs.pairs.mT).all()
    assert not graphs.merged()[:, 3].any()
    codes = np.hstack([graphs.labels[:, :3], graphs.pairs[:, *UPPER]])
    counts = np.bincount(np.ravel_multi_index(codes.T, [2] * 3 + [3] * 3), minlength=216)
    expected = np.exp(log_probs.astype(float)).mean(0)
    assert scipy.stats.chisquare(counts, expected * counts.sum() / expected.sum()).pvalue > 1e-3


def test_one_round_estimates_all_rounds():
    # With 24 nodes, a round's exact share of the pairs is as good as a share on average.
    upper = np.triu(np.random.default_rng(0).choice(3, (24, 24), p=[0.9, 0.05, 0.05]), 1)
    graph = Matrices(np.ones(24, bool), np.arange(24) % 2, upper + upper.T)
    truth = jax.tree.map(lambda x: np.stack([x] * 3000), graph)
    estimate = jax.jit(lambda truth: one_round_loss(KEY, decode_fn, truth, ROUNDS))(truth)
    whole = jax.jit(lambda truth: unroll(KEY, decode_fn, truth.real, ROUNDS, truth=truth))(truth)
    np.testing.assert_allclose(estimate.mean(), -whole[1].mean(), rtol=0.01)


def test_each_pair_counts_once_on_average_and_edges_come_up_most():
    rng = np.random.default_rng(0)
    edges = np.triu(rng.random((40, 40)) < 0.05, 1)
    among = np.triu(rng.random((40, 40)) < 0.8, 1)
    batch = (np.stack([x] * 4000) for x in ((edges | edges.T).astype(float), among))
    queries, stands_for = jax.jit(draw_queries)(KEY, *batch)
    totals = np.bincount(queries.cells.ravel(), stands_for.ravel(), 1600).reshape(40, 40)
    np.testing.assert_allclose(totals / 4000, among, atol=0.2)
    assert totals.sum() / 4000 == pytest.approx(among.sum(), rel=0.01)
    assert edges.ravel()[queries.cells].mean() > 0.3
