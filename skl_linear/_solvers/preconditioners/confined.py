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
    """Newton's step among those that leave each ``vdot(contrast, params)`` as it is."""

    def __init__(self, whole: Preconditioner, contrasts: Array) -> None:
        self.whole, self.contrasts = whole, contrasts.reshape(len(contrasts), -1)
        self.diagonal, self.is_exact = whole.diagonal, whole.is_exact
        along = np.array([whole.solve(contrast).ravel() for contrast in contrasts])
        #: The cheapest way to raise each contrast by 1, and no other.
        self.along = np.linalg.solve(along @ self.contrasts.T, along)

    def solve(self, gradient: Array) -> Array:
        held = (self.along @ gradient.ravel()) @ self.contrasts
        step = self.whole.solve(gradient - held.reshape(gradient.shape))
        return step - ((self.contrasts @ step.ravel()) @ self.along).reshape(step.shape)


class Whole(Recipe):
    """In float64, from all the rows; and `Confined`, if there are ``contrasts``."""

    def __init__(self, objective: Objective, contrasts: Array | None = None) -> None:
        source = objective.source
        self.recipe = (PerClassRecipe if source.n_scores == 1 else FullRecipe)(source, exact=True)
        self.solve_cost, self.contrasts = self.recipe.solve_cost, contrasts
        # What Firth's objective collects is only part of its Hessian, which L-BFGS must correct.
        self.is_exact = type(objective) is Objective

    def cost(self, loss: float | None) -> float:
        return self.recipe.cost(loss)

    def collector(self, previous: Preconditioner | None) -> Collector:
        return self.recipe.collector(None)

    def build(self, collected: Any, penalty: Penalty) -> Preconditioner:
        built = self.recipe.build(collected, penalty)
        built.is_exact = self.is_exact
        return built if self.contrasts is None else Confined(built, self.contrasts)
