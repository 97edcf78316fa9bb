import jax
import numpy as np
import scipy.special
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from gnf_jax.generation.counts import EdgeCounts

DRAWS = 20_000


def repeated(seed, most, rows):
    logits, means, log_scales = np.random.default_rng(seed).normal(size=(3, 1, 2))
    parts = logits, means + 2, np.exp(log_scales - 1), np.array([most])
    return EdgeCounts(*(np.repeat(part, rows, 0) for part in parts))


@given(st.integers(0, 99), st.integers(0, 15))
def test_samples_and_probabilities_are_those_of_rounded_logistics(seed, most):
    counts = repeated(seed, most, 16)
    cuts = np.r_[-np.inf, np.log(np.arange(most) + 1.5), np.inf][:, None]
    below = scipy.stats.logistic.cdf(cuts, counts.means[0], counts.scales[0])
    expected = np.diff(below, axis=0) @ scipy.special.softmax(counts.logits[0])
    probs = np.exp(jax.jit(EdgeCounts.log_prob)(counts, np.arange(16)))[: most + 1]
    np.testing.assert_allclose(probs, expected, rtol=1e-3, atol=1e-7)
    drawn = jax.jit(EdgeCounts.sample)(repeated(seed, most, DRAWS), jax.random.key(seed))
    np.testing.assert_allclose(np.bincount(drawn, minlength=most + 1) / DRAWS, expected, atol=0.015)
