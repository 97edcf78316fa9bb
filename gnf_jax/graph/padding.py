"""Host-side preparation: joining graphs, padding them, and building their `Layout`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jraph import GraphsTuple

from gnf_jax.errors import InputError
from gnf_jax.graph.layout import DenseLayout, Layout, SparseLayout, count_real_graphs
from gnf_jax.graph.sparse import SparseMatrix, index_edges
from gnf_jax.graph.validation import validate

MAX_DENSE_CELLS = 2**30


class Batch(NamedTuple):
    """A graph and its layout: `model.apply(params, *batch)`."""

    graph: GraphsTuple
    layout: Layout


class Capacity(NamedTuple):
    """The static sizes of a padded batch. `slots` is None for a sparse layout."""

    graphs: int
    nodes: int
    edges: int
    slots: int | None


def bucket_size(size: int, per_doubling: int = 2, least: int = 8) -> int:
    """Round up to one of a few sizes, so that few shapes are ever compiled.

    >>> [bucket_size(size) for size in (1, 9, 13, 17, 100)]
    [8, 12, 16, 24, 128]
    """
    size = max(int(size), least)
    unit = max(2 ** (size.bit_length() - 1) // per_doubling, 1)
    return -(-size // unit) * unit


def make_layout(graph: GraphsTuple, *, dense: bool = False, padded: bool = False) -> Layout:
    """Validate a graph and build the fast layout for it as it is.

    Args:
        graph: One graph, or a Jraph batch.
        dense: Pass messages by matrix products, which suits small or complete graphs.
        padded: Whether it came from `jraph.pad_with_graphs`. Otherwise everything is real.
    """
    validate(graph)
    n_node = np.asarray(graph.n_node)
    real_graphs = int(count_real_graphs(graph)) if padded else len(n_node)
    slots = int(n_node[:real_graphs].max(initial=1)) if dense else None
    return jax.device_put(_layout(graph, real_graphs, slots))


def pad_batch(graphs: Sequence[GraphsTuple], *, dense: bool = False) -> Batch:
    """Join graphs and pad them to bucketed sizes, so that similar batches compile once.

    As in Jraph, real graphs come first, and one further graph holds every padding node and edge.
    Per-graph results therefore end in padding: keep `[:len(graphs)]`.
    """
    graphs = unbatch(graphs)
    nodes, edges = graph_sizes(graphs).T
    capacity = Capacity(
        graphs=bucket_size(len(graphs)) + 1,
        nodes=bucket_size(nodes.sum() + 1, 1),
        edges=bucket_size(edges.sum(), 1),
        slots=bucket_size(nodes.max()) if dense else None,
    )
    return jax.device_put(pad_to(graphs, capacity))


def graph_sizes(graphs: Sequence[GraphsTuple]) -> np.ndarray:
    """Return the node and edge count of each single graph."""
    return np.array([(graph.n_node[0], graph.n_edge[0]) for graph in graphs], np.int64)


def unbatch(graphs: GraphsTuple | Sequence[GraphsTuple]) -> list[GraphsTuple]:
    """Split any Jraph batches among `graphs` into single graphs, leaving the input as it is."""
    singles = []
    for graph in [graphs] if isinstance(graphs, GraphsTuple) else graphs:
        if not isinstance(graph, GraphsTuple):
            raise InputError(f"Expected a GraphsTuple, got {type(graph).__name__}; use as_graph.")
        singles += [graph] if len(graph.n_node) == 1 else _split(jax.device_get(graph))
    if not singles:
        raise InputError("There are no graphs.")
    return _with_like_edges(singles)


def _with_like_edges(graphs: list[GraphsTuple]) -> list[GraphsTuple]:
    """Where some graphs have edge values, give empty ones to the edgeless, and weights of 1."""
    like = next((g.edges for g in graphs if g.edges is not None and g.n_edge[0]), None)

    def filled(graph: GraphsTuple) -> Any:
        if graph.n_edge[0] == 0:
            return jax.tree.map(lambda values: values[:0], like)
        if graph.edges is None and getattr(like, "ndim", None) == 1:
            return np.ones(graph.n_edge[0], like.dtype)  # type: ignore[union-attr]
        return graph.edges

    return graphs if like is None else [graph._replace(edges=filled(graph)) for graph in graphs]


def pad_to(graphs: Sequence[GraphsTuple], capacity: Capacity) -> Batch:
    """Join single graphs and pad them with zeros to a capacity that has a spare graph and node."""
    n_node, n_edge = graph_sizes(graphs).T
    offsets = np.repeat(n_node.cumsum() - n_node, n_edge)

    def join(name: str, rows: int) -> Any:
        fields = [getattr(graph, name) for graph in graphs]
        if isinstance(fields[0], SparseMatrix):
            raise InputError("Sparse features suit one large graph; make them dense to batch them.")
        try:
            return jax.tree.map(lambda *parts: _pad(np.concatenate(parts), rows), *fields)
        except ValueError as error:
            raise InputError(f"The graphs' {name} do not match: {error}") from None

    def ends(name: str) -> np.ndarray:
        real = np.concatenate([getattr(graph, name) for graph in graphs]) + offsets
        return _pad(real, capacity.edges, n_node.sum())

    graph = GraphsTuple(
        nodes=join("nodes", capacity.nodes),
        edges=join("edges", capacity.edges),
        globals=join("globals", capacity.graphs),
        senders=ends("senders"),
        receivers=ends("receivers"),
        n_node=_pad(np.r_[n_node, capacity.nodes - n_node.sum()], capacity.graphs),
        n_edge=_pad(np.r_[n_edge, capacity.edges - n_edge.sum()], capacity.graphs),
    )
    validate(graph)
    return Batch(graph, _layout(graph, len(graphs), capacity.slots))


def _pad(array: np.ndarray, rows: int, value: Any = 0) -> np.ndarray:
    padding = np.full((rows - len(array), *array.shape[1:]), value, array.dtype)
    return np.concatenate([array, padding])


def _split(graph: GraphsTuple) -> list[GraphsTuple]:
    node_starts, edge_starts = np.r_[0, graph.n_node.cumsum()], np.r_[0, graph.n_edge.cumsum()]

    def rows(tree: Any, part: slice) -> Any:
        return jax.tree.map(lambda array: array[part], tree)

    singles = []
    for i in range(len(graph.n_node)):
        edges = slice(*edge_starts[i : i + 2])
        single = GraphsTuple(
            nodes=rows(graph.nodes, slice(*node_starts[i : i + 2])),
            edges=rows(graph.edges, edges),
            globals=rows(graph.globals, slice(i, i + 1)),
            senders=graph.senders[edges] - node_starts[i],
            receivers=graph.receivers[edges] - node_starts[i],
            n_node=graph.n_node[i : i + 1],
            n_edge=graph.n_edge[i : i + 1],
        )
        singles.append(single)
    return singles


def _layout(graph: GraphsTuple, real_graphs: int, slots: int | None) -> Layout:
    n_node = np.asarray(graph.n_node)
    num_graphs, num_nodes = len(n_node), int(n_node.sum())
    node_graph = np.repeat(np.arange(num_graphs, dtype=np.int32), n_node)
    node_mask = node_graph < real_graphs
    edge_mask = node_mask[np.asarray(graph.senders, np.int32)]
    senders, receivers = (
        np.where(edge_mask, ends, num_nodes).astype(np.int32)
        for ends in (graph.senders, graph.receivers)
    )
    shared: dict[str, Any] = {
        "node_mask": node_mask,
        "graph_mask": np.arange(num_graphs) < real_graphs,
        "node_graph": np.where(node_mask, node_graph, num_graphs),
        "senders": senders,
        "receivers": receivers,
        "padded": real_graphs < num_graphs,
    }
    if slots is None:
        return SparseLayout(**shared, index=index_edges(senders, receivers, num_nodes, num_nodes))
    if num_graphs * slots**2 > MAX_DENSE_CELLS:
        raise InputError(
            f"A dense layout of {num_graphs:,} graphs of {slots:,} nodes is too large; "
            "use dense=False or smaller batches."
        )
    node_slot = np.where(
        node_mask, np.arange(num_nodes) - (n_node.cumsum() - n_node)[node_graph], 0
    )
    slot_node = np.full((num_graphs, slots), num_nodes, np.int32)
    slot_node[node_graph[node_mask], node_slot[node_mask]] = np.flatnonzero(node_mask)
    adjacency = np.zeros((num_graphs, slots, slots), np.float32)
    senders, receivers = senders[edge_mask], receivers[edge_mask]
    np.add.at(adjacency, (node_graph[receivers], node_slot[receivers], node_slot[senders]), 1)
    tables: dict[str, Any] = {
        "adjacency": adjacency,
        "slot_node": slot_node,
        "node_slot": node_slot,
    }
    return DenseLayout(**shared, **tables)
