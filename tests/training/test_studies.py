import jax
import numpy as np
import pytest
import scipy.stats

import gnf_jax as gj
from gnf_jax.training import families
from gnf_jax.training.run import Schedule
from tests.helpers import assert_close
from tests.training import toys
from tests.training.toys import TARGETS, bowl


@pytest.mark.parametrize("method", toys.METHODS)
def test_a_trial_equals_the_same_run_made_alone(float64, method):
    data, options = toys.data_for(method), {"rate": 2**-6, "dropout": 0.25}
    trials = [{"rate": 2**-12, "dropout": 0.5, "seed": 0}, {**options, "seed": 1}]
    study = gj.study(method, data, trials, steps=20, chunk_steps=10, group_size=2)
    alone = gj.fit(method(**options), data, jax.random.key(1), steps=20, chunk_steps=10)
    assert_close(study.histories[1]["loss"], alone.history["loss"], 1e-8)
    assert not np.allclose(study.histories[0]["loss"], alone.history["loss"])
    assert_close(study.table.score[1], alone.best_score, 1e-8)


@pytest.mark.parametrize("group_size", [None, 3])
def test_trials_stop_and_fail_on_their_own(float64, group_size):
    study = gj.study(
        bowl,
        TARGETS,
        {"rate": [1e200, 0.001, 0.05]},
        steps=60,
        group_size=group_size,
        patience=3,
        score_every=2,
    )
    assert study.table.status.tolist() == ["diverged", "finished", "stopped"]
    assert study.best_trial == {"rate": 0.05, "seed": 0}
    alone = gj.fit(bowl(0.05), TARGETS, jax.random.key(0), steps=60, patience=3, score_every=2)
    assert_close(study.best_state, alone.state, 1e-6)
    assert np.isnan(study.table.score[0])


@pytest.mark.parametrize("widths", [[1, 2], [1.0, 2.0]])
def test_only_shapes_cost_a_compilation(widths):
    def traces(rates):
        calls = []

        def counted(rate, width):
            calls.append(isinstance(rate, jax.core.Tracer))
            return bowl(rate, width)

        study = gj.study(
            counted,
            TARGETS,
            {"rate": rates, "width": widths, "seed": [0, 1]},
            steps=5,
            group_size=4,
        )
        assert study.table.score.nunique() == 4 * len(rates)
        return sum(calls)

    assert traces([0.1]) == traces([0.1, 0.2, 0.3])


def test_a_second_study_compiles_only_if_its_program_changed(compilations):
    def scores(*rates):
        return gj.study(noisy, TARGETS, {"rate": rates}, steps=5).table.score.tolist()

    def noisy(rate):
        return bowl(rate, noise=noise)

    noise = 0.01
    first = scores(0.1, 0.2)
    compilations.clear()
    assert scores(0.2, 0.1) == first[::-1]
    assert not compilations
    noise = 1.0
    assert scores(0.1, 0.2) != first


def test_batched_groups_shrink_to_fit_memory(monkeypatch):
    trials = gj.training.grid(rate=[0.1, 0.2, 0.3, 0.4], width=1000, seed=0)
    monkeypatch.setattr(families, "vmap_pays", lambda: True)
    ((family, _),) = families.families(bowl, trials, TARGETS, None)
    assert family.plan(trials, TARGETS, Schedule(5, None, 5, 5))[0] == 4
    whole = gj.study(bowl, TARGETS, trials, steps=5)
    monkeypatch.setattr("gnf_jax.training.devices.memory_bytes", lambda: 250_000)
    assert family.plan(trials, TARGETS, Schedule(5, None, 5, 5))[0] < 4
    grouped = gj.study(bowl, TARGETS, trials, steps=5, progress=True)
    assert_close(grouped.histories[3]["loss"], whole.histories[3]["loss"], 1e-5)


def test_random_trials_are_seeded_draws():
    options = {"rate": scipy.stats.loguniform(1e-3, 1e-1), "width": [8, 16]}
    trials = gj.training.random_trials(20, **options)
    assert trials == gj.training.random_trials(20, **options)
    assert {trial["width"] for trial in trials} == {8, 16}
    assert len({trial["rate"] for trial in trials if 1e-3 <= trial["rate"] <= 1e-1}) == 20


def test_a_single_value_is_one_choice():
    assert gj.training.grid(coupling="affine", rate=0.1) == [{"coupling": "affine", "rate": 0.1}]
