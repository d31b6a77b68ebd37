"""Constructor parameters."""

import math
from typing import Any

import numpy as np


def check_number(
    value: Any, name: str, low: float = 0.0, high: float = math.inf, ends: str = "[)"
) -> float:
    """``ends`` says which of the limits are allowed, in the notation of intervals."""
    if not isinstance(value, float | int | np.floating | np.integer):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    at_end = (value == low and ends[0] == "[") or (value == high and ends[1] == "]")
    if not (low < value < high or at_end):
        raise ValueError(f"{name} must be in {ends[0]}{low:g}, {high:g}{ends[1]}, not {value!r}.")
    return float(value)


def check_count(value: Any, name: str) -> int:
    if not isinstance(value, int | np.integer):
        raise TypeError(f"{name} must be an integer, not {value!r}.")
    return int(check_number(value, name, low=1))


def check_flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def check_limits(limits: Any, name: str) -> tuple[float, float]:
    values = np.asarray(limits, np.float64)
    if values.shape != (2,) or not np.isfinite(values).all() or values[0] == values[1]:
        raise ValueError(f"{name} must be two different finite numbers, not {limits!r}.")
    return float(values[0]), float(values[1])


def check_choice(value: Any, name: str, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def check_penalty(value: Any, name: str, ends: str) -> float | None:
    """A strength, or None for ``"auto"``."""
    if isinstance(value, str):
        if value != "auto":
            raise TypeError(f'{name} must be a number or "auto", not {value!r}.')
        return None
    return check_number(value, name, ends=ends)
