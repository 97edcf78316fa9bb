"""Graphs: conversion, validation, padding, batching, nearest neighbours and sparse kernels."""

from gnf_jax.graph.batching import Batches, make_batches, map_graphs
from gnf_jax.graph.convert import as_graph, complete_graph, undirected_pairs
from gnf_jax.graph.knn import knn, knn_graph
from gnf_jax.graph.layout import DenseLayout, Layout, SparseLayout, plain_layout
from gnf_jax.graph.padding import Batch, bucket_size, make_layout, pad_batch, unbatch
from gnf_jax.graph.sparse import EdgeIndex, SparseMatrix, index_edges, index_pairs
from gnf_jax.graph.validation import validate

__all__ = [
    "Batch",
    "Batches",
    "DenseLayout",
    "EdgeIndex",
    "Layout",
    "SparseLayout",
    "SparseMatrix",
    "as_graph",
    "bucket_size",
    "complete_graph",
    "index_edges",
    "index_pairs",
    "knn",
    "knn_graph",
    "make_batches",
    "make_layout",
    "map_graphs",
    "pad_batch",
    "plain_layout",
    "unbatch",
    "undirected_pairs",
    "validate",
]
