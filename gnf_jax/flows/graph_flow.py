"""A normalizing flow over a graph's node features."""

from collections.abc import Sequence
from typing import Any, Literal

import flax.linen as nn
import jax
from jaxtyping import Array, Float, PRNGKeyArray
from jraph import GraphsTuple

from gnf_jax.flows.bijection import Bijection
from gnf_jax.flows.couplings import coupling_pair
from gnf_jax.flows.linear import ActNorm, ChannelMixing
from gnf_jax.flows.stack import BaseStack, unbound
from gnf_jax.graph import Layout, plain_layout
from gnf_jax.nn import Block


class GraphFlow(BaseStack):
    """An exact density over node features, given the graph (Liu et al., 2019).

        log p(H) = log N(f(H); 0, I) + log|det ∂f/∂H|

    Each step of f is ActNorm, channel mixing, and a coupling on each half of the features. A set
    is a complete graph; `graph.globals` is optional per-graph context.

    Attributes:
        num_steps: How many steps.
        shared: Whether every step uses the same coupling weights.
        reversible: Whether gradients take constant memory; see `BaseStack`.
        coupling: The elementwise transform.
        conditioner: Any Flax module that `gj.nn.call_layer` can call.
        mixing: Whether to mix channels between steps.
        precision: The conditioners' matmul precision; see `Coupling`.
        dtype: The type that conditioners compute in; see `Coupling`.

    Example:
        >>> import gnf_jax as gj
        >>> graph = gj.graph.complete_graph([[0.0, 0.0], [0.0, 0.0]])
        >>> flow = GraphFlow(num_steps=2)
        >>> params = flow.init(jax.random.key(0), graph)
        >>> print(f"{flow.apply(params, graph, method='log_prob')[0]:.3f}")  # -2 log 2π
        -3.676
    """

    coupling: Literal["additive", "affine", "spline"] = "affine"
    conditioner: nn.Module = Block()
    mixing: bool = True
    precision: str = "highest"
    dtype: Any = None

    def bijections(self) -> Sequence[Bijection]:
        couplings = coupling_pair(
            self.coupling,
            conditioner=unbound(self.conditioner),
            precision=self.precision,
            dtype=self.dtype,
        )
        mixing = [ChannelMixing(parent=None)] if self.mixing else []
        return [ActNorm(parent=None), *mixing, *couplings]

    def log_prob(self, graph: GraphsTuple, layout: Layout | None = None) -> Float[Array, "graphs"]:
        """Return each graph's exact log-density, in nats; zero for padding graphs."""
        layout = layout or plain_layout(graph)
        noise, log_det = self.forward_and_log_det(graph, layout)
        return layout.pool(jax.scipy.stats.norm.logpdf(noise.nodes).sum(1)) + log_det

    def sample(
        self, key: PRNGKeyArray, graph: GraphsTuple, layout: Layout | None = None
    ) -> GraphsTuple:
        """Return the graph with node features drawn from the flow. It need have none before."""
        mean = self.variables["params"]["ActNorm_0"]["mean"]
        if layout is not None:
            num_nodes = layout.num_nodes
        else:
            num_nodes = int(graph.n_node.sum()) if graph.nodes is None else len(graph.nodes)
        noise = jax.random.normal(key, (num_nodes, mean.shape[-1]), mean.dtype)
        return self.inverse_and_log_det(graph._replace(nodes=noise), layout)[0]
