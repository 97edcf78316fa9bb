"""The two sparse kernels, as JAX primitives.

    edge_sum(w, h)[r]  = Σ w[e] h[senders[e]]  over the edges e that r receives
    edge_dot(a, b)[e]  = a[receivers[e]] · b[senders[e]]

Both are bilinear, and each one's transposes are these same two kernels. So derivatives of every
order, forward or reverse, stay on the fast path; a `custom_vjp` would rule out forward mode.
An edge whose indices are out of range is absent. This file alone chooses code by platform.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.experimental.sparse import BCSR
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jaxtyping import Array, Float, Int

# The CPU's CSR routine is several times slower on widths that do not fill its vector registers.
_LANES = 8
# Elements gathered at a time by `edge_dot` on the CPU, so that they stay in the cache.
_CACHED_ELEMENTS = 2**16
_INDEX_ARRAYS = 8  # in an `EdgeIndex`


class Rows(NamedTuple):
    """Edges grouped by one endpoint, in compressed sparse row form."""

    starts: Int[Array, "rows+1"]
    columns: Int[Array, "edges"]
    order: Int[Array, "edges"]  # each entry's position in the edge list; empty if the same


class EdgeIndex(NamedTuple):
    """An edge list with the tables that the kernels need; see `index_edges`."""

    senders: Int[Array, "edges"]
    receivers: Int[Array, "edges"]
    by_sender: Rows
    by_receiver: Rows

    @property
    def reversed(self) -> "EdgeIndex":
        """The same edges, pointing the other way."""
        return EdgeIndex(self.receivers, self.senders, self.by_receiver, self.by_sender)

    @property
    def num_receivers(self) -> int:
        return self.by_receiver.starts.shape[-1] - 1


def take(values: Array, indices: Array) -> Array:
    """Gather rows, with zeros for indices past the end."""
    if not len(values):
        return jnp.zeros((*indices.shape, *values.shape[1:]), values.dtype)
    return (
        jnp.asarray(values).at[indices].get(mode="fill", fill_value=0, wrap_negative_indices=False)
    )


def pick(values: Array, indices: Array) -> Array:
    """Gather rows faster than `take`, with arbitrary rows for indices past the end."""
    return values.at[indices].get(mode="clip", wrap_negative_indices=False)


def row_sums(x: Float[Array, "... width"]) -> Float[Array, "..."]:
    """Sum the last axis as a product, which on a CPU is two to four times faster than `sum`."""
    return jnp.matmul(x, jnp.ones(x.shape[-1], x.dtype), precision="highest")


def plain_edge_sum(
    senders: Array, receivers: Array, num_receivers: int, weights: Array, h: Array
) -> Array:
    """`edge_sum` by `segment_sum`: the accelerators' kernel, and the tests' reference."""
    return jax.ops.segment_sum(weights[:, None] * take(h, senders), receivers, num_receivers)


def plain_edge_dot(senders: Array, receivers: Array, a: Array, b: Array) -> Array:
    """`edge_dot` by two gathers."""
    return (take(a, receivers) * take(b, senders)).sum(-1)


def edge_sum(
    index: EdgeIndex, weights: Float[Array, "edges"], h: Float[Array, "senders width"]
) -> Float[Array, "receivers width"]:
    """Sum each receiver's weighted senders, accumulating in at least float32."""
    total = _bind(_edge_sum_p, index, jnp.asarray(weights).astype(_wide(h)), h)
    return total.astype(jnp.result_type(h, float))


def edge_dot(
    index: EdgeIndex, a: Float[Array, "receivers width"], b: Float[Array, "senders width"]
) -> Float[Array, "edges"]:
    """Return the dot product across each edge, in at least float32."""
    return _bind(_edge_dot_p, index, a, b)


def _wide(*arrays: Array) -> Any:
    return jnp.result_type(*arrays, jnp.float32)


def _bind(primitive: Primitive, index: EdgeIndex, x: Array, y: Array) -> Array:
    dtype = _wide(x, y)
    return primitive.bind(x.astype(dtype), y.astype(dtype), *jax.tree.leaves(index))


def _unflatten(leaves: tuple[Array, ...]) -> EdgeIndex:
    return EdgeIndex(leaves[0], leaves[1], Rows(*leaves[2:5]), Rows(*leaves[5:]))


def _sum_anywhere(index: EdgeIndex, weights: Array, h: Array) -> Array:
    return plain_edge_sum(index.senders, index.receivers, index.num_receivers, weights, h)


def _sum_on_cpu(index: EdgeIndex, weights: Array, h: Array) -> Array:
    if not weights.size or not h.size:
        return _sum_anywhere(index, weights, h)
    starts, columns, order = index.by_receiver
    values = pick(weights, order) if order.size else weights
    matrix = BCSR((values, columns, starts), shape=(index.num_receivers, len(h)))
    width = h.shape[1]
    return (matrix @ jnp.pad(h, ((0, 0), (0, -width % _LANES))))[:, :width]


def _dot_anywhere(index: EdgeIndex, a: Array, b: Array) -> Array:
    return plain_edge_dot(index.senders, index.receivers, a, b)


def _dot_on_cpu(index: EdgeIndex, a: Array, b: Array) -> Array:
    count = len(index.senders)
    if not (count and a.size and b.size):
        return _dot_anywhere(index, a, b)
    pieces = math.ceil(count * a.shape[1] / _CACHED_ELEMENTS)
    senders, receivers = (jnp.pad(x, (0, -count % pieces)).reshape(pieces, -1) for x in index[:2])
    dots = jax.lax.map(lambda e: row_sums(pick(b, e[0]) * pick(a, e[1])), (senders, receivers))
    return jnp.where(index.senders < len(b), dots.ravel()[:count], 0)


def _define(
    name: str,
    shape_fn: Callable[[EdgeIndex, Any], tuple[int, ...]],
    anywhere_fn: Callable[..., Array],
    cpu_fn: Callable[..., Array],
    transpose_fns: tuple[Callable[..., Array], Callable[..., Array]],
) -> Primitive:
    """Make a bilinear primitive of `(x, y, *index)`, all with the same leading batch axes."""
    primitive = Primitive(name)

    def lowering(kernel_fn: Callable[..., Array], map_fn: Callable[..., Any]) -> Any:
        def run(x: Array, y: Array, *leaves: Array) -> Array:
            if y.ndim == 2:
                return kernel_fn(_unflatten(leaves), x, y)
            return map_fn(run)(x, y, *leaves)

        return mlir.lower_fun(run, multiple_results=False)

    def one_by_one(fn: Callable[..., Array]) -> Callable[..., Array]:
        return lambda *arrays: jax.lax.map(lambda row: fn(*row), arrays)

    def abstract(x: Any, y: Any, *leaves: Any) -> Any:
        return y.update(shape=shape_fn(_unflatten(leaves), y), weak_type=False)

    def transpose(cotangent: Any, x: Any, y: Any, *leaves: Array) -> list[Any]:
        cotangents: list[Any] = [None] * (2 + len(leaves))
        if not isinstance(cotangent, ad.Zero):
            linear, fixed = (0, y) if ad.is_undefined_primal(x) else (1, x)
            cotangents[linear] = transpose_fns[linear](_unflatten(leaves), cotangent, fixed)
        return cotangents

    def batch(arrays: list[Array], axes: list[int | None]) -> tuple[Array, int]:
        pairs = list(zip(arrays, axes, strict=True))
        size = next(array.shape[axis] for array, axis in pairs if axis is not None)
        return primitive.bind(*(batching.bdim_at_front(*pair, size) for pair in pairs)), 0

    primitive.def_impl(jax.jit(primitive.bind))
    primitive.def_abstract_eval(abstract)
    ad.defjvp(
        primitive,
        lambda tangent, x, y, *leaves: primitive.bind(tangent, y, *leaves),
        lambda tangent, x, y, *leaves: primitive.bind(x, tangent, *leaves),
        *[None] * _INDEX_ARRAYS,
    )
    ad.primitive_transposes[primitive] = transpose
    batching.primitive_batchers[primitive] = batch
    mlir.register_lowering(primitive, lowering(anywhere_fn, jax.vmap))
    # The CSR routine takes no batch axes, and `vmap` would fall back to a scatter.
    mlir.register_lowering(primitive, lowering(cpu_fn, one_by_one), platform="cpu")
    return primitive


_edge_sum_p = _define(
    "edge_sum",
    lambda index, h: (*h.shape[:-2], index.num_receivers, h.shape[-1]),
    _sum_anywhere,
    _sum_on_cpu,
    (edge_dot, lambda index, cotangent, weights: edge_sum(index.reversed, weights, cotangent)),
)
_edge_dot_p = _define(
    "edge_dot",
    lambda index, b: index.senders.shape,
    _dot_anywhere,
    _dot_on_cpu,
    (edge_sum, lambda index, cotangent, a: edge_sum(index.reversed, cotangent, a)),
)
