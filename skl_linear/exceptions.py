"""The warnings that the estimators give."""

__all__ = ["AutoPenaltyWarning", "MaskedClassWarning", "SeparationWarning"]


class AutoPenaltyWarning(UserWarning):
    """The data determine no unpenalised model, so the default fell back on ``"auto"``.

    Setting ``C="auto"`` or ``alpha="auto"`` gives the same model with no warning.
    """


class SeparationWarning(AutoPenaltyWarning):
    """The classes are separated, so the unpenalised logistic model has no finite optimum."""


class MaskedClassWarning(UserWarning):
    """Least squares misses most of a class that a linear rule could recover."""
