"""`GraphGenerator`: learn a collection of graphs, and sample new ones like them."""

import warnings
from collections.abc import Hashable
from pathlib import Path
from typing import Any, Literal, Self

import jax
import networkx as nx
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from gnf_jax.errors import InputError
from gnf_jax.estimators.anomalies import Calibration
from gnf_jax.estimators.common import Runner, check_choice, check_count, check_seed, checkpoints_for
from gnf_jax.estimators.recipes import RECIPES, Graphs, Joint, Settings, TwoStage
from gnf_jax.estimators.storage import Saved, write_model
from gnf_jax.estimators.structures import MAX_NODES, Vocabulary, has_unseen_label, simple_graphs
from gnf_jax.training import Algorithm, Result

_PATIENCE = 6
_MOST_HELD_OUT = 256
# Calibration scores at most this many graphs, or this many pairs of nodes but at least 24 graphs.
_CALIBRATION_GRAPHS, _CALIBRATION_PAIRS = 512, 500_000


class GraphGenerator(BaseEstimator):
    """Generates undirected graphs with an encoder, a flow over node latents, and a decoder.

    The attribute `label` of nodes and of edges is generated with the structure, and that of a graph
    is its class. Settings left as None follow from the preset and from the graphs.

    Args:
        preset: "default" trains a `gj.generation.GraphVAE`. "paper" is the two stages of Liu et
            al. (2019), which learn structure alone and give no likelihood.
        steps: Train exactly this many steps. By default training may also stop early.
        batch_size: Graphs per step.
        latent_width: The dimension of a node's latent.
        width: The hidden width; a multiple of 4.
        num_layers: Message-passing layers in the encoder, and in the decoder.
        flow_steps: The flow's depth. In the default preset, 0 gives a plain Gaussian.
        num_rounds: In how many rounds the default's decoder decides a graph.
        labels: Whether to learn labels and classes.
        symmetrize: Accept directed graphs, ignoring direction.
        random_state: Decides all randomness.
        verbose: Show progress.

    Attributes:
        settings_: The settings that were used.
        vocabulary_: The labels of `nodes` and of `edges`, and the `classes`.
        sizes_: The training graphs' node counts, from which samples draw theirs.
        held_out_: The positions of the graphs that were held out, to select and stop by.
        params_: The weights.
        history_: Each stage's loss and held-out score per step. It is not saved.
        report_: Counts, timings, and how well the held-out graphs are modelled.
    """

    def __init__(
        self,
        preset: Literal["default", "paper"] = "default",
        *,
        steps: int | None = None,
        batch_size: int | None = None,
        latent_width: int | None = None,
        width: int | None = None,
        num_layers: int | None = None,
        flow_steps: int | None = None,
        num_rounds: int | None = None,
        labels: bool = True,
        symmetrize: bool = False,
        random_state: int = 0,
        verbose: bool = False,
    ) -> None:
        self.preset = preset
        self.steps = steps
        self.batch_size = batch_size
        self.latent_width = latent_width
        self.width = width
        self.num_layers = num_layers
        self.flow_steps = flow_steps
        self.num_rounds = num_rounds
        self.labels = labels
        self.symmetrize = symmetrize
        self.random_state = random_state
        self.verbose = verbose

    @property
    def settings_(self) -> Settings:
        return self._recipe.settings

    @property
    def vocabulary_(self) -> Vocabulary:
        return self._recipe.vocabulary

    def fit(self, graphs: Any, *, checkpoints: str | Path | None = None, mesh: Any = None) -> Self:
        """Train on networkx graphs, `GraphsTuple`s, PyG `Data` or adjacency matrices.

        Args:
            graphs: At least two graphs, of at most 1,000 nodes each.
            checkpoints: Save training here, and continue from what is here.
            mesh: Train on one batch per device of this mesh at each step.
        """
        graphs = simple_graphs(graphs, self.symmetrize)
        if len(graphs) < 2 or not any(graph.size() for graph in graphs):
            raise InputError(
                "A generator needs at least two graphs, and some edges, to learn from."
            )
        sizes = np.array([len(graph) for graph in graphs])
        joint = self.preset == "default"
        vocabulary = Vocabulary.of(graphs) if self.labels and joint else Vocabulary()
        settings = self._settings_for(sizes, vocabulary)
        coded = [vocabulary.encode(graph) for graph in graphs]
        classes = np.concatenate([graph.globals for graph in coded])
        held_out, seen = hold_out(sizes, classes)
        runner = Runner(self.random_state, self.verbose, checkpoints_for(self, checkpoints))
        keys = list(jax.random.split(jax.random.key(self.random_state), 3))
        common = {"patience": _PATIENCE if joint and self.steps is None else None, "mesh": mesh}
        stages: dict[str, Result] = {}

        def fit_fn(name: str, algorithm: Algorithm, data: Any, **options: Any) -> Result:
            stages[name] = runner.fit(name, algorithm, data, key=keys.pop(0), **options, **common)
            return stages[name]

        recipe = RECIPES[self.preset](settings, vocabulary, int(sizes.max()))
        parts = ([coded[i] for i in part] for part in (seen, held_out))
        self.params_ = jax.device_get(recipe.train(fit_fn, keys.pop(0), *parts))
        self._recipe = recipe
        self.sizes_, self.held_out_, self._classes = sizes, np.sort(held_out), classes
        self._calibration = self._calibrate(coded, held_out, seen) if joint else None
        self.history_ = {name: stage.history for name, stage in stages.items()}
        self.report_: dict[str, Any] = {"graphs": len(graphs), "held_out_graphs": len(held_out)}
        if self._calibration:
            nats = self._calibration.held_out_nats_per_node
            best = int(stages["generator"].best_step)
            self.report_ |= {"best_step": best, "held_out_nats_per_node": nats}
        else:
            repeated = [graphs[i] for i in held_out] * 8
            self.report_["held_out_edge_error"] = self.reconstruction_error(repeated)
        for name in ("steps", "train_seconds", "compile_seconds"):
            self.report_[name] = np.sum([getattr(stage, name) for stage in stages.values()]).item()
        return self

    def sample(
        self,
        n: int = 1,
        *,
        size: int | None = None,
        graph_class: Hashable = None,
        random_state: int | None = None,
    ) -> list[nx.Graph]:
        """Return `n` new graphs, unfiltered.

        Args:
            n: How many.
            size: Their node count. By default each takes that of a random training graph.
            graph_class: Their class. By default each takes that of the same training graph.
            random_state: The seed; by default the generator's own.
        """
        check_is_fitted(self, "params_")
        seed = self.random_state if random_state is None else random_state
        check_count("The number of samples", n)
        check_seed(seed)
        pool = np.arange(len(self.sizes_))
        if graph_class is not None:
            pool = pool[self._classes == self.vocabulary_.class_code(graph_class)]
        if size is not None:
            check_count("size", size, most=MAX_NODES)
            known = self.sizes_[pool]
            pool = pool[np.abs(known - size) == np.abs(known - size).min()]
            if not known.min() <= size <= known.max():
                trained = f"The generator learned from {known.min()} to {known.max()} nodes"
                warnings.warn(f"{trained}; graphs of {size} may be unlike those.", stacklevel=2)
        chosen = np.random.default_rng(seed).choice(pool, n)
        sizes = self.sizes_[chosen] if size is None else np.full(n, size)
        blank = {size: Vocabulary().encode(nx.empty_graph(size)) for size in set(sizes.tolist())}
        classes = self._classes[chosen, None]
        blanks = [blank[size]._replace(globals=c) for size, c in zip(sizes, classes, strict=True)]
        return self._decode(self._recipe.sample(self.params_, jax.random.key(seed), blanks), blanks)

    def score_samples(self, graphs: Any) -> np.ndarray:
        """Return a lower bound on each graph's log-probability given its size, in nats.

        The probability is that of its labelled adjacency matrix, in any one order of the nodes; its
        class is ignored. The bound is a random estimate. A label never seen gives minus infinity.
        """
        return self._bounds(self._coded(graphs))

    def anomalies(self, graphs: Any) -> pd.DataFrame:
        """Return each graph's `nodes`, `log_prob_bound`, `anomaly` score and `unseen_size`.

        The score says by how many standard deviations the bound falls short of those of real graphs
        of that size. It is less certain for a size that no training graph had.
        """
        coded = self._coded(graphs)
        sizes, bounds = np.array([graph.n_node[0] for graph in coded]), self._bounds(coded)
        assert self._calibration is not None
        scores, unseen = self._calibration.scores(sizes, bounds), ~np.isin(sizes, self.sizes_)
        return pd.DataFrame(
            {"nodes": sizes, "log_prob_bound": bounds, "anomaly": scores, "unseen_size": unseen}
        )

    def encode(self, graphs: Any) -> list[np.ndarray]:
        """Return each graph's latents, a row per node in its own order. They depend on noise."""
        coded = self._coded(graphs)
        return self._recipe.encode(self.params_, jax.random.key(self.random_state), coded)

    def reconstruct(self, graphs: Any) -> list[nx.Graph]:
        """Encode and decode graphs, keeping their nodes' names."""
        graphs = simple_graphs(graphs, self.symmetrize)
        coded, key = self._coded(graphs), jax.random.key(self.random_state)
        copies = self._decode(self._recipe.reconstruct(self.params_, key, coded), coded)
        return [
            nx.relabel_nodes(c, dict(enumerate(g))) for c, g in zip(copies, graphs, strict=True)
        ]

    def reconstruction_error(self, graphs: Any) -> float:
        """Return the missing plus the spurious edges after `reconstruct`, per true edge."""
        graphs = simple_graphs(graphs, self.symmetrize)
        wrong = map(nx.symmetric_difference, graphs, self.reconstruct(graphs))
        return sum(map(nx.number_of_edges, wrong)) / max(sum(map(nx.number_of_edges, graphs)), 1)

    def save(self, folder: str | Path) -> None:
        """Write the fitted model to a new folder, which `gj.load` opens."""
        check_is_fitted(self, "params_")
        attributes = {
            "settings": self.settings_._asdict(),
            "vocabulary": self.vocabulary_._asdict(),
            "report": self.report_,
        }
        arrays = {
            "params": self.params_,
            "sizes": self.sizes_,
            "classes": self._classes,
            "held_out": self.held_out_,
            "calibration": self._calibration._asdict() if self._calibration else {},
        }
        write_model(Saved(type(self).__name__, self.get_params(), attributes, arrays), folder)

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        self, attributes, arrays = cls(**saved.settings), saved.attributes, saved.arrays
        self.report_, self.params_ = attributes["report"], arrays["params"]
        self.sizes_, self.held_out_ = arrays["sizes"], arrays["held_out"]
        self._classes = arrays["classes"]
        joint = "calibration" in arrays
        self._calibration = Calibration(**arrays["calibration"]) if joint else None
        parts = Settings(**attributes["settings"]), Vocabulary(**attributes["vocabulary"])
        self._recipe = (Joint if joint else TwoStage)(*parts, int(self.sizes_.max()))
        return self

    def _settings_for(self, sizes: np.ndarray, vocabulary: Vocabulary) -> Settings:
        check_choice("preset", self.preset, *RECIPES)
        check_seed(self.random_state)
        given = {name: v for name in Settings._fields if (v := getattr(self, name)) is not None}
        least = {"steps": 2, "latent_width": 2, "flow_steps": int(self.preset == "paper")}
        for name, value in given.items():
            check_count(name, value, least.get(name, 1))
        if given.get("width", 0) % 4:
            raise InputError(f"width must be a multiple of 4; got {self.width}.")
        return RECIPES[self.preset].defaults(sizes, vocabulary)._replace(**given)

    def _coded(self, graphs: Any) -> Graphs:
        check_is_fitted(self, "params_")
        coded = list(map(self.vocabulary_.encode, simple_graphs(graphs, self.symmetrize)))
        if count := sum(map(has_unseen_label, coded)):
            problem = "have a missing label, or one that no training graph had"
            warnings.warn(f"{count:,} of {len(coded):,} graphs {problem}.", stacklevel=3)
        return coded

    def _decode(self, matrices: list[np.ndarray], like: Graphs) -> list[nx.Graph]:
        return list(map(self.vocabulary_.decode, matrices, (graph.globals[0] for graph in like)))

    def _bounds(self, coded: Graphs) -> np.ndarray:
        classless = [graph._replace(globals=np.full(1, -1, np.int32)) for graph in coded]
        bounds = self._recipe.bounds(self.params_, jax.random.key(self.random_state), classless)
        return np.where(list(map(has_unseen_label, coded)), -np.inf, bounds)

    def _calibrate(self, coded: Graphs, held_out: np.ndarray, seen: np.ndarray) -> Calibration:
        count = np.clip(_CALIBRATION_PAIRS // np.mean(self.sizes_**2), 24, _CALIBRATION_GRAPHS)
        chosen = np.r_[held_out[: int(count) // 2], seen][: int(count)]
        bounds = self._bounds([coded[i] for i in chosen])
        return Calibration(self.sizes_[chosen], bounds, np.isin(chosen, held_out))


def hold_out(sizes: np.ndarray, classes: np.ndarray) -> list[np.ndarray]:
    """Return the positions of a scattered tenth of each class's graphs, and of the rest.

    Every seed gets the same tenth, so that runs can be compared, and share a compilation.
    """
    order = np.random.default_rng(0).permutation(len(sizes))
    by_class = pd.Series(order).groupby(classes[order])
    share = (by_class.cumcount() + 0.5) / by_class.transform("size")
    order = order[np.lexsort([share, sizes[order] == 0])]  # an empty graph has no score
    return np.split(order, [min(-(-len(order) // 10), _MOST_HELD_OUT)])
