import jax
import networkx as nx
import numpy as np
import pytest
from jax.sharding import Mesh

import gnf_jax as gj
from gnf_jax.data.synthetic import community_graphs


@pytest.fixture(scope="module")
def fitted():
    return gj.GraphGenerator("paper", steps=2400, width=32, flow_steps=4).fit(community_graphs(60))


def edges(graphs):
    return [set(graph.edges) for graph in graphs]


def test_unseen_graphs_are_reconstructed(fitted):
    unseen = community_graphs(20, seed=1)
    wrong = sum(
        len(a ^ b) for a, b in zip(edges(unseen), edges(fitted.reconstruct(unseen)), strict=True)
    )
    error = wrong / sum(graph.size() for graph in unseen)
    assert error < 0.1
    assert fitted.reconstruction_error(unseen) == pytest.approx(error)


def test_samples_have_two_communities(fitted):
    samples = fitted.sample(100)
    assert {len(graph) for graph in samples} == {12, 14, 16, 18, 20}
    halves = [nx.community.kernighan_lin_bisection(graph, seed=0) for graph in samples]
    crossing = sum(nx.cut_size(graph, *half) for graph, half in zip(samples, halves, strict=True))
    assert crossing < 0.15 * sum(graph.size() for graph in samples)
    assert np.mean([nx.average_clustering(graph) for graph in samples]) > 0.6


def test_a_loaded_model_samples_the_same_graphs(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    assert edges(gj.load(tmp_path / "model").sample(100)) == edges(fitted.sample(100))
    assert edges(fitted.sample(100, random_state=1)) != edges(fitted.sample(100))


def test_it_gives_no_likelihood(fitted):
    with pytest.raises(gj.InputError, match="default preset"):
        fitted.score_samples(community_graphs(1))


def test_another_seed_compiles_nothing_even_on_a_mesh(compilations):
    graphs, mesh = community_graphs(12), Mesh(jax.devices("cpu")[:2], "x")
    model = gj.GraphGenerator("paper", steps=6, width=4, num_layers=1, flow_steps=1)
    first = model.fit(graphs, mesh=mesh).history_["flow"]["loss"]
    compilations.clear()
    second = model.set_params(random_state=1).fit(graphs, mesh=mesh).history_["flow"]["loss"]
    assert not compilations
    assert np.isfinite(second).all() and not np.allclose(first, second)
