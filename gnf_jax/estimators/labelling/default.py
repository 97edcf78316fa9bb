"""The default preset: rounds of tied LDS, each with a metric learned from the last one's labels."""

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import scipy.sparse
from sklearn.preprocessing import normalize

from gnf_jax import lds
from gnf_jax.estimators.common import Runner
from gnf_jax.estimators.labelling import experts, priors, views
from gnf_jax.estimators.labelling.candidates import View, propose
from gnf_jax.estimators.labelling.labels import deal, spare_rows
from gnf_jax.estimators.labelling.outcome import Outcome
from gnf_jax.graph import bucket_size
from gnf_jax.graph.convert import mirrored
from gnf_jax.graph.kernels import pick
from gnf_jax.lds.spreading import normalize_edges, vote_shares
from gnf_jax.training import Algorithm, Result

ROUNDS, FOLDS, STEPS_PER_ROUND = 3, 5, 20
# Probabilities times this are about the size of logits.
_SCORE_SCALE = 3


class _Prediction(NamedTuple):
    """Class probabilities without each fold and then with all labels, the graph, and the loss."""

    probs: np.ndarray
    graph: scipy.sparse.csr_array
    loss: float


@dataclasses.dataclass
class TiedRecipe:
    """Prepares what does not depend on the labels, so that it can train on several sets of them.

    Attributes:
        rows: The original view.
        reduction: What `views.reduction` returns for it.
        given: The user's graph as a symmetric 0/1 matrix, or None.
        neighbours: How many each view proposes for a row.
        learn_graph: Whether to learn the ties and the graph's metric.
        max_steps: The most outer steps, over all rounds.
    """

    rows: Any
    reduction: np.ndarray
    given: Any
    neighbours: int
    learn_graph: bool
    max_steps: int

    def __post_init__(self) -> None:
        self.size, self.wide = self.rows.shape[0], views.is_wide(self.rows)
        # Padded, so that the rounds, the verdict's fits and all small tables share a compilation.
        self.nodes = bucket_size(self.size, 8, least=256)
        given = 0 if self.given is None else self.given.nnz // 2
        self.capacity = bucket_size(2 * self.neighbours * self.nodes + given, 8, least=8192)

        self.original = View.of(self.rows, self.neighbours)
        self.reduced = views.project(self.rows, self.reduction)
        self.start = self._propose(self.reduced if self.wide else None)

    def train(self, labels: np.ndarray, runner: Runner) -> Outcome:
        """Label every row."""
        one_hot = (labels[:, None] == np.arange(labels.max() + 1)).astype(np.float32)
        folds: Any = np.full(self.nodes, -1, np.int32)
        parts = deal(spare_rows(labels), labels, FOLDS, np.random.default_rng(runner.seed))
        for fold, rows in enumerate(parts):
            folds[rows] = fold
        shown = (labels >= 0) & (folds[: self.size] != np.arange(FOLDS + 1)[:, None])

        padded = self._padded(one_hot)
        real = np.s_[:, : self.size, : one_hot.shape[1]]
        regions = np.asarray(_regions(self.start, padded, folds))[real]

        def stack(*scores: np.ndarray) -> Any:
            return self._padded(_SCORE_SCALE * np.stack([*scores, regions], 1, dtype=np.float32))

        def predict(params: lds.TiedParams, problem: lds.TiedProblem) -> _Prediction:
            probs, edge_probs, loss = jax.device_get(_predict(params, problem))
            probs = np.where(shown[..., None], one_hot, probs[real])
            return _Prediction(probs, self._matrix(problem.candidates, edge_probs), loss)

        linear = experts.kernel_ridge(self.rows, "linear", one_hot, shown)
        scores = stack(linear, experts.kernel_ridge(self.reduced, "rbf", one_hot, shown), linear)
        choices = priors.priors(self.wide, self.given is not None)
        stiffness = priors.stiffness(self.given is not None)
        problem = lds.TiedProblem(
            self.start, padded, folds, scores, choices[0], choices[0], stiffness
        )
        trials = [predict(prior, problem) for prior in choices[: None if self.learn_graph else 1]]
        prior = choices[np.argmin([trial.loss for trial in trials])]
        problem = problem._replace(start=prior, prior=prior)

        steps = min(STEPS_PER_ROUND, max(self.max_steps // ROUNDS, 1))
        algorithm, results = _algorithm(steps, self.learn_graph), []
        for number in range(1, ROUNDS + 1):
            name = f"round {number} of {ROUNDS}"
            results.append(runner.fit(name, algorithm, problem, steps=steps, chunk_steps=FOLDS))
            params = jax.device_get(results[-1].state.params)
            probs, graph, _ = predict(params, problem)
            if number == ROUNDS:
                break
            metric = views.discriminant(self.reduced, probs[-1])
            points = views.project(self.rows, self.reduction @ metric)
            smooth = experts.kernel_ridge(_smoothed(points, graph), "rbf", one_hot, shown)
            # Each fold teaches itself, from labels that were spread without its own.
            taught = [experts.centroids(self.rows if self.wide else points, p)[0] for p in probs]
            problem = problem._replace(scores=stack(linear, smooth, np.stack(taught)), start=params)
            if self.learn_graph:
                runner.announce("finding neighbours in the learned metric")
                problem = problem._replace(candidates=self._propose(points))

        start = trials[0].graph
        facts = {"start_pairs": start.nnz // 2, "candidate_pairs": graph.nnz // 2}
        return Outcome(probs[-1], start, graph, params, results, _history(results), facts)

    def _propose(self, points: np.ndarray | None) -> lds.Candidates:
        second = self.original if points is None else View.of(points, self.neighbours)
        return propose([self.original, second], self.given, self.nodes, self.capacity)

    def _padded(self, array: np.ndarray) -> Any:
        padding = (0, self.nodes - self.size), (0, -array.shape[-1] % 4)
        return jax.device_put(np.pad(array, [*[(0, 0)] * (array.ndim - 2), *padding]))

    def _matrix(self, candidates: lds.Candidates, edge_probs: np.ndarray) -> scipy.sparse.csr_array:
        kept = edge_probs > 0
        return mirrored(edge_probs[kept], np.asarray(candidates.ends)[:, kept], self.size)


@functools.cache
def _algorithm(steps: int, learn_graph: bool) -> Algorithm:
    optimizer = optax.adam(optax.linear_schedule(0.12, 0, steps), b1=0.8, b2=0.95)
    return lds.tied_algorithm(optimizer, learn_graph)


@jax.jit
def _predict(params: lds.TiedParams, problem: lds.TiedProblem) -> tuple[Any, Any, Any]:
    def without(fold: Any) -> tuple[Any, Any, Any]:
        probs, edge_probs = lds.tied_predict(params, problem, fold)
        return probs, edge_probs, problem.held_out_loss(probs, fold)

    probs, edge_probs, losses = jax.lax.map(without, jnp.arange(FOLDS + 1))
    return probs, edge_probs[-1], losses.sum()


@jax.jit
def _regions(candidates: lds.Candidates, labels: Any, folds: Any) -> Any:
    """Spread each fold's labels, with equal mass per class, as far as the neighbours reach.

    The squared shares are small and even in a well-connected graph, and decisive in one of separate
    clusters, even long and curved ones. A solve this long would be too slow at every outer step.
    """
    closeness = jax.nn.sigmoid(-candidates.clues[0, 1]) * candidates.proposed[0]
    weights, _ = normalize_edges(candidates.edges, pick(closeness, candidates.pair), 1e-3)

    def without(fold: Any) -> Any:
        shown = jnp.where((folds == fold)[:, None], 0, labels)
        return vote_shares(candidates.edges, weights, shown / (shown.sum(0) + 1e-9), 0.998) ** 2

    return jax.lax.map(without, jnp.arange(FOLDS + 1))


def _history(results: list[Result]) -> dict[str, np.ndarray]:
    names = "expected_edges", "loss"
    return {name: np.concatenate([result.history[name] for result in results]) for name in names}


def _smoothed(points: np.ndarray, graph: scipy.sparse.csr_array) -> np.ndarray:
    """Average over two hops, as a GCN would."""
    loops = scipy.sparse.eye_array(len(points), dtype=np.float32) * (graph.sum(1).mean() / 5 + 1e-9)
    walk = normalize(graph + loops, "l1")
    return walk @ (walk @ points)
