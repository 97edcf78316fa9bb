"""Progress on standard error: a bar on a terminal or in a notebook, plain lines in a log."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

_SECONDS_BETWEEN_LINES = 10


def announce(text: str) -> None:
    """Name work that has no steps to count."""
    print(text, file=sys.stderr)


@contextlib.contextmanager
def show_progress(label: str | bool, steps: int) -> Iterator[Callable[[int, str], None]]:
    """Yield a function `(step, text)` that shows progress, or does nothing for `False`."""
    if label is False:
        yield lambda step, text: None
        return
    from rich import progress
    from rich.console import Console

    label = "training" if label is True else label
    console = Console(stderr=True)
    if console.is_terminal or console.is_jupyter:
        columns = (
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
            progress.TextColumn("{task.fields[text]}", markup=False),
        )
        with progress.Progress(*columns, console=console) as bar:
            task = bar.add_task(label, total=steps, text="")
            yield lambda step, text: bar.update(task, completed=step, text=text)
        return

    shown_at, unshown = time.monotonic(), ""
    announce(f"{label}: started")

    def log(step: int, text: str) -> None:
        nonlocal shown_at, unshown
        unshown = f"{label}: step {step} of {steps}, {text}"
        if time.monotonic() - shown_at >= _SECONDS_BETWEEN_LINES:
            announce(unshown)
            shown_at, unshown = time.monotonic(), ""

    yield log
    if unshown:
        announce(unshown)
