"""What writing a graph could lose."""

import json
from collections import Counter
from typing import Any

import networkx as nx
import numpy as np


def contents(graph: nx.Graph) -> list[str]:
    """Name what a graph has beyond undirected edges between nodes numbered from 0."""
    found = {
        "edge directions": graph.is_directed(),
        "parallel edges": graph.is_multigraph(),
        "self-loops": nx.number_of_selfloops(graph),
        "node names": set(graph) != set(range(len(graph))),
        "node labels or attributes": any(graph.nodes.values()),
        "edge labels or attributes": any(graph.edges.values()),
        "class or attributes": graph.graph.keys() - {"name"},
        "name": graph.name,
    }
    return [name for name, present in found.items() if present]


def difference(graph: nx.Graph, copy: nx.Graph) -> str | None:
    """Name the first part of a graph that its copy lacks. Node names are compared as text."""
    ours, theirs = _parts(graph), _parts(copy)
    if not all(isinstance(plain(node), int | str) for node in graph):
        return "node names, which must be text or integers"
    return next((name for name in ours if ours[name] != theirs[name]), None)


def plain(value: Any) -> Any:
    """Return a NumPy or JAX value as a Python one."""
    return np.asarray(value).tolist() if hasattr(value, "__array__") else value


def as_json(value: Any) -> str:
    """Spell a value so that NaN equals NaN, and 1, 1.0, True and "1" all differ."""

    def listed(item: Any) -> Any:
        if not hasattr(item, "__array__"):
            raise TypeError(f"a value of type {type(item).__name__}")
        return plain(item)

    return json.dumps(value, default=listed)


def _parts(graph: nx.Graph) -> dict[str, Any]:
    def spelled(data: dict) -> frozenset:
        return frozenset((name, as_json(value)) for name, value in data.items())

    ends = tuple if graph.is_directed() else frozenset
    edges = [(ends(map(str, (u, v))), spelled(data)) for u, v, data in graph.edges(data=True)]
    return {
        "node names": Counter(map(str, graph)),
        "edges": Counter(pair for pair, _ in edges),
        "node attributes": {str(node): spelled(data) for node, data in graph.nodes(data=True)},
        "edge attributes": Counter(edges),
        "name, class or attributes": spelled(graph.graph),
    }
