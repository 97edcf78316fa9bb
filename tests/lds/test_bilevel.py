import re

import jax
import numpy as np
import pytest

import gnf_jax as gj
from gnf_jax import lds
from tests.helpers import assert_close

KEY = jax.random.key(0)


def blobs(size=90, graph=None, **options):
    rng = np.random.default_rng(0)
    labels = np.arange(size) % 3
    features = rng.normal(size=(size, 5)) + 1.5 * np.eye(5)[labels]
    inner, outer, stopping = np.arange(45).reshape(3, 15)
    return lds.make_problem(
        features, labels, graph, inner=inner, outer=outer, stopping=stopping, **options
    ), labels


def test_it_learns_edges_within_classes_over_several_episodes():
    problem, labels = blobs()
    result = gj.fit(lds.paper_algorithm(3, episode_steps=50), problem, KEY, steps=200)
    assert np.isfinite(result.history["score"]).sum() >= 20
    assert result.history["inner_loss"][10] > result.history["inner_loss"][9]  # fresh weights
    learned = problem.pairs.to_scipy(result.last_state.edge_probs).toarray()
    assert learned.min() == 0
    assert learned.max() <= 1
    assert learned[labels[:, None] == labels].sum() > 0.75 * learned.sum() > 10
    probs = lds.predict_proba(lds.GCN(3), result.state, problem, KEY)
    np.testing.assert_allclose(probs.sum(1), 1, rtol=1e-5)
    assert (probs.argmax(1) == labels)[45:].mean() > 0.6


def test_an_overflow_is_replayed_as_if_there_had_been_room(float64):
    problem, _ = blobs()
    tight, roomy = (lds.paper_algorithm(3, outer_rate=30.0, headroom=room) for room in (1, 8))
    whole = jax.jit(lambda: gj.fit(tight, problem, KEY, steps=10))()
    assert whole.status == gj.training.Status.OVERFLOW
    replayed, direct = (gj.fit(algorithm, problem, KEY, steps=10) for algorithm in (tight, roomy))
    assert_close(replayed.last_state, direct.last_state, 1e-8)
    assert_close(replayed.history["loss"], direct.history["loss"], 1e-8)


def test_no_array_has_n_squared_elements():
    problem, _ = blobs(3001, pair_budget=60_020)
    assert problem.pairs.owned.shape == (20, 3001)
    algorithm = lds.paper_algorithm(3)
    program = str(
        jax.make_jaxpr(algorithm.step)(KEY, jax.eval_shape(algorithm.init, KEY, problem), problem)
    )
    sizes = [
        np.prod([int(n) for n in shape.split(",")])
        for shape in re.findall(r"\w\[([\d,]+)\]", program)
    ]
    assert 60_020 <= max(sizes) < 3001**2 / 4


@pytest.mark.parametrize(
    ("sets", "message"),
    [
        (([0], [0], [1]), "must not share"),
        (([0], [1], []), "stopping set is empty"),
        (([0], [1], [3]), "without a label"),
        (([0], [1], [4]), "indices below 4"),
    ],
)
def test_bad_label_sets_are_refused(sets, message):
    options = dict(zip(("inner", "outer", "stopping"), sets, strict=True))
    with pytest.raises(gj.InputError, match=message):
        lds.make_problem(np.eye(4), [0, 1, 0, -1], None, **options)
