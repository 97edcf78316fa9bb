"""Checking a user's own block against independent truth."""

import dataclasses
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jraph import GraphsTuple

from gnf_jax.errors import InputError
from gnf_jax.flows.bijection import Bijection
from gnf_jax.flows.couplings import coupling_pair
from gnf_jax.flows.stack import Stack
from gnf_jax.graph import as_graph, make_layout, pad_batch

_MAX_VALUES = 2000  # the Jacobian has this many rows and columns
_MEANINGS = {
    "inverse": "the inverse does not undo the map, or does not negate its log-determinant",
    "log_det": "the log-determinant is not that of the Jacobian",
    "equivariance": "the result depends on the order of nodes or edges",
    "padding": "padding or other graphs in the batch change the result; use the layout",
}


@dataclasses.dataclass(frozen=True)
class BlockReport:
    """The largest error in each check, relative to the size of the values."""

    inverse: float
    log_det: float
    equivariance: float
    padding: float


def check_block(
    block: nn.Module, graph: GraphsTuple | None = None, *, tolerance: float = 1e-6, seed: int = 0
) -> BlockReport:
    """Check a bijection, or a conditioner inside affine couplings, in float64.

    Parameters are randomised first, since a block that starts as the identity passes anything.

    Args:
        block: A `Bijection`, or any module that could be a coupling's conditioner.
        graph: One small graph with the node features, edges and globals that the block expects.
            By default, a directed one with 4 features and an isolated node.
        tolerance: The largest error that passes.
        seed: Decides the parameters, and the default graph.

    Raises:
        AssertionError: Names each check that failed.
    """
    if not isinstance(block, Bijection):
        block = Stack(
            num_steps=1, step=coupling_pair("affine", conditioner=block), reversible=False
        )
    rng = np.random.default_rng(seed)
    with jax.enable_x64():
        graph = _example(rng) if graph is None else as_graph(graph)
        if len(graph.n_node) != 1 or np.size(graph.nodes) > _MAX_VALUES:
            raise InputError(f"Check on one graph with at most {_MAX_VALUES} feature values.")
        graph = jax.tree.map(lambda x: x.astype(float) if x.dtype.kind == "f" else x, graph)
        params = jax.jit(block.init)(jax.random.key(seed), graph, make_layout(graph))
        params = jax.tree.map(lambda x: np.asarray(x) + _noise(rng, x.shape), params)
        report = _measure(block, params, graph, rng)
    failed = [
        f"{name} (error {error:.2g}): {_MEANINGS[name]}"
        for name, error in vars(report).items()
        if not error <= tolerance
    ]
    if failed:
        raise AssertionError("The block fails on " + "; and on ".join(failed) + ".")
    return report


def _noise(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return 0.3 * rng.normal(size=shape) / np.sqrt(shape[-2] if len(shape) > 1 else 1)


def _example(rng: np.random.Generator) -> GraphsTuple:
    adjacency = np.pad(rng.random((6, 6)) < 0.4, (0, 1))
    return as_graph(adjacency, nodes=rng.normal(size=(7, 4)))


def _measure(
    block: Bijection, params: Any, graph: GraphsTuple, rng: np.random.Generator
) -> BlockReport:
    forward = jax.jit(lambda *batch: block.apply(params, *batch, method="forward_and_log_det"))
    inverse = jax.jit(lambda *batch: block.apply(params, *batch, method="inverse_and_log_det"))
    layout, size = make_layout(graph), len(graph.nodes)
    output, log_det = forward(graph, layout)
    back, back_log_det = inverse(output, layout)
    jacobian = jax.jit(jax.jacrev(lambda x: forward(graph._replace(nodes=x), layout)[0].nodes))
    true_log_det = np.linalg.slogdet(jacobian(graph.nodes).reshape(graph.nodes.size, -1))[1]

    nodes, edges = rng.permutation(size), rng.permutation(len(graph.senders))
    renumbered = np.argsort(nodes).astype(np.int32)
    shuffled = graph._replace(
        nodes=graph.nodes[nodes],
        edges=jax.tree.map(lambda x: x[edges], graph.edges),
        senders=renumbered[graph.senders[edges]],
        receivers=renumbered[graph.receivers[edges]],
    )
    moved, moved_log_det = forward(shuffled, make_layout(shuffled))

    companion = shuffled._replace(nodes=shuffled.nodes + 1)
    batches = [forward(*pad_batch([companion, graph], dense=dense)) for dense in (False, True)]
    padded = [(batch.nodes[size : 2 * size], log_dets[1]) for batch, log_dets in batches]
    expected = output.nodes, log_det[0]
    return BlockReport(
        inverse=_error((back.nodes, -back_log_det), (graph.nodes, log_det)),
        log_det=_error(log_det[0], true_log_det),
        equivariance=_error((moved.nodes[renumbered], moved_log_det[0]), expected),
        padding=_error(padded, [expected] * len(padded)),
    )


def _error(actual: Any, expected: Any) -> float:
    errors = jax.tree.map(
        lambda a, b: jnp.abs(a - b).max() / (1 + jnp.abs(b).max()), actual, expected
    )
    return float(np.max(jax.tree.leaves(errors)))
