"""Multi-head dot-product attention over each node's senders."""

import flax.linen as nn
from jaxtyping import Array
from jraph import GraphsTuple

from gnf_jax.errors import InputError
from gnf_jax.graph import Layout, plain_layout


class Attention(nn.Module):
    """h W + concatenated heads of Σⱼ softmaxⱼ(qᵢ · kⱼ / √depth) vⱼ, over the senders j of i.

    Sparse and dense layouts give the same values. A repeated edge counts as often as it occurs.

    Attributes:
        width: The output's width, divided evenly among the heads.
        num_heads: How many heads.
        skip: Whether to add the node's own term, h W.
    """

    width: int
    num_heads: int = 4
    skip: bool = True

    @nn.compact
    def __call__(self, graph: GraphsTuple, layout: Layout | None = None) -> Array:
        depth, remainder = divmod(self.width, self.num_heads)
        if remainder:
            raise InputError(f"Width {self.width} does not divide into {self.num_heads} heads.")
        layout = layout or plain_layout(graph)
        h = graph.nodes
        queries, keys, values = (
            nn.Dense(self.width, name=name)(h).reshape(len(h), self.num_heads, depth)
            for name in ("queries", "keys", "values")
        )
        mixed = layout.attend(queries * depth**-0.5, keys, values).astype(values.dtype)
        mixed = mixed.reshape(len(h), self.width)
        return mixed + nn.Dense(self.width, name="own")(h) if self.skip else mixed
