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
) -> list[np.ndarray]:
    """Run `fn(graph, layout)` over graphs of any sizes, and return each graph's result in order.

    Batches share one shape per size bucket, so a jitted `fn` compiles once per bucket.

    Args:
        fn: Returns an array with a row per graph or per node, as `per` says.
        graphs: The graphs.
        per: What the rows of the result belong to.
        batch_size: The most graphs in a batch.
        dense: Use dense layouts.
    """
    graphs = unbatch(graphs)
    results: dict[int, np.ndarray] = {}
    for groups, capacity in _plan(graphs, batch_size, dense, lambda x: [x], per_doubling=4):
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
) -> Iterator[tuple[list[np.ndarray], Capacity]]:
    """Yield each bucket's groups of graph numbers, and a capacity that holds any of them."""
    if batch_size < 1:
        raise InputError(f"batch_size must be at least 1; got {batch_size}.")
    sizes = graph_sizes(graphs)
    nodes = np.maximum(sizes[:, 0], 8)
    # A bucket spans a factor of two in size, and of √2 where padding costs more than compiling.
    scale = np.log2(nodes * np.maximum(nodes / 128, 1))
    bucket = (scale.max() - scale).astype(int) if dense else np.zeros(len(graphs))
    for members in (np.flatnonzero(bucket == value) for value in np.unique(bucket)):
        slots = int(sizes[members, 0].max(initial=1)) if dense else None
        limit = (
            batch_size if slots is None else np.clip(_PAIRS_PER_BATCH // slots**2, 1, batch_size)
        )
        count = -(-len(members) // limit)
        groups = [group for order in orders_fn(members) for group in np.array_split(order, count)]
        most_nodes, most_edges = np.max([sizes[group].sum(0) for group in groups], axis=0)
        yield (
            groups,
            Capacity(
                graphs=min(bucket_size(len(groups[0]), per_doubling, least=1), int(limit)) + 1,
                nodes=bucket_size(most_nodes + 1, per_doubling),
                edges=bucket_size(most_edges, per_doubling),
                slots=slots,
            ),
        )
