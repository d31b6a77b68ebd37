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
