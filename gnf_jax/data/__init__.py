"""Readers, writers and named data sets."""

from gnf_jax.data import datasets
from gnf_jax.data.graph6 import read_graphs, write_graphs

__all__ = ["datasets", "read_graphs", "write_graphs"]
