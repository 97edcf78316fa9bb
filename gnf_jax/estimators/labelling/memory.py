"""Estimating a fit's memory from shapes alone, to refuse early what cannot fit."""

from typing import Any

import flax.linen as nn
import jax
import psutil
import scipy.sparse

from gnf_jax import lds
from gnf_jax.errors import InputError
from gnf_jax.lds.problem import PAIR_BUDGET

MAX_ROWS = 500_000
# The factors below count live copies, and were checked against measured peaks on a CPU.
_PROCESS = 1e9


def tied_bytes(features: Any, classes: int, pairs: int) -> float:
    """Return the default preset's peak: pairs with their clues, and each fold's scores."""
    return _PROCESS + _feature_bytes(features) + 450 * pairs + 600 * features.shape[0] * classes


def paper_bytes(features: Any, model: nn.Module, pairs: int, labels: int, all_pairs: bool) -> float:
    """Return the paper preset's peak: the hypergradient's factors, and the pairs' probabilities."""
    size = features.shape[0]
    block = size**2 if all_pairs else min(labels * size, PAIR_BUDGET)
    factors = 40 * size * lds.hypergradient_rank(model, features.shape)
    return _PROCESS + _feature_bytes(features) + factors + 50 * block + 600 * pairs


def check_fits(size: int, needed: float, advice: str) -> None:
    if size > MAX_ROWS:
        raise InputError(
            f"{size:,} rows exceed the limit of {MAX_ROWS:,}; fit on the labelled rows and a "
            "sample of the others, then predict the rest."
        )
    device = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit", float("inf"))
    available = min(device, psutil.virtual_memory().total)
    if needed > available:
        raise InputError(
            f"This fit needs about {needed / 1e9:.1f} GB of memory, and there are "
            f"{available / 1e9:.1f}. Fit on the labelled rows and a sample of the others, then "
            f"predict the rest; or {advice}."
        )


def _feature_bytes(features: Any) -> float:
    return 40 * (features.nnz if scipy.sparse.issparse(features) else features.size)
