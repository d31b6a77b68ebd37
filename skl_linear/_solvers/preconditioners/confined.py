"""The whole Hessian of an unpenalised objective, for Firth's fit and for profile likelihoods."""

from typing import Any

import numpy as np

from ..._model.objective import Collector, Objective
from ..._model.penalty import Penalty
from ..._typing import Array
from .base import Preconditioner, Recipe
from .full import FullRecipe
from .per_class import PerClassRecipe


class Confined(Preconditioner):
    """Newton's step among those that leave ``vdot(contrast, params)`` as it is."""

    def __init__(self, whole: Preconditioner, contrast: Array) -> None:
        self.whole, self.contrast = whole, contrast
        self.diagonal, self.is_exact = whole.diagonal, whole.is_exact
        along = whole.solve(contrast)
        #: The cheapest way to raise the contrast by 1.
        self.along = along / np.vdot(contrast, along)

    def solve(self, gradient: Array) -> Array:
        step = self.whole.solve(gradient - np.vdot(gradient, self.along) * self.contrast)
        return step - np.vdot(self.contrast, step) * self.along


class Whole(Recipe):
    """In float64, from all the rows; and `Confined`, if there is a ``contrast``."""

    def __init__(self, objective: Objective, contrast: Array | None = None) -> None:
        source = objective.source
        self.recipe = (PerClassRecipe if source.n_scores == 1 else FullRecipe)(source, exact=True)
        self.solve_cost, self.contrast = self.recipe.solve_cost, contrast
        # What Firth's objective collects is only part of its Hessian, which L-BFGS must correct.
        self.is_exact = type(objective) is Objective

    def cost(self, loss: float | None) -> float:
        return self.recipe.cost(loss)

    def collector(self, previous: Preconditioner | None) -> Collector:
        return self.recipe.collector(None)

    def build(self, collected: Any, penalty: Penalty) -> Preconditioner:
        built = self.recipe.build(collected, penalty)
        built.is_exact = self.is_exact
        return built if self.contrast is None else Confined(built, self.contrast)
