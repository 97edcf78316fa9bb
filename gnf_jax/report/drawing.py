"""A picture of one graph."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import networkx as nx
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_hex
from scipy.sparse import csgraph, csr_array
from scipy.spatial.distance import cdist

from gnf_jax.report.canvas import axes

MAX_EDGES = 5000  # more only blacken the picture
OTHER = "#555b66"
_PALETTE = [to_hex(colormaps["tab10"](i)) for i in (0, 1, 2, 3, 4, 5, 6, 8, 9)]  # 7 is grey
_PIVOTS = 50
_PAIR_UPDATES = 10_000_000  # about a tenth of a second


def palette(labels: Iterable[Hashable]) -> dict[Hashable, str]:
    """Give the first nine distinct labels a colour each."""
    distinct = (label for label in dict.fromkeys(labels) if label is not None)
    return dict(zip(distinct, _PALETTE, strict=False))


def plot_graph(
    graph: nx.Graph,
    node_colours: Mapping[Any, str] | None = None,
    edge_colours: Mapping[Any, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a graph, coloured by the attribute `label`. Of over 5,000 edges, draw a random 5,000.

    Args:
        graph: A networkx graph of up to a few thousand nodes.
        node_colours: Each node label's colour, to share between pictures. Other labels are grey.
        edge_colours: The same for edges.
        ax: Where to draw.
    """
    ax, rng = axes(ax), np.random.default_rng(0)
    row = {node: position for position, node in enumerate(graph)}
    edges = list(graph.edges(data="label"))
    edges = [edges[i] for i in np.sort(rng.permutation(len(edges))[:MAX_EDGES])]
    ends = np.array([(row[u], row[v]) for u, v, _ in edges], int).reshape(-1, 2)
    points = _positions(len(graph), ends, rng)

    def colours(labels: list, given: Mapping[Any, str] | None) -> list[str]:
        chosen = palette(sorted(labels, key=str)) if given is None else given
        return [chosen.get(label, OTHER) for label in labels]

    width = np.clip(8 / np.sqrt(len(edges) + 1), 0.3, 1.5)
    strokes = colours([label for *_, label in edges], edge_colours)
    ax.add_collection(LineCollection(points[ends], colors=strokes, linewidths=width, alpha=0.7))
    fills = colours([label for _, label in graph.nodes(data="label")], node_colours)
    area = np.clip(700 / (len(graph) + 1), 3, 40)
    ax.scatter(points[:, 0], points[:, 1], area, fills, linewidths=0, zorder=2)
    ax.set_aspect("equal", "datalim")
    ax.margins(0.07)
    ax.set_axis_off()
    return ax


def _positions(size: int, ends: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Place nodes so that distances on paper match those in the graph.

    Pivot MDS (Brandes and Pich, 2006) gives the outline, and stress majorisation (Gansner, Koren
    and North, 2004) the detail. networkx's layouts take many seconds at 1,000 nodes.
    """
    if size < 2:
        return np.zeros((size, 2))
    adjacency = csr_array((np.ones(len(ends)), tuple(ends.T)), (size, size))
    hops = csgraph.dijkstra(adjacency, directed=False, unweighted=True)
    hops[np.isinf(hops)] = hops[np.isfinite(hops)].max() + 1  # components lie side by side
    squares = hops[:, rng.permutation(size)[:_PIVOTS]] ** 2
    squares -= squares.mean(0)
    points = np.linalg.svd(squares - squares.mean(1, keepdims=True), full_matrices=False)[0][:, :2]
    # Without the noise, nodes with the same neighbours would stay on top of each other.
    points = points * hops.max() / np.ptp(points) + rng.normal(0, 0.1, (size, 2))
    np.fill_diagonal(hops, np.inf)
    weights = hops**-2
    for _ in range(np.clip(_PAIR_UPDATES // size**2, 5, 200)):
        pushes = 1 / (hops * cdist(points, points).clip(1e-6))
        wanted = (weights - pushes) @ points + pushes.sum(1, keepdims=True) * points
        points = 0.2 * points + 0.8 * wanted / weights.sum(1, keepdims=True)
    return points
