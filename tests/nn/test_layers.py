import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse
import scipy.special

import gnf_jax as gj
from gnf_jax.graph import SparseMatrix
from tests.helpers import assert_close, dense_adjacency, random_graph, randomize


def run(layer, graph):
    params = randomize(layer.init(jax.random.key(0), graph))
    layouts = None, gj.make_layout(graph), gj.make_layout(graph, dense=True)
    outputs = [jax.jit(layer.apply)(params, graph, layout) for layout in layouts]
    assert_close(outputs[1:], outputs[:1] * 2)
    return outputs[0], params["params"]


def affine(params, x):
    return x @ params["kernel"] + params.get("bias", 0)


def smoothing(graph):
    looped = dense_adjacency(graph, graph.edges) + np.eye(6)
    return looped / np.sqrt(np.outer(looped.sum(1), looped.sum(1)))


def test_gcn_is_the_weighted_formula(float64):
    graph = random_graph(0, edge_width=0)
    output, p = run(gj.nn.GCN(3), graph)
    assert_close(output, smoothing(graph) @ affine(p["Dense_0"], graph.nodes) + p["bias"])


def test_diffusion_is_the_formula(float64):
    graph = random_graph(0, edge_width=0)
    output, p = run(gj.nn.Diffusion(0.5), graph)
    learned = affine(p["Dense_0"], np.maximum(graph.nodes, 0))
    assert_close(output, smoothing(graph) @ (graph.nodes + 0.5 * learned))


def test_sage_is_the_formula(float64):
    graph = random_graph(1)
    output, p = run(gj.nn.SAGE(3), graph)
    counts = dense_adjacency(graph)
    mean = counts @ graph.nodes / np.maximum(counts.sum(1, keepdims=True), 1)
    assert_close(output, affine(p["own"], graph.nodes) + affine(p["senders"], mean))


def test_attention_is_the_formula(float64):
    graph = random_graph(2)
    output, p = run(gj.nn.Attention(6, 2), graph)
    q, k, v = (
        affine(p[name], graph.nodes).reshape(6, 2, 3) for name in ("queries", "keys", "values")
    )
    expected = np.array(affine(p["own"], graph.nodes))
    for i in np.unique(graph.receivers):
        j = graph.senders[graph.receivers == i]
        shares = scipy.special.softmax((q[i] * k[j]).sum(2) / np.sqrt(3), axis=0)
        expected[i] += (shares[..., None] * v[j]).sum(0).ravel()
    assert_close(output, expected)


def test_mpnn_is_the_formula(float64):
    graph = random_graph(3, edge_width=2)
    output, p = run(gj.nn.MPNN(5), graph)
    h, total = graph.nodes, np.zeros((6, 5))
    for j, i, e in zip(graph.senders, graph.receivers, graph.edges, strict=True):
        total[i] += jax.nn.silu(
            affine(p["sender"], h[j]) + affine(p["receiver"], h[i]) + affine(p["edge"], e)
        )
    hidden = jax.nn.silu(affine(p["update"]["Dense_0"], np.hstack([h, total])))
    assert_close(output, affine(p["update"]["Dense_1"], hidden))


def test_dropout_is_unbiased_and_needs_a_key():
    dropout, x = gj.nn.Dropout(0.3), jnp.ones(200_000, int)
    dropped = dropout.apply({}, x, rngs={"dropout": jax.random.key(0)})
    assert (dropped == 0).mean() == pytest.approx(0.3, abs=0.005)
    assert dropped.mean() == pytest.approx(1, abs=0.005)
    np.testing.assert_array_equal(dropout.apply({}, x), x)


def test_linear_treats_sparse_and_dense_rows_alike(float64):
    matrix, layer = scipy.sparse.random_array((5, 8), density=0.4, rng=0), gj.nn.Linear(3)
    params = randomize(layer.init(jax.random.key(0), matrix.toarray()))
    sparse = layer.apply(params, SparseMatrix.from_scipy(matrix))
    assert_close(sparse, affine(params["params"], matrix.toarray()))
