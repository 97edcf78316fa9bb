"""LDS with the paper's settings: the cost of a step, and accuracy through the command line."""

import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import jax

import gnf_jax as gj
from benchmarks import data
from benchmarks.dense_lds import dense_step
from benchmarks.timing import Cases, Row, matmul_floor_ms, metrics, race, run_command
from gnf_jax.lds.hypergradient import hypergradient_rank

_STEPS = 500


def step() -> Cases:
    yield "cora", functools.partial(time_step, "cora", with_yardstick=True)


def accuracy() -> Cases:
    for seed in range(3):
        yield f"cora seed {seed}", functools.partial(_label, "cora", seed)


def time_step(name: str, with_yardstick: bool = False) -> Row:
    """Time real training by `gj.fit`: sampling, the update, restarts and scoring included."""
    rows = data.load(name)
    problem, classes = data.citation_problem(rows), int(rows.labels.max()) + 1
    result = gj.fit(gj.lds.paper_algorithm(classes), problem, jax.random.key(0), steps=_STEPS)
    ours = result.train_seconds / int(result.steps)
    dense = race({"dense": dense_step(problem, rows.graph, classes)})["dense"]
    row = {"step_ms": 1e3 * ours, "compile_seconds": result.compile_seconds}
    row |= {"dense_ms": 1e3 * dense, "speedup_over_dense": dense / ours}
    rank = hypergradient_rank(gj.lds.GCN(classes), rows.features.shape)
    row["matmul_floor_ms"] = matmul_floor_ms(2 * problem.pairs.owned.size * 2 * rank)
    # The project's reference script, if it lies beside the data.
    script = Path(os.environ.get("GNF_JAX_DATA", ".")).resolve().parent / "baselines/lds_dense.py"
    if with_yardstick and script.exists():
        seconds = float(subprocess.check_output([sys.executable, script]))
        row |= {"lds_dense_py_ms": 1e3 * seconds, "speedup_over_lds_dense_py": seconds / ours}
    return row


def _label(name: str, seed: int) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "run"
        cost = run_command("label", name, "--preset", "paper", "--seed", seed, "--out", out)
        return {key: metrics(out)[key] for key in ("test_accuracy", "outer_steps")} | cost
