"""LDS: learning a graph's edge probabilities by hypergradients (Franceschi et al., 2019)."""

from gnf_jax.lds.adjacency import Adjacency, Graphs, normalized, propagate
from gnf_jax.lds.bilevel import LDSState, algorithm
from gnf_jax.lds.hypergradient import Factors, Unrolled, hypergradient
from gnf_jax.lds.models import GCN
from gnf_jax.lds.pairs import Pairs, make_pairs
from gnf_jax.lds.prediction import predict_proba
from gnf_jax.lds.presets import paper_algorithm
from gnf_jax.lds.problem import Labelled, Problem, make_problem
from gnf_jax.lds.sampling import sample_graphs

__all__ = [
    "GCN",
    "Adjacency",
    "Factors",
    "Graphs",
    "LDSState",
    "Labelled",
    "Pairs",
    "Problem",
    "Unrolled",
    "algorithm",
    "hypergradient",
    "make_pairs",
    "make_problem",
    "normalized",
    "paper_algorithm",
    "predict_proba",
    "propagate",
    "sample_graphs",
]
