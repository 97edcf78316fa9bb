"""The default `LDSClassifier`: against baselines with the same labels, and at scale."""

import functools
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import gnf_jax as gj
from benchmarks.data import clustered_table
from benchmarks.tasks import SMALL, make_task, seeds
from benchmarks.timing import Cases, Row, metrics, run_command, saved_rows
from gnf_jax.estimators.labelling.labels import deal

COMPARED = (
    *SMALL,
    *("20news", "pendigits", "letter"),
    *(f"{name}, {part} edges" for name in ("cora", "citeseer") for part in ("no", "25%", "all")),
)
NOISY = "cora, noisy edges"


def accuracy() -> Cases:
    for name in (*COMPARED, NOISY):
        for seed in seeds(name, large=3):
            yield f"{name} seed {seed}", functools.partial(_both_ways, name, seed)
    for name in ("cora", "citeseer"):
        for seed in seeds(name, large=3):
            yield f"{name}, fewer labels seed {seed}", functools.partial(_fewer_labels, name, seed)


def comparison() -> Cases:
    """Summarise the saved rows of "lds-default" and "lds-baselines"."""
    for name in (*COMPARED, NOISY):
        yield name, functools.partial(_compare, name)
    yield "mean", lambda: pd.DataFrame(map(_compare, COMPARED)).mean(numeric_only=True).to_dict()


def scale() -> Cases:
    yield "pubmed", functools.partial(_label, "pubmed")
    for size, labels in ((300, 30), (10_000, 200), (100_000, 200), (100_000, 50_000)):
        yield f"{size} rows, {labels} labels", functools.partial(_label_generated, size, labels)


def _both_ways(name: str, seed: int) -> Row:
    task, row = make_task(name, seed), {}
    for variant, learn_graph in (("learned", True), ("frozen", False)):
        model = gj.LDSClassifier(learn_graph=learn_graph, verdict=False, random_state=seed)
        model.fit(task.features, task.labels, task.graph)
        row[variant] = task.accuracy(model.transduction_)
    return row


def _fewer_labels(name: str, seed: int) -> Row:
    """Published results stop on half the validation labels. We have no use for them."""
    task = make_task(f"{name}, no edges", seed)
    unused, _ = deal(task.validation, task.labels, 2, np.random.default_rng(seed))
    labels = np.where(np.isin(np.arange(len(task.labels)), unused), -1, task.labels)
    model = gj.LDSClassifier(verdict=False, random_state=seed).fit(task.features, labels)
    return {"learned": task.accuracy(model.transduction_), "labels": model.report_["labels"]}


def _compare(name: str) -> Row:
    ours, baselines = _by_seed("lds-default", name), _by_seed("lds-baselines", name)
    if "," in name and "no edges" not in name:
        baselines = baselines.join(_by_seed("lds-baselines", f"{name.split(',')[0]}, no edges"))
    best = baselines.mean().idxmax()
    margins, gains = ours.learned - baselines[best], ours.learned - ours.frozen
    return {
        **ours.mean().to_dict(),
        "best_baseline": best,
        "baseline": baselines[best].mean(),
        "margin": margins.mean(),
        "margin_error": margins.sem(),
        "gain": gains.mean(),
        "gain_error": gains.sem(),
    }


def _by_seed(benchmark: str, name: str) -> pd.DataFrame:
    rows = saved_rows(benchmark)
    table = pd.DataFrame([rows[f"{name} seed {seed}"] for seed in seeds(name, large=3)])
    return table.select_dtypes("number")


def _label_generated(size: int, labels: int) -> Row:
    table, classes = clustered_table(size, labels)
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(Path(folder) / "table.csv", index=False)
        return _label(Path(folder) / "table.csv", truth=classes[labels:])


def _label(data: str | Path, truth: np.ndarray | None = None) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "run"
        cost, report = run_command("label", data, "--out", out), metrics(out)
        predicted = pd.read_csv(out / "predictions.csv").label.to_numpy()
    right = report["test_accuracy"] if truth is None else np.mean(predicted[-len(truth) :] == truth)
    step_ms = 1e3 * report["train_seconds"] / report["outer_steps"]
    return cost | {"estimated_gb": report["estimated_gb"], "step_ms": step_ms, "accuracy": right}
