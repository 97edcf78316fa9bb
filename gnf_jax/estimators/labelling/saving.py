"""A fitted `LDSClassifier` as plain values, and back."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from gnf_jax.estimators.columns import ColumnEncoder
from gnf_jax.estimators.labelling.extension import Extension
from gnf_jax.estimators.labelling.views import Scaling
from gnf_jax.estimators.storage import Saved
from gnf_jax.graph.convert import mirrored


def pack(model: Any) -> Saved:
    """A custom inner model is code, which predicting does not need; only its repr is kept."""
    settings = model.get_params()
    if not isinstance(model.model, str | None):
        settings["model"] = repr(model.model)
    numbered = model.ids_.equals(pd.RangeIndex(len(model.ids_)))
    ids = [v if isinstance(v, int | float | str) else str(v) for v in model.ids_.tolist()]
    attributes = {
        "classes": model.classes_.tolist(),
        "ids": None if numbered else ids,
        "id_name": None if model.ids_.name is None else str(model.ids_.name),
        "n_features": model.n_features_in_,
        "columns": model.encoder_ and model.encoder_.treatments,
        "scaling": model._scaling.kind,
        "report": model.report_,
    }
    arrays = {
        "labelled": model.labelled_,
        "graph": _upper(model.graph_),
        "start_graph": _upper(model.start_graph_),
        "model": model.params_,
        "history": model.history_,
        "scaling": {k: v for k, v in model._scaling._asdict().items() if k != "kind"},
        "extension": dataclasses.asdict(model._extension),
    }
    return Saved(type(model).__name__, settings, attributes, arrays)


def unpack(saved: Saved) -> dict[str, Any]:
    """Return the fitted attributes."""
    attributes, arrays = saved.attributes, saved.arrays
    size, columns = len(arrays["labelled"]), attributes["columns"]
    return {
        "classes_": np.array(attributes["classes"]),
        "ids_": pd.Index(attributes["ids"] or range(size), name=attributes["id_name"]),
        "n_features_in_": attributes["n_features"],
        **({"feature_names_in_": np.array(list(columns), object)} if columns else {}),
        "encoder_": columns and ColumnEncoder(columns),
        "report_": attributes["report"],
        "labelled_": arrays["labelled"],
        "label_distributions_": arrays["extension"]["probs"],
        "graph_": _whole(arrays["graph"], size),
        "start_graph_": _whole(arrays["start_graph"], size),
        "params_": arrays["model"],
        "history_": arrays["history"],
        "_scaling": Scaling(attributes["scaling"], **arrays["scaling"]),
        "_extension": Extension(**arrays["extension"]),
    }


def _upper(graph: scipy.sparse.csr_array) -> dict[str, np.ndarray]:
    upper = scipy.sparse.triu(graph, format="coo")
    return {"row": upper.row, "column": upper.col, "probability": upper.data}


def _whole(edges: dict[str, np.ndarray], size: int) -> scipy.sparse.csr_array:
    return mirrored(edges["probability"], (edges["row"], edges["column"]), size)
