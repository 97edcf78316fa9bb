"""The benchmarks' data: real sets under `$GNF_JAX_DATA`, and generated stand-ins."""

import os
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse
from scipy.spatial.distance import pdist, squareform
from sklearn.preprocessing import normalize

import gnf_jax as gj
from gnf_jax.data.records import NodeData


def real_path(relative: str) -> Path:
    path = Path(os.environ.get("GNF_JAX_DATA", ".")) / relative
    if not path.exists():
        raise SystemExit(f"This benchmark needs {relative} in the folder that GNF_JAX_DATA names.")
    return path


def load(name: str) -> NodeData:
    if name == "photo":
        return _amazon_photo()
    if name == "20news":
        file = np.load(real_path("20newsgroups/20news10.npz"))
        return NodeData(file["features"], file["labels"].astype(int))
    if name in _TABLES:
        table = gj.read_table(real_path(f"tabular/{name}.csv"))
        labels = np.unique(table.pop(_TABLES[name]), return_inverse=True)[1]
        return NodeData(table.to_numpy(float), labels)
    if name in _SIZES:
        return generated(*_SIZES[name])
    return gj.datasets.load(name)


_TABLES = {"pendigits": "target", "letter": "letter", "dry_bean": "Class"}
# nodes, undirected edges, features, words per node, classes
_SIZES = {"cora-sized": (2708, 5278, 1433, 18, 7), "pubmed-sized": (19717, 44324, 500, 50, 3)}


def generated(size: int, edges: int, width: int, words: int, classes: int) -> NodeData:
    """Return a citation-like graph: skewed degrees, and edges and words that follow the classes."""
    rng = np.random.default_rng(0)
    labels = np.arange(size) % classes

    def mostly_own(owners: np.ndarray, limit: int, share: float) -> np.ndarray:
        kind = np.where(
            rng.random(len(owners)) < share, labels[owners], rng.integers(classes, size=len(owners))
        )
        return (rng.random(len(owners)) ** 2 * (limit // classes)).astype(int) * classes + kind

    citing, writing = rng.integers(size, size=edges), np.repeat(np.arange(size), words)
    ends = citing, mostly_own(citing, size, 0.8)
    cited = scipy.sparse.csr_array((np.ones(edges), ends), (size, size))
    entries = np.ones(len(writing)), (writing, mostly_own(writing, width, 0.2))
    train, valid, test = np.split(rng.permutation(size), [20 * classes, 20 * classes + 500])
    features = scipy.sparse.csr_array(entries, (size, width))
    return NodeData(features, labels, undirected(cited), train, valid, test)


def clustered_table(size: int, labels: int, seed: int = 0) -> tuple[pd.DataFrame, np.ndarray]:
    """Return a table whose first rows have a `label`, and every row's class.

    Ten classes have three clusters each, in 8 dimensions that are mixed into 32 noisy columns.
    """
    rng = np.random.default_rng(seed)
    centres, mixing = 1.5 * rng.normal(size=(30, 8)), rng.normal(size=(8, 32))
    clusters = np.arange(size) % 30
    hidden = centres[clusters] + rng.normal(size=(size, 8))
    table = pd.DataFrame(hidden @ mixing + rng.normal(size=(size, 32))).add_prefix("x").round(3)
    table["label"] = pd.Series(clusters[:labels] % 10, dtype="Int64")
    return table, clusters % 10


def geometric_graphs(count: int, size: int) -> list[nx.Graph]:
    """Return random geometric graphs of 80 to 100% of `size` nodes, of mean degree near 6."""
    sizes = np.linspace(0.8 * size, size, count).round().astype(int).tolist()
    points = (np.random.default_rng(i).random((size, 2)) for i, size in enumerate(sizes))
    near = (squareform(pdist(x) < (2.1 / len(x)) ** 0.5) for x in points)
    return [nx.from_numpy_array(matrix, edge_attr=None) for matrix in near]


def citation_problem(rows: NodeData) -> gj.lds.Problem:
    outer, stopping = np.split(rows.valid, 2)
    features = normalize(rows.features, "l1")
    return gj.lds.make_problem(
        features, rows.labels, rows.graph, inner=rows.train, outer=outer, stopping=stopping
    )


def _amazon_photo() -> NodeData:
    file = np.load(real_path("large/amazon_electronics_photo.npz"))
    adjacency, features = (
        scipy.sparse.csr_array(
            tuple(file[f"{name}_{part}"] for part in ("data", "indices", "indptr")),
            file[f"{name}_shape"],
        )
        for name in ("adj", "attr")
    )
    return NodeData(features, file["labels"], undirected(adjacency))


def undirected(matrix: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    upper = scipy.sparse.triu(matrix + matrix.T, 1) > 0
    return (upper + upper.T).astype(np.float32).tocsr()
