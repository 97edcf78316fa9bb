"""The paper's two stages of training. Both take `gj.make_batches(graphs, dense=True)`."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax.sharding import Mesh
from jaxtyping import Array, Float, PRNGKeyArray

from gnf_jax import flows
from gnf_jax.generation.autoencoder import Encoder, edge_logits
from gnf_jax.graph import Batch, Layout
from gnf_jax.training import Algorithm, descent

# Exactly centred and aligned points would lie on a surface, where a density is infinite.
_POSE_JITTER = 0.1


def autoencoder_algorithm(encoder: Encoder, optimizer: optax.GradientTransformation) -> Algorithm:
    """Return stage 1, which minimises the decoder's cross-entropy per pair of nodes."""

    def loss_fn(params: Any, key: PRNGKeyArray, batch: Any) -> tuple[Array, Array]:
        layout = batch.layout
        logits = edge_logits(layout.to_slots(encoder.apply(params, key, *batch)))
        losses = optax.sigmoid_binary_cross_entropy(logits, layout.adjacency > 0)
        return jnp.where(layout.pair_mask, losses, 0).sum(), layout.pair_mask.sum()

    return descent(lambda key, batch: encoder.init(key, key, *batch), loss_fn, optimizer)


def embedding_flow_algorithm(
    flow: flows.GraphFlow, encoder: Encoder, optimizer: optax.GradientTransformation
) -> Algorithm:
    """Return stage 2, which fits a flow to fresh embeddings from the frozen encoder, as sets.

    Its data is `(the encoder's params, batches)`, so that one compilation serves any encoder.
    """

    def draw(params: Any, key: PRNGKeyArray, batch: Any) -> Batch:
        noise_key, pose_key = jax.random.split(key)
        points: Any = encoder.apply(params, noise_key, *batch)
        points = _posed(pose_key, points, batch.layout)
        graph = batch.graph._replace(nodes=points, edges=None, globals=None)
        return Batch(graph, batch.layout.complete())

    @functools.cache
    def distribute(mesh: Mesh | None, batches_per_step: int) -> Algorithm:
        def given(params: Any) -> Algorithm:
            density: Any = flows.algorithm(flow, optimizer, draw_fn=functools.partial(draw, params))
            return density.distribute(mesh, batches_per_step)

        return Algorithm(
            init=lambda key, data: given(data[0]).init(key, data[1]),
            step=lambda key, state, data: given(data[0]).step(key, state, data[1]),
            distribute=distribute,
        )

    return distribute(None, 1)


def _posed(key: PRNGKeyArray, points: Float[Array, "nodes latent"], layout: Layout) -> Array:
    """Roughly centre each graph's points, and turn their widest direction onto the first axis.

    The decoder sees only distances, so this changes no graph. It is not in the paper; it spares
    the flow from learning every orientation of every shape.
    """
    points = layout.mask_nodes(points - layout.broadcast(layout.pool(points, "mean")))
    scatter = layout.pool(points[:, :, None] * points[:, None, :])
    start, tilt, shift = jax.random.normal(key, (3, *scatter.shape[:2]), points.dtype)
    widest = start
    for _ in range(16):  # power iteration
        widest = _unit((scatter * widest[:, None, :]).sum(2))
    mirror = layout.broadcast(_unit(_unit(widest + _POSE_JITTER * tilt).at[:, 0].add(-1)))
    reflected = points - 2 * mirror * (points * mirror).sum(1, keepdims=True)
    return reflected + layout.broadcast(_POSE_JITTER * shift)


def _unit(vectors: Array) -> Array:
    length = jnp.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / jnp.where(length > 0, length, 1)
