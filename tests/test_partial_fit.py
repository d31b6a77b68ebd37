import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import log_loss

from skl_linear import LeastSquaresOneOfKClassifier
from skl_linear._linalg.factor import Factor

from .problems import both_formats, overlapping, parameters, two_and_three_classes


def in_batches(model, X, y, edges, weights=None, form=np.asarray):
    for rows in np.split(np.arange(len(y)), edges):
        model.partial_fit(
            form(X[rows]), y[rows], np.unique(y), None if weights is None else weights[rows]
        )
    return model


@two_and_three_classes
@both_formats
@pytest.mark.parametrize("alpha", [0.0, 5.0])
@pytest.mark.parametrize("seed", range(4))
def test_any_split_gives_the_coefficients_of_one_fit(n_classes, form, alpha, seed):
    rng = np.random.default_rng(seed)
    X, y = overlapping(400, 5, n_classes, seed, density=0.7)
    X = np.column_stack(
        (X * [1e-6, 1, 1, 1, 1e6] + [0, 1.7e9 * (seed < 3), 0, 0, 0], X[:, 2], 0 * y + 0.1)
    )
    rows = np.argsort(y) if seed % 2 else np.arange(len(y))
    X, y, weights = X[rows], y[rows], rng.integers(0, 4, len(y)) if seed else None
    options = {"alpha": alpha, "fit_intercept": seed < 3, "class_weight": {0: 2}}
    edges = np.unique([1, *rng.integers(1, len(y), 12)])
    model = in_batches(LeastSquaresOneOfKClassifier(**options), X, y, edges, weights, form)
    whole = LeastSquaresOneOfKClassifier(**options).fit(X, y, weights)
    assert_allclose(parameters(model), parameters(whole), rtol=1e-7, atol=1e-12)


@pytest.mark.parametrize(
    "load",
    [
        lambda: load_digits(return_X_y=True),
        lambda: load_breast_cancer(return_X_y=True),
        lambda: overlapping(30_000, 10, 4),
    ],
)
@pytest.mark.parametrize("order", ["shuffled", "sorted", "one batch"])
def test_probabilities_are_calibrated(load, order):
    X, y = load()
    rows = np.random.default_rng(0).permutation(len(y))
    test, train = rows[: len(y) // 3], rows[len(y) // 3 :]
    train = train[np.argsort(y[train])] if order == "sorted" else train
    streamed = in_batches(
        LeastSquaresOneOfKClassifier(1.0),
        X[train],
        y[train],
        [] if order == "one batch" else range(50, len(train), 50),
    )
    whole = LeastSquaresOneOfKClassifier(1.0).fit(X[train], y[train])
    ours, best = (log_loss(y[test], model.predict_proba(X[test])) for model in (streamed, whole))
    assert ours < (1.06 if order == "shuffled" else 1.2) * best


def test_memory_is_bounded_and_solving_is_lazy(monkeypatch):
    X, y = overlapping(60_000, 30)
    solves, of_gram = [], Factor.of_gram
    monkeypatch.setattr(Factor, "of_gram", lambda *given: solves.append(1) or of_gram(*given))
    model = in_batches(LeastSquaresOneOfKClassifier(), X, y, 600)
    assert len(solves) < 20
    saved = pickle.dumps(model)
    assert len(saved) < 150_000
    assert not any(value.tobytes() in saved for value in X[::100, 0])
    model.set_params(alpha=1e9)
    assert_array_equal(pickle.loads(saved).predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        (([[np.nan, 1]], [0]), "NaN, in column 'a'"),
        (([[1, 1]], [7]), "class 7"),
        (([[1, 1]], [0], [0, 5]), "not the same as on the last call"),
        (([[1, 1]], [0], None, [-1]), "sample_weight"),
    ],
)
def test_a_bad_batch_loses_nothing(batch, message):
    X, y = overlapping(100, 2)
    X = pd.DataFrame(X, columns=["a", "b"])
    model = LeastSquaresOneOfKClassifier().partial_fit(X[:50], y[:50], [0, 1])
    with pytest.raises(ValueError, match=message):
        model.partial_fit(pd.DataFrame(batch[0], columns=["a", "b"]), *batch[1:])
    with pytest.raises(ValueError, match="same order"):
        model.partial_fit(X[["b", "a"]], y)
    model.partial_fit(X[50:], y[50:])
    assert_allclose(parameters(model), parameters(LeastSquaresOneOfKClassifier().fit(X, y)))


def test_after_fit_it_continues_or_raises_and_fit_starts_afresh():
    X, y = overlapping(600, 300, 3)
    weights, few = np.linspace(1, 9, 600), X[:, :4] + 1e6
    model = LeastSquaresOneOfKClassifier(2.0).fit(few[:400], y[:400], weights[:400])
    continued = parameters(model.partial_fit(few[400:], y[400:], sample_weight=weights[400:]))
    assert_allclose(continued, parameters(model.fit(few, y, weights)))
    with pytest.raises(ValueError, match="cannot go on"):
        model.fit(X, y).partial_fit(X, y)


def test_what_it_cannot_do_is_said():
    X, y = overlapping(3000, 1)
    model = LeastSquaresOneOfKClassifier()
    with pytest.raises(NotFittedError):
        model.predict(X)
    with pytest.raises(ValueError, match="classes must be passed"):
        model.partial_fit(X, y)
    with pytest.raises(ValueError, match="compute_class_weight"):
        LeastSquaresOneOfKClassifier(class_weight="balanced").partial_fit(X, y, [0, 1])


@two_and_three_classes
@both_formats
@pytest.mark.parametrize(("spread", "alpha"), [(2, 0.0), (3, 0.0), (3, 1.0), (6, 0.0)])
@pytest.mark.parametrize("edges", [[50, 51, 900], range(1, 40)])
def test_powers_of_a_year_give_the_model_of_one_fit(n_classes, form, spread, alpha, edges):
    centred, y = overlapping(3000, 1, n_classes)
    X, weights = (2000 + spread * centred) ** [0, 1, 2, 3, 1], np.linspace(1, 3, len(y))
    model = in_batches(LeastSquaresOneOfKClassifier(alpha), X, y, edges, weights, form)
    whole = LeastSquaresOneOfKClassifier(alpha).fit(X, y, weights)
    assert_allclose(model.decision_function(X), whole.decision_function(X), atol=1e-5)
    if not alpha:
        clean = centred ** [0, 1, 2, 3, 1]
        twin = in_batches(LeastSquaresOneOfKClassifier(), clean, y, edges, weights, form)
        assert model.temperature_ == pytest.approx(twin.temperature_, rel=0.02)


@pytest.mark.parametrize("spread", [0.5, 3, 5])
def test_near_dependence_that_the_first_rows_hide_is_reported(spread):
    X, y = overlapping(3000, 1)
    X[:100] = 0.0
    model = in_batches(LeastSquaresOneOfKClassifier(), (2000 + spread * X) ** [1, 2, 3], y, [100])
    with pytest.warns(ConvergenceWarning, match="nearly dependent"):
        _ = model.coef_


@pytest.mark.parametrize("n_rows", [9000, 30_000])
@pytest.mark.parametrize("share", [0.02, 0.1])
def test_rounding_in_qr_never_passes_for_a_column(n_rows, share):
    x, y = overlapping(n_rows, 1)
    dummies = np.eye(2)[1 * (np.random.default_rng(1).random(n_rows) < share)]
    X, clean = (np.hstack((dummies, x, x.astype(np.float32) - less)) for less in (0, x))
    expected = LeastSquaresOneOfKClassifier().fit(clean, y).coef_[:, :2]
    streamed = in_batches(LeastSquaresOneOfKClassifier(), X, y, [50])
    for model in (LeastSquaresOneOfKClassifier().fit(X, y), streamed):
        assert_allclose(model.coef_[:, :2], expected, atol=1e-7)
