"""What depth costs a GRevNet: memory, and the accuracy of rebuilt activations and gradients."""

import functools
from typing import Any

import jax
import optax

import gnf_jax as gj
from benchmarks import data
from benchmarks.timing import Cases, Row
from gnf_jax.supervised.examples import separate

KEY = jax.random.key(0)


def memory() -> Cases:
    for reversible in (True, "checkpoint", False):
        yield f"reversible={reversible}", functools.partial(_scratch, reversible)


def thousand_steps() -> Cases:
    yield "default block", functools.partial(train_deep, "pubmed", None, 1000)
    yield (
        "SAGE block",
        functools.partial(train_deep, "pubmed", gj.nn.PreActivation(gj.nn.SAGE(32)), 1000),
    )


def _gradient_fn(model: gj.GRevNet) -> Any:
    def loss(params: Any, examples: gj.graph.Batch) -> jax.Array:
        graph, (_, labels, known) = separate(examples.graph)
        logits = model.apply(params, graph, examples.layout)
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean(where=known)

    return jax.jit(jax.grad(loss))


def _examples(rows: Any) -> gj.graph.Batch:
    return gj.supervised.node_examples(
        gj.as_graph(rows.graph, nodes=rows.features), rows.labels, rows.train
    )


def _scratch(reversible: Any) -> Row:
    """The compiler's scratch for one gradient: 20,000 nodes, 200,000 edges, SAGE, width 128."""
    examples, row = _examples(data.generated(20_000, 100_000, 64, 8, 4)), {}
    for depth in (4, 128):
        block = gj.nn.PreActivation(gj.nn.SAGE(64))
        model = gj.GRevNet(4, depth, 128, block, project=False, reversible=reversible)
        params = jax.eval_shape(model.init, KEY, separate(examples.graph)[0], examples.layout)
        compiled = _gradient_fn(model).lower(params, examples).compile()
        row[f"mb_at_{depth}"] = compiled.memory_analysis().temp_size_in_bytes / 1e6
    return {**row, "ratio": row["mb_at_128"] / row["mb_at_4"]}


def train_deep(name: str, conditioner: Any, depth: int) -> Row:
    """Take five Adam steps, then compare float32 gradients with checkpointed autodiff's."""
    rows = data.load(name)
    examples = _examples(rows)
    model = gj.GRevNet(int(rows.labels.max()) + 1, depth, 64, conditioner, project=False)
    result = gj.fit(
        gj.supervised.algorithm(model, optax.adam(1e-2), validate=False), examples, KEY, steps=5
    )
    params = result.state.params
    ours, stored = (
        _gradient_fn(model.clone(reversible=kind))(params, examples)
        for kind in (True, "checkpoint")
    )
    graph = separate(examples.graph)[0]
    drift = jax.jit(functools.partial(model.apply, method="drift"))(params, graph, examples.layout)

    def error(ours: Any, stored: Any) -> float:
        return float(optax.tree.norm(optax.tree.sub(ours, stored)) / optax.tree.norm(stored))

    return {
        "losses": result.history["loss"].tolist(),
        "gradient_error": error(ours, stored),
        "stack_gradient_error": error(ours["params"]["stack"], stored["params"]["stack"]),
        "drift": float(drift),
        "seconds_per_step": result.train_seconds / 5,
    }
