"""The exact boundary in one feature or two, over the data."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from scipy import sparse

from .._geometry.unwrap import unwrap
from .._typing import Array, Matrix
from .._validation.features import position
from .._validation.parameters import check_choice, check_limits
from ..boundary import DecisionBoundary
from . import _layers as layers
from ._rows import check_rows, columns, padded_limits
from ._style import INK, add_legend, axes_or_new, colour, label_axes, marker, shorten


class BoundaryDisplay:
    """A picture of a `DecisionBoundary` in one feature or two. Make one with `from_estimator`.

    Parameters
    ----------
    boundary : DecisionBoundary
        In one feature or two.
    X : ndarray of shape (n_samples, 1) or (n_samples, 2)
        The rows, in those features.
    codes : ndarray of shape (n_samples,), default=None
        Each row's position in ``boundary.classes``. Without it, no rows are drawn.
    response : {"probability", "score"}, default="probability"
        With one feature, whether the curves are probabilities or least-squares lines.
    note : str, default=""
        Says where any other features are held.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    regions_ : dict
        A patch for each class that is predicted in the window.
    borders_ : matplotlib LineCollection
    curves_ : list of matplotlib Line2D
        With one feature; otherwise empty.
    points_ : dict
        A scatter for each class in the data.
    shading_ : matplotlib AxesImage or None
    legend_ : matplotlib Legend or None

    Examples
    --------
    >>> from skl_linear import CEELogisticClassifier
    >>> from skl_linear.datasets import make_two_class_weights
    >>> X, y = make_two_class_weights()
    >>> display = BoundaryDisplay.from_estimator(CEELogisticClassifier().fit(X, y), X, y)
    >>> sorted(display.regions_)
    [0, 1]
    """

    def __init__(
        self,
        boundary: DecisionBoundary,
        X: Array,
        codes: Array | None = None,
        *,
        response: str = "probability",
        note: str = "",
    ) -> None:
        self.boundary = boundary
        self.X = X
        self.codes = codes
        self.response = response
        self.note = note

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Matrix,
        y: Any = None,
        *,
        features: Sequence[str | int] | str | int | None = None,
        values: Mapping[str | int, float] | None = None,
        response: str = "auto",
        ax: Axes | None = None,
        **plot_options: Any,
    ) -> Self:
        """Draw a fitted estimator's boundary over the data.

        Parameters
        ----------
        estimator : fitted estimator
            Anything that `DecisionBoundary.from_estimator` takes.
        X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
            The rows. They set the window.
        y : array-like of shape (n_samples,), default=None
            Their labels. Without them, no rows are drawn.
        features : one or two names or indices, default=None
            The axes. By default the first two features that ``values`` does not hold.
        values : mapping, default=None
            Where to hold other features. Any left out are held at their means in X.
        response : {"auto", "probability", "score"}, default="auto"
            The curves over one feature. "auto" draws the lines of a least-squares model.
        ax : matplotlib Axes, default=None
            By default a new figure.
        **plot_options
            Passed to `plot`.

        Returns
        -------
        BoundaryDisplay
            The display, already drawn.
        """
        boundary = DecisionBoundary.from_estimator(estimator)
        X, codes = check_rows(estimator, boundary, X, y)
        if check_choice(response, "response", ("auto", "probability", "score")) == "auto":
            is_squares = hasattr(unwrap(estimator).classifier, "temperature_")
            response = "score" if is_squares else "probability"
        shown, held, note = _choose_slice(boundary, X, features, values or {})
        view = _in_order(boundary.slice(held), shown)
        display = cls(view, columns(X, shown), codes, response=response, note=note)
        return display.plot(ax, **plot_options)

    def plot(
        self,
        ax: Axes | None = None,
        *,
        xlim: Any = None,
        ylim: Any = None,
        shading: bool = False,
        legend: bool = True,
    ) -> Self:
        """Draw it.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            By default a new figure.
        xlim, ylim : pair of floats, default=None
            The window. By default a little wider than the data.
        shading : bool, default=False
            With two features, whether colour deepens with the likeliest class's probability.
        legend : bool, default=True
            Whether to add a legend.

        Returns
        -------
        BoundaryDisplay
            This display.
        """
        xlim = padded_limits(self.X[:, 0]) if xlim is None else check_limits(xlim, "xlim")
        ylim = ylim if ylim is None else check_limits(ylim, "ylim")
        self.ax_ = axes_or_new(ax)
        self.figure_ = self.ax_.figure
        self.curves_: list[Line2D] = []
        self.shading_ = None
        if self.boundary.n_features == 1:
            points, ylim = self._draw_line(xlim, ylim)
        else:
            points, ylim = self.X, ylim or padded_limits(self.X[:, 1])
            self._draw_plane(xlim, ylim, shading)
        window = np.sort([xlim, ylim])
        self.points_ = layers.draw_points(self.ax_, self.boundary, points, self.codes, window)
        self.ax_.set(xlim=xlim, ylim=ylim)
        if self.note:
            self.ax_.set_title(self.note, loc="right", fontsize="small", color="dimgray")
        self.legend_ = add_legend(self.ax_, self._entries(), outside=ax is None) if legend else None
        return self

    def _draw_line(self, xlim: Any, ylim: Any) -> tuple[Array, Any]:
        ax, boundary = self.ax_, self.boundary
        heights = layers.rug_heights(len(boundary.classes), self.response)
        self.curves_ = layers.draw_curves(ax, boundary, xlim, self.response)
        is_score = self.response == "score"
        beyond = layers.OVERSHOOT * is_score
        ylim = ylim or (min(heights.min(), -beyond) - 0.07, 1.07 + beyond)
        self.regions_, self.borders_ = layers.draw_regions(
            ax, layers.as_plane(boundary), xlim, ylim
        )
        self.borders_.set_linestyle("--")
        subject = "score" if is_score else "probability"
        if len(boundary.classes) == 2:
            subject += f" of class {shorten(boundary.classes[1])}"
        label_axes(ax, boundary.feature_names[0], subject)
        ax.set_yticks(np.linspace(0, 1, 5))
        row_heights = heights[0 if self.codes is None else self.codes]
        return np.column_stack(np.broadcast_arrays(self.X[:, 0], row_heights)), ylim

    def _draw_plane(self, xlim: Any, ylim: Any, shading: bool) -> None:
        self.regions_, self.borders_ = layers.draw_regions(self.ax_, self.boundary, xlim, ylim)
        if shading:
            self.shading_ = layers.draw_shading(self.ax_, self.boundary, xlim, ylim)
            for patch in self.regions_.values():
                patch.set_visible(False)
        label_axes(self.ax_, *self.boundary.feature_names)

    def _entries(self) -> list[tuple[Any, Any]]:
        entries: list[tuple[Any, Any]] = []
        if self.boundary.n_features == 1 and 0 < len(self.boundary.points) <= 3:
            places = ", ".join(f"{point:.4g}" for point in self.boundary.points)
            entries.append((Line2D([], [], color=INK, ls="--", lw=1.2), f"boundary: {places}"))
        for code, label in enumerate(self.boundary.classes.tolist()):
            tint = Patch(color=colour(code), alpha=layers.TINT, linewidth=0)
            dot = Line2D([], [], color=colour(code), marker=marker(code), markersize=5, ls="")
            name = label if isinstance(label, str) else f"class {label}"
            entries.append((tint if self.codes is None else (tint, dot), name))
        return entries


def _choose_slice(
    boundary: DecisionBoundary, X: Matrix, features: Any, values: Mapping[str | int, float]
) -> tuple[list[int], dict[Any, float], str]:
    """The features shown, the values of the others, and a note that says so."""
    count = boundary.n_features
    positions = {name: index for index, name in enumerate(boundary.feature_names)}
    given = {position(key, positions, count): value for key, value in values.items()}
    if features is None:
        features = [index for index in range(count) if index not in given][:2]
    features = [features] if isinstance(features, str | int | np.integer) else features
    shown = [position(feature, positions, count) for feature in features]
    if not 1 <= len(set(shown)) == len(shown) <= 2 or given.keys() & set(shown):
        raise ValueError(f"features must be one or two features not in values, not {features!r}.")
    if len(shown) == count:
        return shown, {}, ""
    means = np.ravel(X.mean(axis=0) if sparse.issparse(X) else X.mean(axis=0, dtype=np.float64))
    held = {index: given.get(index, means[index]) for index in range(count) if index not in shown}
    where = "their means" if not given else "set values" + " or means" * (len(given) < len(held))
    return shown, held, f"other features at {where}"


def _in_order(boundary: DecisionBoundary, shown: list[int]) -> DecisionBoundary:
    if shown == sorted(shown):
        return boundary
    names, scaling = boundary.feature_names[::-1], (boundary.temperature, boundary.threshold)
    return DecisionBoundary(
        boundary.coef[:, ::-1], boundary.intercept, boundary.classes, names, *scaling
    )
