"""Inner models. One is any Flax module `(features, adjacency) -> logits`."""

import flax.linen as nn
import jax
from jaxtyping import Array, ArrayLike, Float

from gnf_jax.lds.adjacency import Adjacency, normalized
from gnf_jax.nn import Dropout, Linear
from gnf_jax.nn.basic import Features


class GCN(nn.Module):
    """The paper's model, Â relu(Â X W₁) W₂, with dropout on the hidden layer and no biases."""

    num_classes: int
    width: int = 16
    dropout: ArrayLike = 0.5

    @nn.compact
    def __call__(self, features: Features, adjacency: Adjacency) -> Float[Array, "nodes classes"]:
        h = normalized(adjacency, Linear(self.width, use_bias=False, name="hidden")(features))
        h = Dropout(self.dropout)(jax.nn.relu(h))
        return normalized(adjacency, Linear(self.num_classes, use_bias=False, name="output")(h))
