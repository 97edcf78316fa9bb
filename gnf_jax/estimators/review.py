"""Judging a fitted generator's samples against the graphs that it held out."""

from typing import Any

import numpy as np

from gnf_jax import metrics, report
from gnf_jax.estimators.generator import GraphGenerator

# 128 samples, or as few as 16 where they would have more than this many pairs of nodes.
_SAMPLED_PAIRS = 2_000_000


def review(generator: GraphGenerator, graphs: Any) -> tuple[dict[str, Any], str]:
    """Return `gj.evaluate`'s scores and an HTML report, for a generator just fitted to `graphs`."""
    graphs = metrics.as_networkx(graphs, generator.symmetrize)
    held_out = [graphs[i] for i in generator.held_out_]
    seen = [graphs[i] for i in np.setdiff1d(range(len(graphs)), generator.held_out_)]
    samples = generator.sample(
        int(np.clip(_SAMPLED_PAIRS // np.mean(generator.sizes_**2), 16, 128))
    )
    evaluation = metrics.evaluate(samples, held_out, seen, seed=generator.random_state)
    facts = {"preset": generator.preset, **generator.settings_._asdict(), **generator.report_}
    named = {name.replace("_", " ").capitalize(): value for name, value in facts.items()}
    return evaluation, report.generator_page(
        samples, held_out, evaluation, named, generator.history_
    )
