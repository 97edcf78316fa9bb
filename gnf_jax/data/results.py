"""Writing labels, a learned graph and scores as CSV, under the rows' own ids."""

from pathlib import Path
from typing import Any

import pandas as pd
import scipy.sparse

# What a spreadsheet would run as a formula. A signed number or a lone sign is safe.
_FORMULA = r"^(?![+-][\d.]*$)(?=[=+\-@\t\r])"


def write_predictions(ids: Any, labels: Any, confidence: Any, path: Path) -> None:
    table = {"id": _inert(ids), "label": _inert(labels), "confidence": confidence}
    pd.DataFrame(table).to_csv(path, index=False)


def write_edges(ids: Any, graph: Any, path: Path) -> None:
    """Write each pair of a symmetric sparse matrix once."""
    ids, upper = _inert(ids), scipy.sparse.triu(graph, format="csr").tocoo()
    table = {"source": ids[upper.row], "target": ids[upper.col], "probability": upper.data}
    pd.DataFrame(table).to_csv(path, index=False)


def write_scores(names: Any, scores: pd.DataFrame, path: Path) -> None:
    """Write a row per graph, after its position and any name that it has."""
    table = pd.DataFrame({"name": _inert(names)}).join(scores) if any(names) else scores
    table.to_csv(path, index_label="graph")


def _inert(values: Any) -> Any:
    """Put an apostrophe before any text that would otherwise be a formula."""
    return pd.Index(values).astype("str").str.replace(_FORMULA, "'", regex=True).array
