"""Graph generation: an auto-encoder, and a flow over its node embeddings (Liu et al., 2019)."""

from gnf_jax.generation.autoencoder import Encoder, edge_logits, wrong_pairs
from gnf_jax.generation.sampling import decode, sample_graphs
from gnf_jax.generation.stages import autoencoder_algorithm, embedding_flow_algorithm

__all__ = [
    "Encoder",
    "autoencoder_algorithm",
    "decode",
    "edge_logits",
    "embedding_flow_algorithm",
    "sample_graphs",
    "wrong_pairs",
]
