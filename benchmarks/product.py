"""Every feature through each interface, on generated inputs of one size and of ten times that.

A row is one job in a fresh process. For each of its stages it gives the first call's seconds,
compilation included, those of a second call with other values of the same shapes, how often that
compiled, and the process's peak memory so far.
"""

import functools
import multiprocessing
import resource
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import jax
import networkx as nx
import numpy as np
import optax

import gnf_jax as gj
from benchmarks import data
from benchmarks.timing import Cases, Row, gigabytes, run_command, timed
from gnf_jax.data.synthetic import community_graphs

# A job yields each stage's name with a function of a seed.
Stages = Iterator[tuple[str, Callable[[int], Any]]]
STEPS = 50


def everything() -> Cases:
    jobs = {
        _files: (20_000, "rows"),
        _graphs: (10_000, "nodes"),
        _flow: (1_000, "sets"),
        _grevnet: (5_000, "nodes"),
        _lds: (2_000, "nodes"),
        _evaluation: (1_000, "graphs"),
        _classifier: (2_000, "rows"),
        _generator: (50, "nodes"),
    }
    for job, (size, unit) in jobs.items():
        for count in (size, 10 * size):
            yield f"{job.__name__[1:]}, {count} {unit}", functools.partial(_apart, job, count)
    for rows in (2_000, 20_000):
        yield f"table commands, {rows} rows", functools.partial(_table_commands, rows)
    for nodes in (20, 200):
        yield f"graph commands, {nodes} nodes", functools.partial(_graph_commands, nodes)


def _apart(job: Callable[[int], Stages], size: int) -> Row:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_measure, job, size).result()


def _measure(job: Callable[[int], Stages], size: int) -> Row:
    row, events = {}, []
    jax.monitoring.register_event_duration_secs_listener(lambda name, *_, **__: events.append(name))
    for name, stage_fn in job(size):
        first = timed(functools.partial(stage_fn, 0))[1]
        events.clear()
        row[name] = {
            "first": first,
            "again": timed(functools.partial(stage_fn, 1))[1],
            "recompiled": events.count("/jax/core/compile/backend_compile_duration"),
            "peak_gb": gigabytes(resource.getrusage(resource.RUSAGE_SELF)),
        }
    return row


def _files(rows: int) -> Stages:
    graphs = community_graphs(rows // 20)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        data.clustered_table(rows, rows)[0].to_csv(folder / "table.csv", index=False)
        yield "read_table", lambda _: gj.read_table(folder / "table.csv")
        for kind in ("g6", "graphml", "csv"):
            paths = [folder / f"{seed}.{kind}" for seed in range(2)]
            yield f"write {kind}", lambda seed, paths=paths: gj.write_graphs(graphs, paths[seed])
            yield f"read {kind}", lambda seed, paths=paths: gj.read_graphs(paths[seed])


def _graphs(nodes: int) -> Stages:
    points = np.random.default_rng(0).normal(size=(2, nodes, 24))
    yield "knn_graph", lambda seed: gj.graph.knn_graph(points[seed], 10)
    network = nx.gnm_random_graph(nodes, 5 * nodes, 0)
    yield "as_graph", lambda seed: gj.as_graph(network, nodes=points[seed])
    graph = gj.as_graph(network, nodes=points[0])
    yield "make_layout", lambda _: gj.make_layout(graph)


def _flow(count: int) -> Stages:
    rng, flow = np.random.default_rng(0), gj.GraphFlow(num_steps=6)
    sets = [gj.graph.complete_graph(rng.normal(size=(n, 4))) for n in rng.integers(3, 31, count)]
    yield "make_batches", lambda seed: gj.make_batches(sets, dense=True, seed=seed)
    algorithm = gj.flows.algorithm(flow, optax.adam(1e-3))
    fit_fn = _fit_fn(algorithm, gj.make_batches(sets, dense=True))
    yield "fit", fit_fn
    params = fit_fn(0).params
    orders = sets, sets[::-1]
    yield "log_probs", lambda seed: gj.flows.log_probs(flow, params, orders[seed], dense=True)
    batch = gj.pad_batch(sets[: count // 10], dense=True)
    sample_fn = jax.jit(functools.partial(flow.apply, method="sample"))
    yield "sample", lambda seed: sample_fn(params, jax.random.key(seed), *batch)


def _grevnet(nodes: int) -> Stages:
    rows, model = data.generated(nodes, 4 * nodes, 800, 25, 5), gj.GRevNet(5)
    graph = gj.as_graph(rows.graph, nodes=rows.features)
    split = (gj.supervised.node_examples(graph, rows.labels, x) for x in (rows.train, rows.valid))
    fit_fn = _fit_fn(gj.supervised.algorithm(model, optax.adam(0.01)), gj.training.Split(*split))
    yield "fit", fit_fn
    params = fit_fn(0).params
    yield "predict", lambda _: gj.supervised.predict(model, params, graph)


def _lds(nodes: int) -> Stages:
    rows = data.generated(nodes, 3 * nodes, 800, 25, 5)
    yield "make_problem", lambda _: data.citation_problem(rows)
    problem, algorithm_fn = (
        data.citation_problem(rows),
        functools.partial(gj.lds.paper_algorithm, 5),
    )
    fit_fn = _fit_fn(algorithm_fn(), problem)
    yield "fit", fit_fn
    predict_fn = functools.partial(gj.lds.predict_proba, gj.lds.GCN(5), fit_fn(0), problem)
    yield "predict_proba", lambda seed: predict_fn(jax.random.key(seed))
    trials = [gj.training.grid(outer_rate=[0.1, 0.2], inner_rate=[x, 2 * x]) for x in (0.01, 0.02)]
    yield "study", lambda seed: gj.study(algorithm_fn, problem, trials[seed], steps=STEPS // 5)


def _evaluation(count: int) -> Stages:
    *samples, real = (community_graphs(count, seed) for seed in range(3))
    yield "evaluate", lambda seed: gj.evaluate(samples[seed], real[:200], real[200:400])


def _classifier(rows: int) -> Stages:
    table, _ = data.clustered_table(rows, 150, seed=1)
    labels, model = table.pop("label"), gj.LDSClassifier()
    yield "fit", lambda seed: model.set_params(random_state=seed).fit(table, labels)
    yield "predict_proba", lambda seed: model.predict_proba(table[seed::2])
    yield "neighbors", lambda _: model.neighbors()
    yield from _storage(model)


def _generator(nodes: int) -> Stages:
    graphs = data.geometric_graphs(40, nodes)
    model = gj.GraphGenerator(steps=STEPS)
    yield "fit", lambda seed: model.set_params(random_state=seed).fit(graphs)
    yield "sample", lambda seed: model.sample(8, random_state=seed)
    yield "anomalies", lambda seed: model.anomalies(graphs[seed:8:2])
    yield "reconstruct", lambda seed: model.reconstruct(graphs[seed:8:2])
    yield from _storage(model)


def _storage(model: Any) -> Stages:
    with tempfile.TemporaryDirectory() as folder:
        yield "save", lambda seed: model.save(f"{folder}/{seed}")
        yield "load", lambda seed: gj.load(f"{folder}/{seed}")


def _fit_fn(algorithm: gj.training.Algorithm, examples: Any) -> Callable[[int], Any]:
    """Remember each seed's state, so that later stages use it without training again."""
    return functools.cache(
        lambda seed: gj.fit(algorithm, examples, jax.random.key(seed), steps=STEPS).state
    )


def _table_commands(rows: int) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        table, run = f"{folder}/table.csv", f"{folder}/run"
        data.clustered_table(rows, 150, seed=1)[0].to_csv(table, index=False)
        return {
            "inspect": run_command("inspect", table),
            "label": run_command("label", table, "--out", run),
            "predict": run_command("predict", run, table, "--out", f"{folder}/new.csv"),
        }


def _graph_commands(nodes: int) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        real, run, samples = f"{folder}/real.g6", f"{folder}/run", f"{folder}/samples.g6"
        gj.write_graphs(data.geometric_graphs(40, nodes), real)
        return {
            "fit-generator": run_command("fit-generator", real, "--steps", STEPS, "--out", run),
            "sample": run_command("sample", run, "-n", 40, "--out", samples),
            "score": run_command("score", run, real, "--out", f"{folder}/scores.csv"),
            "evaluate": run_command("evaluate", samples, real),
        }
