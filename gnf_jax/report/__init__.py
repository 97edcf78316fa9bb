"""Plots. Each takes and returns matplotlib axes."""

from gnf_jax.report.studies import plot_study

__all__ = ["plot_study"]
