"""Sorting graphs into isomorphism classes, by individualisation and refinement (McKay, 1981).

Hashes only ever tell graphs apart. Two graphs share a class once a mapping between their nodes has
been found and checked. Refinement sees distances and common neighbours as well as edges, so it
separates regular graphs, which a Weisfeiler-Lehman hash cannot, and on which VF2 is slow.
"""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from scipy.sparse import csgraph, csr_array

from gnf_jax.metrics.inputs import as_networkx


class _Coloured(NamedTuple):
    exact: np.ndarray  # [nodes, nodes]: node labels on the diagonal, edge labels or 0 off it
    relations: np.ndarray  # [nodes, nodes]: a hash of how two nodes stand to each other
    colours: np.ndarray  # [nodes]: a hash that every isomorphism preserves


def isomorphism_classes(graphs: Any, labels: Collection[str] = ("nodes", "edges")) -> list[int]:
    """Return, for each graph, the position of the first one that is isomorphic to it.

    Args:
        graphs: Anything that `as_networkx` takes.
        labels: The parts whose attribute `label` must match too.

    Example:
        >>> hexagon, triangle = nx.cycle_graph(6), nx.cycle_graph(3)
        >>> isomorphism_classes([hexagon, nx.disjoint_union(triangle, triangle), hexagon])
        [0, 1, 0]
    """
    graphs = as_networkx(graphs)
    codes: dict[Hashable, int] = defaultdict(itertools.count(1).__next__)

    def coloured(position: int) -> _Coloured:
        return _coloured(_label_matrix(graphs[position], labels, codes))

    classes = list(range(len(graphs)))
    same_degrees = defaultdict(list)
    for position, graph in enumerate(graphs):
        same_degrees[frozenset(Counter(d for _, d in graph.degree).items())].append(position)
    for group in (group for group in same_degrees.values() if len(group) > 1):
        # Only graphs that turn out to have a look-alike are kept in memory as matrices.
        known = functools.cache(coloured)
        firsts: dict[bytes, list[int]] = defaultdict(list)
        for position in group:
            graph = coloured(position)
            alike = firsts[_palette(graph)]
            classes[position] = next((i for i in alike if _isomorphic(graph, known(i))), position)
            if classes[position] == position:
                alike.append(position)
    return classes


def _label_matrix(graph: nx.Graph, labels: Collection[str], codes: dict) -> np.ndarray:
    row = {node: position for position, node in enumerate(graph)}
    matrix = np.zeros((len(row), len(row)), np.uint64)
    for node, label in graph.nodes(data="label"):
        matrix[row[node], row[node]] = codes[label if "nodes" in labels else None]
    for u, v, label in graph.edges(data="label"):
        code = codes[label if "edges" in labels else None]
        matrix[row[u], row[v]] = matrix[row[v], row[u]] = code
    return matrix


def _coloured(exact: np.ndarray) -> _Coloured:
    adjacency = csr_array(exact > 0).astype(np.int32)
    distance = csgraph.dijkstra(adjacency, unweighted=True).clip(max=len(exact)).astype(np.uint64)
    common = (adjacency @ adjacency).toarray().astype(np.uint64)
    relations = _mix((exact * (len(exact) + 1) + distance) * (len(exact) + 1) + common)
    return _refined(_Coloured(exact, relations, exact.diagonal()))


def _mix(values: np.ndarray) -> np.ndarray:
    """Scramble 64-bit words, with the constants of SplitMix64."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> 27)) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> 31)


def _refined(graph: _Coloured) -> _Coloured:
    """Recolour each node by its relations to every colour, until no colour splits."""
    colours, count = graph.colours, -1
    while count < (count := len(np.unique(colours))):
        colours = colours + graph.relations @ _mix(colours)
    return graph._replace(colours=colours)


def _palette(graph: _Coloured) -> bytes:
    return np.sort(graph.colours).tobytes()


def _singled_out(graph: _Coloured, node: int) -> _Coloured:
    colours = graph.colours.copy()
    colours[[node]] = _mix(colours[[node]])
    return _refined(graph._replace(colours=colours))


def _isomorphic(first: _Coloured, second: _Coloured) -> bool:
    """Search for a mapping between two graphs with the same palette.

    The stack is explicit, since it can grow as deep as a graph is large.
    """
    stack: list[Iterator[tuple[_Coloured, _Coloured]]] = [iter([(first, second)])]
    while stack:
        if (pair := next(stack[-1], None)) is None:
            stack.pop()
            continue
        x, y = pair
        ours, theirs = np.argsort(x.colours), np.argsort(y.colours)
        wrong = (x.exact[np.ix_(ours, ours)] != y.exact[np.ix_(theirs, theirs)]).any(1)
        if not wrong.any():
            return True
        stack.append(_branches(x, y, ours[wrong]))
    return False


def _branches(
    x: _Coloured, y: _Coloured, misplaced: np.ndarray
) -> Iterator[tuple[_Coloured, _Coloured]]:
    """Pair the misplaced node that has the fewest possible partners with each of them.

    Interchangeable nodes, such as a star's leaves, are never misplaced, so they cost nothing.
    """
    partners = (x.colours[misplaced, None] == y.colours).sum(1)
    if (undecided := partners > 1).any():
        node = misplaced[undecided][partners[undecided].argmin()]
        fixed = _singled_out(x, node)
        failed: list[_Coloured] = []
        for partner in np.flatnonzero(y.colours == x.colours[node]).tolist():
            candidate = _singled_out(y, partner)
            # A partner that a symmetry of y exchanges with a failed one would fail too.
            if _palette(candidate) == _palette(fixed) and not any(
                _isomorphic(candidate, other) for other in failed
            ):
                yield fixed, candidate
                failed.append(candidate)
