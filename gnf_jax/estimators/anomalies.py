"""Turning likelihoods, which fall with a graph's size, into anomaly scores that do not."""

from typing import NamedTuple

import numpy as np

_NEIGHBOURS = 24
# In nats per node. Graphs that are all alike still differ by the noise of their bounds.
_LEAST_SPREAD = 0.02


class Calibration(NamedTuple):
    """The sizes and the likelihood bounds of real graphs, and which were held out from training."""

    sizes: np.ndarray
    bounds: np.ndarray
    held_out: np.ndarray

    @property
    def held_out_nats_per_node(self) -> float:
        return float(-self.bounds[self.held_out].sum() / max(self.sizes[self.held_out].sum(), 1))

    def scores(self, sizes: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        """Return by how many standard deviations each graph is less likely than others its size."""
        # A model favours the graphs that it trained on; the held-out ones show by how much.
        # If they seem favoured instead, that is the luck of a small sample.
        unseen = self._standardised(self.sizes[self.held_out], self.bounds[self.held_out])
        return self._standardised(sizes, bounds) - max(np.median([0, *unseen]), 0)

    def _standardised(self, sizes: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        distinct, position = np.unique(sizes, return_inverse=True)
        mean, spread = np.array([self._typical(size) for size in distinct])[position].T
        return (_cost(sizes, bounds) - mean) / spread

    def _typical(self, size: int) -> tuple[float, float]:
        """Fit a line, in the logarithm of size, to the costs of the graphs nearest in size."""
        offsets = np.log1p(self.sizes) - np.log1p(size)
        near = np.abs(offsets) <= np.sort(np.abs(offsets))[:_NEIGHBOURS].max()
        x, y = offsets[near], _cost(self.sizes, self.bounds)[near]
        centred = x - x.mean()
        slope = centred @ y / (centred @ centred + 1e-2)  # flat where the sizes are all but equal
        return y.mean() - slope * x.mean(), np.hypot(np.std(y - slope * x), _LEAST_SPREAD)


def _cost(sizes: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    return -bounds / np.maximum(sizes, 1)
