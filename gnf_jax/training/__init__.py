"""The one training loop, with studies, checkpoints and many devices."""

from gnf_jax.training.algorithm import Algorithm
from gnf_jax.training.checkpoints import Checkpoints
from gnf_jax.training.descent import DescentState, Split, descent, mean_loss
from gnf_jax.training.driver import Interrupted
from gnf_jax.training.loop import Result, fit
from gnf_jax.training.optimizers import cosine_adam, cosine_muon
from gnf_jax.training.run import Status
from gnf_jax.training.studies import Study, study
from gnf_jax.training.trials import grid, random_trials

__all__ = [
    "Algorithm",
    "Checkpoints",
    "DescentState",
    "Interrupted",
    "Result",
    "Split",
    "Status",
    "Study",
    "cosine_adam",
    "cosine_muon",
    "descent",
    "fit",
    "grid",
    "mean_loss",
    "random_trials",
    "study",
]
