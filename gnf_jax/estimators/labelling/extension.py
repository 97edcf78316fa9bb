"""Labelling new rows from the fitted ones, each by itself."""

import dataclasses
import functools
from typing import Any

import numpy as np
import scipy.optimize
import scipy.special
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from gnf_jax.estimators.labelling import experts, views

_NEIGHBOURS, _SAMPLE = 10, 2000


@dataclasses.dataclass(frozen=True)
class Extension:
    """A vote of the nearest fitted rows, in the learned view, times a linear classifier.

    Both learn from every fitted row's probabilities, and so inherit what the graph spread.

    Attributes:
        projection: From the original view to the learned one.
        points: The fitted rows in that view.
        probs: Their class probabilities.
        weights: The linear classifier, of the original view.
        offsets: Its intercepts.
        powers: The two parts' weights in the logits.
    """

    projection: np.ndarray
    points: np.ndarray
    probs: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray
    powers: np.ndarray

    @classmethod
    def fit(cls, rows: Any, reduction: np.ndarray, probs: np.ndarray) -> "Extension":
        """Choose the powers that best recover fitted rows' probabilities from the other rows'."""
        projection = reduction @ views.discriminant(views.project(rows, reduction), probs)
        points, wide = views.project(rows, projection), views.is_wide(rows)
        scores, weights, offsets = experts.centroids(rows if wide else points, probs)
        weights = weights if wide else projection @ weights
        self = cls(projection, points, probs, weights, offsets, powers=np.ones(2))

        sample = np.random.default_rng(0).permutation(len(points))[:_SAMPLE]
        terms = np.stack([self._log_votes(points[sample], fitted=True), scores[sample]], -1)

        def loss(powers: np.ndarray) -> float:
            log_probs = scipy.special.log_softmax(terms @ powers, axis=1)
            return -np.sum(probs[sample] * log_probs) / len(sample)

        powers = scipy.optimize.minimize(loss, [1, 1], bounds=[(0.1, 3), (0, 10)]).x
        return dataclasses.replace(self, powers=powers)

    def predict_proba(self, rows: Any) -> np.ndarray:
        rows = rows.astype(float)  # in float32, a product's rounding depends on the batch's size
        votes = self._log_votes(views.project(rows, self.projection))
        terms = np.stack([votes, rows @ self.weights + self.offsets], -1)
        return scipy.special.softmax(terms @ self.powers, axis=1)

    @functools.cached_property
    def _voters(self) -> tuple[NearestNeighbors, np.ndarray, np.ndarray]:
        """Identical rows vote together, so that their order cannot decide which are nearest."""
        distinct, places, counts = np.unique(
            self.points, axis=0, return_inverse=True, return_counts=True
        )
        totals = np.zeros((len(distinct), self.probs.shape[1]))
        np.add.at(totals, places, self.probs)
        search = NearestNeighbors(n_neighbors=min(_NEIGHBOURS + 2, len(counts)), algorithm="brute")
        return search.fit(distinct.astype(float)), totals / counts[:, None], counts

    def _log_votes(self, points: np.ndarray, fitted: bool = False) -> np.ndarray:
        """Weigh voters by closeness, down to zero at the first after ten rows.

        A `fitted` point does not vote for itself.
        """
        search, probs, counts = self._voters
        distances, nearest = search.kneighbors(points.astype(float))
        counts = counts[nearest]
        counts[:, 0] -= fitted
        edge = np.minimum((counts.cumsum(1) < _NEIGHBOURS).sum(1) + 1, counts.shape[1] - 1)
        radii = 1.01 * np.take_along_axis(distances, edge[:, None], 1) + 1e-30
        weights = counts * np.maximum(np.exp(-4 * (distances / radii) ** 2) - np.exp(-4), 0)
        votes = np.einsum("rk,rkc->rc", weights, probs[nearest]) + 1e-9
        return np.log(normalize(votes, "l1") + 0.02)
