"""Non-reversible networks, to set beside a GRevNet."""

from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jraph

import gnf_jax as gj
from gnf_jax.graph import Layout


class TwoLayerGCN(nn.Module):
    num_outputs: int
    dropout: float
    width: int = 64

    @nn.compact
    def __call__(self, graph: jraph.GraphsTuple, layout: Layout) -> jax.Array:
        h = gj.nn.Linear(self.width)(gj.nn.Dropout(self.dropout)(graph.nodes))
        h = jax.nn.relu(gj.nn.Diffusion(strength=0.0)(graph._replace(nodes=h), layout))
        return gj.nn.GCN(self.num_outputs)(
            graph._replace(nodes=gj.nn.Dropout(self.dropout)(h)), layout
        )


class ResidualGNN(nn.Module):
    """A `GRevNet`'s twin with as many layers, each of which reads and updates the whole width."""

    num_outputs: int
    num_steps: int
    width: int
    layer_fn: Callable[[], nn.Module]
    gain: float
    readout: str | None = None

    @nn.compact
    def __call__(self, graph: jraph.GraphsTuple, layout: Layout) -> jax.Array:
        h = gj.nn.Linear(self.width)(graph.nodes)
        for _ in range(2 * self.num_steps):
            messages = self.layer_fn()(graph._replace(nodes=h), layout)
            h += (
                self.gain
                / self.num_steps
                * nn.Dense(self.width, kernel_init=nn.initializers.zeros)(messages)
            )
        if self.readout is None:
            return gj.nn.Linear(self.num_outputs)(jax.nn.relu(h))
        return layout.pool(gj.nn.MLP((self.width, self.num_outputs))(jax.nn.relu(h)), self.readout)


def contenders(layer_fn: Callable[[], nn.Module], **shape: Any) -> dict[str, nn.Module]:
    """Return a GRevNet, the same with plain autodiff, and its non-reversible twin."""
    grevnet = gj.GRevNet(conditioner=layer_fn(), **shape)
    return {
        "GRevNet": grevnet,
        "plain autodiff": grevnet.clone(reversible=False),
        "non-reversible": ResidualGNN(layer_fn=layer_fn, **shape),
    }
