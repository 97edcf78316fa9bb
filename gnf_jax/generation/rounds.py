"""Deciding a graph in rounds: all of them in turn, or one at random for training.

Every pair and every node's label belongs to a random round, and a round's choices are
independent given the earlier ones. Rounds shrink towards the end, because a constraint such as
"exactly one bridge" can only be met for certain if its last candidates come up one by one.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from gnf_jax._random import random_bytes
from gnf_jax.generation.matrices import HIDDEN, Matrices, Queries

# (what is known, the pairs to ask about) -> (the labels' logits, those pairs' logits)
DecodeFn = Callable[[Matrices, Queries], tuple[Array, Array]]

_QUERIES_PER_SLOT = 6


def hidden_shares(num_rounds: int) -> np.ndarray:
    """Return the share of pairs still hidden before each round, and after the last."""
    return np.linspace(1, 0, num_rounds + 1) ** 1.5


def one_round_loss(
    key: PRNGKeyArray, decode_fn: DecodeFn, truth: Matrices, num_rounds: int
) -> Float[Array, "graphs"]:
    """Estimate each graph's cross-entropy over all rounds, without bias, from one of them."""
    round_key, pair_key, label_key, query_key = jax.random.split(key, 4)
    count = len(truth.real)
    # A batch's graphs get evenly spaced rounds, which lowers the variance.
    spread = (jax.random.uniform(round_key) + jnp.arange(count) / count) % 1
    rounds = (spread * num_rounds).astype(jnp.int32)
    shares = hidden_shares(num_rounds)
    # One byte per pair sets the share to a multiple of 1/256; the weight makes up for that.
    thresholds = np.ceil(256 * shares[:-1])
    weight = jnp.asarray(num_rounds * -np.diff(shares) * 256 / thresholds)[rounds]
    last_byte = jnp.asarray(thresholds - 1, jnp.uint8)[rounds, None]

    blank = Matrices.blank(truth.real)
    upper = jnp.triu(random_bytes(pair_key, truth.pairs.shape) <= last_byte[..., None])
    upper &= blank.pairs == HIDDEN
    unlabelled = truth.real & (random_bytes(label_key, truth.labels.shape) <= last_byte)
    known = truth._replace(
        labels=jnp.where(unlabelled, HIDDEN, truth.labels),
        pairs=jnp.where(upper | upper.mT, HIDDEN, truth.pairs),
    )
    queries, stands_for = draw_queries(query_key, truth.edges, upper)
    label_logits, pair_logits = decode_fn(known, queries)
    pair_losses = stands_for * _cross_entropy(pair_logits, queries.read(truth.pairs))
    label_losses = unlabelled * _cross_entropy(label_logits, truth.labels)
    return weight * (pair_losses.sum(1) + label_losses.sum(1))


def draw_queries(key: PRNGKeyArray, edges: Array, among: Array) -> tuple[Queries, Array]:
    """Draw a few pairs per node from `among`, and say how many pairs each stands for.

    Edges, other pairs with a common neighbour, and the rest each get about a third of the draws.
    So the many easy pairs of a large sparse graph cost little, and weighted sums stay unbiased.
    """
    graphs, slots, _ = edges.shape
    count = _QUERIES_PER_SLOT * slots
    kind = jnp.where(edges > 0, 0, jnp.where(edges @ edges > 0, 1, 2))
    kinds = [(among & (kind == k)).reshape(graphs, -1) for k in range(3)]
    # Whole numbers keep the running sum exact.
    chances: Any = sum(x * (slots**2 // jnp.maximum(x.sum(1, keepdims=True), 1)) for x in kinds)
    ends = jnp.cumsum(chances, 1)
    stride = ends[:, -1:] / count
    marks = stride * (jnp.arange(count) + jax.random.uniform(key, (graphs, 1)))
    marks = jnp.minimum(marks.astype(ends.dtype), ends[:, -1:] - 1)
    cells = jax.vmap(lambda a, b: jnp.searchsorted(a, b, "right"))(ends, marks)
    queries = Queries(cells, slots)
    return queries, stride / jnp.maximum(queries.read(chances), 1)


def unroll(
    key: PRNGKeyArray,
    decode_fn: DecodeFn,
    real: Array,
    num_rounds: int,
    *,
    truth: Matrices | None = None,
    temperature: float = 1.0,
) -> tuple[Matrices, Float[Array, "graphs"]]:
    """Run every round, and return the graphs with their log-probability in that order of rounds.

    Each choice follows `truth` if that is given, and is sampled otherwise.
    """
    order_key, label_key, choice_key = jax.random.split(key, 3)
    graphs, slots = real.shape
    shares = hidden_shares(num_rounds)
    cells = np.flatnonzero(np.triu(np.ones((slots, slots)), 1)).astype(np.int32)
    starts = np.round(len(cells) * (1 - shares)).astype(np.int32)
    room = max(np.diff(starts).max(), 1)
    order = jax.random.permutation(order_key, jnp.tile(cells, (graphs, 1)), 1, independent=True)
    order = jnp.pad(order, ((0, 0), (0, room)))
    label_round = jax.random.choice(label_key, num_rounds, real.shape, p=-np.diff(shares))

    def choose(key: PRNGKeyArray, logits: Array) -> Array:
        noise = temperature * jax.random.gumbel(key, logits.shape)
        return (logits + noise).argmax(-1).astype(jnp.int32)

    def step(known: Matrices, inputs: Any) -> tuple[Matrices, Array]:
        number, start, count = inputs
        queries = Queries(jax.lax.dynamic_slice_in_dim(order, start, room, 1), slots)
        label_logits, pair_logits = decode_fn(known, queries)
        if truth is None:
            keys = jax.random.split(jax.random.fold_in(choice_key, number))
            labels, pairs = choose(keys[0], label_logits), choose(keys[1], pair_logits)
        else:
            labels, pairs = truth.labels, queries.read(truth.pairs)
        labelling = real & (label_round == number)
        deciding = (jnp.arange(room) < count) & (queries.read(known.pairs) == HIDDEN)
        loss = (labelling * _cross_entropy(label_logits, labels)).sum(1)
        loss += (deciding * _cross_entropy(pair_logits, pairs)).sum(1)
        first, second = jnp.divmod(jnp.where(deciding, queries.cells, slots**2), slots)
        graph = jnp.arange(graphs)[:, None]
        decided = known.pairs.at[graph, first, second].set(pairs, mode="drop")
        decided = decided.at[graph, second, first].set(pairs, mode="drop")
        return Matrices(real, jnp.where(labelling, labels, known.labels), decided), loss

    schedule = np.arange(num_rounds), starts[:-1], np.diff(starts)
    decided, losses = jax.lax.scan(step, Matrices.blank(real), schedule)
    return decided, -losses.sum(0)


def _cross_entropy(logits: Array, labels: Array) -> Array:
    return optax.softmax_cross_entropy(logits, jax.nn.one_hot(labels, logits.shape[-1]))
