"""Pictures of graphs."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import networkx as nx
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_hex, to_rgba_array
from scipy.sparse import csgraph, csr_array, triu
from scipy.spatial.distance import cdist

from gnf_jax.report.canvas import GREY, axes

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
    points = _positions(_hops(len(graph), ends), rng)

    def colours(labels: list, given: Mapping[Any, str] | None) -> list[str]:
        chosen = palette(sorted(labels, key=str)) if given is None else given
        return [chosen.get(label, OTHER) for label in labels]

    strokes = to_rgba_array(colours([label for *_, label in edges], edge_colours), alpha=0.7)
    fills = colours([label for _, label in graph.nodes(data="label")], node_colours)
    width = np.clip(8 / np.sqrt(len(edges) + 1), 0.3, 1.5)
    return _draw(points, fills, ends, strokes, ax, width, np.clip(700 / (len(graph) + 1), 3, 40))


def plot_probable_edges(
    graph: Any,
    points: np.ndarray,
    labels: np.ndarray,
    colours: Mapping[Any, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the 5,000 likeliest edges, each as opaque as it is likely, and black between classes.

    Args:
        graph: Symmetric sparse edge probabilities among up to a few hundred nodes.
        points: `[nodes, width]` coordinates. They alone place the nodes, so pictures of two
            graphs over the same points can be compared.
        labels: Each node's class.
        colours: Each class's colour. Other classes are grey.
        ax: Where to draw.
    """
    edges, labels = triu(graph, 1), np.asarray(labels)
    likeliest = np.argsort(edges.data)[-MAX_EDGES:]
    ends = np.c_[edges.row, edges.col][likeliest]
    between = labels[ends[:, 0]] != labels[ends[:, 1]]
    strokes = to_rgba_array([GREY, "black"])[between.astype(int)]
    strokes[:, 3] = 0.8 * edges.data[likeliest].clip(0, 1)
    chosen = palette(np.unique(labels)) if colours is None else colours
    fills = [chosen.get(label, OTHER) for label in labels]
    places = _positions(_spread(points), np.random.default_rng(0))
    return _draw(
        places, fills, ends, strokes, axes(ax), width=0.55, area=np.clip(4500 / len(labels), 3, 60)
    )


def _draw(
    points: np.ndarray,
    fills: list[str],
    ends: np.ndarray,
    strokes: np.ndarray,
    ax: Axes,
    width: float,
    area: float,
) -> Axes:
    ax.add_collection(LineCollection(list(points[ends]), colors=strokes, linewidths=width))
    ax.scatter(points[:, 0], points[:, 1], area, fills, linewidths=0, zorder=2)
    ax.set_aspect("equal", "datalim")
    ax.margins(0.07)
    ax.set_axis_off()
    return ax


def _hops(size: int, ends: np.ndarray) -> np.ndarray:
    """Return the distances along edges, with components lying side by side."""
    adjacency = csr_array((np.ones(len(ends)), tuple(ends.T)), (size, size))
    hops = csgraph.dijkstra(adjacency, directed=False, unweighted=True)
    hops[np.isinf(hops)] = hops[np.isfinite(hops)].max(initial=0) + 1
    return hops


def _spread(points: np.ndarray) -> np.ndarray:
    """Return distances that keep the points' clusters, but leave room around every point.

    Among points spread evenly over a plane, the k-th nearest is about √k away.
    """
    distances = cdist(points, points)
    ranks = distances.argsort().argsort()
    return np.sqrt(ranks + ranks.T) * (1 + distances / (distances.mean() or 1))


def _positions(distances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Place nodes so that distances on paper match the given ones.

    Pivot MDS (Brandes and Pich, 2006) gives the outline, and stress majorisation (Gansner, Koren
    and North, 2004) the detail. networkx's layouts take many seconds at 1,000 nodes.
    """
    if (size := len(distances)) < 2:
        return np.zeros((size, 2))
    squares = distances[:, rng.permutation(size)[:_PIVOTS]] ** 2
    squares -= squares.mean(0)
    points = np.linalg.svd(squares - squares.mean(1, keepdims=True), full_matrices=False)[0][:, :2]
    # Without the noise, nodes with the same neighbours would stay on top of each other.
    points = points * distances.max() / np.ptp(points) + rng.normal(0, 0.1, (size, 2))
    distances = np.where(np.eye(size), np.inf, distances)
    weights = distances**-2
    for _ in range(np.clip(_PAIR_UPDATES // size**2, 5, 200)):
        pushes = 1 / (distances * cdist(points, points).clip(1e-6))
        wanted = (weights - pushes) @ points + pushes.sum(1, keepdims=True) * points
        points = 0.2 * points + 0.8 * wanted / weights.sum(1, keepdims=True)
    return points
