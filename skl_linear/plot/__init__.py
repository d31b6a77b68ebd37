"""Pictures of fitted models, by scikit-learn's Display conventions."""

from ._boundary import BoundaryDisplay
from ._explanation import ExplanationDisplay
from ._loss_surface import LossSurfaceDisplay
from ._odds_ratio import OddsRatioDisplay
from ._path import PathDisplay

__all__ = [
    "BoundaryDisplay",
    "ExplanationDisplay",
    "LossSurfaceDisplay",
    "OddsRatioDisplay",
    "PathDisplay",
]
