"""Node classification on the Planetoid sets, with settings chosen on validation nodes."""

import functools
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import numpy as np
import optax
from sklearn.preprocessing import normalize

import gnf_jax as gj
from benchmarks.baselines import TwoLayerGCN
from benchmarks.timing import Cases, Row

SEEDS = 3
# Each is a list of (dropout, weight decay, consistency) to choose from.
GREVNET_CHOICES = [(0.8, 0.01, 1.0), (0.8, 0.03, 1.0)]
GCN_CHOICES = [(0.8, 5e-4, 1.0), (0.5, 0.01, 1.0), (0.5, 0.01, None)]


def accuracy() -> Cases:
    def grevnet(depth: int = 4, **options: Any) -> Callable[..., nn.Module]:
        return functools.partial(gj.GRevNet, num_steps=depth, gain=6.0, **options)

    def case(*arguments: Any) -> Callable[[], Row]:
        return functools.partial(_measure, *arguments)

    for name in ("pubmed", "cora", "citeseer"):
        yield f"{name}, GRevNet", case(name, grevnet(), GREVNET_CHOICES)
        yield f"{name}, GCN", case(name, TwoLayerGCN, GCN_CHOICES)
    yield "cora, plain autodiff", case("cora", grevnet(reversible=False), GREVNET_CHOICES[:1])
    for depth in (2, 4, 16, 64):
        yield f"cora, {depth} steps", case("cora", grevnet(depth), GREVNET_CHOICES[:1])
    # A few random labels are unbalanced, and the consistency loss then drives out rare classes.
    for name in ("cora", "pubmed"):
        yield f"{name} 1%, GRevNet", case(name, grevnet(), [(0.8, 0.01, None)], 0.01)
        choices = [(0.8, 5e-4, None), (0.5, 0.01, None)]
        yield f"{name} 1%, GCN", case(name, TwoLayerGCN, choices, 0.01)


def _measure(
    name: str,
    model_fn: Callable[..., nn.Module],
    choices: list[tuple[Any, ...]],
    share: float | None = None,
) -> Row:
    """Report the choice with the best mean validation accuracy; only that one meets test nodes.

    With a share, train on that many random nodes, validate on 500, and test on the rest.
    """
    rows = gj.datasets.load(name)
    graph = gj.as_graph(rows.graph, nodes=normalize(rows.features))
    size, classes = len(rows.labels), int(rows.labels.max()) + 1

    def nodes(seed: int) -> Any:
        if share is None:
            return rows.train, rows.valid, rows.test
        order = np.random.default_rng(seed).permutation(size)
        return np.split(order, round(share * size) + np.array([0, 500]))

    def train(dropout: float, decay: float, consistency: float | None) -> list[gj.training.Result]:
        optimizer = optax.chain(optax.add_decayed_weights(decay), optax.adam(0.01))
        algorithm = gj.supervised.algorithm(
            model_fn(classes, dropout=dropout), optimizer, consistency=consistency
        )
        results = []
        for seed in range(SEEDS):
            parts = (gj.supervised.node_examples(graph, rows.labels, n) for n in nodes(seed)[:2])
            data, key = gj.training.Split(*parts), jax.random.key(seed)
            results.append(gj.fit(algorithm, data, key, steps=300, score_every=5, patience=20))
        return results

    trained = {choice: train(*choice) for choice in choices}
    validation = {
        choice: 1 + np.mean([r.best_score for r in runs]) for choice, runs in trained.items()
    }
    chosen, tests = max(validation, key=validation.get), []
    for seed, result in enumerate(trained[chosen]):
        logits = gj.supervised.predict(model_fn(classes, dropout=0.0), result.state.params, graph)
        tests.append(float((logits.argmax(1) == rows.labels)[nodes(seed)[2]].mean()))
    return {
        "test_accuracy": np.mean(tests),
        "by_seed": tests,
        "validation": validation[chosen],
        "chosen": chosen,
    }
