import jax
import networkx as nx
import numpy as np
import optax
import pytest
import scipy.sparse

import gnf_jax as gj
from gnf_jax import supervised
from gnf_jax.training import Split
from tests.helpers import assert_close, dense_adjacency, random_graph, randomize

KEY = jax.random.key(0)


def train(model, task, data, steps):
    return gj.fit(supervised.algorithm(model, optax.adam(0.01), task), data, KEY, steps=steps)


def test_node_classes_spread_along_edges_and_test_labels_do_not_leak():
    labels = np.arange(200) // 100
    structure = nx.planted_partition_graph(2, 100, 0.1, 0.005, seed=0)
    graph = gj.as_graph(structure, nodes=scipy.sparse.eye_array(200))  # useless without the edges
    known, valid, test = np.split(np.random.default_rng(0).permutation(200), [30, 60])

    def examples(labels):
        return Split(*(supervised.node_examples(graph, labels, nodes) for nodes in (known, valid)))

    changed = labels.copy()
    changed[test] = -1
    assert_close(examples(changed), examples(labels), 0)
    model = gj.GRevNet(2, num_steps=4, width=16, dropout=0.2)
    result = train(model, "classification", examples(labels), 60)
    predicted = supervised.predict(model, result.state.params, graph).argmax(1)
    assert (predicted == labels)[test].mean() > 0.95
    assert -result.best_score == pytest.approx((predicted != labels)[valid].mean(), abs=1e-3)


def test_multilabel_nodes_of_unseen_graphs():
    graphs = [random_graph(i, 20 + i % 7, edges=80) for i in range(60)]
    targets = [dense_adjacency(graph) @ graph.nodes[:, :3] > 0 for graph in graphs]
    parts = slice(40), slice(40, 50)
    data = Split(
        *(supervised.inductive_examples(graphs[s], targets[s], batch_size=10) for s in parts)
    )
    model = gj.GRevNet(3, num_steps=2, width=32, conditioner=gj.nn.SAGE(16))
    outputs = supervised.predict(
        model, train(model, "multilabel", data, 400).state.params, graphs[50:]
    )
    assert np.mean((np.concatenate(outputs) > 0) == np.concatenate(targets[50:])) > 0.9


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_graph_targets_that_depend_on_edge_features(task):
    graphs = [random_graph(i, 4 + i % 5, width=1, edge_width=1) for i in range(240)]
    totals = np.array([(graph.edges - 1.25).sum() for graph in graphs])
    targets = totals if task == "regression" else totals > 0
    data = Split(
        *(supervised.graph_examples(graphs[s], targets[s]) for s in (slice(160), slice(160, 200)))
    )
    model = gj.GRevNet(
        1 if task == "regression" else 2, 1, 16, gj.nn.MPNN(16), gain=1.0, readout="sum"
    )
    outputs = supervised.predict(model, train(model, task, data, 800).state.params, graphs[200:])
    if task == "regression":
        assert np.abs(outputs[:, 0] - totals[200:]).mean() < 0.3 * np.abs(totals).mean()
    else:
        assert (outputs.argmax(1) == targets[200:]).mean() > 0.8


@pytest.mark.parametrize(
    "options", [{"width": 7}, {"width": 8, "coupling": "affine", "readout": "mean"}]
)
def test_every_kind_of_backward_pass_agrees(float64, options):
    batch, model = gj.pad_batch([random_graph(0), random_graph(1, 1)]), gj.GRevNet(2, 3, **options)
    params = randomize(model.init(KEY, *batch))
    gradients = [
        jax.jit(
            jax.grad(
                lambda p, kind=kind: (model.clone(reversible=kind).apply(p, *batch) ** 2).sum()
            )
        )(params)
        for kind in (False, True, "checkpoint")
    ]
    assert_close(gradients[1:], gradients[:1] * 2)


@pytest.mark.parametrize(
    ("task", "targets", "message"),
    [
        ("classification", [-1, 1], "integers from 0"),
        ("classification", [0, 2], "below num_outputs"),
        ("multilabel", [[0, 2], [1, 1]], "0 or 1"),
        ("regression", [0.5, 1.5], "do not fit"),
        ("regression", [np.nan, 1], "NaN"),
        ("regression", [1.0], "per graph"),
    ],
)
def test_bad_targets_are_refused(task, targets, message):
    with pytest.raises(gj.InputError, match=message):
        examples = supervised.graph_examples([random_graph(0), random_graph(1)], targets)
        train(gj.GRevNet(2, 1, 4, readout="sum"), task, Split(examples, examples), 1)


def test_consistency_adds_the_gap_to_sharpened_predictions(float64):
    graph, model = random_graph(0), gj.GRevNet(3, 1, 4)
    examples = supervised.node_examples(graph, np.arange(6) % 3, [0, 1])
    plain, consistent = (
        gj.fit(
            supervised.algorithm(model, optax.sgd(0.0), validate=False, consistency=weight),
            examples,
            KEY,
            steps=1,
        )
        for weight in (None, 2.0)
    )
    probs = jax.nn.softmax(supervised.predict(model, plain.state.params, graph))
    gap = ((probs - probs**2 / (probs**2).sum(1, keepdims=True)) ** 2).sum(1).mean()
    assert_close(consistent.history["loss"], plain.history["loss"] + 2 * gap)
