"""`study`: many trials of one algorithm in one compilation."""

import dataclasses
import functools
import numbers
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
from jax.sharding import Mesh, PartitionSpec

from gnf_jax.errors import InputError
from gnf_jax.training import devices
from gnf_jax.training.algorithm import Algorithm
from gnf_jax.training.checkpoints import Checkpoints
from gnf_jax.training.driver import Driver, History, Interrupted
from gnf_jax.training.loop import check_inputs
from gnf_jax.training.run import Schedule, Status, advance, selected_state, start
from gnf_jax.training.trials import Trial, grid

if TYPE_CHECKING:
    import pandas as pd

# On a CPU, vmap pays only while a group's states fit the cache; larger trials run one by one.
_CPU_GROUP_BYTES = 2**21
_COLUMNS = ("score", "best_step", "steps", "status")


@dataclasses.dataclass(frozen=True)
class Study:
    """What `study` returns.

    Attributes:
        table: One row per trial, in order: its options, "score", "best_step", "steps", "status".
        histories: Each trial's history, as from `fit`.
        best_trial: The options of the trial with the best score.
        best_state: Its selected state.
    """

    table: "pd.DataFrame"
    histories: list[History]
    best_trial: Trial
    best_state: Any


def study(
    algorithm_fn: Callable[..., Algorithm],
    data: Any,
    trials: Mapping[str, Any] | Sequence[Trial],
    *,
    steps: int,
    patience: int | None = None,
    score_every: int = 10,
    chunk_steps: int = 50,
    group_size: int | None = None,
    progress: bool = False,
    checkpoints: str | Path | Checkpoints | None = None,
    mesh: Mesh | None = None,
) -> Study:
    """Run trials side by side under `vmap`. Each stops, and fails, on its own.

    A trial equals `fit(algorithm_fn(**options), data, jax.random.key(seed), ...)`. Seeds and
    floats are traced. Other options, and floats that turn out to decide a shape, get one
    compilation per value. Without a score, trials rank by their lowest recorded loss.

    Args:
        algorithm_fn: Builds the algorithm from a trial's options, "seed" aside.
        data: As for `fit`.
        trials: A list of options per trial, or a dict of lists to take the `grid` of.
        steps: As for `fit`, like `patience`, `score_every` and `chunk_steps`.
        group_size: How many trials a device runs at once; by default, sized to its memory.
        progress: Show progress.
        checkpoints: Save here, and continue from what is here.
        mesh: Spread each group's trials over these devices.
    """
    import pandas as pd

    trials = _check(grid(**trials) if isinstance(trials, Mapping) else trials)
    schedule = Schedule(steps, patience, score_every, chunk_steps)
    mesh, store = devices.flatten(mesh), Checkpoints.of(checkpoints)
    if store is not None:
        store = dataclasses.replace(store, settings={**store.settings, "the trials": trials})
    data = devices.place(data, mesh)
    rows: dict[int, dict[str, Any]] = {}
    histories: dict[int, History] = {}
    best: tuple[float, int, Any] | None = None

    for family, members in _families(algorithm_fn, trials, data, mesh):
        check_inputs(family.example, data, schedule)
        size = group_size or family.group_size([trials[i] for i in members], data, schedule)
        size *= 1 if mesh is None else mesh.size
        for offset in range(0, len(members), size):
            group = members[offset : offset + size]
            # Repeats fill the last group, so that it needs no compilation of its own.
            inputs = family.inputs([trials[i] for i in np.resize(group, size)])
            driver = Driver(
                family.start_fn, family.chunk_fn, inputs, data, schedule, mesh, split=True
            )
            label = f"trials {len(rows) + 1} to {len(rows) + len(group)} of {len(trials)}"
            outcome = driver.drive(
                *driver.warm_up(family.start_fn(inputs, data)),
                store and store.within(f"trial-{group[0]}"),
                progress and label,
            )
            if outcome.interrupted:
                raise Interrupted(f"Interrupted during {label}.")
            runs = devices.to_host(outcome.run)
            for row, i in enumerate(group):
                run = jax.tree.map(lambda x, row=row: x[row], runs)
                score = float(run.best_score) if run.best_step else np.nan
                summary = score, int(run.best_step), int(run.step), Status(run.status).name.lower()
                rows[i] = {**trials[i], **dict(zip(_COLUMNS, summary, strict=True))}
                histories[i] = {k: v[row, : run.step] for k, v in outcome.history.items()}
                if best is None or (run.best_score, -i) > (best[0], -best[1]):
                    best = run.best_score, i, selected_state(run, family.example.score is not None)

    assert best is not None
    order = range(len(trials))
    table = pd.DataFrame([rows[i] for i in order])
    return Study(table, [histories[i] for i in order], trials[best[1]], best[2])


def _check(trials: Sequence[Trial]) -> list[Trial]:
    trials = [{**trial, "seed": trial.get("seed", 0)} for trial in trials]
    if not trials or any(trial.keys() != trials[0].keys() for trial in trials):
        raise InputError("A study needs at least one trial, and the same options in each.")
    for name in trials[0].keys() & set(_COLUMNS):
        raise InputError(f"The table has its own column {name!r}; give the option another name.")
    return list(trials)


def _families(
    algorithm_fn: Callable[..., Algorithm], trials: list[Trial], data: Any, mesh: Mesh | None
) -> Iterator[tuple["_Family", list[int]]]:
    """Yield each set of trials that can share a compilation, with the trials' numbers."""

    def is_float(name: str) -> bool:
        values = [trial[name] for trial in trials]
        numeric = all(isinstance(value, numbers.Real) for value in values)
        return numeric and not all(isinstance(value, numbers.Integral) for value in values)

    def traceable(names: list[str]) -> "_Family | None":
        family = _Family(algorithm_fn, trials[0], names, mesh)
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
        yield first or _Family(algorithm_fn, trials[members[0]], traced, mesh), members
        first = None


class _Family:
    """Trials that share a compilation: the same `fixed` options, and any `traced` ones."""

    def __init__(
        self, algorithm_fn: Callable[..., Algorithm], trial: Trial, traced: list[str], mesh: Any
    ) -> None:
        fixed = {k: v for k, v in trial.items() if k not in [*traced, "seed"]}
        self.traced, self.mesh = traced, mesh
        self.build = functools.partial(algorithm_fn, **fixed)
        self.example = self.build(**{name: trial[name] for name in traced})
        self.start_fn = jax.jit(self._mapped(self._start, (0, None)))
        self.chunk_fn = functools.cache(self._chunk_fn)

    def inputs(self, trials: list[Trial]) -> Any:
        keys = jax.vmap(jax.random.key)(np.array([trial["seed"] for trial in trials]))
        values = {name: np.array([trial[name] for trial in trials], float) for name in self.traced}
        return devices.place((keys, values), self.mesh, split=True)

    def trace(self, trial: Trial, data: Any) -> None:
        """Trace one trial's `init` and `step`, raising whatever they raise."""

        def first_step(key: Any, values: Any, data: Any) -> Any:
            algorithm = self.build(**values)
            return algorithm.step(key, algorithm.init(key, data), data)

        values = {name: float(trial[name]) for name in self.traced}
        jax.eval_shape(first_step, jax.random.key(0), values, data)

    def group_size(self, trials: list[Trial], data: Any, schedule: Schedule) -> int:
        """Return the most trials per device that fit, evened out over the groups."""
        spread = 1 if self.mesh is None else self.mesh.size
        needed = -(-len(trials) // spread)
        shapes = jax.tree.leaves(self.start_fn.eval_shape(self.inputs(trials[:1] * spread), data))
        state_bytes = sum(x.size * x.dtype.itemsize for x in shapes) // spread
        budget = devices.memory_bytes() // 2
        size = (_CPU_GROUP_BYTES if jax.default_backend() == "cpu" else budget) // state_bytes
        while True:
            size = -(-needed // -(-needed // max(size, 1)))
            inputs = self.inputs(trials[:1] * size * spread)
            driver = Driver(self.start_fn, self.chunk_fn, inputs, data, schedule, self.mesh)
            arguments = driver.arguments(self.start_fn(inputs, data), 0)
            memory = self.chunk_fn(0).lower(*arguments).compile().memory_analysis()
            used = memory.temp_size_in_bytes + memory.argument_size_in_bytes
            if used <= budget or size == 1:
                return size
            size = size * budget // used

    def _start(self, inputs: Any, data: Any) -> Any:
        return start(self.build(**inputs[1]), inputs[0], data)

    def _chunk_fn(self, enlargements: int) -> Any:
        def chunk(run: Any, inputs: Any, *rest: Any, axis: str | None) -> Any:
            algorithm = self.build(**inputs[1]).enlarged(enlargements)
            return advance(algorithm, run, inputs[0], *rest, trial_axis=axis)  # type: ignore[misc]

        return jax.jit(self._mapped(chunk, (0, 0, None, None, None), True), donate_argnums=0)

    def _mapped(self, fn: Any, axes: tuple[int | None, ...], named: bool = False) -> Any:
        def local(*arguments: Any) -> Any:
            if len(jax.tree.leaves(arguments[0])[0]) > 1:
                mapped = functools.partial(fn, axis="trials") if named else fn
                return jax.vmap(mapped, axes, axis_name="trials")(*arguments)
            # A lone trial runs unbatched, which is faster than a vmap over one.
            lone = [
                x if axis is None else jax.tree.map(lambda leaf: leaf[0], x)
                for x, axis in zip(arguments, axes, strict=True)
            ]
            return jax.tree.map(
                lambda leaf: leaf[None], fn(*lone, axis=None) if named else fn(*lone)
            )

        if self.mesh is None:
            return local
        split = PartitionSpec(devices.AXIS)
        specs = tuple(PartitionSpec() if axis is None else split for axis in axes)
        return jax.shard_map(
            local, mesh=self.mesh, in_specs=specs, out_specs=split, check_vma=False
        )
