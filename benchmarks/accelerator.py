"""Correctness and headline timings on whatever device is present, with generated data only."""

import dataclasses
import functools
import importlib.util

import jax
import jax.numpy as jnp
import numpy as np
import optax

import gnf_jax as gj
from benchmarks import data, depth, lds, speed, studies
from benchmarks.timing import Cases, Row, timed


def everything() -> Cases:
    yield "flow in float64", lambda: dataclasses.asdict(gj.check_block(gj.GraphFlow(num_steps=2)))
    yield "inverse in float32", _inverse
    yield "hypergradient in float32", _hypergradient
    yield "gradients at 100 steps", _deep_gradients
    yield "LDS step, Cora-sized", functools.partial(lds.time_step, "cora-sized")
    yield "default classifier, 5,000 rows", _classifier
    if importlib.util.find_spec("torch_geometric"):
        for name in ("cora-sized", "pubmed-sized"):
            yield f"GRevNet step, {name}", functools.partial(speed.time_step, "sage", name)
    if jax.default_backend() != "cpu":
        yield "32 LDS trials, Cora-sized", functools.partial(studies.compare, "cora-sized", 200)


def _classifier() -> Row:
    """The default preset on this device, against the same fit on the CPU."""
    table, truth = data.clustered_table(5000, 150)
    labels, model = table.pop("label"), gj.LDSClassifier(verdict=False)
    here, seconds = timed(lambda: model.fit(table, labels).transduction_)
    with jax.default_device(jax.devices("cpu")[0]):
        agreement = np.mean(model.fit(table, labels).transduction_ == here)
    assert agreement > 0.98, agreement
    return {"seconds": seconds, "accuracy": np.mean(here == truth), "agreement": agreement}


def _deep_gradients() -> Row:
    row = depth.train_deep("cora-sized", gj.nn.PreActivation(gj.nn.SAGE(32)), 100)
    assert row["gradient_error"] < 1e-3, row
    return {name: row[name] for name in ("gradient_error", "drift")}


def _inverse() -> Row:
    """The round-trip error of a flow with random weights, under each choice of precision."""
    rng, key = np.random.default_rng(0), jax.random.key(0)
    batch = gj.pad_batch(
        [gj.graph.complete_graph(rng.normal(size=(20, 16))) for _ in range(32)], dense=True
    )
    flow = gj.GraphFlow(num_steps=12)
    params = jax.tree.map(
        lambda x: x + 0.01 * rng.normal(size=x.shape), jax.jit(flow.init)(key, *batch)
    )
    choices = {
        "highest": {},
        "default_precision": {"precision": "default"},
        "bfloat16": {"dtype": jnp.bfloat16},
    }
    row = {
        name: float(
            jax.jit(functools.partial(flow.clone(**options).apply, method="drift"))(params, *batch)
        )
        for name, options in choices.items()
    }
    assert row["highest"] < 1e-4, row
    return row


def _hypergradient() -> Row:
    """The hypergradient on this device, against float64 on the CPU, for the same graphs."""
    problem, key = data.citation_problem(data.load("cora-sized")), jax.random.key(0)
    model, optimizer = gj.lds.GCN(7), optax.adam(0.02, eps_root=1e-10)
    state = jax.jit(gj.lds.paper_algorithm(7).init)(key, problem)
    sample_fn = jax.jit(gj.lds.sample_graphs, static_argnums=(3, 4))
    graphs, _ = sample_fn(key, problem.pairs, 0.8 * state.edge_probs, 6, 8192)

    @jax.jit
    def gradient(params: dict, problem: gj.lds.Problem, graphs: gj.lds.Graphs) -> jax.Array:
        arguments = (
            lambda _: 0.0,
            params,
            optimizer.init(params),
            problem,
            graphs,
            jax.random.key(0),
        )
        return problem.pairs.symmetric_product(
            *gj.lds.hypergradient(model, optimizer, *arguments)[0]
        )

    inputs = jax.device_get((state.params, problem, graphs))
    here = np.asarray(gradient(*inputs))
    with jax.enable_x64(), jax.default_device(jax.devices("cpu")[0]):
        exact = np.asarray(
            gradient(*jax.tree.map(lambda x: x.astype(float) if x.dtype.kind == "f" else x, inputs))
        )
    error = np.linalg.norm(here - exact) / np.linalg.norm(exact)
    assert error < 1e-3, error
    return {"relative_error": error}
