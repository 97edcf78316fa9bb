"""`gnf-jax fit-generator`, `gnf-jax sample` and `gnf-jax score`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import tyro

from gnf_jax.cli.runs import check_new_csv, load_model, publish, resumable


def fit_generator(
    graphs: str,
    /,
    out: Path,
    preset: Literal["default", "paper"] = "default",
    steps: int | None = None,
    width: int | None = None,
    num_layers: int | None = None,
    num_rounds: int | None = None,
    flow_steps: int | None = None,
    batch_size: int | None = None,
    labels: bool = True,
    symmetrize: bool = False,
    seed: int = 0,
    resume: bool = False,
) -> None:
    """Learn to generate graphs like those given. Settings left out follow from their sizes.

    Example: gnf-jax fit-generator graphs.g6 --out gen

    Args:
        graphs: A file, a folder, or a data set's name.
        out: A new folder for the model, metrics.json and report.html.
        preset: The default, or the paper's two stages.
        steps: Train exactly this many steps.
        width: The hidden width.
        num_layers: Message-passing layers in the encoder, and in the decoder.
        num_rounds: In how many rounds the decoder decides a graph.
        flow_steps: The flow's depth; 0 gives a plain Gaussian.
        batch_size: Graphs per step.
        labels: Learn node labels, edge labels and classes.
        symmetrize: Ignore the direction of edges.
        seed: Decides all randomness.
        resume: Continue an interrupted run.
    """
    from gnf_jax.data.datasets import graphs_from
    from gnf_jax.estimators import GraphGenerator
    from gnf_jax.estimators.review import review

    model = GraphGenerator(
        preset,
        steps=steps,
        width=width,
        num_layers=num_layers,
        num_rounds=num_rounds,
        flow_steps=flow_steps,
        batch_size=batch_size,
        labels=labels,
        symmetrize=symmetrize,
        random_state=seed,
        verbose=True,
    )
    with resumable(out, resume) as checkpoints:
        real = graphs_from(graphs)
        evaluation, page = review(model.fit(real, checkpoints=checkpoints), real)
        facts: dict[str, Any] = {"seed": seed, **model.report_, "evaluation": evaluation}
        publish(out, model, {**facts, "settings": model.settings_._asdict()}, page)
    if preset == "paper":
        print(f"{facts['held_out_edge_error']:.2%} of held-out edges are reconstructed wrongly.")
    print(f"The model is in {out}; {out / 'report.html'} compares its samples with real graphs.")


def sample(
    model: Path,
    /,
    out: Path,
    count: Annotated[int, tyro.conf.arg(aliases=["-n"])] = 100,
    size: int | None = None,
    graph_class: Annotated[str | None, tyro.conf.arg(name="class")] = None,
    labels: bool = True,
    seed: int = 0,
) -> None:
    """Sample new graphs from a generator.

    Example: gnf-jax sample gen -n 1024 --out samples.g6

    Args:
        model: The folder that fit-generator wrote.
        out: A new graph6, GraphML or edge list file. Only GraphML holds labels and classes.
        count: How many graphs.
        size: Their node count; by default as in the training graphs.
        graph_class: Their class; by default as in the training graphs.
        labels: Write labels and classes, if the generator learned any.
        seed: Decides all randomness.
    """
    import networkx as nx

    from gnf_jax.data import check_writable, write_graphs
    from gnf_jax.estimators import GraphGenerator

    generator = load_model(model, GraphGenerator, "fit-generator")
    check_writable(out, labelled=labels and any(generator.vocabulary_))
    graphs = generator.sample(count, size=size, graph_class=graph_class, random_state=seed)
    if not labels:
        graphs = [nx.from_dict_of_lists(nx.to_dict_of_lists(graph)) for graph in graphs]
    write_graphs(graphs, out)
    print(f"Wrote {count:,} graphs to {out}.")


def score(model: Path, graphs: str, /, out: Path, symmetrize: bool = False, seed: int = 0) -> None:
    """Give each graph a likelihood bound, and an anomaly score that allows for its size.

    Example: gnf-jax score gen graphs.g6 --out scores.csv

    Args:
        model: The folder that fit-generator wrote.
        graphs: A file, a folder, or a data set's name.
        out: A new CSV file.
        symmetrize: Ignore the direction of edges, even if training did not.
        seed: Decides all randomness.
    """
    from gnf_jax.data import files, results
    from gnf_jax.data.datasets import graphs_from
    from gnf_jax.estimators import GraphGenerator

    check_new_csv(out)
    generator, scored = load_model(model, GraphGenerator, "fit-generator"), graphs_from(graphs)
    generator.set_params(symmetrize=symmetrize or generator.symmetrize, random_state=seed)
    table = generator.anomalies(scored)
    with files.staged(out) as draft:
        results.write_scores([graph.name for graph in scored], table, draft)
    print(f"Wrote the scores of {len(table):,} graphs to {out}.")
    if unseen := table["unseen_size"].sum():
        print(f"{unseen:,} have a size that no training graph had; their scores are less certain.")
