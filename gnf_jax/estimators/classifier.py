"""`LDSClassifier`: label every row from a few, learning the graph between them."""

import time
from pathlib import Path
from typing import Any, Literal, Self

import flax.linen as nn
import flax.serialization
import jax
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from gnf_jax.errors import InputError
from gnf_jax.estimators.columns import ColumnEncoder
from gnf_jax.estimators.common import Runner, check_choice, check_count, check_seed, checkpoints_for
from gnf_jax.estimators.labelling import memory, paper, saving, verdict, views
from gnf_jax.estimators.labelling.default import TiedRecipe
from gnf_jax.estimators.labelling.exports import Exports
from gnf_jax.estimators.labelling.extension import Extension
from gnf_jax.estimators.labelling.joining import join_graph, symmetric
from gnf_jax.estimators.labelling.labels import (
    check_alignment,
    check_divisible,
    encode_labels,
    known_labels,
    labelled_rows,
    same_label,
)
from gnf_jax.estimators.storage import Saved, write_model
from gnf_jax.graph import knn_graph
from gnf_jax.graph.knn import Metric

_UNASKED = {"verdict": None, "no_verdict": "Ask for one with verdict=True or --verdict yes."}


class LDSClassifier(Exports, ClassifierMixin, BaseEstimator):
    """Semi-supervised classification with a learned graph, after Franceschi et al. (2019).

    Args:
        preset: "default" ties the edge probabilities to learned clues and a learned metric.
            "paper" is the published method, with a free probability per pair.
        n_neighbors: How many nearest neighbours each row proposes as edges.
        scaling: "auto" standardises measurements and weighs bags of words. A DataFrame's columns
            are each treated by their kind.
        learn_graph: If False, keep the starting graph, to see what learning it adds.
        verdict: Whether to score separate fits on hidden labels, beside baselines, which takes
            two to five times as long. By default, yes for the default preset.
        max_steps: The most outer steps. The default preset takes from 3 to 60.
        model: For the paper's preset: the inner model, by name or as a Flax module.
        metric: For the paper's preset: the neighbours' distance.
        all_pairs: For the paper's preset: learn all N × N pairs, not only the labelled rows'.
        patience: For the paper's preset: stop after this many episodes without a better score.
        unlabeled: The value in `y` that marks an unlabelled row, beside NaN and None. "auto" is -1.
        random_state: Decides the splits and all other randomness.
        verbose: Show progress.

    Attributes:
        classes_: The classes, sorted.
        transduction_: Each row's label. Labelled rows keep theirs.
        label_distributions_: Each row's class probabilities.
        labelled_: Which rows had a label.
        ids_: A DataFrame's index, or row numbers.
        graph_: The learned edge probabilities, as a symmetric sparse matrix.
        start_graph_: The same before learning.
        encoder_: For a DataFrame, the `ColumnEncoder` that turns rows into features; else None.
        params_: The learned weights: the ties and the blend, or the inner model's.
        history_: Each outer step's loss, and other figures.
        report_: The verdict, what was done, and how long it took.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True)
        >>> clf = LDSClassifier().fit(X, np.where(np.arange(len(y)) % 12 == 0, y, -1))
        >>> bool((clf.transduction_ == y).mean() > 0.9)
        True
    """

    encoder_: ColumnEncoder | None

    def __init__(
        self,
        preset: Literal["default", "paper"] = "default",
        *,
        n_neighbors: int = 10,
        scaling: Literal["auto", "none"] = "auto",
        learn_graph: bool = True,
        verdict: bool | None = None,
        max_steps: int = 5000,
        model: Literal["gcn", "appnp", "grevnet"] | nn.Module | None = None,
        metric: Metric = "cosine",
        all_pairs: bool = False,
        patience: int = 20,
        unlabeled: Any = "auto",
        random_state: int = 0,
        verbose: bool = False,
    ) -> None:
        self.preset = preset
        self.n_neighbors = n_neighbors
        self.scaling = scaling
        self.learn_graph = learn_graph
        self.verdict = verdict
        self.max_steps = max_steps
        self.model = model
        self.metric = metric
        self.all_pairs = all_pairs
        self.patience = patience
        self.unlabeled = unlabeled
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any,
        graph: Any = None,
        *,
        validation: Any = None,
        checkpoints: str | Path | None = None,
    ) -> Self:
        """Learn the graph and label every row.

        Args:
            X: A numeric array or sparse matrix, or a DataFrame with columns of any kind.
            y: A label per row, or -1, NaN or None.
            graph: Known edges, in any form that `as_graph` takes. A networkx graph's nodes are
                row numbers or, for a DataFrame, its index. Direction and weights are ignored.
            validation: Labelled rows that the paper's preset halves into its outer and stopping
                sets; without them it divides the labels in three. To the default preset, which
                gives each label every role in turn, they are labels like the others.
            checkpoints: Save training here, and continue from what is here.
        """
        began = time.perf_counter()
        self.__dict__.pop("report_", None)  # or a failed refit would leave half of each model
        self._check_settings()
        features = self._read(X, reset=True)
        size, index = features.shape[0], X.index if isinstance(X, pd.DataFrame) else None
        check_alignment(X, y)
        classes, labels = encode_labels(y, self.unlabeled)
        if len(labels) != size:
            raise InputError(f"X has {size} rows, but y has {len(labels)}.")
        validation = None if validation is None else labelled_rows(validation, labels)
        if self.preset == "paper" and validation is None:
            check_divisible(labels)
        joined = None if graph is None else join_graph(graph, size, index)
        given = None if joined is None else symmetric(joined)
        needed = self._check_memory(features, labels, given)

        scaling = views.Scaling.fit(features, self.scaling == "auto")
        rows, neighbours = scaling(features), min(self.n_neighbors, size - 1)
        reduction = views.reduction(rows, len(classes))
        runner = Runner(self.random_state, self.verbose, checkpoints_for(self, checkpoints))
        if self.preset == "default" or given is None:
            runner.announce("finding neighbours")
        recipe: TiedRecipe | paper.PaperRecipe
        if self.preset == "default":
            usable = given if given is not None and given.nnz else None
            options = neighbours, self.learn_graph, self.max_steps
            recipe, scaled = TiedRecipe(rows, reduction, usable, *options), str(scaling)
        else:
            recipe, scaled = self._paper_recipe(features, given, len(classes), validation)
        outcome = recipe.train(labels, runner)
        quick = self.preset == "default"
        wanted = quick if self.verdict is None else self.verdict
        judged = verdict.assess(recipe.train, rows, labels, runner, quick) if wanted else _UNASKED

        self.classes_, self.labelled_ = classes, labels >= 0
        self.ids_ = pd.RangeIndex(size) if index is None else index
        self.label_distributions_ = outcome.probs
        self.graph_, self.start_graph_ = outcome.graph, outcome.start_graph
        self.params_ = flax.serialization.to_state_dict(jax.device_get(outcome.params))
        self.history_ = outcome.history
        self._scaling, self._extension = scaling, Extension.fit(rows, reduction, outcome.probs)
        self.report_ = {
            **judged,
            "scaling": scaled,
            **({"columns": self.encoder_.describe()} if self.encoder_ else {}),
            "labels": int(self.labelled_.sum()),
            "start": "nearest neighbours" if joined is None else "given graph",
            "given_edges_read": 0 if joined is None else int(joined.n_edge.sum()),
            "given_pairs": 0 if given is None else given.nnz // 2,
            **outcome.report,
            "estimated_gb": needed / 1e9,
            "total_seconds": time.perf_counter() - began,
        }
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return class probabilities for new rows, each from the fitted rows and itself alone.

        New rows have no given edges. For the fitted rows, use `label_distributions_`.
        """
        check_is_fitted(self)
        return self._extension.predict_proba(self._scaling(self._read(X, reset=False)))

    def predict(self, X: Any) -> np.ndarray:
        """Return the likeliest class of each new row."""
        best = self.predict_proba(X).argmax(1)  # first, since it checks that the model is fitted
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy of `predict` on the rows that have a label."""
        check_alignment(X, y)
        predicted, known = self.predict(X), known_labels(y, self.unlabeled)
        check_consistent_length(predicted, y)
        if known.empty:
            raise InputError("None of these rows has a label to score.")
        hits = [same_label(*pair) for pair in zip(known, predicted[known.index], strict=True)]
        weights = None if sample_weight is None else np.asarray(sample_weight)[known.index]
        return float(np.average(hits, weights=weights))

    def save(self, folder: str | Path) -> None:
        """Write the fitted model to a new folder, which `gj.load` opens."""
        check_is_fitted(self)
        write_model(saving.pack(self), folder)

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        self = cls(**saved.settings)
        self.__dict__.update(saving.unpack(saved))
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "report_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _check_settings(self) -> None:
        check_choice("preset", self.preset, "default", "paper")
        check_choice("scaling", self.scaling, "auto", "none")
        check_choice("verdict", self.verdict, None, True, False)
        check_seed(self.random_state)
        for name in ("n_neighbors", "patience", "max_steps"):
            check_count(name, getattr(self, name))
        defaults = type(self)().get_params()
        for name in ("model", "metric", "all_pairs", "patience"):
            if self.preset == "default" and getattr(self, name) != defaults[name]:
                raise InputError(f"{name} belongs to the paper's method; add preset='paper'.")

    def _read(self, X: Any, reset: bool) -> Any:
        """Return numeric features. With `reset`, also note the columns that new rows must have."""
        if reset and isinstance(X, pd.DataFrame):
            encoder, features = ColumnEncoder.fit_transform(X, self.scaling == "auto")
            self.encoder_, self.n_features_in_ = encoder, X.shape[1]
            self.feature_names_in_ = np.array(list(encoder.treatments), object)
            return features
        if reset:
            self.encoder_ = None
        if self.encoder_:
            return self.encoder_.transform(X)
        try:
            return validate_data(self, X, reset=reset, accept_sparse="csr", dtype=np.float64)
        except ValueError as error:
            cause = " ".join(str(error).partition("\nLDSClassifier does")[0].split())
            raise InputError(f"X must be a table of finite numbers: {cause}") from None

    def _check_memory(self, features: Any, labels: np.ndarray, given: Any) -> float:
        size, classes = len(labels), int(labels.max()) + 1
        edges, near = 0 if given is None else given.nnz // 2, self.n_neighbors * size
        if self.preset == "default":
            needed = memory.tied_bytes(features, classes, edges + 2 * near)
            advice = f"lower n_neighbors, or check that there really are {classes:,} classes"
        else:
            model, count = paper.inner_model(self.model, classes), int(np.sum(labels >= 0))
            needed = memory.paper_bytes(features, model, edges or near, count, self.all_pairs)
            advice = "use the default preset, all_pairs=False or a smaller inner model"
        memory.check_fits(size, needed, advice)
        return needed

    def _paper_recipe(
        self, features: Any, given: Any, classes: int, validation: np.ndarray | None
    ) -> tuple[paper.PaperRecipe, str]:
        scaled = "by column" if self.encoder_ else "none"
        if self.scaling == "auto" and not self.encoder_:
            features, scaled = paper.scaled(features)
        if given is None:
            neighbours = min(self.n_neighbors, features.shape[0] - 1)
            given = symmetric(knn_graph(features, neighbours, self.metric))
        model = paper.inner_model(self.model, classes)
        options = self.all_pairs, self.learn_graph, self.patience, self.max_steps
        return paper.PaperRecipe(features, given, model, validation, *options), scaled
