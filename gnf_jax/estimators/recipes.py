"""The generator's two presets: how each builds, trains and runs the parts in `gj.generation`."""

import dataclasses
import functools
import itertools
import math
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import numpy as np
from jaxtyping import PRNGKeyArray
from jraph import GraphsTuple
from scipy.special import logsumexp

from gnf_jax import generation
from gnf_jax._apply import compiled_apply
from gnf_jax.errors import InputError, TrainingError
from gnf_jax.estimators.common import FitFn
from gnf_jax.estimators.structures import Vocabulary
from gnf_jax.flows import GraphFlow
from gnf_jax.graph import Batches, make_batches, map_graphs
from gnf_jax.nn import Block
from gnf_jax.training import Algorithm, Split, cosine_adam, cosine_muon

Graphs = list[GraphsTuple]

# Small collections are repeated to about this many graphs, to vary the batches, and held-out
# graphs to this many nodes, to steady the score; but not past so many pairs of nodes.
_BATCHED_GRAPHS, _SCORED_NODES, _STORED_PAIRS = 1000, 4096, 50_000_000
_NUM_SCORES = 30


class Settings(NamedTuple):
    """See `GraphGenerator`."""

    steps: int
    batch_size: int
    latent_width: int = 4
    width: int = 48
    num_layers: int = 2
    flow_steps: int = 2
    num_rounds: int = 1

    def pick(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}


@dataclasses.dataclass(frozen=True)
class Recipe:
    """What both presets know: `largest` is the most nodes that a training graph has."""

    settings: Settings
    vocabulary: Vocabulary
    largest: int

    def _each(
        self, module: nn.Module, method: Any, params: Any, key: Any, graphs: Graphs, **options: Any
    ) -> list[np.ndarray]:
        """Run a method of `(key, graph, layout)` over graphs, with a new key for each batch."""
        numbers, params = itertools.count(), jax.device_put(params)

        def batch_fn(*batch: Any) -> Any:
            batch_key = jax.random.fold_in(key, next(numbers))
            return compiled_apply(module, method, params, batch_key, *batch)

        options |= {"dense": True, "batch_size": 32, "largest": self.largest}
        outputs = map_graphs(batch_fn, graphs, **options)
        if not all(np.isfinite(output).all() for output in outputs):
            raise TrainingError("The model gave NaN or infinity; train it again.")
        return outputs


class Joint(Recipe):
    """The default: a `GraphVAE`, trained as a whole."""

    @staticmethod
    def defaults(sizes: np.ndarray, vocabulary: Vocabulary) -> Settings:
        """Larger or labelled graphs get more depth, rounds and steps, until the cost forbids it."""
        size = np.sqrt(np.mean(np.square(sizes, dtype=float)))
        if size <= 24 and max(len(vocabulary.nodes), len(vocabulary.edges)) < 2:
            return Settings(20_000, batch_size=8, num_layers=2, num_rounds=24)
        if size <= 48:
            return Settings(30_000, batch_size=8, num_layers=4, num_rounds=48)
        if size <= 96:
            return Settings(100_000, batch_size=4, num_layers=5, num_rounds=128)
        steps = round(max(2e6 / size, 5000), -3)
        return Settings(int(steps), batch_size=2, num_layers=3, num_rounds=32)

    @property
    def model(self) -> generation.GraphVAE:
        nodes, edges, classes = map(len, self.vocabulary)
        return generation.GraphVAE(
            **self.settings.pick("latent_width", "width", "num_layers", "flow_steps", "num_rounds"),
            node_labels=max(nodes, 1),
            edge_labels=max(edges, 1),
            classes=classes,
        )

    def train(self, fit_fn: FitFn, key: PRNGKeyArray, seen: Graphs, held_out: Graphs) -> Any:
        steps, batch_size = self.settings.steps, self.settings.batch_size
        data = Split(
            _batches(_prepared(key, seen), batch_size),
            _batches(_prepared(key, held_out), batch_size, scoring=True),
        )
        algorithm, every = _joint_algorithm(self.model, steps), -(-steps // _NUM_SCORES)
        return fit_fn("generator", algorithm, data, steps=steps, score_every=every).state.params

    def sample(self, params: Any, key: PRNGKeyArray, blanks: Graphs) -> list[np.ndarray]:
        return _matrices(self._each(self.model, "sample", params, key, blanks), blanks)

    def encode(self, params: Any, key: PRNGKeyArray, graphs: Graphs) -> list[np.ndarray]:
        return self._each(self.model, "encode", params, key, _prepared(key, graphs), per="node")

    def reconstruct(self, params: Any, key: PRNGKeyArray, graphs: Graphs) -> list[np.ndarray]:
        prepared = _prepared(key, graphs)
        return _matrices(self._each(self.model, "reconstruct", params, key, prepared), graphs)

    def bounds(self, params: Any, key: PRNGKeyArray, graphs: Graphs) -> np.ndarray:
        """Average the probability over a few draws, which tightens the bound."""
        count = 4 if self.largest <= 128 else 1  # a large graph gains little per node
        draws = self._each(self.model, "bound", params, key, _prepared(key, graphs) * count)
        return logsumexp(np.array(draws, float).reshape(count, -1), 0, b=1 / count)


class TwoStage(Recipe):
    """The paper's: an auto-encoder for a third of the steps, then a flow over its embeddings."""

    @staticmethod
    def defaults(sizes: np.ndarray, vocabulary: Vocabulary) -> Settings:
        return Settings(9000, batch_size=8, latent_width=6, num_layers=8, flow_steps=10)

    @property
    def encoder(self) -> generation.Encoder:
        return generation.Encoder(**self.settings.pick("latent_width", "width", "num_layers"))

    @property
    def flow(self) -> GraphFlow:
        # Batches this small need little memory, and storing activations is faster than rebuilding.
        conditioner = Block(self.settings.width, num_heads=2)
        return GraphFlow(self.settings.flow_steps, conditioner=conditioner, reversible=False)

    def train(self, fit_fn: FitFn, key: PRNGKeyArray, seen: Graphs, held_out: Graphs) -> Any:
        def batches(graphs: Graphs) -> Batches:
            return _batches(_bare(graphs), self.settings.batch_size)

        early = -(-self.settings.steps // 3)
        late = self.settings.steps - early
        first, second = _stage_algorithms(self.encoder, self.flow, early, late)
        encoder = fit_fn("auto-encoder", first, batches(seen), steps=early).state.params
        flow = fit_fn("flow", second, (encoder, batches(seen + held_out)), steps=late).state.params
        return {"encoder": encoder, "flow": flow}

    def sample(self, params: Any, key: PRNGKeyArray, blanks: Graphs) -> list[np.ndarray]:
        points = self._each(
            self.flow, _sample_points, params["flow"], key, _bare(blanks), per="node"
        )
        return generation.decode(points)

    def encode(self, params: Any, key: PRNGKeyArray, graphs: Graphs) -> list[np.ndarray]:
        return self._each(self.encoder, None, params["encoder"], key, _bare(graphs), per="node")

    def reconstruct(self, params: Any, key: PRNGKeyArray, graphs: Graphs) -> list[np.ndarray]:
        return generation.decode(self.encode(params, key, graphs))

    def bounds(self, params: Any, key: PRNGKeyArray, graphs: Graphs) -> np.ndarray:
        raise InputError("The paper's method gives graphs no likelihood; fit the default preset.")


RECIPES: dict[str, type[Joint | TwoStage]] = {"default": Joint, "paper": TwoStage}


# These keep one algorithm object per model, so that a second fit reuses the first's compilation.
@functools.lru_cache(maxsize=8)
def _joint_algorithm(model: generation.GraphVAE, steps: int) -> Algorithm:
    # A heavy KL weight, while the learning rate is high, can drive young latents out of use.
    warmup = min(steps // 2, 30_000)
    return generation.vae_algorithm(model, cosine_muon(5e-3, steps), warmup_steps=warmup)


@functools.lru_cache(maxsize=8)
def _stage_algorithms(
    encoder: generation.Encoder, flow: GraphFlow, early: int, late: int
) -> tuple[Algorithm, Algorithm]:
    return (
        generation.autoencoder_algorithm(encoder, cosine_adam(3e-3, early)),
        generation.embedding_flow_algorithm(flow, encoder, cosine_adam(2e-3, late)),
    )


def _batches(graphs: Graphs, batch_size: int, scoring: bool = False) -> Batches:
    sizes = np.array([max(graph.n_node[0], 1) for graph in graphs], float)
    wanted = _SCORED_NODES / sizes.sum() if scoring else _BATCHED_GRAPHS / len(graphs)
    shuffles = math.ceil(min(wanted, _STORED_PAIRS / (sizes @ sizes), 32))
    return make_batches(graphs, batch_size, dense=True, shuffles=shuffles)


def _prepared(key: PRNGKeyArray, graphs: Graphs) -> Graphs:
    rng = np.random.default_rng(jax.random.key_data(key).tolist())
    return [generation.prepare(graph, rng) for graph in graphs]


def _bare(graphs: Graphs) -> Graphs:
    return [graph._replace(nodes=None, edges=None, globals=None) for graph in graphs]


def _matrices(padded: list[np.ndarray], graphs: Graphs) -> list[np.ndarray]:
    sizes = (graph.n_node[0] for graph in graphs)
    return [matrix[:size, :size] for matrix, size in zip(padded, sizes, strict=True)]


def _sample_points(flow: GraphFlow, key: PRNGKeyArray, graph: GraphsTuple, layout: Any) -> Any:
    return flow.sample(key, graph, layout.complete()).nodes
