"""The paper's settings."""

from typing import Any

import jax.numpy as jnp
import optax
from jaxtyping import Array, ArrayLike

from gnf_jax.lds.bilevel import algorithm
from gnf_jax.lds.models import GCN
from gnf_jax.training import Algorithm


def paper_algorithm(
    num_classes: int,
    *,
    width: int = 16,
    dropout: ArrayLike = 0.5,
    weight_decay: ArrayLike = 5e-4,
    inner_rate: ArrayLike = 0.02,
    outer_rate: ArrayLike = 1.0,
    **options: Any,
) -> Algorithm:
    """Return LDS on a `GCN` as published. Run it with `patience=20`; any rate may be traced.

    The inner optimiser is Adam, with `weight_decay` ½‖W₁‖² added to the loss. The outer one is
    SGD at `outer_rate / (1 + 0.001 t)`. Further options go to `algorithm`.
    """

    def penalty_fn(params: Any) -> Array:
        return weight_decay * jnp.sum(params["params"]["hidden"]["kernel"] ** 2) / 2

    return algorithm(
        GCN(num_classes, width, dropout),
        optax.adam(inner_rate, eps_root=1e-10),  # type: ignore[arg-type]
        optax.sgd(lambda t: outer_rate / (1 + 0.001 * t)),
        penalty_fn=penalty_fn,
        **options,
    )
