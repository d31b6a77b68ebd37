"""The choices that decide how long a descent takes. None of them can change its answer.

Nobody knows in advance how hard a problem is, so preconditioners follow the ski-rental rule: start
with what is cheap, and buy a fresh or a stronger one once the iterations so far have cost as much,
unless the descent looks set to finish for less.
"""

import math

import numpy as np

from .._data import costs
from .._data.source import Source
from .preconditioners.base import Preconditioner, Recipe
from .preconditioners.diagonal import DiagonalRecipe
from .preconditioners.full import FullRecipe
from .preconditioners.kernel import KernelRecipe
from .preconditioners.per_class import PerClassRecipe
from .preconditioners.shared import SharedRecipe
from .state import State

# Up to these sizes a fit is Newton's method on all rows, and runs to nearly full precision.
SMALL_PARAMETERS, SMALL_ROWS = 200, 10_000
# Hardly any descent takes fewer iterations than this, from the start or from a new preconditioner.
FEW_ITERATIONS = 10.0
# A fresh preconditioner of the same kind still needs this many.
ITERATIONS_AFTER_REFRESH = 2.5
# A build is bought when the iterations before it have cost this share of it.
RENT = 0.7
# On a path most iterations are needed in any case, so they must cost this many builds.
PATH_RENT = 16
# The curvature has changed once the objective has fallen by this share.
CHANGED = 0.02
# With fewer classes, a matrix for each costs hardly more than one for all.
SHARED_FROM_CLASSES = 20
# float32 hides a decrement under this share of the objective plus the parameters' summed curvature.
SINGLE_RESOLUTION = 1e-10
# Classes are nearly apart below this share of the null model's loss.
APART = 0.2


def is_small(source: Source) -> bool:
    n_parameters = (source.n_classes - 1) * source.n_features
    return source.n_rows <= SMALL_ROWS and n_parameters <= SMALL_PARAMETERS


def is_tiny(source: Source, passes: int = 0) -> bool:
    """Whether the whole Hessian costs little more than the interpreter, and so many passes, do."""
    row_cost = source.gram_row_cost * math.comb(source.n_classes, 2)
    return (
        source.n_rows * row_cost + source.pass_cost
        < 2 * costs.ITERATION + passes * source.pass_cost
    )


def recipes_for(source: Source, is_smooth: bool) -> list[Recipe]:
    """The recipes that fit in memory, weakest first."""
    if is_small(source):
        return [(PerClassRecipe if source.n_scores == 1 else FullRecipe)(source, exact=True)]
    kernel = KernelRecipe(source)
    by_class = kernel if kernel.fits and is_smooth else PerClassRecipe(source)
    recipes: list[Recipe] = [DiagonalRecipe(source), by_class]
    if source.n_scores == 1 and by_class is kernel:
        recipes.append(PerClassRecipe(source))
    if source.n_scores > 1:
        recipes.append(FullRecipe(source))
        if is_smooth and by_class is not kernel and source.n_scores >= SHARED_FROM_CLASSES:
            recipes.insert(1, SharedRecipe(source))
    for recipe in recipes * (not is_smooth):
        recipe.solve_cost += recipe.factoring / 2  # Each step factors parts of the matrix.
    return [recipe for recipe in recipes if recipe.fits]


def iteration_cost(state: State, is_single: bool = False) -> float:
    source, is_smooth = state.objective.source, state.objective.penalty.is_smooth
    interpreter = costs.ITERATION if is_smooth else costs.BOUNDED_ITERATION
    vectors = 8 * source.n_scores * source.width + state.recipe.solve_cost
    return source.pass_cost - is_single * source.single_saving + interpreter + vectors


def first_level(state: State, loss: float | None) -> int:
    """``loss`` is as for `Recipe.cost`."""
    return _affordable(state, FEW_ITERATIONS * iteration_cost(state), 0.0, loss)


def next_build(state: State, iterations_left: float) -> tuple[int, float] | None:
    """The level and the damping of a build at the next point; None if the present one will do."""
    point, is_exact = state.point, state.preconditioner.is_exact
    if state.recovered_at and state.recipe.is_whole:
        return state.level, 1.0
    if is_exact and is_tiny(state.objective.source):
        return state.level, _damping(state)
    cost = iteration_cost(state, point.is_single)
    # Far from the optimum, the rate of Newton's method says nothing about what is left.
    if (is_exact and state.decrement > CHANGED * point.value) or state.recovered_at:
        iterations_left = math.inf
    to_save = (iterations_left - ITERATIONS_AFTER_REFRESH) * cost
    # Whatever its rate suggests, a descent may well go on for half as long again.
    budget = max(min((state.spent + cost) / RENT, to_save), (state.spent + cost) / 2)
    level = _affordable(state, budget, FEW_ITERATIONS, point.loss)
    budget = (state.spent_since_build + cost) / RENT
    if not (is_exact or has_changed(state, state.decrement)):
        # The curvature of rare rows may still have changed, but that is less likely.
        budget = state.spent_since_build - FEW_ITERATIONS * cost
    if level == state.level and state.recipe.cost(point.loss) > min(budget, to_save):
        return None
    return level, _damping(state)


def keeps_curvature(state: State) -> bool:
    """Whether a path's next fit should begin with the curvature of the last build."""
    return state.spent_since_build < PATH_RENT * state.recipe.cost(state.point.loss)


def has_changed(state: State, expected_gain: float = 0.0) -> bool:
    """Whether the curvature is much unlike that of the last build."""
    value = state.point.value
    return state.built_at.value - value + expected_gain > CHANGED * value


def _affordable(state: State, budget: float, n_solves: float, loss: float | None) -> int:
    for level in range(len(state.recipes) - 1, state.level, -1):
        recipe = state.recipes[level]
        if recipe.cost(loss) + n_solves * recipe.solve_cost <= budget:
            return level
    return state.level


def _damping(state: State) -> float:
    """A factor on the preconditioner's ridge, as in Levenberg and Marquardt's method.

    When classes are nearly apart, few rows bound a step. More ridge keeps it shorter than the
    parameters themselves.
    """
    point, source = state.point, state.objective.source
    term, may_damp = point.value - point.loss, source.n_rows > source.width and not is_small(source)
    if may_damp and term > 0 and point.loss < APART * source.null_loss:
        return min(1 + 3 * min(state.decrement, point.value) / term, 1e4)
    return 1.0


def begins_single(source: Source, previous: Preconditioner | None) -> bool:
    """Whether the first pass should be in float32. A cold start will have more such passes."""
    pays = source.single_cost < (5 if previous is None else 2) * source.single_saving
    return pays and (previous is None or previous.suits_single)


def goes_on_single(state: State, passes: float) -> bool:
    """Whether the next pass should be in float32, if that many more like it are expected."""
    source, point = state.objective.source, state.point
    if not source.single_cost < min(passes, FEW_ITERATIONS) * source.single_saving:
        return False
    # float32 leaves out the rows that are furthest on the right side, so count some loss for each.
    size = max(point.value, source.n_rows / 100)
    expected = state.decrement * state.rate
    if expected < math.sqrt(SINGLE_RESOLUTION) * size:
        size += np.vdot(state.preconditioner.diagonal, np.square(point.params)) / 10
    return expected > SINGLE_RESOLUTION * size and state.preconditioner.suits_single
