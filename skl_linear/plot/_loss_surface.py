"""The mean cross-entropy over two parameters."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from scipy.interpolate import RectBivariateSpline

from .._typing import Array, Matrix
from .._validation.parameters import check_choice, check_count, check_limits
from ..boundary import DecisionBoundary
from ._rows import check_rows
from ._section import Section
from ._style import add_legend, axes_or_new, colour, label_axes

N_CONTOURS = 4
# Contours are traced on a grid this fine.
FINE = 400


class LossSurfaceDisplay:
    """The mean cross-entropy over two parameters. Make one with `from_estimator`.

    Parameters
    ----------
    grid : pair of ndarrays, of shapes (nx,) and (ny,)
        The values of the two parameters.
    losses : ndarray of shape (ny, nx)
        The mean cross-entropy at each.
    fitted : ndarray of shape (3,)
        The model's own two parameters, and its mean cross-entropy.
    names : pair of str
        The names of the parameters.
    is_optimum : bool, default=True
        Whether the model is at the surface's lowest point, which a penalised one is not.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    surface_ : matplotlib artist
        The contours or the 3-D surface.
    marker_ : matplotlib Line2D
        The fitted model.

    Examples
    --------
    >>> from skl_linear import CEELogisticClassifier
    >>> from skl_linear.datasets import make_two_class_weights
    >>> X, y = make_two_class_weights()
    >>> display = LossSurfaceDisplay.from_estimator(CEELogisticClassifier().fit(X, y), X, y)
    >>> display.fitted.round(2).tolist()
    [8.17, -9.38, 0.25]
    """

    def __init__(
        self,
        grid: Sequence[Array],
        losses: Array,
        fitted: Array,
        names: Sequence[str],
        *,
        is_optimum: bool = True,
    ) -> None:
        self.grid = grid
        self.losses = losses
        self.fitted = fitted
        self.names = names
        self.is_optimum = is_optimum

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Matrix,
        y: Any,
        sample_weight: Any = None,
        *,
        parameters: Sequence[str | int] = (0, "intercept"),
        target_class: Any = None,
        xlim: Any = None,
        ylim: Any = None,
        grid_resolution: int = 60,
        kind: str = "contour",
        ax: Axes | None = None,
    ) -> Self:
        """Vary two of a fitted model's parameters, with the others as fitted.

        Parameters
        ----------
        estimator : fitted estimator
            Anything that `DecisionBoundary.from_estimator` takes.
        X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
            The rows. The time taken is their number times the number of grid points.
        y : array-like of shape (n_samples,)
            Their labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Their weights.
        parameters : pair, default=(0, "intercept")
            Each a feature's name or index, for its coefficient, or "intercept".
        target_class : label, default=None
            With three or more classes, whose parameters vary. By default the last's.
        xlim, ylim : pair of floats, default=None
            The ranges of the two parameters. By default, around the fitted values.
        grid_resolution : int, default=60
            The number of values of each.
        kind : {"contour", "surface"}, default="contour"
            Labelled contours, or a 3-D surface.
        ax : matplotlib Axes, default=None
            By default a new figure. A surface needs ``projection="3d"``.

        Returns
        -------
        LossSurfaceDisplay
            The display, already drawn.
        """
        boundary = DecisionBoundary.from_estimator(estimator)
        X, codes = check_rows(estimator, boundary, X, y)
        section = Section(boundary, X, codes, sample_weight, parameters, target_class)
        resolution = max(check_count(grid_resolution, "grid_resolution"), 2)
        grid, window = [], section.window()
        for axis, (limits, name) in enumerate(((xlim, "xlim"), (ylim, "ylim"))):
            low, high = window[axis] if limits is None else check_limits(limits, name)
            grid.append(np.linspace(low, high, resolution))
        nearby = section.losses(
            *(section.centre[:, None] + 1e-3 * np.outer(section.reach, [-1, 0, 1]))
        )
        fitted = np.append(section.centre, nearby[1, 1])
        is_optimum = bool(nearby[1, 1] <= nearby.min())
        display = cls(grid, section.losses(*grid), fitted, section.names, is_optimum=is_optimum)
        return display.plot(ax, kind=kind)

    def plot(self, ax: Axes | None = None, *, kind: str = "contour") -> Self:
        """Draw it.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            By default a new figure. A surface needs ``projection="3d"``.
        kind : {"contour", "surface"}, default="contour"
            Labelled contours, or a 3-D surface.

        Returns
        -------
        LossSurfaceDisplay
            This display.
        """
        is_surface = check_choice(kind, "kind", ("contour", "surface")) == "surface"
        if ax is not None and (ax.name == "3d") != is_surface:
            raise ValueError('ax must have projection="3d" for kind="surface", and only then.')
        self.ax_ = axes = axes_or_new(ax, projection="3d" if is_surface else None)
        self.figure_ = axes.figure
        mesh, entries = np.meshgrid(*self.grid), []
        if is_surface:
            self.surface_ = axes.plot_surface(*mesh, self.losses, cmap="viridis", alpha=0.85, lw=0)
            axes.set_zlabel("mean cross-entropy")
            axes.set_box_aspect(None, zoom=0.85)
            axes.locator_params(nbins=4)
        else:
            fine = [np.linspace(values.min(), values.max(), FINE) for values in self.grid]
            losses = self._between(fine)
            self.surface_ = axes.contour(
                *fine, losses, _levels(losses), colors=colour(0), linewidths=1
            )
            levels = ", ".join(f"{level:g}" for level in self.surface_.levels)
            entries.append((Line2D([], [], color=colour(0), lw=1), f"contours at {levels}"))
        place = self.fitted[: 3 if is_surface else 2, np.newaxis]
        (self.marker_,) = axes.plot(*place, "*", color=colour(5), markersize=12, zorder=10)
        label_axes(axes, *self.names)
        name = "optimum" if self.is_optimum else "fitted model"
        best = self.marker_, f"{name}: cross-entropy {self.fitted[2]:.3g}"
        legend = add_legend(axes, [best, *entries])
        legend.set(
            loc="upper center", bbox_to_anchor=(0.5, -0.06 if is_surface else -0.14), frame_on=False
        )
        return self

    def _between(self, fine: list[Array]) -> Array:
        """A spline through the grid gives smooth contours, even in a narrow valley."""
        across, up = map(np.argsort, self.grid)
        degree = min(3, *(len(values) - 1 for values in self.grid))
        known = self.grid[1][up], self.grid[0][across], self.losses[np.ix_(up, across)]
        return RectBivariateSpline(*known, kx=degree, ky=degree)(fine[1], fine[0])


def _levels(losses: Array) -> list[float]:
    """Round values, evenly spaced in distance from the bottom, that close inside the window."""
    low, edge = losses.min(), min(losses[[0, -1]].min(), losses[:, [0, -1]].min())
    top = edge if edge - low > 1e-3 * np.ptp(losses) else losses.max()  # The bottom may be outside.
    rises = 0.85 * (top - low or 1.0) * np.linspace(0.3, 1, N_CONTOURS) ** 2
    return sorted({round(low + rise, int(-np.floor(np.log10(rise / 6)))) for rise in rises})
