"""What `fit` and `study` run."""

from collections.abc import Callable
from typing import Any, NamedTuple

from jax.sharding import Mesh
from jaxtyping import Array, PRNGKeyArray

Info = dict[str, Array]


class Algorithm(NamedTuple):
    """A training method, as pure functions.

    Attributes:
        init: `(key, data) -> state`. The state is everything that resuming needs.
        step: `(key, state, data) -> (state, info)`. The info is a dict of scalars with at least
            "loss". A true "score_now" asks for a score, in place of the regular schedule; a true
            "overflow" discards the step and asks for `enlarge`.
        score: `(key, state, data) -> number`, higher being better, to select and stop by. It
            may instead return `(number, overflow)`.
        enlarge: Returns the same algorithm with larger buffers.
        distribute: `(mesh or None, batches per step) -> Algorithm`, for data parallelism.
        check: `(data) -> None`. Runs on the host before training, and raises for unusable data.
        diagnose: `(result) -> None`. Runs on the host after `fit`, and raises for a useless run.
        tolerance: A later state becomes the best unless it scores this far below the highest score.
    """

    init: Callable[[PRNGKeyArray, Any], Any]
    step: Callable[[PRNGKeyArray, Any, Any], tuple[Any, Info]]
    score: Callable[[PRNGKeyArray, Any, Any], Array | tuple[Array, Array]] | None = None
    enlarge: Callable[[], "Algorithm"] | None = None
    distribute: Callable[[Mesh | None, int], "Algorithm"] | None = None
    check: Callable[[Any], None] | None = None
    diagnose: Callable[[Any], None] | None = None
    tolerance: float = 0.0

    def enlarged(self, times: int) -> "Algorithm":
        if times == 0:
            return self
        if self.enlarge is None:
            raise ValueError("A step reported an overflow, but the algorithm has no `enlarge`.")
        return self.enlarge().enlarged(times - 1)
