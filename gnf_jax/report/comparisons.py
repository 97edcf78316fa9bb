"""Sampled graphs against real ones."""

from collections.abc import Sequence
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from gnf_jax.errors import InputError
from gnf_jax.metrics.descriptors import STATISTICS
from gnf_jax.metrics.discrepancy import Descriptors, check_statistic, stacked
from gnf_jax.report.canvas import BLUE, GREY, ORANGE, axes, legend_above, overlay

_BINS = 20


def plot_sizes(
    samples: Sequence[nx.Graph],
    reference: Sequence[nx.Graph],
    part: str = "nodes",
    ax: Axes | None = None,
) -> Axes:
    """Overlay how many `nodes` or `edges` sampled and real graphs have."""
    if part not in ("nodes", "edges"):
        raise InputError(f"Graphs have no part {part!r}; choose nodes or edges.")
    sizes = [[len(getattr(graph, part)) for graph in graphs] for graphs in (samples, reference)]
    bins = _whole_bins(min(map(min, sizes)), max(map(max, sizes)))
    ax = _overlay_shares(
        bins, [np.histogram(side, bins)[0] / len(side) for side in sizes], axes(ax)
    )
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    ax.set(xlabel=f"{part} in a graph", ylabel="share of graphs")
    return ax


def plot_statistic(
    samples: Descriptors, reference: Descriptors, statistic: str, ax: Axes | None = None
) -> Axes:
    """Overlay the means of one statistic, given what `gj.metrics.describe` says of each graph."""
    check_statistic(statistic)
    ax = axes(ax)
    rows = np.split(stacked([*samples, *reference], statistic), [len(samples)])
    means = [side.mean(0) for side in rows]
    places: np.ndarray = np.arange(len(means[0]))
    if statistic == "orbit":
        ax.plot(places, means[1], "o", color=BLUE, markersize=9, alpha=0.3, label="real")
        ax.plot(places, means[0], "x", color=ORANGE, markeredgewidth=1.5, label="sampled")
        ax.set_yscale("symlog", linthresh=1)
        ax.yaxis.set_major_formatter("{x:g}")
        ax.set(xlabel="orbit (place in a small subgraph)", ylabel="mean count per node")
        ax.set_xticks(places[::2])
        legend_above(ax)
        return ax
    if statistic == "degree":
        bins = _whole_bins(np.flatnonzero(sum(means))[0], places[-1])
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        ax.set(xlabel="degree", ylabel="share of nodes")
    else:
        top, name, unit = {
            "clustering": (1, "clustering coefficient", "nodes"),
            "spectral": (2, "eigenvalue of the normalised Laplacian", "eigenvalues"),
        }[statistic]
        bins, places = np.linspace(0, top, _BINS + 1), (places + 0.5) * top / len(places)
        ax.set(xlabel=name, ylabel=f"share of {unit}")
    return _overlay_shares(
        bins, [np.histogram(places, bins, weights=mean)[0] for mean in means], ax
    )


def plot_distances(evaluation: dict[str, Any], ax: Axes | None = None) -> Axes:
    """Plot each MMD from `gj.evaluate` beside its floor and its random baseline."""
    ax = axes(ax)
    series = [
        (evaluation["floor"], "real graphs (floor)", BLUE),
        (evaluation, "samples", ORANGE),
        (evaluation["random"], "rewired at random", GREY),
    ]
    for offset, (scores, label, colour) in enumerate(series, -1):
        if scores:
            places = np.arange(len(STATISTICS)) + 0.28 * offset
            bars = ax.bar(places, [scores[s] for s in STATISTICS], 0.26, color=colour, label=label)
            ax.bar_label(bars, fmt="{:z.3f}", fontsize=8)
    ax.set_xticks(range(len(STATISTICS)), STATISTICS)
    ax.set(ylabel="MMD² (lower is closer)", ylim=(0, max(ax.get_ylim()[1] * 1.05, 0.01)))
    legend_above(ax)
    return ax


def _whole_bins(low: int, high: int) -> np.ndarray:
    """Return bins that each hold equally many whole numbers, with an empty one at either end."""
    width = (high - low) // _BINS + 1
    return np.arange(low - width, high + 2 * width + 1, width) - 0.5


def _overlay_shares(bins: np.ndarray, shares: list[np.ndarray], ax: Axes) -> Axes:
    overlay(bins, {"real": shares[1], "sampled": shares[0]}, ax)
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    ax.set_xlim(max(bins[0], -0.5), bins[-1])
    return ax
