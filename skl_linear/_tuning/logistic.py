"""Every logistic candidate, fitted and scored on one fold."""

import copy
from collections.abc import Generator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from .._callbacks import Task
from .._data import threads
from .._data.source import Source
from .._solvers.logistic.path import solve_path
from .._typing import Array
from .._validation.penalty import PenaltyTerms
from .._validation.training import TrainingData
from .defaults import with_optimum
from .judge import Candidate, Judge

# With passes cheaper than this, folds on threads would only wait for the interpreter.
THREADED_COST = 300_000.0


class Fold(NamedTuple):
    """Each array starts with the axes ``(n_l1_ratios, n_cs)``."""

    #: The last axis holds the score, and the one that settles ties.
    scores: Array
    paths: Array
    n_iter: Array
    converged: Array


class Search(NamedTuple):
    terms: PenaltyTerms
    judge: Judge
    Cs: Array
    ratios: Array
    limits: tuple[float, int]

    def run_all(
        self, splits: list[tuple[Array, Array]], whole: Source, n_jobs: Any, task: Task | None
    ) -> list[Fold]:
        count = len(self.ratios) * len(self.Cs)
        folds = task and task.subtask("folds", max_subtasks=len(splits))
        tasks = (folds and folds.subtask("fold", max_subtasks=count) for _ in splits)
        is_middling = THREADED_COST < whole.pass_cost and whole.can_gather(threads.n_threads())
        if n_jobs is None and is_middling and self.judge.scorer is None and task is None:
            # A thread for each fold also overlaps the work between passes.
            return threads.run(lambda index: self.run(*splits[index], None), len(splits))
        found = Parallel(n_jobs=n_jobs)(delayed(self.run)(*split, next(tasks)) for split in splits)
        if folds:
            folds.end()
        return found

    def run(self, train: Array, test: Array, task: Task | None) -> Fold:
        """Fit and score each candidate on one fold. Any that a callback cuts off are left NaN."""
        data, held_out = self.terms.data.subset(train), self.terms.data.X[test]
        shape = len(self.ratios), len(self.Cs)
        n_rows = 1 if len(data.classes) == 2 else len(data.classes)
        paths = np.full((*shape, n_rows, data.n_features + 1), np.nan)
        fold = Fold(np.full((*shape, 2), np.nan), paths, np.zeros(shape, int), np.ones(shape, bool))
        with closing(self._fits(data)) as fits:
            for at, model, n_iter, converged in fits:
                C, ratio = float(self.Cs[at[1]]), float(self.ratios[at[0]])
                candidate = Candidate(model, {"C": C, "C_": C, "l1_ratio": ratio})
                fold.scores[at] = self.judge.score(held_out, test, candidate)
                fold.paths[at] = np.column_stack(model)
                fold.n_iter[at], fold.converged[at] = n_iter, converged
                if task and self.judge.report(task, held_out, test, candidate):
                    break
        if task:
            task.end()
        return fold

    def _fits(self, data: TrainingData) -> Generator[Any, None, None]:
        order, terms = np.argsort(self.Cs), copy.copy(self.terms)
        terms.data = data
        if model := data.lone_class_model(warn=False):
            yield from ((at, model, 1, True) for at in np.ndindex(len(self.ratios), len(order)))
            return
        with data.source(self.terms.intercept, penalised=self.Cs.max() < np.inf) as source:
            for row, ratio in enumerate(self.ratios):
                penalties = [self.terms.penalty(C, ratio) for C in self.Cs[order]]
                fits = solve_path(source, penalties, *self.limits)
                for column, fit in zip(order, fits, strict=True):
                    fit = with_optimum(
                        terms, source, self.Cs[column], ratio, fit, self.limits
                    ).solution
                    yield (row, column), data.model(source, fit.params), fit.n_iter, fit.converged
