"""How close one collection of graphs is to another."""

from gnf_jax.metrics.descriptors import STATISTICS, describe
from gnf_jax.metrics.discrepancy import mmd
from gnf_jax.metrics.evaluation import evaluate
from gnf_jax.metrics.inputs import as_networkx
from gnf_jax.metrics.isomorphism import isomorphism_classes
from gnf_jax.metrics.labels import label_counts, total_variation
from gnf_jax.metrics.rewiring import rewire
from gnf_jax.metrics.wording import as_text

__all__ = [
    "STATISTICS",
    "as_networkx",
    "as_text",
    "describe",
    "evaluate",
    "isomorphism_classes",
    "label_counts",
    "mmd",
    "rewire",
    "total_variation",
]
