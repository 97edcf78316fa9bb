"""The data of an LDS run. It holds no test labels, so nothing can leak from them."""

from typing import Any, NamedTuple

import jax
import numpy as np
import optax
from jaxtyping import Array, Float, Int

from gnf_jax.errors import InputError
from gnf_jax.graph import as_graph, undirected_pairs
from gnf_jax.graph.validation import node_indices
from gnf_jax.lds.pairs import Pairs, make_pairs
from gnf_jax.nn.basic import Features

PAIR_BUDGET, MAX_SLOTS = 2**23, 2**28


class Labelled(NamedTuple):
    """Some nodes, and their classes counted from 0."""

    nodes: Int[Array, "count"]
    labels: Int[Array, "count"]

    def cross_entropy(self, logits: Float[Array, "nodes classes"]) -> Float[Array, ""]:
        return optax.softmax_cross_entropy_with_integer_labels(
            logits[self.nodes], self.labels
        ).mean()


class Problem(NamedTuple):
    """What `gj.lds.algorithm` trains on; see `make_problem`."""

    features: Features
    pairs: Pairs
    inner: Labelled
    outer: Labelled
    stopping: Labelled


def make_problem(
    features: Any,
    labels: Any,
    graph: Any,
    *,
    inner: Any,
    outer: Any,
    stopping: Any,
    all_pairs: bool = False,
    pair_budget: int = PAIR_BUDGET,
) -> Problem:
    """Prepare features, labels and a starting graph.

    The graph's edges, made undirected and distinct, start at probability 1. Beside them, every
    pair of an inner or outer node with any other node is learned, starting at 0.

    Args:
        features: A dense or SciPy sparse matrix, which stays sparse.
        labels: Each node's class, counted from 0. Only the three sets' entries are read.
        graph: Anything `as_graph` takes; with none, use `gj.graph.knn_graph`.
        inner: The nodes whose labels train the model.
        outer: The nodes whose labels train the graph.
        stopping: The nodes whose labels select the result.
        all_pairs: Learn all N × N pairs, as the paper does.
        pair_budget: Otherwise, the most pairs in the block. Beyond it, evenly spread labelled
            nodes get its rows.
    """
    graph = as_graph(graph, nodes=features)
    size = int(graph.n_node.sum())
    labels = np.asarray(labels)
    if labels.shape != (size,) or labels.dtype.kind not in "iu":
        raise InputError(f"labels must be {size} integers; got {labels.shape} of {labels.dtype}.")
    sets = [
        _labelled(name, nodes, labels)
        for name, nodes in (("inner", inner), ("outer", outer), ("stopping", stopping))
    ]
    used = np.concatenate([part.nodes for part in sets])
    if len(np.unique(used)) < len(used):
        raise InputError("The inner, outer and stopping sets must not share or repeat nodes.")
    rows = np.arange(size) if all_pairs else np.sort(np.r_[sets[0].nodes, sets[1].nodes])
    if not all_pairs and len(rows) * size > pair_budget:
        rows = rows[np.linspace(0, len(rows) - 1, max(pair_budget // size, 1)).astype(int)]
    if len(rows) * size > MAX_SLOTS:
        raise InputError(f"{len(rows):,} × {size:,} pairs are too many; use all_pairs=False.")
    pairs = make_pairs(undirected_pairs(graph), rows, size)
    return jax.device_put(Problem(graph.nodes, pairs, *sets))


def _labelled(name: str, nodes: Any, labels: np.ndarray) -> Labelled:
    nodes = node_indices(nodes, len(labels), name)
    if (labels[nodes] < 0).any():
        raise InputError(
            f"The {name} set has a node without a label: {nodes[labels[nodes] < 0][0]}."
        )
    return Labelled(nodes, labels[nodes].astype(np.int32))  # type: ignore[arg-type]
