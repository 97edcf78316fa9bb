import jax
import numpy as np
import optax

import gnf_jax as gj
from tests.helpers import assert_close

SHAPES = {"a": (16, 20), "b": (3,), "c": (20, 16), "d": (16, 20), "e": (4, 20), "f": (2, 16, 16)}


def test_packed_muon_takes_the_steps_of_optax_on_separate_arrays(float64):
    def rate(peak):
        return optax.warmup_cosine_decay_schedule(0, peak, 1, 20)

    axes = optax.contrib.MuonDimensionNumbers()
    muon = optax.contrib.muon(
        rate(0.2),
        weight_decay=0.02,
        adam_learning_rate=rate(0.1),
        adam_b2=0.99,
        muon_weight_dimension_numbers={name: axes if name in "acd" else None for name in SHAPES},
    )
    rng = np.random.default_rng(0)
    start, *gradients = ({k: rng.normal(size=s) for k, s in SHAPES.items()} for _ in range(4))

    def trained(optimizer):
        params, state, update_fn = start, optimizer.init(start), jax.jit(optimizer.update)
        for gradient in gradients:
            updates, state = update_fn(gradient, state, params)
            params = optax.apply_updates(params, updates)
        return params

    expected = trained(optax.chain(optax.clip_by_global_norm(1), muon))
    assert_close(trained(gj.training.cosine_muon(0.1, 20)), expected, 1e-6)
