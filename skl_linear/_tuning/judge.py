"""The score of a candidate on held-out rows, as ``GridSearchCV`` would compute it."""

import copy
import inspect
import warnings
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config
from sklearn.metrics import get_scorer
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from .._base import LinearClassifier
from .._callbacks import Task, shown_data
from .._data.rows import Rows
from .._data.scoring import map_scores
from .._floats import EPS
from .._model.softmax import softmax, winners
from .._typing import Array, Matrix
from .._validation.frames import take_rows
from .._validation.targets import is_matrix
from .._validation.training import ABSENT, TrainingData
from .._validation.weights import check_sample_weight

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


class Candidate(NamedTuple):
    #: ``coef_``, on the columns that solvers see, and ``intercept_``.
    model: tuple[Array, Array]
    #: Its parameters and other fitted attributes, by name.
    state: dict[str, Any]

    @property
    def temperature(self) -> float:
        return self.state.get("temperature_", 1.0)


class Judge:
    """A scoring of None is minus the targets' squared error.

    ``plain`` is the unfitted estimator that scorers take each candidate for. They and the splitter
    get X and y as the user gave them, if those are a frame and a series.
    """

    def __init__(
        self,
        estimator: Any,
        plain: LinearClassifier,
        scorings: tuple[Any, str | None],
        data: TrainingData,
        given: tuple[Matrix, Any, Any],
        params: dict[str, Any],
    ) -> None:
        X, y, sample_weight = given
        self.data, self.codes, self.plain = data, data.codes, plain
        self.X = X if hasattr(X, "columns") else data.X
        self.y = y if hasattr(y, "to_frame") else data.classes[data.codes]
        self.scoring, self.tie_break = scorings
        if not (self.scoring is None or isinstance(self.scoring, str) or callable(self.scoring)):
            raise ValueError(f"scoring must be one scorer's name, or a callable: {self.scoring!r}.")
        self.scorer = None if self.scoring in DIRECT else get_scorer(self.scoring)
        self.weights, weights = data.given, check_sample_weight(sample_weight, len(self.codes))
        self.score_params = {} if weights is None else {"sample_weight": weights}
        self._is_matrix = is_matrix(y)
        self.split_params = {name: value for name, value in params.items() if value is not None}
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(estimator, "fit", sample_weight=weights, **self.split_params)
            self.split_params = routed.get("splitter", {}).get("split", {})
            if self.scorer is not None:
                self.score_params = routed.get("scorer", {}).get("score", {})
        elif set(params) - {"groups"}:
            raise ValueError(
                f"Passing extra keyword arguments to {type(estimator).__name__}.fit is only "
                f"supported if enable_metadata_routing=True; got {sorted(params)}."
            )
        elif self.scorer is not None and self.score_params and not self._takes_weights:
            message = f"The scoring {self.scorer} does not support sample_weight, so the scores "
            warnings.warn(message + "are not weighted.", stacklevel=4)
            self.score_params = {}

    @property
    def needs_probabilities(self) -> bool:
        return self.scoring not in (None, "accuracy")

    def score(self, X: Matrix, rows: Array, candidate: Candidate) -> tuple[float, float]:
        """The score on these rows, which solvers see as X; and a second, which settles ties."""
        return self._both(_scores(X, candidate), rows, candidate, None)

    def tie_score(self, X: Matrix, rows: Array, candidate: Candidate) -> float:
        """Only the second of `score`, so that no scorer is called."""
        return self._directly(self.tie_break, _scores(X, candidate), rows, candidate)

    def score_held_out(self, scores: Array, rows: Array, through: Candidate) -> tuple[float, float]:
        """The scores, shape ``(m, rows)``, stand in for X in a model that passes them through."""
        return self._both(_passed(scores, through), rows, through, scores.T)

    def standard_error(self, scores: Array, rows: Array, through: Candidate) -> float:
        """Of `score_held_out`, which must be a mean over the rows."""
        targets = self.data.targets.rows.take(rows)
        values = row_scores(self.scoring, _passed(scores, through), targets, through.temperature)
        shares = np.ones(len(rows)) if self.weights is None else self.weights[rows]
        shares = shares / shares.sum()
        spread = np.linalg.norm(shares * (values - shares @ values))
        return float(spread * np.sqrt(len(rows) / (len(rows) - 1)))

    def report(self, task: Task, rows: Array, candidate: Candidate) -> bool:
        """Show callbacks a candidate and its held-out rows; return whether they ask to stop."""
        state = self.data.fitted_state(self.data.widened(*candidate.model))
        state |= {"temperature_": candidate.temperature, "feature_names_in_": None}
        shown = shown_data(self.data.X[rows], self.data.classes[self.codes[rows]], None)
        return task.subtask("candidate", shown).end(state)

    def _both(
        self, scores: Array, rows: Array, candidate: Candidate, stand_in: Array | None
    ) -> tuple[float, float]:
        second = self._directly(self.tie_break, scores, rows, candidate)
        if self.scorer is not None:
            return self._by_scorer(rows, candidate, stand_in), second
        if self.scoring == self.tie_break:
            return second, second
        return self._directly(self.scoring, scores, rows, candidate), second

    def _directly(
        self, scoring: str | None, scores: Array, rows: Array, candidate: Candidate
    ) -> float:
        targets = self.data.targets.rows.take(rows)
        values = row_scores(scoring, scores, targets, candidate.temperature)
        if self.weights is None:
            return float(values.mean())
        return float(values @ self.weights[rows] / self.weights[rows].sum())

    def _by_scorer(self, rows: Array, candidate: Candidate, stand_in: Array | None) -> float:
        """NaN, with a warning, if the scorer fails."""
        model = self.data.widened(*candidate.model) if stand_in is None else candidate.model
        estimator: Any = copy.copy(self.plain)._set_fitted(self.data, model, **candidate.state)
        if stand_in is not None:
            vars(estimator).pop("feature_names_in_", None)
            estimator.n_features_in_ = stand_in.shape[1]

        def call(rows: Array, X: Matrix, **weights: Array) -> Any:
            params = {k: _take(v, rows, len(self.codes)) for k, v in self.score_params.items()}
            assert self.scorer is not None
            return self.scorer(estimator, X, take_rows(self.y, rows), **params | weights)

        try:
            X = take_rows(self.X, rows) if stand_in is None else stand_in
            score = self._on_labels(estimator, rows, X) if self._is_matrix else call(rows, X)
        except Exception as error:
            score, failure = None, error
        absent = np.setdiff1d(self.codes, self.codes[rows]) if score is None else rows[:0]
        if len(absent) and stand_in is None and not self._is_matrix and self._takes_weights:
            # Scorers of probabilities need every class in y. Rows of no weight can name them.
            padded = np.append(rows, np.unique(self.codes, return_index=True)[1][absent])
            weights = self.score_params.get("sample_weight", np.ones(len(self.codes)))
            weights = np.append(np.asarray(weights)[rows], np.zeros(len(absent)))
            with suppress(Exception):
                score = call(padded, take_rows(self.X, padded), sample_weight=weights)
        if score is None:
            warnings.warn(
                f"Scoring failed on a fold, whose score is NaN: {failure!r}", stacklevel=2
            )
            return np.nan
        if isinstance(score, dict):
            raise ValueError(f"scoring must return one number. Choose one of {list(score)}.")
        return float(score)

    def _on_labels(self, estimator: Any, rows: Array, X: Matrix) -> Any:
        """Scorers need labels and sorted classes, so a row is given once for each that it holds."""
        _, every, totals, _ = self.data.targets
        at, single = every.take(rows).with_weights(None if totals is None else totals[rows]).split()
        params = {k: _take(v, rows[at], len(every)) for k, v in self.score_params.items()}
        if np.any(single.weights != 1):
            params["sample_weight"] = params.get("sample_weight", 1.0) * single.weights
        order = np.argsort(self.data.classes)
        estimator.classes_, estimator.coef_, estimator.intercept_ = (
            self.data.classes[order],
            *(
                part[order] if len(order) > 2 else part * (order[1] - order[0])
                for part in (estimator.coef_, estimator.intercept_)
            ),
        )
        assert self.scorer is not None
        return self.scorer(estimator, take_rows(X, at), self.data.classes[single.labels], **params)

    @cached_property
    def _takes_weights(self) -> bool:
        assert self.scorer is not None
        if not hasattr(self.scorer, "get_metadata_routing"):
            return "sample_weight" in inspect.signature(self.scorer).parameters
        # A scorer object hides its metric's signature, so try it on a model that knows nothing.
        classes, data = self.data.classes, self.data
        n_scores = 1 if len(classes) == 2 else len(classes)
        model = np.zeros((n_scores, data.n_features)), np.zeros(n_scores)
        rows = np.arange(len(classes)) % len(self.codes)
        blank = copy.copy(self.plain)._set_fitted(data, model)
        try:
            with warnings.catch_warnings(action="ignore"):
                self.scorer(blank, take_rows(self.X, rows), classes, sample_weight=rows + 1.0)
        except Exception as error:
            return not (isinstance(error, TypeError) and "sample_weight" in str(error))
        return True


def row_scores(scoring: str | None, scores: Array, rows: Rows, temperature: float) -> Array:
    """One of the `DIRECT` scorings, for each row of scores of shape ``(m, rows)``."""

    def own(values: Array) -> Array:
        if rows.shares is None:
            return values[rows.labels, np.arange(len(rows))]
        return np.einsum("kn,kn->n", values, rows.shares)

    if scoring == "accuracy":
        return own(np.arange(rows.n_classes)[:, np.newaxis] == winners(scores))
    if scoring == "neg_log_loss":
        return own(np.log(softmax(scores.copy(), temperature).clip(EPS, 1 - EPS)))
    # The targets are -1 and 1, as RidgeClassifierCV has them.
    if len(scores) == 1:
        scores = np.where(abs(scores) == -ABSENT, np.sign(scores), scores)
        return -np.square(scores - rows.targets())[0]
    errors = scores * (scores[:, :1] != ABSENT) - rows.targets()  # 0 for a class never seen.
    return -4 * np.einsum("kn,kn->n", errors, errors) / len(scores)


def _scores(X: Matrix, candidate: Candidate) -> Array:
    coef, intercept = candidate.model
    return map_scores(X, coef, lambda products: products.T + intercept).T


def _passed(scores: Array, through: Candidate) -> Array:
    coef, intercept = through.model
    return scores if len(coef) == len(scores) else coef @ scores + intercept[:, np.newaxis]


def _take(value: Any, rows: Array, n_rows: int) -> Any:
    return np.asarray(value)[rows] if np.shape(value)[:1] == (n_rows,) else value
