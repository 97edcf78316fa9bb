"""`Layout.aggregate` against `segment_sum`."""

import functools

import jax
import jax.numpy as jnp

import gnf_jax as gj
from benchmarks import data
from benchmarks.timing import Cases, Row, race


def aggregation() -> Cases:
    for name, width in (("cora", 16), ("pubmed", 64), ("photo", 64), ("100k", 32)):
        yield f"{name}, width {width}", functools.partial(_measure, name, width)


def _measure(name: str, width: int) -> Row:
    rows = data.generated(100_000, 800_000, 8, 1, 4) if name == "100k" else data.load(name)
    graph = gj.as_graph(rows.graph, nodes=rows.labels)
    layouts = {"ours": gj.make_layout(graph), "segment_sum": gj.graph.plain_layout(graph)}
    h, aggregate = (
        jnp.ones((len(rows.labels), width)),
        jax.jit(lambda layout, h: layout.aggregate(h)),
    )
    times = race({k: functools.partial(aggregate, v, h) for k, v in layouts.items()}, seconds=0.2)
    return {
        **{f"{k}_ms": 1e3 * v for k, v in times.items()},
        "speedup": times["segment_sum"] / times["ours"],
    }
