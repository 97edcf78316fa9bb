"""The default generator: an encoder, a flow as the prior, and a decoder in rounds."""

from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray
from jraph import GraphsTuple

from gnf_jax.flows import Bijection, GraphFlow, MedianScaling
from gnf_jax.generation.counts import EdgeCounter, EdgeCounts
from gnf_jax.generation.decoder import RoundDecoder, with_ranks
from gnf_jax.generation.exchange import Nodes
from gnf_jax.generation.matrices import Matrices
from gnf_jax.generation.posterior import Posterior, SpectralEncoder
from gnf_jax.generation.rounds import DecodeFn, one_round_loss, unroll
from gnf_jax.generation.spectra import NUM_DRAWS
from gnf_jax.graph import DenseLayout
from gnf_jax.nn import Block
from gnf_jax.training import Algorithm, descent

_NOISE_WIDTH = 2
# How often training hides a graph's class, so that the model also works without one.
_CLASS_DROPOUT = 0.25
# In nats per node: about the noise of a score, within which longer training gives better samples.
_TOLERANCE = 0.05


class SetFlow(GraphFlow):
    """A `GraphFlow` whose steps can also constrain the median of a set."""

    def bijections(self) -> Sequence[Bijection]:
        return [*super().bijections(), MedianScaling(parent=None)]


class GraphVAE(nn.Module):
    """A distribution over labelled graphs, given their size and, optionally, their class.

        log p(G) ≥ log p(m) + E_q(Z|G) [log p(G | Z, m) + log p(Z | m) − log q(Z | G)]

    m is the number of edges. Z holds a latent per node, and its prior is a `GraphFlow` over them
    as a set. G is an adjacency matrix in one order of its nodes, and all orders are equally likely.
    The methods take a dense batch of graphs from `prepare`, and return a row per graph, padding
    included.

    Attributes:
        latent_width: The dimension of a node's latent.
        width: The hidden width; a multiple of 4.
        num_layers: Message-passing layers in the encoder, and in the decoder.
        flow_steps: The flow's depth; 0 gives a plain Gaussian.
        num_rounds: In how many rounds the decoder decides a graph.
        node_labels: How many labels nodes can have.
        edge_labels: How many edges can.
        classes: How many classes of graph there are.
    """

    latent_width: int = 4
    width: int = 48
    num_layers: int = 2
    flow_steps: int = 2
    num_rounds: int = 24
    node_labels: int = 1
    edge_labels: int = 1
    classes: int = 0

    def setup(self) -> None:
        self.counter = EdgeCounter()
        self.encoder = SpectralEncoder(self.latent_width, self.width, self.num_layers)
        self.decoder = RoundDecoder(self.width, self.num_layers, self.node_labels, self.edge_labels)
        # Batches this small need little memory, and storing activations is faster than rebuilding.
        conditioner = Block(self.width // 2, num_heads=2, parent=None)
        self.prior = SetFlow(
            self.flow_steps, reversible=False, coupling="spline", conditioner=conditioner
        )

    def __call__(self, key: PRNGKeyArray, graph: GraphsTuple, layout: DenseLayout) -> Any:
        """Return cheap, unbiased estimates of each graph's -log p(G, m | Z) and KL(q ‖ p)."""
        latent_key, round_key = jax.random.split(key)
        latents, divergence = self._infer(latent_key, graph, layout)
        decode_fn, truth = self._decode_fn(latents, graph, layout), Matrices.of(graph, layout)
        loss = one_round_loss(round_key, decode_fn, truth, self.num_rounds)
        return loss - self._edge_counts(graph).log_prob(graph.n_edge // 2), divergence

    def bound(self, key: PRNGKeyArray, graph: GraphsTuple, layout: DenseLayout) -> Array:
        """Return one draw of each graph's lower bound on log p(G), summing every round."""
        latent_key, round_key = jax.random.split(key)
        latents, divergence = self._infer(latent_key, graph, layout)
        decode_fn, truth = self._decode_fn(latents, graph, layout), Matrices.of(graph, layout)
        _, log_prob = unroll(round_key, decode_fn, truth.real, self.num_rounds, truth=truth)
        return self._edge_counts(graph).log_prob(graph.n_edge // 2) + log_prob - divergence

    def encode(self, key: PRNGKeyArray, graph: GraphsTuple, layout: DenseLayout) -> Array:
        """Return the mean latents, in a row per node."""
        return layout.from_slots(self._posterior(key, graph, layout)[0])

    def sample(self, key: PRNGKeyArray, graph: GraphsTuple, layout: DenseLayout) -> Array:
        """Draw graphs, as `Matrices.merged`. Only the batch's sizes and classes are used."""
        count_key, latent_key, round_key = jax.random.split(key, 3)
        graph = graph._replace(n_edge=2 * self._edge_counts(graph).sample(count_key))
        latents = jax.random.normal(latent_key, (layout.num_nodes, self.latent_width))
        if self.flow_steps:
            latents = self.prior.inverse_and_log_det(*self._as_set(latents, graph, layout))[0].nodes
        decode_fn = self._decode_fn(layout.to_slots(latents), graph, layout)
        return unroll(round_key, decode_fn, layout.slot_mask, self.num_rounds)[0].merged()

    def reconstruct(self, key: PRNGKeyArray, graph: GraphsTuple, layout: DenseLayout) -> Array:
        """Decode the mean latents, making the likeliest choices in every round."""
        latent_key, round_key = jax.random.split(key)
        decode_fn = self._decode_fn(self._posterior(latent_key, graph, layout)[0], graph, layout)
        decided, _ = unroll(round_key, decode_fn, layout.slot_mask, self.num_rounds, temperature=0)
        return decided.merged()

    def _posterior(self, key: PRNGKeyArray, graph: GraphsTuple, layout: DenseLayout) -> Posterior:
        """Return q(Z | G), for one draw of the modes and of noise that breaks symmetries."""
        draw_key, sign_key, noise_key = jax.random.split(key, 3)
        graphs = Matrices.of(graph, layout)
        draw = jax.random.randint(draw_key, (), 0, NUM_DRAWS)
        modes = layout.to_slots(graph.nodes["modes"][:, draw])
        modes *= jax.random.rademacher(sign_key, modes[:, :1].shape)
        noise = jax.random.normal(noise_key, (*graphs.real.shape, _NOISE_WIDTH))
        described = graphs.describe(self.node_labels, self.edge_labels)
        return self.encoder(graphs, modes, noise, described, self._context(graph)[:, None])

    def _infer(
        self, key: PRNGKeyArray, graph: GraphsTuple, layout: DenseLayout
    ) -> tuple[Nodes, Float[Array, "graphs"]]:
        encoder_key, noise_key = jax.random.split(key)
        posterior = self._posterior(encoder_key, graph, layout)
        latents, log_q = posterior.sample(noise_key, layout.slot_mask)
        flat = layout.from_slots(latents)
        if self.flow_steps:
            log_p = self.prior.log_prob(*self._as_set(flat, graph, layout))
        else:
            log_p = layout.pool(jax.scipy.stats.norm.logpdf(flat).sum(1))
        return latents, log_q - log_p

    def _decode_fn(self, latents: Nodes, graph: GraphsTuple, layout: DenseLayout) -> DecodeFn:
        context, total = self._context(graph)[:, None], graph.n_edge // 2
        latents = with_ranks(latents, layout.slot_mask)
        return lambda known, queries: self.decoder(known, latents, context, total, queries)

    def _as_set(self, latents: Array, graph: GraphsTuple, layout: DenseLayout) -> tuple[Any, Any]:
        graph = graph._replace(nodes=latents, edges=None, globals=self._context(graph))
        return graph, layout.complete()

    def _edge_counts(self, graph: GraphsTuple) -> EdgeCounts:
        return self.counter(graph.n_node, self._size_and_class(graph))

    def _context(self, graph: GraphsTuple) -> Float[Array, "graphs width"]:
        degree = jnp.log1p(graph.n_edge / jnp.maximum(graph.n_node, 1))[:, None] - 1.5
        return jnp.hstack([self._size_and_class(graph), 2 * degree])

    def _size_and_class(self, graph: GraphsTuple) -> Float[Array, "graphs width"]:
        size = jnp.log1p(graph.n_node)[:, None] - 3
        return jnp.hstack([2 * size, jax.nn.one_hot(graph.globals, self.classes)])


def vae_algorithm(
    model: GraphVAE,
    optimizer: optax.GradientTransformation,
    *,
    warmup_steps: int,
    kl_weight: ArrayLike = 0.7,
) -> Algorithm:
    """Return the algorithm that minimises, and selects by, cross-entropy + weighted KL per node.

    Its data is a `Split` of `gj.make_batches(graphs, dense=True)`, for graphs from `prepare`.

    Args:
        model: The model.
        optimizer: Any Optax optimiser.
        warmup_steps: The KL term's weight rises from 0 over this many steps, so that the decoder
            learns to use the latents before they cost anything.
        kl_weight: Its final value. At 1 the loss is minus the bound, but the latents may then fall
            out of use, and with them what only they can hold, such as communities of equal size.
    """

    def loss_fn(params: Any, key: PRNGKeyArray, batch: Any, weight: Any = kl_weight) -> Any:
        class_key, model_key = jax.random.split(key)
        graph, layout = _without_padding_graph(*batch)
        drop = jax.random.bernoulli(class_key, _CLASS_DROPOUT, graph.globals.shape)
        graph = graph._replace(globals=jnp.where(drop, -1, graph.globals))
        cross_entropy, divergence = model.apply(params, model_key, graph, layout)
        # The value has the final weight throughout, so that the warm-up does not look like decline.
        divergence = weight * divergence + jax.lax.stop_gradient((kl_weight - weight) * divergence)
        return (cross_entropy + divergence).sum(), layout.node_mask.sum()

    return descent(
        lambda key, batch: model.init(key, key, *batch),
        loss_fn,
        optimizer,
        loss_fn,
        schedule=optax.linear_schedule(0.0, kl_weight, max(warmup_steps, 1)),
        tolerance=_TOLERANCE,
    )


def _without_padding_graph(graph: GraphsTuple, layout: DenseLayout) -> tuple[Any, Any]:
    """Drop a padded batch's last row of slots, which is empty but costs as much as any other."""
    if not layout.padded:
        return graph, layout
    rows = {name: getattr(layout, name)[:-1] for name in ("graph_mask", "adjacency", "slot_node")}
    counts = {name: getattr(graph, name)[:-1] for name in ("globals", "n_node", "n_edge")}
    return graph._replace(**counts), layout.replace(**rows)
