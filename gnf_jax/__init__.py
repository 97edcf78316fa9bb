"""Graph normalizing flows and learned graph structure (LDS) in JAX.

Names load on first use, so the functional core never imports pandas or scikit-learn, and the
command line can print its help without JAX.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gnf_jax import flows, generation, graph, lds, metrics, nn, report, supervised, training
    from gnf_jax.data import datasets, read_graphs, read_table, write_graphs
    from gnf_jax.errors import InputError, TrainingError
    from gnf_jax.estimators import GraphGenerator, LDSClassifier, load
    from gnf_jax.flows import GraphFlow, GRevNet, check_block
    from gnf_jax.graph import as_graph, make_batches, make_layout, map_graphs, pad_batch
    from gnf_jax.metrics import evaluate
    from gnf_jax.training import fit, study

__all__ = [
    "GRevNet",
    "GraphFlow",
    "GraphGenerator",
    "InputError",
    "LDSClassifier",
    "TrainingError",
    "as_graph",
    "check_block",
    "datasets",
    "evaluate",
    "fit",
    "flows",
    "generation",
    "graph",
    "lds",
    "load",
    "make_batches",
    "make_layout",
    "map_graphs",
    "metrics",
    "nn",
    "pad_batch",
    "read_graphs",
    "read_table",
    "report",
    "study",
    "supervised",
    "training",
    "write_graphs",
]

_EXPORTS = {
    "data": ("datasets", "read_graphs", "read_table", "write_graphs"),
    "errors": ("InputError", "TrainingError"),
    "estimators": ("GraphGenerator", "LDSClassifier", "load"),
    "flows": ("GraphFlow", "GRevNet", "check_block"),
    "graph": ("as_graph", "make_batches", "make_layout", "map_graphs", "pad_batch"),
    "metrics": ("evaluate",),
    "training": ("fit", "study"),
}


def __getattr__(name: str) -> Any:
    for package, names in _EXPORTS.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{package}"), name)
    if name in __all__:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
