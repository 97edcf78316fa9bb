"""The paper's generator on the paper's two sets, through the command line."""

import functools
import tempfile
from pathlib import Path

import networkx as nx
import numpy as np

import gnf_jax as gj
from benchmarks.data import real_path
from benchmarks.timing import Cases, Row, run_command


def paper() -> Cases:
    for name in ("community_small", "ego_small"):
        yield name, functools.partial(_measure, name)


def _measure(name: str) -> Row:
    train, test = (real_path(f"generation/gnf/{name}.{part}.g6") for part in ("train", "test"))
    with tempfile.TemporaryDirectory() as folder:
        model, samples = Path(folder) / "gen", Path(folder) / "samples.g6"
        fitting = run_command("fit-generator", train, "--preset", "paper", "--out", model)
        sampling = run_command("sample", model, "-n", 1024, "--out", samples)
        return {
            "test_edges_wrong": gj.load(model).reconstruction_error(gj.read_graphs(test) * 16),
            "fit_seconds": fitting["seconds"],
            "sample_seconds": sampling["seconds"],
            "samples": _describe(gj.read_graphs(samples)),
            "test_graphs": _describe(gj.read_graphs(test)),
        }


def _describe(graphs: list[nx.Graph]) -> Row:
    def two_communities(graph: nx.Graph) -> bool:
        """Whether a method that is not told how many to find finds two, clearly apart."""
        parts = nx.community.greedy_modularity_communities(graph)
        return len(parts) == 2 and nx.community.modularity(graph, parts) > 0.3

    statistics = {
        "edges": nx.number_of_edges,
        "clustering": nx.average_clustering,
        "connected": nx.is_connected,
        "two_communities": two_communities,
    }
    return {name: np.mean([fn(graph) for graph in graphs]) for name, fn in statistics.items()}
