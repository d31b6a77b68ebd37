"""The layers of a `BoundaryDisplay`: regions, shading, curves and points."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon

from .._model.softmax import by_class, softmax, winners
from .._typing import Array
from ..boundary import DecisionBoundary
from ..inference import BoundaryInterval
from ._rows import CROWDED, thin
from ._slices import CurvedBoundary, scores_at
from ._style import INK, colour, marker

TINT = 0.18
DEEPEST_SHADE = 0.5
SHADING_PIXELS = 200
CURVE_POINTS = 500
MOST_PROPORTIONS = 40
# Least-squares lines are shown this far beyond their targets of 0 and 1.
OVERSHOOT = 0.25


def probabilities_at(boundary: Any, points: Array) -> Array:
    with np.errstate(over="ignore"):
        return softmax(scores_at(boundary, points) + boundary.threshold, boundary.temperature).T


def as_plane(boundary: DecisionBoundary) -> DecisionBoundary:
    """A boundary in one feature, with a second that does not matter."""
    coef = np.column_stack((boundary.coef, np.zeros(len(boundary.coef))))
    return DecisionBoundary(
        coef, boundary.intercept, boundary.classes, threshold=boundary.threshold
    )


def draw_regions(
    ax: Axes, boundary: DecisionBoundary, xlim: Any, ylim: Any
) -> tuple[dict[Any, Polygon], LineCollection]:
    codes = {label: code for code, label in enumerate(boundary.classes.tolist())}
    patches = {
        label: Polygon(corners, color=colour(codes[label]), alpha=TINT, linewidth=0, zorder=0)
        for label, corners in boundary.regions(xlim, ylim).items()
    }
    for patch in patches.values():
        ax.add_patch(patch)
    borders = LineCollection(
        list(boundary.segments(xlim, ylim).values()), color=INK, lw=1.2, zorder=4
    )
    ax.add_collection(borders)
    return patches, borders


def draw_curved_regions(
    ax: Axes, boundary: CurvedBoundary, xlim: Any, ylim: Any
) -> tuple[dict[Any, Any], LineCollection]:
    """Each class's region is where its margin over the best other class is positive."""
    xs = np.linspace(xlim[0], xlim[1], SHADING_PIXELS if boundary.n_features == 2 else CURVE_POINTS)
    across, up = np.meshgrid(
        xs, np.linspace(ylim[0], ylim[1], SHADING_PIXELS if boundary.n_features == 2 else 2)
    )
    scores = boundary.scores(
        np.column_stack((across.ravel(), up.ravel()))[:, : boundary.n_features]
    )
    regions, borders, classes = {}, [], by_class(scores)
    for code in np.unique(winners(scores)):
        margins = (classes[code] - np.delete(classes, code, axis=0).max(axis=0)).reshape(up.shape)
        style: Any = {"colors": [colour(code)], "alpha": TINT, "zorder": 0}
        label = boundary.classes.tolist()[code]
        regions[label] = ax.contourf(across, up, margins, [0, np.nanmax(margins) + 1], **style)
        if np.nanmin(margins) < 0:
            lines = ax.contour(across, up, margins, [0])
            borders += lines.allsegs[0]
            lines.remove()
    ax.add_collection(drawn := LineCollection(borders, color=INK, lw=1.2, zorder=4))
    return regions, drawn


def draw_shading(ax: Axes, boundary: DecisionBoundary, xlim: Any, ylim: Any) -> Any:
    """The likeliest class's colour, deeper the likelier it is."""
    centres = (np.arange(SHADING_PIXELS) + 0.5) / SHADING_PIXELS
    across, up = np.meshgrid(*(low + centres * (high - low) for low, high in (xlim, ylim)))
    shares = probabilities_at(boundary, np.column_stack((across.ravel(), up.ravel())))
    n_classes = shares.shape[1]
    palette = (255 * to_rgba_array([colour(code) for code in range(n_classes)])).astype(np.uint8)
    image, certainty = palette[shares.argmax(axis=1)], shares.max(axis=1) * n_classes - 1
    image[:, 3] = 255 * DEEPEST_SHADE * np.maximum(certainty, 0) / (n_classes - 1)
    place: dict[str, Any] = {"origin": "lower", "extent": (*xlim, *ylim), "aspect": "auto"}
    return ax.imshow(image.reshape(*across.shape, 4), interpolation="nearest", zorder=0, **place)


def draw_curves(ax: Axes, boundary: DecisionBoundary, xlim: Any, response: str) -> list[Line2D]:
    # A steep curve turns at the boundary, so that is one of the points it goes through.
    inside = boundary.points[(boundary.points > min(xlim)) & (boundary.points < max(xlim))]
    grid = np.sort(np.append(np.linspace(xlim[0], xlim[1], CURVE_POINTS), inside))[:, np.newaxis]
    if response == "probability":
        curves = probabilities_at(boundary, grid).T
    else:
        curves = scores_at(boundary, grid) + boundary.threshold
        curves = curves if len(curves) > 1 else np.vstack((1 - curves, 1 + curves)) / 2
        curves = np.where(curves < -OVERSHOOT, np.nan, curves) if len(curves) > 2 else curves
    codes = range(1 if len(curves) == 2 else 0, len(curves))
    return [ax.plot(grid[:, 0], curves[code], color=colour(code), lw=2)[0] for code in codes]


def draw_interval(ax: Axes, interval: BoundaryInterval, xlim: Any) -> tuple[Any, Line2D]:
    grid = np.linspace(xlim[0], xlim[1], CURVE_POINTS)
    # The band is opaque, so that it has one colour over both regions.
    pale = 1 - 0.45 * (1 - to_rgba_array(colour(1))[0])
    band = ax.fill_between(grid, *interval.band(grid), color=pale, linewidth=0, zorder=1)
    ends = np.array([interval.low, interval.high] if interval.bounded else xlim)
    style: Any = {"marker": "|" * interval.bounded, "markersize": 9, "color": INK, "zorder": 4}
    return band, ax.plot(ends, [interval.probability] * 2, **style)[0]


def draw_proportions(ax: Axes, x: Array, codes: Any, weights: Any) -> dict[Any, Any]:
    """The second class's share at each distinct value or, if there are many, in equal stretches."""
    values, groups = np.unique(x, return_inverse=True)
    if len(values) > MOST_PROPORTIONS:
        groups = ((x - values[0]) * (MOST_PROPORTIONS / np.ptp(values))).astype(np.intp)
    totals = np.bincount(groups, weights)
    means = (np.bincount(groups, weights * v)[totals > 0] / totals[totals > 0] for v in (x, codes))
    sizes = 8 + 32 * totals[totals > 0] / totals.max()
    return {"observed": ax.scatter(next(means), next(means), s=sizes, color=INK, zorder=3)}


def rug_heights(n_classes: int, response: str) -> Array:
    """Over one feature, two classes sit at their targets, and more in rows under the curves."""
    if n_classes == 2:
        return np.array([0.0, 1.0])
    return (
        -0.07
        - OVERSHOOT * (response == "score")
        - min(0.06, 0.4 / n_classes) * np.arange(n_classes)
    )


def draw_points(
    ax: Axes, boundary: Any, points: Array, codes: Array | None, differs: Array, window: Array
) -> tuple[dict[Any, Any], Any]:
    """A scatter for each class; and one of rings round the rows that ``differs`` marks, if any."""
    if codes is None or not len(points):
        return {}, None
    size = float(np.clip(28 * (150 / len(points)) ** 0.4, 3, 28))
    edge: dict[str, Any] = {"edgecolors": "white", "linewidths": 0.4 * (len(points) <= CROWDED / 4)}
    shown = thin(points, window)
    points, codes, differs, labels = (
        points[shown],
        codes[shown],
        differs[shown],
        boundary.classes.tolist(),
    )
    scatters = {
        labels[code]: ax.scatter(
            points[codes == code, 0],
            points[codes == code, 1],
            s=size,
            color=colour(code),
            marker=marker(code),
            zorder=3,
            **edge,
        )
        for code in np.unique(codes)
    }
    ring: Any = {
        "s": 2.6 * size,
        "facecolors": "none",
        "edgecolors": INK,
        "linewidths": size / 45,
        "zorder": 3,
    }
    return scatters, ax.scatter(
        points[differs, 0], points[differs, 1], **ring
    ) if differs.any() else None
