"""Logistic regression with its penalty chosen by cross-validation."""

from typing import Any, Self

import numpy as np
from sklearn.utils.metadata_routing import MetadataRouter

from ._base import LinearClassifier, Packable
from ._callbacks import reports_progress, root_task
from ._messages import warn_fallback, warn_if_unscored, warn_unconverged
from ._model.columns import Columns
from ._tuning.defaults import fit_logistic
from ._tuning.folds import Tried, choose, splits_of
from ._tuning.grids import Scale, check_grid
from ._tuning.judge import Judge, router_for
from ._tuning.logistic import Search
from ._tuning.logistic_grid import logistic_span
from ._typing import Array, Matrix
from ._validation.parameters import check_choice, check_count, check_flag, check_number
from ._validation.penalty import PenaltyTerms, penalty_name
from ._validation.training import TrainingData
from .logistic import CEELogisticClassifier

__all__ = ["CEELogisticClassifierCV"]


class CEELogisticClassifierCV(LinearClassifier):
    """`CEELogisticClassifier` with ``C`` and ``l1_ratio`` chosen by cross-validation.

    The scores are those of ``GridSearchCV`` on the same folds, but each fit starts from its
    neighbour on the path. The best candidate is refitted on all the rows.

    Parameters
    ----------
    Cs : int or array-like of float, default=10
        The values of ``C``, or how many to space logarithmically: for a ridge, round the automatic
        choice; with L1, from the empty model to just past the least held-out loss.
    l1_ratios : array-like of float, default=(0.0,)
        The values of ``l1_ratio``.
    cv : int, splitter or iterable, default=None
        The folds; None means five stratified ones, or fewer if no class has five rows.
    scoring : str or callable, default="neg_log_loss"
        What to maximise, as in ``GridSearchCV``. Ties go to the better log-loss.
    refit : {"best", "1se"}, default="best"
        "1se" chooses the strongest penalty within one standard error of the best score.
    n_jobs : int, default=None
        How many folds to run at once. Large fits use threads without it, and folds that share
        their passes over a large dense X ignore it.
    penalty_factor : array-like or mapping, default=None
        As in `CEELogisticClassifier`.
    bounds : pair, array-like or mapping, default=None
        As in `CEELogisticClassifier`.
    fit_intercept : bool, default=True
        Whether to fit an intercept.
    class_weight : dict or "balanced", default=None
        A weight for each class, used in fitting but not in scoring. "balanced" is computed once,
        from all the rows.
    tol : float, default=1e-6
        As in `CEELogisticClassifier`, for every fit.
    max_iter : int, default=1000
        The most iterations for one fit.

    Attributes
    ----------
    classes_, coef_, intercept_, dual_gap_, decision_boundary_, n_features_in_, feature_names_in_
        As in `CEELogisticClassifier`.
    C_ : float
        The best ``C``.
    l1_ratio_ : float
        The best ``l1_ratio``.
    Cs_ : ndarray of shape (n_cs,)
        The values of ``C`` that were tried.
    l1_ratios_ : ndarray of shape (n_l1_ratios,)
        The values of ``l1_ratio`` that were tried.
    scores_ : ndarray of shape (n_folds, n_l1_ratios, n_cs)
        The held-out scores.
    coefs_paths_ : ndarray of shape (n_folds, n_l1_ratios, n_cs, len(coef_), n_dof)
        Each fit's coefficients, followed by its intercept if there is one.
    n_iter_ : ndarray of shape (n_folds, n_l1_ratios, n_cs)
        Each fit's iterations.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from skl_linear import CEELogisticClassifierCV
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = CEELogisticClassifierCV(Cs=[0.01, 1, 100]).fit(X, y)
    >>> model.C_, model.scores_.shape
    (100.0, (5, 1, 3))
    """

    l1_ratio_: float

    coefs_paths_: Any = Packable()

    def __init__(
        self,
        Cs: Any = 10,
        *,
        l1_ratios: Any = (0.0,),
        cv: Any = None,
        scoring: Any = "neg_log_loss",
        refit: str = "best",
        n_jobs: int | None = None,
        penalty_factor: Any = None,
        bounds: Any = None,
        fit_intercept: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        tol: float = 1e-6,
        max_iter: int = 1000,
    ) -> None:
        self.Cs = Cs
        self.l1_ratios = l1_ratios
        self.cv = cv
        self.scoring = scoring
        self.refit = refit
        self.n_jobs = n_jobs
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter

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
            Used in fitting and in scoring.
        **params
            ``groups`` for the splitter or, with metadata routing, whatever it and the scorer ask.

        Returns
        -------
        self
            The fitted estimator.
        """
        Cs, ratios = check_grid(self.Cs, "Cs", np.inf), _check_ratios(self.l1_ratios)
        limits = check_number(self.tol, "tol"), check_count(self.max_iter, "max_iter")
        is_cautious = check_choice(self.refit, "refit", ("best", "1se")) == "1se"
        intercept = check_flag(self.fit_intercept, "fit_intercept")
        data = TrainingData(X, y, sample_weight, self.class_weight)
        data.require_two_classes()
        terms = PenaltyTerms(data, self.penalty_factor, self.bounds, intercept)
        shared = "penalty_factor", "bounds", "fit_intercept", "class_weight", "tol", "max_iter"
        plain = CEELogisticClassifier(**{name: getattr(self, name) for name in shared})
        scorings = self.scoring or "accuracy", "neg_log_loss"
        judge = Judge(self, plain, scorings, data, (X, y, sample_weight), params)
        search = Search(terms, judge, splits_of(self.cv, judge), limits)

        def attempt(Cs: Array) -> Tried:
            scores, paths, n_iter, converged = search.run_all(
                Cs, ratios, source, self.n_jobs, root_task(self)
            )
            best = choose(scores, Cs, is_cautious)
            was_stopped = bool(np.isnan(paths[..., -1]).any())
            return Tried(Cs, scores, paths, np.sum(~converged), best, was_stopped, n_iter)

        with data.source(intercept, penalised=True) as source:
            if isinstance(Cs, int):
                scale = Scale(Columns(source), data.unit, terms.factors, terms.bounds)
                span = logistic_span(search, scale, ratios, Cs)
                tried = scale.search(
                    lambda at: attempt(1 / (at * data.weight_scale)), span, Cs, ratios
                )
            else:
                tried = attempt(Cs)
            Cs, (ratio, C), first = tried.values, tried.chosen, tried.paths[0, *tried.chosen]
            start = data.params(source, first[:, :-1], first[:, -1])
            fit = fit_logistic(terms, source, Cs[C], ratios[ratio], start, limits)
            solution = fit.solution
            model = data.model(source, solution.params)

        warn_if_unscored(tried)
        if fit.cause:
            warn_fallback(fit, Cs[C], terms)
        if count := tried.n_unconverged + (not solution.converged):
            warn_unconverged(limits[0], f"in {count} fits", Cs.max())
        chosen = {"C_": float(Cs[C]), "l1_ratio_": float(ratios[ratio])}
        chosen["dual_gap_"] = solution.gap * data.weight_scale
        grid = {"Cs_": Cs, "l1_ratios_": ratios, "n_iter_": tried.n_iter}
        grid |= data.paths_state(tried.paths, intercept)
        return self._set_fitted(data, model, **chosen, **grid, scores_=tried.scores[..., 0])

    @property
    def penalty(self) -> str:
        """The kind of penalty chosen, read-only. ``SelectFromModel`` sets its threshold by it."""
        return penalty_name(self.l1_ratio_)

    def get_metadata_routing(self) -> MetadataRouter:
        """Get the routing of metadata from `fit` to the splitter and the scorer."""
        return router_for(self)


def _check_ratios(l1_ratios: Any) -> Array:
    if np.ndim(l1_ratios) != 1 or not len(l1_ratios):
        raise ValueError(f"l1_ratios must be a list of numbers from 0 to 1, not {l1_ratios!r}.")
    return np.array([check_number(ratio, "l1_ratios", 0, 1, "[]") for ratio in l1_ratios])
