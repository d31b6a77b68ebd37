"""Solvers ask for each pass over the rows, so that those of several folds can share one."""

from collections.abc import Generator
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from .._data.block import Block
from .._data.fold import FoldSource
from .._model.objective import Collector, Objective, Point
from .._typing import Array

Found = TypeVar("Found")


class Pass(NamedTuple):
    """A call of `Objective.evaluate`."""

    objective: Objective
    params: Array
    collect: Collector | None = None
    single: bool = False
    ceiling: float = np.inf


#: A solver under way. It yields each pass that it needs, is sent the point, and returns its result.
Steps = Generator[Pass, Point, Found]


def alone(steps: Steps[Found]) -> Found:
    try:
        asked = next(steps)
        while True:
            asked = steps.send(asked.objective.evaluate(*asked[1:]))
    except StopIteration as end:
        return end.value


def together(solvers: list[Steps[Found]]) -> list[Found]:
    """Run solvers, each on a `FoldSource` of one whole. Those in one precision share a pass."""
    found: dict[int, Found] = {}
    waiting: dict[int, Pass] = {}
    answers: dict[int, Any] = dict.fromkeys(range(len(solvers)))
    while True:
        for index, point in answers.items():
            try:
                waiting[index] = solvers[index].send(point)
            except StopIteration as end:
                found[index] = end.value
        if not waiting:
            return [found[index] for index in range(len(solvers))]
        # Fits end in float64, so those that are there already wait for the others.
        single = any(asked.single for asked in waiting.values())
        ready = [index for index, asked in waiting.items() if asked.single == single]
        answers = dict(zip(ready, _shared([waiting.pop(index) for index in ready]), strict=True))


def _shared(passes: list[Pass]) -> list[Point]:
    """X is read once, for a product with many right-hand sides and one with its transpose."""
    folds = [cast(FoldSource, p.objective.source) for p in passes]
    folds = [fold.single for fold in folds] if passes[0].single else folds
    parts = [p.objective.in_parts(*p[1:]) for p in passes]
    params, count = np.concatenate([p.params for p in passes]), len(passes)

    def visit(block: Block) -> tuple[Array, tuple[Any, ...]]:
        each = zip(parts, folds, np.split(block.matvec(params), count), strict=True)
        found = [of_scores(fold.view(block), scores) for (of_scores, _), fold, scores in each]
        residuals, sums = zip(*found, strict=True)
        return block.rmatvec(np.concatenate(residuals)), sums

    gradients, sums = folds[0].whole_source.sum(visit, large=any(p.collect for p in passes))
    each = zip(parts, np.split(gradients, count), sums, strict=True)
    return [to_point(gradient, total) for (_, to_point), gradient, total in each]
