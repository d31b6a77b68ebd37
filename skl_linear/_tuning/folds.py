"""The folds of a cross-validated estimator, and the scoring of a model on each."""

import inspect
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    process_routing,
)

from .._base import LinearClassifier, probabilities, winners
from .._callbacks import Task, shown_data
from .._data.scoring import map_scores
from .._floats import EPS
from .._typing import Array, Matrix
from .._validation.training import ABSENT, TrainingData
from .._validation.weights import check_sample_weight

N_FOLDS = 5
# These are computed from the scores directly: a scorer's input checks outlast a small fit.
DIRECT = (None, "accuracy", "neg_log_loss")


def router_for(estimator: Any) -> MetadataRouter:
    router = MetadataRouter(owner=type(estimator).__name__).add_self_request(estimator)
    router.add(
        splitter=estimator.cv, method_mapping=MethodMapping().add(caller="fit", callee="split")
    )
    if estimator.scoring not in DIRECT:
        mapping = MethodMapping().add(caller="fit", callee="score")
        router.add(scorer=get_scorer(estimator.scoring), method_mapping=mapping)
    return router


class Judge:
    """Scores models on held-out rows. A scoring of None is minus the targets' squared error."""

    def __init__(
        self,
        estimator: Any,
        scoring: Any,
        data: TrainingData,
        sample_weight: Any,
        params: dict[str, Any],
    ) -> None:
        self.X, self.classes, self.codes = data.X, data.classes, data.codes
        self.scoring = scoring
        self.scorer = None if self.scoring in DIRECT else get_scorer(self.scoring)
        if not (self.scorer is None or callable(self.scorer)):
            raise ValueError(f"scoring must be a scorer's name or a callable: {self.scoring!r}.")
        weights = check_sample_weight(sample_weight, len(self.codes))
        self.score_params = {} if weights is None else {"sample_weight": weights}
        self.split_params = params
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(estimator, "fit", sample_weight=weights, **params)
            self.split_params = routed.get("splitter", {}).get("split", {})
            if self.scorer is not None:
                self.score_params = routed.get("scorer", {}).get("score", {})
        elif set(params) - {"groups"}:
            raise ValueError(
                f"Passing extra keyword arguments to {type(estimator).__name__}.fit is only "
                f"supported if enable_metadata_routing=True; got {sorted(params)}."
            )
        elif self.scorer is not None and not _takes_weights(self.scorer):
            self.score_params = {}

    @property
    def needs_probabilities(self) -> bool:
        return self.scoring not in (None, "accuracy")

    def splits(self, cv: Any) -> list[tuple[Array, Array]]:
        y, rows = self.classes[self.codes], np.arange(len(self.codes))
        cv = min(N_FOLDS, np.bincount(self.codes).max()) if cv is None else cv
        splitter = check_cv(cv, self.codes, classifier=True)
        found = [(rows[a], rows[b]) for a, b in splitter.split(self.X, y, **self.split_params)]
        weights = self.score_params.get("sample_weight", np.ones(len(rows)))
        if not found or not all(len(test) and np.asarray(weights)[test].any() for _, test in found):
            raise ValueError("cv must give at least one fold, each with test rows of some weight.")
        return found

    def score(
        self, X: Matrix, rows: Array, model: tuple[Array, Array], temperature: float
    ) -> float:
        """Score a model, ``(coef, intercept)``, on X, which stands for those rows of the data."""
        if self.scorer is None:
            scores = map_scores(X, model[0], lambda products: products.T + model[1]).T
            return self._score_directly(scores, rows, temperature)
        params = {
            name: _take(value, rows, len(self.codes)) for name, value in self.score_params.items()
        }
        candidate = LinearClassifier()
        candidate.coef_, candidate.intercept_ = model
        candidate.classes_, candidate.n_features_in_ = self.classes, X.shape[1]
        candidate.temperature_ = temperature
        return float(self.scorer(candidate, X, self.classes[self.codes[rows]], **params))

    def report(
        self,
        task: Task,
        data: TrainingData,
        X: Matrix,
        rows: Array,
        model: tuple[Array, Array],
        temperature: float,
    ) -> bool:
        """Show callbacks a candidate and its held-out rows; return whether they ask to stop."""
        state = data.fitted_state(model) | {"temperature_": temperature, "feature_names_in_": None}
        return task.subtask("candidate", shown_data(X, self.classes[self.codes[rows]], None)).end(
            state
        )

    def score_held_out(
        self, scores: Array, rows: Array, through: tuple[Array, Array], temperature: float
    ) -> float:
        """The scores, shape ``(m, rows)``, stand in for X in a model that passes them through."""
        if self.scorer is None and len(through[0]) == len(scores):
            return self._score_directly(scores, rows, temperature)
        return self.score(scores.T, rows, through, temperature)

    def _score_directly(self, scores: Array, rows: Array, temperature: float) -> float:
        values, weights = (
            self._row_scores(scores, self.codes[rows], temperature),
            self.score_params.get("sample_weight"),
        )
        return float(
            values.mean() if weights is None else np.average(values, weights=weights[rows])
        )

    def _row_scores(self, scores: Array, codes: Array, temperature: float) -> Array:
        if self.scoring == "accuracy":
            return winners(scores) == codes
        if self.scoring == "neg_log_loss":
            own = probabilities(scores, temperature)[np.arange(len(codes)), codes]
            return np.log(own.clip(EPS, 1 - EPS))
        # The targets are -1 and 1, as RidgeClassifierCV has them.
        if len(scores) == 1:
            return -np.square(
                np.where(abs(scores[0]) < -ABSENT, scores[0], np.sign(scores[0])) - (2 * codes - 1)
            )
        scores[scores[:, 0] <= ABSENT] = 0.0  # A class that the fit has not seen.
        return (
            8 * scores[codes, np.arange(len(codes))] - 4 * np.einsum("kn,kn->n", scores, scores) - 4
        ) / len(scores)


def _takes_weights(scorer: Any) -> bool:
    """A plain callable is given weights only if it asks for them."""
    if hasattr(scorer, "get_metadata_routing"):
        return True
    return "sample_weight" in inspect.signature(scorer).parameters


def _take(value: Any, rows: Array, n_rows: int) -> Any:
    return np.asarray(value)[rows] if np.shape(value)[:1] == (n_rows,) else value


def best_index(scores: Array) -> tuple[int, ...]:
    """The candidate with the best mean over the folds (the first axis) that have scores."""
    usable = ~np.isnan(scores).reshape(len(scores), -1).all(axis=1)
    if not usable.any():
        raise ValueError("The scorer gave NaN on every fold. Use fewer folds, or another scoring.")
    means = scores[usable].mean(axis=0)
    if np.isnan(means).all():
        raise ValueError("No candidate has a score on every fold.")
    return tuple(map(int, np.unravel_index(np.nanargmax(means), means.shape)))
