"""The course of one training run."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from gnf_jax.report.canvas import axes, legend_above

_POINTS = 200


def plot_training(history: Mapping[str, Any], ax: Axes | None = None) -> Axes:
    """Plot each step's `loss`, averaged over short stretches, and minus its `score`, if it has one.

    The first steps of a long run can lie above the plot, where they would flatten the rest.
    """
    ax = axes(ax)
    loss, held_out = np.asarray(history["loss"], float), -np.asarray(history.get("score", []))
    if len(steps := np.flatnonzero(np.isfinite(loss))):
        stretches = np.array_split(steps, min(len(steps), _POINTS))
        means = np.array([loss[stretch].mean() for stretch in stretches])
        style = "-" if len(means) > 1 else "o"
        ax.plot([s.mean() + 1 for s in stretches], means, style, color="C7", label="training")
    if len(scored := np.flatnonzero(np.isfinite(held_out))):
        best = scored[held_out[scored].argmin()]
        ax.plot(scored + 1, held_out[scored], "-C0", label="held out")
        ax.plot(best + 1, held_out[best], "*C1", markersize=12, label="best")
    if len(steps) > _POINTS:
        later = np.r_[means[_POINTS // 50 :], held_out[scored[scored >= steps[-1] // 50]]]
        low, high = ax.dataLim.y0, later.max()
        if high > low:
            ax.set_ylim(low - 0.05 * (high - low), high + 0.1 * (high - low))
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    ax.set(xlabel="step", ylabel="loss (lower is better)")
    if ax.lines:
        legend_above(ax)
    return ax
