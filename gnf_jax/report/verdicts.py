"""What the figures of `gj.evaluate` say about a generator, in plain words."""

import math
from typing import Any, NamedTuple

from gnf_jax.metrics.descriptors import STATISTICS
from gnf_jax.metrics.wording import DISTANCES

_ENOUGH_GRAPHS = 5


class Finding(NamedTuple):
    tone: str  # good, warn or bad
    text: str


def judge(evaluation: dict[str, Any]) -> dict[str, Finding]:
    """Place each distance between its floor and its random baseline."""
    floor, random = evaluation["floor"], evaluation["random"]
    findings = {}
    for name in (name for name in DISTANCES if name in evaluation):
        if not floor or evaluation["protocol"]["reference"] < _ENOUGH_GRAPHS:
            findings[name] = Finding("warn", "too few real graphs to tell")
        elif evaluation[name] <= (limit := _limit(name, evaluation)):
            findings[name] = Finding("good", "as close as real graphs")
        elif random[name] <= limit:
            findings[name] = Finding("bad", "further than real graphs")
        elif evaluation[name] < random[name]:
            findings[name] = Finding("warn", "between real and random")
        else:
            findings[name] = Finding("bad", "no closer than random")
    return findings


def headline(evaluation: dict[str, Any], cautions: list[str]) -> Finding:
    """Sum up the distances in a sentence or two."""
    count = evaluation["protocol"]["reference"]
    if count < _ENOUGH_GRAPHS:
        return Finding(
            "warn",
            f"Too few real graphs were held out to judge this model: {count}, where the distances "
            f"need at least {_ENOUGH_GRAPHS}. Go by the pictures, or train on more graphs.",
        )
    findings = judge(evaluation)
    if missed := [name.replace("_", " ") for name, f in findings.items() if f.tone != "good"]:
        return Finding(
            "bad" if any(finding.tone == "bad" for finding in findings.values()) else "warn",
            f"The samples differ from real graphs on {len(missed)} of {len(findings)} measures: "
            f"{', '.join(missed)}. More steps or more graphs may help.",
        )
    text = f"The samples are about as close to the {count:,} held-out graphs as real graphs are"
    if cautions:
        return Finding("warn", f"{text}, but note:")
    return Finding("good", f"{text}, on all {len(findings)} measures.")


def cautions(evaluation: dict[str, Any], connected: float) -> list[str]:
    """Name what the distances can hide, given the share of real graphs that is `connected`."""
    floor, random, found = evaluation["floor"], evaluation["random"], []
    if evaluation.get("novel", 1) < 0.5:
        found.append(
            f"{1 - evaluation['novel']:.0%} of the samples are copies of training graphs. That is "
            "natural if your graphs are tiny or repeat; otherwise the model has memorised them."
        )
    if evaluation["unique"] < 0.5:
        found.append(f"The samples repeat: only {evaluation['unique']:.0%} are distinct.")
    if evaluation["connected"] < connected - 0.1:
        found.append(
            f"{evaluation['connected']:.0%} of the samples are connected, "
            f"against {connected:.0%} of the held-out graphs."
        )
    if evaluation.get("planar", 1) < evaluation["connected"] - 0.1:
        found.append(
            "Every held-out graph is connected and planar, "
            f"but only {evaluation['planar']:.0%} of the samples are."
        )
    if floor and all(random[name] <= _limit(name, evaluation) for name in STATISTICS):
        found.append("Randomly rewired graphs score as well as real ones, so MMD proves little.")
    return found


def _limit(name: str, evaluation: dict[str, Any]) -> float:
    """Return the largest distance that chance explains.

    The root of MMD² obeys the triangle inequality, so a perfect model exceeds the floor's root by
    at most its distance to the floor's graphs, which shrinks as √(1/m + 1/n). The factor 0.75 gave
    false alarms in at most 3% of draws from the community, ego and planar families.
    """
    floor, protocol = evaluation["floor"][name], evaluation["protocol"]
    if name not in STATISTICS:
        return floor + 0.05
    real = protocol["train"] or protocol["reference"] // 2
    return (math.sqrt(max(floor, 0)) + 0.75 * math.sqrt(1 / protocol["samples"] + 1 / real)) ** 2
