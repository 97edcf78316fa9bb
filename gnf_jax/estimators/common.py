"""What the estimators share."""

import dataclasses
import numbers
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
from sklearn.base import BaseEstimator

from gnf_jax.errors import InputError, TrainingError
from gnf_jax.training import Algorithm, Checkpoints, Result, Status, fit
from gnf_jax.training.progress import announce

# (the stage's name, then `fit`'s algorithm, data and options)
FitFn = Callable[..., Result]


@dataclasses.dataclass(frozen=True)
class Runner:
    """Runs the named stages of one fit, each with its own progress and checkpoints."""

    seed: int
    verbose: bool = False
    checkpoints: Checkpoints | None = None

    def fit(self, name: str, algorithm: Algorithm, data: Any, **options: Any) -> Result:
        """Call `gj.fit`. Its `key` is by default that of the seed."""
        options.setdefault("key", jax.random.key(self.seed))
        store = self.checkpoints and self.checkpoints.within(name.replace(" ", "-"))
        result = fit(algorithm, data, progress=self.verbose and name, checkpoints=store, **options)
        require_progress(result)
        return result

    def announce(self, text: str) -> None:
        if self.verbose:
            announce(text)


def check_choice(name: str, value: Any, *choices: Any) -> None:
    if value not in choices:
        raise InputError(f"{name} must be {' or '.join(map(repr, choices))}; got {value!r}.")


def check_count(name: str, value: Any, least: int = 1, most: int = 10**7) -> None:
    if not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}; got {value!r}.")


def check_seed(seed: Any) -> None:
    if not isinstance(seed, numbers.Integral) or not 0 <= int(seed) < 2**32:
        raise InputError(f"The seed must be a whole number from 0 to 2**32 - 1; got {seed!r}.")


def checkpoints_for(estimator: BaseEstimator, folder: str | Path | None) -> Checkpoints | None:
    settings = {k: v for k, v in estimator.get_params().items() if k != "verbose"}
    return None if folder is None else Checkpoints(folder, settings=settings)


def require_progress(result: Result) -> None:
    """Raise if a run diverged with nothing to fall back on, and warn if it had something."""
    if result.status == Status.DIVERGED:
        if result.best_step == 0:
            raise TrainingError(f"Training gave NaN or infinity after {result.steps} steps.")
        warnings.warn(result.message, RuntimeWarning, stacklevel=3)
