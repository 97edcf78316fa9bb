"""QM9's 12 properties: a GRevNet, its non-reversible twin, and a linear fit on atom counts."""

import functools

import flax.linen as nn
import jax
import jraph
import numpy as np
import pandas as pd
import scipy.spatial

import gnf_jax as gj
from benchmarks.baselines import contenders
from benchmarks.data import real_path
from benchmarks.timing import Cases, Row

MOLECULES, STEPS = 10_000, 10_000
TRAIN, VALID, TEST = slice(8000), slice(8000, 9000), slice(9000, None)
_ELEMENTS = 1, 6, 7, 8, 9
_CUTOFF = 2.6  # Å: bonded atoms, and those that share a neighbour


def errors() -> Cases:
    yield "linear fit", functools.partial(_measure, None, 0)
    models = contenders(
        lambda: gj.nn.MPNN(32), num_outputs=12, num_steps=3, width=64, gain=3.0, readout="sum"
    )
    for name, model in models.items():
        yield f"{name} seed 0", functools.partial(_measure, model, 0)


@functools.cache
def _molecules() -> tuple[list[jraph.GraphsTuple], pd.DataFrame]:
    geometry = np.load(real_path("qm9/qm9_geometry.npz"))
    starts = geometry["n_atoms"].astype(int).cumsum()[:-1]
    atoms, positions = np.split(geometry["z"], starts), np.split(geometry["pos_1e4"] / 1e4, starts)
    chosen = np.random.default_rng(0).permutation(len(atoms))[:MOLECULES]
    graphs = []
    for i in chosen:
        distances = scipy.spatial.distance.cdist(positions[i], positions[i])
        ends = np.nonzero((distances > 0) & (distances < _CUTOFF))
        bumps = np.exp(-(((distances[ends][:, None] - np.linspace(0.9, _CUTOFF, 16)) / 0.12) ** 2))
        graphs.append(gj.as_graph(ends, nodes=atoms[i][:, None] == _ELEMENTS, edges=bumps))
    return graphs, pd.read_csv(real_path("qm9/qm9_targets.csv.gz")).iloc[chosen, 2:]


def _measure(model: nn.Module | None, seed: int) -> Row:
    """Networks learn what the linear fit leaves over. Errors are mean absolute test errors."""
    graphs, table = _molecules()
    counts = np.array([[*graph.nodes.sum(0), 1] for graph in graphs], float)
    targets = table.to_numpy()
    residuals = targets - counts @ np.linalg.lstsq(counts[TRAIN], targets[TRAIN])[0]
    scale, left, row = residuals[TRAIN].std(0), residuals[TEST], {}
    if model is not None:
        examples = functools.partial(gj.supervised.graph_examples, batch_size=32)
        parts = (
            examples(graphs[s], residuals[s] / scale, shuffles=n)
            for s, n in ((TRAIN, 3), (VALID, 1))
        )
        algorithm = gj.supervised.algorithm(
            model, gj.training.cosine_adam(3e-3, STEPS), "regression"
        )
        result = gj.fit(
            algorithm, gj.training.Split(*parts), jax.random.key(seed), steps=STEPS, score_every=500
        )
        left = left - scale * gj.supervised.predict(model, result.state.params, graphs[TEST])
        size = sum(x.size for x in jax.tree.leaves(result.state.params))
        row = {
            "parameters": size,
            "steps": int(result.steps),
            "train_seconds": result.train_seconds,
        }
    error = np.abs(left).mean(0)
    return {
        "mean_error_per_deviation": (error / targets[TRAIN].std(0)).mean(),
        "mean_error_per_linear_fits": (error / np.abs(residuals[TEST]).mean(0)).mean(),
        **row,
        "errors": dict(zip(table, error, strict=True)),
    }
