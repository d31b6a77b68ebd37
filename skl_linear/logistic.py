"""Logistic regression, solved to the end."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from ._base import LinearClassifier, Packable
from ._callbacks import iteration_by_iteration, reports_progress, root_task
from ._data.source import Source
from ._geometry.unwrap import dense_coef
from ._messages import warn_separated, warn_unconverged
from ._solvers.logistic.firth import solve_firth
from ._solvers.logistic.solve import solve_logistic
from ._typing import Array, Matrix
from ._validation.features import same_names
from ._validation.parameters import check_count, check_flag, check_number
from ._validation.penalty import PenaltyTerms, penalty_name
from ._validation.training import TrainingData, training_data

__all__ = ["CEELogisticClassifier"]


class CEELogisticClassifier(LinearClassifier):
    """Logistic regression that minimises the mean cross-entropy error (CEE).

    The default has no penalty; ``C=1.0`` is scikit-learn's default model. The method is chosen
    from the data, and the columns need no scaling.

    Parameters
    ----------
    C : float, default=np.inf
        Inverse strength of the penalty, as in ``LogisticRegression``.
    l1_ratio : float, default=0.0
        The L1 share of the penalty: 0 is ridge, 1 is lasso, and between is elastic net.
    penalty_factor : array-like of shape (n_features,) or mapping, default=None
        Multiplies each feature's penalty; 0 leaves it unpenalised. A mapping takes feature names
        or indices, and any left out get 1.
    bounds : pair, array-like of shape (n_features, 2) or mapping, default=None
        Limits on the coefficients, in every row of ``coef_``: ``(lower, upper)``, each a number or
        one value a feature; or a pair for each feature; or a mapping from feature to a pair. None
        means no limit, so ``(0, None)`` keeps every coefficient from being negative.
    firth : bool, default=False
        Whether to use Firth's bias-reducing penalty, which gives finite estimates and valid
        inference even for separated classes. It needs two classes, and no other penalty or bound.
    fit_intercept : bool, default=True
        Whether to fit an intercept. It is never penalised.
    class_weight : dict or "balanced", default=None
        A weight for each class, which multiplies ``sample_weight``.
    tol : float, default=1e-6
        The objective ends within ``tol`` (relative) of its minimum, and each fitted probability
        within ``sqrt(tol)`` of the optimum's. It does not depend on the units of X.
    max_iter : int, default=1000
        The most iterations for one penalty.
    warm_start : bool, default=False
        Whether to start from the previous fit, if it has the same classes and columns.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        One row for two classes. Collinear columns get the minimum-norm solution.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        With three or more classes the intercepts sum to zero.
    decision_boundary_ : DecisionBoundary
        The exact boundary between the predicted classes.
    separated_ : bool
        Whether the classes are separated, so that the model as asked for has no finite optimum.
    C_ : float
        ``C``, or the value that keeps a separated model finite.
    penalty_factor_ : ndarray of shape (n_features,)
        Each feature's share of the penalty. For a separated model, its squared range.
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
        C: float = np.inf,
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
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 is the same as giving the row twice.

        Returns
        -------
        self
            The fitted estimator.
        """
        C, l1_ratio = self._check_penalty()
        tol, max_iter = check_number(self.tol, "tol"), check_count(self.max_iter, "max_iter")
        intercept = check_flag(self.fit_intercept, "fit_intercept")
        data = training_data(X, y, sample_weight, self.class_weight)
        terms = PenaltyTerms(data, self.penalty_factor, self.bounds, intercept)
        if self.firth and len(data.classes) > 2:
            raise ValueError(
                f"Only binary classification is supported with firth=True, and y has "
                f"{len(data.classes)} classes. Set C instead, or fit one pair of classes."
            )
        state = {"C_": C, "penalty_factor_": terms.factors, "separated_": False}
        state["class_totals_"] = data.class_totals
        if model := data.lone_class_model():
            return self._set_fitted(data, model, **state, n_iter_=np.array([1]))

        with data.source(intercept, C < np.inf) as source:
            solve = partial(solve_firth, source, data.weight_scale, tol, max_iter)
            if not self.firth:
                problem = source, terms.penalty(C, l1_ratio), self._start(data, source)
                solve = partial(solve_logistic, *problem, tol, max_iter)
            solution = iteration_by_iteration(root_task(self), data, source, solve)
            model = data.model(source, solution.params)

        if solution.separation:
            warn_separated(solution.separation, data)
            C, factors = terms.with_rung(
                C, solution.separation.strength, solution.separation.factors
            )
            state |= {"C_": C, "penalty_factor_": factors, "separated_": True}
        if not solution.converged:
            warn_unconverged(
                tol, f"after {solution.n_iter} iterations", np.inf if self.firth else self.C
            )
        return self._set_fitted(data, model, **state, n_iter_=np.array([solution.n_iter]))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = not self.firth
        return tags

    @property
    def penalty(self) -> str | None:
        """The kind of penalty, read-only. ``SelectFromModel`` sets its threshold by it."""
        return None if self.C == np.inf else penalty_name(self.l1_ratio)

    def _check_penalty(self) -> tuple[float, float]:
        C = check_number(self.C, "C", ends="(]")
        l1_ratio = check_number(self.l1_ratio, "l1_ratio", 0, 1, "[]")
        if C == np.inf and (l1_ratio or self.penalty_factor is not None):
            raise ValueError(
                f"{'l1_ratio' if l1_ratio else 'penalty_factor'} shapes the penalty, but with the "
                "default C=inf there is none. Set C, for example C=1.0."
            )
        if check_flag(self.firth, "firth") and (C < np.inf or self.bounds is not None):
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
        return data.params(source, dense_coef(self), self.intercept_)
