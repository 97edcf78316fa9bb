"""What the readers of listed edges share: their limit, node ids and direction."""

import re
from collections.abc import Hashable, Iterable
from pathlib import Path

import networkx as nx

from gnf_jax.errors import InputError

MAX_ITEMS = 10_000_000  # networkx needs a few hundred bytes for each node or edge

# As programs print whole numbers: 7, 7.0 or 7.000e+00, but never 007.
_WHOLE = re.compile(r"(0|-?[1-9]\d{0,18})(?:\.0+)?|(-?\d(?:\.\d+)?[eE]\+(?:0\d|1[0-4]))", re.ASCII)


def check_size(nodes: int, edges: int, path: str | Path) -> None:
    if max(nodes, edges) > MAX_ITEMS:
        raise InputError(f"{path} has over {MAX_ITEMS:,} nodes or edges; use a part of it.")


def whole_number(text: str) -> int | None:
    """Return the integer that some text spells, if it spells one."""
    if not (match := _WHOLE.fullmatch(text)):
        return None
    if match[1]:
        return int(match[1])
    return int(float(text)) if float(text).is_integer() else None


def node_ids(texts: Iterable[str]) -> dict[str, Hashable]:
    """Map ids to integers if all of them are whole numbers, and otherwise to themselves.

    >>> node_ids(["2", "10"]), node_ids(["2", "007"])
    ({'2': 2, '10': 10}, {'2': '2', '007': '007'})
    """
    numbers: dict[str, Hashable] = {text: whole_number(text) for text in dict.fromkeys(texts)}
    return {text: text for text in numbers} if None in numbers.values() else numbers


def renamed(graph: nx.Graph, names: dict[Hashable, str]) -> nx.Graph:
    """Give nodes their distinct names, as integers if they all spell distinct ones."""
    ids = node_ids(names.values())
    distinct = len(set(ids.values())) == len(names)
    return nx.relabel_nodes(graph, {n: ids[s] for n, s in names.items()} if distinct else names)


def settle_direction(graphs: list[nx.DiGraph]) -> list[nx.Graph]:
    """Make graphs undirected if no edge is listed both ways, or every edge is, alike both times.

    Anything in between can only be read without loss as directed.
    """
    mirrors = {
        "absent" if not graph.has_edge(v, u) else "equal" if graph[v][u] == data else "different"
        for graph in graphs
        for u, v, data in graph.edges(data=True)
        if u != v
    }
    if len(mirrors) > 1 or "different" in mirrors:
        return list(graphs)
    return [nx.Graph(graph) for graph in graphs]
