"""A study's scores against one option."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gnf_jax.errors import InputError
from gnf_jax.report.canvas import axes, legend_above


def plot_study(table: pd.DataFrame, option: str, ax: Axes | None = None) -> Axes:
    """Plot each trial's score in `Study.table` against one option, marking the best.

    A trial that diverged is a cross at its best earlier score. One with none is on the bottom edge.
    """
    if option not in table:
        raise InputError(f"The study has no option {option!r}; it has {', '.join(table)}.")
    ax = axes(ax)
    values = table[option]
    if values.dtype.kind not in "iuf":
        values = values.map(lambda value: str(value).replace("$", r"\$"))
    elif values.min() > 0 and values.max() >= 10 * values.min():
        ax.set_xscale("log")
    diverged, scored = table.status == "diverged", table.score.notna()
    ax.plot(values[~diverged], table.score[~diverged], "o", alpha=0.6, label="trial")
    if diverged.any():
        ax.plot(values[diverged], table.score[diverged], "xC3", label="diverged")
    if not scored.all():
        edge = {"transform": ax.get_xaxis_transform(), "clip_on": False, "label": "no score"}
        ax.plot(values[~scored], np.zeros(sum(~scored)), "vC3", **edge)  # type: ignore[arg-type]
    if scored.any():
        best = table.score.idxmax()
        ax.plot([values[best]], [table.score[best]], "*C1", markersize=14, label="best")
    ax.set_xlabel(option, parse_math=False)
    ax.set_ylabel("score (higher is better)")
    legend_above(ax)
    return ax
