"""LDS with the paper's settings: the cost of a step, and accuracy through the command line."""

import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import jax
import numpy as np
from sklearn.preprocessing import normalize

import gnf_jax as gj
from benchmarks import data
from benchmarks.dense_lds import dense_step
from benchmarks.timing import Cases, Row, metrics, race, run_command
from gnf_jax.data.records import NodeData

_STEPS = 500


def step() -> Cases:
    yield "cora", functools.partial(time_step, "cora", with_yardstick=True)


def accuracy() -> Cases:
    for seed in range(3):
        yield f"cora seed {seed}", functools.partial(_label, "cora", seed)


def citation_problem(rows: NodeData) -> gj.lds.Problem:
    outer, stopping = np.split(rows.valid, 2)
    features = normalize(rows.features, "l1")
    return gj.lds.make_problem(
        features, rows.labels, rows.graph, inner=rows.train, outer=outer, stopping=stopping
    )


def time_step(name: str, with_yardstick: bool = False) -> Row:
    """Time real training by `gj.fit`: sampling, the update, restarts and scoring included."""
    rows = data.load(name)
    problem, classes = citation_problem(rows), int(rows.labels.max()) + 1
    result = gj.fit(gj.lds.paper_algorithm(classes), problem, jax.random.key(0), steps=_STEPS)
    ours = result.train_seconds / int(result.steps)
    dense = race({"dense": dense_step(problem, rows.graph, classes)})["dense"]
    row = {"step_ms": 1e3 * ours, "compile_seconds": result.compile_seconds}
    row |= {"dense_ms": 1e3 * dense, "speedup_over_dense": dense / ours}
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
