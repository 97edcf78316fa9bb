"""Couplings: one half of the features is transformed by what a GNN makes of the other half."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float
from jraph import GraphsTuple

from gnf_jax.errors import InputError
from gnf_jax.flows.bijection import Bijection, Halves, Transformed
from gnf_jax.flows.splines import rational_quadratic, soft_clip
from gnf_jax.graph import Layout
from gnf_jax.nn import Block, call_layer


class Coupling(Bijection):
    """Transforms one half elementwise, with settings that depend only on the other half.

    The Jacobian is triangular, so log|det| is the sum of the elementwise log-derivatives.

    Attributes:
        conditioner: Any Flax module that `gj.nn.call_layer` can call. It sees the other half as
            the graph's nodes.
        half: Which half is transformed, 0 or 1.
        project: Whether a zero-initialised linear layer turns the conditioner's output into the
            settings, so that any width fits and the coupling starts as the identity.
        precision: The matmul precision within the conditioner. Below "highest", a GPU rounds
            inputs to TF32, so that a rebuilt input can give noticeably different settings.
        dtype: Run the conditioner in this type, such as `jnp.bfloat16`. Parameters, sums over
            nodes, the transform and log-determinants keep theirs.
    """

    conditioner: nn.Module = Block()
    half: int = 0
    project: bool = True
    precision: str = "highest"
    dtype: Any = None

    @property
    def settings_per_feature(self) -> int:
        raise NotImplementedError

    def elementwise(
        self, x: Float[Array, "nodes width"], settings: Array, inverse: bool
    ) -> tuple[Array, Array]:
        """Return the mapped values and log-derivatives; settings are `[nodes, count * width]`."""
        raise NotImplementedError

    def transform(
        self, halves: Halves, graph: GraphsTuple, layout: Layout, inverse: bool
    ) -> Transformed:
        return self.couple(halves, self.condition(halves, graph, layout), inverse)

    @nn.compact
    def condition(self, halves: Halves, graph: GraphsTuple, layout: Layout) -> Array:
        """Return the settings, which are the same before and after the transform."""
        active, passive = halves[self.half], halves[1 - self.half]
        width = self.settings_per_feature * active.shape[1]
        with jax.default_matmul_precision(self.precision):
            settings = self._run(graph._replace(nodes=passive), layout).astype(active.dtype)
            if self.project:
                settings = nn.Dense(width, kernel_init=nn.initializers.zeros, name="head")(settings)
        if settings.shape != (len(active), width):
            raise InputError(
                f"The conditioner returned shape {settings.shape}, but this coupling needs "
                f"{(len(active), width)}. Change its width, or use project=True."
            )
        return layout.mask_nodes(settings)

    @nn.nowrap
    def couple(self, halves: Halves, settings: Array, inverse: bool) -> Transformed:
        """Transform with given settings; this part has no parameters."""
        active, log_derivatives = self.elementwise(halves[self.half], settings, inverse)
        return (halves[0], active) if self.half else (active, halves[1]), log_derivatives.sum(1)

    def _run(self, graph: GraphsTuple, layout: Layout) -> Array:
        if self.dtype is None or self.is_initializing():
            return call_layer(self.conditioner, graph, layout)

        def lower(x: Array) -> Array:
            return x.astype(self.dtype) if jnp.issubdtype(x.dtype, jnp.floating) else x

        # Flax layers compute in the type of their inputs and parameters.
        run = nn.map_variables(
            lambda module, graph: call_layer(module, graph, layout),
            "params",
            trans_in_fn=lambda params: jax.tree.map(lower, params),
        )
        return run(self.conditioner, jax.tree.map(lower, graph))


class AdditiveCoupling(Coupling):
    """y = x + scale F(other half), which preserves volume.

    Attributes:
        scale: Damps each update, so that a very deep stack stays well conditioned.
    """

    scale: float = 1.0

    @property
    def settings_per_feature(self) -> int:
        return 1

    def elementwise(self, x: Array, settings: Array, inverse: bool) -> tuple[Array, Array]:
        shift = self.scale * settings
        return x - shift if inverse else x + shift, jnp.zeros_like(x)


class AffineCoupling(Coupling):
    """y = x exp(F₁(other half)) + F₂(other half), as in Liu et al. (2019).

    Attributes:
        max_log_scale: A soft bound on F₁. The paper has none, and deep stacks then fail to invert.
    """

    max_log_scale: float = 2.0

    @property
    def settings_per_feature(self) -> int:
        return 2

    def elementwise(self, x: Array, settings: Array, inverse: bool) -> tuple[Array, Array]:
        raw_scale, shift = jnp.split(settings, 2, axis=1)
        log_scale = soft_clip(raw_scale, self.max_log_scale)
        if inverse:
            return (x - shift) * jnp.exp(-log_scale), -log_scale
        return x * jnp.exp(log_scale) + shift, log_scale


class SplineCoupling(Coupling):
    """A monotone rational-quadratic spline per feature, which can split and merge modes.

    Attributes:
        num_bins: How many pieces.
        bound: The spline covers [-bound, bound], and is the identity outside.
    """

    num_bins: int = 8
    bound: float = 4.0

    @property
    def settings_per_feature(self) -> int:
        return 3 * self.num_bins - 1

    def elementwise(self, x: Array, settings: Array, inverse: bool) -> tuple[Array, Array]:
        return rational_quadratic(x, settings.reshape(*x.shape, -1), self.bound, inverse)


COUPLINGS = {"additive": AdditiveCoupling, "affine": AffineCoupling, "spline": SplineCoupling}


def coupling_pair(kind: str, **options: Any) -> tuple[Coupling, Coupling]:
    """Return the two couplings of one step, which between them transform both halves."""
    if kind not in COUPLINGS:
        raise InputError(f"coupling must be one of {', '.join(COUPLINGS)}; got {kind!r}.")
    first, second = (COUPLINGS[kind](half=half, parent=None, **options) for half in (0, 1))
    return first, second
