"""``penalty_factor`` and ``bounds``, each given by position or by feature name."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._model.penalty import Penalty
from .._typing import Array
from .features import positions
from .training import TrainingData


class PenaltyTerms:
    """Everything about a penalty except its overall strength and its mix of L1 and L2."""

    def __init__(
        self, data: TrainingData, penalty_factor: Any, bounds: Any, intercept: bool
    ) -> None:
        self.data, self.intercept = data, intercept
        self.is_given = penalty_factor is not None
        self._factors = _per_feature(penalty_factor, 1.0, "penalty_factor", data)
        if self.is_given:
            bad = ~np.isfinite(self._factors) | (self._factors < 0)
            _refuse(bad, data, "penalty_factor must be finite and not negative")
        bounds = None if bounds is None else check_bounds(bounds, data)
        data.drop_empty_columns(None if bounds is None else (bounds[0] > 0) | (bounds[1] < 0))
        #: These have entries for the columns that solvers see.
        self.factors = data.on_used(self._factors)
        self.bounds = None if bounds is None else data.on_used(bounds)

    def penalty(self, C: float, l1_ratio: float, factors: Array | None = None) -> Penalty:
        strengths = (self.factors if factors is None else factors) / (C * self.data.weight_scale)
        return Penalty.of(strengths, self.intercept, l1_ratio, self.bounds)

    def fitted_state(self, factors: Array) -> dict[str, Any]:
        """``penalty_factor_``, given the factors in force on the columns that solvers see."""
        used = self.data.used
        if used is None:
            return {"penalty_factor_": np.array(factors)}
        if self._factors.strides == (0,):  # One number for all: see `Packable`.
            differs = factors != self._factors[0]
            packed = self._factors.shape, float(self._factors[0]), used[differs], factors[differs]
            return {"_penalty_factor_": packed}
        every = self._factors.copy()
        every[used] = factors
        return {"penalty_factor_": every}


def penalty_name(l1_ratio: float) -> str:
    return {0.0: "l2", 1.0: "l1"}.get(l1_ratio, "elasticnet")


def _per_feature(given: Any, default: float, name: str, data: TrainingData) -> Array:
    if given is None or isinstance(given, float | int | np.number):
        return np.broadcast_to(float(default if given is None else given), data.n_features)
    values = np.full(data.n_features, default)
    where: Any = slice(None)
    # A pandas Series that is indexed by name is a mapping too.
    if (
        isinstance(given, Mapping)
        or getattr(getattr(given, "index", 0), "inferred_type", 0) == "string"
    ):
        where = positions(given.keys(), data.names, data.n_features)
        given = [value for _, value in given.items()]
    elif np.ndim(given) and np.shape(given) != values.shape:
        raise ValueError(f"{name} has shape {np.shape(given)}, but X has {len(values)} features.")
    entries = np.asarray(given, object)
    try:
        values[where] = np.where(np.equal(entries, np.array(None)), default, entries)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must hold one number a feature, not {given!r}.") from None
    return values


def check_bounds(bounds: Any, data: TrainingData) -> Array | None:
    lower, upper = _split(bounds, data.n_features)
    lower = _per_feature(lower, -np.inf, "The lower limit in bounds", data)
    upper = _per_feature(upper, np.inf, "The upper limit in bounds", data)
    bad = ~(lower <= upper) | (lower == np.inf) | (upper == -np.inf)
    _refuse(bad, data, "bounds must have lower <= upper")
    return np.array([lower, upper]) if np.isfinite([lower, upper]).any() else None


def _split(bounds: Any, n_features: int) -> tuple[Any, Any]:
    """Into lower and upper limits."""

    def is_pair(value: Any) -> bool:
        return isinstance(value, tuple | list | np.ndarray) and len(value) == 2

    if isinstance(bounds, Mapping):
        if all(map(is_pair, bounds.values())):
            return {k: v[0] for k, v in bounds.items()}, {k: v[1] for k, v in bounds.items()}
    elif isinstance(bounds, tuple | list | np.ndarray):
        by_feature = len(bounds) == n_features and all(map(is_pair, bounds))
        if by_feature and n_features == 2:
            by_feature = _is_by_feature(bounds)
        if by_feature:
            return [pair[0] for pair in bounds], [pair[1] for pair in bounds]
        if len(bounds) == 2:
            return bounds[0], bounds[1]
    raise ValueError(
        f"bounds must be (lower, upper), one (lower, upper) pair for each of the {n_features} "
        f"features, or a mapping from feature to such a pair; not {bounds!r}."
    )


def _is_by_feature(bounds: Any) -> bool:
    """Two pairs can be read either way, so go by which level is made of tuples."""
    is_tuple = isinstance(bounds, tuple), isinstance(bounds[0], tuple)
    if is_tuple[0] == is_tuple[1]:
        raise ValueError(
            "With two features these bounds can be read in two ways. Pass a mapping, such as "
            "{0: (lower, upper), 1: (lower, upper)}."
        )
    return is_tuple[1]


def _refuse(bad: Array, data: TrainingData, rule: str) -> None:
    if bad.any():
        raise ValueError(f"{rule}, which fails for {data.name_columns(np.flatnonzero(bad))}.")
