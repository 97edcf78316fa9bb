import numpy as np
import pytest
import scipy.sparse
from sklearn.neighbors import NearestNeighbors

import gnf_jax as gj
from gnf_jax.graph import knn, knn_graph


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize("convert", [np.asarray, scipy.sparse.csr_array])
def test_neighbours_equal_scikit_learns_across_blocks(float64, metric, convert):
    points = np.random.default_rng(0).normal(size=(2500, 6))
    expected = NearestNeighbors(n_neighbors=5, metric=metric).fit(points).kneighbors()[1]
    np.testing.assert_array_equal(knn(convert(points), 5, metric), expected)


def test_an_offset_does_not_cost_precision():
    points = np.random.default_rng(0).normal(size=(50, 3))
    np.testing.assert_array_equal(knn(points + 1e6, 3), knn(points, 3))


def test_duplicates_and_zero_rows_never_pick_themselves():
    graph = knn_graph(np.zeros((5, 2)), 4, "cosine")
    assert (graph.senders != graph.receivers).all()


def test_too_many_neighbours_are_refused():
    with pytest.raises(gj.InputError, match="3 neighbours"):
        knn(np.eye(3), 3)
