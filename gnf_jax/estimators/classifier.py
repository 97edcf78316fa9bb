"""`LDSClassifier`: label every row from a few, learning the graph between them."""

import functools
from pathlib import Path
from typing import Any, Literal, Self

import jax
import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.base import BaseEstimator
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.utils.validation import check_is_fitted, validate_data

from gnf_jax import lds
from gnf_jax.errors import InputError
from gnf_jax.estimators.columns import ColumnEncoder
from gnf_jax.estimators.common import check_settings, checkpoints_for, require_progress
from gnf_jax.estimators.joining import join_graph
from gnf_jax.estimators.labels import encode_labels, split_labels
from gnf_jax.estimators.storage import Saved, write_model
from gnf_jax.graph import knn_graph
from gnf_jax.graph.knn import Metric
from gnf_jax.graph.validation import node_indices
from gnf_jax.training import fit

MAX_ROWS = 500_000
# An outer step's memory grows with rows × classes.
MAX_ROWS_TIMES_CLASSES = 2**24

# One algorithm object per number of classes, so that a second fit reuses the first's compilation.
_algorithm = functools.lru_cache(lds.paper_algorithm)


class LDSClassifier(BaseEstimator):
    """Semi-supervised classification with a learned graph (Franceschi et al., 2019).

    Args:
        preset: The method's settings; "paper" is the published ones.
        n_neighbors: With no graph given, start from this many nearest neighbours.
        metric: Their distance.
        scaling: "auto" standardises dense columns and scales sparse rows to sum to 1.
            A DataFrame's columns are each treated by their kind.
        all_pairs: Learn all N × N pairs, instead of those that touch a labelled row.
        patience: Stop after this many episodes without a better stopping score.
        max_steps: Or after this many outer steps.
        unlabeled: The value in `y` that marks an unlabelled row, beside NaN and None. "auto" is -1.
        random_state: Decides the splits and all other randomness.
        verbose: Show progress.

    Attributes:
        classes_: The classes, sorted.
        transduction_: Each row's label. Labelled rows keep theirs.
        label_distributions_: Each row's class probabilities.
        graph_: The learned edge probabilities, as a symmetric sparse matrix.
        encoder_: For a DataFrame, the `ColumnEncoder` that turns rows into features; else None.
        params_: The selected episode's GCN weights.
        report_: What was done, and how long it took.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True)
        >>> some = np.where(np.arange(len(y)) % 4 == 0, y, -1)
        >>> clf = LDSClassifier(max_steps=100).fit(X, some)
        >>> bool((clf.transduction_ == y).mean() > 0.9)
        True
    """

    encoder_: ColumnEncoder | None

    def __init__(
        self,
        preset: Literal["paper"] = "paper",
        *,
        n_neighbors: int = 10,
        metric: Metric = "cosine",
        scaling: Literal["auto", "none"] = "auto",
        all_pairs: bool = False,
        patience: int = 20,
        max_steps: int = 5000,
        unlabeled: Any = "auto",
        random_state: int = 0,
        verbose: bool = False,
    ) -> None:
        self.preset = preset
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.scaling = scaling
        self.all_pairs = all_pairs
        self.patience = patience
        self.max_steps = max_steps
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
            validation: Labelled rows to halve into the outer and stopping sets, as the paper does
                with Planetoid's. By default the labels are divided in three.
            checkpoints: Save training here, and continue from what is here.
        """
        check_settings(self, "n_neighbors", "patience", "max_steps")
        features, preparation = self._prepare(X)
        size = features.shape[0]
        classes, labels = encode_labels(y, self.unlabeled)
        if len(labels) != size:
            raise InputError(f"X has {size} rows, but y has {len(labels)}.")
        if size > MAX_ROWS or size * len(classes) > MAX_ROWS_TIMES_CLASSES:
            raise InputError(
                f"{size:,} rows in {len(classes):,} classes exceed the limits of {MAX_ROWS:,} rows "
                f"and {MAX_ROWS_TIMES_CLASSES:,} rows × classes; use fewer, or check the labels."
            )
        if validation is not None:
            validation = node_indices(validation, size, "validation")
        inner, outer, stopping = split_labels(
            labels, validation, np.random.default_rng(self.random_state)
        )
        if graph is None:
            start = knn_graph(features, min(self.n_neighbors, size - 1), self.metric)
        else:
            start = join_graph(graph, features, X.index if isinstance(X, pd.DataFrame) else None)
        problem = lds.make_problem(
            features,
            labels,
            start,
            inner=inner,
            outer=outer,
            stopping=stopping,
            all_pairs=self.all_pairs,
        )

        train_key, predict_key = jax.random.split(jax.random.key(self.random_state))
        result = fit(
            _algorithm(len(classes)),
            problem,
            train_key,
            steps=self.max_steps,
            patience=self.patience,
            progress=self.verbose and "learning the graph",
            checkpoints=checkpoints_for(self, checkpoints),
        )
        require_progress(result)
        probs = np.array(
            lds.predict_proba(lds.GCN(len(classes)), result.state, problem, predict_key)
        )
        probs[labels >= 0] = np.eye(len(classes))[labels[labels >= 0]]

        self.classes_, self.label_distributions_ = classes, probs
        self.graph_ = problem.pairs.to_scipy(result.state.edge_probs)
        self.params_ = jax.device_get(result.state.params)
        self.report_ = {
            **preparation,
            "labels": {"inner": len(inner), "outer": len(outer), "stopping": len(stopping)},
            "start": "nearest neighbours" if graph is None else "given graph",
            "start_edges_read": int(start.n_edge.sum()),
            "start_pairs": problem.pairs.num_listed,
            "block_rows": len(problem.pairs.rows),
            "expected_edges": float(self.graph_.sum() / 2),
            "episodes": int(np.isfinite(result.history["score"]).sum()),
            "outer_steps": int(result.steps),
            "ending": result.message,
            "train_seconds": result.train_seconds,
            "compile_seconds": result.compile_seconds,
        }
        return self

    @property
    def transduction_(self) -> np.ndarray:
        return self.classes_[self.label_distributions_.argmax(1)]

    def save(self, folder: str | Path) -> None:
        """Write the fitted model to a new folder, which `gj.load` opens."""
        check_is_fitted(self, "graph_")
        upper = scipy.sparse.triu(self.graph_, format="coo")
        attributes = {
            "classes": self.classes_.tolist(),
            "n_features": self.n_features_in_,
            "feature_names": list(getattr(self, "feature_names_in_", [])),
            "columns": self.encoder_ and self.encoder_.treatments,
            "report": self.report_,
        }
        arrays = {
            "label_distributions": self.label_distributions_,
            "graph": {"row": upper.row, "column": upper.col, "probability": upper.data},
            "model": self.params_,
        }
        write_model(Saved(type(self).__name__, self.get_params(), attributes, arrays), folder)

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        self = cls(**saved.settings)
        self.classes_ = np.array(saved.attributes["classes"])
        self.n_features_in_, self.report_ = (
            saved.attributes["n_features"],
            saved.attributes["report"],
        )
        if names := saved.attributes["feature_names"]:
            self.feature_names_in_ = np.array(names, object)
        columns = saved.attributes.get("columns")
        self.encoder_ = ColumnEncoder(columns) if columns else None
        self.label_distributions_ = saved.arrays["label_distributions"]
        self.params_ = saved.arrays["model"]
        edges, shape = saved.arrays["graph"], (len(self.label_distributions_),) * 2
        upper = scipy.sparse.csr_array(
            (edges["probability"], (edges["row"], edges["column"])), shape
        )
        self.graph_ = upper + upper.T
        return self

    def _prepare(self, X: Any) -> tuple[Any, dict[str, Any]]:
        """Return the features, and what to report about them."""
        if self.scaling not in ("auto", "none"):
            raise InputError(f"scaling must be 'auto' or 'none'; got {self.scaling!r}.")
        if isinstance(X, pd.DataFrame):
            encoder, features = ColumnEncoder.fit_transform(X, self.scaling == "auto")
            self.encoder_, self.n_features_in_ = encoder, X.shape[1]
            self.feature_names_in_ = np.array(list(encoder.treatments), object)
            return features, {"scaling": "by column", "columns": encoder.describe()}
        self.encoder_ = None
        try:
            features = validate_data(self, X, accept_sparse="csr", dtype=np.float64)
        except (TypeError, ValueError) as error:
            cause = str(error).splitlines()[0].rstrip(".:")
            raise InputError(f"X must be a table of finite numbers: {cause}.") from None
        if self.scaling == "none":
            return features, {"scaling": "none"}
        if scipy.sparse.issparse(features):
            return normalize(features, "l1"), {"scaling": "rows scaled to sum to 1"}
        return StandardScaler().fit_transform(features), {"scaling": "columns standardised"}
