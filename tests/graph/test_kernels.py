import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from jax.test_util import check_grads

from gnf_jax.graph import SparseMatrix, index_edges, index_pairs
from gnf_jax.graph.kernels import edge_dot, edge_sum
from tests.helpers import assert_close


def case(seed, num_senders=5, num_receivers=7, count=20, width=3):
    rng = np.random.default_rng(seed)
    senders, receivers = (
        rng.integers(num_senders, size=count),
        rng.integers(num_receivers, size=count),
    )
    index = index_edges(senders, receivers, num_senders, num_receivers)
    return index, rng.normal(size=count), rng.normal(size=(num_senders, width))


def reference(index, weights, h):
    messages = weights[:, None] * jnp.asarray(h)[index.senders]
    return jax.ops.segment_sum(messages, index.receivers, index.num_receivers)


@given(
    st.integers(0, 99), st.integers(1, 9), st.integers(1, 9), st.integers(0, 30), st.integers(1, 17)
)
def test_edge_sum_equals_segment_sum(seed, num_senders, num_receivers, count, width):
    with jax.enable_x64():
        arguments = case(seed, num_senders, num_receivers, count, width)
        assert_close(edge_sum(*arguments), reference(*arguments))


def test_large_inputs_with_absent_edges(float64):
    """Big enough for the CPU's threads, the pieces of `edge_dot`, and the two-array sort."""
    rng = np.random.default_rng(0)
    size, count = 70_000, 90_001
    senders, receivers = rng.integers(size, size=(2, count))
    absent = rng.random(count) < 0.3
    weights, h = rng.normal(size=count), rng.normal(size=(size, 5))
    matrix = scipy.sparse.coo_array((weights * ~absent, (receivers, senders)), (size, size))
    ends = (np.where(absent, size, end) for end in (senders, receivers))
    index = index_edges(*ends, size, size)
    assert_close(edge_sum(index, np.where(absent, np.nan, weights), h), matrix @ h)
    assert_close(edge_dot(index, h, 2 * h), 2 * (h[receivers] * h[senders]).sum(1) * ~absent)


def test_derivatives_of_both_modes_to_second_order(float64):
    index, weights, h = case(0)

    def composed(weights, h):
        return edge_dot(index, jnp.sin(edge_sum(index, weights, h)), h)

    check_grads(jax.jit(composed), (jnp.array(weights), jnp.array(h)), order=2)


def test_hessian_equals_the_references(float64):
    index, weights, h = case(1)

    def hessian(kernel):
        return jax.jit(jax.hessian(lambda w, h: jnp.sin(kernel(index, w, h)).sum(), (0, 1)))(
            weights, h
        )

    assert_close(hessian(edge_sum), hessian(reference))


@pytest.mark.parametrize("axes", [(0, 0, 0), (None, 0, None), (None, None, 0), (0, None, None)])
def test_vmap_over_any_argument(float64, axes):
    cases = [case(seed) for seed in range(3)]
    stacked = jax.tree.map(lambda *parts: np.stack(parts), *cases)
    arguments = [cases[0][i] if axis is None else stacked[i] for i, axis in enumerate(axes)]
    expected = [
        reference(*(cases[0 if axis is None else row][i] for i, axis in enumerate(axes)))
        for row in range(3)
    ]
    assert_close(jax.jit(jax.vmap(edge_sum, axes))(*arguments), np.stack(expected))


def test_pairs_are_indexed_symmetrically_under_jit():
    first, second, weights = jnp.array([0, 4, 2]), jnp.array([3, 4, 0]), jnp.array([2.0, 9, 5])

    @jax.jit
    def matrix(first, second):
        index, pair = index_pairs(first, second, 4)
        return edge_sum(index, weights[pair], jnp.eye(4))

    expected = np.zeros((4, 4))
    expected[[0, 3, 2, 0], [3, 0, 0, 2]] = 2, 2, 5, 5
    np.testing.assert_array_equal(matrix(first, second), expected)


def test_sparse_matrix_multiplies_like_scipy(float64):
    matrix = scipy.sparse.random_array((6, 9), density=0.3, rng=0)
    dense = np.random.default_rng(0).normal(size=(9, 4))
    assert_close(SparseMatrix.from_scipy(matrix) @ dense, matrix @ dense)
    with pytest.raises(ValueError, match="shapes"):
        SparseMatrix.from_scipy(matrix) @ dense[1:]


def test_bfloat16_is_summed_in_float32():
    index = index_edges(np.arange(1024), np.zeros(1024), 1024, 1)
    assert edge_sum(index, np.ones(1024), jnp.ones((1024, 1), jnp.bfloat16)) == 1024
