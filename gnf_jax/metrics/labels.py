"""Frequencies of the categories in the node and edge attribute `label`."""

from collections import Counter
from collections.abc import Iterable

import networkx as nx

from gnf_jax.errors import InputError


def label_counts(graphs: Iterable[nx.Graph]) -> dict[str, Counter]:
    """Count `node_labels`, `edge_labels`, and as `label_pairs` the node labels that edges join.

    A missing label counts as None. A pair is a frozenset, of one label if both ends have it.
    """
    graphs = list(graphs)
    pairs: Counter = Counter()
    for graph in graphs:
        label = dict(graph.nodes(data="label"))
        pairs.update(frozenset((label[u], label[v])) for u, v in graph.edges)
    nodes, edges = (part_counts(graphs, part) for part in ("nodes", "edges"))
    return {"node_labels": nodes, "edge_labels": edges, "label_pairs": pairs}


def part_counts(graphs: Iterable[nx.Graph], part: str) -> Counter:
    """Count the labels of the `nodes`, or of the `edges`."""
    return Counter(item[-1] for graph in graphs for item in getattr(graph, part)(data="label"))


def total_variation(first: Counter, second: Counter) -> float:
    """Return the share of one set of counts that must move for it to be distributed as the other.

    >>> total_variation(Counter("CCCN"), Counter("CN"))
    0.25
    """
    if not first or not second:
        return float(bool(first or second))
    totals = first.total(), second.total()
    return sum(abs(first[key] / totals[0] - second[key] / totals[1]) for key in first | second) / 2


def labelled_parts(graphs: list[nx.Graph]) -> set[str]:
    """Return which of `nodes` and `edges` carry a label anywhere in a collection."""
    try:
        return {part for part in ("nodes", "edges") if part_counts(graphs, part).keys() - {None}}
    except TypeError as error:
        raise InputError(f"A label must be one number, text or tuple ({error}).") from None
