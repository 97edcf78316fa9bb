"""`GraphGenerator`: learn a collection of graphs, and sample new ones like them."""

import functools
import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Self

import jax
import networkx as nx
import numpy as np
from jraph import GraphsTuple
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from gnf_jax import generation
from gnf_jax.errors import InputError
from gnf_jax.estimators.common import (
    check_count,
    check_seed,
    check_settings,
    checkpoints_for,
    require_progress,
)
from gnf_jax.estimators.storage import Saved, write_model
from gnf_jax.estimators.structures import simple_graphs
from gnf_jax.flows import GraphFlow
from gnf_jax.graph import make_batches, map_graphs
from gnf_jax.nn import Block
from gnf_jax.training import Algorithm, Result, cosine_adam, fit

# Small collections are shuffled into about this many graphs' worth of different batches.
_BATCHED_GRAPHS = 1000


class GraphGenerator(BaseEstimator):
    """Generates undirected graphs with an auto-encoder and a flow (Liu et al., 2019).

    The auto-encoder learns to place nodes so that neighbours are close; the flow then learns the
    distribution of those point sets. Only structure is learned: labels and weights are not.

    Args:
        preset: The method's settings; "paper" is the published two stages, at widths for a CPU.
        steps: Training steps in all: a third for the auto-encoder, and the rest for the flow.
        latent_width: The dimension of the embeddings. More reconstruct better and sample worse.
        width: The hidden width of both networks; a multiple of 4.
        flow_steps: The flow's depth.
        batch_size: Graphs per step.
        symmetrize: Accept directed graphs, ignoring direction.
        random_state: Decides all randomness.
        verbose: Show progress.

    Attributes:
        sizes_: The training graphs' node counts, from which samples draw theirs.
        params_: The weights of the "encoder" and of the "flow".
        report_: The reconstruction error on graphs held out from the auto-encoder, and timings.
    """

    def __init__(
        self,
        preset: Literal["paper"] = "paper",
        *,
        steps: int = 9000,
        latent_width: int = 6,
        width: int = 48,
        flow_steps: int = 10,
        batch_size: int = 8,
        symmetrize: bool = False,
        random_state: int = 0,
        verbose: bool = False,
    ) -> None:
        self.preset = preset
        self.steps = steps
        self.latent_width = latent_width
        self.width = width
        self.flow_steps = flow_steps
        self.batch_size = batch_size
        self.symmetrize = symmetrize
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, graphs: Any, *, checkpoints: str | Path | None = None, mesh: Any = None) -> Self:
        """Train on networkx graphs, `GraphsTuple`s, PyG `Data` or adjacency matrices.

        Args:
            graphs: At least two graphs.
            checkpoints: Save training here, and continue from what is here.
            mesh: Train on one batch per device of this mesh at each step.
        """
        check_settings(self, "steps", "latent_width", "width", "flow_steps", "batch_size")
        if min(self.steps, self.latent_width) < 2 or self.width % 4:
            raise InputError("steps and latent_width must be 2 or more, and width a multiple of 4.")
        graphs = simple_graphs(graphs, self.symmetrize)
        if len(graphs) < 2 or not any(graph.n_edge[0] for graph in graphs):
            raise InputError(
                "A generator needs at least two graphs, and some edges, to learn from."
            )
        order = np.random.default_rng(self.random_state).permutation(len(graphs))
        held_out, seen = (
            [graphs[i] for i in part] for part in np.split(order, [-(-len(order) // 10)])
        )
        store = checkpoints_for(self, checkpoints)
        keys = iter(jax.random.split(jax.random.key(self.random_state)))

        def train(name: str, algorithm: Algorithm, graphs: list[GraphsTuple], steps: int) -> Result:
            shuffles = min(-(-_BATCHED_GRAPHS // len(graphs)), 16)
            batches = make_batches(graphs, self.batch_size, dense=True, shuffles=shuffles)
            result = fit(
                algorithm,
                batches,
                next(keys),
                steps=steps,
                progress=self.verbose and name,
                checkpoints=store and store.within(name),
                mesh=mesh,
            )
            require_progress(result)
            return result

        steps = -(-self.steps // 3)
        algorithm = generation.autoencoder_algorithm(self._encoder, cosine_adam(3e-3, steps))
        first = train("auto-encoder", algorithm, seen, steps)
        steps = self.steps - steps
        algorithm = generation.embedding_flow_algorithm(
            self._flow, self._encoder, first.state.params, cosine_adam(2e-3, steps)
        )
        second = train("flow", algorithm, graphs, steps)

        self.params_ = jax.device_get({"encoder": first.state.params, "flow": second.state.params})
        self.sizes_ = np.array([graph.n_node[0] for graph in graphs])
        self.report_ = {
            "graphs": len(graphs),
            "held_out_graphs": len(held_out),
            "held_out_edge_error": self.reconstruction_error(held_out * 8),
            "steps": int(first.steps + second.steps),
            "train_seconds": first.train_seconds + second.train_seconds,
            "compile_seconds": first.compile_seconds + second.compile_seconds,
        }
        return self

    def sample(self, n: int = 1, *, random_state: int | None = None) -> list[nx.Graph]:
        """Return `n` new graphs, unfiltered. The seed defaults to the generator's own."""
        check_is_fitted(self, "params_")
        seed = self.random_state if random_state is None else random_state
        check_count("The number of samples", n)
        check_seed(seed)
        sizes = np.random.default_rng(seed).choice(self.sizes_, n).tolist()
        key = jax.random.key(seed)
        return _to_networkx(generation.sample_graphs(self._flow, self.params_["flow"], key, sizes))

    def encode(self, graphs: Any) -> list[np.ndarray]:
        """Return each graph's node embeddings. They depend on noise, so only distances matter."""
        check_is_fitted(self, "params_")
        key, numbers = jax.random.key(self.random_state), itertools.count()

        def encode_fn(*batch: Any) -> Any:
            noise_key = jax.random.fold_in(key, next(numbers))
            return _apply(self._encoder, self.params_["encoder"], noise_key, *batch)

        return map_graphs(encode_fn, simple_graphs(graphs, self.symmetrize), per="node", dense=True)

    def reconstruct(self, graphs: Any) -> list[nx.Graph]:
        """Encode and decode graphs. Nodes are numbered as by `as_graph`."""
        return _to_networkx(generation.decode(self.encode(graphs)))

    def reconstruction_error(self, graphs: Any) -> float:
        """Return the missing plus the spurious edges after `reconstruct`, per true edge."""
        graphs = simple_graphs(graphs, self.symmetrize)
        decoded = generation.decode(self.encode(graphs))
        true = sum(int(graph.n_edge[0]) for graph in graphs)
        found = sum(a[g.senders, g.receivers].sum() for a, g in zip(decoded, graphs, strict=True))
        return float((true + sum(a.sum() for a in decoded) - 2 * found) / max(true, 2))

    def save(self, folder: str | Path) -> None:
        """Write the fitted model to a new folder, which `gj.load` opens."""
        check_is_fitted(self, "params_")
        arrays = {**self.params_, "sizes": self.sizes_}
        write_model(
            Saved(type(self).__name__, self.get_params(), {"report": self.report_}, arrays), folder
        )

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        self = cls(**saved.settings)
        self.params_ = {name: saved.arrays[name] for name in ("encoder", "flow")}
        self.sizes_, self.report_ = saved.arrays["sizes"], saved.attributes["report"]
        return self

    @property
    def _encoder(self) -> generation.Encoder:
        return generation.Encoder(self.latent_width, self.width)

    @property
    def _flow(self) -> GraphFlow:
        # Batches this small need little memory, and storing activations is faster than rebuilding.
        conditioner = Block(self.width, num_heads=2)
        return GraphFlow(num_steps=self.flow_steps, conditioner=conditioner, reversible=False)


@functools.partial(jax.jit, static_argnums=0)
def _apply(encoder: generation.Encoder, *arguments: Any) -> Any:
    return encoder.apply(*arguments)


def _to_networkx(matrices: Iterable[np.ndarray]) -> list[nx.Graph]:
    return [nx.from_numpy_array(matrix, edge_attr=None) for matrix in matrices]
