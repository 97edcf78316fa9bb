"""Ready-made conditioners, and the one way in which any module is called as a layer."""

import inspect

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike
from jraph import GraphsTuple

from gnf_jax.graph import Layout, plain_layout
from gnf_jax.nn.attention import Attention
from gnf_jax.nn.basic import MLP, Dropout


def call_layer(module: nn.Module, graph: GraphsTuple, layout: Layout) -> Array:
    """Run a Flax module on a graph, and return node features.

    The names in its `__call__` decide what it is given: `(graph, layout)` if it has a parameter
    `layout`, the graph alone if it has `graph`, and otherwise the node features alone, as suits
    `nn.Dense`. It may return features or, like a `jraph.GraphNetwork`, a graph.
    """
    parameters = inspect.signature(module.__call__).parameters
    if "layout" in parameters:
        output = module(graph, layout=layout)
    else:
        output = module(graph if "graph" in parameters else graph.nodes)
    return output.nodes if isinstance(output, GraphsTuple) else output


class Block(nn.Module):
    """The flows' default conditioner: embed, then rounds of attention and an MLP.

    An array in `graph.globals` is per-graph context, and is embedded with the nodes.
    """

    width: int = 64
    num_heads: int = 4
    num_layers: int = 1
    dropout: ArrayLike = 0.0

    @nn.compact
    def __call__(self, graph: GraphsTuple, layout: Layout | None = None) -> Array:
        layout = layout or plain_layout(graph)
        h = graph.nodes
        if graph.globals is not None:
            context = layout.broadcast(graph.globals).reshape(len(h), -1)
            h = jnp.concatenate([h, context.astype(h.dtype)], axis=1)
        h = MLP((self.width, self.width))(h)
        for _ in range(self.num_layers):
            h += Attention(self.width, self.num_heads, skip=False)(graph._replace(nodes=h), layout)
            h += Dropout(self.dropout)(MLP((self.width, self.width))(h))
        return h


class PreActivation(nn.Module):
    """LayerNorm, ReLU and dropout before a layer: the usual half-step of a deep reversible GNN."""

    layer: nn.Module
    dropout: ArrayLike = 0.0

    @nn.compact
    def __call__(self, graph: GraphsTuple, layout: Layout | None = None) -> Array:
        h = Dropout(self.dropout)(jax.nn.relu(nn.LayerNorm(epsilon=1e-5)(graph.nodes)))
        return call_layer(self.layer, graph._replace(nodes=h), layout or plain_layout(graph))
