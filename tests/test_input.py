"""Data as users bring it gives the clean result, or an error that names the cause."""

import copy
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from skl_linear import CEELogisticClassifier, LeastSquaresOneOfKClassifier

from .problems import both_estimators, both_formats, overlapping, parameters

X, Y = overlapping(200, 3, 3, density=0.8)
X = np.round(8 * X)
NAMES = ["age", "dose", "size"]


def scrambled(X):
    """CSR with int64 indices, unsorted, and each entry split in two."""
    rows, columns = X[:, ::-1].nonzero()
    halves = np.repeat(X[:, ::-1][rows, columns] / 2, 2)
    matrix = sparse.csr_matrix(X.shape)
    matrix.data, matrix.indices = halves, np.repeat(X.shape[1] - 1 - columns, 2)
    matrix.indptr = 2 * np.searchsorted(rows, np.arange(len(X) + 1))
    return matrix


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


FORMS = {
    "list": np.ndarray.tolist,
    "Fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": read_only,
    "masked": np.ma.array,
    **{str(t): lambda X, t=t: X.astype(t) for t in ("f2", "f4", "g", "i1", "i8", ">f8", "O")},
    **{
        f: lambda X, f=f: sparse.coo_array(X).asformat(f)
        for f in ("csc", "coo", "lil", "dok", "bsr")
    },
    "csr_matrix of int8": lambda X: sparse.csr_matrix(X.astype("i1")),
    "scrambled": scrambled,
    "pandas": lambda X: pd.DataFrame(X, columns=NAMES),
    "pandas, mixed": lambda X: pd.DataFrame(X).astype({0: "int16", 1: "Int64", 2: object}),
    "pandas, sparse": lambda X: pd.DataFrame(X).astype({0: pd.SparseDtype(float, 1.0)}),
    "pandas, MultiIndex": lambda X: pd.DataFrame(
        X, columns=pd.MultiIndex.from_product([["a"], NAMES])
    ),
    "pandas, Arrow decimals": lambda X: (
        pd.DataFrame(X)
        .astype(pd.ArrowDtype(pa.float64()))
        .astype({1: pd.ArrowDtype(pa.decimal128(9, 2))})
    ),
    "pandas, decimals": lambda X: pd.DataFrame(X).map(Decimal),
    "pandas, nullable": lambda X: pd.DataFrame(X).astype("Float32"),
    "pandas, long doubles": lambda X: pd.DataFrame(X.astype("g")),
    "matrix": lambda X: sparse.csr_matrix(X).todense(),
    "Arrow": lambda X: pa.table(dict(zip(NAMES, X.T, strict=True))),
    "Arrow, mixed": lambda X: pa.table(
        [X[:, 0].astype("i2"), pa.array(X[:, 1]).cast(pa.decimal128(9, 2)), X[:, 2]], NAMES
    ),
    "polars": lambda X: pl.DataFrame(X, schema=NAMES),
    "polars, mixed": lambda X: pl.DataFrame(X, schema=NAMES).cast(
        {"age": pl.Int8, "dose": pl.Decimal(9, 2)}
    ),
}


@both_estimators
@pytest.mark.parametrize("form", FORMS)
def test_any_form_gives_the_same_model(estimator, form):
    clean, given = estimator().fit(X, Y), FORMS[form](X)
    model = estimator().fit(given, Y)
    assert_allclose(parameters(model), parameters(clean), atol=1e-10)
    assert_allclose(model.predict_proba(given), clean.predict_proba(X), atol=1e-10)
    assert model.predict(given).tolist() == clean.predict(X).tolist()
    assert model.predict(FORMS[form](X[:1])).shape == (1,)


def test_an_arrow_table_needs_no_pandas(tmp_path):
    (tmp_path / "pandas.py").write_text("raise ImportError")
    code = (
        f"import sys; sys.path.insert(0, {str(tmp_path)!r}); import pyarrow, skl_linear; "
        "X = pyarrow.table({'a': [0, 1, 2, 3], 'b': [True, False, False, True]}); "
        "model = skl_linear.CEELogisticClassifier(1.0).fit(X, [0, 0, 1, 1]); "
        "assert model.predict(X).tolist() == [0, 0, 1, 1]"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@both_estimators
def test_the_callers_arrays_are_untouched(estimator):
    matrix, weights, y = scrambled(X + np.array([1e6, 0, 0])), np.arange(200.0), Y.copy()
    before = copy.deepcopy((matrix.data, matrix.indices, matrix.indptr, weights, y))
    estimator(class_weight="balanced").fit(matrix, y, weights).predict(matrix)
    after = matrix.data, matrix.indices, matrix.indptr, weights, y
    for old, new in zip(before, after, strict=True):
        assert_array_equal(old, new)


LABELS = {
    "strings": np.array(["a", "b", "c"])[Y],
    "list of strings": np.array(["a", "b", "c"])[Y].tolist(),
    "booleans": Y > 0,
    "whole floats": Y - 5.0,
    "int8 extremes": np.array([-128, 0, 127], np.int8)[Y],
    "huge nullable": pd.Series(2**53 + 1 + 2 * Y, dtype="Int64"),
    "categorical": pd.Series(pd.Categorical.from_codes(Y, ["a", "b", "c", "unused"])),
    "nullable boolean": pd.Series(Y > 0, dtype="boolean"),
    "objects": (Y + 7).astype(object),
    "polars": pl.Series(np.array(["a", "b", "c"])[Y]).cast(pl.Categorical),
}


@both_estimators
@pytest.mark.parametrize("kind", LABELS)
def test_predictions_are_the_labels_given(estimator, kind):
    given = list(LABELS[kind])
    classes = sorted(set(given))
    codes = estimator().fit(X, [classes.index(label) for label in given]).predict(X)
    predicted = estimator().fit(X, LABELS[kind]).predict(X)
    assert predicted.tolist() == [classes[code] for code in codes]


def spoiled(value):
    frame = pd.DataFrame(X, columns=NAMES)
    frame.loc[150, "dose"] = value
    return frame


def with_column(values):
    return pd.DataFrame(X, columns=NAMES).assign(dose=values)


BAD = {
    "NaN": (spoiled(np.nan), Y, None, "NaN, in column 'dose'.*SimpleImputer"),
    "NA": (spoiled(np.nan).astype("Float64"), Y, None, "NaN, in column 'dose'"),
    "null": (pl.DataFrame({"a": [1, None], "b": [1, 2]}), [0, 1], None, "NaN, in column 'a'"),
    "masked": (np.ma.masked_equal([[1, 2], [3, 4]], 2), [0, 1], None, "NaN, in column 1"),
    "sparse NaN": (sparse.csc_array(spoiled(np.nan)), Y, None, "NaN, in column 1"),
    "wide NaN": (np.where(np.eye(9, 400, 399), np.nan, 1), Y[:9], None, "NaN, in column 399"),
    "weightless NaN": (spoiled(np.nan), Y, np.arange(200) != 150, "NaN, in column 'dose'"),
    "inf": (spoiled(-np.inf), Y, None, "infinity, in column 'dose'"),
    "huge": (spoiled(1e200), Y, None, "values above 1e\\+140, in column 'dose'"),
    "tiny": (with_column(X[:, 1] * 1e-200), Y, None, "below 1e-140, in column 'dose'"),
    "text": (with_column("12"), Y, None, "column 'dose'.*OneHotEncoder"),
    "date": (with_column(pd.Timestamp("2020")), Y, None, "column 'dose'.*dates"),
    "category": (with_column(pd.Categorical(Y)), Y, None, "column 'dose'.*OneHotEncoder"),
    "repeated names": (pd.DataFrame(X, columns=["a", "a", "b"]), Y, None, "unique column names"),
    "period": (with_column(pd.Period("2020")), Y, None, "column 'dose'.*dates"),
    "text among numbers": (with_column([1, "2"] * 100), Y, None, "column 'dose'"),
    "polars date": (
        pl.DataFrame({"a": [1, 2], "b": [1, 2]}).cast({"b": pl.Date}),
        [0, 1],
        None,
        "column 'b'",
    ),
    "polars text": (pl.DataFrame({"a": ["x", "y"]}), [0, 1], None, "column 'a'"),
    "text objects": (np.array([[1, "2"], [3, "4"]], object), [0, 1], None, "column 1"),
    "one-dimensional": (X[:, 0], Y, None, "Reshape your data"),
    "continuous y": (X, Y + 0.5, None, "continuous.*regressor"),
    "multilabel y": (X, 1 - np.eye(3)[Y], None, "OneVsRestClassifier"),
    "missing label": (X[:3], ["a", None, "b"], None, "missing value"),
    "NaN label": (X[:3], ["a", np.nan, "b"], None, "missing value"),
    "NA label": (X[:3], pd.Series([True, None, False], dtype="boolean"), None, "missing value"),
    "mixed labels": (X[:3], [1, "1", 2], None, "int, str"),
    "one class": (X, 0 * Y, None, "one class"),
    "short y": (X, Y[1:], None, "inconsistent numbers of samples"),
    "negative weight": (X, Y, 3.0 - np.arange(200), "-1.0 in row 4"),
    "NaN weight": (X, Y, np.full(200, np.nan), "nan in row 0"),
    "no weight": (X, Y, np.zeros(200), "weight of zero"),
}


@both_estimators
@pytest.mark.parametrize("case", BAD)
def test_bad_input_is_named_and_leaves_the_earlier_model_whole(estimator, case):
    *data, message = BAD[case]
    model = estimator().fit(pd.DataFrame(X[:, :2], columns=["u", "v"]), Y > 0)
    before = dict(vars(model))
    with pytest.raises(ValueError, match=message):
        model.fit(*data)
    assert vars(model).keys() == before.keys()
    assert all(vars(model)[name] is value for name, value in before.items())


@pytest.mark.parametrize(
    ("model", "error", "message"),
    [
        (CEELogisticClassifier(C=0), ValueError, "C must be in"),
        (CEELogisticClassifier(C=np.nan), ValueError, "C must be in"),
        (CEELogisticClassifier(C="1"), TypeError, "C must be a number"),
        (CEELogisticClassifier(max_iter=0), ValueError, "max_iter"),
        (CEELogisticClassifier(fit_intercept="no"), TypeError, "fit_intercept"),
        (CEELogisticClassifier(class_weight="even"), ValueError, "'balanced'"),
        (CEELogisticClassifier(class_weight={"0": 2}), ValueError, "class '0'"),
        (LeastSquaresOneOfKClassifier(alpha=-1), ValueError, "alpha"),
        (LeastSquaresOneOfKClassifier(class_weight={0: -1}), ValueError, "negative"),
    ],
)
def test_bad_parameters_are_named(model, error, message):
    with pytest.raises(error, match=message):
        model.fit(X, Y)


@both_estimators
@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_reordered_columns_are_refused_at_predict(estimator, table):
    columns = dict(zip(NAMES, X.T, strict=True))
    model = estimator().fit(table(columns), Y)
    with pytest.raises(ValueError, match="same order"):
        model.predict(table(dict(reversed(columns.items()))))
    assert not hasattr(model.fit(X, Y), "feature_names_in_")


@both_estimators
@both_formats
@pytest.mark.parametrize("n_rows", [5, 400_000])
def test_nan_is_refused_at_predict_even_where_the_coefficient_is_zero(estimator, form, n_rows):
    model = estimator().fit(X * [1, 1, 0], Y > 0)
    rows = np.ones((n_rows, 3))
    rows[-2, 2] = np.nan
    with pytest.raises(ValueError, match="NaN, in column 2"):
        model.predict(form(rows))
