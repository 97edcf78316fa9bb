"""Message-passing layers.

A layer is a Flax module called as `layer(graph, layout=None)` that returns new node features.
"""

from gnf_jax.nn.attention import Attention
from gnf_jax.nn.basic import MLP, Dropout, Linear
from gnf_jax.nn.blocks import Block, PreActivation, call_layer
from gnf_jax.nn.convolution import GCN, SAGE, Diffusion
from gnf_jax.nn.mpnn import MPNN

__all__ = [
    "GCN",
    "MLP",
    "MPNN",
    "SAGE",
    "Attention",
    "Block",
    "Diffusion",
    "Dropout",
    "Linear",
    "PreActivation",
    "call_layer",
]
