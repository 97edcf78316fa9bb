import jax
import networkx as nx
import numpy as np
import scipy.spatial

import gnf_jax as gj
from gnf_jax.generation import Encoder, decode, edge_logits
from gnf_jax.generation.stages import _posed
from tests.helpers import assert_close

KEY = jax.random.key(0)


def test_the_decoder_is_the_papers():
    points = np.random.default_rng(0).normal(size=(9, 3)) / 2
    squares = scipy.spatial.distance.cdist(points, points, "sqeuclidean")
    assert_close(scipy.special.expit(edge_logits(points)), 1 / (1 + np.exp(10 * (squares - 1))))
    np.testing.assert_array_equal(decode([points])[0], (squares < 1) & ~np.eye(9, dtype=bool))


def test_the_encoder_uses_features_and_separates_symmetric_nodes():
    batch, layout = gj.pad_batch([gj.as_graph(nx.cycle_graph(5), nodes=np.ones(5))], dense=True)
    encoder = Encoder(3, 8, 2)
    params, apply = encoder.init(KEY, KEY, batch, layout), jax.jit(encoder.apply)
    points = apply(params, KEY, batch, layout)
    assert scipy.spatial.distance.pdist(points[:5]).min() > 1e-3
    assert not np.allclose(points, apply(params, KEY, batch._replace(nodes=-batch.nodes), layout))


def test_posing_keeps_distances_and_aligns_the_widest_direction(float64):
    points = np.random.default_rng(0).normal(size=(30, 4)) * [1, 1, 9, 1] + 5
    batch, layout = gj.pad_batch([gj.as_graph(None, nodes=p) for p in (points, points[:1])])
    posed = np.asarray(_posed(KEY, batch.nodes, layout))
    assert np.isfinite(posed).all()
    assert_close(scipy.spatial.distance.pdist(posed[:30]), scipy.spatial.distance.pdist(points))
    assert posed[:30].std(0).argmax() == 0
