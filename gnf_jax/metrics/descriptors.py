"""The four vectors by which generated graphs are customarily compared (You et al., 2018)."""

from typing import Any

import networkx as nx
import numpy as np

from gnf_jax.metrics.inputs import one_graph
from gnf_jax.metrics.orbits import orbit_totals

STATISTICS = ("degree", "clustering", "orbit", "spectral")


def describe(graph: Any) -> dict[str, np.ndarray]:
    """Return one graph's descriptors. A graph without nodes counts as one isolated node.

    Returns:
        `degree`: the share of nodes of each degree, from 0 to the largest.
        `clustering`: the share of local clustering coefficients in 100 bins on [0, 1].
        `orbit`: the 15 orbit counts of graphlets of up to four nodes, averaged over nodes.
        `spectral`: the share of the normalised Laplacian's eigenvalues in 200 bins on [0, 2].

    Example:
        >>> describe(nx.star_graph(3))["degree"]
        array([0.  , 0.75, 0.  , 0.25])
    """
    graph = one_graph(graph)
    adjacency = nx.to_numpy_array(graph, weight=None) if len(graph) else np.zeros((1, 1))
    degree, common = adjacency.sum(1), adjacency @ adjacency
    clustering = (common * adjacency).sum(1) / np.maximum(degree * (degree - 1), 1)
    totals = {
        "degree": np.bincount(degree.astype(int)),
        "clustering": np.histogram(clustering, 100, (0, 1))[0],
        "orbit": orbit_totals(adjacency, common),
        # Whole eigenvalues are common; starting below 0 keeps 1 off the edge of a bin.
        "spectral": np.histogram(_spectrum(adjacency, degree), 200, (-1e-5, 2))[0],
    }
    return {name: total / len(adjacency) for name, total in totals.items()}


def _spectrum(adjacency: np.ndarray, degree: np.ndarray) -> np.ndarray:
    scale = np.maximum(degree, 1) ** -0.5
    laplacian = (np.diag(degree) - adjacency) * scale * scale[:, None]
    return np.linalg.eigvalsh(laplacian).clip(0, 2)
