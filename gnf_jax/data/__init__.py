"""Readers, writers and named data sets."""

from gnf_jax.data import datasets
from gnf_jax.data.graph_files import check_writable, read_graphs, write_graphs
from gnf_jax.data.tables import read_table

__all__ = ["check_writable", "datasets", "read_graphs", "read_table", "write_graphs"]
