"""Logistic regression, solved to the end."""

from functools import partial
from typing import Any, Self

import numpy as np

from ._base import LinearClassifier, Packable
from ._callbacks import iteration_by_iteration, reports_progress, root_task
from ._data.source import Source
from ._messages import firth_refusal, warn_fallback, warn_unconverged
from ._pipelines.unwrap import dense_coef
from ._solvers.logistic.firth import solve_firth
from ._solvers.logistic.solution import Solution
from ._tuning.defaults import Penalised, fit_logistic
from ._typing import Array, Matrix
from ._validation.features import same_names
from ._validation.parameters import check_count, check_flag, check_number, check_penalty
from ._validation.penalty import PenaltyTerms, penalty_name
from ._validation.training import TrainingData, training_data

__all__ = ["CEELogisticClassifier"]


class CEELogisticClassifier(LinearClassifier):
    """Logistic regression that minimises the mean cross-entropy error (CEE).

    The default is the exact unpenalised fit wherever the data determine one. Elsewhere it warns and
    gives the model of ``C="auto"``. There is no solver to pick, and the columns need no scaling.

    Parameters
    ----------
    C : float or "auto", default=np.inf
        Inverse strength of the penalty, as in ``LogisticRegression``. "auto" chooses a ridge for
        held-out log-loss, with each coefficient in units of its column's spread.
    l1_ratio : float, default=0.0
        The L1 share of the penalty: 0 is ridge, 1 is lasso, and between is elastic net.
    penalty_factor : float, array-like of shape (n_features,) or mapping, default=None
        Multiplies each feature's penalty; 0 leaves it unpenalised. A mapping takes feature names
        or indices, and any left out get 1. With ``C="auto"`` it replaces the spreads, so 1.0 keeps
        your own units, which suits TF-IDF.
    bounds : pair, array-like of shape (n_features, 2) or mapping, default=None
        Limits on the coefficients, in every row of ``coef_``: ``(lower, upper)``, each a number or
        one value a feature; or a pair for each feature; or a mapping from feature to a pair. None
        means no limit, so ``(0, None)`` keeps every coefficient from being negative.
    firth : bool, default=False
        Whether to use Firth's bias-reducing penalty, which gives finite estimates and valid
        inference even for separated classes. It takes no other penalty or bound.
    fit_intercept : bool, default=True
        Whether to fit an intercept. It is never penalised.
    class_weight : dict or "balanced", default=None
        A weight for each class, which multiplies ``sample_weight``.
    tol : float, default=1e-6
        The objective is proved to be within ``tol`` (relative) of its minimum, and each fitted
        probability within ``sqrt(tol)`` of the optimum's. It does not depend on the units of X.
    max_iter : int, default=1000
        The most iterations for one penalty.
    warm_start : bool, default=False
        Whether to start from the previous fit, if it has the same classes and columns.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels, or the columns of a matrix y in their own order.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        One row for two classes. Collinear columns get the minimum-norm solution.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        With three or more classes the intercepts sum to zero.
    decision_boundary_ : DecisionBoundary
        The exact boundary between the predicted classes.
    dual_gap_ : float
        A proved bound on the objective less its minimum. It is infinite where nothing is proved,
        and NaN for Firth's objective, which is not convex.
    separated_ : bool
        Whether the classes were shown to be separated, so that the model as asked for has no
        finite optimum.
    C_ : float
        ``C``, or the value that was chosen.
    penalty_factor_ : ndarray of shape (n_features,)
        Each feature's share of the penalty; for "auto", its squared spread. With ``C_`` it refits
        the model.
    class_totals_ : ndarray of shape (n_classes,)
        The sample weight in each class.
    n_iter_ : ndarray of shape (1,)
        The iterations run on all the rows.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if X had names that are all strings.

    Examples
    --------
    >>> from skl_linear import CEELogisticClassifier
    >>> from skl_linear.datasets import make_two_class_weights
    >>> X, y = make_two_class_weights()
    >>> model = CEELogisticClassifier().fit(X, y)
    >>> f"{model.decision_boundary_:.3f}"
    '1.147'
    >>> model.predict_proba([[1.0]]).round(2)
    array([[0.77, 0.23]])
    """

    penalty_factor_: Any = Packable()

    def __init__(
        self,
        C: float | str = np.inf,
        *,
        l1_ratio: float = 0.0,
        penalty_factor: Any = None,
        bounds: Any = None,
        firth: bool = False,
        fit_intercept: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        tol: float = 1e-6,
        max_iter: int = 1000,
        warm_start: bool = False,
    ) -> None:
        self.C = C
        self.l1_ratio = l1_ratio
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.firth = firth
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start

    @reports_progress
    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. If that fails, any earlier model stays as it was.

        Parameters
        ----------
        X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
            Numeric features, in any units. It may be a memory map, or a Dask array or data frame.
        y : array-like of shape (n_samples,) or (n_samples, n_classes)
            Class labels; or how much of each class a row holds: one-of-K, soft labels or counts.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 is the same as giving the row twice.

        Returns
        -------
        self
            The fitted estimator.
        """
        C, l1_ratio = self._check_penalty()
        limits = check_number(self.tol, "tol"), check_count(self.max_iter, "max_iter")
        intercept = check_flag(self.fit_intercept, "fit_intercept")
        data = training_data(X, y, sample_weight, self.class_weight)
        if self.firth and (refusal := firth_refusal(data, intercept)):
            raise ValueError(refusal)
        terms = PenaltyTerms(data, self.penalty_factor, self.bounds, intercept)
        as_asked = partial(Penalised, C=C or np.inf, factors=terms.factors)

        def solve() -> Penalised:
            if self.firth:
                return as_asked(solve_firth(source, data.weight_scale, *limits))
            return fit_logistic(terms, source, C, l1_ratio, self._start(data, source), limits)

        if model := data.lone_class_model():
            fit = as_asked(Solution(np.zeros(0), True, 1))
        else:
            with data.source(intercept, penalised=C is not None and C < np.inf) as source:
                fit = iteration_by_iteration(root_task(self), data, source, solve, as_asked)
                model = data.model(source, fit.solution.params)

        solution = fit.solution
        if fit.cause:
            warn_fallback(fit, C, terms)
        if not solution.converged:
            warn_unconverged(limits[0], f"in {solution.n_iter} iterations", C or np.inf)
        return self._set_fitted(
            data,
            model,
            **terms.fitted_state(fit.factors),
            C_=fit.C,
            separated_=fit.separated,
            dual_gap_=solution.gap * data.weight_scale,
            class_totals_=data.class_totals,
            n_iter_=np.array([solution.n_iter]),
        )

    @property
    def penalty(self) -> str | None:
        """The kind of penalty, read-only. ``SelectFromModel`` sets its threshold by it."""
        return None if self.C == np.inf else penalty_name(self.l1_ratio)

    def _check_penalty(self) -> tuple[float | None, float]:
        """C, which is None for "auto", and ``l1_ratio``."""
        C = check_penalty(self.C, "C", "(]")
        l1_ratio = check_number(self.l1_ratio, "l1_ratio", 0, 1, "[]")
        if C is None and l1_ratio:
            raise ValueError(
                'C="auto" chooses a ridge penalty, so it takes no l1_ratio. Use '
                f"CEELogisticClassifierCV(l1_ratios=[{l1_ratio:g}])."
            )
        if C == np.inf and (l1_ratio or self.penalty_factor is not None):
            raise ValueError(
                f"{'l1_ratio' if l1_ratio else 'penalty_factor'} shapes the penalty, but with the "
                "default C=inf there is none. Set C, for example C=1.0."
            )
        if check_flag(self.firth, "firth") and (C != np.inf or self.bounds is not None):
            raise ValueError(
                "firth=True is a penalty of its own. Leave C and bounds at their defaults."
            )
        return C, l1_ratio

    def _start(self, data: TrainingData, source: Source) -> Array | None:
        """The previous model, if ``warm_start`` asks for it and it has the same terms."""
        if not (check_flag(self.warm_start, "warm_start") and hasattr(self, "coef_")):
            return None
        names = getattr(self, "feature_names_in_", None)
        if self.classes_.tolist() != data.classes.tolist() or not same_names(names, data.names):
            return None
        if self.coef_.shape[-1] != data.n_features:
            return None
        return data.params(source, data.on_used(dense_coef(self)), self.intercept_)
