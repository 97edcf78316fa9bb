"""scikit-learn-style objects, which prepare data, train, save and load."""

from pathlib import Path

from gnf_jax.errors import InputError
from gnf_jax.estimators.classifier import LDSClassifier
from gnf_jax.estimators.generator import GraphGenerator
from gnf_jax.estimators.storage import read_model

__all__ = ["GraphGenerator", "LDSClassifier", "load"]


def load(folder: str | Path) -> GraphGenerator | LDSClassifier:
    """Open a model that its `save` method, or a command, wrote."""
    saved = read_model(folder)
    for kind in (GraphGenerator, LDSClassifier):
        if saved.kind == kind.__name__:
            return kind.restore(saved)
    raise InputError(f"{folder} holds an unknown kind of model, {saved.kind!r}; upgrade gnf_jax.")
