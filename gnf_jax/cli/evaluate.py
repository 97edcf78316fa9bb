"""`gnf-jax evaluate`."""

import json as json_module
from typing import Literal


def evaluate(
    samples: str,
    reference: str,
    /,
    train: str | None = None,
    kernel: Literal["emd", "tv"] = "emd",
    json: bool = False,
    symmetrize: bool = False,
    seed: int = 0,
) -> None:
    """Measure how close generated graphs are to real ones.

    Example: gnf-jax evaluate samples.g6 test.g6 --train train.g6

    Args:
        samples: The generated graphs: a file, a folder, or a data set's name.
        reference: Real graphs that the generator did not see.
        train: The graphs that it learned from, for novelty and a better floor.
        kernel: The distance between histograms: earth mover's, or total variation.
        json: Print JSON instead of a table.
        symmetrize: Ignore the direction of edges.
        seed: Decides the random baseline.
    """
    from gnf_jax import metrics
    from gnf_jax.data.datasets import graphs_from

    scores = metrics.evaluate(
        graphs_from(samples),
        graphs_from(reference),
        None if train is None else graphs_from(train),
        kernel,
        seed=seed,
        symmetrize=symmetrize,
    )
    print(json_module.dumps(scores, indent=2) if json else metrics.as_text(scores))
