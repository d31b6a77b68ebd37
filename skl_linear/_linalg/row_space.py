"""More columns than rows: the same problem in about as many columns as there are rows."""

import numpy as np

from .._data.array_source import ArraySource
from .._data.block import Block
from .._data.dense import DenseBlock
from .._floats import CANCELLED
from .._typing import Array
from .factor import Factor

# Columns within this factor of each other in size can share a kernel without losing digits.
BAND = 100.0


class RowSpace:
    """The same rows in fewer columns, by a rotation, which keeps ridges and minimum norms.

    A ridge in proportion to ``factors`` becomes one in proportion to `factors`, which are 0 or 1.
    Each band of columns of like size is rotated on its own, so that none drowns another.
    """

    def __init__(self, block: Block, factors: Array) -> None:
        self.n_features, scale = block.n_features, np.where(factors > 0, factors, 1.0) ** -0.5
        sizes = scale * np.sqrt(block.gram_diagonal(np.ones((1, block.n_rows)))[0, : len(scale)])
        if not np.isfinite(sizes).all():
            raise FloatingPointError("the columns are not finite")
        bands = 2 * np.floor(np.log(sizes.max() / sizes) / np.log(BAND)) + (factors > 0)
        members = (np.flatnonzero(bands == band) for band in np.unique(bands[sizes > 0]))
        self.bands = [_Band(block, columns, scale[columns]) for columns in members]
        X = np.hstack([band.values for band in self.bands] or [np.zeros((block.n_rows, 1))])
        self.source = ArraySource.of(DenseBlock(X, block.rows, block.intercept))
        self._edges = np.cumsum([0] + [band.values.shape[1] for band in self.bands])
        is_penalised = [1.0 * (factors[band.columns[0]] > 0) for band in self.bands]
        self.factors = np.repeat(is_penalised or 1.0, np.diff(self._edges) if self.bands else 1)

    def expand(self, params: Array) -> Array:
        """From parameters on the reduced columns to parameters on the original ones."""
        expanded = np.zeros((len(params), self.n_features + self.source.intercept))
        expanded[:, self.n_features :] = params[:, self.source.n_features :]
        for band, start, stop in zip(self.bands, self._edges, self._edges[1:], strict=False):
            expanded[:, band.columns] = band.expand(params[:, start:stop])
        return expanded


class _Band:
    def __init__(self, block: Block, columns: Array, scale: Array) -> None:
        self.columns, self.scale, self.factor = columns, scale, None
        is_all = len(columns) == block.n_features
        self.block = block.without_intercept() if is_all else block.columns(columns, False)
        if len(columns) <= block.n_rows:
            self.values = self.block.dense() * scale
            return
        kernel = self.block.kernel(None if np.all(scale == 1) else np.square(scale))
        self.factor = Factor.of_gram(kernel.copy(), tol=10 * CANCELLED)
        self.values = self.factor.forward(kernel)

    def expand(self, coef: Array) -> Array:
        if self.factor is None:
            return coef * self.scale
        duals = np.zeros((len(coef), self.block.n_rows))
        kept = self.factor.kept
        duals[:, kept] = self.factor.backward(coef) / self.factor.scale[kept]
        return self.block.rmatvec(duals) * np.square(self.scale)
