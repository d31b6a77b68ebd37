"""Fits along a path of penalties, each starting from what is already known."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..._data.source import Source
from ..._model.penalty import Penalty
from ..._typing import Array
from ..descent import Descent
from .solution import Solution
from .solve import solve_logistic

# Without a guide, the last move along the path is repeated by this share.
MOMENTUM = 0.7
# The guide is followed while its last start missed by under this share of the other one's miss.
GUIDE_ADVANTAGE = 0.5


def solve_path(
    source: Source,
    penalties: Sequence[Penalty],
    guide: Sequence[Array] | None,
    tol: float,
    max_iter: int,
) -> Iterator[Solution]:
    """Solve from the strongest penalty down. ``guide`` is the same path on similar rows."""
    source = source.for_many_passes()
    descent = Descent(source, max_iter)
    found: list[Array] = []
    trusts_guide = guide is not None
    for index, penalty in enumerate(penalties):
        onward = guided = None
        if found:
            onward = found[-1] + MOMENTUM * (found[-1] - found[-2] if index > 1 else 0)
            onward = (
                onward if penalty.is_smooth else onward * (np.sign(onward) == np.sign(found[-1]))
            )
        if guide is not None:
            guided = guide[index] + (found[-1] - guide[index - 1] if found else 0)
            guided = guided if penalty.is_smooth else guided * (guide[index] != 0)
        solution = solve_logistic(
            source, penalty, guided if trusts_guide else onward, tol, max_iter, descent
        )
        found.append(solution.params)
        if onward is not None and guided is not None:
            # Under weak penalties folds drift apart, and a guide starts to mislead.
            misses = [np.linalg.norm(start - solution.params) for start in (guided, onward)]
            trusts_guide = bool(misses[0] < GUIDE_ADVANTAGE * misses[1])
        yield solution
