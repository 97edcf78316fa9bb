import jax
import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from gnf_jax import lds
from gnf_jax.lds.sampling import sample_slots

sample = jax.jit(sample_slots, static_argnums=(2, 3))


def draws(seed, probs, count, capacity):
    slots, present, overflow = jax.device_get(sample(jax.random.key(seed), probs, count, capacity))
    assert not overflow
    return [slots[row] for row in present]


@pytest.mark.parametrize("x64", [False, True])
def test_frequencies_match_at_coras_size(x64):
    levels = np.array([0, 1e-6, 1e-4, 0.003, 0.3, 0.9, 0.9999, 1])
    level = np.random.default_rng(0).choice(
        8, 390 * 2708 + 5278, p=[0.3, 0.3, 0.37, 0.014, *[0.004] * 4]
    )
    rounds, hits = 60, np.zeros((6, 2, 8))
    with jax.enable_x64(x64):
        for seed in range(rounds):
            for i, slots in enumerate(draws(seed, levels[level], 6, 24_000)):
                assert len(np.unique(slots)) == len(slots)
                np.add.at(hits[i], (2 * slots // len(level), level[slots]), 1)
    # In each of the six draws, and in each half of the slots.
    trials = rounds * np.array([np.bincount(half) for half in np.array_split(level, 2)])
    low, high = scipy.stats.binom.interval(1 - 1e-5, trials, levels)
    assert ((low <= hits) & (hits <= high))[..., 1:].all()
    assert (hits[..., 0] == 0).all()
    assert (hits[..., -1] == trials[:, -1]).all()


def test_pairs_and_draws_are_independent():
    """Three slots in three draws have 512 outcomes, whose frequencies must be the products."""
    probs, chosen = np.zeros(70), [0, 1, 33]  # the same random word, and the same word of flags
    probs[chosen] = 0.3, 0.5, 0.65
    keys = jax.random.split(jax.random.key(0), 200_000)
    slots, present, _ = jax.device_get(
        jax.jit(jax.vmap(lambda k: sample_slots(k, probs, 3, 4)))(keys)
    )
    bits = np.stack([(present & (slots == slot)[:, None]).any(2) for slot in chosen], 2).reshape(
        -1, 9
    )
    outcomes = (np.arange(512)[:, None] >> np.arange(9)) & 1
    each = np.tile(probs[chosen], 3)
    expected = len(keys) * np.where(outcomes, each, 1 - each).prod(1)
    observed = np.bincount(bits @ (1 << np.arange(9)), minlength=512)
    assert scipy.stats.chisquare(observed, expected).pvalue > 1e-3


def test_overflow_is_flagged_and_capacity_changes_no_draw():
    probs = np.full(1000, 0.05)
    assert sample(jax.random.key(0), probs, 3, 50)[2]
    for small, large in zip(draws(0, probs, 3, 200), draws(0, probs, 3, 900), strict=True):
        np.testing.assert_array_equal(small, large)


@given(st.integers(0, 999), st.integers(1, 8))
def test_each_pair_owns_exactly_one_slot(seed, num_rows):
    rng = np.random.default_rng(seed)
    listed, rows = np.argwhere(np.triu(rng.random((8, 8)) < 0.3, 1)), rng.permutation(8)[:num_rows]
    pairs = lds.make_pairs(listed, rows, 8)
    expected = np.zeros((8, 8))
    expected[rows] = expected[*listed.T] = 1
    expected = np.maximum(expected, expected.T) * (1 - np.eye(8))
    owners = pairs.to_scipy(np.r_[np.ones(len(listed)), pairs.owned.ravel()])
    np.testing.assert_array_equal(owners.toarray(), expected)
