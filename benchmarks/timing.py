"""Timing, and the shape of a benchmark."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax

Row = dict[str, Any]
# A benchmark yields each row's name with a function that measures it.
Cases = Iterator[tuple[str, Callable[[], Row]]]


def timed(fn: Callable[[], Any]) -> tuple[Any, float]:
    """Return a function's finished result, and the seconds that it took."""
    start = time.perf_counter()
    return jax.block_until_ready(fn()), time.perf_counter() - start


def race(contenders: dict[str, Callable[[], Any]], rounds: int = 5, seconds: float = 0.5) -> Row:
    """Return each function's median seconds after a warm-up. They take turns, to share noise."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for fn in contenders.values():
        timed(fn)
    for _ in range(rounds):
        for name, fn in contenders.items():
            end = time.perf_counter() + seconds
            while time.perf_counter() < end:
                times[name].append(timed(fn)[1])
    return {name: statistics.median(values) for name, values in times.items()}


def matmul_floor_ms(flops: float) -> float:
    """Return how long this much arithmetic takes at the speed of one large float32 product."""
    square, product_fn = jax.numpy.ones((2048, 2048)), jax.jit(lambda x: x @ x)
    with jax.default_matmul_precision("highest"):
        seconds = race({"product": lambda: product_fn(square)}, rounds=2)["product"]
    return 1e3 * seconds * flops / (2 * len(square) ** 3)


def run_command(*arguments: Any, cache: str = "") -> Row:
    """Run `gnf-jax`, and return its wall time and peak memory. Without a cache, it compiles."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "gnf_jax", *map(str, arguments)]
    caching = {"JAX_COMPILATION_CACHE_DIR": cache, "JAX_ENABLE_COMPILATION_CACHE": str(bool(cache))}
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | caching)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return {"seconds": time.perf_counter() - start, "peak_gb": gigabytes(usage)}


def gigabytes(usage: Any) -> float:
    """Return the peak memory in a process's resource usage."""
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def results_folder(benchmark: str) -> Path:
    return Path(os.environ.get("GNF_JAX_RESULTS", Path(__file__).with_name("results"))) / benchmark


def saved_rows(benchmark: str) -> dict[str, Row]:
    """Return what a benchmark has saved on this kind of device, by case."""
    files = results_folder(benchmark).glob(f"* on {jax.devices()[0].device_kind}.json")
    if not (rows := [json.loads(file.read_text()) for file in files]):
        raise SystemExit(f"Run `python -m benchmarks {benchmark}` first.")
    return {row["case"]: row for row in rows}


def metrics(folder: Path) -> Row:
    return json.loads((folder / "metrics.json").read_text())
