"""Inner models. One is any Flax module `(features, adjacency) -> logits`."""

import flax.linen as nn
import jax
import jax.numpy as jnp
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


class APPNP(nn.Module):
    """A perceptron's logits H, then `hops` of Z ← (1 - teleport) Â Z + teleport H.

    The model is that of Gasteiger et al. (2019). Each hop adds to the hypergradient's rank.
    """

    num_classes: int
    width: int = 16
    dropout: ArrayLike = 0.5
    hops: int = 4
    teleport: ArrayLike = 0.2

    @nn.compact
    def __call__(self, features: Features, adjacency: Adjacency) -> Float[Array, "nodes classes"]:
        h = Dropout(self.dropout)(jax.nn.relu(Linear(self.width, name="hidden")(features)))
        logits = own = Linear(self.num_classes, name="output")(h)
        for _ in range(self.hops):
            logits = (1 - self.teleport) * normalized(adjacency, logits) + self.teleport * own
        return logits


class GRevNet(nn.Module):
    """The additive steps of `gj.GRevNet`, H⁰ ← H⁰ + Â F(H¹) and H¹ ← H¹ + Â G(H⁰), unrolled.

    It uses plain autodiff. The hypergradient's factors hold every product's input anyway, so
    reversing the steps would save nothing.
    """

    num_classes: int
    width: int = 16
    dropout: ArrayLike = 0.5
    num_steps: int = 2

    @nn.compact
    def __call__(self, features: Features, adjacency: Adjacency) -> Float[Array, "nodes classes"]:
        one, other = jnp.split(Linear(self.width, name="hidden")(features), 2, axis=1)
        for _ in range(2 * self.num_steps):
            learned = nn.Dense(self.width // 2, use_bias=False, kernel_init=nn.initializers.zeros)
            one, other = other, one + normalized(adjacency, other + learned(jax.nn.relu(other)))
        h = jax.nn.relu(jnp.concatenate([one, other], 1)) / self.num_steps
        return Linear(self.num_classes, name="output")(Dropout(self.dropout)(h))
