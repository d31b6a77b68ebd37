"""Preconditioners for least squares, whose Hessian never changes."""

from typing import Any

import numpy as np

from ..._data import costs
from ..._data.mapped import narrowed
from ..._data.source import Source
from ..._linalg.cholesky import DampedCholesky
from ..._model.moments import Centred, Moments
from ..._model.objective import Collector
from ..._model.penalty import Penalty
from ..._typing import Array
from .base import Preconditioner, Recipe

# So many of the columns with most weight are factored, since one-hot groups nearly cancel there.
HEAVY_COLUMNS = 1000


class Fixed(Preconditioner):
    """Diagonal in the centred columns, except for a ``factor`` over the ``heavy`` ones."""

    def __init__(
        self, centred: Centred, diagonal: Array, heavy: Array, factor: DampedCholesky | None
    ) -> None:
        self.centred, self.heavy, self.factor = centred, heavy, factor
        self.inverse = np.where(centred.varies, 1 / diagonal, 0.0)
        whole = np.append(diagonal, [centred.weight] * centred.intercept)
        self.diagonal = np.broadcast_to(whole, (len(centred.cross), len(whole)))

    def solve(self, gradient: Array) -> Array:
        slopes = self.centred.about_mean(gradient)
        step = slopes * self.inverse
        if self.factor is not None:
            step[:, self.heavy] = [self.factor.solve(row) for row in slopes[:, self.heavy]]
        return self.centred.params(step, gradient[:, -1] / self.centred.weight)


class FixedRecipe(Recipe):
    """Without ``scales``, all columns are scaled alike, which keeps a solution of minimum norm."""

    def __init__(self, source: Source, centred: Centred, scales: bool, n_heavy: int = 0) -> None:
        self.source, self.centred, self.scales = source, centred, scales
        self.heavy = (
            np.sort(np.argsort(-centred.squares, kind="stable")[:n_heavy])
            if n_heavy
            else np.arange(0)
        )
        self.solve_cost = source.n_scores * (source.width + costs.triangular_solves(n_heavy))
        # Text gains little from a factor, and needs fewer iterations than this without one.
        self.price = 60 * source.pass_cost + costs.cholesky(n_heavy) if n_heavy else np.inf

    def cost(self, loss: float | None) -> float:
        return self.price

    def collector(self, previous: Preconditioner | None) -> Collector:
        return lambda block, errors: None

    def build(self, collected: Any, penalty: Penalty) -> Fixed:
        centred, ridge, factor = self.centred, penalty.ridge[: self.source.n_features], None
        diagonal = centred.squares + ridge
        if len(self.heavy):
            moments = Moments.of(narrowed(self.source, self.heavy))
            factor = DampedCholesky(Centred(moments, centred.intercept).gram(), ridge[self.heavy])
        self.price = np.inf  # There is nothing to refresh.
        return Fixed(
            centred,
            diagonal if self.scales else 0 * ridge + np.median(diagonal[centred.varies]),
            self.heavy,
            factor,
        )


def fixed_recipes(source: Source, centred: Centred, needs_shortest: bool) -> list[Recipe]:
    """For a solution of minimum norm, columns are scaled only to recover from a stall."""
    last = FixedRecipe(source, centred, True, 0 if needs_shortest else HEAVY_COLUMNS)
    return [FixedRecipe(source, centred, not needs_shortest), last]
