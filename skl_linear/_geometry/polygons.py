"""The exact regions and borders of linear scores inside a rectangular window.

All the work is done with the window mapped to the square from -1 to 1, so that one tolerance suits
axes of any scale. A plane is ``(slope in u, slope in v, value at the centre)``.
"""

import numpy as np

from .._typing import Array

# Distances below this share of the window are rounding.
TOLERANCE = 1e-10
SQUARE = np.array([[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]])


class Tiling:
    def __init__(self, coef: Array, intercept: Array, window: Array) -> None:
        """``window`` is ``[[left, right], [bottom, top]]``."""
        self.window = window
        half, centre = np.diff(window).ravel() / 2, window.mean(axis=1)
        self.planes = np.column_stack((coef * half, coef @ centre + intercept))
        found = ((k, self._polygon(k)) for k in range(len(coef)))
        self.polygons = {k: polygon for k, polygon in found if _area(polygon) > 10 * TOLERANCE}

    def regions(self) -> dict[int, Array]:
        return {k: self._to_window(polygon) for k, polygon in self.polygons.items()}

    def segments(self) -> dict[tuple[int, int], Array]:
        """The edge that each two neighbouring regions share."""
        winners, found = np.array(list(self.polygons)), {}
        for k, polygon in self.polygons.items():
            later = winners[winners > k]
            on_border = (
                np.abs(_distances(self.planes[later] - self.planes[k], polygon)) <= TOLERANCE
            )
            for other, touches in zip(later.tolist(), on_border, strict=True):
                if touches.sum() >= 2:
                    ends = _farthest_pair(polygon[touches])
                    if np.abs(ends[1] - ends[0]).max() > 10 * TOLERANCE:
                        found[k, other] = self._to_window(ends)
        return found

    def _polygon(self, k: int) -> Array:
        """Cut the square by whichever class beats class k furthest in, until none does."""
        leads = self.planes - self.planes[k]
        is_level = ~leads[:, :2].any(axis=1)
        # Of two classes with the same scores the first wins, as in argmax.
        if np.any(
            is_level & ((leads[:, 2] > 0) | ((leads[:, 2] == 0) & (np.arange(len(leads)) < k)))
        ):
            return SQUARE[:0]
        leads, polygon = leads[~is_level], SQUARE
        while len(leads) and len(polygon):
            beyond = _distances(leads, polygon)
            furthest = beyond.max(axis=1)
            if furthest.max() <= TOLERANCE:
                break
            polygon = _cut(polygon, beyond[furthest.argmax()])
            leads = np.delete(leads, furthest.argmax(), axis=0)
        return polygon

    def _to_window(self, points: Array) -> Array:
        """Written so that the window's own edges come back exactly."""
        low, high = self.window.T
        share = (points + 1) / 2
        return np.where(share == 1, high, low + share * (high - low))


def _distances(planes: Array, points: Array) -> Array:
    """How far each point is on the positive side of each plane's zero line."""
    values = planes[:, :2] @ points.T + planes[:, 2:]
    return values / np.hypot(planes[:, :1], planes[:, 1:2])


def _cut(polygon: Array, beyond: Array) -> Array:
    """The part of a convex polygon where ``beyond``, given at its corners, is at most zero."""
    beyond = np.where(np.abs(beyond) <= TOLERANCE, 0.0, beyond)
    corners = []
    for here, there in zip(range(len(polygon)), [*range(1, len(polygon)), 0], strict=True):
        if beyond[here] <= 0:
            corners.append(polygon[here])
        if np.sign(beyond[here]) * np.sign(beyond[there]) < 0:
            share = beyond[here] / (beyond[here] - beyond[there])
            corners.append(polygon[here] + share * (polygon[there] - polygon[here]))
    return np.reshape(corners, (-1, 2))


def _area(polygon: Array) -> float:
    x, y = polygon.T
    return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def _farthest_pair(points: Array) -> Array:
    """The two ends of points on a line."""
    along = points[:, np.ptp(points, axis=0).argmax()]
    return points[[along.argmin(), along.argmax()]]
