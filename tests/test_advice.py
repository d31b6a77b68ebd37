"""Each message that gives advice: a call that meets it, and one that takes the advice."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import accuracy_score
from sklearn.model_selection import GroupKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.utils import compute_class_weight

from skl_linear import CEELogisticClassifier as L
from skl_linear import CEELogisticClassifierCV as LCV
from skl_linear import DecisionBoundary
from skl_linear import LeastSquaresOneOfKClassifier as S
from skl_linear import LeastSquaresOneOfKClassifierCV as SCV
from skl_linear.inference import boundary_interval, summarize

from .problems import overlapping

X, Y = overlapping(120, 2)
THREE = overlapping(120, 2, 3)[1]
FRAME = pd.DataFrame(X, columns=["a", "b"])
GAPS = np.where(np.eye(120, 2), np.nan, X)
TEXT = FRAME.assign(b=np.where(X[:, 1] > 0, "up", "down"))
PAIRS = np.column_stack((THREE != 0, THREE != 1))
LINE = np.repeat([0, 1, 2], 40)
APART = X[:, 0] > 0
WIDE = overlapping(400, 300)
CUBE = np.vander(2000 + 20 * np.linspace(0, 1, 120), 4)[:, :3]


def summary(model, X=X, y=Y, **options):
    return summarize(model.fit(X, y), X, y, **options)


def behind(step):
    return make_pipeline(step, L()).fit(X, Y)


def lazy(values):
    return pytest.importorskip("dask.array").from_array(values)


def exported(wrapper, y=Y):
    return pytest.importorskip("skl_linear.onnx").to_onnx(wrapper.fit(X, y), X[:1])


# The advice, the call that gets it, and calls that take it.
ADVICE = [
    (
        "SimpleImputer",
        lambda: L().fit(GAPS, Y),
        lambda: make_pipeline(SimpleImputer(), L()).fit(GAPS, Y),
    ),
    (
        "infinity.*Drop those rows",
        lambda: L().fit(np.nan_to_num(GAPS, nan=np.inf), Y),
        lambda: L().fit(GAPS[2:], Y[2:]),
    ),
    ("above 1e.140.*Rescale", lambda: L().fit(X * 1e200, Y), lambda: L().fit(X * 1e100, Y)),
    ("below 1e-140.*Rescale", lambda: L().fit(X * 1e-200, Y), lambda: L().fit(X * 1e-100, Y)),
    (
        "OneHotEncoder",
        lambda: L().fit(TEXT, Y),
        lambda: make_pipeline(
            make_column_transformer((OneHotEncoder(), ["b"]), remainder="passthrough"), L()
        ).fit(TEXT, Y),
    ),
    (
        r"astype\(str\)",
        lambda: L().fit(FRAME.rename(columns={"a": 0}), Y),
        lambda: L().fit(FRAME.rename(columns={"a": 0}).rename(columns=str), Y),
    ),
    (
        r"collect\(\)",
        lambda: L().fit(pl.DataFrame(X).lazy(), Y),
        lambda: L().fit(pl.DataFrame(X).lazy().collect(), Y),
    ),
    (r"compute\(\)", lambda: LCV().fit(lazy(X), Y), lambda: LCV().fit(lazy(X).compute(), Y)),
    ("ravel", lambda: L().fit(X, Y[:, None]), lambda: L().fit(X, Y[:, None].ravel())),
    (
        "pass the sums as sample_weight",
        lambda: L().fit(X, PAIRS),
        lambda: L().fit(X, PAIRS / PAIRS.sum(axis=1, keepdims=True), PAIRS.sum(axis=1)),
    ),
    (
        "OneVsRestClassifier",
        lambda: L().fit(X, PAIRS),
        lambda: OneVsRestClassifier(L()).fit(X, PAIRS),
    ),
    (
        "column_stack",
        lambda: L().fit(X, Y / 2),
        lambda: L().fit(X, np.column_stack((1 - Y / 2, Y / 2))),
    ),
    ("Bin y", lambda: L().fit(X, X[::-1, 0]), lambda: L().fit(X, X[::-1, 0] > 0)),
    (
        "only strings",
        lambda: L(1.0).fit(X[:3], [1, "1", 2]),
        lambda: L(1.0).fit(X[:3], ["1", "1", "2"]),
    ),
    (
        "weight of 0",
        lambda: L().fit(X, Y, np.arange(120) - 1),
        lambda: L().fit(X, Y, np.arange(120)),
    ),
    (
        r"Raise max_iter\.",
        lambda: L("auto", max_iter=1).fit(X, Y),
        lambda: L("auto", max_iter=50).fit(X, Y),
    ),
    ('C="auto"; set that', lambda: L().fit(X, APART), lambda: L("auto").fit(X, APART)),
    (
        "firth=True for inference",
        lambda: L().fit(X, APART),
        lambda: summary(L(firth=True), y=APART),
    ),
    ('alpha="auto"; set that', lambda: S().fit(*WIDE), lambda: S("auto").fit(*WIDE)),
    ("alpha=0.0 for the exact fit", lambda: S().fit(*WIDE), lambda: S(0.0).fit(*WIDE)),
    (
        "give them a positive one",
        lambda: L(1.0, penalty_factor=[0, 1]).fit(X, APART),
        lambda: L(1.0, penalty_factor=[0.1, 1]).fit(X, APART),
    ),
    (
        r"CV\(l1_ratios=\[0.5\]\)",
        lambda: L("auto", l1_ratio=0.5).fit(X, Y),
        lambda: LCV(l1_ratios=[0.5]).fit(X, Y),
    ),
    (
        'example alpha="auto"',
        lambda: S(penalty_factor=1).fit(X, Y),
        lambda: S("auto", penalty_factor=1).fit(X, Y),
    ),
    (
        "alpha_ and penalty_factor_",
        lambda: S("auto").partial_fit(X, Y, [0, 1]),
        lambda: (
            S((m := S("auto").fit(X, Y)).alpha_, penalty_factor=m.penalty_factor_)
            .partial_fit(X, Y, [0, 1])
            .coef_
        ),
    ),
    (
        "Raise max_iter, or lower C",
        lambda: L(1.0, max_iter=2).fit(X, Y),
        lambda: L(1e-9, max_iter=2).fit(X, Y),
    ),
    ("Set C, for example", lambda: L(l1_ratio=1).fit(X, Y), lambda: L(1.0, l1_ratio=1).fit(X, Y)),
    ("Leave C and bounds", lambda: L(1.0, firth=True).fit(X, Y), lambda: L(firth=True).fit(X, Y)),
    (
        "Pass a mapping",
        lambda: L(bounds=((0, 1), (0, 1))).fit(X, Y),
        lambda: L(bounds={0: (0, 1), 1: (0, 1)}).fit(X, Y),
    ),
    (
        "CEELogisticClassifier does not mask",
        lambda: S().fit(X + 6 * LINE[:, None], LINE),
        lambda: L(1.0).fit(X + 6 * LINE[:, None], LINE),
    ),
    (
        "GroupKFold",
        lambda: SCV().fit(X, Y, groups=LINE),
        lambda: SCV(cv=GroupKFold(3)).fit(X, Y, groups=LINE),
    ),
    (
        "Choose one of",
        lambda: LCV(scoring=lambda m, X, y: {"right": m.score(X, y)}).fit(X, Y),
        lambda: LCV(scoring=lambda m, X, y: accuracy_score(y, m.predict(X))).fit(X, Y),
    ),
    (
        "compute_class_weight",
        lambda: S(class_weight="balanced").partial_fit(X, Y, [0, 1]),
        lambda: S(
            class_weight=dict(
                enumerate(compute_class_weight("balanced", classes=np.arange(2), y=Y))
            )
        ).partial_fit(X, Y, [0, 1]),
    ),
    (
        "first batch to partial_fit",
        lambda: S(1.0).fit(*WIDE).partial_fit(*WIDE),
        lambda: S(1.0).partial_fit(*WIDE, [0, 1]).partial_fit(*WIDE),
    ),
    (
        "features. Use fit",
        lambda: S(1.0).partial_fit(sparse.eye_array(120, 10_001), Y, [0, 1]),
        lambda: S(1.0).fit(sparse.eye_array(120, 10_001), Y),
    ),
    (
        "larger and more varied batch",
        lambda: S().fit(CUBE, Y).partial_fit(CUBE, Y).coef_,
        lambda: S().partial_fit(CUBE, Y, [0, 1]).partial_fit(CUBE, Y).coef_,
    ),
    (
        "separated.*firth=True",
        lambda: summary(quiet(L()), y=APART),
        lambda: summary(L(firth=True), y=APART),
    ),
    ("Refit with the default C", lambda: summary(L(1.0)), lambda: summary(L())),
    ("Fit CEELogisticClassifier", lambda: summary(LCV(2)), lambda: summary(L())),
    ("without class_weight", lambda: summary(L(class_weight="balanced")), lambda: summary(L())),
    (
        'covariance="model"',
        lambda: summary(L(firth=True), covariance="robust"),
        lambda: summary(L(firth=True), covariance="model"),
    ),
    ("that fit was given", lambda: summarize(L().fit(X, Y), X[::-1], Y), lambda: summary(L())),
    (
        "Name one feature",
        lambda: boundary_interval(L().fit(X, Y), X, Y),
        lambda: boundary_interval(L().fit(X, Y), X, Y, feature=0),
    ),
    (
        r"slice\(\)",
        lambda: float(L().fit(X, Y).decision_boundary_),
        lambda: float(L().fit(X, Y).decision_boundary_.slice({0: 1})),
    ),
    (
        "steps after it",
        lambda: DecisionBoundary.from_estimator(behind(FunctionTransformer(np.exp))),
        lambda: DecisionBoundary.from_estimator(behind(FunctionTransformer(np.exp))[1:]),
    ),
    (
        "all the classes at once",
        lambda: exported(OneVsRestClassifier(S()), THREE),
        lambda: exported(S(), THREE),
    ),
]


def quiet(model):
    """A model whose fit does not warn, for advice that comes later."""
    fit = model.fit

    def fit_quietly(*data):
        with warnings.catch_warnings(action="ignore"):
            return fit(*data)

    model.fit = fit_quietly
    return model


@pytest.mark.parametrize(("advice", "mistake", "mended"), ADVICE, ids=[row[0] for row in ADVICE])
@pytest.mark.filterwarnings("error::UserWarning")
def test_following_the_advice_succeeds(advice, mistake, mended):
    with pytest.raises((ValueError, TypeError, UserWarning), match=advice):
        mistake()
    assert mended() is not None


@pytest.mark.parametrize(
    ("extra", "cause"),
    [(0.0, "empty cell"), (7.0, "second intercept"), (1 - FRAME.a, "one level of a category")],
)
def test_a_summary_names_the_column_to_drop_and_the_true_cause(extra, cause):
    frame = FRAME.assign(c=extra)
    (note,) = summary(L(), frame).notes
    assert cause in note
    assert summary(L(), frame.drop(columns=note.split("'")[1])).identified.all()
