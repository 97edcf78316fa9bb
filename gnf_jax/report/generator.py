"""The page that says whether a graph generator can be trusted.

Labels and names are written in HTML and never drawn, so any script shows and nothing is parsed.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import networkx as nx
import numpy as np

from gnf_jax.errors import InputError
from gnf_jax.metrics import STATISTICS, describe, wording
from gnf_jax.metrics.evaluation import connected_share
from gnf_jax.metrics.labels import part_counts
from gnf_jax.report import verdicts
from gnf_jax.report.canvas import image, render
from gnf_jax.report.comparisons import plot_distances, plot_sizes, plot_statistic
from gnf_jax.report.curves import plot_training
from gnf_jax.report.drawing import MAX_EDGES, OTHER, palette, plot_graph

_CUBED_NODES = 2 * 10**9  # `describe` takes about half a second for this many


def generator_page(
    samples: Sequence[nx.Graph],
    reference: Sequence[nx.Graph],
    evaluation: dict[str, Any],
    facts: Mapping[str, Any],
    history: Mapping[str, Mapping[str, Any]],
) -> str:
    """Return one self-contained HTML page, to be saved as UTF-8.

    Args:
        samples: Generated networkx graphs.
        reference: Real graphs that were held out from training.
        evaluation: What `gj.evaluate(samples, reference, train)` returned.
        facts: Numbers or text to list, by readable name.
        history: For each stage of training, its `loss` at every step and maybe its `score`: minus
            the held-out loss, or NaN where none was due.
    """
    if not len(samples) or not len(reference):
        raise InputError("A report needs at least one sampled and one real graph.")
    sides, parts = (samples, reference), ("nodes", "edges")
    labelled = [part for part in parts if part in evaluation["protocol"]["labels"]]
    counts = {part: [part_counts(graphs, part) for graphs in sides] for part in labelled}
    colours = {
        part: palette(label for label, _ in [*real.most_common(), *sampled.most_common()])
        for part, (sampled, real) in counts.items()
    }
    described = [[describe(graph) for graph in _affordable(graphs)] for graphs in sides]
    shown = 9 if max(map(len, [*samples, *reference])) <= 200 else 2
    rows = wording.distance_rows(evaluation)
    cautions = verdicts.cautions(evaluation, connected_share(reference))
    return render(
        "generator.html",
        headline=verdicts.headline(evaluation, cautions),
        cautions=cautions,
        totals=[len(graphs) for graphs in sides],
        described=[len(descriptors) for descriptors in described],
        galleries=[[_picture(g, colours) for g in _by_size(graphs, shown)] for graphs in sides],
        labels={part: _label_rows(colours[part], *counts[part]) for part in labelled},
        plots={
            **{part: image(plot_sizes, *sides, part) for part in parts},
            **{name: image(plot_statistic, *described, name) for name in STATISTICS},
        },
        bars=image(plot_distances, evaluation, inches=(7.6, 2.8)),
        distances=list(zip(rows, verdicts.judge(evaluation).values(), strict=True)),
        notes=wording.notes(evaluation),
        shares=wording.share_rows(evaluation),
        curves={name: image(plot_training, run, inches=(5.7, 3)) for name, run in history.items()},
        facts=facts,
    )


def _by_size(graphs: Sequence[nx.Graph], count: int) -> list[nx.Graph]:
    """Return the middle graph of each of `count` equal groups, from small to large."""
    groups = np.array_split(np.argsort(list(map(len, graphs)), stable=True), count)
    return [graphs[group[len(group) // 2]] for group in groups if len(group)]


def _affordable(graphs: Sequence[nx.Graph]) -> list[nx.Graph]:
    cost = sum(len(graph) ** 3 for graph in graphs)
    return _by_size(graphs, max(1, len(graphs) * _CUBED_NODES // max(cost, _CUBED_NODES)))


def _picture(graph: nx.Graph, colours: dict[str, dict]) -> tuple[str, str]:
    caption = f"{len(graph):,} nodes, {graph.size():,} edges"
    if graph.size() > MAX_EDGES:
        caption += f" ({MAX_EDGES:,} drawn)"
    if "label" in graph.graph:
        caption += f", class {graph.graph['label']}"
    nodes, edges = colours.get("nodes", {}), colours.get("edges", {})
    inches = (2.0, 2.0) if len(graph) <= 200 else (3.5, 3.5)
    return image(plot_graph, graph, nodes, edges, inches=inches), caption


def _label_rows(colours: dict, sampled: Counter, real: Counter) -> list[tuple[str, ...]]:
    """Return each label's colour, name, and share among real and sampled graphs."""
    groups = [(colour, str(label), [label]) for label, colour in colours.items()]
    if others := [label for label in sampled | real if label not in colours]:
        groups.append((OTHER, "any other, or none", others))

    def share(counts: Counter, labels: list) -> str:
        return f"{sum(counts[label] for label in labels) / max(counts.total(), 1):.1%}"

    return [(*key, share(real, labels), share(sampled, labels)) for *key, labels in groups]
