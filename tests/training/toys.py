"""Small algorithms and data that the training tests, and the processes they start, share."""

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import optax

import gnf_jax as gj
from gnf_jax.training import Split, descent
from tests.helpers import random_graph

TARGETS = Split(train=np.full(3, 2.0), valid=np.full(3, 1.0))


def bowl(rate=0.02, width=1, noise=0.01, validate=True):
    """Descends from about 0 towards the training target, passing the validation target."""

    def loss_fn(params, key, target, noise=noise):
        jitter = noise * jax.random.normal(key, params.shape)
        return ((params - target + jitter) ** 2).sum(), jnp.array(width)

    def init_fn(key, target):
        return 0.1 * jax.random.normal(key, (int(width), 3))

    return descent(init_fn, loss_fn, optax.sgd(rate), loss_fn if validate else None)


def graphs(count=24):
    return [random_graph(i, size=3 + 4 * (i % 5)) for i in range(count)]


def density(rate=0.01, dropout=0.1):
    flow = gj.GraphFlow(num_steps=2, conditioner=gj.nn.Block(8, 2, dropout=dropout))
    return gj.flows.algorithm(flow, optax.adam(rate))


def grevnet(rate=0.01, dropout=0.1):
    model = gj.GRevNet(1, 2, 8, readout="mean", dropout=dropout)
    return gj.supervised.algorithm(model, optax.adam(rate), "regression")


def generator(rate=0.01, dropout=None, flow_steps=0):
    model = gj.generation.GraphVAE(2, 4, num_layers=1, flow_steps=flow_steps, num_rounds=4)
    return gj.generation.vae_algorithm(model, optax.adam(rate), warmup_steps=5)


def autoencoder(rate=0.01, dropout=None):
    return gj.generation.autoencoder_algorithm(gj.generation.Encoder(2, 8, 2), optax.adam(rate))


def lds(rate=0.01, dropout=0.1):
    return gj.lds.paper_algorithm(
        2, inner_rate=rate, dropout=dropout, inner_steps=2, episode_steps=8
    )


def data_for(method):
    if method is lds:
        graph = random_graph(0, 30)
        inner, outer, stopping = np.arange(18).reshape(3, 6)
        labels = (graph.nodes[:, 0] > 0).astype(int)
        return gj.lds.make_problem(
            graph.nodes, labels, graph, inner=inner, outer=outer, stopping=stopping
        )
    if method is grevnet:
        examples = gj.supervised.graph_examples(
            graphs(), [g.nodes.mean() for g in graphs()], batch_size=5
        )
        return Split(examples, examples)
    if method is generator:
        rng, stars = np.random.default_rng(0), map(nx.star_graph, [2, 3, 4, 5] * 2)
        prepared = [gj.generation.prepare(gj.as_graph(star), rng) for star in stars]
        return Split(*[gj.make_batches(prepared, 3, dense=True)] * 2)
    return gj.make_batches(graphs(), 4, dense=method is autoencoder)


METHODS = [lds, grevnet, density, generator]
