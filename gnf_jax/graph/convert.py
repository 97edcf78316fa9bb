"""Turning other libraries' graphs into `jraph.GraphsTuple`s."""

from collections.abc import Hashable, Sequence
from typing import Any

import jax
import numpy as np
from jraph import GraphsTuple

from gnf_jax.errors import InputError
from gnf_jax.graph.layout import num_rows
from gnf_jax.graph.sparse import SparseMatrix
from gnf_jax.graph.validation import validate


def as_graph(
    obj: Any,
    *,
    nodes: Any = None,
    edges: Any = None,
    context: Any = None,
    ids: Sequence[Hashable] | None = None,
) -> GraphsTuple:
    """Return a validated, unpadded `GraphsTuple` of NumPy arrays.

    Direction, repeated edges and self-loops are kept; an undirected networkx edge becomes two
    edges. Weights other than 1 become one-dimensional `edges`.

    Args:
        obj: A `GraphsTuple`, a networkx graph, a PyG `Data`, a dense or SciPy adjacency matrix
            (entry `[i, j]` sends from i to j), a tuple `(senders, receivers)`, or None for a
            graph without edges.
        nodes: Node features: an array, a DataFrame or a SciPy matrix, which stays sparse. For
            networkx, also the name of a node attribute.
        edges: Edge weights `[edges]` or features `[edges, width]`. For networkx, the name of an
            edge attribute.
        context: One vector for the whole graph, kept as `globals`.
        ids: The node of a networkx graph or an adjacency DataFrame that each row of `nodes`
            describes. By default a DataFrame's index, or else the row number.

    Example:
        >>> graph = as_graph(([0, 1], [1, 2]), nodes=np.eye(3))
        >>> graph.n_node, graph.n_edge
        (array([3], dtype=int32), array([2], dtype=int32))
    """
    if ids is None and hasattr(nodes, "iloc"):
        ids = list(nodes.index)
    if isinstance(obj, GraphsTuple):
        graph = obj
    elif hasattr(obj, "is_multigraph"):
        if ids is None and nodes is not None and not isinstance(nodes, str):
            ids = range(np.shape(nodes)[0])
        graph, nodes, edges = _from_networkx(obj, nodes, edges, ids), _unnamed(nodes), None
    elif hasattr(obj, "edge_index"):
        graph = _from_pyg(obj)
    elif obj is None or isinstance(obj, tuple):
        graph = _from_edge_list(obj or ([], []), nodes)
    else:
        graph = _from_matrix(_aligned(obj, ids) if hasattr(obj, "iloc") else obj)
    given = {"nodes": nodes, "edges": edges, "globals": None if context is None else [context]}
    graph = graph._replace(**{k: _features(v, k) for k, v in given.items() if v is not None})
    if graph.senders is None and graph.receivers is None:
        graph = graph._replace(senders=np.zeros(0, int), receivers=np.zeros(0, int))
    validate(graph)
    indices = ("senders", "receivers", "n_node", "n_edge")
    return graph._replace(**{name: np.asarray(getattr(graph, name), np.int32) for name in indices})


def complete_graph(nodes: Any, *, context: Any = None) -> GraphsTuple:
    """Represent a set: every node sends to every other."""
    return as_graph(
        tuple(np.nonzero(~np.eye(len(nodes), dtype=bool))), nodes=nodes, context=context
    )


def undirected_pairs(graph: GraphsTuple) -> np.ndarray:
    """Return each pair of connected nodes once, as sorted rows `(i, j)` with `i < j`."""
    low, high = np.sort(np.stack([graph.senders, graph.receivers]).astype(np.int64), axis=0)
    size = max(int(np.sum(graph.n_node)), 1)
    return np.stack(np.divmod(np.unique((low * size + high)[low < high]), size), axis=1)


def mirrored(values: Any, ends: Any, size: int) -> Any:
    """Return the symmetric SciPy matrix in which each pair `ends[:, i]` has `values[i]`."""
    import scipy.sparse

    half = scipy.sparse.csr_array((values, ends), (size, size))
    return half + half.T


def _unnamed(features: Any) -> Any:
    return None if isinstance(features, str) else features


def _weights(values: Any) -> Any:
    """Drop weights that nobody asked for, if they say nothing."""
    return None if np.all(np.asarray(values) == 1) else values


def _aligned(table: Any, ids: Sequence[Hashable] | None) -> Any:
    """Put both axes of an adjacency DataFrame in the order of the feature rows."""
    if ids is None:
        numbered = set(table.index) == set(range(len(table)))
        ids = range(len(table)) if numbered else list(table.index)
    for axis in (table.index, table.columns):
        if len(axis) != len(ids) or set(axis) != set(ids):
            raise InputError(
                "The adjacency table's row and column labels must be the nodes' ids; "
                "to join by position instead, pass table.to_numpy()."
            )
    return table.loc[list(ids), list(ids)]


def _features(values: Any, name: str) -> Any:
    if isinstance(values, SparseMatrix | dict):
        return values
    if hasattr(values, "tocoo"):
        return SparseMatrix.from_scipy(values)
    try:
        array = np.asarray(values, jax.dtypes.canonicalize_dtype(float))
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of numbers: {error}") from None
    return array[:, None] if array.ndim == 1 and name != "edges" else array


def _single(senders: Any, receivers: Any, size: int, nodes: Any, edges: Any) -> GraphsTuple:
    return GraphsTuple(
        nodes=None if nodes is None else _features(nodes, "nodes"),
        edges=None if edges is None else _features(edges, "edges"),
        senders=np.asarray(senders),
        receivers=np.asarray(receivers),
        globals=None,
        n_node=np.array([size]),
        n_edge=np.array([len(senders)]),
    )


def _from_edge_list(ends: tuple[Any, ...], nodes: Any) -> GraphsTuple:
    if len(ends) != 2:
        raise InputError(f"A tuple must be (senders, receivers); this one has {len(ends)} items.")
    if nodes is None:
        size = max(np.max(end, initial=-1) for end in ends) + 1
    else:
        size = num_rows(_features(nodes, "nodes"))
    return _single(ends[0], ends[1], int(size), None, None)


def _from_matrix(matrix: Any) -> GraphsTuple:
    if not hasattr(matrix, "tocoo"):
        matrix = _features(matrix, "An adjacency matrix")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"An adjacency matrix must be square; got shape {matrix.shape}. "
            "Pass an edge list as the tuple (senders, receivers)."
        )
    if hasattr(matrix, "tocoo"):
        entries = matrix.tocoo(copy=True)
        entries.sum_duplicates()
        entries.eliminate_zeros()
        return _single(entries.row, entries.col, matrix.shape[0], None, _weights(entries.data))
    senders, receivers = np.nonzero(matrix)
    return _single(senders, receivers, len(matrix), None, _weights(matrix[senders, receivers]))


def _from_pyg(data: Any) -> GraphsTuple:
    def field(name: str) -> Any:
        value: Any = getattr(data, name, None)
        return value.detach().cpu().numpy() if hasattr(value, "detach") else value

    if field("ptr") is not None:
        raise InputError("This is a PyG Batch; pass its to_data_list() instead.")
    senders, receivers = ([], []) if field("edge_index") is None else field("edge_index")
    edges = field("edge_weight") if field("edge_attr") is None else field("edge_attr")
    return _single(senders, receivers, data.num_nodes, field("x"), edges)


def _from_networkx(
    graph: Any, nodes: Any, edges: Any, ids: Sequence[Hashable] | None
) -> GraphsTuple:
    if ids is None:
        ids = range(len(graph)) if set(graph) == set(range(len(graph))) else list(graph)
    row = {node: position for position, node in enumerate(ids)}
    if len(row) != len(ids):
        raise InputError("Node ids must be unique, but some are repeated.")
    for node in graph:
        if node not in row:
            raise InputError(
                f"The graph's node {node!r} matches no row; pass each row's node as ids=."
            )
    if edges is not None and not isinstance(edges, str):
        raise InputError("For a networkx graph, edges= must name an edge attribute.")
    listed = list(graph.edges(data=True))
    if not graph.is_directed():
        listed += [(v, u, data) for u, v, data in listed if u != v]
    try:
        features = [graph.nodes[node][nodes] for node in ids] if isinstance(nodes, str) else None
        values = [data[edges] if edges else data.get("weight", 1) for _, _, data in listed]
    except KeyError as error:
        raise InputError(f"Part of the graph lacks the attribute {error}.") from None
    senders, receivers = [row[u] for u, _, _ in listed], [row[v] for _, v, _ in listed]
    return _single(senders, receivers, len(row), features, values if edges else _weights(values))
