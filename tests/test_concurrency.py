import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from joblib import Parallel, delayed
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

from skl_linear import CEELogisticClassifier
from skl_linear._data import threads
from skl_linear._data.dense import DenseBlock

from .problems import both_estimators, overlapping

X, Y = overlapping(150_000, 40)


def limits():
    return [library["num_threads"] for library in threadpool_info()]


def coefficients(estimator):
    return estimator().fit(X, Y).coef_


@pytest.fixture(autouse=True)
def two_threads():
    """Set from a thread that then ends, so that no live thread has a claim on the limit."""

    def set_limit(count):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(threadpool_limits, count, "blas").result()

    set_limit(2)
    yield
    set_limit(1)


@both_estimators
def test_concurrent_fits_agree_and_restore_the_thread_limits(estimator):
    before, expected = limits(), coefficients(estimator)
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(coefficients, [estimator] * 5):
            assert_allclose(found, expected, atol=1e-9)
        assert limits() == before
        with threadpool_limits(1):  # The idle threads have kept no hold on the limit.
            assert set(limits()) == {1}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_forked_in_the_middle_of_a_fit_can_fit():
    before, expected = limits(), coefficients(CEELogisticClassifier)
    with threads.own_threads(), multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(
            pool.apply_async(coefficients, [CEELogisticClassifier]).get(60), expected
        )
        assert pool.apply_async(limits).get(60) == before


def test_joblib_workers_give_the_same_model():
    fits = Parallel(n_jobs=2)(delayed(CEELogisticClassifier().fit)(X, Y) for _ in range(2))
    assert_array_equal(fits[1].coef_, coefficients(CEELogisticClassifier))


def test_a_users_thread_limit_is_respected():
    for limit in 1, 2:
        with threadpool_limits(limit), threads.own_threads():
            assert threads.n_threads() == limit


@both_estimators
def test_ctrl_c_stops_within_a_pass_and_changes_nothing(estimator, monkeypatch):
    model = estimator().fit(X[:100, :2], Y[:100])
    before, state = limits(), dict(vars(model))
    calls, pull = [], DenseBlock._rmatvec

    def interrupt(block, residuals):
        calls.append(block)
        if len(calls) == 1:
            signal.raise_signal(signal.SIGINT)
        return pull(block, residuals)

    monkeypatch.setattr(DenseBlock, "_rmatvec", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y)
    assert sum(block.n_rows for block in calls) < len(Y)
    assert limits() == before
    assert all(vars(model)[name] is value for name, value in state.items())
    assert model.fit(X, Y).n_features_in_ == 40


def limit_from_another_thread():
    def inside():
        with threadpool_limits(1):
            return set(limits())

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(inside).result()


@both_estimators
@pytest.mark.parametrize("ending", ["fit", "predict", "error"])
@pytest.mark.parametrize("thread", ["main", "another, still alive"])
def test_after_any_call_the_limits_are_as_before_and_answer_to_others(estimator, ending, thread):
    model, spoiled = estimator(), X.copy()
    spoiled[-1, -1] = np.nan

    def call():
        model.fit(X, Y)
        if ending == "predict":
            model.predict_proba(X)
        if ending == "error":
            with pytest.raises(ValueError, match="NaN"):
                model.fit(spoiled, Y)

    before = limits()
    with ThreadPoolExecutor(1) as pool:
        call() if thread == "main" else pool.submit(call).result()
        assert limits() == before
        assert limit_from_another_thread() == {1}
    assert limits() == before


def test_a_fit_does_not_restore_a_limit_that_another_thread_has_lifted():
    before = limits()
    with ThreadPoolExecutor(1) as pool:
        theirs = pool.submit(lambda: threadpool_limits(3, "blas").__enter__()).result()
        with threads.own_threads():
            overruled = 3 in limits()
            pool.submit(theirs.__exit__, None, None, None).result()
    if not overruled:
        pytest.skip("this threadpoolctl lets any thread set the limit")
    assert limits() == before


def test_a_large_fit_works_after_the_main_thread_has_ended():
    code = (
        "import atexit, numpy as np; from skl_linear import CEELogisticClassifier as L; "
        "X = np.random.default_rng(0).random((150_000, 40)); y = X[:, 0] + X[::-1, 1] > 1; "
        "first = L().fit(X, y).coef_; "
        "atexit.register(lambda: print((L().fit(X, y).coef_ == first).all()))"
    )
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env=environment
    )
    assert (done.stdout, done.stderr) == ("True\n", "")
