"""32 LDS trials as one study, against loops over `fit`."""

import functools
import time

import jax
import numpy as np
from sklearn.preprocessing import scale

import gnf_jax as gj
from benchmarks import data
from benchmarks.timing import Cases, Row, timed

TRIALS = gj.training.grid(
    inner_rate=[0.005, 0.01, 0.02, 0.04], outer_rate=[0.1, 0.3, 0.6, 1.0], dropout=[0.25, 0.5]
)


def against_loops() -> Cases:
    yield "wine", functools.partial(compare, "wine", 200, separately=True)
    yield "cora", functools.partial(compare, "cora", 30)


def compare(name: str, steps: int, separately: bool = False) -> Row:
    """Wall time of each way, compilation included."""
    rows = data.load(name)
    problem = data.citation_problem(rows) if rows.graph is not None else _table_problem(rows)
    algorithm_fn = functools.partial(gj.lds.paper_algorithm, int(rows.labels.max()) + 1)
    key = jax.random.key(0)

    @jax.jit
    def one_trial(options: dict, problem: gj.lds.Problem) -> tuple[jax.Array, jax.Array]:
        result = gj.fit(algorithm_fn(**options), problem, key, steps=steps)
        return result.best_score, result.steps

    began = time.perf_counter()
    table = gj.study(algorithm_fn, problem, TRIALS, steps=steps).table
    row = {"study_seconds": time.perf_counter() - began}
    looped, row["loop_seconds"] = timed(lambda: [one_trial(options, problem) for options in TRIALS])
    assert np.sum(looped, axis=0)[1] == table.steps.sum() == steps * len(TRIALS)
    row["speedup_over_loop"] = row["loop_seconds"] / row["study_seconds"]
    if separately:
        _, seconds = timed(
            lambda: [gj.fit(algorithm_fn(**t), problem, key, steps=steps).steps for t in TRIALS]
        )
        row |= {
            "separate_seconds": seconds,
            "speedup_over_separate": seconds / row["study_seconds"],
        }
    return row


def _table_problem(rows: data.NodeData) -> gj.lds.Problem:
    features = scale(rows.features)
    inner, outer, stopping = np.random.default_rng(0).permutation(len(features))[:30].reshape(3, 10)
    graph = gj.graph.knn_graph(features, 10, "cosine")
    return gj.lds.make_problem(
        features, rows.labels, graph, inner=inner, outer=outer, stopping=stopping
    )
