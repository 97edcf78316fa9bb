"""What a user waits for before any work is done: imports, help, and compilation."""

import functools
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import Cases, Row, metrics, race, run_command


def costs() -> Cases:
    yield "imports", _imports
    yield "repeated label", _repeated


def _imports() -> Row:
    programs = {
        "libraries": ["-c", "import jax, flax.linen, optax"],
        "core": ["-c", "import gnf_jax as gj; gj.GraphFlow, gj.GRevNet, gj.lds, gj.fit"],
        "estimators": ["-c", "import gnf_jax as gj; gj.LDSClassifier"],
        "help": ["-m", "gnf_jax", "--help"],
    }
    run = functools.partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
    seconds = race(
        {k: functools.partial(run, [sys.executable, *v]) for k, v in programs.items()}, 3
    )
    return seconds | {"core_ratio": seconds["core"] / seconds["libraries"]}


def _repeated() -> Row:
    row = {}
    with tempfile.TemporaryDirectory() as folder:
        for name in ("first", "second"):
            out = Path(folder) / name
            cost = run_command("label", "wine", "--out", out, cache=f"{folder}/cache")
            row[name] = {"seconds": cost["seconds"], "compiling": metrics(out)["compile_seconds"]}
    return row
