"""The paper's preset: a free probability per pair, learned through an inner model's training."""

import dataclasses
import functools
from typing import Any

import flax.linen as nn
import jax
import numpy as np
import scipy.sparse
from sklearn.preprocessing import StandardScaler, normalize

from gnf_jax import lds
from gnf_jax.errors import InputError
from gnf_jax.estimators.common import Runner
from gnf_jax.estimators.labelling.labels import split_labels
from gnf_jax.estimators.labelling.outcome import Outcome

MODELS = {"gcn": lds.GCN, "appnp": lds.APPNP, "grevnet": lds.GRevNet}

# One algorithm object per model, so that a second fit reuses the first's compilation.
_algorithm = functools.lru_cache(lds.paper_algorithm)


def inner_model(choice: str | nn.Module | None, num_classes: int) -> nn.Module:
    if isinstance(choice, nn.Module):
        return choice
    if choice not in (None, *MODELS):
        raise InputError(f"model must be a Flax module or one of {list(MODELS)}; got {choice!r}.")
    return MODELS[choice or "gcn"](num_classes)


def scaled(features: Any) -> tuple[Any, str]:
    """Scale features as the paper does, and say how."""
    if scipy.sparse.issparse(features):
        return normalize(features, "l1"), "rows scaled to sum to 1"
    return StandardScaler().fit_transform(features), "columns standardised"


@dataclasses.dataclass
class PaperRecipe:
    """The paper's training, from the graph `start`. The settings are `LDSClassifier`'s."""

    features: Any
    start: scipy.sparse.csr_array
    model: nn.Module
    validation: np.ndarray | None
    all_pairs: bool
    learn_graph: bool
    patience: int
    max_steps: int

    def train(self, labels: np.ndarray, runner: Runner) -> Outcome:
        """Label every row."""
        sets = split_labels(labels, self.validation, np.random.default_rng(runner.seed))
        roles: dict[str, Any] = dict(zip(("inner", "outer", "stopping"), sets, strict=True))
        problem = lds.make_problem(
            self.features, labels, self.start, **roles, all_pairs=self.all_pairs
        )
        algorithm = _algorithm(self.model, outer_rate=float(self.learn_graph))
        schedule = {"steps": self.max_steps, "patience": self.patience}
        result = runner.fit("learning the graph", algorithm, problem, **schedule)
        key = jax.random.fold_in(jax.random.key(runner.seed), self.max_steps)
        probs = np.array(lds.predict_proba(self.model, result.state, problem, key))
        if probs.shape[1] != labels.max() + 1:
            raise InputError(
                f"The model has {probs.shape[1]} outputs for {labels.max() + 1} classes."
            )
        probs[labels >= 0] = np.eye(probs.shape[1])[labels[labels >= 0]]
        facts = {
            "label_roles": {role: len(rows) for role, rows in roles.items()},
            "start_pairs": problem.pairs.num_listed,
            "block_rows": len(problem.pairs.rows),
            "episodes": int(np.isfinite(result.history["score"]).sum()),
            "ending": result.message,
        }
        graph = problem.pairs.to_scipy(result.state.edge_probs)
        return Outcome(
            probs, self.start, graph, result.state.params, [result], result.history, facts
        )
