"""Least squares with its penalty chosen by cross-validation."""

from typing import Any, Self

import numpy as np
from sklearn.utils.metadata_routing import MetadataRouter

from ._base import LinearClassifier, Packable
from ._callbacks import reports_progress, root_task
from ._messages import warn_about_least_squares
from ._solvers.least_squares.solve import solve_least_squares
from ._tuning.folds import best_index, mean_scores, splits_of, within_one_error
from ._tuning.grids import check_grid, strength_range
from ._tuning.judge import Judge, router_for
from ._tuning.least_squares import k_fold, leave_one_out
from ._typing import Matrix
from ._validation.parameters import check_choice, check_flag
from ._validation.training import TrainingData
from .least_squares import LeastSquaresOneOfKClassifier

__all__ = ["LeastSquaresOneOfKClassifierCV"]


class LeastSquaresOneOfKClassifierCV(LinearClassifier):
    """`LeastSquaresOneOfKClassifier` with ``alpha`` chosen by cross-validation.

    Parameters
    ----------
    alphas : int or array-like of float, default=20
        The values of ``alpha``, or how many to space logarithmically over the data's own scale.
    cv : int, splitter or iterable, default=None
        The folds. None is exact leave-one-out, for every alpha from one decomposition; it needs at
        most 10,000 rows or 10,000 features.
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
        if self.cv is None and is_cautious and judge.scorer is not None:
            raise ValueError('With this scoring, refit="1se" needs folds. Set cv=5.')
        splits = None if self.cv is None else splits_of(self.cv, judge)

        with data.source(intercept, penalised=bool(np.all(alphas))) as source:
            if isinstance(alphas, int):
                ends = strength_range(source, data.unit, np.ones(source.n_features))
                alphas = np.geomspace(*ends, alphas) * data.weight_scale
            if splits is None:
                scores, paths, moments, error_of = leave_one_out(data, source, judge, alphas)
            else:
                scores, paths, moments = k_fold(
                    data, source, judge, alphas, splits, root_task(self)
                )
            scores, tie_breaks = np.moveaxis(scores, -1, 0)
            (best,) = best_index(scores, tie_breaks)
            if is_cautious:
                error = error_of(best) if splits is None else None
                (best,) = within_one_error(scores, (best,), -alphas, error)
            ridge = np.full(source.n_features, alphas[best] / data.weight_scale)
            solution = solve_least_squares(source, ridge, data.units, moments)
            model = data.model(source, solution.params)

        warn_about_least_squares(solution, data)
        chosen = {"alpha_": float(alphas[best]), "best_score_": float(mean_scores(scores)[best])}
        chosen["dual_gap_"] = solution.gap * data.weight_scale
        paths = paths[..., : data.n_features + intercept]
        tried = {"alphas_": alphas, "scores_": scores, "coefs_paths_": paths}
        return self._set_fitted(data, model, **chosen, **tried, temperature_=solution.temperature)

    def get_metadata_routing(self) -> MetadataRouter:
        """Get the routing of metadata from `fit` to the splitter and the scorer."""
        return router_for(self)
