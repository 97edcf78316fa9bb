"""Reversible message passing: bijections, the constant-memory stack, flows and GRevNets."""

from gnf_jax.flows.bijection import Bijection
from gnf_jax.flows.checking import BlockReport, check_block
from gnf_jax.flows.couplings import AdditiveCoupling, AffineCoupling, Coupling, SplineCoupling
from gnf_jax.flows.density import algorithm, log_probs
from gnf_jax.flows.graph_flow import GraphFlow
from gnf_jax.flows.grevnet import GRevNet
from gnf_jax.flows.linear import ActNorm, ChannelMixing, MedianScaling
from gnf_jax.flows.stack import Stack

__all__ = [
    "ActNorm",
    "AdditiveCoupling",
    "AffineCoupling",
    "Bijection",
    "BlockReport",
    "ChannelMixing",
    "Coupling",
    "GRevNet",
    "GraphFlow",
    "MedianScaling",
    "SplineCoupling",
    "Stack",
    "algorithm",
    "check_block",
    "log_probs",
]
