"""A deep supervised GNN whose gradients take constant memory."""

from typing import Any, Literal

import flax.linen as nn
import jax
from jaxtyping import Array, ArrayLike
from jraph import GraphsTuple

from gnf_jax.errors import InputError
from gnf_jax.flows.couplings import coupling_pair
from gnf_jax.flows.stack import Reversible, Stack, unbound
from gnf_jax.graph import Layout, SparseMatrix, plain_layout
from gnf_jax.nn import MLP, Diffusion, Dropout, Linear


class GRevNet(nn.Module):
    """A linear encoder, reversible message-passing steps, and a head (Liu et al., 2019).

    With additive coupling, each step is

        H⁰ ← H⁰ + (gain / num_steps) F(H¹)
        H¹ ← H¹ + (gain / num_steps) G(H⁰)

    so more steps refine the same total change, and the stack inverts as well at 1,000 steps as
    at 4. Dropout is on when `apply` is given a "dropout" key.

    Attributes:
        num_outputs: How many classes, labels or regression targets.
        num_steps: The depth; each step passes messages twice.
        width: The hidden width, of which the conditioners see half.
        conditioner: F and G: any Flax module that `gj.nn.call_layer` can call. By default
            `gj.nn.Diffusion`, which suits node labels that follow the edges.
        project: Whether a zero-initialised linear layer follows a conditioner that you pass.
            Without it, the conditioner must itself return half the width.
        coupling: The elementwise transform.
        gain: See above; for additive coupling only.
        readout: None for an output per node; "mean" or "sum" for one per graph.
        dropout: The rate on the input features, and before the head.
        shared: Whether every step uses the same weights.
        reversible: Whether gradients take constant memory; see `gj.flows.Stack`.
        precision: The conditioners' matmul precision; see `gj.flows.Coupling`.
        dtype: The type that conditioners compute in; see `gj.flows.Coupling`.
    """

    num_outputs: int
    num_steps: int = 8
    width: int = 64
    conditioner: nn.Module | None = None
    project: bool = True
    coupling: Literal["additive", "affine", "spline"] = "additive"
    gain: ArrayLike = 4.0
    readout: Literal["mean", "sum"] | None = None
    dropout: ArrayLike = 0.0
    shared: bool = False
    reversible: Reversible = True
    precision: str = "highest"
    dtype: Any = None

    def setup(self) -> None:
        if self.readout not in (None, "mean", "sum"):
            raise InputError(f"readout must be None, 'mean' or 'sum'; got {self.readout!r}.")
        self.drop = Dropout(self.dropout)
        self.encoder = Linear(self.width)
        self.stack = self._make_stack()
        self.head = (
            MLP((self.width, self.num_outputs)) if self.readout else Linear(self.num_outputs)
        )

    def __call__(self, graph: GraphsTuple, layout: Layout | None = None) -> Array:
        """Return a row of logits or values per node or, with a readout, per graph."""
        graph, layout = self._encode(graph, layout)
        h = self.stack(graph, layout)[0].nodes
        if self.conditioner is None and self.coupling == "additive":
            h /= (1 + self.gain / self.num_steps) ** self.num_steps  # what smoothing alone adds
        outputs = self.head(self.drop(jax.nn.relu(h)))
        return layout.pool(outputs, self.readout) if self.readout else layout.mask_nodes(outputs)

    def drift(self, graph: GraphsTuple, layout: Layout | None = None) -> Array:
        """Return the relative error, in norm, of running the steps forward and back."""
        return self.stack.drift(*self._encode(graph, layout))

    def _encode(self, graph: GraphsTuple, layout: Layout | None) -> tuple[GraphsTuple, Layout]:
        if graph.nodes is None:
            raise InputError("A GRevNet needs node features; with none, use a column of ones.")
        layout = layout or plain_layout(graph)
        x = graph.nodes if isinstance(graph.nodes, SparseMatrix) else layout.mask_nodes(graph.nodes)
        return graph._replace(nodes=self.encoder(self.drop(x))), layout

    @nn.nowrap
    def _make_stack(self) -> Stack:
        additive = self.coupling == "additive"
        default = self.conditioner is None
        step = coupling_pair(
            self.coupling,
            conditioner=Diffusion(parent=None) if default else unbound(self.conditioner),
            project=(not additive or self.width % 2 == 1) if default else self.project,
            precision=self.precision,
            dtype=self.dtype,
            **({"scale": self.gain / self.num_steps} if additive else {}),
        )
        options: dict[str, Any] = {"shared": self.shared, "reversible": self.reversible}
        return Stack(num_steps=self.num_steps, step=step, **options)
