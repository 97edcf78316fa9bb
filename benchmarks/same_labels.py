"""Baselines that get every label that LDS gets.

Each chooses its settings by three-fold cross-validation, or on one third if there are over 200
labels, and is then refitted on all of them.
"""

import functools
import itertools
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
import optax
import scipy.sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import kneighbors_graph
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import MinMaxScaler, StandardScaler, normalize
from sklearn.semi_supervised import LabelSpreading
from sklearn.svm import SVC

import gnf_jax as gj
from benchmarks.tasks import EDGES, SMALL, Task, make_task, seeds
from benchmarks.timing import Cases, Row
from gnf_jax.estimators.labelling.labels import deal
from gnf_jax.estimators.labelling.views import unit_rows
from gnf_jax.graph import SparseMatrix, bucket_size

CITATIONS = [f"{name}, {edges}" for name in ("cora", "citeseer") for edges in EDGES]
TASKS = (*SMALL, "20news", "pendigits", "letter", *CITATIONS, "cora, noisy edges")

# Given labels with -1 where hidden, and some rows, returns those rows' classes.
Labeller = Callable[[np.ndarray, np.ndarray], np.ndarray]


def accuracy() -> Cases:
    for name in TASKS:
        for seed in seeds(name, large=3):
            yield f"{name} seed {seed}", functools.partial(_measure, name, seed)


def _measure(name: str, seed: int) -> Row:
    """With a graph, run only the baselines that use it; the others are under "no edges"."""
    warnings.simplefilter("ignore", ConvergenceWarning)
    task = make_task(name, seed)
    if name == "20news" or scipy.sparse.issparse(task.features):
        scalings = [
            scipy.sparse.csr_matrix(unit_rows(TfidfTransformer().fit_transform(task.features)))
        ]
    else:
        scalings = [s.fit_transform(task.features) for s in (StandardScaler(), MinMaxScaler())]
    if task.graph is None:
        families = _without_graph(scalings, seed)
    else:
        families = {
            "label spreading, given": [_spreading(task.graph, alpha) for alpha in (0.5, 0.9, 0.99)],
            "GCN, given": list(_gcns(scalings[0], task.graph, seed)),
        }
    return {family: _tuned(task, options, seed) for family, options in families.items()}


def _without_graph(scalings: list[Any], seed: int) -> dict[str, list[Labeller]]:
    def each(*models: Any) -> list[Labeller]:
        return [_supervised(*pair) for pair in itertools.product(models, scalings)]

    size, rng = scalings[0].shape[0], np.random.default_rng(seed)
    nearest = [kneighbors_graph(x, 10) for x in scalings]
    rbf = kneighbors_graph(scalings[0], 100, mode="distance")  # the rest have little weight
    rbf.data = np.exp(-2 * rbf.data**2 / np.mean(rbf.data**2))
    ends = rng.integers(size, size=(2, 2 * size))
    random = scipy.sparse.csr_array((np.ones(2 * size), ends), (size, size))
    return {
        "logistic regression": each(*map(_logistic_regression, (1, 10, 100))),
        "SVM": each(SVC(C=1), SVC(C=10), SVC(C=1, kernel="linear")),
        "random forest": [_supervised(RandomForestClassifier(300, random_state=seed), scalings[0])],
        "MLP": each(MLPClassifier(64, alpha=0.1, learning_rate_init=0.01, random_state=seed)),
        "label spreading": [_spreading(g, alpha) for g in nearest for alpha in (0.5, 0.9, 0.99)],
        "GCN, kNN": list(_gcns(scalings[0], nearest[0], seed)),
        "GCN, RBF": list(_gcns(scalings[0], rbf, seed)),
        "GCN, dense": list(_gcns(scalings[0], None, seed))[:1],
        "GCN, random": list(_gcns(scalings[0], random, seed))[:1],
    }


def _logistic_regression(c: float) -> LogisticRegression:
    """scikit-learn 1.10 deprecates `C` for its reciprocal, `alpha`, which 1.9 lacks."""
    model = LogisticRegression(max_iter=500)
    return model.set_params(**{"alpha": 1 / c} if "alpha" in model.get_params() else {"C": c})


def _tuned(task: Task, options: list[Labeller], seed: int) -> float:
    labelled = np.flatnonzero(task.labels >= 0)
    folds = deal(labelled, task.labels, 3, np.random.default_rng(seed))

    def hits(labeller: Labeller) -> int:
        total = 0
        for fold in folds[: 1 if len(labelled) > 200 else 3]:
            shown = task.labels.copy()
            shown[fold] = -1
            total += np.sum(labeller(shown, fold) == task.labels[fold])
        return total

    best = max(options, key=hits) if len(options) > 1 else options[0]
    return task.accuracy(best(task.labels, np.arange(len(task.labels))))


def _supervised(model: Any, x: Any) -> Labeller:
    return lambda y, rows: model.fit(x[y >= 0], y[y >= 0]).predict(x[rows])


def _spreading(graph: Any, alpha: float) -> Labeller:
    both_ways = scipy.sparse.csr_matrix(graph.maximum(graph.T), dtype=float)
    model = LabelSpreading(lambda *_: both_ways, alpha=alpha, max_iter=100)
    return lambda y, rows: model.fit(np.zeros((len(y), 1)), y).transduction_[rows]


class _Complete(NamedTuple):
    """The normalised adjacency matrix of the complete graph."""

    def __matmul__(self, h: jax.Array) -> jax.Array:
        return jax.numpy.broadcast_to(h.mean(0), h.shape)


def _gcns(x: Any, graph: Any, seed: int) -> Iterator[Labeller]:
    sparse = scipy.sparse.issparse(x)
    features = SparseMatrix.from_scipy(x) if sparse else np.float32(x)
    smooth = _Complete() if graph is None else _normalized(graph)

    def labeller(decay: float, y: np.ndarray, rows: np.ndarray) -> np.ndarray:
        targets = np.float32(y[:, None] == np.arange(y.max() + 1))
        return np.asarray(_gcn(features, smooth, targets, decay, seed))[rows]

    return (functools.partial(labeller, decay) for decay in (5e-4, 4e-3))


def _normalized(graph: Any) -> SparseMatrix:
    """Return D^-½ (A + I) D^-½, padded with zeros so that seeds share a compilation."""
    looped = scipy.sparse.csr_array(graph.maximum(graph.T)) + scipy.sparse.eye_array(graph.shape[0])
    rows = normalize(looped, "l1")
    entries = rows.multiply(rows.T).sqrt().tocoo()
    extra = bucket_size(entries.nnz, 4) - entries.nnz
    values, *ends = (np.pad(part, (0, extra)) for part in (entries.data, *entries.coords))
    return SparseMatrix.from_scipy(scipy.sparse.coo_array((values, ends), graph.shape))


@jax.jit
def _gcn(features: Any, smooth: Any, targets: jax.Array, decay: float, seed: int) -> jax.Array:
    """Train Kipf and Welling's GCN, of width 32, for 200 steps; return every row's class."""
    optimizer = optax.chain(optax.add_decayed_weights(decay), optax.adam(0.02))
    hidden, output, drop = gj.nn.Linear(32), gj.nn.Linear(targets.shape[1]), gj.nn.Dropout(0.5)
    keys = jax.random.split(jax.random.key(seed), 202)

    def logits(params: Any, key: Any = None) -> jax.Array:
        rngs = [None] * 2 if key is None else [{"dropout": k} for k in jax.random.split(key)]
        sparse = isinstance(features, SparseMatrix)
        x = drop.apply({}, features, rngs=rngs[0]) if sparse else features
        h = jax.nn.relu(smooth @ hidden.apply(params[0], x))
        return smooth @ output.apply(params[1], drop.apply({}, h, rngs=rngs[1]))

    def loss(params: Any, key: Any) -> jax.Array:
        return optax.softmax_cross_entropy(logits(params, key), targets).sum() / targets.sum()

    def step(carry: Any, key: Any) -> Any:
        params, state = carry
        updates, state = optimizer.update(jax.grad(loss)(params, key), state, params)
        return (optax.apply_updates(params, updates), state), None

    params = hidden.init(keys[0], features), output.init(keys[1], np.zeros((1, 32)))
    return logits(jax.lax.scan(step, (params, optimizer.init(params)), keys[2:])[0][0]).argmax(1)
