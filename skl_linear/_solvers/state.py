"""Everything that a descent knows and that changes as it runs."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from .._model.objective import Objective, Point
from .memory import Memory
from .preconditioners.base import Preconditioner, Recipe

FASTEST_RATE, SLOWEST_RATE = 1e-12, 0.93


class Best(NamedTuple):
    """Each precision has its own least value, since float32 may round below the true minimum."""

    value: float = math.inf
    single_value: float = math.inf
    decrement: float = math.inf


@dataclass(eq=False)
class State:
    #: The ways to build a preconditioner, weakest first, and the position of the one in use.
    recipes: list[Recipe]
    memory: Memory
    level: int = 0
    #: The cost (see `costs`) of the iterations so far, and of those since the last build.
    spent: float = 0.0
    spent_since_build: float = 0.0

    objective: Objective = field(init=False)
    point: Point = field(init=False)
    preconditioner: Preconditioner = field(init=False)
    built_at: Point = field(init=False)
    #: The gain that the quadratic model predicted at each iteration: half the Newton decrement
    #: squared.
    decrements: list[float] = field(init=False)
    decrement: float = field(init=False)
    #: The ratio of the last decrement to the one before; and that of the last few.
    rate: float = field(init=False)
    steady_rate: float = field(init=False)
    may_use_single: bool = field(init=False)
    #: The iterations since the objective last fell or the decrement last halved.
    idle: int = field(init=False)
    best: Best = field(init=False)
    #: The best at the last recovery, if there has been one.
    recovered_at: Best | None = field(init=False)

    def begin(self, objective: Objective, may_use_single: bool) -> None:
        """What was learned of the rows stays; what was learned of the last objective goes."""
        self.objective, self.may_use_single, self.decrements = objective, may_use_single, []
        self.idle, self.best, self.recovered_at = 0, Best(), None

    def spend(self, cost: float) -> None:
        self.spent += cost
        self.spent_since_build += cost

    def record(self, decrement: float) -> None:
        self.decrements.append(decrement)
        self.decrement = decrement
        self.rate, self.steady_rate = self._rate_over(1), self._rate_over(3)
        value, (double, single, least) = self.point.value, self.best
        if self.point.is_single:
            has_fallen, single = value < (1 - 1e-5) * single, min(value, single)
        else:
            has_fallen, double = value < (1 - 1e-12) * double, min(value, double)
        self.idle += 1
        if has_fallen or decrement < least / 2:
            self.idle, self.best = 0, Best(double, single, decrement)

    @property
    def recipe(self) -> Recipe:
        return self.recipes[self.level]

    @property
    def is_newton(self) -> bool:
        """Whether the step from here is Newton's."""
        is_fresh = self.built_at is self.point and not (
            self.preconditioner.is_single or self.memory.order
        )
        return is_fresh and self.preconditioner.is_exact and self.objective.penalty.is_smooth

    def _rate_over(self, window: int) -> float:
        window = min(window, len(self.decrements) - 1)
        if window and self.decrements[-1 - window] > 0:
            rate = (self.decrement / self.decrements[-1 - window]) ** (1 / window)
            return min(max(rate, FASTEST_RATE), SLOWEST_RATE)
        # Newton's method gains more the nearer it starts.
        nearness = math.sqrt(self.decrement / self.point.value) if self.point.value else 0.0
        return min(max(nearness, 1e-3), 0.5) if self.preconditioner.is_whole else 0.5

    def iterations_to(self, decrement: float) -> float:
        """How many more it should take to get there."""
        rate = min(self.rate, self.steady_rate)
        return math.log(max(self.decrement / max(decrement, 1e-300), 1.0)) / -math.log(rate)
