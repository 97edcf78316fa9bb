"""The paper's settings."""

from typing import Any

import flax.linen as nn
import optax
from jaxtyping import Array, ArrayLike

from gnf_jax.lds.bilevel import algorithm
from gnf_jax.lds.models import GCN
from gnf_jax.training import Algorithm


def paper_algorithm(
    model: int | nn.Module,
    *,
    width: int = 16,
    dropout: ArrayLike = 0.5,
    weight_decay: ArrayLike = 5e-4,
    inner_rate: ArrayLike = 0.02,
    outer_rate: ArrayLike = 1.0,
    **options: Any,
) -> Algorithm:
    """Return LDS as published. Run it with `patience=20`; any rate may be traced.

    `model` is an inner model, or the number of classes for a `GCN` of this width and dropout. The
    inner optimiser is Adam, with `weight_decay` ½‖W₁‖² added to the loss; W₁ is the kernel of the
    layer named "hidden" or, without one, every weight. The outer optimiser is SGD at
    `outer_rate / (1 + 0.001 t)`. Further options go to `algorithm`.
    """

    def penalty_fn(params: Any) -> Array:
        weights = params["params"].get("hidden", {}).get("kernel", params)
        return weight_decay * optax.tree.norm(weights, squared=True) / 2

    return algorithm(
        model if isinstance(model, nn.Module) else GCN(model, width, dropout),
        optax.adam(inner_rate, eps_root=1e-10),  # type: ignore[arg-type]
        optax.sgd(lambda t: outer_rate / (1 + 0.001 * t)),
        penalty_fn=penalty_fn,
        **options,
    )
