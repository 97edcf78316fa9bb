"""`gnf-jax fit-generator` and `gnf-jax sample`."""

from pathlib import Path
from typing import Annotated, Literal

import tyro

from gnf_jax.cli.runs import publishing, resumable
from gnf_jax.errors import InputError


def fit_generator(
    graphs: Path,
    /,
    out: Path,
    preset: Literal["paper"] = "paper",
    steps: int | None = None,
    seed: int = 0,
    resume: bool = False,
) -> None:
    """Learn to generate graphs like those in a file.

    Example: gnf-jax fit-generator graphs.g6 --preset paper --out gen

    Args:
        graphs: A graph6 file, with one graph to a line.
        out: A new folder for the model and metrics.json.
        preset: The method's settings.
        steps: Train exactly this many steps, over both stages.
        seed: Decides all randomness.
        resume: Continue an interrupted run.
    """
    from gnf_jax.data import read_graphs
    from gnf_jax.estimators import GraphGenerator

    model = GraphGenerator(preset, random_state=seed, verbose=True)
    if steps is not None:
        model.set_params(steps=steps)
    with resumable(out, resume) as checkpoints:
        model.fit(read_graphs(graphs), checkpoints=checkpoints)
        with publishing(out, model, {"seed": seed, **model.report_}):
            pass
    error = model.report_["held_out_edge_error"]
    print(f"{error:.2%} of held-out edges are reconstructed wrongly. The model is in {out}.")


def sample(
    model: Path,
    /,
    out: Path,
    count: Annotated[int, tyro.conf.arg(aliases=["-n"])] = 100,
    seed: int = 0,
) -> None:
    """Sample new graphs from a generator.

    Example: gnf-jax sample gen -n 1024 --out samples.g6

    Args:
        model: The folder that fit-generator wrote.
        out: A new graph6 file.
        count: How many graphs.
        seed: Decides all randomness.
    """
    from gnf_jax.data import files, graph6
    from gnf_jax.estimators import GraphGenerator, load

    graph6.check_suffix(files.check_free(out))
    generator = load(model)
    if not isinstance(generator, GraphGenerator):
        raise InputError(f"{model} holds a classifier; sample needs a folder from fit-generator.")
    graph6.write_graphs(generator.sample(count, random_state=seed), out)
    print(f"Wrote {count:,} graphs to {out}.")
