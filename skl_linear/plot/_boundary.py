"""The boundary in one feature or two, or in the model's own plane, over the data."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from scipy.special import expit

from .._pipelines.inputs import Inputs
from .._typing import Array, Matrix
from .._validation.parameters import check_choice, check_limits
from .._validation.targets import read_targets
from ..boundary import DecisionBoundary
from ..inference import BoundaryInterval, boundary_interval
from . import _layers as layers
from ._plane import plane_view
from ._rows import padded_limits
from ._slices import CurvedBoundary, rows_on_slice, slice_view
from ._style import INK, PLAIN, add_legend, axes_or_new, colour, label_axes, marker, shorten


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
    weights : ndarray of shape (n_samples,), default=None
        Their weights.
    response : {"probability", "score"}, default="probability"
        With one feature, whether the curves are probabilities or least-squares lines.
    note : str, default=""
        Says where any other features are held.
    interval : BoundaryInterval, default=None
        With one feature, an interval for the boundary, drawn with a band round the curve.
    differs : ndarray of shape (n_samples,), default=None
        Marks the rows whose prediction is not the class of the region under them.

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
        A scatter for each class in the data, or one of the "observed" proportions.
    rings_ : matplotlib PathCollection or None
        Round the rows whose prediction is not the class of the region under them.
    band_, interval_ : matplotlib artists or None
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
        weights: Array | None = None,
        *,
        response: str = "probability",
        note: str = "",
        interval: BoundaryInterval | None = None,
        differs: Array | None = None,
    ) -> None:
        self.boundary = boundary
        self.differs = differs
        self.X = X
        self.codes = codes
        self.weights = weights
        self.response = response
        self.note = note
        self.interval = interval

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Matrix,
        y: Any = None,
        *,
        features: Sequence[str | int] | str | int | None = None,
        values: Mapping[str | int, Any] | None = None,
        response: str = "auto",
        interval: str | None = None,
        level: float = 0.95,
        sample_weight: Any = None,
        weights: str | None = None,
        ax: Axes | None = None,
        **plot_options: Any,
    ) -> Self:
        """Draw a fitted estimator's boundary over the data.

        Parameters
        ----------
        estimator : fitted estimator
            One of this package's classifiers, alone or inside any pipeline, curved ones too.
        X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
            The rows. They set the window.
        y : array-like of shape (n_samples,) or (n_samples, n_classes), default=None
            As for ``fit``. Without it, no rows are drawn.
        features : one or two names or indices, default=None
            Numeric columns of X, for the axes of a slice. By default the first two that ``values``
            does not hold; but with more than two columns and no ``values``, the model's own plane.
        values : mapping, default=None
            Where to hold other features. Any left out are held at their mean or commonest level in
            X. If several rows have exactly these values, only those rows are drawn.
        response : {"auto", "probability", "score"}, default="auto"
            The curves over one feature. "auto" draws the lines of a least-squares model.
        interval : {"fieller", "delta", "profile"}, default=None
            Over one feature, adds that confidence interval for the boundary, and a band round the
            curve. X and y must be the data fitted; see `skl_linear.inference.boundary_interval`.
        level : float, default=0.95
            Their confidence level.
        sample_weight : array-like of shape (n_samples,), default=None
            The weights fitted. Over one feature, two classes are then drawn as proportions.
        weights : {"frequency", "sampling"}, default=None
            How the interval reads them; see `skl_linear.inference.summarize`.
        ax : matplotlib Axes, default=None
            By default a new figure.
        **plot_options
            Passed to `plot`.

        Returns
        -------
        BoundaryDisplay
            The display, already drawn.
        """
        inputs = Inputs(estimator, X, sample_weight)
        classifier, given = inputs.model.classifier, inputs.by_position(values)
        codes, sizes = None, inputs.weights
        if y is not None:
            targets = read_targets(y, inputs.n_rows, inputs.classes)
            codes, sizes = targets.rows.labels, targets.times(sizes)
        if check_choice(response, "response", ("auto", "probability", "score")) == "auto":
            is_squares = hasattr(classifier, "temperature_") or not hasattr(
                classifier, "predict_proba"
            )
            response = "score" if is_squares else "probability"
        numeric = [
            j for j in range(inputs.n_columns) if not (j in given or inputs.is_categorical[j])
        ]
        shown = numeric[:2] if features is None else inputs.positions(features)
        is_plane = features is None and not given and (inputs.n_columns > 2 or not numeric)
        if interval is not None and (is_plane or len(shown) > 1):
            raise ValueError("An interval is drawn along one feature. Choose it with features=.")
        predicted = inputs.predicted  # This also checks the values.
        view = plane_view(inputs) if is_plane else slice_view(estimator, inputs, shown, given)
        limits = None
        if interval is not None:
            options: Any = {
                "level": level,
                "method": interval,
                "feature": shown[0],
                "values": given,
                "weights": weights,
            }
            probability = float(expit(inputs.threshold))
            limits = boundary_interval(
                estimator, X, y, sample_weight, probability=probability, **options
            )
        rows = np.flatnonzero(rows_on_slice(inputs, given) & ~np.isnan(view.points).any(axis=1))
        differs = None if view.under is None else view.under != predicted
        if y is not None and targets.rows.shares is not None:  # Once for each class that it holds.
            at, single = targets.rows.with_weights(sizes).take(rows).split()
            rows, codes, sizes = rows[at], single.labels, single.weights
        else:
            codes, sizes = (part if part is None else part[rows] for part in (codes, sizes))
        differs = None if differs is None else differs[rows]
        described: Any = {
            "response": response,
            "note": view.note,
            "interval": limits,
            "differs": differs,
        }
        return cls(view.boundary, view.points[rows], codes, sizes, **described).plot(
            ax, **plot_options
        )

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
        xlim, ylim = (
            v if v is None else check_limits(v, n) for v, n in ((xlim, "xlim"), (ylim, "ylim"))
        )
        # A pipeline need not take values beyond the data's, so by default a curve ends there.
        ranges = getattr(self.boundary, "ranges", None)
        self._drawn = ranges and [xlim or ranges[0], ylim or ranges[-1]]
        xlim = xlim or padded_limits(np.array(ranges[0]) if ranges else self.X[:, 0])
        self.ax_ = axes_or_new(ax)
        self.figure_ = self.ax_.figure
        self.curves_: list[Line2D] = []
        self.interval_: Line2D | None = None
        self.shading_ = self.band_ = self.rings_ = None
        if self.boundary.n_features == 1:
            points, ylim = self._draw_line(xlim, ylim)
        else:
            points, ylim = (
                self.X,
                ylim or padded_limits(np.array(ranges[1]) if ranges else self.X[:, 1]),
            )
            self._draw_plane(xlim, ylim, shading)
        window = np.sort([xlim, ylim])
        if self._shows_proportions:
            self.points_ = layers.draw_proportions(self.ax_, self.X[:, 0], self.codes, self.weights)
        else:
            kept: Any = slice(None) if self.weights is None else self.weights > 0
            codes = None if self.codes is None else self.codes[kept]
            differs = np.zeros(len(points), bool) if self.differs is None else self.differs
            rows = points[kept], codes, differs[kept]
            self.points_, self.rings_ = layers.draw_points(self.ax_, self.boundary, *rows, window)
        self.ax_.set(xlim=xlim, ylim=ylim)
        if self.note:
            note = textwrap.fill(self.note, 64)
            self.ax_.set_title(note, loc="right", fontsize="small", color="dimgray", **PLAIN)
        self.legend_ = add_legend(self.ax_, self._entries(), outside=ax is None) if legend else None
        return self

    @property
    def _shows_proportions(self) -> bool:
        is_simple = self.boundary.n_features == 1 and len(self.boundary.classes) == 2
        return is_simple and self.weights is not None and self.codes is not None

    def _draw_line(self, xlim: Any, ylim: Any) -> tuple[Array, Any]:
        ax, boundary = self.ax_, self.boundary
        heights = layers.rug_heights(len(boundary.classes), self.response)
        span = self._drawn[0] if self._drawn else xlim
        self.curves_ = layers.draw_curves(ax, boundary, span, self.response)
        is_score = self.response == "score"
        beyond = layers.OVERSHOOT * is_score
        ylim = ylim or (min(heights.min(), -beyond) - 0.07, 1.07 + beyond)
        self._draw_regions(span, ylim)
        self.borders_.set_linestyle("--")
        if self.interval is not None:
            self.band_, self.interval_ = layers.draw_interval(ax, self.interval, span)
        subject = "score" if is_score else "probability"
        if len(boundary.classes) == 2:
            subject += f" of class {shorten(boundary.classes[1])}"
        label_axes(ax, boundary.feature_names[0], subject)
        ax.set_yticks(np.linspace(0, 1, 5))
        row_heights = heights[0 if self.codes is None else self.codes]
        return np.column_stack(np.broadcast_arrays(self.X[:, 0], row_heights)), ylim

    def _draw_plane(self, xlim: Any, ylim: Any, shading: bool) -> None:
        xlim, ylim = self._drawn or (xlim, ylim)
        self._draw_regions(xlim, ylim)
        if shading:
            self.shading_ = layers.draw_shading(self.ax_, self.boundary, xlim, ylim)
            for patch in self.regions_.values():
                patch.set_visible(False)
        label_axes(self.ax_, *self.boundary.feature_names)

    def _draw_regions(self, xlim: Any, ylim: Any) -> None:
        boundary: Any = self.boundary
        draw: Any = layers.draw_curved_regions
        if not isinstance(boundary, CurvedBoundary):
            draw = layers.draw_regions
            boundary = layers.as_plane(boundary) if boundary.n_features == 1 else boundary
        self.regions_, self.borders_ = draw(self.ax_, boundary, xlim, ylim)

    def _entries(self) -> list[tuple[Any, Any]]:
        entries: list[tuple[Any, Any]] = []
        if self.boundary.n_features == 1 and 0 < len(self.boundary.points) <= 3:
            places = ", ".join(f"{point:.4g}" for point in self.boundary.points)
            entries.append((Line2D([], [], color=INK, ls="--", lw=1.2), f"boundary: {places}"))
        if self.interval is not None:
            share, (_, low, high) = f"{100 * self.interval.level:g}%", self.interval
            ends = f"{low:.3g} to {high:.3g}" if self.interval.bounded else "unbounded"
            entries += [
                (self.interval_, f"{share} interval: {ends}"),
                (self.band_, f"{share} band"),
            ]
        if self._shows_proportions:
            return [*entries, (self.points_["observed"], "observed")]
        for code, label in enumerate(self.boundary.classes.tolist()):
            tint = Patch(color=colour(code), alpha=layers.TINT, linewidth=0)
            dot = Line2D([], [], color=colour(code), marker=marker(code), markersize=5, ls="")
            name = label if isinstance(label, str) else f"class {label}"
            entries.append((tint if self.codes is None else (tint, dot), name))
        ring = Line2D([], [], color=INK, marker="o", fillstyle="none", ls="", mew=0.7)
        return entries + [(ring, "predicted otherwise")] * (self.rings_ is not None)
