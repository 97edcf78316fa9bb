"""The Planetoid files of Cora, Citeseer and Pubmed (Yang, Cohen and Salakhutdinov, 2016)."""

import collections
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from gnf_jax.data.records import NodeData
from gnf_jax.errors import InputError

PARTS = ("y", "allx", "ally", "tx", "ty", "graph", "test.index")
_VALIDATION_NODES = 500


class _Csr:
    """Takes a pickled matrix's fields, so that they reach SciPy only through its checks."""


class _Unpickler(pickle.Unpickler):
    """Builds only the few types that Planetoid uses; any other name in a pickle could run code."""

    def find_class(self, module: str, name: str) -> Any:
        allowed = {
            ("numpy", "dtype"): np.dtype,
            ("numpy", "ndarray"): np.ndarray,
            ("numpy.core.multiarray", "_reconstruct"): np.empty(0).__reduce__()[0],
            ("scipy.sparse.csr", "csr_matrix"): _Csr,
            ("collections", "defaultdict"): collections.defaultdict,
            ("__builtin__", "list"): list,
        }
        if (module, name) not in allowed:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}")
        return allowed[module, name]


def _read(path: Path) -> Any:
    try:
        if path.suffix == ".index":
            return np.array(path.read_text().split(), int)
        with path.open("rb") as file:
            value = _Unpickler(file, encoding="latin1").load()
        if isinstance(value, _Csr):
            fields = vars(value)
            parts = fields["data"], fields["indices"], fields["indptr"]
            value = scipy.sparse.csr_array(parts, fields["_shape"])
            value.check_format(full_check=True)
        return value
    except (pickle.UnpicklingError, EOFError, ValueError, KeyError) as error:
        raise InputError(f"{path} is damaged or not a Planetoid file: {error}.") from None


def read_planetoid(name: str, path_fn: Callable[[str], Path]) -> NodeData:
    """Read the files `ind.NAME.*`, which `path_fn` finds, with their standard split.

    Citeseer's 15 nodes without features or labels keep their places, unlabelled.
    """
    y, allx, ally, tx, ty, graph, test = (_read(path_fn(f"ind.{name}.{part}")) for part in PARTS)
    size = len(graph)
    nodes = np.r_[np.arange(len(ally)), test]
    stacked = scipy.sparse.vstack([allx, tx]).tocoo()
    features = scipy.sparse.csr_array(
        (stacked.data, (nodes[stacked.row], stacked.col)), (size, stacked.shape[1])
    )
    labels = np.full(size, -1)
    labels[nodes] = np.vstack([ally, ty]).argmax(1)
    edges = [(i, j) for i, neighbours in graph.items() for j in neighbours if i != j]
    adjacency = scipy.sparse.csr_array((np.ones(len(edges)), np.transpose(edges)), (size, size))
    return NodeData(
        features=features,
        labels=labels,
        graph=((adjacency + adjacency.T) > 0).astype(np.float32),
        train=np.arange(len(y)),
        valid=np.arange(len(y), len(y) + _VALIDATION_NODES),
        test=np.sort(test),
    )
