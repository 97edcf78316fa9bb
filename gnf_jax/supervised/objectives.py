"""The losses of supervised tasks, as algorithms, and predicting with the result."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, ArrayLike, PRNGKeyArray
from jraph import GraphsTuple

from gnf_jax._apply import compiled_apply
from gnf_jax.errors import InputError
from gnf_jax.graph import make_layout, map_graphs
from gnf_jax.supervised.examples import Supervised, separate
from gnf_jax.training import Algorithm, descent


class _Task(NamedTuple):
    loss_fn: Callable[[Array, Array], Array]
    error_fn: Callable[[Array, Array], Array]


def _misclassified(logits: Array, labels: Array) -> Array:
    # The doubt is too small to outweigh a mistake, and breaks ties between equal accuracies.
    doubt = -jnp.expm1(-optax.softmax_cross_entropy_with_integer_labels(logits, labels))
    return (logits.argmax(-1) != labels) + 1e-4 * doubt


_TASKS = {
    "classification": _Task(optax.softmax_cross_entropy_with_integer_labels, _misclassified),
    "multilabel": _Task(optax.sigmoid_binary_cross_entropy, lambda x, y: (x > 0) != (y > 0)),
    "regression": _Task(lambda x, y: jnp.abs(x - y), lambda x, y: jnp.abs(x - y)),
}


def algorithm(
    model: nn.Module,
    optimizer: optax.GradientTransformation,
    task: Literal["classification", "multilabel", "regression"] = "classification",
    *,
    validate: bool = True,
    consistency: ArrayLike | None = None,
) -> Algorithm:
    """Return the algorithm that trains a model on `Split(train examples, validation examples)`.

    The score is minus the validation error: the share of wrong classes or labels, or the mean
    absolute error.

    Args:
        model: A Flax module `(graph, layout) -> outputs`, with a row per node or per graph.
        optimizer: Any Optax optimiser.
        task: "classification" takes integers from 0 and minimises cross-entropy; "multilabel"
            takes rows of 0 and 1; "regression" minimises the absolute error, so standardise
            targets of different scales.
        validate: Whether there are validation examples to select and stop by.
        consistency: For node classes with few labels: the weight of a loss that asks every node,
            labelled or not, to predict under dropout a sharpened form of what it predicts without
            (after GRAND; Feng et al., 2020). Try 1.
    """
    if task not in _TASKS:
        raise InputError(f"task must be one of {', '.join(_TASKS)}; got {task!r}.")
    if consistency is not None and (task != "classification" or getattr(model, "readout", None)):
        raise InputError("consistency applies only to classifying nodes.")

    def init_fn(key: PRNGKeyArray, batch: Any) -> Any:
        return model.init(key, separate(batch.graph)[0], batch.layout)

    def total(params: Any, key: PRNGKeyArray, batch: Any, train: bool) -> tuple[Array, Array]:
        graph, (_, targets, known) = separate(batch.graph)
        outputs: Any = model.apply(
            params, graph, batch.layout, rngs={"dropout": key} if train else None
        )
        if task != "classification":
            targets = targets.reshape(len(targets), -1).astype(outputs.dtype)
        if outputs.shape[: targets.ndim] != targets.shape:
            raise InputError(
                f"The model's outputs {outputs.shape} do not fit the targets {targets.shape}; "
                "check num_outputs, and that readout is set for graph targets only."
            )
        values = (_TASKS[task].loss_fn if train else _TASKS[task].error_fn)(outputs, targets)
        per_row = values.reshape(len(known), -1).astype(outputs.dtype).mean(1)
        if train and consistency is not None:
            calm: Any = model.apply(jax.lax.stop_gradient(params), graph, batch.layout)
            gaps = ((jax.nn.softmax(outputs) - jax.nn.softmax(2 * calm)) ** 2).sum(1)
            per_row += consistency * gaps.mean(where=batch.layout.node_mask)
        return jnp.where(known, per_row, 0).sum(), known.sum()

    def check(data: Any) -> None:
        for leaf in jax.tree.leaves(data, is_leaf=lambda x: isinstance(x, Supervised)):
            if isinstance(leaf, Supervised):
                _check_targets(np.asarray(leaf.targets), task, getattr(model, "num_outputs", None))

    valid_loss_fn = functools.partial(total, train=False) if validate else None
    training = descent(init_fn, functools.partial(total, train=True), optimizer, valid_loss_fn)
    return training._replace(check=check)


def predict(
    model: nn.Module,
    params: Any,
    graphs: GraphsTuple | Sequence[GraphsTuple],
    *,
    per: Literal["graph", "node"] | None = None,
    dense: bool = False,
) -> Any:
    """Return a model's raw outputs: logits, or regression values.

    One graph gives its array. A list gives an array with a row per graph or, for outputs per
    node, a list of arrays. `per` is read from a `GRevNet`'s readout unless given.
    """
    apply_fn = functools.partial(compiled_apply, model, None, params)
    if isinstance(graphs, GraphsTuple):
        return np.asarray(apply_fn(graphs, make_layout(graphs, dense=dense)))
    per = per or ("graph" if getattr(model, "readout", None) else "node")
    outputs = map_graphs(apply_fn, graphs, per=per, dense=dense)
    return np.stack(outputs) if per == "graph" else outputs


def _check_targets(targets: np.ndarray, task: str, num_outputs: int | None) -> None:
    if task == "multilabel" and not np.isin(targets, (0, 1)).all():
        raise InputError("Multi-label targets must be 0 or 1.")
    if task == "classification" and (
        targets.dtype.kind != "i" or targets.min() < 0 or targets.max() >= (num_outputs or np.inf)
    ):
        raise InputError(
            f"Classes must be integers from 0 to below num_outputs; got {targets.dtype} from "
            f"{targets.min()} to {targets.max()}. np.unique(y, return_inverse=True) renumbers them."
        )
