"""From the user's terms (the features, then the intercept) to a likelihood's estimates."""

import numpy as np

from .._data.source import Source
from .._linalg.independent import Independent
from .._typing import Array

# A term is identified if no null direction moves it by more than this share of its parts.
UNMOVED = 1e-8


class Terms:
    """``pinned`` has the coefficient of each offset, and NaN for other features."""

    def __init__(self, source: Source, columns: Independent | None, pinned: Array) -> None:
        self.shift, self.width = source.shift, source.width
        self.is_offset = np.append(~np.isnan(pinned), False)
        self.offsets = np.append(np.nan_to_num(pinned), 0.0)
        self.basis = None if columns is None else columns.basis
        if columns is not None:
            centred = columns.centred
            self._null = centred.params(columns.factor.null, 0.0)
            self._sizes = np.abs(self._null)
            if source.intercept:
                spreads = np.sqrt(centred.moments.squares / centred.weight)
                self._sizes[:, -1] = self._sizes[:, :-1] @ spreads

    def contrast(self, terms: Array) -> tuple[Array, Array]:
        """Weights on one class's terms, as weights on its estimates; and which are identified.

        Offsets are left out: they add ``terms @ offsets`` to a score.
        """
        shifted = terms[:, : self.width] * ~self.is_offset[: self.width]
        if self.shift is not None:
            shifted[:, :-1] -= terms[:, -1:] * self.shift
        if self.basis is None:
            return shifted, np.ones(len(terms), bool)
        is_unmoved = np.abs(shifted @ self._null.T) <= UNMOVED * (np.abs(shifted) @ self._sizes.T)
        return shifted @ self.basis.T, is_unmoved.all(axis=1)
