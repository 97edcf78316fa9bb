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
