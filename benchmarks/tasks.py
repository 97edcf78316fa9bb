"""Labelling tasks: a data set, the labels that every method sees, and the graph it is given."""

import dataclasses
import functools
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.model_selection import train_test_split

from benchmarks import data

LABELS = {"wine": 30, "cancer": 30, "digits": 150, "20news": 300, "pendigits": 100, "letter": 520}
SMALL = ("wine", "cancer", "digits")
EDGES = ("no edges", "25% edges", "50% edges", "75% edges", "all edges")


@dataclasses.dataclass(frozen=True)
class Task:
    """`labels` is -1 wherever it is hidden; `validation` is Planetoid's part of the rest."""

    features: Any
    labels: np.ndarray
    graph: Any
    validation: np.ndarray | None
    test: np.ndarray
    truth: np.ndarray

    def accuracy(self, predicted: np.ndarray) -> float:
        return 100 * float(np.mean(predicted[self.test] == self.truth[self.test]))


def make_task(name: str, seed: int) -> Task:
    """Build a task such as "wine" or "cora, 25% edges". The seed picks labels and edges."""
    name, _, edges = name.partition(", ")
    rows = _load(name)
    if rows.test is not None:
        graph = _altered(rows.graph, edges, np.random.default_rng(seed))
        return Task(
            rows.features, rows.visible_labels(rows.test), graph, rows.valid, rows.test, rows.labels
        )
    everyone = np.arange(len(rows.labels))
    _, test = train_test_split(
        everyone, train_size=LABELS[name], stratify=rows.labels, random_state=seed
    )
    return Task(rows.features, rows.visible_labels(test), None, None, test, rows.labels)


def seeds(name: str, large: int = 2) -> range:
    return range(5 if name in SMALL else large)


_load = functools.cache(data.load)


def _altered(graph: Any, edges: str, rng: np.random.Generator) -> Any:
    if edges == "no edges":
        return None
    ends = np.stack(scipy.sparse.triu(graph, 1).nonzero())
    if edges == "noisy edges":  # as many random edges as real ones
        ends = np.c_[ends, rng.integers(graph.shape[0], size=ends.shape)]
    elif edges != "all edges":
        ends = ends[:, rng.random(ends.shape[1]) < float(edges.partition("%")[0]) / 100]
    return data.undirected(scipy.sparse.csr_array((np.ones(ends.shape[1]), ends), graph.shape))
