"""Which preconditioner to build, and when.

Nobody knows in advance how hard a problem is, so this is the ski-rental rule: start with what is
cheap, and buy a fresh or a stronger preconditioner once the iterations so far have cost as much,
unless the descent looks set to finish for less.
"""

import numpy as np

from ..._data import costs
from ..._data.source import Source
from .base import Recipe
from .diagonal import DiagonalRecipe
from .full import FullRecipe
from .kernel import KernelRecipe
from .per_class import PerClassRecipe
from .shared import SharedRecipe

# Up to these sizes a fit is Newton's method on all rows, and runs to nearly full precision.
SMALL_PARAMETERS = 200
SMALL_ROWS = 10_000
# The first preconditioner may cost this many iterations: hardly any fit ends sooner.
FIRST_BUDGET = 10.0
# A build is bought when the iterations before it have cost this share of it.
REFRESH_SHARE = 0.7
# Even with the total loss unchanged, the curvature of rare rows may not be, so a slow descent buys
# one this many iterations after it has paid for it.
UNCHANGED_ITERATIONS = 12
# The iterations that remain even after a refresh, and that pay for the solves of a stronger one.
ITERATIONS_AFTER_REFRESH = 2.5
ITERATIONS_AFTER_UPGRADE = 8.0
# A step under an L1 penalty or bounds factors parts of the matrix, for this share of its cost.
RESTRICTED_SHARE = 0.5
# Whatever its rate suggests, a descent is expected to go on for this share of its cost so far.
LINGERING = 0.5
# After so many iterations at one penalty, the strongest is bought at any price, in time for the
# default `max_iter`.
LAST_RESORT = 900
# With fewer classes, a matrix for each costs hardly more than one for all.
SHARED_FROM_CLASSES = 20


def has_few_parameters(source: Source) -> bool:
    return (source.n_classes - 1) * source.n_features <= SMALL_PARAMETERS


def is_small(source: Source) -> bool:
    return source.n_rows <= SMALL_ROWS and has_few_parameters(source)


def recipes_for(source: Source, is_smooth: bool) -> list[Recipe]:
    """The recipes that fit in memory, weakest first."""
    if is_small(source):
        return [(PerClassRecipe if source.n_scores == 1 else FullRecipe)(source, exact=True)]
    kernel = KernelRecipe(source)
    by_class = kernel if kernel.fits and is_smooth else PerClassRecipe(source)
    recipes: list[Recipe] = [DiagonalRecipe(source), by_class]
    if source.n_scores > 1:
        recipes.append(FullRecipe(source))
        if is_smooth and by_class is not kernel and source.n_scores >= SHARED_FROM_CLASSES:
            recipes.insert(1, SharedRecipe(source))
    for recipe in recipes * (not is_smooth):
        recipe.solve_cost += RESTRICTED_SHARE * recipe.factoring
    return [recipe for recipe in recipes if recipe.fits]


class Schedule:
    def __init__(
        self,
        source: Source,
        recipes: list[Recipe],
        can_sample: bool,
        is_level: bool,
        is_smooth: bool,
    ) -> None:
        self.recipes = recipes
        interpreter = costs.ITERATION if is_smooth else costs.BOUNDED_ITERATION
        self.pass_cost = source.pass_cost + interpreter + 8 * source.n_scores * source.width
        self.single_saving = source.single_saving
        self.level, self._is_single = 0, False
        self.spent = self.spent_since_build = 0.0
        self.iterations_at_penalty = 0
        if can_sample or is_level or source.n_scores == 1:
            self._upgrade(FIRST_BUDGET * self.pass_cost, 0.0, np.inf if can_sample else None)

    @property
    def recipe(self) -> Recipe:
        return self.recipes[self.level]

    @property
    def iteration_cost(self) -> float:
        return self.pass_cost - self._is_single * self.single_saving + self.recipe.solve_cost

    def count_iteration(self, is_single: bool) -> None:
        self._is_single = is_single
        self.iterations_at_penalty += 1
        self.spent += self.iteration_cost
        self.spent_since_build += self.iteration_cost

    def count_build(self) -> None:
        self.spent_since_build = 0.0

    def is_due(self, iterations_left: float, curvature_changed: bool, loss: float) -> bool:
        """Whether to build at the next point; `recipe` then says what."""
        iteration_cost = self.iteration_cost
        to_save = (iterations_left - ITERATIONS_AFTER_REFRESH) * iteration_cost
        budget = max(min(self.spent / REFRESH_SHARE, to_save), LINGERING * self.spent)
        if self.iterations_at_penalty >= LAST_RESORT:
            budget = np.inf
        if self._upgrade(budget, ITERATIONS_AFTER_UPGRADE, loss):
            return True
        budget = self.spent_since_build / REFRESH_SHARE
        if not curvature_changed:
            budget = self.spent_since_build - UNCHANGED_ITERATIONS * iteration_cost
        return self.recipe.cost(loss) <= min(budget, to_save)

    def _upgrade(self, budget: float, n_solves: float, loss: float | None) -> bool:
        for level in range(len(self.recipes) - 1, self.level, -1):
            if self.recipes[level].cost(loss) + n_solves * self.recipes[level].solve_cost <= budget:
                self.level = level
                return True
        return False
