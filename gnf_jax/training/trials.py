"""Lists of trials for `study`."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

Trial = dict[str, Any]


def grid(**options: Any) -> list[Trial]:
    """Return every combination of the options. A single value counts as a list of one.

    >>> grid(rate=[0.1, 0.01], seed=[0])
    [{'rate': 0.1, 'seed': 0}, {'rate': 0.01, 'seed': 0}]
    """
    combinations = itertools.product(*map(_choices, options.values()))
    return [dict(zip(options, values, strict=True)) for values in combinations]


def random_trials(count: int, random_state: int = 0, **options: Any) -> list[Trial]:
    """Draw trials. Each option is a list to choose from, or a `scipy.stats` distribution."""
    rng = np.random.default_rng(random_state)

    def draw(option: Any) -> Any:
        if hasattr(option, "rvs"):
            return np.asarray(option.rvs(random_state=rng)).item()
        choices = _choices(option)
        return choices[rng.integers(len(choices))]

    return [{name: draw(option) for name, option in options.items()} for _ in range(count)]


def _choices(option: Any) -> list[Any]:
    several = isinstance(option, Iterable) and not isinstance(option, str)
    return list(option) if several else [option]
