"""Maximum mean discrepancy between two sets of descriptors."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy.spatial.distance import cdist

from gnf_jax.errors import InputError

Descriptors = Sequence[Mapping[str, np.ndarray]]

KERNELS = ("emd", "tv")
_SIGMA = {"degree": 1.0, "clustering": 0.1, "orbit": 30.0, "spectral": 1.0}
_BIN_SPACING = {"degree": 1.0, "clustering": 0.01, "spectral": 1.0}
_ROWS_AT_ONCE, _MOST_THREADS = 128, 8


def mmd(first: Descriptors, second: Descriptors, statistic: str, kernel: str = "emd") -> float:
    """Return the biased squared MMD of one statistic, as papers on graph generation report it.

    MMD² = mean k(x, x') + mean k(y, y') − 2 mean k(x, y), diagonals included, where
    k = exp(−D² / 2σ²).

    Args:
        first: What `describe` returns for each graph of one collection.
        second: The same for the other.
        statistic: `degree`, `clustering`, `orbit` or `spectral`.
        kernel: With `emd`, D is the earth mover's distance between histograms, and the Euclidean
            distance between orbit counts. With `tv`, it is half the L1 distance.
    """
    check_kernel(kernel)
    check_statistic(statistic)
    if not len(first) or not len(second):
        raise InputError("MMD needs at least one graph on each side.")
    points = stacked([*first, *second], statistic)
    metric = "cityblock"
    if kernel == "tv":
        points = points / 2
    elif statistic == "orbit":
        metric = "euclidean"
    else:
        points = points.cumsum(1) * _BIN_SPACING[statistic]
    # With these signed weights, the three means are one quadratic form.
    weights = np.repeat([1 / len(first), -1 / len(second)], [len(first), len(second)])
    points, copy_of = np.unique(points / _SIGMA[statistic], axis=0, return_inverse=True)
    return _quadratic_form(points, np.bincount(copy_of, weights), metric)


def check_kernel(kernel: str) -> None:
    if kernel not in KERNELS:
        raise InputError(f"There is no kernel {kernel!r}; choose from {', '.join(KERNELS)}.")


def check_statistic(statistic: str) -> None:
    if statistic not in _SIGMA:
        raise InputError(f"There is no statistic {statistic!r}; choose from {', '.join(_SIGMA)}.")


def stacked(descriptors: Descriptors, statistic: str) -> np.ndarray:
    """Return one row per graph, with short degree histograms filled out by zeros."""
    vectors = [descriptor[statistic] for descriptor in descriptors]
    rows = np.zeros((len(vectors), max(map(len, vectors))))
    for row, vector in zip(rows, vectors, strict=True):
        row[: len(vector)] = vector
    return rows


def _quadratic_form(points: np.ndarray, weights: np.ndarray, metric: str) -> float:
    """Return Σ wᵢ wⱼ k(xᵢ, xⱼ), from the blocks on and above the diagonal."""

    def strip(start: int) -> float:
        end = start + _ROWS_AT_ONCE
        exponents = cdist(points[start:end], points[start:], metric) ** 2 / 2
        # exp is several times slower where it underflows.
        kernel = np.exp(-np.minimum(exponents, 100))
        return weights[start:end] @ kernel @ np.r_[weights[start:end], 2 * weights[end:]]

    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as threads:
        return float(sum(threads.map(strip, range(0, len(points), _ROWS_AT_ONCE))))
