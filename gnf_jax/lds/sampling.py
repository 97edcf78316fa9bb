"""Drawing sparse graphs from edge probabilities.

All the graphs of an outer step come from one pass over the slots. The pass finds the pairs that
are in at least one graph; only those are then dealt out among the graphs.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from gnf_jax._random import random_bytes
from gnf_jax.graph import bucket_size, index_pairs
from gnf_jax.graph.kernels import take
from gnf_jax.lds.adjacency import Graphs
from gnf_jax.lds.pairs import Pairs

_WORD = 32


def sample_graphs(
    key: PRNGKeyArray, pairs: Pairs, edge_probs: Float[Array, "slots"], count: int, capacity: int
) -> tuple[Graphs, Bool[Array, ""]]:
    """Draw `count` independent graphs, in which each pair is an edge with its own probability.

    Returns:
        The graphs, and whether `capacity` was too small for them. If so, they are incomplete:
        call again with the same key and more room. Capacity never affects what is drawn.
    """
    slots, present, overflow = sample_slots(key, edge_probs, count, capacity)
    used = present.any(0)
    first, second = (jnp.where(used, end, pairs.num_nodes) for end in pairs.endpoints(slots))
    edges = index_pairs(first, second, pairs.num_nodes)
    return Graphs.from_pairs(edges, present.astype(edge_probs.dtype)), overflow


def sample_slots(
    key: PRNGKeyArray, edge_probs: Float[Array, "slots"], count: int, capacity: int
) -> tuple[Int[Array, "capacity"], Bool[Array, "count capacity"], Bool[Array, ""]]:
    """Return candidate slots, which of `count` draws hold each, and whether any were left out."""
    coarse_key, fine_key = jax.random.split(key)
    # A slot is in some draw if a uniform number is below q = 1 - (1 - θ)^count. Only the
    # number's first byte is drawn for every slot; the rest matters only for the candidates.
    first_byte = random_bytes(coarse_key, edge_probs.shape)
    margin = 256 * edge_probs * _geometric_sums(1 - edge_probs, count)[-1] - first_byte
    slots, overflow = _compact(margin > 0, capacity)

    probs = take(edge_probs, slots)
    sums = _geometric_sums(1 - probs, count)
    keys = jax.vmap(jax.random.fold_in, (None, 0))(fine_key, slots)
    uniform = jax.vmap(lambda key: jax.random.uniform(key, (count + 1,), probs.dtype))(keys).T
    owed = uniform[0] < 256 * probs * sums[-1] - take(first_byte, slots)
    somewhere, present = owed, []
    for draw in range(count):
        # While a slot is still owed an appearance in the m draws left, this is it with chance θ/q(m).
        chance = jnp.where(owed, 1 / sums[count - 1 - draw], probs)
        present.append(somewhere & (uniform[1 + draw] < chance))
        owed &= ~present[-1]
    return slots, jnp.stack(present), overflow


def default_capacity(pairs: Pairs) -> int:
    """Return room for the list, the first byte's false alarms, and a few new edges per node."""
    block = pairs.owned.size
    return bucket_size(pairs.num_listed + min(block // 256 + 4 * pairs.num_nodes, block), 8)


def _geometric_sums(ratio: Array, count: int) -> list[Array]:
    """Return 1, 1 + r, 1 + r + r², …; θ times these is 1 - (1 - θ)^m, without cancellation."""
    sums = [jnp.ones_like(ratio)]
    for _ in range(count - 1):
        sums.append(1 + ratio * sums[-1])
    return sums


def _compact(flags: Bool[Array, "slots"], capacity: int) -> tuple[Array, Array]:
    """Return the positions of true flags, in some order, then positions past the end.

    Flags are packed into words first, so that the running sum is 32 times shorter than that of
    `jnp.nonzero`.
    """
    size = len(flags)
    planes = jnp.pad(flags, (0, -size % _WORD)).reshape(_WORD, -1).astype(jnp.uint32)
    words = (planes << jnp.arange(_WORD, dtype=jnp.uint32)[:, None]).sum(0, dtype=jnp.uint32)
    counts = jax.lax.population_count(words).astype(jnp.int32)
    ends = jnp.cumsum(counts, dtype=jnp.int32)
    outputs = jnp.arange(capacity, dtype=jnp.int32)
    word = jnp.cumsum(jnp.zeros_like(outputs).at[ends].add(1, mode="drop"), dtype=jnp.int32)
    rank, bits = outputs - take(ends - counts, word), take(words, word)
    # Binary search for the highest bit that has no more than `rank` set bits below it.
    bit = jnp.zeros(capacity, jnp.uint32)
    for stride in (16, 8, 4, 2, 1):
        below = jax.lax.population_count(bits & ((1 << (bit + stride)) - 1)).astype(jnp.int32)
        bit = jnp.where(below <= rank, bit + stride, bit)
    positions = bit.astype(jnp.int32) * len(words) + word
    return jnp.where(outputs < ends[-1], positions, size), ends[-1] > capacity
