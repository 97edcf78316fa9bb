"""The generator's samples against test graphs, trained through the command line."""

import functools
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
from sklearn.metrics import roc_auc_score

import gnf_jax as gj
from benchmarks.data import real_path
from benchmarks.timing import Cases, Row, metrics, run_command, timed

SMALL = ["gnf/community_small", "gnf/ego_small", "gdss/community_small", "gdss/ego_small"]
LARGE = ["gdss/enzymes", "spectre/sbm", "spectre/planar", "gdss/grid"]
NUM_SAMPLES = 1024


def quality() -> Cases:
    for name in SMALL + LARGE:
        yield f"default on {name.replace('/', ' ')}", functools.partial(_measure, name)
    for seed in (1, 2):
        case = f"seed {seed} on {SMALL[0].replace('/', ' ')}"
        yield case, functools.partial(_measure, SMALL[0], "--seed", seed)
    yield "default on MUTAG", _labels
    for variant, options in {
        "gaussian": ["--flow-steps", 0],
        "paper": ["--preset", "paper"],
    }.items():
        for name in SMALL[:2]:
            case = f"{variant} on {name.replace('/', ' ')}"
            yield case, functools.partial(_measure, name, *options)


@contextmanager
def _fitted(graphs: Any, *options: Any) -> Iterator[tuple[gj.GraphGenerator, Row]]:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "gen"
        row = run_command("fit-generator", graphs, "--out", out, *options)
        kept = "steps", "best_step", "held_out_nats_per_node", "train_seconds", "compile_seconds"
        yield gj.load(out), row | {k: v for k, v in metrics(out).items() if k in kept}


def _measure(name: str, *options: Any) -> Row:
    paths = [real_path(f"generation/{name}.{part}.g6") for part in ("train", "test")]
    train, test = map(gj.read_graphs, paths)
    kernel = "tv" if name.startswith("spectre") else "emd"
    with _fitted(paths[0], *options) as (generator, row):
        samples, row["first_sample_seconds"] = _sample(generator)
        scores, row["evaluate_seconds"] = timed(lambda: gj.evaluate(samples, test, train, kernel))
        # Published rows use as many samples as test graphs: average over all such subsets.
        described = [list(map(gj.metrics.describe, graphs)) for graphs in (samples, test)]
        starts = range(0, NUM_SAMPLES - len(test) + 1, len(test))
        parts = [described[0][start : start + len(test)] for start in starts]
        row["test_sized"] = {
            statistic: np.mean([gj.metrics.mmd(x, described[1], statistic, kernel) for x in parts])
            for statistic in gj.metrics.STATISTICS
        }
        if name in SMALL:
            row["graphs_per_second"] = NUM_SAMPLES / _sample(generator)[1]
            row["test_edges_wrong"] = generator.reconstruction_error(test * 16)
        if "community" in name:
            row["two_communities"] = np.mean(list(map(_two_communities, samples)))
            if "paper" not in options:
                row["anomaly_auc"] = _anomaly_auc(generator, test)
    return row | {key: value for key, value in scores.items() if key not in ("random", "protocol")}


def _sample(generator: gj.GraphGenerator) -> tuple[list[nx.Graph], float]:
    start = time.perf_counter()
    return generator.sample(NUM_SAMPLES), time.perf_counter() - start


def _labels() -> Row:
    real = gj.datasets.load("mutag")
    with _fitted("mutag") as (generator, row):
        scores = gj.evaluate(generator.sample(NUM_SAMPLES), real, real)
    return row | {k: v for k, v in scores.items() if k not in ("floor", "protocol")}


def _anomaly_auc(generator: gj.GraphGenerator, test: list[nx.Graph]) -> float:
    rng = np.random.default_rng(0)
    rewired = [gj.metrics.rewire(graph, rng) for graph in test * 5]
    scores = generator.anomalies(test + rewired)["anomaly"]
    return roc_auc_score([0] * len(test) + [1] * len(rewired), scores)


def _two_communities(graph: nx.Graph) -> bool:
    """Whether a method that is not told how many to find finds two, clearly apart."""
    parts = nx.community.greedy_modularity_communities(graph)
    return len(parts) == 2 and nx.community.modularity(graph, parts) > 0.3
