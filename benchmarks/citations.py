"""Node classification on the Planetoid sets. One recipe, chosen on validation nodes, serves all."""

import functools
from typing import Any

import flax.linen as nn
import jax
import numpy as np
import optax
from sklearn.preprocessing import normalize

import gnf_jax as gj
from benchmarks.baselines import TwoLayerGCN
from benchmarks.timing import Cases, Row

SEEDS, DEPTH, GAIN, DROPOUT, DECAY = 3, 4, 6.0, 0.8, 1e-2
NAMES = "cora", "citeseer", "pubmed"


def accuracy() -> Cases:
    def grevnet(depth: int = DEPTH, **options: Any) -> Any:
        return functools.partial(gj.GRevNet, num_steps=depth, gain=GAIN, **options)

    for name in NAMES:
        yield f"{name}, GRevNet", functools.partial(_measure, name, grevnet())
        yield (
            f"{name}, plain autodiff",
            functools.partial(_measure, name, grevnet(reversible=False)),
        )
        yield f"{name}, GCN", functools.partial(_measure, name, TwoLayerGCN, tune=True)
    for depth in (2, 8, 16, 64):
        yield f"cora, {depth} steps", functools.partial(_measure, "cora", grevnet(depth))
    for name in ("cora", "pubmed"):
        yield f"{name} 1%, GRevNet", functools.partial(_measure, name, grevnet(), share=0.01)
        yield f"{name} 1%, GCN", functools.partial(_measure, name, TwoLayerGCN, 0.01, tune=True)


def _measure(name: str, model_fn: Any, share: float | None = None, tune: bool = False) -> Row:
    """With a share, train on that many random nodes, validate on 500, and test on the rest.

    With `tune`, dropout and weight decay are chosen for this set, on the first validation split.
    """
    rows = gj.datasets.load(name)
    graph = gj.as_graph(rows.graph, nodes=normalize(rows.features))
    schedule: dict[str, Any] = {"steps": 300, "score_every": 5, "patience": 20}

    def model(dropout: Any) -> nn.Module:
        return model_fn(int(rows.labels.max()) + 1, dropout=dropout)

    def algorithm_fn(dropout: Any, decay: Any) -> gj.training.Algorithm:
        optimizer = optax.chain(optax.add_decayed_weights(decay), optax.adam(0.01))
        return gj.supervised.algorithm(model(dropout), optimizer)

    options, algorithm, validations, tests = {"dropout": DROPOUT, "decay": DECAY}, None, [], []
    for seed in range(SEEDS):
        train, valid, test = rows.train, rows.valid, rows.test
        if share is not None:
            order = np.random.default_rng(seed).permutation(len(rows.labels))
            train, valid, test = np.split(order, round(share * len(order)) + np.array([0, 500]))
        parts = (gj.supervised.node_examples(graph, rows.labels, nodes) for nodes in (train, valid))
        data = gj.training.Split(*parts)
        if tune and seed == 0:
            trials = {"dropout": [0.5, 0.8], "decay": [5e-4, 2e-3, 1e-2]}
            best = gj.study(algorithm_fn, data, trials, **schedule).best_trial
            options = {option: best[option] for option in options}
        algorithm = algorithm or algorithm_fn(**options)
        result = gj.fit(algorithm, data, jax.random.key(seed), **schedule)
        logits = gj.supervised.predict(model(0.0), result.state.params, graph)
        validations.append(1 + float(result.best_score))
        tests.append(float((logits.argmax(1) == rows.labels)[test].mean()))
    return {
        "test_accuracy": np.mean(tests),
        "by_seed": tests,
        "validation": np.mean(validations),
        **options,
    }
