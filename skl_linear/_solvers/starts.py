"""Where to start a fit, given those at other strengths of the same penalty."""

import math

from .._typing import Array

# Fits within so many decades lie close to a parabola.
SMOOTH = 1.01


class Starts(dict[float, Array]):
    """Parameters, by the exponent of their penalty's strength."""

    def near(self, exponent: float) -> Array | None:
        """On the parabola through the nearest three, or else the line through the nearest two."""
        nearest = sorted(self, key=lambda tried: abs(tried - exponent))[:3]
        if len(nearest) < 2:
            return self[nearest[0]] if nearest else None
        if len(nearest) == 3 and abs(nearest[2] - exponent) < SMOOTH:
            first, second, third = (
                self[a] * math.prod((exponent - b) / (a - b) for b in nearest if b != a)
                for a in nearest
            )
            return first + second + third
        first, second = self[nearest[0]], self[nearest[1]]
        share = (exponent - nearest[0]) / (nearest[1] - nearest[0])
        return first + max(share, -1.0) * (second - first)  # At most its own length beyond.
