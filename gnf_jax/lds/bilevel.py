"""LDS as an `init`/`step` algorithm: one step is one update of the edge probabilities."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from gnf_jax.errors import InputError, TrainingError
from gnf_jax.lds.adjacency import Adjacency
from gnf_jax.lds.hypergradient import hypergradient
from gnf_jax.lds.prediction import average
from gnf_jax.lds.problem import Problem
from gnf_jax.lds.sampling import default_capacity, sample_graphs
from gnf_jax.training import Algorithm, Result, Status
from gnf_jax.training.algorithm import Info

# An inner loss counts as progress when it is this much below the episode's best.
_GAIN = 1e-3


class Episode(NamedTuple):
    """One training of the inner model from fresh weights."""

    params: Any
    optimizer_state: optax.OptState
    best_loss: Float[Array, ""]
    stale_steps: Int[Array, ""]
    steps: Int[Array, ""]


class LDSState(NamedTuple):
    """The learned graph (the paper's θ, one value per slot of `Pairs`) and the current episode."""

    edge_probs: Float[Array, "slots"]
    outer_state: optax.OptState
    episode: Episode

    @property
    def params(self) -> Any:
        return self.episode.params


def algorithm(
    model: nn.Module,
    inner_optimizer: optax.GradientTransformation,
    outer_optimizer: optax.GradientTransformation,
    *,
    penalty_fn: Callable[[Any], Any] = lambda params: 0.0,
    inner_steps: int = 5,
    episode_patience: int = 20,
    episode_steps: int = 400,
    num_samples: int = 16,
    headroom: int = 1,
) -> Algorithm:
    """Return LDS, to be run on a `Problem`. The end of each episode is scored.

    Each step trains the model on the inner labels for `inner_steps` sampled graphs, differentiates
    the outer labels' loss through that training, steps the probabilities and clips them to
    [0, 1]. The score is the accuracy on the stopping labels, with ties broken by their loss.

    Args:
        model: A Flax module `(features, adjacency) -> logits` that uses the graph only through
            `propagate` and `adjacency.degrees`.
        inner_optimizer: For the model's weights.
        outer_optimizer: For the edge probabilities.
        penalty_fn: Of the model's variables; added to the inner loss.
        inner_steps: The paper's τ.
        episode_patience: Restart the weights after this many inner steps without a 0.1% gain.
        episode_steps: Or after this many inner steps in all.
        num_samples: How many sampled graphs a score averages over.
        headroom: Multiplies the room for sampled edges. `fit` and `study` raise it when needed;
            inside `jit` or `vmap` they cannot.
    """
    again = functools.partial(algorithm, **locals())  # first, while those are just the arguments
    if min(inner_steps, episode_patience, episode_steps, num_samples, headroom) < 1:
        raise InputError("LDS's step counts, sample count and headroom must all be at least 1.")

    def capacity(problem: Problem) -> int:
        slots = problem.pairs.num_listed + problem.pairs.owned.size
        return min(headroom * default_capacity(problem.pairs), slots)

    def fresh_episode(key: PRNGKeyArray, problem: Problem) -> Episode:
        params = model.init(key, problem.features, Adjacency.empty(problem.pairs.num_nodes))
        params = optax.tree.cast(params, float)
        zero = jnp.zeros((), jnp.int32)
        return Episode(
            params, inner_optimizer.init(params), jnp.full((), jnp.inf, float), zero, zero
        )

    def is_over(episode: Episode) -> Bool[Array, ""]:
        return (episode.stale_steps >= episode_patience) | (episode.steps >= episode_steps)

    def init(key: PRNGKeyArray, problem: Problem) -> LDSState:
        pairs = problem.pairs
        edge_probs = jnp.concatenate([jnp.ones(pairs.num_listed), jnp.zeros(pairs.owned.size)])
        return LDSState(edge_probs, outer_optimizer.init(edge_probs), fresh_episode(key, problem))

    def step(key: PRNGKeyArray, state: LDSState, problem: Problem) -> tuple[LDSState, Info]:
        restart_key, sample_key, dropout_key = jax.random.split(key, 3)
        episode = optax.tree.where(
            is_over(state.episode), fresh_episode(restart_key, problem), state.episode
        )
        graphs, overflow = sample_graphs(
            sample_key, problem.pairs, state.edge_probs, inner_steps + 1, capacity(problem)
        )
        factors, unrolled = hypergradient(
            model,
            inner_optimizer,
            penalty_fn,
            episode.params,
            episode.optimizer_state,
            problem,
            graphs,
            dropout_key,
        )
        gradient = problem.pairs.symmetric_product(*factors)
        updates, outer_state = outer_optimizer.update(gradient, state.outer_state, state.edge_probs)
        edge_probs = jnp.clip(state.edge_probs + updates, 0, 1)

        best_loss, stale_steps = episode.best_loss, episode.stale_steps
        for loss in unrolled.inner_losses:
            gained = loss < (1 - _GAIN) * best_loss
            best_loss = jnp.where(gained, loss, best_loss)
            stale_steps = jnp.where(gained, 0, stale_steps + 1)
        episode = Episode(
            unrolled.params,
            unrolled.optimizer_state,
            best_loss,
            stale_steps,
            episode.steps + inner_steps,
        )
        return LDSState(edge_probs, outer_state, episode), {
            "loss": unrolled.outer_loss,
            "inner_loss": unrolled.inner_losses[-1],
            "sampled_edges": graphs.degrees.sum(1).mean() / 2,
            "hypergradient": jnp.abs(gradient).max(),
            "score_now": is_over(episode),
            "overflow": overflow,
        }

    def score(key: PRNGKeyArray, state: LDSState, problem: Problem) -> tuple[Array, Array]:
        room = inner_steps + 1, capacity(problem)
        probs, overflow = average(
            model, state.params, state.edge_probs, problem, key, num_samples, *room
        )
        nodes, labels = problem.stopping
        accuracy = jnp.mean(probs[nodes].argmax(1) == labels)
        # Less than one node's worth, so that it only breaks ties.
        doubt = -jnp.expm1(jnp.log(probs[nodes, labels]).mean()) / (10 * len(nodes))
        return accuracy - doubt, overflow

    return Algorithm(
        init, step, score, enlarge=lambda: again(headroom=2 * headroom), diagnose=_diagnose
    )


def _diagnose(result: Result) -> None:
    if result.status == Status.DIVERGED and result.steps == 0:
        raise TrainingError(
            "The first loss or hypergradient is NaN or infinite. The inner model and optimiser "
            "need finite derivatives, which √0 has not: give Adam an eps_root, for example."
        )
    if not np.any(result.history["hypergradient"]):
        raise TrainingError(
            "Every hypergradient is zero, so no graph was learned. The inner model's logits must "
            "depend on what gj.lds.propagate returns, with no stop_gradient between them."
        )
