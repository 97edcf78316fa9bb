"""Collections of graphs as a few stacks of equally shaped batches."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int
from jraph import GraphsTuple

from gnf_jax.errors import InputError
from gnf_jax.graph.padding import Batch, Capacity, bucket_size, graph_sizes, pad_to, unbatch

# A dense batch holds fewer graphs than asked where it would exceed this many pairs of slots.
_PAIRS_PER_BATCH = 2**20


class Batches(NamedTuple):
    """Padded batches, stacked along a leading axis within each size bucket."""

    buckets: tuple[Batch, ...]

    @property
    def sizes(self) -> list[int]:
        """The number of batches in each bucket."""
        return [len(bucket.graph.n_node) for bucket in self.buckets]

    @property
    def typical(self) -> Batch:
        """A batch from the bucket that has room for the most graphs."""
        return _select(max(self.buckets, key=lambda bucket: bucket.graph.n_node.size), 0)

    def apply(self, fn: Callable[[Batch], Any], position: Int[Array, ""]) -> Any:
        """Call `fn` on the batch at a traced position. Its result's shapes must not vary."""
        starts = np.cumsum([0, *self.sizes[:-1]])
        branches = [
            lambda bucket=bucket, start=start: fn(_select(bucket, position - start))
            for bucket, start in zip(self.buckets, starts, strict=True)
        ]
        return jax.lax.switch(jnp.sum(position >= starts) - 1, branches)


def _select(bucket: Batch, position: Any) -> Batch:
    return jax.tree.map(lambda stack: jnp.asarray(stack)[position], bucket)


def make_batches(
    graphs: GraphsTuple | Sequence[GraphsTuple],
    batch_size: int = 32,
    *,
    dense: bool = False,
    shuffles: int = 1,
    seed: int = 0,
) -> Batches:
    """Shuffle graphs into batches that training can pick from inside one compiled loop.

    Args:
        graphs: The graphs.
        batch_size: The most graphs in a batch.
        dense: Use dense layouts, in size buckets so that a large graph does not slow the rest.
        shuffles: How many different orders to keep. More vary the batches and cost memory.
        seed: Seeds the orders.
    """
    graphs = unbatch(graphs)
    rng = np.random.default_rng(seed)

    def shuffled(members: np.ndarray) -> list[np.ndarray]:
        return [rng.permutation(members) for _ in range(shuffles)]

    buckets = []
    for groups, capacity in _plan(graphs, batch_size, dense, shuffled, per_doubling=16):
        batches = [pad_to([graphs[i] for i in group], capacity) for group in groups]
        buckets.append(jax.tree.map(lambda *parts: np.stack(parts), *batches))
    return jax.device_put(Batches(tuple(buckets)))


def map_graphs(
    fn: Callable[..., Array],
    graphs: GraphsTuple | Sequence[GraphsTuple],
    *,
    per: Literal["graph", "node"] = "graph",
    batch_size: int = 256,
    dense: bool = False,
    largest: int = 0,
) -> list[np.ndarray]:
    """Run `fn(graph, layout)` over graphs of any sizes, and return each graph's result in order.

    Batches share one shape per size bucket, so a jitted `fn` compiles once per bucket.

    Args:
        fn: Returns an array with a row per graph or per node, as `per` says.
        graphs: The graphs.
        per: What the rows of the result belong to.
        batch_size: The most graphs in a batch.
        dense: Use dense layouts.
        largest: With `dense`, the most nodes that graphs are expected to have. Shapes then follow
            from it instead of from the graphs at hand, so that other calls compile nothing.
    """
    graphs = unbatch(graphs)
    results: dict[int, np.ndarray] = {}
    for groups, capacity in _plan(graphs, batch_size, dense, lambda x: [x], 4, largest):
        for group in groups:
            batch = pad_to([graphs[i] for i in group], capacity)
            output = np.asarray(fn(*jax.device_put(batch)))
            expected = capacity.graphs if per == "graph" else capacity.nodes
            if len(output) != expected:
                raise InputError(f"Expected one row per {per} ({expected}); got {len(output)}.")
            rows = output if per == "graph" else np.split(output, batch.graph.n_node.cumsum())
            results.update(zip(group, rows, strict=False))
    return [results[i] for i in range(len(graphs))]


def _plan(
    graphs: list[GraphsTuple],
    batch_size: int,
    dense: bool,
    orders_fn: Callable[[np.ndarray], list[np.ndarray]],
    per_doubling: int,
    largest: int = 0,
) -> Iterator[tuple[list[np.ndarray], Capacity]]:
    """Yield each bucket's groups of graph numbers, and a capacity that holds any of them."""
    if batch_size < 1:
        raise InputError(f"batch_size must be at least 1; got {batch_size}.")
    sizes = graph_sizes(graphs)
    bucket_of = _dense_buckets(max(sizes[:, 0].max(), largest)) if dense else None
    bucket = np.zeros(len(graphs)) if bucket_of is None else bucket_of[sizes[:, 0]]
    for value in np.unique(bucket):
        members, slots, limit = np.flatnonzero(bucket == value), None, batch_size
        if dense:
            held = np.flatnonzero(bucket_of == value) if largest else sizes[members, 0]
            slots = int(held.max(initial=1))
            limit = int(np.clip(_PAIRS_PER_BATCH // slots**2, 1, batch_size))
        count = -(-len(members) // limit)
        groups = [group for order in orders_fn(members) for group in np.array_split(order, count)]
        nodes, edges = np.max([sizes[group].sum(0) for group in groups], axis=0)
        if largest and slots:
            room = limit * slots
            yield groups, Capacity(limit + 1, room + 1, bucket_size(edges, 1, 8 * room), slots)
        else:
            most = min(bucket_size(len(groups[0]), per_doubling, least=1), limit)
            nodes, edges = bucket_size(nodes + 1, per_doubling), bucket_size(edges, per_doubling)
            yield groups, Capacity(most + 1, nodes, edges, slots)


def _dense_buckets(largest: int) -> np.ndarray:
    """Return the bucket of each size up to the largest.

    A bucket spans a factor of two, and of √2 where padding costs more than compiling. Among the
    smallest graphs it costs next to nothing.
    """
    nodes = np.maximum(np.arange(largest + 1), 16)
    scale = np.log2(nodes * np.maximum(nodes / 128, 1))
    return (scale[-1] - scale).astype(int)
