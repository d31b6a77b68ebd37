import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV

from skl_linear import (
    CEELogisticClassifier,
    CEELogisticClassifierCV,
    LeastSquaresOneOfKClassifier,
    LeastSquaresOneOfKClassifierCV,
)

from .problems import overlapping

callback = pytest.importorskip("sklearn.callback")
X, Y = overlapping(460, 150, density=0.5)
X = pd.DataFrame(X).add_prefix("x")


class StopAfter:
    def __init__(self, name, count):
        self.name, self.count, self.models = name, count, []

    def setup(self, estimator, context):
        self.models.clear()

    def teardown(self, estimator, context):
        pass

    def on_fit_task_begin(self, estimator, context):
        pass

    def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
        if context.task_name != self.name:
            return False
        self.models.append(fitted_estimator)
        return context.task_id + 1 >= self.count


@pytest.mark.parametrize(
    "model",
    [
        CEELogisticClassifier(1.0),
        CEELogisticClassifier(0.2, l1_ratio=1),
        CEELogisticClassifier(firth=True),
    ],
)
def test_a_monitor_sees_each_iteration_and_changes_nothing(model):
    monitor = callback.ScoringMonitor(scoring="neg_log_loss")
    watched = clone(model).set_callbacks(monitor).fit(X, Y)
    assert_array_equal(watched.coef_, clone(model).fit(X, Y).coef_)
    scores = [row["neg_log_loss"] for row in monitor.get_logs().data]
    assert len(scores) > 3
    assert min(abs(score + log_loss(Y, watched.predict_proba(X))) for score in scores) < 1e-12


@pytest.mark.parametrize("form", [np.asarray, da.from_array])
def test_early_stopping_keeps_that_iteration_without_a_warning(form):
    stopper = StopAfter("iteration", 2)
    model = CEELogisticClassifier(1.0).set_callbacks(stopper).fit(form(X.to_numpy()), Y)
    assert model.n_iter_[0] == len(stopper.models) == 2
    assert_array_equal(model.coef_, stopper.models[-1].coef_)


def test_a_path_can_be_cut_short():
    stopper = StopAfter("candidate", 2)
    model = CEELogisticClassifierCV([0.01, 0.1, 1, 10], cv=3).set_callbacks(stopper).fit(X, Y)
    assert_array_equal(np.isnan(model.scores_), [[[False, False, True, True]]] * 3)
    assert model.C_ in (0.01, 0.1)
    model = LeastSquaresOneOfKClassifierCV(3, cv=4).set_callbacks(StopAfter("fold", 2)).fit(X, Y)
    assert model.scores_.shape == (2, 3)


def test_a_stopped_search_does_not_move_its_grid():
    """The score falls with the penalty, so the choice is always at an end."""
    stop = StopAfter("fold", 1)
    search = LeastSquaresOneOfKClassifierCV(3, cv=4, scoring=lambda model, *_: -model.alpha)
    search.set_callbacks(stop).fit(X, Y)
    assert len(stop.models) == 1


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_a_monitor_sees_each_candidates_held_out_score(n_jobs):
    monitor = callback.ScoringMonitor(scoring="neg_log_loss")
    model = CEELogisticClassifierCV(3, cv=3, n_jobs=n_jobs).set_callbacks(monitor).fit(X, Y)
    seen = [
        row["neg_log_loss"] for row in monitor.get_logs().data if row["task_name"] == "candidate"
    ]
    assert_allclose(sorted(seen), np.sort(model.scores_, None), rtol=1e-3)


@pytest.mark.parametrize(
    "model",
    [
        CEELogisticClassifier(1.0),
        CEELogisticClassifierCV(3),
        LeastSquaresOneOfKClassifier(),
        LeastSquaresOneOfKClassifierCV(3, cv=3),
        GridSearchCV(CEELogisticClassifier(), {"C": [0.1, 1]}, cv=2),
    ],
)
def test_a_progress_bar_runs_to_the_end(model, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    clone(model).set_callbacks(callback.ProgressBar()).fit(X, Y)
    assert "100%" in capsys.readouterr().out
