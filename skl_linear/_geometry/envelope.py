"""Which class wins where along one feature: the upper envelope of the classes' lines."""

import numpy as np

from .._typing import Array

# A class that wins on less than this share of the surrounding values wins only by rounding.
SLIVER = 1e-12


def upper_envelope(slopes: Array, offsets: Array) -> tuple[Array, Array]:
    """The values at which the winner changes, and the winners from left to right.

    Of identical lines the first wins, as in ``argmax``.
    """
    winners: list[int] = []
    points: list[float] = []
    for line in np.lexsort((-offsets, slopes)).tolist():
        if winners and slopes[line] == slopes[winners[-1]]:
            continue
        while winners:
            last = winners[-1]
            steeper = slopes[line] - slopes[last]
            crossing = (offsets[last] - offsets[line]) / steeper
            noise = SLIVER * (abs(offsets[last]) + abs(offsets[line])) / steeper
            if not points or crossing > points[-1] + noise:
                points.append(crossing)
                break
            winners.pop()
            points.pop()
        winners.append(line)
    return np.array(points) + 0.0, np.array(winners)
