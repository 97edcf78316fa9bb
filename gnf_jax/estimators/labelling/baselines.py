"""What a user might try instead, with the same labels and settings that are not tuned."""

import warnings
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.semi_supervised import LabelSpreading
from sklearn.svm import SVC

from gnf_jax.estimators.labelling.views import is_wide

# An SVM's time grows with the square of the labels.
_SVM_LABELS = 10_000


def predict_baselines(
    rows: Any, graph: scipy.sparse.csr_array, labels: np.ndarray, asked: np.ndarray, seed: int
) -> dict[str, np.ndarray]:
    """Return each baseline's classes for the `asked` rows. Labels spread over `graph`."""
    known = np.flatnonzero(labels >= 0)
    if scipy.sparse.issparse(rows):  # scikit-learn's trees and SVMs take only 32-bit indices
        rows = scipy.sparse.csr_array(rows)
        rows.indices, rows.indptr = scipy.sparse.safely_cast_index_arrays(rows)
    if is_wide(rows):  # of unit length, they would be over-regularised; this is C = 10
        rows = rows * 10**0.5
    models = {
        "logistic regression": LogisticRegression(max_iter=300),
        "random forest": RandomForestClassifier(random_state=seed, n_jobs=-1),
        **({"SVM": SVC(C=10)} if len(known) <= _SVM_LABELS else {}),
    }
    weights = scipy.sparse.csr_matrix(graph, dtype=float)
    spreading = LabelSpreading(lambda *_: weights, alpha=0.9)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        predictions = {
            name: model.fit(rows[known], labels[known]).predict(rows[asked])
            for name, model in models.items()
        }
        spread = spreading.fit(np.zeros((len(labels), 1)), labels).transduction_
    return predictions | {"label spreading": spread[asked]}
