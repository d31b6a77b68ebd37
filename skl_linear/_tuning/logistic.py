"""Every logistic candidate, fitted and scored on each fold."""

import copy
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from .._callbacks import Task
from .._data import threads
from .._data.fold import FoldSource, pays_to_share
from .._data.products import runs_of
from .._data.source import Source
from .._solvers.logistic.path import Path
from .._solvers.logistic.working_set import suits_working_set
from .._solvers.passes import Steps, alone, together
from .._solvers.preconditioners.base import Preconditioner
from .._typing import Array
from .._validation.penalty import PenaltyTerms
from .defaults import with_optimum
from .judge import Candidate, Judge

# With passes cheaper than this, folds on threads would only wait for the interpreter.
THREADED_COST = 300_000.0
# At most so many folds share their passes.
MOST_TOGETHER = 10


class Fit(NamedTuple):
    #: The positions of its ``l1_ratio`` and its ``C``.
    at: tuple[int, ...]
    model: tuple[Array, Array]
    n_iter: int
    converged: bool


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

    def run_all(
        self, Cs: Array, ratios: Array, whole: Source, n_jobs: Any, task: Task | None
    ) -> Fold:
        """Every fold, along a new first axis."""
        splits, count = self.splits, len(ratios) * len(Cs)
        folds = task and task.subtask("folds", max_subtasks=len(splits))
        tasks = (folds and folds.subtask("fold", max_subtasks=count) for _ in splits)
        is_middling = THREADED_COST < whole.pass_cost and whole.can_gather(threads.n_threads())
        if task is None and (rows := self._to_share(Cs, ratios, whole)):
            runs = runs_of(len(splits), MOST_TOGETHER)
            found = [fold for run in runs for fold in self._together(splits[run], Cs, ratios, rows)]
        elif n_jobs is None and is_middling and self.judge.scorer is None and task is None:
            # A thread for each fold also overlaps the work between passes.
            found = threads.run(lambda at: self.run(*splits[at], Cs, ratios, None), len(splits))
        else:
            run = delayed(self.run)
            found = Parallel(n_jobs)(run(*split, Cs, ratios, next(tasks)) for split in splits)
        if folds:
            folds.end()
        self.first = self.previous = None
        return Fold(*map(np.array, zip(*found, strict=True)))

    def _to_share(self, Cs: Array, ratios: Array, whole: Source) -> Source | None:
        """The rows, if the folds can be weights on them, and would then be quicker."""
        penalty, data = self.terms.penalty(Cs.max(), ratios.max()), self.terms.data
        share = float(np.mean([len(train) for train, _ in self.splits])) / len(data.codes)
        if (
            not pays_to_share(whole, min(len(self.splits), MOST_TOGETHER), share)
            or penalty.unpenalised[: whole.n_features].any()
            or suits_working_set(whole, penalty)
            or any(len(data.subset(train).present) < whole.n_classes for train, _ in self.splits)
        ):
            return None
        whole = whole.for_many_fits()
        return None if whole.is_sparse else whole

    def _together(
        self, splits: list[tuple[Array, Array]], Cs: Array, ratios: Array, whole: Source
    ) -> list[Fold]:
        data = self.terms.data
        used = slice(None) if data.chosen is None else data.chosen
        counts = (np.bincount(train, minlength=len(data.codes))[used] for train, _ in splits)
        paths = [
            self._path(self.terms, FoldSource(whole, each), Cs, ratios, self.limits)
            for each in counts
        ]
        by_fold = zip(*(together(list(each)) for each in zip(*paths, strict=True)), strict=True)
        pairs = zip(by_fold, splits, strict=True)
        return [self._scored(fits, test, Cs, ratios, None) for fits, (_, test) in pairs]

    def run(self, train: Array, test: Array, Cs: Array, ratios: Array, task: Task | None) -> Fold:
        with closing(self.fits(train, Cs, ratios, self.limits)) as fits:
            return self._scored(fits, test, Cs, ratios, task)

    def _scored(
        self, fits: Iterable[Fit], test: Array, Cs: Array, ratios: Array, task: Task | None
    ) -> Fold:
        """Any candidates that a callback cuts off are left NaN."""
        data, shape = self.terms.data, (len(ratios), len(Cs))
        held_out, n_rows = data.solvers_X[test], 1 if len(data.classes) == 2 else len(data.classes)
        paths = np.full((*shape, n_rows, held_out.shape[1] + 1), np.nan)
        fold = Fold(np.full((*shape, 2), np.nan), paths, np.zeros(shape, int), np.ones(shape, bool))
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

    def fits(
        self, train: Array, Cs: Array, ratios: Any, limits: tuple[float, int]
    ) -> Generator[Fit, None, None]:
        """On a copy of the fold's rows."""
        terms = copy.copy(self.terms)
        data = terms.data = terms.data.subset(train)
        if lone := data.lone_class_model(warn=False):
            model = data.on_used(lone[0]), lone[1]
            yield from (Fit(at, model, 1, True) for at in np.ndindex(len(ratios), len(Cs)))
            return
        with data.source(terms.intercept, penalised=Cs.max() < np.inf) as source:
            yield from map(alone, self._path(terms, source.for_many_fits(), Cs, ratios, limits))

    def _path(
        self, terms: PenaltyTerms, source: Source, Cs: Array, ratios: Any, limits: tuple[float, int]
    ) -> Iterator[Steps[Fit]]:
        """From the strongest penalty down. Each fit must be run before the next."""

        def fit(path: Path, at: tuple[int, int]) -> Steps[Fit]:
            C, ratio = Cs[at[1]], ratios[at[0]]
            found = yield from path.steps(terms.penalty(C, ratio), -np.log10(C))
            found = with_optimum(terms, source, C, ratio, found, limits).solution
            model = terms.data.narrow_model(source, found.params)
            return Fit(at, model, found.n_iter, found.converged)

        start = self.first and terms.data.params(source, *self.first)
        for row in range(len(ratios)):
            path = Path(source, limits, start, None if start is None else self.previous)
            yield from (fit(path, (row, column)) for column in np.argsort(Cs))
