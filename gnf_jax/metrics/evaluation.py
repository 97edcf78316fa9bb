"""Judging generated graphs against real ones."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from gnf_jax.errors import InputError
from gnf_jax.metrics.descriptors import STATISTICS, describe
from gnf_jax.metrics.discrepancy import Descriptors, check_kernel, mmd
from gnf_jax.metrics.inputs import as_networkx
from gnf_jax.metrics.isomorphism import isomorphism_classes
from gnf_jax.metrics.labels import label_counts, labelled_parts, total_variation
from gnf_jax.metrics.rewiring import rewire

MAX_NODES = 5000  # the spectrum takes time cubic in this
_LABEL_STATISTICS = {"node_labels": "nodes", "edge_labels": "edges", "label_pairs": "nodes"}


class _Summary(NamedTuple):
    descriptors: Descriptors
    counts: dict[str, Counter]


def evaluate(
    samples: Any,
    reference: Any,
    train: Any = None,
    kernel: str = "emd",
    *,
    seed: int = 0,
    symmetrize: bool = False,
) -> dict[str, Any]:
    """Compare generated graphs with real ones. No graph is dropped, and no part of one.

    Args:
        samples: The generated graphs: networkx, Jraph or PyG objects, or adjacency matrices.
        reference: Real graphs that the generator did not see.
        train: The graphs that it learned from.
        kernel: `emd` or `tv`; see `mmd`.
        seed: Decides the rewiring and, without `train`, how the reference is halved.
        symmetrize: Ignore direction, instead of refusing directed graphs.

    Returns:
        A dict that JSON can hold. Labels count only if every collection has them.

        - `degree`, `clustering`, `orbit`, `spectral`: squared MMD from samples to reference.
        - `node_labels`, `edge_labels`, `label_pairs`: total variation between label frequencies.
        - `floor`: the same from `train` to the reference or, without it, between random halves of
          the reference; None if that is a single graph.
        - `random`: the floor again, after rewiring its first side at random with the same degrees.
        - `connected`, `unique`, `novel` (with `train`): shares of the samples.
        - `planar`: the share that is connected and planar, if all of the reference is.
        - `protocol`: the kernel, the counts, the kind of floor and the labels compared.

    Example:
        >>> paths = [nx.path_graph(size) for size in range(3, 9)]
        >>> scores = evaluate([nx.path_graph(4), nx.cycle_graph(4)], paths, train=paths)
        >>> scores["connected"], scores["novel"]
        (1.0, 0.5)
    """
    check_kernel(kernel)
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed must be a whole number from 0 up; got {seed!r}.")
    samples = _checked(samples, "Sample", symmetrize)
    reference = _checked(reference, "Reference", symmetrize)
    train = [] if train is None else _checked(train, "Training", symmetrize)
    labels = set.intersection(*(labelled_parts(g) for g in (samples, reference, train) if g))

    def summary(graphs: list[nx.Graph]) -> _Summary:
        return _Summary([describe(g) for g in graphs], label_counts(graphs if labels else []))

    def distances(first: _Summary, second: _Summary) -> dict[str, float]:
        scores = {
            name: mmd(first.descriptors, second.descriptors, name, kernel) for name in STATISTICS
        }
        for name, part in _LABEL_STATISTICS.items():
            if part in labels:
                scores[name] = total_variation(first.counts[name], second.counts[name])
        return scores

    rng, target = np.random.default_rng(seed), summary(reference)
    if train:
        real, other = train, target
    else:
        shuffled = [reference[i] for i in rng.permutation(len(reference))]
        real, other = shuffled[1::2], summary(shuffled[::2])
    return {
        **distances(summary(samples), target),
        **_shares(samples, reference, train, labels),
        "floor": distances(summary(real), other) if real else None,
        "random": distances(summary([rewire(g, rng) for g in real]), other) if real else None,
        "protocol": {
            "kernel": kernel,
            "samples": len(samples),
            "reference": len(reference),
            "train": len(train),
            "floor": "train" if train else "reference halves",
            "labels": sorted(labels),
            "seed": int(seed),
        },
    }


def _checked(graphs: Any, role: str, symmetrize: bool) -> list[nx.Graph]:
    graphs = as_networkx(graphs, symmetrize, f"{role} graph", MAX_NODES)
    if not graphs:
        raise InputError(f"There are no {role.lower()} graphs; pass at least one.")
    return graphs


def _shares(
    samples: list[nx.Graph], reference: list[nx.Graph], train: list[nx.Graph], labels: set[str]
) -> dict[str, float]:
    classes = np.array(isomorphism_classes(train + samples, labels)[len(train) :])
    _, firsts, copies = np.unique(classes, return_index=True, return_counts=True)
    shares: dict[str, Any] = {"connected": connected_share(samples)}
    shares["unique"] = len(firsts) / len(samples)
    if train:
        shares["novel"] = np.mean(classes >= len(train))
    if all(map(_connected_planar, reference)):
        shares["planar"] = np.average([_connected_planar(samples[i]) for i in firsts], None, copies)
    return {name: float(share) for name, share in shares.items()}


def connected_share(graphs: Iterable[nx.Graph]) -> float:
    return float(np.mean([_connected(graph) for graph in graphs]))


def _connected(graph: nx.Graph) -> bool:
    return nx.number_connected_components(graph) == 1


def _connected_planar(graph: nx.Graph) -> bool:
    return _connected(graph) and nx.is_planar(graph)
