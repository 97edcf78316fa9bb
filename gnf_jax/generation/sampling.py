"""From noise to embeddings to graphs."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, PRNGKeyArray
from jraph import GraphsTuple

from gnf_jax.errors import TrainingError
from gnf_jax.flows import GraphFlow
from gnf_jax.generation.autoencoder import edge_logits
from gnf_jax.graph import DenseLayout, as_graph, map_graphs


def sample_graphs(
    flow: GraphFlow, params: Any, key: PRNGKeyArray, sizes: Sequence[int]
) -> list[np.ndarray]:
    """Invert the flow on noise and decode it: one adjacency matrix for each size, unfiltered."""
    blanks = {size: as_graph(None, nodes=np.zeros((size, 0))) for size in set(sizes)}
    numbers = itertools.count()

    def sample_fn(graph: GraphsTuple, layout: DenseLayout) -> Array:
        return _sample_points(flow, params, jax.random.fold_in(key, next(numbers)), graph, layout)

    return decode(map_graphs(sample_fn, [blanks[size] for size in sizes], per="node", dense=True))


def decode(embeddings: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Connect the points of each graph whose edge has a probability above one half."""
    if not all(np.isfinite(points).all() for points in embeddings):
        raise TrainingError("The model gave non-finite embeddings; train it again.")
    upper = [np.triu(edge_logits(points) > 0, 1) for points in embeddings]
    return [half | half.T for half in upper]


@functools.partial(jax.jit, static_argnums=0)
def _sample_points(
    flow: GraphFlow, params: Any, key: PRNGKeyArray, graph: GraphsTuple, layout: DenseLayout
) -> Array:
    complete = layout.with_adjacency(layout.pair_mask)
    return flow.apply(params, key, graph, complete, method="sample").nodes  # type: ignore[union-attr]
