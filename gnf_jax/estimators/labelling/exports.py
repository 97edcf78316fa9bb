"""A fitted `LDSClassifier`'s graph and report, in the forms that other tools take."""

from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse
from jraph import GraphsTuple
from sklearn.utils.validation import check_is_fitted

from gnf_jax.estimators.common import check_count
from gnf_jax.estimators.labelling.extension import Extension
from gnf_jax.graph import as_graph


class Exports:
    """The methods of `LDSClassifier` that only read its fitted attributes."""

    classes_: np.ndarray
    graph_: scipy.sparse.csr_array
    history_: dict[str, np.ndarray]
    ids_: pd.Index
    label_distributions_: np.ndarray
    labelled_: np.ndarray
    report_: dict[str, Any]
    start_graph_: scipy.sparse.csr_array
    _extension: Extension

    @property
    def transduction_(self) -> np.ndarray:
        return self.classes_[self.label_distributions_.argmax(1)]

    def neighbors(self, k: int = 10) -> pd.DataFrame:
        """Return up to `k` of each row's likeliest edges, as `id`, `neighbor` and `probability`."""
        check_count("k", k)
        edges = self._edges(0)
        order = np.lexsort((-edges.data, edges.row))
        rows = edges.row[order]
        ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
        order = order[ranks < k]
        ends = {"id": self.ids_[edges.row[order]], "neighbor": self.ids_[edges.col[order]]}
        return pd.DataFrame({**ends, "probability": edges.data[order]})

    def to_networkx(self, min_probability: float = 0.0) -> nx.Graph:
        """Return the graph over the rows' ids: a `label` per node and a `probability` per edge."""
        edges = scipy.sparse.triu(self._edges(min_probability))
        ids = self.ids_ if self.ids_.is_unique else pd.RangeIndex(len(self.ids_))
        graph = nx.Graph()
        graph.add_nodes_from(
            zip(ids, ({"label": y} for y in self.transduction_.tolist()), strict=True)
        )
        weighted = zip(ids[edges.row], ids[edges.col], edges.data.tolist(), strict=True)
        graph.add_weighted_edges_from(weighted, weight="probability")
        return graph

    def to_jraph(self, min_probability: float = 0.0) -> GraphsTuple:
        """Return each edge both ways with its probability, and class probabilities as nodes."""
        edges = self._edges(min_probability)
        graph = as_graph((edges.row, edges.col), nodes=self.label_distributions_)
        return graph._replace(edges=edges.data)

    def to_html(self) -> str:
        """Return the report that `gnf-jax label` writes, as one page to be saved as UTF-8."""
        from gnf_jax.report import labelling_page

        check_is_fitted(self)
        report = self.report_
        facts = {
            "Rows": len(self.ids_),
            "Labelled rows": report["labels"],
            "Scaling": report["scaling"],
            "Given edges, as read": report["given_edges_read"],
            "Distinct undirected pairs among them": report["given_pairs"],
            "Outer steps": report["outer_steps"],
            "Seconds in all": round(report["total_seconds"]),
        }
        return labelling_page(
            report,
            ids=self.ids_,
            classes=self.classes_,
            distributions=self.label_distributions_,
            labelled=self.labelled_,
            start_graph=self.start_graph_,
            learned_graph=self.graph_,
            points=self._extension.points,
            history=self.history_,
            facts={name: value for name, value in facts.items() if value},
        )

    def _edges(self, min_probability: float) -> scipy.sparse.coo_array:
        check_is_fitted(self)
        return (self.graph_ * (self.graph_ >= max(min_probability, 1e-37))).tocoo()
