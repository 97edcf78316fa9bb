"""Classifiers that ignore the graph, and are solved in closed form for every fold at once.

Their scores are least-squares estimates of the class probabilities.
"""

from typing import Any, Literal

import numpy as np
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils import gen_batches
from sklearn.utils.extmath import row_norms

# Beyond these, the kernel is Nyström's approximation, and further labels only seed the graph.
_LANDMARKS, _TRAINING_ROWS = 1024, 16_384
_PENALTIES = (0.003, 0.01, 0.03, 0.1, 0.3, 1, 3)


def kernel_ridge(
    rows: Any, kernel: Literal["linear", "rbf"], labels: np.ndarray, shown: np.ndarray
) -> np.ndarray:
    """Return scores `[fits, rows, classes]`. The penalty is chosen by leave-one-out error.

    Args:
        rows: A view.
        kernel: The RBF's width is the view's total variance.
        labels: One-hot labels, and zeros for unlabelled rows.
        shown: `[fits, rows]`: whose labels each fit may use.
    """
    train = np.random.default_rng(0).permutation(np.flatnonzero(labels.any(1)))[:_TRAINING_ROWS]
    landmarks = rows[train[:_LANDMARKS]]
    options = {"gamma": 1 / (rows.var(0).sum() + 1e-30)} if kernel == "rbf" else {}
    gram = pairwise_kernels(landmarks, metric=kernel, **options).astype(float)
    size = gram.diagonal().mean() + 1e-30

    def similarities(some: Any) -> np.ndarray:  # the constant stands in for an intercept
        return pairwise_kernels(some, landmarks, metric=kernel, **options) / size + 0.1

    values, vectors = np.linalg.eigh(gram / size + 0.1)
    kept = values > 1e-5 * values[-1]  # the rest is float32's rounding
    basis = vectors[:, kept] / np.sqrt(values[kept])
    features = similarities(rows[train]) @ basis
    values, rotation = np.linalg.eigh(features.T @ features)
    features, basis = features @ rotation, basis @ rotation
    shares = labels[train].mean(0)
    targets = labels[train] - shares

    def left_out_error(penalty: float) -> float:
        shrunk = features / (values + penalty)
        leverages = np.einsum("ij,ij->i", shrunk, features)[:, None]
        return np.sum(((targets - shrunk @ (features.T @ targets)) / (1 - leverages)) ** 2)

    whole = np.diag(values + min(_PENALTIES, key=left_out_error))
    solutions = [
        np.linalg.solve(whole - features[~s].T @ features[~s], features[s].T @ targets[s])
        for s in shown[:, train]
    ]
    weights = basis @ np.hstack(solutions)
    batches = gen_batches(rows.shape[0], 8192)
    scores = np.concatenate([np.float32(similarities(rows[batch]) @ weights) for batch in batches])
    return scores.reshape(len(scores), len(shown), -1).swapaxes(0, 1) + shares


def centroids(rows: Any, probs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Learn from every row's soft label, by its similarity to each class's mean.

    Returns:
        Each row's scores with its own label left out, which would otherwise only be echoed; and
        the weights and offsets that score new rows.
    """
    shares = probs.mean(0)
    targets = probs - shares
    votes = targets / (probs.sum(0) + 1)
    means = rows.T @ votes
    similarities = rows @ means - row_norms(rows, squared=True)[:, None] * votes
    centre = similarities.mean(0)
    centred = similarities - centre
    mixing = np.linalg.lstsq(centred, targets, rcond=1e-3)[0]
    return centred @ mixing + shares, means @ mixing, shares - centre @ mixing
