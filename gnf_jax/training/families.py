"""Which trials of a study share a compilation, and how many of them run at once."""

import dataclasses
import functools
import numbers
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, PartitionSpec

from gnf_jax.training import devices
from gnf_jax.training.algorithm import Algorithm
from gnf_jax.training.driver import Driver
from gnf_jax.training.run import Schedule, advance, start
from gnf_jax.training.trials import Trial


def vmap_pays() -> bool:
    """Say whether to batch trials. On a CPU that is slower, both to compile and to run."""
    return jax.default_backend() != "cpu"


def families(
    algorithm_fn: Callable[..., Algorithm], trials: list[Trial], data: Any, mesh: Mesh | None
) -> Iterator[tuple["Family", list[int]]]:
    """Yield each set of trials that can share a compilation, with the trials' numbers."""

    def is_float(name: str) -> bool:
        values = [trial[name] for trial in trials]
        numeric = all(isinstance(value, numbers.Real) for value in values)
        return numeric and not all(isinstance(value, numbers.Integral) for value in values)

    def traceable(names: list[str]) -> "Family | None":
        family = Family(algorithm_fn, trials[0], names, mesh)
        try:
            family.trace(trials[0], data)
        except (jax.errors.JAXTypeError, TypeError):  # a float was used as a Python number
            return None
        return family

    traced = [name for name in trials[0] if name != "seed" and is_float(name)]
    first = traceable(traced)
    if first is None:
        traced = [name for name in traced if traceable([name])]
    groups: dict[str, list[int]] = {}
    for i, trial in enumerate(trials):
        fixed = sorted((name, repr(trial[name])) for name in trial.keys() - {*traced, "seed"})
        groups.setdefault(repr(fixed), []).append(i)
    for members in groups.values():
        yield first or Family(algorithm_fn, trials[members[0]], traced, mesh), members
        first = None


@dataclasses.dataclass(frozen=True)
class _Compiled:
    """A family, compared only by what decides its compiled code."""

    identity: Hashable
    family: "Family" = dataclasses.field(compare=False)


@functools.lru_cache(maxsize=16)
def _first_equal(compiled: _Compiled) -> "Family":
    return compiled.family


class Family:
    """Trials that share a compilation: the same `fixed` options, and any `traced` ones."""

    def __init__(
        self, algorithm_fn: Callable[..., Algorithm], trial: Trial, traced: list[str], mesh: Any
    ) -> None:
        fixed = {k: v for k, v in trial.items() if k not in [*traced, "seed"]}
        self.algorithm_fn, self.traced, self.mesh = algorithm_fn, traced, mesh
        self.spread = 1 if mesh is None else mesh.size
        self.build = functools.partial(algorithm_fn, **fixed)
        self.example = self.build(**{name: trial[name] for name in traced})
        self.start_fn = jax.jit(self._mapped(self._start, (0, None)))
        self.chunk_fn = functools.cache(self._chunk_fn)

    def trace(self, trial: Trial, data: Any) -> None:
        """Trace one trial's `init` and `step`, raising whatever they raise."""

        def first_step(key: Any, values: Any, data: Any) -> Any:
            algorithm = self.build(**values)
            return algorithm.step(key, algorithm.init(key, data), data)

        values = {name: float(trial[name]) for name in self.traced}
        jax.eval_shape(first_step, jax.random.key(0), values, data)

    def recalled(self, trial: Trial, data: Any, schedule: Schedule) -> "Family":
        """Return an earlier study's family in place of this one, to reuse its compilation.

        The same function is not enough, since it may read a variable that has changed since.
        """
        driver = self.driver([trial] * self.spread, data, schedule)
        program = driver.fingerprint(self.start_fn.eval_shape(driver.key, data))
        options = repr(self.build.keywords), *self.traced
        return _first_equal(_Compiled((id(self.algorithm_fn), options, self.mesh, program), self))

    def driver(self, trials: list[Trial], data: Any, schedule: Schedule) -> Driver:
        keys = jax.vmap(jax.random.key)(np.array([trial["seed"] for trial in trials]))
        values = {name: np.array([trial[name] for trial in trials], float) for name in self.traced}
        inputs = devices.place((keys, values), self.mesh, split=True)
        return Driver(self.start_fn, self.chunk_fn, inputs, data, schedule, self.mesh, split=True)

    def plan(self, trials: list[Trial], data: Any, schedule: Schedule) -> tuple[int, int]:
        """Compile, and return how many trials a device batches, and how many such groups fit."""
        one_each, spread = self.driver(trials[:1] * self.spread, data, schedule), self.spread
        needed, budget = -(-len(trials) // spread), devices.memory_bytes() // 2
        shapes = self.start_fn.eval_shape(one_each.key, data)
        state_bytes = sum(x.size * x.dtype.itemsize for x in jax.tree.leaves(shapes)) // spread
        size = budget // state_bytes if vmap_pays() else 1
        while True:
            groups = -(-needed // max(size, 1))
            size = -(-needed // groups)  # evened out, so that little of the last group is filler
            driver = self.driver(trials[:1] * size * spread, data, schedule)
            arguments = driver.arguments(self.start_fn(driver.key, data), 0)
            memory = self.chunk_fn(0).lower(*arguments).compile().memory_analysis()
            used = memory.temp_size_in_bytes + memory.argument_size_in_bytes
            if used <= budget or size == 1:
                return size, max(budget // used, 1)
            size = size * budget // used

    def _start(self, inputs: Any, data: Any, axis: str | None) -> Any:
        return start(self.build(**inputs[1]), inputs[0], data)

    def _chunk_fn(self, enlargements: int) -> Any:
        def chunk(run: Any, inputs: Any, *rest: Any, axis: str | None) -> Any:
            algorithm = self.build(**inputs[1]).enlarged(enlargements)
            return advance(algorithm, run, inputs[0], *rest, trial_axis=axis)  # type: ignore[misc]

        return jax.jit(self._mapped(chunk, (0, 0, None, None, None)), donate_argnums=0)

    def _mapped(self, fn: Any, axes: tuple[int | None, ...]) -> Any:
        """Map `fn` over trials and devices. Its `axis` names the trials' `vmap`, if any."""

        def local(*arguments: Any) -> Any:
            if len(jax.tree.leaves(arguments[0])[0]) > 1:
                mapped = functools.partial(fn, axis="trials")
                return jax.vmap(mapped, axes, axis_name="trials")(*arguments)
            # A lone trial runs unbatched, which is faster than a vmap over one.
            lone = [
                x if axis is None else jax.tree.map(lambda leaf: leaf[0], x)
                for x, axis in zip(arguments, axes, strict=True)
            ]
            return jax.tree.map(lambda leaf: leaf[None], fn(*lone, axis=None))

        if self.mesh is None:
            return local
        split = PartitionSpec(devices.AXIS)
        specs = tuple(PartitionSpec() if axis is None else split for axis in axes)
        return jax.shard_map(
            local, mesh=self.mesh, in_specs=specs, out_specs=split, check_vma=False
        )
