"""Two views of the rows, in which distance means dissimilarity: the original, and a learned one."""

from typing import Any, NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd, row_norms

from gnf_jax.errors import InputError
from gnf_jax.estimators.treatments import standard_scale

# Wider tables are reduced before a metric is learned, and compared by angle.
_NARROW_COLUMNS = 128
# A wide table with a smaller share of non-zeros is taken for a bag of words.
_WORD_DENSITY = 0.4
_SHRINKAGE = 0.3


class Scaling(NamedTuple):
    """The original view: `arcsinh(x * inner - shift) * outer`. Arcsinh tames outliers and counts.

    Attributes:
        kind: "columns" for measurements, "words" for sparse rows that are then scaled to unit
            length, or "none" to leave the values alone.
    """

    kind: str
    inner: np.ndarray
    shift: np.ndarray
    outer: np.ndarray

    @classmethod
    def fit(cls, features: Any, scale: bool = True) -> "Scaling":
        size, width = features.shape
        ones, zeros = np.ones(width), np.zeros(width)
        if not scale:
            if abs(features).max() > 1e15:  # their squares would overflow float32
                raise InputError("X has values beyond 1e15; scale them, or use scaling='auto'.")
            return cls("none", ones, zeros, ones)
        used = np.asarray((features != 0).sum(0)).ravel()
        if width > _NARROW_COLUMNS and used.sum() < _WORD_DENSITY * size * width:
            values, lengths = scipy.sparse.csr_array(features).data, (features != 0).sum(1)
            one_hot = np.mean(lengths == lengths.max()) > 0.5
            # Counts gain from more than the usual weight on rare words. Other values have
            # probably had it already, and categories and signed values are not words.
            power = 0 if one_hot or (values < 0).any() else 1.5 if (values % 1 == 0).all() else 0.5
            return cls("words", ones, zeros, (np.log((1 + size) / (1 + used)) + 1) ** power)
        shift, spread = np.array([standard_scale(column)[:2] for column in _dense(features).T]).T
        return cls("columns", 1 / (2 * spread), shift / (2 * spread), 2 * ones)

    def __call__(self, features: Any) -> Any:
        if self.kind == "words":
            rows = scipy.sparse.csr_array(features, dtype=float).arcsinh()
            return unit_rows(rows @ scipy.sparse.diags_array(self.outer))
        if self.kind == "columns":
            features = np.arcsinh(_dense(features) * self.inner - self.shift) * self.outer
        return (features if is_wide(features) else _dense(features)).astype(np.float32)

    def __str__(self) -> str:
        return {
            "columns": "columns standardised, with outliers softened",
            "words": "sparse rows weighted towards rare columns, and scaled to unit length",
            "none": "none",
        }[self.kind]


def unit_rows(rows: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    """Scale rows to length 1. Empty ones get a column of their own.

    At the origin they would be every other row's nearest neighbours.
    """
    empty = scipy.sparse.csr_array(row_norms(rows)[:, None] == 0)
    return normalize(scipy.sparse.hstack([rows, empty], "csr", float)).astype(np.float32)


def is_wide(rows: Any) -> bool:
    return rows.shape[1] > _NARROW_COLUMNS


def reduction(rows: Any, classes: int) -> np.ndarray:
    """Return the matrix that takes rows to their leading directions; for narrow ones, I."""
    if not is_wide(rows):
        return np.eye(rows.shape[1], dtype=np.float32)
    width = min(max(24, 2 * classes), _NARROW_COLUMNS)
    _, strengths, directions = randomized_svd(rows, width, random_state=0)
    # In a bag of words the first direction is the mean, which would drown the rest.
    return directions.T * np.minimum(strengths[:2].min() / (strengths + 1e-12), 1)


def project(rows: Any, matrix: np.ndarray) -> np.ndarray:
    """Return the view that `reduction`, perhaps followed by `discriminant`, defines."""
    points = rows @ matrix
    return normalize(points) if is_wide(rows) else points


def discriminant(points: np.ndarray, probs: np.ndarray) -> np.ndarray:
    """Return a matrix that shrinks the spread within classes, and stretches that between them.

    It is linear discriminant analysis on soft labels, keeping every direction.
    """
    sharp = normalize(probs.astype(float) ** 2, "l1")
    centred, shares = points - points.mean(0, dtype=float), sharp.mean(0)
    means = normalize(sharp, "l1", axis=0).T @ centred
    between = (means.T * shares) @ means
    total = centred.T @ centred / len(centred)
    within = total - between
    ridge = _SHRINKAGE * np.trace(within) + 1e-6 * np.trace(total) + 1e-30
    within = (1 - _SHRINKAGE) * within + ridge / len(within) * np.eye(len(within))
    ratios, directions = scipy.linalg.eigh(between, within)
    return (directions * (1 + 10 * np.maximum(ratios, 0)) ** (1 / 3)).astype(np.float32)


def _dense(features: Any) -> np.ndarray:
    return np.asarray(features.toarray() if scipy.sparse.issparse(features) else features, float)
