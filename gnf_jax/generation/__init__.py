"""Graph generation: an auto-encoder, and a flow over its node embeddings (Liu et al., 2019)."""

from gnf_jax.generation.autoencoder import Encoder, decode, edge_logits
from gnf_jax.generation.matrices import Matrices
from gnf_jax.generation.spectra import prepare
from gnf_jax.generation.stages import autoencoder_algorithm, embedding_flow_algorithm
from gnf_jax.generation.vae import GraphVAE, vae_algorithm

__all__ = [
    "Encoder",
    "GraphVAE",
    "Matrices",
    "autoencoder_algorithm",
    "decode",
    "edge_logits",
    "embedding_flow_algorithm",
    "prepare",
    "vae_algorithm",
]
