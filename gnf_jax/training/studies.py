"""`study`: many trials of one algorithm in one compilation."""

import dataclasses
import functools
import operator
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
from jax.sharding import Mesh

from gnf_jax.errors import InputError
from gnf_jax.training import devices
from gnf_jax.training.algorithm import Algorithm
from gnf_jax.training.checkpoints import Checkpoints
from gnf_jax.training.driver import History, Interrupted
from gnf_jax.training.families import Family, families, vmap_pays
from gnf_jax.training.loop import check_inputs
from gnf_jax.training.progress import show_progress
from gnf_jax.training.run import Run, Schedule, Status, selected_state
from gnf_jax.training.trials import Trial, grid

if TYPE_CHECKING:
    import pandas as pd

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
    """Run trials side by side, from one compilation. Each stops, and fails, on its own.

    A trial equals `fit(algorithm_fn(**options), data, jax.random.key(seed), ...)`. Seeds and
    floats are traced. Other options, and floats that turn out to decide a shape, get one
    compilation per value; a later study of the same function and shapes reuses them. Without a
    score, trials rank by their lowest recorded loss.

    Args:
        algorithm_fn: Builds the algorithm from a trial's options, "seed" aside.
        data: As for `fit`.
        trials: A list of options per trial, or a dict of lists to take the `grid` of.
        steps: As for `fit`, like `patience`, `score_every` and `chunk_steps`.
        group_size: How many trials to `vmap` on a device. By default an accelerator gets as many
            as fit its memory, and a CPU runs one trial per core.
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
    best_rank = -np.inf, -len(trials)

    def run_group(family: Family, size: int, group: list[int]) -> tuple[Run, History]:
        # Repeats fill the last group, so that it needs no compilation of its own.
        driver = family.driver([trials[i] for i in np.resize(group, size)], data, schedule)
        outcome = driver.drive(
            *driver.warm_up(family.start_fn(driver.key, data)),
            store and store.within(f"trial-{group[0]}"),
            show=lambda step, _: report(group, step),
        )
        if outcome.interrupted:
            raise Interrupted(f"Interrupted after {len(rows)} of {len(trials)} trials.")
        return devices.to_host(outcome.run), outcome.history

    def report(group: list[int], step: int) -> None:
        done[group] = step
        show(int(done.sum()), f"{len(rows)} of {len(trials)} trials done")

    done = np.zeros(len(trials), int)
    with show_progress(progress and "study", steps * len(trials)) as show:
        for family, members in families(algorithm_fn, trials, data, mesh):
            check_inputs(family.example, data, schedule)
            own = [trials[i] for i in members]
            family = family.recalled(own[0], data, schedule)
            size, room = (group_size, 1) if group_size else family.plan(own, data, schedule)
            size *= family.spread
            groups = [members[i : i + size] for i in range(0, len(members), size)]
            # Hosts must stay in step, and only the main thread can save on Ctrl-C.
            serial = vmap_pays() or mesh is not None or store is not None
            threads = 1 if serial else min(room, os.cpu_count() or 1)
            outcomes = _map(functools.partial(run_group, family, size), groups, threads)
            for group, (runs, history) in zip(groups, outcomes, strict=True):
                for row, i in enumerate(group):
                    run = jax.tree.map(operator.itemgetter(row), runs)
                    rows[i] = {**trials[i], **_summary(run)}
                    histories[i] = {name: x[row, : run.step] for name, x in history.items()}
                    if (run.best_score, -i) >= best_rank:  # the earlier trial wins a tie
                        best, best_rank = i, (run.best_score, -i)
                        best_state = selected_state(run, family.example.score is not None)
                report(group, steps)

    order = range(len(trials))
    table = pd.DataFrame([rows[i] for i in order])
    return Study(table, [histories[i] for i in order], trials[best], best_state)


def _map(fn: Callable[[Any], Any], items: list[Any], threads: int) -> Iterator[Any]:
    if threads == 1:
        yield from map(fn, items)
        return
    # JAX's 64-bit switch belongs to the thread that set it.
    wide = jax.config.jax_enable_x64  # type: ignore[attr-defined]

    def run(item: Any) -> Any:
        with jax.enable_x64(wide):
            return fn(item)

    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(run, items)


def _summary(run: Run) -> dict[str, Any]:
    score = float(run.best_score) if run.best_step else np.nan
    values = score, int(run.best_step), int(run.step), Status(int(run.status)).name.lower()
    return dict(zip(_COLUMNS, values, strict=True))


def _check(trials: Sequence[Trial]) -> list[Trial]:
    trials = [{**trial, "seed": trial.get("seed", 0)} for trial in trials]
    if not trials or any(trial.keys() != trials[0].keys() for trial in trials):
        raise InputError("A study needs at least one trial, and the same options in each.")
    if taken := [name for name in _COLUMNS if name in trials[0]]:
        raise InputError(f"The table has its own column {taken[0]!r}; rename that option.")
    return trials
