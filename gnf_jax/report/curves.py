"""The course of one training run."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from gnf_jax.report.canvas import BLUE, ORANGE, axes, legend_above

_POINTS = 200
# LDS holds out each fold in turn, so an average is smooth only over a multiple of its folds.
_WINDOW = 5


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
    return _by_step("loss (lower is better)", ax)


def plot_label_loss(history: Mapping[str, Any], ax: Axes | None = None) -> Axes:
    """Plot LDS's `loss` on held-out labels, and its `inner_loss` on the others if it has one."""
    ax = axes(ax)
    _trend(history["loss"], "held-out labels", BLUE, ax)
    _trend(history.get("inner_loss", []), "training labels", ORANGE, ax)
    return _by_step("loss (lower is better)", ax)


def plot_stopping_accuracy(history: Mapping[str, Any], ax: Axes | None = None) -> Axes:
    """Plot LDS's `score`, the accuracy on the labels that decide when to stop, and its best."""
    ax = axes(ax)
    scores = _trend(history["score"], "stopping labels", BLUE, ax)
    if len(scores):
        ax.plot(scores.idxmax(), scores.max(), "*", color=ORANGE, markersize=12, label="best")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return _by_step("accuracy", ax)


def _trend(values: Any, label: str, colour: str, ax: Axes) -> pd.Series:
    """Plot the finite values faintly, under their moving average, and return them by step."""
    series = pd.Series(np.asarray(values, float), range(1, len(values) + 1))
    series = series[np.isfinite(series)]
    window = _WINDOW * (len(series) // _POINTS + 1)
    if len(series) >= 2 * window:
        ax.plot(series, color=colour, alpha=0.25, linewidth=0.8)
        ax.plot(series.rolling(window, center=True).mean(), color=colour, label=label)
    elif len(series):
        ax.plot(series, ".-", color=colour, label=label)
    return series


def _by_step(ylabel: str, ax: Axes) -> Axes:
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    ax.set(xlabel="step", ylabel=ylabel)
    if ax.lines:
        legend_above(ax)
    return ax
