"""Proposing pairs, and gathering the clues from which their probabilities are learned."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from sklearn.utils import gen_batches

from gnf_jax import lds
from gnf_jax.graph import knn

_BATCH = 32_768


class View(NamedTuple):
    """Rows, their nearest neighbours, and the squared distance to the farthest of those."""

    rows: Any
    neighbours: np.ndarray
    radii: np.ndarray

    @classmethod
    def of(cls, rows: Any, k: int) -> "View":
        neighbours = knn(rows, k)
        radii = _squared_distances(rows, np.arange(len(neighbours)), neighbours[:, -1])
        return cls(rows, neighbours, radii + 1e-3 * radii.mean() + 1e-30)  # duplicates have none

    def clues(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return log distances by each end's own radius, the smaller first."""
        distances = _squared_distances(self.rows, first, second)
        one, other = distances / self.radii[first], distances / self.radii[second]
        return np.log(np.stack([np.minimum(one, other), np.maximum(one, other)]) + 0.1)


def propose(views: list[View], given: Any, num_nodes: int, capacity: int) -> lds.Candidates:
    """Return the views' neighbours and any given edges, padded to `capacity` pairs.

    The clues are two per view. A given graph, a symmetric 0/1 matrix, adds two of its own: the
    pair's common neighbours and degrees.
    """
    neighbours = np.hstack([view.neighbours for view in views])
    sources = [(np.indices(neighbours.shape)[0].ravel(), neighbours.ravel())]
    sources += [] if given is None else [given.nonzero()]
    keys = [np.minimum(*ends).astype(np.int64) * num_nodes + np.maximum(*ends) for ends in sources]
    pairs, places = np.unique(np.concatenate(keys), return_inverse=True)
    proposed = np.zeros((len(sources), capacity), bool)
    proposed[np.repeat(np.arange(len(keys)), list(map(len, keys))), places] = True

    first, second = np.divmod(pairs, num_nodes)
    clues = np.vstack([view.clues(first, second) for view in views])
    if given is not None:
        degrees = given.sum(1)[np.stack([first, second])]
        # Between rows of zeros and ones, the squared distance counts unshared neighbours.
        unshared = _squared_distances(given, first, second)
        common = (degrees.sum(0) - unshared) / 2
        clues = np.vstack([clues, np.log1p(common), np.log1p(degrees).sum(0)])

    standard = np.zeros((len(sources), len(clues), capacity), np.float32)
    for source, own in enumerate(proposed[:, : len(pairs)]):
        typical = clues[:, own]
        centred = typical - typical.mean(1, keepdims=True)
        standard[source][:, proposed[source]] = centred / (centred.std(1, keepdims=True) + 0.02)
    ends = np.full((2, capacity), num_nodes, np.int32)
    ends[:, : len(pairs)] = first, second
    return lds.Candidates.of(ends, standard, proposed, num_nodes)


def _squared_distances(rows: Any, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    rows = scipy.sparse.csr_array(rows) if scipy.sparse.issparse(rows) else rows
    batches = gen_batches(len(first), _BATCH)
    return np.concatenate([((rows[first[b]] - rows[second[b]]) ** 2).sum(1) for b in batches])
