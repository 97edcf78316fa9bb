"""Drawing sparse graphs from edge probabilities.

All the graphs of an outer step come from one pass over the slots. The pass finds the pairs that
are in at least one graph; only those are then dealt out among the graphs.
"""

import functools

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from gnf_jax._random import random_bytes
from gnf_jax.graph import bucket_size
from gnf_jax.graph.kernels import pick
from gnf_jax.lds.adjacency import Graphs
from gnf_jax.lds.pairs import Pairs

_WORD = 32
# Stops XLA from computing a value again inside each of its many readers.
_once = jax.lax.optimization_barrier


def sample_graphs(
    key: PRNGKeyArray, pairs: Pairs, edge_probs: Float[Array, "slots"], count: int, capacity: int
) -> tuple[Graphs, Bool[Array, ""]]:
    """Draw `count` independent graphs, in which each pair is an edge with its own probability.

    Returns:
        The graphs, and whether `capacity` was too small for them. If so, they are incomplete:
        call again with the same key and more room. Capacity never affects what is drawn.
    """
    slots, present, overflow = sample_slots(key, edge_probs, count, capacity)
    first, second = (
        jnp.where(present.any(0), end, pairs.num_nodes) for end in pairs.endpoints(slots)
    )
    weights = present.astype(edge_probs.dtype)
    return Graphs.from_pairs(first, second, weights, pairs.num_nodes), overflow


def sample_slots(
    key: PRNGKeyArray, edge_probs: Float[Array, "slots"], count: int, capacity: int
) -> tuple[Int[Array, "capacity"], Bool[Array, "count capacity"], Bool[Array, ""]]:
    """Return candidate slots, which of `count` draws hold each, and whether any were left out."""
    coarse_key, fine_key = jax.random.split(key)
    edge_probs = jnp.pad(edge_probs, (0, _WORD - len(edge_probs) % _WORD))  # the last is zero
    # One uniform number u per slot decides its first appearance: within the first m draws if
    # u < 1 - (1 - θ)^m. Only u's first byte is drawn for every slot; that rules out most.
    first_byte = random_bytes(coarse_key, edge_probs.shape)
    possible = first_byte < 256 * _chances(edge_probs, count)[-1]
    slots, overflow = _once(_compact(possible, capacity))

    with jax.threefry_partitionable(True):  # so that a candidate's numbers ignore the capacity
        uniform = jax.random.uniform(fine_key, (capacity, count), edge_probs.dtype).T
    probs, first_byte = pick(edge_probs, slots), pick(first_byte, slots)
    probs, first_byte, uniform = _once((probs, first_byte, uniform))
    appeared = [uniform[0] < 256 * chance - first_byte for chance in _chances(probs, count)]
    # After its first appearance, a slot is drawn afresh each time.
    later = [jnp.where(appeared[m - 1], uniform[m] < probs, appeared[m]) for m in range(1, count)]
    return slots, _once(jnp.stack([appeared[0], *later])), overflow


def default_capacity(pairs: Pairs) -> int:
    """Return room for the list, the first byte's false alarms, and a few new edges per node."""
    block = pairs.owned.size
    return bucket_size(pairs.num_listed + min(block // 256 + 7 * pairs.num_nodes, block), 8)


def _chances(probs: Array, count: int) -> list[Array]:
    """Return 1 - (1 - θ)^m for m up to `count`, without the cancellation that loses small θ."""
    chances = [probs]
    for _ in range(count - 1):
        chances.append(probs + (1 - probs) * chances[-1])
    return chances


def _compact(flags: Bool[Array, "slots"], capacity: int) -> tuple[Array, Array]:
    """Return the positions of true flags, in some order, then positions past the end.

    Flags are packed into words first, so that the running sum is 32 times shorter than that of
    `jnp.nonzero`.
    """
    size = len(flags)
    planes = flags.reshape(_WORD, -1).astype(jnp.uint32)
    words = functools.reduce(jnp.bitwise_or, [planes[bit] << bit for bit in range(_WORD)])
    counts = jax.lax.population_count(words).astype(jnp.int32)
    ends = jnp.cumsum(counts, dtype=jnp.int32)
    outputs = jnp.arange(capacity, dtype=jnp.int32)
    word = jnp.cumsum(jnp.zeros_like(outputs).at[ends].add(1, mode="drop"), dtype=jnp.int32)
    rank, bits = outputs - pick(ends - counts, word), pick(words, word)
    # Binary search for the highest bit that has no more than `rank` set bits below it.
    bit = jnp.zeros(capacity, jnp.uint32)
    for stride in (16, 8, 4, 2, 1):
        below = jax.lax.population_count(bits & ((1 << (bit + stride)) - 1)).astype(jnp.int32)
        bit = jnp.where(below <= rank, bit + stride, bit)
    positions = bit.astype(jnp.int32) * len(words) + word
    return jnp.where(outputs < ends[-1], positions, size), ends[-1] > capacity
