"""The LDS paper's experiments, with its settings. FMA is missing: its features are not public."""

import functools
import itertools
from typing import Any

import jax
import numpy as np
import scipy.sparse
from sklearn.preprocessing import StandardScaler, normalize

import gnf_jax as gj
from benchmarks.tasks import EDGES, SMALL, Task, make_task, seeds
from benchmarks.timing import Cases, Row, saved_rows
from gnf_jax.estimators.labelling.labels import deal

TASKS = (
    *SMALL,
    "20news",
    *(f"{name}, {edges}" for name in ("cora", "citeseer") for edges in EDGES),
)
_algorithm = functools.cache(gj.lds.paper_algorithm)


def accuracy() -> Cases:
    for name in TASKS:
        for seed in seeds(name):
            for suffix, settings in _searches(name).items():
                yield (
                    f"{name} seed {seed}{suffix}",
                    functools.partial(_search, name, seed, settings),
                )
    for name in TASKS:
        yield f"{name} mean", functools.partial(_mean, name)


def learned_graph() -> Cases:
    for inner_steps in (1, 5, 20):
        yield f"tau {inner_steps}", functools.partial(_describe, inner_steps)


def _searches(name: str) -> dict[str, list[Any]]:
    """Return groups of (k, metric, outer rate). As in the paper, the stopping score picks one."""
    if name in SMALL:
        starts = list(itertools.product((10, 20), ("cosine", "euclidean")))
        rates = {"": 1.0, ", outer rate 0.1": 0.1}
        return {suffix: [(*start, rate) for start in starts] for suffix, rate in rates.items()}
    wider = {", k 20": [(20, "cosine", 1.0)], ", outer rate 0.1": [(10, "cosine", 0.1)]}
    return {"": [(10, "cosine", 1.0)], **(wider if name == "cora, no edges" else {})}


def _mean(name: str) -> Row:
    rows = saved_rows("lds-paper")
    groups = ([rows[f"{name} seed {seed}{s}"] for s in _searches(name)] for seed in seeds(name))
    return {"accuracy": np.mean([max(group, key=_score)["accuracy"] for group in groups])}


def _search(name: str, seed: int, settings: list[Any]) -> Row:
    task = make_task(name, seed)
    if name in ("wine", "cancer"):
        features = StandardScaler().fit_transform(task.features)
    else:
        features = task.features if task.validation is None else normalize(task.features, "l1")
    return max((_train(task, features, seed, *each)[0] for each in settings), key=_score)


def _score(row: Row) -> float:
    return row["stopping_score"]


def _train(
    task: Task, features: Any, seed: int, k: int, metric: Any, rate: float, inner_steps: int = 5
) -> tuple[Row, Any]:
    rng, labelled = np.random.default_rng(seed), np.flatnonzero(task.labels >= 0)
    if task.validation is None:
        inner, outer, stopping = deal(labelled, task.labels, 3, rng)
    else:
        inner = np.setdiff1d(labelled, task.validation)
        outer, stopping = deal(task.validation, task.labels, 2, rng)
    graph = gj.graph.knn_graph(features, k, metric) if task.graph is None else task.graph
    problem = gj.lds.make_problem(
        features, task.labels, graph, inner=inner, outer=outer, stopping=stopping
    )
    classes, (train_key, key) = int(task.labels.max()) + 1, jax.random.split(jax.random.key(seed))
    algorithm = _algorithm(classes, inner_steps=inner_steps, outer_rate=rate)
    result = gj.fit(algorithm, problem, train_key, steps=25_000 // inner_steps, patience=20)
    probs = gj.lds.predict_proba(gj.lds.GCN(classes), result.state, problem, key)
    learned = problem.pairs.to_scipy(result.state.edge_probs)
    return {
        "accuracy": task.accuracy(probs.argmax(1)),
        "stopping_score": float(result.best_score),
        "start_edges": problem.pairs.num_listed,
        "expected_edges": float(learned.sum() / 2),
        "outer_steps": int(result.steps),
        "train_seconds": result.train_seconds,
    }, learned


def _describe(inner_steps: int) -> Row:
    """On Cora with half its edges, average the learned probability of each kind of pair."""
    task, whole = make_task("cora, 50% edges", 0), make_task("cora, all edges", 0).graph
    row, learned = _train(task, normalize(task.features, "l1"), 0, 10, "cosine", 1.0, inner_steps)
    given, real, learned = map(scipy.sparse.csr_array.toarray, (task.graph, whole, learned))
    upper, same = np.triu(np.ones_like(real, bool), 1), task.truth[:, None] == task.truth
    kinds = {
        "given": given > 0,
        "deleted": real > given,
        "same_class": same & (real == 0),
        "other": ~same & (real == 0),
    }
    return row | {kind: float(learned[pairs & upper].mean()) for kind, pairs in kinds.items()}
