"""The `gnf-jax` command. Each subcommand imports what it needs, so that `--help` is quick."""

import contextlib
import errno
import functools
import io
import os
import re
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from importlib import metadata
from typing import NoReturn

import tyro

from gnf_jax._cache import cache_folder
from gnf_jax.cli.demo import demo
from gnf_jax.cli.evaluate import evaluate
from gnf_jax.cli.generate import fit_generator, sample, score
from gnf_jax.cli.inspect import inspect
from gnf_jax.cli.label import label
from gnf_jax.cli.predict import predict
from gnf_jax.errors import InputError, TrainingError

COMMANDS: dict[str, Callable[..., None]] = {
    "demo": demo,
    "label": label,
    "predict": predict,
    "fit-generator": fit_generator,
    "sample": sample,
    "score": score,
    "evaluate": evaluate,
    "inspect": inspect,
}


def run() -> None:
    """The program: `main`, in a process that keeps compiled code for the next command."""
    # JAX reads these when it is imported, and a user's own settings win.
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache_folder() / "compiled"))
    os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(2**30))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.05")
    if hasattr(signal, "SIGPIPE"):  # end quietly under `| head`, as other commands do
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    main()


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Bad input exits with status 2, other failures with 1, and Ctrl-C with 130."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if arguments == ["--version"]:
        print(f"gnf-jax {metadata.version('gnf_jax')}")
        return
    if isinstance(sys.stdout, io.TextIOWrapper):  # users' text, where the locale cannot spell it
        sys.stdout.reconfigure(errors="backslashreplace")
    command = _parse(arguments or ["--help"])
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(f"warning: {message}", file=sys.stderr)
            command()
    except InputError as error:
        _fail(str(error), 2)
    except OSError as error:
        if error.filename and error.errno != errno.ENOSPC:
            _fail(f"{error.filename}: {error.strerror}.", 2)
        _fail(str(error), 1)
    except TrainingError as error:
        _fail(str(error), 1)
    except KeyboardInterrupt:
        resumable = arguments[0] in ("label", "fit-generator")
        _fail("Interrupted." + " Add --resume to continue." * resumable, 130)


def _parse(arguments: list[str]) -> Callable[[], None]:
    """Return the command with its arguments bound, so that only tyro's own output is captured."""

    def deferred(command: Callable[..., None]) -> Callable[..., Callable[[], None]]:
        return functools.wraps(command)(lambda *a, **k: functools.partial(command, *a, **k))

    complaint = io.StringIO()
    try:
        with contextlib.redirect_stderr(complaint):
            return tyro.extras.subcommand_cli_from_dict(
                {name: deferred(command) for name, command in COMMANDS.items()},
                prog="gnf-jax",
                description="Graph normalizing flows, and learning a graph to label data (LDS).",
                args=arguments,
            )
    except SystemExit as stop:
        if stop.code:  # tyro draws a box around its message
            lines = [
                re.sub("[─│╭╮╰╯]", " ", line).strip() for line in complaint.getvalue().splitlines()
            ]
            _fail(" ".join(lines[1:]), 2)
        raise


def _fail(message: str, status: int) -> NoReturn:
    print("gnf-jax:", *message.split(), file=sys.stderr)
    raise SystemExit(status)
