"""Least squares with its penalty chosen by cross-validation."""

from typing import Any, Self

import numpy as np
from sklearn.utils.metadata_routing import MetadataRouter

from ._base import LinearClassifier, Packable
from ._callbacks import reports_progress, root_task
from ._messages import warn_about_least_squares, warn_if_unscored
from ._model.columns import Columns
from ._solvers.least_squares.solve import NEVER_DIRECT, solve_least_squares
from ._tuning.defaults import automatic_ridge
from ._tuning.folds import Tried, choose, mean_scores, splits_of
from ._tuning.grids import Scale, Span, check_grid
from ._tuning.judge import Judge, router_for
from ._tuning.least_squares import k_fold, leave_one_out
from ._typing import Array, Matrix
from ._validation.parameters import check_choice, check_flag
from ._validation.training import TrainingData
from .least_squares import LeastSquaresOneOfKClassifier

__all__ = ["LeastSquaresOneOfKClassifierCV"]


class LeastSquaresOneOfKClassifierCV(LinearClassifier):
    """`LeastSquaresOneOfKClassifier` with ``alpha`` chosen by cross-validation.

    Parameters
    ----------
    alphas : int or array-like of float, default=20
        The values of ``alpha``, or how many to space logarithmically round the automatic choice.
    cv : int, splitter or iterable, default=None
        The folds. None is exact leave-one-out, for every alpha from one decomposition; or five
        folds, if there are over 10,000 rows and over 10,000 features in use.
    scoring : str or callable, default=None
        What to maximise. None is minus the mean squared error on targets of -1 and 1, as in
        ``RidgeClassifierCV``. With leave-one-out, the scorer is called once on all the held-out
        scores, which it is given in place of X. Ties go to the better squared error.
    refit : {"best", "1se"}, default="best"
        "1se" chooses the strongest penalty within one standard error of the best score.
    fit_intercept : bool, default=True
        Whether to fit an intercept.
    class_weight : dict or "balanced", default=None
        A weight for each class, used in fitting but not in scoring. "balanced" is computed once,
        from all the rows.

    Attributes
    ----------
    classes_, coef_, intercept_, temperature_, dual_gap_, decision_boundary_
        As in `LeastSquaresOneOfKClassifier`.
    n_features_in_, feature_names_in_
        As in `LeastSquaresOneOfKClassifier`.
    alpha_ : float
        The best ``alpha``.
    best_score_ : float
        Its mean held-out score.
    alphas_ : ndarray of shape (n_alphas,)
        The values of ``alpha`` that were tried.
    scores_ : ndarray of shape (n_folds, n_alphas)
        The held-out scores; one row for leave-one-out.
    coefs_paths_ : ndarray of shape (n_folds, n_alphas, len(coef_), n_dof)
        Each fit's coefficients, followed by its intercept if there is one. For leave-one-out,
        those of the fits to all the rows.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from skl_linear import LeastSquaresOneOfKClassifierCV
    >>> X, y = load_wine(return_X_y=True)
    >>> model = LeastSquaresOneOfKClassifierCV([0.01, 1, 100], scoring="accuracy").fit(X, y)
    >>> round(model.best_score_, 3)
    0.989
    """

    coefs_paths_: Any = Packable()

    def __init__(
        self,
        alphas: Any = 20,
        *,
        cv: Any = None,
        scoring: Any = None,
        refit: str = "best",
        fit_intercept: bool = True,
        class_weight: dict[Any, float] | str | None = None,
    ) -> None:
        self.alphas = alphas
        self.cv = cv
        self.scoring = scoring
        self.refit = refit
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight

    @reports_progress
    def fit(self, X: Matrix, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Choose the penalty, then fit it to all the rows.

        Parameters
        ----------
        X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
            Numeric features, in any units.
        y : array-like of shape (n_samples,) or (n_samples, n_classes)
            Class labels; or how much of each class a row holds: one-of-K, soft labels or counts.
        sample_weight : array-like of shape (n_samples,), default=None
            Used in fitting and in scoring. A row is held out with all its weight.
        **params
            ``groups`` for the splitter or, with metadata routing, whatever it and the scorer ask.

        Returns
        -------
        self
            The fitted estimator.
        """
        alphas = check_grid(self.alphas, "alphas", 0.0)
        is_cautious = check_choice(self.refit, "refit", ("best", "1se")) == "1se"
        intercept = check_flag(self.fit_intercept, "fit_intercept")
        data = TrainingData(X, y, sample_weight, self.class_weight)
        data.require_two_classes()
        data.drop_empty_columns()
        plain = LeastSquaresOneOfKClassifier(
            fit_intercept=intercept, class_weight=self.class_weight
        )
        judge = Judge(self, plain, (self.scoring, None), data, (X, y, sample_weight), params)
        if self.cv is None and judge.split_params:
            raise ValueError("Leave-one-out takes no groups. Set cv, for example to GroupKFold().")
        is_large = min(len(data.rows), data.solvers_X.shape[1]) > NEVER_DIRECT
        uses_folds = is_large or self.cv is not None
        if not uses_folds and is_cautious and judge.scorer is not None:
            raise ValueError('With this scoring, refit="1se" needs folds. Set cv=5.')
        splits = splits_of(self.cv, judge) if uses_folds else None
        moments = None

        def attempt(alphas: Array) -> Tried:
            nonlocal moments
            if splits is None:
                found = leave_one_out(data, source, judge, alphas, moments)
            else:
                found = k_fold(data, source, judge, alphas, moments, splits, root_task(self))
            scores, paths, moments, n_unconverged, error_of = found
            best = choose(scores, -alphas, is_cautious, error_of)
            was_stopped = splits is not None and len(scores) < len(splits)
            return Tried(alphas, scores, paths, n_unconverged, best, was_stopped)

        with data.source(intercept, penalised=bool(np.all(alphas))) as source:
            ones = np.ones(source.n_features)
            if isinstance(alphas, int):
                scale = Scale(Columns(source), data.unit, ones)
                centre, _, moments = automatic_ridge(data, scale.columns, ones, None)
                span = Span.around(centre / data.weight_scale, alphas)
                tried = scale.search(lambda at: attempt(at * data.weight_scale), span, alphas)
            else:
                tried = attempt(alphas)
            alpha, scores = float(tried.values[tried.chosen]), tried.scores[..., 0]
            ridge = alpha / data.weight_scale * ones
            solution = solve_least_squares(source, ridge, data.units, moments)
            model = data.model(source, solution.params)

        warn_if_unscored(tried)
        converged = solution.converged and not tried.n_unconverged
        warn_about_least_squares(solution._replace(converged=converged), data)
        chosen = {"alpha_": alpha, "best_score_": float(mean_scores(scores)[tried.chosen])}
        chosen["dual_gap_"] = solution.gap * data.weight_scale
        grid = {"alphas_": tried.values, "scores_": scores}
        grid |= data.paths_state(tried.paths, intercept)
        return self._set_fitted(data, model, **chosen, **grid, temperature_=solution.temperature)

    def get_metadata_routing(self) -> MetadataRouter:
        """Get the routing of metadata from `fit` to the splitter and the scorer."""
        return router_for(self)
