"""Preconditioners for least squares, whose Hessian never changes."""

from functools import cached_property, partial
from typing import Any

import numpy as np

from ..._data import costs
from ..._data.block import Block
from ..._data.mapped import narrowed
from ..._data.source import Source
from ..._linalg.cholesky import DampedCholesky
from ..._model.moments import Centred, Moments
from ..._model.objective import Collector
from ..._model.penalty import Penalty
from ..._typing import Array
from .base import Preconditioner, Recipe

# The columns with most weight are factored, since one-hot groups and common words nearly cancel
# there. At first it is as many as cost a few passes; after dozens of passes, the most.
HEAVY_COLUMNS: Array = 2 ** np.arange(6, 11)
FEW_PASSES, MANY_PASSES = 6, 60
# A column's stored values are counted on one row in so many.
EVERY = 16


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
            step[:, self.heavy] = self.factor.solve_each(slopes[:, self.heavy])
        return self.centred.params(step, gradient[:, -1] / self.centred.weight)


class FixedRecipe(Recipe):
    """Without ``scales``, all columns are scaled alike, which keeps a solution of minimum norm."""

    def __init__(
        self, source: Source, centred: Centred, scales: bool, heavy: Array, price: float
    ) -> None:
        self.source, self.centred, self.scales = source, centred, scales
        self.heavy, self.price = np.sort(heavy), price
        self.solve_cost = source.n_scores * (source.width + costs.triangular_solves(len(heavy)))
        self._last: tuple[Array, Fixed] | None = None

    def cost(self, loss: float | None) -> float:
        """Once it is built, there is nothing to refresh."""
        return self.price if self._last is None else np.inf

    def collector(self, previous: Preconditioner | None) -> Collector:
        return lambda block, errors: None

    @cached_property
    def _gram(self) -> Array:
        return Centred(Moments.of(narrowed(self.source, self.heavy)), self.source.intercept).gram()

    def build(self, collected: Any, penalty: Penalty) -> Fixed:
        centred, ridge = self.centred, penalty.ridge[: self.source.n_features]
        if self._last is None or not np.array_equal(self._last[0], ridge):
            diagonal = centred.squares + ridge
            if not self.scales:
                diagonal[:] = np.median(diagonal[centred.varies])
            factor = DampedCholesky(self._gram, ridge[self.heavy]) if len(self.heavy) else None
            self._last = ridge, Fixed(centred, diagonal, self.heavy, factor)
        return self._last[1]


def fixed_recipes(source: Source, centred: Centred, needs_shortest: bool) -> list[Recipe]:
    """For a solution of minimum norm, columns are scaled only to recover from a stall."""
    recipe = partial(FixedRecipe, source, centred)
    if needs_shortest:
        return [recipe(scales, np.arange(0), np.inf) for scales in (False, True)]
    count = min(HEAVY_COLUMNS[-1], source.n_features)
    heavy = np.argpartition(-centred.squares, count - 1)[:count]
    heavy = heavy[np.argsort(-centred.squares[heavy])]
    prices = _prices(source, heavy)
    first = HEAVY_COLUMNS[prices <= FEW_PASSES * source.pass_cost].max(initial=0)
    recipes: list[Recipe] = [recipe(True, heavy[:first], np.inf)]
    if first < count:
        recipes.append(recipe(True, heavy, MANY_PASSES * source.pass_cost + prices[-1]))
    return recipes


def _prices(source: Source, heavy: Array) -> Array:
    """Of factoring each number of `HEAVY_COLUMNS`."""
    row_costs = np.array([costs.dense_gram(count) for count in HEAVY_COLUMNS])
    if source.is_sparse:

        def count(block: Block) -> Array:
            some = block.take(slice(0, block.n_rows // EVERY + 1)).map_values(np.sign)
            return some.gram_diagonal(np.full((1, some.n_rows), block.n_rows / some.n_rows))[0]

        stored = np.cumsum(source.sum(count)[heavy]).take(HEAVY_COLUMNS - 1, mode="clip")
        row_costs = np.minimum(row_costs, list(map(costs.sparse_gram, stored / source.n_rows)))
    return source.n_rows * row_costs + list(map(costs.cholesky, HEAVY_COLUMNS))
