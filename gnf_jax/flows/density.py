"""Fitting a `GraphFlow` by maximum likelihood, and scoring collections with it."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
import optax
from jaxtyping import PRNGKeyArray
from jraph import GraphsTuple

from gnf_jax._apply import compiled_apply
from gnf_jax.flows.graph_flow import GraphFlow
from gnf_jax.graph import Batch, map_graphs
from gnf_jax.training import Algorithm, descent


def algorithm(
    flow: GraphFlow,
    optimizer: optax.GradientTransformation,
    *,
    validate: bool = False,
    draw_fn: Callable[[PRNGKeyArray, Any], Batch] = lambda key, batch: batch,
) -> Algorithm:
    """Return the algorithm that minimises the negative log-likelihood per node.

    Its data is `gj.make_batches(graphs)`, one `Batch`, or a `Split` of those. ActNorm is
    calibrated on the first batch.

    Args:
        flow: The model.
        optimizer: Any Optax optimiser.
        validate: Select and stop by the likelihood of the split's validation data.
        draw_fn: Turns a stored batch into the one to model, for data made afresh at each step.
    """

    def init_fn(key: PRNGKeyArray, stored: Any) -> Any:
        draw_key, init_key = jax.random.split(key)
        batch = draw_fn(draw_key, stored)
        return flow.apply(flow.init(init_key, *batch), *batch, method="calibrate")

    def loss_fn(params: Any, key: PRNGKeyArray, stored: Any, train: bool = True) -> Any:
        draw_key, dropout_key = jax.random.split(key)
        batch = draw_fn(draw_key, stored)
        rngs = {"dropout": dropout_key} if train else None
        log_prob: Any = flow.apply(params, *batch, method="log_prob", rngs=rngs)
        return -log_prob.sum(), batch.layout.node_mask.sum()

    valid_loss_fn = functools.partial(loss_fn, train=False) if validate else None
    return descent(init_fn, loss_fn, optimizer, valid_loss_fn)


def log_probs(
    flow: GraphFlow,
    params: Any,
    graphs: GraphsTuple | Sequence[GraphsTuple],
    *,
    dense: bool = False,
) -> np.ndarray:
    """Return the exact log-density of each of any number of graphs, of any sizes."""
    log_prob_fn = functools.partial(compiled_apply, flow, "log_prob", params)
    return np.array(map_graphs(log_prob_fn, graphs, dense=dense))
