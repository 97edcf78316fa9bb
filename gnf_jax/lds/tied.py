"""LDS with tied edge probabilities: a few shared weights in place of one parameter per pair.

A free θ gets a gradient only near the outer labels, and mostly memorises them. Here

    θᵢⱼ = 1 - Πₛ (1 - sigmoid(wₛ · cluesᵢⱼ))

over the sources s that propose the pair, such as nearest neighbours and a given graph. What the
held-out labels teach about their own edges then holds for every edge.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from gnf_jax.graph import index_pairs
from gnf_jax.graph.kernels import EdgeIndex, pick, row_sums
from gnf_jax.lds.spreading import Blend, blend_logits, mix
from gnf_jax.training import Algorithm
from gnf_jax.training.algorithm import Info

# Added to the right class's probability, so that one wrong label cannot dominate the loss.
_DOUBT = 0.02


class Candidates(NamedTuple):
    """The pairs that may be edges. Padding pairs join the node past the last to itself.

    Attributes:
        ends: Each pair's two nodes.
        clues: What each source knows of each pair.
        proposed: Which sources propose each pair.
        edges: Both directions of every pair.
        pair: The pair behind each edge.
    """

    ends: Int[Array, "2 pairs"]
    clues: Float[Array, "sources clues pairs"]
    proposed: Bool[Array, "sources pairs"]
    edges: EdgeIndex
    pair: Int[Array, "edges"]

    @classmethod
    def of(cls, ends: Any, clues: Any, proposed: Any, num_nodes: int) -> "Candidates":
        return cls(*jax.device_put((ends, clues, proposed)), *_index(*ends, num_nodes))


_index = jax.jit(index_pairs, static_argnums=2)


class Ties(NamedTuple):
    """Each source's weights: for its clues, for the experts agreeing on both ends, and a bias."""

    clues: Float[Array, "sources clues"]
    agreement: Float[Array, "sources"]
    bias: Float[Array, "sources"]


class TiedParams(NamedTuple):
    ties: Ties
    blend: Blend


class TiedProblem(NamedTuple):
    """What `tied_algorithm` trains on.

    Attributes:
        candidates: The pairs.
        labels: One-hot labels, and zeros for unlabelled rows. A class with none is padding.
        folds: The fold in which each row's label is held out, or -1.
        scores: The experts' scores without each fold's labels and, last, with all labels.
        start: Where training starts.
        prior: What it is pulled towards.
        stiffness: How hard, as the precision of a Gaussian prior, for each field.
    """

    candidates: Candidates
    labels: Float[Array, "nodes classes"]
    folds: Int[Array, "nodes"]
    scores: Float[Array, "folds+1 experts nodes classes"]
    start: TiedParams
    prior: TiedParams
    stiffness: TiedParams

    @property
    def num_folds(self) -> int:
        return len(self.scores) - 1

    @property
    def num_held_out(self) -> Array:
        return jnp.maximum((self.folds >= 0).sum(), 1)

    def held_out_loss(self, probs: Float[Array, "nodes classes"], fold: Any) -> Array:
        """Return a fold's loss, scaled so that the folds' mean is the mean over their labels."""
        losses = -jnp.log(((probs * self.labels).sum(1) + _DOUBT) / (1 + _DOUBT))
        return jnp.where(self.folds == fold, losses, 0).sum() * self.num_folds / self.num_held_out


class TiedState(NamedTuple):
    params: TiedParams
    optimizer_state: optax.OptState
    steps: Int[Array, ""]


def tied_edge_probs(
    ties: Ties, candidates: Candidates, scores: Float[Array, "experts nodes classes"]
) -> Float[Array, "pairs"]:
    """Return each pair's probability."""
    probs = jax.nn.softmax(mix(jnp.full(len(scores), 0.5), scores))
    first, second = (pick(probs, end) for end in candidates.ends)
    agreement = 3 * (row_sums(first * second) - 0.5)  # about the spread of the other clues
    hazard = jnp.zeros_like(agreement)
    for source, (weights, trust, bias) in enumerate(zip(*ties, strict=True)):
        logits = mix(weights, candidates.clues[source]) + trust * agreement + bias
        hazard += jnp.where(candidates.proposed[source], jax.nn.softplus(logits), 0)
    return -jnp.expm1(-hazard)


def tied_predict(
    params: TiedParams, problem: TiedProblem, fold: Any, tolerance: float = 1e-3
) -> tuple[Float[Array, "nodes classes"], Float[Array, "pairs"]]:
    """Return class and edge probabilities without a fold's labels; past the last fold, with all.

    The model runs on the expected graph, not on samples of it.
    """
    candidates, scores = problem.candidates, problem.scores[fold]
    real = problem.labels.any(0)
    edge_probs = tied_edge_probs(params.ties, candidates, jnp.where(real, scores, -1e9))
    shown = jnp.where((problem.folds == fold)[:, None], 0, problem.labels)
    weights = pick(edge_probs, candidates.pair)
    logits = blend_logits(params.blend, candidates.edges, weights, scores, shown, tolerance)
    return jax.nn.softmax(logits, where=real), edge_probs


def tied_algorithm(optimizer: optax.GradientTransformation, learn_graph: bool = True) -> Algorithm:
    """Return tied LDS, to be run on a `TiedProblem`. Each step holds out the next fold.

    The inner problems, the experts and the spreading, are solved without that fold's labels. The
    outer step descends the fold's loss in the ties and the blend, or only the blend if not
    `learn_graph`.
    """

    def init(key: PRNGKeyArray, problem: TiedProblem) -> TiedState:
        return TiedState(problem.start, optimizer.init(problem.start), jnp.zeros((), jnp.int32))

    def step(key: PRNGKeyArray, state: TiedState, problem: TiedProblem) -> tuple[TiedState, Info]:
        fold = state.steps % problem.num_folds

        def objective(params: TiedParams) -> tuple[Array, Info]:
            if not learn_graph:
                params = params._replace(ties=jax.lax.stop_gradient(params.ties))
            probs, edge_probs = tied_predict(params, problem, fold)
            loss = problem.held_out_loss(probs, fold)
            strains = jax.tree.map(
                lambda x, centre, stiffness: stiffness * (x - centre) ** 2 / 2,
                *(params, problem.prior, problem.stiffness),
            )
            penalty = optax.tree.sum(strains) / problem.num_held_out
            return loss + penalty, {"loss": loss, "expected_edges": edge_probs.sum()}

        gradients, info = jax.grad(objective, has_aux=True)(state.params)
        updates, optimizer_state = optimizer.update(gradients, state.optimizer_state, state.params)
        params = optax.apply_updates(state.params, updates)
        return TiedState(params, optimizer_state, state.steps + 1), info

    return Algorithm(init, step)
