"""The same model on independent columns, for methods that must invert the Hessian."""

import numpy as np

from .._data.dense import DenseBlock
from .._data.mapped import MappedSource
from .._data.source import Source
from .._model.moments import Centred, Moments
from .._typing import Array
from .factor import Factor, factor_columns

# An inverse Hessian of this order takes 200 MB.
MAX_ORDER = 5_000
# Below this least pivot a Hessian would lose too many digits, so the columns are whitened first.
WHITEN_BELOW = 1e-4


def check_order(source: Source, purpose: str) -> None:
    order = source.n_scores * source.width
    if order > MAX_ORDER:
        raise ValueError(
            f"{purpose} needs a Hessian over all {order:,} parameters; the limit is {MAX_ORDER:,}. "
            "Use fewer features."
        )


class Independent:
    """``source`` has the new columns; its parameters times ``basis`` are the original's."""

    def __init__(self, original: Source) -> None:
        self.centred = centred = Centred(Moments.of(original), original.intercept)
        self.factor = factor = factor_columns(original, centred)[0]
        self.source, self.basis = original, np.eye(original.width)
        if factor.least_pivot < WHITEN_BELOW:
            self._whiten(original, factor)
        elif factor.rank < factor.size:
            kept = np.sort(factor.kept)
            self.source = MappedSource(
                original, lambda b: b.columns(kept), len(kept), original.is_sparse
            )
            self.basis = self.basis[np.append(kept, -1)[: self.source.width]]

    def _whiten(self, original: Source, factor: Factor) -> None:
        coef = np.zeros((factor.rank, factor.size))
        coef[:, factor.kept] = factor.backward(np.eye(factor.rank)) / factor.scale[factor.kept]
        axes = self.centred.params(coef, 0.0)
        self.source = MappedSource(
            original,
            lambda b: DenseBlock(b.scores(axes).T, b.labels, b.weights, b.intercept, b.first_row),
            factor.rank,
            is_sparse=False,
        )
        self.basis = np.vstack((axes, self.basis[factor.size :]))

    def reduce(self, params: Array) -> Array:
        """Parameters on the new columns with the same scores as these on the original ones."""
        factor, d = self.factor, self.factor.size
        whitened = params[:, :d] @ factor.root().T
        coef = np.zeros((len(params), d))
        coef[:, factor.kept] = factor.backward(whitened) / factor.scale[factor.kept]
        offset = params[:, -1] + params[:, :d] @ self.centred.mean
        if factor.least_pivot < WHITEN_BELOW:
            return np.column_stack((whitened, offset))[:, : self.source.width]
        return self.centred.params(coef, offset) @ self.basis.T

    def expand(self, params: Array) -> Array:
        """The minimum-norm parameters on the original columns with the same scores."""
        params = params @ self.basis
        coef = params[:, : self.factor.size]
        offset = params[:, -1] + coef @ self.centred.mean
        return self.centred.params(self.factor.shortest(coef), offset)
