"""Host-side checks. JAX clamps or drops a bad index silently, so they must come first."""

from typing import Any

import jax
import numpy as np
from jraph import GraphsTuple

from gnf_jax.errors import InputError

MAX_INDEX = np.iinfo(np.int32).max


def validate(graph: GraphsTuple) -> None:
    """Raise `InputError` unless counts, indices and features agree, and features are finite."""
    n_node, n_edge = np.asarray(graph.n_node), np.asarray(graph.n_edge)
    if n_node.ndim != 1 or n_node.shape != n_edge.shape or (np.r_[n_node, n_edge] < 0).any():
        raise InputError("n_node and n_edge must each hold one non-negative count per graph.")
    num_nodes, num_edges = int(n_node.sum()), int(n_edge.sum())
    if max(num_nodes, num_edges) >= MAX_INDEX:
        raise InputError(f"A graph can have at most {MAX_INDEX - 1:,} nodes and edges.")
    stop = np.repeat(n_node.cumsum(), n_edge)
    start = stop - np.repeat(n_node, n_edge)
    for name in ("senders", "receivers"):
        ends = np.asarray(getattr(graph, name))
        if ends.shape != (num_edges,) or (num_edges and ends.dtype.kind not in "iu"):
            raise InputError(
                f"{name} must be {num_edges} integers, one per edge; "
                f"got shape {ends.shape} of {ends.dtype}."
            )
        if (outside := (ends < start) | (ends >= stop)).any():
            edge = outside.argmax()
            raise InputError(
                f"Edge {edge} names node {ends[edge]}, but its graph's nodes are "
                f"{start[edge]} to {stop[edge] - 1}."
            )
    for name, rows in (("nodes", num_nodes), ("edges", num_edges), ("globals", len(n_node))):
        for array in jax.tree.leaves(getattr(graph, name), is_leaf=lambda x: hasattr(x, "shape")):
            if np.shape(array)[:1] != (rows,):
                raise InputError(f"{name} must have {rows} rows; got shape {np.shape(array)}.")
            for values in map(np.asarray, jax.tree.leaves(array)):
                if values.dtype.kind not in "biufV":  # NumPy counts bfloat16 as void
                    raise InputError(f"{name} must hold numbers; got {values.dtype}.")
                if not np.isfinite(values).all():
                    raise InputError(f"{name} holds NaN or infinity; fill or remove those values.")


def node_indices(nodes: Any, size: int, name: str) -> np.ndarray:
    """Return a non-empty set of nodes, given as indices or as a mask, as checked indices."""
    nodes = np.asarray(nodes)
    if nodes.dtype == bool and nodes.shape == (size,):
        nodes = np.flatnonzero(nodes)
    if not nodes.size:
        raise InputError(f"The {name} set is empty.")
    if nodes.ndim != 1 or nodes.dtype.kind not in "iu" or nodes.min() < 0 or nodes.max() >= size:
        raise InputError(f"The {name} set must be a mask of {size} rows, or indices below {size}.")
    return nodes.astype(np.int32)
