"""A step of bijections, repeated to any depth."""

from collections.abc import Sequence
from typing import Any, Literal

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray
from jraph import GraphsTuple

from gnf_jax.errors import InputError
from gnf_jax.flows.bijection import Bijection, Halves, Transformed
from gnf_jax.flows.couplings import Coupling
from gnf_jax.flows.reversible import Fixed, Inputs, Scan, partition, plain_scan, reversible_scan
from gnf_jax.graph import Layout

Reversible = bool | Literal["checkpoint"]


class BaseStack(Bijection):
    """The machinery of `Stack`, for any subclass that says what one step is.

    Attributes:
        num_steps: How often the step repeats. Compilation time does not depend on it.
        shared: Whether every step uses the same coupling weights.
        reversible: True rebuilds activations in the backward pass, in constant memory. False is
            ordinary autodiff, which forward mode needs. "checkpoint" stores each step's input.
        max_drift: The relative error in the rebuilt input beyond which reversible gradients are
            NaN, so that training stops instead of following wrong ones.
    """

    num_steps: int = 8
    shared: bool = False
    reversible: Reversible = True
    max_drift: float = 0.1

    def bijections(self) -> Sequence[Bijection]:
        """Return one step's bijections, unbound."""
        raise NotImplementedError

    @nn.compact
    def transform(
        self, halves: Halves, graph: GraphsTuple, layout: Layout, inverse: bool
    ) -> Transformed:
        if self.num_steps < 1 or self.reversible not in (True, False, "checkpoint"):
            raise InputError("num_steps must be positive; reversible True, False or 'checkpoint'.")
        step = self._named()
        params: dict[str, Any] = {
            name: self.param(name, self._init_fn(bijection, halves, graph, layout))
            if self.is_initializing()
            else self.get_variable("params", name, {})
            for name, bijection in step.items()
        }
        if self.is_initializing():
            return halves, jnp.zeros_like(halves[0][:, 0])  # `init` needs only the shapes
        floats, integers = partition(graph)
        key = self.make_rng("dropout") if self.has_rng("dropout") else None
        scan = Scan(list(step.values()), self.num_steps, inverse)
        inputs = Inputs(*self._separate(params), floats, halves)
        fixed = Fixed(integers, layout, key)
        if self.reversible is True:
            return reversible_scan(scan, inputs, fixed, self.max_drift)
        return plain_scan(scan, inputs, fixed, remat=self.reversible == "checkpoint")

    def calibrated(self, halves: Halves, graph: GraphsTuple, layout: Layout) -> dict:
        named, params = self._named(), self.variables["params"]
        stacked, shared = self._separate({name: params.get(name, {}) for name in named})

        def step(halves: Halves, sliced: list[Any]) -> tuple[Halves, dict[str, Any]]:
            updated = {}
            for (name, bijection), own, common in zip(named.items(), sliced, shared, strict=True):
                if common is None:
                    variables = {"params": own}
                    own = bijection.apply(variables, halves, graph, layout, method="calibrated")
                    updated[name] = own
                variables = {"params": own if common is None else common}
                halves, _ = bijection.apply(
                    variables, halves, graph, layout, False, method="transform"
                )
            return halves, updated

        return {**params, **jax.lax.scan(step, halves, stacked, length=self.num_steps)[1]}

    def _named(self) -> dict[str, Bijection]:
        return {f"{type(part).__name__}_{i}": part for i, part in enumerate(self.bijections())}

    def _shares(self, bijection: Bijection) -> bool:
        return self.shared and isinstance(bijection, Coupling)

    def _separate(self, params: dict[str, Any]) -> tuple[list[Any], list[Any]]:
        """Return each bijection's parameters in the first list if stacked, else in the second."""
        pairs = [
            (None, params[name]) if self._shares(bijection) else (params[name], None)
            for name, bijection in self._named().items()
        ]
        return [stacked for stacked, _ in pairs], [shared for _, shared in pairs]

    def _init_fn(self, bijection: Bijection, *inputs: Any) -> Any:
        def init(key: PRNGKeyArray, inputs: Any) -> Any:
            variables = bijection.init(key, *inputs, False, method="transform")
            if mutable := variables.keys() - {"params"}:
                raise InputError(
                    f"A reversible block cannot keep mutable state ({min(mutable)!r}), since it "
                    "runs again in the backward pass. Use LayerNorm in place of BatchNorm."
                )
            return variables.get("params", {})

        def init_steps(key: PRNGKeyArray, inputs: Any) -> Any:
            return jax.vmap(init, (0, None))(jax.random.split(key, self.num_steps), inputs)

        # Under jit the block's own computation is dropped, and only the weights are made.
        return lambda key: jax.jit(init if self._shares(bijection) else init_steps)(key, inputs)


class Stack(BaseStack):
    """Repeats a step of bijections `num_steps` times, as one `lax.scan` over stacked parameters.

    Dropout is on when `apply` is given a "dropout" key, and the backward pass replays its masks.

    Attributes:
        step: One step's bijections, in forward order.

    Example:
        >>> from gnf_jax.flows import ActNorm, AffineCoupling
        >>> stack = Stack(step=(ActNorm(), AffineCoupling(half=0), AffineCoupling(half=1)))
    """

    step: Sequence[Bijection] = ()

    def bijections(self) -> Sequence[Bijection]:
        return [unbound(bijection) for bijection in self.step]


def unbound(module: Any) -> Any:
    """Return a copy of a module that can be given parameters of its own."""
    return module if module.scope is None else module.unbind()[0]
