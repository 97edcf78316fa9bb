"""LDS: learning a graph's edge probabilities by hypergradients (Franceschi et al., 2019)."""

from gnf_jax.lds.adjacency import Adjacency, Graphs, normalized, propagate
from gnf_jax.lds.bilevel import LDSState, algorithm
from gnf_jax.lds.hypergradient import Factors, Unrolled, hypergradient, hypergradient_rank
from gnf_jax.lds.models import APPNP, GCN, GRevNet
from gnf_jax.lds.pairs import Pairs, make_pairs
from gnf_jax.lds.prediction import predict_proba
from gnf_jax.lds.presets import paper_algorithm
from gnf_jax.lds.problem import Labelled, Problem, make_problem
from gnf_jax.lds.sampling import sample_graphs
from gnf_jax.lds.spreading import Blend, blend_logits, spread
from gnf_jax.lds.tied import (
    Candidates,
    TiedParams,
    TiedProblem,
    Ties,
    tied_algorithm,
    tied_predict,
)

__all__ = [
    "APPNP",
    "GCN",
    "Adjacency",
    "Blend",
    "Candidates",
    "Factors",
    "GRevNet",
    "Graphs",
    "LDSState",
    "Labelled",
    "Pairs",
    "Problem",
    "TiedParams",
    "TiedProblem",
    "Ties",
    "Unrolled",
    "algorithm",
    "blend_logits",
    "hypergradient",
    "hypergradient_rank",
    "make_pairs",
    "make_problem",
    "normalized",
    "paper_algorithm",
    "predict_proba",
    "propagate",
    "sample_graphs",
    "spread",
    "tied_algorithm",
    "tied_predict",
]
