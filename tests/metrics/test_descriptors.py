import itertools
import json

import networkx as nx
import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

import gnf_jax as gj
from gnf_jax.metrics import describe, mmd, rewire

random_graphs = st.builds(
    nx.gnp_random_graph, st.integers(4, 30), st.sampled_from([0.1, 0.3, 0.6, 0.9]), st.integers(0)
)


@given(random_graphs)
def test_histograms_match_networkx(graph):
    found = {name: values * len(graph) for name, values in describe(graph).items()}
    spectrum = nx.normalized_laplacian_spectrum(graph).clip(0, 2)
    clustering = list(nx.clustering(graph).values())
    np.testing.assert_allclose(found["degree"], nx.degree_histogram(graph))
    np.testing.assert_allclose(found["clustering"], np.histogram(clustering, 100, (0, 1))[0])
    np.testing.assert_allclose(found["spectral"], np.histogram(spectrum, 200, (-1e-5, 2))[0])


@pytest.mark.parametrize(("size", "density"), [(12, 0.3), (30, 0.15), (25, 0.6), (80, 0.8)])
def test_orbits_match_orca(size, density):
    oracle = pytest.importorskip("orbit_count")
    graph = nx.gnp_random_graph(size, density, seed=size)
    expected = oracle.node_orbit_counts(graph, graphlet_size=4).mean(0)
    np.testing.assert_allclose(describe(graph)["orbit"], expected)


@given(st.integers(0, 999))
def test_orbits_match_enumeration(seed):
    # A connected graphlet's sorted degrees name it, and a node's degree names its orbit.
    orbits = {
        (1, 1): {1: 0},
        (1, 1, 2): {1: 1, 2: 2},
        (2, 2, 2): {2: 3},
        (1, 1, 2, 2): {1: 4, 2: 5},
        (1, 1, 1, 3): {1: 6, 3: 7},
        (2, 2, 2, 2): {2: 8},
        (1, 2, 2, 3): {1: 9, 2: 10, 3: 11},
        (2, 2, 3, 3): {2: 12, 3: 13},
        (3, 3, 3, 3): {3: 14},
    }
    graph, expected = nx.gnp_random_graph(8, 0.55, seed), np.zeros(15)
    for nodes in itertools.chain(*(itertools.combinations(graph, k) for k in (2, 3, 4))):
        degrees = tuple(sorted(degree for _, degree in graph.subgraph(nodes).degree))
        for degree in degrees if degrees in orbits else ():
            expected[orbits[degrees][degree]] += 1
    np.testing.assert_allclose(describe(graph)["orbit"], expected / 8)


@pytest.mark.parametrize(
    ("statistic", "spacing", "sigma"),
    [("degree", 1, 1), ("clustering", 0.01, 0.1), ("spectral", 1, 1)],
)
def test_the_emd_kernel_matches_scipy(statistic, spacing, sigma):
    graphs = [nx.gnp_random_graph(40, 0.7, seed) for seed in range(5)]
    described = [describe(graph) for graph in graphs]

    def kernel(x, y):
        x, y = x[statistic], y[statistic]
        distance = scipy.stats.wasserstein_distance(range(len(x)), range(len(y)), x, y) * spacing
        return np.exp(-(distance**2) / (2 * sigma**2))

    gram = np.array([[kernel(x, y) for x in described] for y in described])
    signs = np.array([1 / 2, 1 / 2, -1 / 3, -1 / 3, -1 / 3])
    # Repeating a side changes nothing, and takes it past one chunk of rows.
    found = mmd(described[:2] * 300, described[2:], statistic)
    assert found == pytest.approx(signs @ gram @ signs)


def test_mmd_matches_the_evaluation_code_of_gdss(real_data):
    path = real_data.parent / "reference" / "mmd.json"
    if not path.exists():
        pytest.skip("the reference values are not beside the data")
    for name, kernels in json.loads(path.read_text())["values"].items():
        train, test = (
            [describe(g) for g in gj.read_graphs(real_data / "generation" / f"{name}.{part}.g6")]
            for part in ("train", "test")
        )
        for kernel, expected in kernels.items():
            found = {statistic: mmd(train, test, statistic, kernel) for statistic in expected}
            assert found == pytest.approx(expected, abs=1e-6), (name, kernel)


@given(random_graphs, st.integers(0, 99))
def test_rewiring_keeps_degrees_and_attributes(graph, seed):
    nx.set_node_attributes(graph, {node: node % 3 for node in graph}, "label")
    nx.set_edge_attributes(graph, {edge: i for i, edge in enumerate(graph.edges)}, "label")
    before, rewired = graph.copy(), rewire(graph, seed)
    assert nx.utils.graphs_equal(graph, before)
    assert nx.utils.graphs_equal(rewired, rewire(graph, seed))
    assert dict(rewired.degree) == dict(graph.degree)
    assert dict(rewired.nodes(data=True)) == dict(graph.nodes(data=True))
    assert sorted(label for *_, label in rewired.edges(data="label")) == list(range(graph.size()))
    assert not nx.number_of_selfloops(rewired)


def test_rewiring_is_uniform():
    # Of the 70 graphs on six nodes of degree two, 10 are two triangles.
    split = [not nx.is_connected(rewire(nx.cycle_graph(6), seed)) for seed in range(1000)]
    assert np.mean(split) == pytest.approx(1 / 7, abs=0.03)
