"""What loaders return."""

import dataclasses
from typing import Any

import numpy as np


@dataclasses.dataclass(frozen=True)
class NodeData:
    """Rows to be labelled.

    Attributes:
        features: A dense or SciPy sparse matrix.
        labels: Each row's class counted from 0, or -1.
        graph: A symmetric SciPy adjacency matrix, if the set has one.
        train: The training rows of the set's standard split, if it has one.
        valid: Its validation rows.
        test: Its test rows.
    """

    features: Any
    labels: np.ndarray
    graph: Any = None
    train: np.ndarray | None = None
    valid: np.ndarray | None = None
    test: np.ndarray | None = None

    def test_rows(self, labels_per_class: int, seed: int) -> np.ndarray:
        """Return the standard test rows or, without them, all but some random rows per class."""
        if self.test is not None:
            return self.test
        rng = np.random.default_rng(seed)
        members = (np.flatnonzero(self.labels == label) for label in np.unique(self.labels))
        return np.sort(
            np.concatenate([rng.permutation(rows)[labels_per_class:] for rows in members])
        )

    def visible_labels(self, test: np.ndarray) -> np.ndarray:
        """Return the labels that a method may see, and -1 elsewhere."""
        if self.train is not None and self.valid is not None:
            shown = np.r_[self.train, self.valid]
        else:
            shown = np.setdiff1d(np.arange(len(self.labels)), test)
        visible = np.full_like(self.labels, -1)
        visible[shown] = self.labels[shown]
        return visible
