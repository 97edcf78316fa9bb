"""Plots, each of which takes and returns matplotlib axes, and pages made of them."""

from gnf_jax.report.comparisons import plot_distances, plot_sizes, plot_statistic
from gnf_jax.report.curves import plot_label_loss, plot_stopping_accuracy, plot_training
from gnf_jax.report.drawing import plot_graph, plot_probable_edges
from gnf_jax.report.generator import generator_page
from gnf_jax.report.labelling import labelling_page
from gnf_jax.report.learning import plot_accuracy, plot_edge_probabilities
from gnf_jax.report.studies import plot_study

__all__ = [
    "generator_page",
    "labelling_page",
    "plot_accuracy",
    "plot_distances",
    "plot_edge_probabilities",
    "plot_graph",
    "plot_label_loss",
    "plot_probable_edges",
    "plot_sizes",
    "plot_statistic",
    "plot_stopping_accuracy",
    "plot_study",
    "plot_training",
]
