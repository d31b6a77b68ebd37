"""The warnings that the estimators give."""

__all__ = ["MaskedClassWarning", "SeparationWarning"]


class SeparationWarning(UserWarning):
    """The classes are separated, so the unpenalised logistic model has no finite optimum.

    The fitted model is finite and usable; ``separated_`` is True and ``C_`` records the penalty
    that keeps it finite.
    """


class MaskedClassWarning(UserWarning):
    """Least squares misses most of a class that a linear rule could recover."""
