"""What the presets share."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from gnf_jax.training import Result


class Outcome(NamedTuple):
    """One training of either preset.

    Attributes:
        probs: Each row's class probabilities.
        start_graph: The edge probabilities before learning.
        graph: And after.
        params: The selected weights.
        results: Each call of `gj.fit`, in order.
        history: Each outer step's figures.
        facts: What else the preset has to report.
    """

    probs: np.ndarray
    start_graph: scipy.sparse.csr_array
    graph: scipy.sparse.csr_array
    params: Any
    results: list[Result]
    history: dict[str, np.ndarray]
    facts: dict[str, Any]

    @property
    def report(self) -> dict[str, Any]:
        return {
            **self.facts,
            "expected_edges": float(self.graph.sum() / 2),
            "outer_steps": sum(int(result.steps) for result in self.results),
            "train_seconds": sum(result.train_seconds for result in self.results),
            "compile_seconds": sum(result.compile_seconds for result in self.results),
        }
