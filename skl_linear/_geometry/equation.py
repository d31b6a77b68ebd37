"""A hyperplane as text."""

from collections.abc import Sequence

import numpy as np

from .._typing import Array

MOST_TERMS = 6


def equation(normal: Array, offset: float, names: Sequence[str]) -> str:
    """``2 age - 0.5 income + 1``, keeping the terms with the largest coefficients if long."""
    used = np.flatnonzero(normal)
    shown = np.sort(used[np.argsort(-np.abs(normal[used]), kind="stable")[:MOST_TERMS]])
    terms = [f"{'-' if normal[i] < 0 else '+'} {abs(normal[i]):.4g} {names[i]}" for i in shown]
    if len(used) > len(shown):
        terms.append(f"+ ... ({len(used) - len(shown):,} more)")
    terms.append(f"{'-' if offset < 0 else '+'} {abs(offset):.4g}")
    text = " ".join(terms)
    return text[2:] if text[0] == "+" else f"-{text[2:]}"
