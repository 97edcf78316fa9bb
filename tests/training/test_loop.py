import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import gnf_jax as gj
from gnf_jax.training import Algorithm, Status
from tests.helpers import assert_close
from tests.training.toys import TARGETS, bowl

KEY = jax.random.key(0)


def test_steps_follow_the_closed_form(float64):
    algorithm = bowl(0.1, noise=0, validate=False)
    first, later = (gj.fit(algorithm, TARGETS, KEY, steps=n, chunk_steps=4) for n in (1, 10))
    assert_close(later.state.params - 2, (first.state.params - 2) * 0.8**9)
    assert (later.steps, later.status, len(later.history["loss"])) == (10, Status.FINISHED, 10)


def test_early_stopping_returns_the_best_state_whatever_the_chunks():
    results = [
        gj.fit(bowl(), TARGETS, KEY, steps=500, patience=3, score_every=2, chunk_steps=n)
        for n in (1, 7, 64)
    ]
    for result in results:
        assert result.status == Status.STOPPED
        assert result.steps == result.best_step + 6
        assert result.best_step == np.nanargmax(result.history["score"]) + 1
        np.testing.assert_allclose(result.state.params, 1, atol=0.15)
        np.testing.assert_array_equal(result.state.params, results[0].state.params)


def test_a_later_state_wins_within_the_tolerance_of_the_highest_score():
    algorithm = bowl()._replace(tolerance=0.3)
    result = gj.fit(algorithm, TARGETS, KEY, steps=500, patience=3, score_every=1)
    scores = result.history["score"]
    assert result.best_score == scores.max()
    assert result.best_step - 1 == np.flatnonzero(scores > scores.max() - 0.3)[-1] > scores.argmax()


@pytest.mark.parametrize("validate", [False, True])
def test_divergence_keeps_the_best_finite_state(validate):
    result = gj.fit(bowl(5.0, validate=validate), TARGETS, KEY, steps=500, score_every=1)
    assert (result.status, result.best_step) == (Status.DIVERGED, 1)
    assert "Diverged" in result.message
    assert np.abs(result.state.params).max() < 30
    assert np.isfinite(result.last_state.params).all()


def test_it_runs_inside_jit_and_vmap_with_separate_fates(float64):
    def run(rate, key):
        return gj.fit(bowl(rate), TARGETS, key, steps=90, patience=8, chunk_steps=20, score_every=5)

    rates, keys = np.array([0.002, 0.05, 1e30]), jax.random.split(KEY, 3)
    together = jax.vmap(run)(rates, keys)
    assert together.status.tolist() == [Status.FINISHED, Status.STOPPED, Status.DIVERGED]
    for i, (rate, key) in enumerate(zip(rates, keys, strict=True)):
        alone = run(rate, key)
        assert_close(together.state.params[i], alone.state.params)
        assert_close(together.history["loss"][i, : alone.steps], alone.history["loss"])
    assert_close(jax.jit(run)(rates[1], keys[1]).state.params, together.state.params[1])


def test_a_second_call_compiles_nothing(compilations):
    algorithm = bowl()
    gj.fit(algorithm, TARGETS, KEY, steps=5)
    assert compilations
    compilations.clear()
    gj.fit(algorithm, TARGETS, KEY, steps=70, patience=4)
    assert not compilations


def test_donation_spares_data_that_init_returns():
    data = jnp.ones(3)
    algorithm = Algorithm(lambda key, data: data, lambda key, x, data: (x + data, {"loss": x[0]}))
    assert gj.fit(algorithm, data, KEY, steps=3).state.tolist() == [4, 4, 4]
    assert data.tolist() == [1, 1, 1]


def test_progress_and_callback(capsys):
    seen = []
    gj.fit(
        bowl(),
        TARGETS,
        KEY,
        steps=12,
        chunk_steps=5,
        progress="bowl",
        callback=lambda step, _: seen.append(step),
    )
    assert seen == [5, 10, 12]
    assert "bowl: step 12 of 12, loss" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"), [({"steps": 0}, "at least 1"), ({"patience": 2}, "score")]
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(gj.InputError, match=message):
        gj.fit(bowl(validate=False), TARGETS, KEY, **{"steps": 5, **options})


def test_a_run_without_a_finite_score_is_no_success():
    algorithm = bowl()._replace(score=lambda *_: jnp.nan)
    assert gj.fit(algorithm, TARGETS, KEY, steps=20).status == Status.DIVERGED


def test_a_rare_size_is_not_overweighted():
    graphs = [gj.as_graph(None, nodes=np.zeros(size)) for size in [10] * 63 + [30]]

    def share_of_large(params, key, batch):
        real = batch.layout.graph_mask
        return params * (real & (batch.graph.n_node == 30)).sum(), real.sum()

    algorithm = gj.training.descent(lambda *_: jnp.ones(()), share_of_large, optax.sgd(0.0))
    result = gj.fit(algorithm, gj.make_batches(graphs, dense=True), KEY, steps=4000)
    assert result.history["loss"].mean() == pytest.approx(1 / 64, abs=0.006)
