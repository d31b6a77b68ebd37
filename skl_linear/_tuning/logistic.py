"""Logistic candidates: where to place them, and their fits and scores on each fold."""

import copy
from collections.abc import Generator
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from .._callbacks import Task
from .._data import threads
from .._data.source import Source
from .._solvers.logistic.path import Path
from .._solvers.preconditioners.base import Preconditioner
from .._typing import Array
from .._validation.penalty import PenaltyTerms
from .defaults import automatic_trials, with_optimum
from .grids import Scale, Span
from .judge import Candidate, Judge

# With passes cheaper than this, folds on threads would only wait for the interpreter.
THREADED_COST = 300_000.0
# A rough path finds where an L1 grid should end. It takes steps of so many decades, at this
# tolerance, on enough folds to hold out so many rows, up to a limit.
ROUGH_STEP, ROUGH_TOL, ROUGH_ROWS, MOST_ROUGH_FOLDS = 0.25, 1e-2, 2000, 10
# It has turned after so many steps that do not lower the least held-out loss by this share.
PATIENCE, GAIN = 2, 1e-4


class Fold(NamedTuple):
    """As in `folds.Tried`, but each array starts with the axes ``(n_l1_ratios, n_cs)``."""

    scores: Array
    paths: Array
    n_iter: Array
    converged: Array


class Search:
    def __init__(
        self,
        terms: PenaltyTerms,
        judge: Judge,
        splits: list[tuple[Array, Array]],
        limits: tuple[float, int],
    ) -> None:
        self.terms, self.judge, self.splits, self.limits = terms, judge, splits, limits
        #: A model and a preconditioner from all the rows, at which each fold's path begins.
        self.first: tuple[Array, Array] | None = None
        self.previous: Preconditioner | None = None

    def span(self, scale: Scale, ratios: Array, count: int) -> Span:
        """For a ridge, round the automatic choice. With L1, from no model to past the best."""
        lassos = ratios[ratios > 0]
        ends = {lassos.min(), lassos.max()} if len(lassos) else set()
        spans = [self._to_turn(scale, ratio) for ratio in ends]
        if ratios.all():
            return Span.covering(spans)
        terms, columns = self.terms, scale.columns
        trials, exponent, _ = automatic_trials(terms, columns, terms.factors, self.limits[1])
        centre = trials.unit * 10.0**exponent
        if spans:  # L1 fits are slowest at weak penalties, so the ridge gets little room.
            return Span.covering([*spans, Span.around(centre, 2)])
        span = Span.around(centre, count)
        if trials.original is columns.source and trials.descent:
            start = trials.start(np.log10(span.strongest / trials.unit))
            self.first = columns.source.unshift(start)
            self.previous = None if trials.space else trials.descent.previous
        return span

    def _to_turn(self, scale: Scale, ratio: float) -> Span:
        data, (strongest, weakest) = self.terms.data, scale.limits(ratio)
        decades = np.arange(0, np.log10(strongest / weakest) + ROUGH_STEP, ROUGH_STEP)
        strengths = strongest / 10**decades
        Cs, limits = 1 / (strengths * data.weight_scale), (ROUGH_TOL, self.limits[1])
        n_folds = 1 + np.searchsorted(np.cumsum([len(test) for _, test in self.splits]), ROUGH_ROWS)
        least, idle = np.inf, 0
        with ExitStack() as stack:
            folds = []
            for train, test in self.splits[: min(int(n_folds), MOST_ROUGH_FOLDS)]:
                fits = stack.enter_context(closing(self._fits(train, Cs, [ratio], limits)))
                folds.append((data.solvers_X[test], test, fits))
            for strength in strengths:
                loss = -sum(
                    self.judge.tie_score(X, test, Candidate(next(fits)[1], {}))
                    for X, test, fits in folds
                )
                idle = 0 if loss < (1 - GAIN) * least else idle + 1
                least = min(least, loss)
                if idle >= PATIENCE and scale.admits_all(strength * ratio):
                    break
        return Span(strongest, strength)

    def run_all(
        self, Cs: Array, ratios: Array, whole: Source, n_jobs: Any, task: Task | None
    ) -> Fold:
        """Every fold, along a new first axis."""
        splits, count = self.splits, len(ratios) * len(Cs)
        folds = task and task.subtask("folds", max_subtasks=len(splits))
        tasks = (folds and folds.subtask("fold", max_subtasks=count) for _ in splits)
        is_middling = THREADED_COST < whole.pass_cost and whole.can_gather(threads.n_threads())
        if n_jobs is None and is_middling and self.judge.scorer is None and task is None:
            # A thread for each fold also overlaps the work between passes.
            found = threads.run(lambda at: self.run(*splits[at], Cs, ratios, None), len(splits))
        else:
            run = delayed(self.run)
            found = Parallel(n_jobs)(run(*split, Cs, ratios, next(tasks)) for split in splits)
        if folds:
            folds.end()
        self.first = self.previous = None
        return Fold(*map(np.array, zip(*found, strict=True)))

    def run(self, train: Array, test: Array, Cs: Array, ratios: Array, task: Task | None) -> Fold:
        """Fit and score each candidate on one fold. Any that a callback cuts off are left NaN."""
        data, shape = self.terms.data, (len(ratios), len(Cs))
        held_out, n_rows = data.solvers_X[test], 1 if len(data.classes) == 2 else len(data.classes)
        paths = np.full((*shape, n_rows, held_out.shape[1] + 1), np.nan)
        fold = Fold(np.full((*shape, 2), np.nan), paths, np.zeros(shape, int), np.ones(shape, bool))
        with closing(self._fits(train, Cs, ratios, self.limits)) as fits:
            for at, model, n_iter, converged in fits:
                C, ratio = float(Cs[at[1]]), float(ratios[at[0]])
                candidate = Candidate(model, {"C": C, "C_": C, "l1_ratio": ratio})
                fold.scores[at] = self.judge.score(held_out, test, candidate)
                fold.paths[at] = np.column_stack(model)
                fold.n_iter[at], fold.converged[at] = n_iter, converged
                if task and self.judge.report(task, test, candidate):
                    break
        if task:
            task.end()
        return fold

    def _fits(
        self, train: Array, Cs: Array, ratios: Any, limits: tuple[float, int]
    ) -> Generator[Any, None, None]:
        """From the strongest penalty down."""
        order, terms = np.argsort(Cs), copy.copy(self.terms)
        data = terms.data = terms.data.subset(train)
        if lone := data.lone_class_model(warn=False):
            model = data.on_used(lone[0]), lone[1]
            yield from ((at, model, 1, True) for at in np.ndindex(len(ratios), len(order)))
            return
        with data.source(terms.intercept, penalised=Cs.max() < np.inf) as source:
            source = source.for_many_fits()
            start = self.first and data.params(source, *self.first)
            for row, ratio in enumerate(ratios):
                path = Path(source, limits, start, None if start is None else self.previous)
                for column, C in zip(order, Cs[order], strict=True):
                    fit = path.solve(terms.penalty(C, ratio), -np.log10(C))
                    fit = with_optimum(terms, source, C, ratio, fit, limits).solution
                    model = data.narrow_model(source, fit.params)
                    yield (row, column), model, fit.n_iter, fit.converged
