"""Orbit counts of graphlets of up to four nodes (Pržulj, 2007), summed over a graph's nodes.

Such a sum is a graphlet's number of occurrences times the orbit's size. Occurrences as a subgraph
have closed forms in the degrees and in A²; subtracting those inside denser graphlets leaves the
induced ones.
"""

import numpy as np

_EDGES_AT_ONCE = 2048


def orbit_totals(adjacency: np.ndarray, common: np.ndarray) -> np.ndarray:
    """Return the sums over nodes of orbits 0 to 14, given the float64 matrices A and A²."""
    degree = adjacency.sum(1)
    closing = common * adjacency  # the triangles on each edge
    triangle = closing.sum() / 6
    wedge = _pairs(degree) - 3 * triangle
    clique = _cliques(closing)
    diamond = _pairs(closing) / 2 - 6 * clique
    cycle = (_pairs(common) - _pairs(degree)) / 4 - diamond - 3 * clique
    paw = closing.sum(1) @ (degree - 2) / 2 - 4 * diamond - 12 * clique
    star = (degree * (degree - 1)) @ (degree - 2) / 6 - paw - 2 * diamond - 4 * clique
    path = (degree - 1) @ adjacency @ (degree - 1) / 2 - 3 * triangle
    path -= 2 * paw + 4 * cycle + 6 * diamond + 12 * clique
    orbit_sizes = [
        (degree.sum() / 2, [2]),
        (wedge, [2, 1]),
        (triangle, [3]),
        (path, [2, 2]),
        (star, [3, 1]),
        (cycle, [4]),
        (paw, [1, 2, 1]),
        (diamond, [2, 2]),
        (clique, [4]),
    ]
    return np.array([count * size for count, sizes in orbit_sizes for size in sizes])


def _pairs(counts: np.ndarray) -> float:
    return (counts * (counts - 1)).sum() / 2


def _cliques(closing: np.ndarray) -> float:
    """Count each 4-clique at its two lowest nodes, as an edge among their higher neighbours."""
    higher = np.triu(closing >= 2).astype(np.float32)  # a clique's edges lie on two triangles
    first, second = np.nonzero(higher)
    total = 0.0
    for start in range(0, len(first), _EDGES_AT_ONCE):
        chunk = slice(start, start + _EDGES_AT_ONCE)
        shared = higher[first[chunk]] * higher[second[chunk]]
        total += ((shared @ higher) * shared).sum(dtype=np.float64)
    return total
