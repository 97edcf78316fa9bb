"""A deep supervised GNN whose gradients take constant memory."""

from typing import Any, Literal

import flax.linen as nn
import jax
from jaxtyping import Array, ArrayLike
from jraph import GraphsTuple

from gnf_jax.errors import InputError
from gnf_jax.flows.couplings import coupling_pair
from gnf_jax.flows.stack import Reversible, Stack, unbound
from gnf_jax.graph import Layout, plain_layout
from gnf_jax.nn import GCN, MLP, Dropout, Linear, PreActivation


class GRevNet(nn.Module):
    """A linear encoder, a stack of reversible message-passing steps, and a head.

    Dropout is on when `apply` is given a "dropout" key.
    """

    num_outputs: int
