"""The graph auto-encoder: nodes become points, and nearby points are connected."""

from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray
from jraph import GraphsTuple

from gnf_jax.graph import DenseLayout
from gnf_jax.nn import MLP, Attention

# The paper's C: how sharply an edge's probability falls around distance 1.
SHARPNESS = 10.0


class Encoder(nn.Module):
    """Embeds nodes, starting from Gaussian noise and any node features.

    The noise tells apart nodes that the graph's symmetries would not. The paper attends over
    neighbours alone; here each layer also attends over non-neighbours, which lets a small network
    push apart the points that must not be connected.

    Attributes:
        latent_width: The dimension of the embeddings.
        width: The hidden width, and that of the noise.
        num_layers: How often the one shared layer is applied.
        num_heads: Attention heads over neighbours, and as many over non-neighbours.
    """

    latent_width: int = 8
    width: int = 64
    num_layers: int = 8
    num_heads: int = 2

    @nn.compact
    def __call__(
        self, key: PRNGKeyArray, graph: GraphsTuple, layout: DenseLayout
    ) -> Float[Array, "nodes latent"]:
        apart = layout.with_adjacency(layout.pair_mask & (layout.adjacency == 0))
        h = jax.random.normal(key, (layout.num_nodes, self.width))
        if graph.nodes is not None:
            h += nn.Dense(self.width)(layout.mask_nodes(graph.nodes))

        def layer(encoder: nn.Module, h: Array) -> tuple[Array, None]:
            inputs = graph._replace(nodes=nn.LayerNorm()(h))
            messages = [
                Attention(self.width // 2, self.num_heads, skip=False)(inputs, among)
                for among in (layout, apart)
            ]
            return h + MLP((self.width, self.width))(jnp.hstack([inputs.nodes, *messages])), None

        h, _ = nn.scan(
            layer, variable_broadcast="params", split_rngs={"params": False}, length=self.num_layers
        )(self, h)
        points = nn.Dense(self.latent_width)(nn.LayerNorm(name="final")(h))
        return layout.mask_nodes(points / (2 * self.latent_width) ** 0.5)


def squared_distances(points: Any) -> Any:
    """Take `[..., points, width]` to `[..., points, points]`, in JAX or in NumPy."""
    squares = (points**2).sum(-1)
    with jax.default_matmul_precision("highest"):
        products = points @ points.mT
    return squares[..., :, None] + squares[..., None, :] - 2 * products


def edge_logits(points: Any) -> Any:
    """Return C (1 - ‖xᵢ - xⱼ‖²), the log-odds of an edge between each two points."""
    return SHARPNESS * (1 - squared_distances(points))


def decode(embeddings: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Connect the points of each graph whose edge has a probability above one half."""
    upper = [np.triu(edge_logits(points) > 0, 1) for points in embeddings]
    return [(half | half.T).astype(int) for half in upper]
