"""One jitted `Module.apply`, so that equal modules share a compilation between calls."""

import functools
from typing import Any

import flax.linen as nn
import jax


@functools.partial(jax.jit, static_argnums=(0, 1))
def compiled_apply(module: nn.Module, method: Any, params: Any, *arguments: Any) -> Any:
    """Run a method, given by name or as a function; None is `__call__`."""
    return module.apply(params, *arguments, method=method)
