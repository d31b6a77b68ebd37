"""Pictures of fitted models, by scikit-learn's Display conventions."""

from ._boundary import BoundaryDisplay
from ._loss_surface import LossSurfaceDisplay

__all__ = ["BoundaryDisplay", "LossSurfaceDisplay"]
