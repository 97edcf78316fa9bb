"""A GRevNet training step against PyTorch Geometric's `GroupAddRev`, on the same network."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import optax

import gnf_jax as gj
from benchmarks import data
from benchmarks.timing import Cases, Row, matmul_floor_ms, race, timed
from gnf_jax.data.records import NodeData

NUM_STEPS, WIDTH, HEADS = 16, 128, 4


def against_pyg() -> Cases:
    for layer in ("sage", "attention"):
        for name in ("cora", "pubmed", "photo"):
            yield f"{layer} on {name}", functools.partial(time_step, layer, name)


def time_step(layer: str, name: str) -> Row:
    """Time forward, backward and Adam, in float32, after checking that the two networks agree."""
    from benchmarks import pyg

    rows = data.load(name)
    graph = gj.as_graph(rows.graph, nodes=rows.features.toarray())
    inner = gj.nn.SAGE(WIDTH // 2) if layer == "sage" else gj.nn.Attention(WIDTH // 2, HEADS)
    conditioner = gj.nn.PreActivation(inner)
    model = gj.GRevNet(
        int(rows.labels.max()) + 1, NUM_STEPS, WIDTH, conditioner, project=False, gain=NUM_STEPS
    )
    params, ours = _trainer(model, graph, rows)
    peer = pyg.Trainer(
        jax.device_get(params["params"]), rows, layer, HEADS, jax.default_backend() == "gpu"
    )
    with jax.default_matmul_precision("highest"):
        outputs = gj.supervised.predict(model, params, graph)
    np.testing.assert_allclose(outputs, peer.outputs(), atol=1e-3 * np.abs(outputs).max())

    _, first_call = timed(ours)
    contenders = {"ours": ours, "pyg": lambda: peer.train(_chunk())}
    if layer == "sage":
        contenders["ours_plain_autodiff"] = _trainer(model.clone(reversible=False), graph, rows)[1]
    times = race(contenders, rounds=3 if layer == "sage" else 1)
    row = {f"{key}_ms": 1e3 * value / _chunk() for key, value in times.items()}
    row["matmul_floor_ms"] = matmul_floor_ms(_flops(params["params"], len(graph.nodes)))
    compile_seconds = first_call - times["ours"]
    return {**row, "speedup": times["pyg"] / times["ours"], "compile_seconds": compile_seconds}


def _flops(params: Any, nodes: int) -> int:
    """Count a step's dense products: forward, rebuilt in the stack, and up to two backward."""
    passes = {"encoder": 2, "stack": 4, "head": 3}
    weights = jax.tree.leaves_with_path(params)
    kernels = [passes[path[0].key] * x.size for path, x in weights if path[-1].key == "kernel"]
    return 2 * nodes * sum(kernels)


def _chunk() -> int:
    """How many steps each side takes before it must wait for the result."""
    return 3 if jax.default_backend() == "cpu" else 20


def _trainer(model: gj.GRevNet, graph: Any, rows: NodeData) -> tuple[Any, Callable[[], Any]]:
    examples = gj.supervised.node_examples(graph, rows.labels, rows.labels >= 0)
    algorithm = gj.supervised.algorithm(model, optax.adam(1e-3), validate=False)
    key = jax.random.key(0)

    def train() -> Any:
        result = gj.fit(algorithm, examples, key, steps=_chunk(), chunk_steps=_chunk())
        assert result.steps == _chunk(), result.message
        return result.state

    return jax.jit(algorithm.init)(key, examples).params, train
