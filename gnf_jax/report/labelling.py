"""The page that says whether a table's predicted labels can be trusted.

Ids and names are written in HTML and never drawn, so any script shows and nothing is parsed.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array, triu

from gnf_jax.errors import InputError
from gnf_jax.report.canvas import image, render
from gnf_jax.report.curves import plot_label_loss, plot_stopping_accuracy
from gnf_jax.report.drawing import OTHER, palette, plot_probable_edges
from gnf_jax.report.learning import OURS, plot_accuracy, plot_edge_probabilities, ranking

_DRAWN_ROWS, _DOUBTFUL_ROWS, _LISTED_COLUMNS = 200, 15, 200
_PANEL = (4.6, 2.7)  # inches: half the page's width, and still legible on a phone


def labelling_page(
    report: Mapping[str, Any],
    *,
    ids: Sequence[Any] | np.ndarray,
    classes: Sequence[Any] | np.ndarray,
    distributions: np.ndarray,
    labelled: np.ndarray,
    start_graph: Any,
    learned_graph: Any,
    points: np.ndarray,
    history: Mapping[str, Any],
    facts: Mapping[str, Any],
) -> str:
    """Return one self-contained HTML page, to be saved as UTF-8.

    Args:
        report: A classifier's `report_`: its `verdict`, or None and a sentence under `no_verdict`,
            and maybe its `columns`.
        ids: Each row's id.
        classes: Each class's name.
        distributions: `[rows, classes]` probabilities.
        labelled: `[rows]`, true where the label was given.
        start_graph: `[rows, rows]` symmetric sparse edge probabilities before learning.
        learned_graph: The same after learning.
        points: `[rows, width]` coordinates in which classes cluster, to place the drawn rows.
        history: The `loss` on held-out labels at each step, and maybe the `inner_loss` and the
            `score`: the accuracy on stopping labels, or NaN where none was due.
        facts: Numbers or text to list, by readable name.
    """
    ids, names = list(ids), list(map(str, classes))
    distributions, labelled = np.asarray(distributions), np.asarray(labelled, bool)
    if distributions.shape != (len(ids), len(names)):
        raise InputError(
            f"distributions has shape {distributions.shape}, but there are {len(ids):,} ids and "
            f"{len(names):,} classes; give one row for each id and one column for each class."
        )
    predicted, confidence = distributions.argmax(1), distributions.max(1)
    by_doubt = np.lexsort((confidence, labelled))
    graphs = [csr_array(start_graph), csr_array(learned_graph)]
    verdict, columns = report["verdict"], report.get("columns") or {}
    methods = ranking(verdict) if verdict else []
    return render(
        "labelling.html",
        verdict=verdict,
        no_verdict=report.get("no_verdict"),
        methods=methods,
        ours=OURS,
        intervals=verdict and image(plot_accuracy, verdict, inches=(4.6, 0.8 + 0.4 * len(methods))),
        rows=len(ids),
        given=labelled.sum(),
        classes=_class_rows(names, predicted, confidence, labelled),
        doubtful=[
            (ids[row], _two_likeliest(names, distributions[row]))
            for row in by_doubt[:_DOUBTFUL_ROWS]
            if not labelled[row]
        ],
        drawing=_drawing(graphs, np.asarray(points), predicted, by_doubt, names),
        edges=_edges(graphs, predicted),
        curves={
            key: image(plot_fn, history, inches=_PANEL)
            for key, plot_fn in (("loss", plot_label_loss), ("score", plot_stopping_accuracy))
            if np.isfinite(history.get(key, [])).any()
        },
        kinds=Counter(column["kind"] for column in columns.values()),
        columns=sorted(columns.items(), key=lambda item: item[1]["features"] > 0)[:_LISTED_COLUMNS],
        facts=facts,
    )


def _class_rows(
    names: list[str], predicted: np.ndarray, confidence: np.ndarray, labelled: np.ndarray
) -> list[tuple]:
    """Return each class's name, labels given, other rows predicted, and their mean confidence."""
    given = np.bincount(predicted[labelled], minlength=len(names))
    counts = np.bincount(predicted[~labelled], minlength=len(names))
    totals = np.bincount(predicted[~labelled], confidence[~labelled], len(names))
    return list(zip(names, given, counts, totals / np.where(counts, counts, np.nan), strict=True))


def _two_likeliest(names: list[str], probs: np.ndarray) -> list[tuple[str, float]]:
    return [(names[code], probs[code]) for code in np.argsort(-probs, stable=True)[:2]]


def _drawing(
    graphs: list[csr_array],
    points: np.ndarray,
    predicted: np.ndarray,
    by_doubt: np.ndarray,
    names: list[str],
) -> dict[str, Any]:
    """Draw each graph around the least certain row of each large class, where classes meet."""
    seeds = [by_doubt[(predicted[by_doubt] == code).argmax()] for code in _colours(predicted)]
    rows = _surroundings(graphs, seeds)
    labels = predicted[rows]
    colours = _colours(labels)
    key = [(colours.get(code, OTHER), names[code]) for code in np.unique(labels)]
    if len(key) > len(colours) + 1:
        key = [entry for entry in key if entry[0] != OTHER] + [(OTHER, "other classes")]
    nodes = points[rows], labels, colours
    pictures = [
        image(plot_probable_edges, g[rows][:, rows], *nodes, inches=(4.6, 4.2)) for g in graphs
    ]
    return {"rows": len(rows), "key": key, "pictures": pictures}


def _colours(labels: np.ndarray) -> dict[Any, str]:
    """Give the commonest classes a colour each."""
    codes, counts = np.unique(labels, return_counts=True)
    return palette(codes[np.argsort(-counts, stable=True)])


def _surroundings(graphs: list[csr_array], seeds: list[int]) -> np.ndarray:
    """Return the rows that short random walks from the seeds, in any of the graphs, visit most.

    Rows picked at random from a large graph would have no edges between them.
    """
    degrees = 1 + sum(graph.sum(1) for graph in graphs)
    visits = np.zeros_like(degrees, float)
    visits[seeds] = 1
    for _ in range(4):
        visits += sum(graph @ (visits / degrees) for graph in graphs)
    return np.argsort(-visits, stable=True)[:_DRAWN_ROWS]


def _edges(graphs: list[csr_array], predicted: np.ndarray) -> dict[str, Any]:
    """Return each graph's expected edges within and between classes, and a plot of either kind."""
    probs: dict[str, list[np.ndarray]] = {"within": [], "between": []}
    for pairs in (triu(graph, 1) for graph in graphs):
        same = predicted[pairs.row] == predicted[pairs.col]
        probs["within"].append(pairs.data[same])
        probs["between"].append(pairs.data[~same])
    within, between = (np.array([p.sum(dtype=float) for p in sides]) for sides in probs.values())
    total = within + between
    return {
        "expected": {"In all": total, "Within a class": within, "Between classes": between},
        "shares": list(within / np.where(total, total, np.nan)),
        "plots": {
            kind: image(plot_edge_probabilities, *sides, inches=_PANEL)
            for kind, sides in probs.items()
        },
    }
