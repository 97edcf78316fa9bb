"""Plots, each of which takes and returns matplotlib axes, and pages made of them."""

from gnf_jax.report.comparisons import plot_distances, plot_sizes, plot_statistic
from gnf_jax.report.curves import plot_training
from gnf_jax.report.drawing import plot_graph
from gnf_jax.report.generator import generator_page
from gnf_jax.report.studies import plot_study

__all__ = [
    "generator_page",
    "plot_distances",
    "plot_graph",
    "plot_sizes",
    "plot_statistic",
    "plot_study",
    "plot_training",
]
