"""A user's labelled graphs as whole-number codes, and back."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from jraph import GraphsTuple

from gnf_jax.errors import InputError
from gnf_jax.metrics import as_networkx

MAX_NODES = 1000
_MAX_LABELS = {"node labels": 256, "edge labels": 32, "classes": 256}


def has_unseen_label(coded: GraphsTuple) -> bool:
    return bool((coded.nodes < 0).any() or (coded.edges < 0).any())


def simple_graphs(graphs: Any, symmetrize: bool) -> list[nx.Graph]:
    """Return simple undirected graphs, refusing any that is too large to generate."""
    return as_networkx(graphs, symmetrize, max_nodes=MAX_NODES)


class Vocabulary(NamedTuple):
    """The values of the attribute `label` on nodes, on edges, and on graphs as their class.

    A value's code is its position. None stands for no label; an empty list means that this kind
    of label is not modelled, and is ignored wherever it occurs.
    """

    nodes: Sequence[Hashable] = ()
    edges: Sequence[Hashable] = ()
    classes: Sequence[Hashable] = ()

    @classmethod
    def of(cls, graphs: list[nx.Graph]) -> "Vocabulary":
        parts = zip(*map(_labels, graphs), strict=True)
        nodes, edges, classes = map(_distinct, _MAX_LABELS, parts)
        return cls(nodes, edges, [value for value in classes if value is not None])

    def encode(self, graph: nx.Graph) -> GraphsTuple:
        """Return a graph's codes, with nodes in its own order. What was never seen gets -1."""
        nodes, edges, classes = map(_codes, self, _labels(graph))
        row = {node: number for number, node in enumerate(graph)}
        pairs = np.array([(row[u], row[v]) for u, v in graph.edges], np.int32).reshape(-1, 2)
        senders, receivers = np.concatenate([pairs, pairs[:, ::-1]]).T
        return GraphsTuple(
            nodes=nodes,
            edges=np.tile(edges, 2),
            globals=classes if self.classes else classes - 1,
            senders=senders,
            receivers=receivers,
            n_node=np.array([len(graph)], np.int32),
            n_edge=np.array([len(senders)], np.int32),
        )

    def decode(self, matrix: np.ndarray, graph_class: int) -> nx.Graph:
        """Return the graph of a matrix as `gj.generation.Matrices.merged` lays it out."""
        graph = nx.Graph(**_attributes(self.classes, graph_class))
        labels = matrix.diagonal().tolist()
        graph.add_nodes_from((i, _attributes(self.nodes, code)) for i, code in enumerate(labels))
        ends = np.nonzero(np.triu(matrix, 1))
        edges = zip(*(x.tolist() for x in (*ends, matrix[ends] - 1)), strict=True)
        graph.add_edges_from((u, v, _attributes(self.edges, code)) for u, v, code in edges)
        return graph

    def class_code(self, value: Hashable) -> int:
        """Return a class's code. Its text will do, as from a command line."""
        if not self.classes:
            raise InputError("This generator learned no classes, so none can be asked for.")
        names = [str(known) for known in self.classes]
        if value in self.classes:
            return self.classes.index(value)
        if str(value) not in names:
            raise InputError(f"There is no class {value!r}; choose from {', '.join(names)}.")
        return names.index(str(value))


def _labels(graph: nx.Graph) -> list[list[Any]]:
    items = graph.nodes(data="label"), graph.edges(data="label"), [[graph.graph.get("label")]]
    return [[_plain(item[-1]) for item in part] for part in items]


def _plain(value: Any) -> Any:
    """Make a label a Python scalar if it is one of NumPy's, and NaN no label."""
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and np.isnan(value) else value


def _distinct(kind: str, parts: Iterable[list[Any]]) -> list[Hashable]:
    remedy = "to learn structure alone, pass labels=False or --no-labels."
    values = [value for part in parts for value in part]
    for value in values:
        if not isinstance(value, str | int | float | None):
            raise InputError(f"The {kind} must be numbers or text, not {value!r}; {remedy}")
    distinct = sorted(set(values), key=lambda value: (type(value).__name__, value))
    if len(distinct) > (limit := _MAX_LABELS[kind]):
        raise InputError(f"There are {len(distinct):,} {kind}, and the limit is {limit}; {remedy}")
    return [] if distinct == [None] else distinct


def _codes(known: Sequence[Hashable], values: list[Any]) -> np.ndarray:
    code = {value: number for number, value in enumerate(known)}
    return np.array([code.get(value, -1) if known else 0 for value in values], np.int32)


def _attributes(known: Sequence[Hashable], code: int) -> dict[str, Hashable]:
    return {"label": known[code]} if known and code >= 0 and known[code] is not None else {}
