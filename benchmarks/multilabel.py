"""Multi-label nodes in unseen graphs, as in PPI. The data is generated: PPI itself was not run."""

import functools

import flax.linen as nn
import jax
import numpy as np
from sklearn.metrics import f1_score

import gnf_jax as gj
from benchmarks import data
from benchmarks.baselines import contenders
from benchmarks.timing import Cases, Row

STEPS, FEATURES, LABELS = 1500, 20, 30


def inductive() -> Cases:
    shape = {"num_outputs": LABELS, "num_steps": 2, "width": 64, "gain": 2.0}
    models = contenders(lambda: gj.nn.PreActivation(gj.nn.SAGE(32)), **shape)
    models["ignoring edges"] = gj.GRevNet(conditioner=gj.nn.MLP((32, 32)), **shape)
    for name, model in models.items():
        yield name, functools.partial(_measure, model)


def _measure(model: nn.Module) -> Row:
    """Labels are a fixed random function of a node's features and those one and two hops away."""
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(3 * FEATURES, 16)), rng.normal(size=(16, LABELS))
    graphs, targets = [], []
    for size in rng.integers(300, 900, 24):
        adjacency = data.generated(size, 5 * size, 8, 1, 4).graph
        hops = [rng.normal(size=(size, FEATURES))]
        for _ in range(2):
            hops.append(3 * (adjacency @ hops[-1]) / np.maximum(adjacency.sum(1), 1)[:, None])
        graphs.append(gj.as_graph(adjacency, nodes=hops[0]))
        targets.append(np.tanh(np.hstack(hops) @ first / 8) @ second > 1)
    parts = (
        gj.supervised.inductive_examples(graphs[s], targets[s], batch_size=2)
        for s in (slice(20), slice(20, 22))
    )
    algorithm = gj.supervised.algorithm(model, gj.training.cosine_adam(1e-2, STEPS), "multilabel")
    result = gj.fit(
        algorithm, gj.training.Split(*parts), jax.random.key(0), steps=STEPS, score_every=50
    )
    outputs = np.concatenate(gj.supervised.predict(model, result.state.params, graphs[22:]))
    return {"micro_f1": f1_score(np.concatenate(targets[22:]), outputs > 0, average="micro")}
