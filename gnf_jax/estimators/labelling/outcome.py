"""What the presets share."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from gnf_jax.training import Result

# `(name, algorithm, data, **schedule)`: `gj.fit` with the estimator's key and settings.
FitFn = Callable[..., Result]


class Outcome(NamedTuple):
    """One training of either preset.

    Attributes:
        probs: Each row's class probabilities.
        start_graph: The edge probabilities before learning.
        graph: And after.
        params: The selected weights.
        results: Each call of `gj.fit`, in order.
        facts: What else the preset has to report.
    """

    probs: np.ndarray
    start_graph: scipy.sparse.csr_array
    graph: scipy.sparse.csr_array
    params: Any
    results: list[Result]
    facts: dict[str, Any]

    @property
    def history(self) -> dict[str, np.ndarray]:
        histories = [result.history for result in self.results]
        joined = {name: np.concatenate([h[name] for h in histories]) for name in histories[0]}
        # Without stopping labels there is no score; the loop's stand-in is minus the loss.
        return {
            name: v for name, v in joined.items() if name != "score" or "episodes" in self.facts
        }

    @property
    def report(self) -> dict[str, Any]:
        return {
            **self.facts,
            "expected_edges": float(self.graph.sum() / 2),
            "outer_steps": sum(int(result.steps) for result in self.results),
            "train_seconds": sum(result.train_seconds for result in self.results),
            "compile_seconds": sum(result.compile_seconds for result in self.results),
        }
