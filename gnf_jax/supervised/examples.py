"""Graphs with their targets, ready for `gj.fit`. Only the targets handed over ever reach it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jraph import GraphsTuple

from gnf_jax.errors import InputError
from gnf_jax.graph import Batch, Batches, make_batches, make_layout, unbatch
from gnf_jax.graph.validation import node_indices


class Supervised(NamedTuple):
    """Features beside targets. As a graph's `nodes` or `globals`, they are batched together."""

    features: Any
    targets: Any
    known: Any


def node_examples(graph: GraphsTuple, targets: Any, nodes: Any, *, dense: bool = False) -> Batch:
    """Return one graph with the targets of some of its nodes, given as indices or a mask."""
    targets = _as_targets(targets, int(np.sum(graph.n_node)), "node")
    known = np.zeros(len(targets), bool)
    known[node_indices(nodes, len(targets), "labelled")] = True
    labelled = graph._replace(nodes=_supervised(graph.nodes, targets, known))
    return Batch(jax.device_put(labelled), make_layout(graph, dense=dense))


def inductive_examples(
    graphs: Sequence[GraphsTuple], targets: Sequence[Any], **options: Any
) -> Batches:
    """Return batches of graphs with a target for every node. Options go to `gj.make_batches`."""
    graphs = unbatch(graphs)
    if len(targets) != len(graphs):
        raise InputError(f"There are {len(graphs)} graphs, but {len(targets)} arrays of targets.")
    labelled = [
        graph._replace(nodes=_supervised(graph.nodes, _as_targets(rows, graph.n_node[0], "node")))
        for graph, rows in zip(graphs, targets, strict=True)
    ]
    return make_batches(labelled, **options)


def graph_examples(graphs: Sequence[GraphsTuple], targets: Any, **options: Any) -> Batches:
    """Return batches of graphs with a target each. Options go to `gj.make_batches`."""
    graphs = unbatch(graphs)
    labelled = [
        graph._replace(globals=_supervised(graph.globals, target[None]))
        for graph, target in zip(graphs, _as_targets(targets, len(graphs), "graph"), strict=True)
    ]
    return make_batches(labelled, **options)


def separate(graph: GraphsTuple) -> tuple[GraphsTuple, Supervised]:
    """Return the graph as a model may see it, and its targets."""
    for field in ("nodes", "globals"):
        if isinstance(packed := getattr(graph, field), Supervised):
            return graph._replace(**{field: packed.features}), packed
    raise InputError("The data has no targets; build it with one of gj.supervised's *_examples.")


def _as_targets(targets: Any, rows: int, unit: str) -> np.ndarray:
    targets = np.asarray(targets)
    if targets.ndim not in (1, 2) or len(targets) != rows or targets.dtype.kind not in "biuf":
        raise InputError(
            f"Expected a number or a row of numbers per {unit} ({rows}); "
            f"got shape {targets.shape} of {targets.dtype}."
        )
    return targets


def _supervised(features: Any, targets: np.ndarray, known: np.ndarray | None = None) -> Supervised:
    known = np.ones(len(targets), bool) if known is None else known
    targets = targets.astype(np.int32 if targets.dtype.kind in "biu" else float)
    if not np.isfinite(targets[known]).all():
        raise InputError("The targets hold NaN or infinity; leave those rows out.")
    targets[~known] = 0
    return Supervised(features, targets, known)
