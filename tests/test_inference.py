import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse, stats
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    PolynomialFeatures,
    StandardScaler,
)

from skl_linear import CEELogisticClassifier, CEELogisticClassifierCV, LeastSquaresOneOfKClassifier
from skl_linear.datasets import make_two_class_weights
from skl_linear.inference import boundary_interval, summarize

from . import reference
from .problems import (
    both_formats,
    budworm,
    fit_quietly,
    from_counts,
    one_hot,
    overlapping,
    parameters,
    r_table,
    two_and_three_classes,
)


def summary_of(*data, firth=False, fit_intercept=True, **options):
    model = CEELogisticClassifier(firth=firth, fit_intercept=fit_intercept).fit(*data)
    return summarize(model, *data, **options)


def test_published_standard_errors():
    table = r_table("ISLR", "Default")
    assert_allclose(
        summary_of(table[["balance"]], table.default).std_err, [0.3612, 0.0002], atol=5e-5
    )
    X = table[["balance"]].assign(income=table.income / 1000, student=table.student == "Yes")
    summary = summary_of(X, table.default)
    assert summary.terms == ("intercept", "balance", "income", "student")
    assert_allclose(summary.std_err, [0.4923, 0.0002, 0.0082, 0.2363], atol=5e-5)
    table = r_table("MASS", "menarche")
    data = from_counts(table[["Age"]], table.Menarche, table.Total - table.Menarche)
    assert_allclose(summary_of(*data).std_err, [0.77068, 0.05895], atol=1e-5)


@two_and_three_classes
@both_formats
@pytest.mark.parametrize("n_rows", [300, 30_000])
@pytest.mark.parametrize("covariance", ["model", "robust"])
def test_agrees_with_statsmodels(n_classes, form, n_rows, covariance):
    api = pytest.importorskip("statsmodels.api")
    X, y = overlapping(n_rows, 4, n_classes, density=0.7)
    X[:, 0] += 100
    counts = np.arange(n_rows) % 3
    ours = summary_of(form(X), y, counts, covariance=covariance, level=0.9)
    model = (api.Logit if n_classes == 2 else api.MNLogit)(
        y.repeat(counts), api.add_constant(X.repeat(counts, 0))
    )
    theirs = model.fit(disp=0, tol=1e-12, cov_type="HC0" if covariance == "robust" else "nonrobust")
    assert_allclose(ours.coef, theirs.params.T, rtol=1e-6, atol=1e-8)
    assert_allclose(ours.std_err, theirs.bse.T, rtol=1e-6)
    assert_allclose(ours.p_value, theirs.pvalues.T, atol=1e-6)
    assert_allclose(ours.conf_int, theirs.conf_int(0.1), rtol=1e-6, atol=1e-7)
    assert_allclose(
        [ours.log_likelihood, ours.aic, ours.bic, ours.lr_statistic, ours.mcfadden_r2, ours.lr_df],
        [theirs.llf, theirs.aic, theirs.bic, theirs.llr, theirs.prsquared, theirs.df_model],
        rtol=1e-6,
    )
    assert ours.lr_p_value == pytest.approx(theirs.llr_pvalue, abs=1e-9)


@two_and_three_classes
def test_another_reference_is_the_same_as_relabelling(n_classes):
    X, y = overlapping(200, 2, n_classes)
    chosen = summary_of(X, y, reference=n_classes - 1, intervals="profile")
    relabelled = summary_of(X, (y + 1) % n_classes, intervals="profile")
    assert chosen.classes == tuple(range(n_classes - 1))
    assert_allclose(chosen.to_frame(), relabelled.to_frame(), rtol=1e-6)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_profile_limits_are_where_the_deviance_reaches_the_quantile(fit_intercept):
    X, y = make_two_class_weights()
    summary = summary_of(X, y, intervals="profile", fit_intercept=fit_intercept)
    for slope in summary.conf_int[-1]:

        def loss(intercept, slope=slope):
            return np.logaddexp(
                0, (1 - 2 * y) * (fit_intercept * intercept + slope * X[:, 0])
            ).sum()

        least = optimize.minimize_scalar(loss, bounds=(-50, 0), options={"xatol": 1e-10}).fun
        assert 2 * least - summary.deviance == pytest.approx(stats.chi2.ppf(0.95, 1), abs=1e-7)


@two_and_three_classes
@both_formats
@pytest.mark.parametrize("intervals", ["wald", "profile"])
def test_terms_that_are_not_identified_are_marked_and_the_rest_are_right(
    n_classes, form, intervals
):
    Z, y = overlapping(500, 2, n_classes)
    levels = one_hot(500, [3], np.random.default_rng(0)).toarray()
    full = summary_of(form(np.hstack((Z + 50, levels, 0 * Z[:, :1]))), y, intervals=intervals)
    reduced = summary_of(np.hstack((Z + 50, levels[:, 1:])), y, intervals=intervals)
    assert np.atleast_2d(full.identified)[0].tolist() == [
        False,
        True,
        True,
        False,
        False,
        False,
        False,
    ]
    assert_allclose(full.conf_int[..., 1:3, :], reduced.conf_int[..., 1:3, :], rtol=1e-6)
    assert (full.aic, full.lr_df) == pytest.approx((reduced.aic, reduced.lr_df))
    assert str(full).count("not identified") == 5 * (n_classes - 1)


def test_ill_conditioned_columns_keep_their_digits():
    Z, y = overlapping(3000, 1)
    year = np.round(8 * Z) + 2000
    raw, centred = (summary_of(x ** [1, 2, 3], y) for x in (year, year - 2000))
    assert raw.identified.all()
    assert raw.z[-1] == pytest.approx(centred.z[-1], rel=1e-5)


def test_a_pipeline_gives_its_feature_names_which_stay_text_in_html():
    Z, y = overlapping(300, 1)
    X = pd.DataFrame({"<b>": Z[:, 0], "kind": np.array(["a", "<script>"])[np.arange(300) % 2]})
    encode = make_column_transformer(
        (OneHotEncoder(drop="first"), ["kind"]),
        remainder=StandardScaler(),
        verbose_feature_names_out=False,
    )
    y = np.array(["<i>", "&"])[y]
    pipeline = make_pipeline(encode, CEELogisticClassifier()).fit(X, y)
    summary = summarize(pipeline, X, y)
    assert summary.to_frame().index.tolist() == ["intercept", "kind_a", "<b>"]
    assert "&lt;b&gt;" in summary._repr_html_()
    assert not any(tag in summary.to_html() for tag in ("<b>", "<i>"))
    interval = boundary_interval(pipeline, X, y, values={"kind": "a"}, probability=0.7)
    row = pd.DataFrame({"<b>": [interval.estimate], "kind": ["a"]})
    assert pipeline.predict_proba(row)[0, 1] == pytest.approx(0.7)
    X.iloc[0, 0] = np.nan
    imputing = make_pipeline(encode, SimpleImputer(), CEELogisticClassifier()).fit(X, y)
    assert boundary_interval(imputing, X, y, values={"kind": "a"}).bounded
    with pytest.raises(ValueError, match="'kind' is not numeric"):
        boundary_interval(imputing, X, y, feature="kind")


@pytest.mark.parametrize("function", [summarize, boundary_interval])
@pytest.mark.parametrize(
    ("model", "message"),
    [
        (CEELogisticClassifier(C=1e6), "penalised.*C=np.inf"),
        (CEELogisticClassifierCV(2), "penalised"),
        (CEELogisticClassifier(bounds=(0, 0.01)), "bounded"),
        (CEELogisticClassifier(class_weight="balanced"), "class-weighted"),
    ],
)
def test_a_fit_without_valid_standard_errors_is_refused(function, model, message):
    X, y = overlapping(100, 1)
    with pytest.raises(ValueError, match=message):
        function(model.fit(X, y), X, y)


def test_separated_and_least_squares_fits_are_refused():
    X, y = np.arange(6.0)[:, None], np.arange(6) > 2
    with pytest.raises(ValueError, match="separated.*firth=True"):
        summarize(fit_quietly(CEELogisticClassifier(), X, y), X, y)
    with pytest.raises(TypeError, match="needs a CEELogisticClassifier"):
        summarize(LeastSquaresOneOfKClassifier().fit(X, y), X, y)


@pytest.mark.parametrize("n_rows", [200, 200_000])
def test_other_data_are_refused(n_rows):
    X, y = overlapping(n_rows, 3)
    model = CEELogisticClassifier().fit(X, y)
    for data in (X[1:], y[1:]), (X, y, 2.0), (X[::-1], y), (X * 1.02, y):
        with pytest.raises(ValueError, match="not fitted to these data"):
            summarize(model, *data)
    assert summarize(model, X[::-1], y[::-1]).n_observations == n_rows


def endometrial_like():
    """Quasi-separated by the first column."""
    X, y = overlapping(60, 3)
    X[:, 0] = y * (np.arange(60) < 25)
    return X, y


FIRTH_PROBLEMS = {
    "overlapping": overlapping(200, 5),
    "large": overlapping(15_000, 5),
    "quasi": endometrial_like(),
    "complete": (np.arange(10.0)[:, None], 1 * (np.arange(10) > 3)),
    "counts": budworm(),
}


@pytest.mark.filterwarnings("ignore:Step-halving")  # The peer's, at so tight a tolerance.
@pytest.mark.parametrize("name", FIRTH_PROBLEMS)
@both_formats
def test_firth_agrees_with_firthmodels(name, form):
    peer = pytest.importorskip("firthmodels").FirthLogisticRegression
    X, *rest = FIRTH_PROBLEMS[name]
    theirs = peer(backend="numpy", gtol=1e-9, xtol=1e-9, max_iter=500).fit(X, *rest)
    ours = summary_of(form(X), *rest, firth=True, intervals="profile")
    assert_allclose(ours.coef, np.append(theirs.intercept_, theirs.coef_), atol=1e-6)
    assert_allclose(ours.std_err, np.roll(theirs.bse_, 1), rtol=1e-6)
    limits = theirs.conf_int(method="pl", tol=1e-10, max_iter=2000)
    assert_allclose(ours.conf_int, np.roll(limits, 1, axis=0), atol=1e-6)


def test_firth_adds_a_half_to_each_cell_of_a_two_by_two_table():
    X, y, counts = from_counts([[0, 0], [1, 1]], [3, 6], [5, 0])
    model = CEELogisticClassifier(firth=True).fit(X, y, counts)
    slope = np.log(6.5 / 0.5) - np.log(3.5 / 5.5)
    assert_allclose(parameters(model), [[np.log(3.5 / 5.5), slope / 2, slope / 2]], atol=1e-7)
    summary = summary_of(X[:, :1], y, counts, firth=True)
    table = np.array([[3.5, 5.5], [6.5, 0.5]])
    statistic = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood")[0]
    assert summary.lr_statistic == pytest.approx(statistic)


@pytest.mark.parametrize(
    ("options", "n_classes", "message"),
    [
        ({"C": 1}, 2, "penalty of its own"),
        ({"bounds": (0, 1)}, 2, "bounds"),
    ],
)
def test_firth_refuses_what_it_cannot_do(options, n_classes, message):
    with pytest.raises(ValueError, match=message):
        CEELogisticClassifier(firth=True, **options).fit(*overlapping(50, 2, n_classes))


def test_too_many_parameters_are_refused():
    with pytest.raises(ValueError, match="the limit is 5,000"):
        CEELogisticClassifier(firth=True).fit(
            sparse.eye_array(6000, format="csr"), np.arange(6000) % 2
        )


@pytest.mark.parametrize(
    ("method", "low", "high"),
    [
        ("fieller", 0.967091, 1.606125),
        ("delta", 0.979990, 1.314973),
        ("profile", 0.995441, 1.356869),
    ],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_body_weight_boundary_intervals(method, low, high, sign):
    X, y = make_two_class_weights()
    model = make_pipeline(StandardScaler(), CEELogisticClassifier()).fit(sign * X, y)
    estimate, *ends = boundary_interval(model, sign * X, y, method=method)
    assert_allclose(sign * np.array([estimate, *ends[::sign]]), [1.147481, low, high], atol=1e-6)


def test_budworm_ld50_and_its_standard_error():
    data = budworm()
    model = CEELogisticClassifier().fit(*data)
    estimate, _, high = boundary_interval(model, *data, values={0: 0}, method="delta")
    assert (estimate, (high - estimate) / stats.norm.ppf(0.975)) == pytest.approx(
        (3.263587, 0.229754), abs=1e-6
    )
    interval = boundary_interval(model, *data, feature=1, probability=0.9)
    lower, upper = interval.band([interval.low, interval.high])
    assert (upper[0], lower[1]) == pytest.approx((0.9, 0.9))


@pytest.mark.parametrize("method", ["fieller", "profile"])
def test_a_weak_slope_gives_an_unbounded_interval(method):
    data = from_counts([[0], [1]], [8, 9], [22, 21])
    interval = boundary_interval(CEELogisticClassifier().fit(*data), *data, method=method)
    assert (interval.bounded, interval.low, interval.high) == (False, -np.inf, np.inf)
    if method == "fieller":
        assert interval.band(interval.excluded)[1] == pytest.approx([0.5, 0.5])


def test_boundary_interval_explains_misuse():
    X, y = overlapping(200, 2)
    with pytest.raises(ValueError, match="feature="):
        boundary_interval(CEELogisticClassifier().fit(X, y), X, y)
    twins = X[:, [0, 0]]
    with pytest.raises(ValueError, match="not identified"):
        boundary_interval(CEELogisticClassifier().fit(twins, y), twins, y, feature=0)


def test_intervals_cover_about_95_percent():
    rng, covered = np.random.default_rng(0), []
    X = rng.standard_normal((150, 1))
    chance = reference.softmax(np.column_stack((0 * X, 1.5 * X - 0.6)))[:, 1]
    for _ in range(400):
        y = rng.random(150) < chance
        model = CEELogisticClassifier().fit(X, y)
        slopes = [
            summarize(model, X, y, intervals=kind).conf_int[1] for kind in ("wald", "profile")
        ]
        _, low, high = boundary_interval(model, X, y)
        covered.append([*(a < 1.5 < b for a, b in slopes), low < 0.4 < high])
    assert_allclose(np.mean(covered, axis=0), 0.95, atol=0.03)


@pytest.mark.parametrize("method", ["fieller", "delta", "profile"])
def test_an_interval_through_a_logarithm_is_that_of_the_logarithm(method):
    X, y = overlapping(400, 1)
    plain = boundary_interval(CEELogisticClassifier().fit(X, y), X, y, method=method)
    curved = make_pipeline(FunctionTransformer(np.log), CEELogisticClassifier()).fit(np.exp(X), y)
    found = boundary_interval(curved, np.exp(X), y, method=method)
    centre = np.exp(plain.estimate)
    expected = centre * (1 + np.array([*plain]) - plain.estimate)
    assert_allclose([*found], expected if method == "delta" else np.exp([*plain]), rtol=1e-4)


def test_a_curve_that_crosses_twice_says_so():
    rng = np.random.default_rng(0)
    X = rng.uniform(-3, 3, (2000, 1))
    y = X[:, 0] ** 2 - 2 + rng.logistic(size=2000) > 0
    curved = make_pipeline(PolynomialFeatures(include_bias=False), CEELogisticClassifier())
    found = boundary_interval(curved.fit(X, y), X, y)
    assert_allclose(np.abs(found.crossings), [2**0.5] * 2, atol=0.15)
    assert found.low < found.estimate < found.high
