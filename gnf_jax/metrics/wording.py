"""What `evaluate` returns, in words and rows for a terminal or a page."""

from typing import Any

DISTANCES = {
    "degree": "Degree (MMD)",
    "clustering": "Clustering (MMD)",
    "orbit": "Orbit (MMD)",
    "spectral": "Spectral (MMD)",
    "node_labels": "Node labels (total variation)",
    "edge_labels": "Edge labels (total variation)",
    "label_pairs": "Label pairs (total variation)",
}
_SHARES = {
    "connected": "Connected",
    "planar": "Connected and planar",
    "unique": "Unique",
    "novel": "Novel (not in the training set)",
}


def distance_rows(scores: dict[str, Any]) -> list[tuple[str, ...]]:
    """Return each distance's title, and its value for the samples, the floor and the baseline."""
    columns = scores, scores["floor"], scores["random"]
    return [
        (title, *(f"{column[name]:z.4f}" if column else "-" for column in columns))
        for name, title in DISTANCES.items()
        if name in scores
    ]


def share_rows(scores: dict[str, Any]) -> list[tuple[str, str]]:
    """Return the title and value of each share of the samples."""
    return [(title, f"{scores[name]:.1%}") for name, title in _SHARES.items() if name in scores]


def notes(scores: dict[str, Any]) -> list[str]:
    """Return sentences that say what was compared with what."""
    protocol = scores["protocol"]
    if protocol["train"]:
        floor = f"the training graphs ({protocol['train']:,}) against the reference"
    elif scores["floor"]:
        floor = "one random half of the reference against the other, so on the high side"
    else:
        floor = "needs training graphs, or at least two reference graphs"
    return [
        f"Samples ({protocol['samples']:,}) against reference graphs ({protocol['reference']:,}), "
        f"with the {protocol['kernel']} kernel. Lower distances are better.",
        f"Floor: {floor}.",
        "Random: the floor again, after rewiring one side at random with the same degrees.",
    ]


def as_text(scores: dict[str, Any]) -> str:
    """Return what `evaluate` found as a plain table."""
    rows = [("", "samples", "floor", "random"), *distance_rows(scores), ("",), *share_rows(scores)]
    width = max(len(title) for title, *_ in rows)
    lines = [title.ljust(width) + "".join(f"{v:>10}" for v in values) for title, *values in rows]
    return "\n".join([*map(str.rstrip, lines), "", *notes(scores)])
