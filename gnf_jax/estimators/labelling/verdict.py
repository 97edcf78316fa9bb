"""How well the labelling works, measured on labels that the scored model never saw."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import precision_recall_fscore_support

from gnf_jax.estimators.common import Runner
from gnf_jax.estimators.labelling.baselines import predict_baselines
from gnf_jax.estimators.labelling.labels import deal, spare_rows
from gnf_jax.estimators.labelling.outcome import Outcome
from gnf_jax.training.progress import show_progress

FOLDS, FEWEST_LABELS, OURS = 4, 20, "LDS"
# Each fold repeats the whole fit. One is enough when it scores this many labels, and is all that
# a problem of this many rows × classes gets.
_ENOUGH_LABELS, _LARGE = 1000, 2**18


def assess(
    train_fn: Callable[[np.ndarray, Runner], Outcome],
    rows: Any,
    labels: np.ndarray,
    runner: Runner,
    quick: bool,
) -> dict[str, Any]:
    """Return the report's `verdict`, or None with the reason under `no_verdict`."""
    if not (folds := held_out_folds(labels, runner.seed, quick)):
        reason = f"It needs {FEWEST_LABELS} labels in classes with two or more each."
        return {"verdict": None, "no_verdict": reason}

    with show_progress(runner.verbose and "checking on hidden labels", len(folds)) as show:
        done = itertools.count(1)

        def predict(shown: np.ndarray, hidden: np.ndarray) -> dict[str, np.ndarray]:
            outcome = train_fn(shown, Runner(runner.seed))
            baselines = predict_baselines(rows, outcome.start_graph, shown, hidden, runner.seed)
            show(next(done), f"{len(hidden):,} hidden")
            return {OURS: outcome.probs[hidden].argmax(1), **baselines}

        return {"verdict": judge(labels, folds, predict)}


def held_out_folds(labels: np.ndarray, seed: int, quick: bool) -> list[np.ndarray]:
    """Return the rows to hide in each repeat of the fit; none if labels are too few."""
    spare = spare_rows(labels)
    if len(spare) < FEWEST_LABELS or len(set(labels[spare])) < 2:
        return []
    folds = deal(spare, labels, FOLDS, np.random.default_rng([seed, 1]))
    large = len(folds[0]) >= _ENOUGH_LABELS or len(labels) * (labels.max() + 1) > _LARGE
    return folds[:1] if large or not quick else folds


def judge(
    labels: np.ndarray,
    folds: list[np.ndarray],
    predict_fn: Callable[[np.ndarray, np.ndarray], dict[str, np.ndarray]],
) -> dict[str, Any]:
    """Score each method, and say how ours compares.

    Args:
        labels: Each row's class, or -1.
        folds: From `held_out_folds`.
        predict_fn: Given labels with some rows hidden, and those rows, trains from nothing and
            returns each method's classes for them. Ours is under `OURS`.
    """
    everyone = np.arange(len(labels))
    answers = [predict_fn(np.where(np.isin(everyone, f), -1, labels), f) for f in folds]
    truth = labels[np.concatenate(folds)]
    names = [name for name in answers[0] if all(name in answer for answer in answers)]
    predicted = {name: np.concatenate([answer[name] for answer in answers]) for name in names}
    hits = {name: classes == truth for name, classes in predicted.items()}
    ours = hits.pop(OURS)
    rival = max(hits, key=lambda name: hits[name].sum())
    precision, recall, _, counts = precision_recall_fscore_support(
        truth,
        predicted[OURS],
        labels=np.arange(labels.max() + 1),
        average=None,
        zero_division=np.nan,
    )
    hidden = "Each quarter of the labels in turn" if len(folds) > 1 else "A quarter of the labels"
    unscored = f" No label was scored in {np.sum(counts == 0)} of the {len(counts)} classes."
    return {
        "summary": _summary(ours, rival, hits[rival]) + unscored * (not counts.all()),
        "method": (
            f"{hidden} was hidden from a separate fit, and from untuned baselines with the same "
            "labels. The final model has every label. The figures hold for rows like the labelled "
            "ones."
        ),
        "rows": len(truth),
        **_accuracy(ours),
        "winner": rival if hits[rival].sum() > ours.sum() else None,
        "baselines": {name: _accuracy(correct) for name, correct in hits.items()},
        "classes": [
            {"rows": int(count), "recall": _known(r), "precision": _known(p)}
            for count, r, p in zip(counts, recall, precision, strict=True)
        ],
    }


def _accuracy(hits: np.ndarray) -> dict[str, Any]:
    interval = binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    return {"accuracy": float(hits.mean()), "interval": list(map(float, interval))}


def _known(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def _summary(ours: np.ndarray, rival: str, theirs: np.ndarray) -> str:
    low, high = _accuracy(ours)["interval"]
    opening = (
        f"LDS got {ours.mean():.1%} of {len(ours):,} hidden labels right "
        f"(95% interval {low:.1%} to {high:.1%})."
    )
    gained, lost = int(np.sum(ours & ~theirs)), int(np.sum(theirs & ~ours))
    if gained == lost:
        return f"{opening} The best baseline, {rival}, did equally well."
    # McNemar's exact test.
    clear = binomtest(gained, gained + lost).pvalue < 0.05
    gap = "the gap is beyond chance" if clear else "the gap could be chance"
    if gained > lost:
        return f"{opening} The best baseline, {rival}, got {theirs.mean():.1%}; {gap}."
    return f"{opening} A baseline wins: {rival} got {theirs.mean():.1%}; {gap}."
