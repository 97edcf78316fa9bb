import itertools

import jax
import networkx as nx
import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

import gnf_jax as gj
from gnf_jax.generation import GraphVAE, prepare
from gnf_jax.generation.posterior import Posterior
from gnf_jax.generation.spectra import draw_modes
from gnf_jax.graph.padding import Capacity, pad_to
from tests.helpers import assert_close, randomize

KEY = jax.random.key(0)
MODEL = GraphVAE(latent_width=2, width=8, num_layers=2, flow_steps=1, num_rounds=2)


@given(st.integers(0, 40), st.floats(0, 1), st.integers(0, 99))
def test_modes_are_the_lowest_eigenvectors_after_the_trivial_one(size, density, seed):
    graph = nx.gnp_random_graph(size, density, seed)
    modes = draw_modes(nx.to_numpy_array(graph), np.random.default_rng(seed))[:, 0]
    count = min(max(size - 1, 0), modes.shape[1])
    assert not modes[:, count:].any()
    if count:
        graph.add_edges_from((node, node) for node in list(graph))
        laplacian, modes = nx.normalized_laplacian_matrix(graph).toarray(), modes[:, :count]
        assert_close(modes.T @ modes, np.eye(count), 1e-5)
        assert_close(laplacian @ modes, modes * np.linalg.eigvalsh(laplacian)[1 : count + 1], 1e-5)


def test_modes_treat_a_stars_leaves_alike():
    rng, star = np.random.default_rng(0), nx.to_numpy_array(nx.star_graph(30))
    leaves = np.hstack([draw_modes(star, rng)[1:, :, 0] for _ in range(200)])
    np.testing.assert_allclose((leaves**2).mean(1), 1 / 30, rtol=0.25)
    np.testing.assert_allclose(leaves.mean(1), 0, atol=0.03)


def test_the_posteriors_density_is_that_of_its_covariance(float64):
    rng = np.random.default_rng(0)
    mean, log_std = rng.normal(size=(2, 1, 7, 1))
    modes = np.pad(np.linalg.qr(rng.normal(size=(6, 3)))[0], ((0, 1), (0, 0)))
    log_gain = rng.normal(size=(1, 3, 1))
    latents, log_prob = Posterior(mean, log_std, modes[None], log_gain).sample(
        KEY, np.arange(7)[None] < 6
    )
    root = np.exp(log_std[0]) * (np.eye(7) + modes * np.expm1(log_gain[0, :, 0]) @ modes.T)
    gaussian = scipy.stats.multivariate_normal(mean[0, :6, 0], (root @ root.T)[:6, :6])
    assert_close(log_prob[0], gaussian.logpdf(latents[0, :6, 0]))


def test_the_bound_is_the_logarithm_of_an_unbiased_probability_in_any_node_order():
    rng, graphs = np.random.default_rng(0), []
    for chosen in itertools.product([False, True], repeat=3):
        graphs.append(nx.empty_graph(3))
        graphs[-1].add_edges_from(itertools.compress([(0, 1), (0, 2), (1, 2)], chosen))
    graphs = [gj.as_graph(g) for g in (*graphs, nx.empty_graph(0), nx.path_graph(5))]
    batches = [
        pad_to([prepare(g, rng) for g in graphs], Capacity(11, 32, 40, 5)) for _ in range(32)
    ]
    params = randomize(jax.jit(MODEL.init)(KEY, KEY, *batches[0]), scale=0.1)
    # A posterior a little wider than the prior keeps the weights' variance small.
    params["params"]["encoder"]["Dense_0"]["bias"] += np.array([0, 0, 1.2, 1.2])
    params["params"]["encoder"]["direct"] *= 0.3

    @jax.jit
    def bounds(keys, batch):
        return jax.vmap(lambda key: MODEL.apply(params, key, *batch, method="bound"))(keys)

    def drawn(batches):
        return np.vstack(list(map(bounds, jax.random.split(KEY, (32, 150)), batches)))

    # The decoder is told a count of edges, and may miss it: sum over every count and every graph.
    told = [
        [b._replace(graph=b.graph._replace(n_edge=np.full(11, 2 * m, np.int32))) for b in batches]
        for m in range(4)
    ]
    total = sum(np.exp(drawn(each)[:, :8]).mean(0).sum() for each in told)
    assert total == pytest.approx(1, abs=0.05)
    draws = drawn(batches)
    assert not draws[:, 8].any()  # the empty graph is certain, given its size
    distance = [[scipy.stats.ks_2samp(a, b).statistic for a in draws.T[:8]] for b in draws.T[:8]]
    edges = np.array([graph.n_edge[0] for graph in graphs[:8]])
    np.testing.assert_array_equal(np.array(distance) < 0.05, edges[:, None] == edges)
