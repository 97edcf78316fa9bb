"""What LDS achieved: its accuracy beside the baselines', and the change in its edges."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from gnf_jax.report.canvas import BLUE, GREY, axes, overlay

OURS = "LDS (this run)"


def ranking(verdict: Mapping[str, Any]) -> list[tuple[str, Mapping[str, Any]]]:
    """Return each method's name and scores, the most accurate first."""
    methods = {OURS: verdict, **verdict["baselines"]}
    return sorted(methods.items(), key=lambda method: -method[1]["accuracy"])


def plot_accuracy(verdict: Mapping[str, Any], ax: Axes | None = None) -> Axes:
    """Plot the `accuracy` and `interval` of a verdict, and of each of its `baselines`."""
    ax, methods = axes(ax), ranking(verdict)
    for place, (name, scores) in enumerate(methods):
        colour = BLUE if name == OURS else GREY
        ax.plot(scores["interval"], [place, place], color=colour, linewidth=2.5)
        ax.plot(scores["accuracy"], place, "o", color=colour, markersize=8, clip_on=False)
    ax.axvline(verdict["accuracy"], color=BLUE, linewidth=0.8, linestyle=":")
    names = [textwrap.fill(name, 20) for name, _ in methods]
    ax.set_yticks(range(len(names)), names, parse_math=False)
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlabel="accuracy and its 95% interval", ylim=(len(names) - 0.5, -0.5))
    ax.set_xlim(*np.clip(ax.get_xlim(), 0, 1))
    return ax


def plot_edge_probabilities(before: np.ndarray, after: np.ndarray, ax: Axes | None = None) -> Axes:
    """Overlay histograms of two lists of edge probabilities.

    Each pair counts as much as it is likely, so the bars add up to the expected number of edges,
    and the many pairs near zero do not hide the rest.
    """
    bins = np.linspace(0, 1, 21)
    sides = {
        "before": np.clip(before, 0, 1, dtype=float),
        "after": np.clip(after, 0, 1, dtype=float),
    }
    edges = {name: np.histogram(probs, bins, weights=probs)[0] for name, probs in sides.items()}
    ax = overlay(bins, edges, axes(ax))
    ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
    ax.yaxis.set_major_formatter("{x:,.0f}")
    ax.set(xlabel="edge probability", ylabel="expected edges", ylim=(0, max(ax.get_ylim()[1], 1)))
    return ax
