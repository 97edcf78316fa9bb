"""Adjacency matrices in Matrix Market and NumPy files."""

import io
import warnings
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import scipy.io
import scipy.sparse

from gnf_jax.data.contents import open_zip, read_bytes
from gnf_jax.data.listed import check_size, settle_direction
from gnf_jax.errors import InputError

_CSR = ("adj_data", "adj_indices", "adj_indptr", "adj_shape")
_NODE_LABELS = ("node_labels", "labels")


def read_matrix_market(path: Path) -> list[nx.Graph]:
    """Read a square matrix. Row 1 becomes node 0."""
    try:
        text = read_bytes(path).decode("utf-8-sig", "replace")  # only comments are not ASCII
        content = "".join(f"{line.strip()}\n" for line in text.splitlines() if line.strip())
        rows, _, entries, *_ = scipy.io.mminfo(io.StringIO(content))
        check_size(rows, entries, path)
        return [_from_matrix(scipy.io.mmread(io.StringIO(content), spmatrix=False), path)]
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path} is not a whole Matrix Market file: {error}") from None


def read_npz(path: Path) -> list[nx.Graph]:
    """Read SciPy's sparse format, named CSR parts or edges, or else dense matrices and stacks."""
    try:
        with open_zip(path), np.load(path, allow_pickle=False) as arrays:
            graphs, used = _from_arrays(arrays, path)
            if unused := [name for name in arrays if name not in used]:
                warnings.warn(f"{path}: not reading {', '.join(unused)}.", stacklevel=2)
            return graphs
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        cause = "it holds pickles, which could run code" if "pickle" in str(error) else error
        raise InputError(f"Cannot read {path}: {cause}; save plain arrays.") from None


def _from_arrays(arrays: Any, path: Path) -> tuple[list[nx.Graph], list[str]]:
    """Return the graphs, and the names of the arrays that went into them."""
    if "format" in arrays and "data" in arrays:
        return [_from_matrix(scipy.sparse.load_npz(path), path)], list(arrays)
    if "adj_indptr" in arrays:
        data, indices, indptr, shape = (arrays[name] for name in _CSR)
        matrix = scipy.sparse.csr_array((data, indices, indptr), tuple(shape))
        graph, used = _from_matrix(matrix, path), list(_CSR)
    elif "edges" in arrays or "edge_index" in arrays:
        used = ["edges" if "edges" in arrays else "edge_index"]
        per_node = [name for name in (*_NODE_LABELS, "node_features", "x") if name in arrays]
        size = max((len(arrays[name]) for name in per_node), default=0)
        graph = _from_edges(arrays["edges"] if "edges" in used else arrays[used[0]].T, size, path)
    else:
        used = [name for name in arrays if name.lower().startswith("adj")] or list(arrays)
        stacks = [(name, arrays[name]) for name in used]
        return [
            _from_matrix(matrix, f"{path}: {name}")
            for name, stack in stacks
            for matrix in (stack if stack.ndim == 3 else [stack])
        ], used
    labels = next((name for name in _NODE_LABELS if name in arrays), None)
    if labels and arrays[labels].shape == (len(graph),):
        nx.set_node_attributes(graph, dict(enumerate(arrays[labels].tolist())), "label")
        used.append(labels)
    return [graph], used


def _from_edges(edges: np.ndarray, size: int, path: Path) -> nx.Graph:
    if edges.shape[1:] != (2,) or edges.dtype.kind not in "iu" or (edges < 0).any():
        raise InputError(
            f"{path} must hold node numbers from 0, as edges [n, 2] or as edge_index [2, n]."
        )
    size = max(size, int(edges.max()) + 1 if len(edges) else 0)
    check_size(size, len(edges), path)
    graph = nx.empty_graph(size, nx.DiGraph)
    graph.add_edges_from(edges.tolist())
    return settle_direction([graph])[0]


def _from_matrix(matrix: Any, where: str | Path) -> nx.Graph:
    """A symmetric matrix is undirected. Entries are weights, unless all of them are 1."""
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"{where} has shape {matrix.shape} of {matrix.dtype}, "
            "but an adjacency matrix is a square of real numbers."
        )
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    entries = scipy.sparse.coo_array(matrix, dtype=float)
    check_size(entries.shape[0], entries.nnz, where)
    entries.sum_duplicates()
    entries.eliminate_zeros()
    if not np.isfinite(entries.data).all():
        raise InputError(f"{where} holds NaN or infinity; write 0 where there is no edge.")
    graph = nx.empty_graph(entries.shape[0], nx.DiGraph if (entries != entries.T).nnz else nx.Graph)
    ends = entries.row.tolist(), entries.col.tolist()
    if (entries.data == 1).all():
        graph.add_edges_from(zip(*ends, strict=True))
    else:
        graph.add_weighted_edges_from(zip(*ends, entries.data.tolist(), strict=True))
    return graph
