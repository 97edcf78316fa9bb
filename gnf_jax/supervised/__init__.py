"""Supervised training of a `GRevNet`, or of any model `(graph, layout) -> outputs`."""

from gnf_jax.supervised.examples import graph_examples, inductive_examples, node_examples
from gnf_jax.supervised.objectives import algorithm, predict

__all__ = ["algorithm", "graph_examples", "inductive_examples", "node_examples", "predict"]
