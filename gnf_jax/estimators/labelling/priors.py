"""Where the default preset's weights start, and what they fall back on when labels are few.

The values are rounded fits to the development data that docs/methods.md names. The experts are
linear, RBF, self-trained and regions. The clues are two for each view, then two of a given graph.
"""

# The fields are written as plain numbers, and become arrays in `_stacked`.
# mypy: disable-error-code="arg-type"

import jax
import numpy as np

from gnf_jax.lds import Blend, TiedParams, Ties

_NARROW_TIES = Ties(clues=[-0.8, 0.5, -0.3, -2.3], agreement=0, bias=-2.5)
_WIDE_TIES = Ties(clues=[-0.6, -1.5, -0.2, -1.1], agreement=0.8, bias=-3.1)
_GIVEN_TIES = Ties(clues=[-0.3, -0.3, -0.1, 0, 0.6, -0.2], agreement=0.2, bias=1.3)

# fmt: off
#                     own                   smoothed            votes floor prior reach       loop
_NARROW_BLEND = Blend([0.0, 0.1, 0.1, 3.0], [0.7, 0.3, 0.4, 0], 1.25, -5.0, -0.7, [3.3, 1.6], -2.5)
_WIDE_BLEND   = Blend([0.5, 0.5, 1.1, 0.0], [0.1, 0.0, 0.0, 0], 0.90, -5.0, -0.2, [2.6, 1.5], -2.5)
_GIVEN_BLEND  = Blend([0.0, 0.3, 0.6, 0.0], [0.1, 0.9, 0.4, 0], 1.15, -5.0, -0.8, [2.1, 1.4], -2.7)
# fmt: on


def priors(wide: bool, given: bool) -> list[TiedParams]:
    """Return the priors to choose from; the first is the starting graph's.

    Gradient steps against a prior cannot travel far on few labels. So a given graph has four: it
    is trusted beside the neighbours, trusted above them, doubted, or ignored.
    """
    near, blend = (_WIDE_TIES, _WIDE_BLEND) if wide else (_NARROW_TIES, _NARROW_BLEND)
    if not given:
        return [_stacked([near], blend)]
    near = near._replace(clues=[*near.clues, 0, 0])
    return [
        _stacked([_shifted(near, -1), _GIVEN_TIES], _GIVEN_BLEND),
        _stacked([_shifted(near, -4), _GIVEN_TIES], _GIVEN_BLEND),
        _stacked([near, _shifted(_GIVEN_TIES, -3.5)], _GIVEN_BLEND),
        _stacked([near, _shifted(_GIVEN_TIES, -16)], blend),
    ]


def stiffness(given: bool) -> TiedParams:
    """Return the priors' precisions. Given graphs differ more than neighbourhoods do."""
    sources = [Ties([precision], precision, precision) for precision in (6, 3)[: 1 + given]]
    return _stacked(sources, jax.tree.map(lambda _: 6, _NARROW_BLEND))


def _shifted(ties: Ties, shift: float) -> Ties:
    return ties._replace(bias=ties.bias + shift)


def _stacked(sources: list[Ties], blend: Blend) -> TiedParams:
    ties = Ties._make(np.array(field, np.float32) for field in zip(*sources, strict=True))
    return TiedParams(ties, Blend._make(np.array(field, np.float32) for field in blend))
