"""Dependence between the columns: minimum-norm parameters, and a model on independent columns."""

from functools import cached_property, partial

import numpy as np

from .._data.block import Block
from .._data.dense import DenseBlock
from .._data.mapped import MappedSource, narrowed, thinned
from .._data.source import Source
from .._model.moments import Centred, Moments
from .._typing import Array
from .factor import Factor, factor_columns

# An inverse Hessian of this order takes 200 MB.
MAX_ORDER = 5_000
# A column is weak if the others leave under this share of its norm unexplained: a Hessian would
# lose most of its digits there. A total of other columns, stored in float32, is the usual case.
WEAK_PIVOT = 1e-4


def order_refusal(order: int, purpose: str) -> str | None:
    if order <= MAX_ORDER:
        return None
    return (
        f"{purpose} needs a Hessian over all {order:,} parameters; the limit is {MAX_ORDER:,}. "
        "Use fewer features."
    )


def is_clearly_independent(source: Source, every: int) -> bool:
    """Whether one row in ``every`` shows that no column is dependent or weak."""
    gram = thinned(source, every).sum(lambda block: block.gram(None), large=True)
    if not np.isfinite(gram.trace()):
        raise FloatingPointError("the moments are not finite")
    return Factor.of_gram(gram, tol=WEAK_PIVOT**2).rank == source.width


class Independent:
    """``source`` has the columns ``kept``, with each weak one replaced by what only it holds.

    Its parameters times ``basis`` are the original's.
    """

    def __init__(self, original: Source) -> None:
        self.original = original
        self.centred = Centred(Moments.of(original), original.intercept)
        self.factor = factor_columns(original, self.centred)[0]
        self._is_weak = np.abs(self.factor.lower.diagonal()) < WEAK_PIVOT
        self.kept, self.weak = np.sort(self.factor.kept), self.factor.kept[self._is_weak]

    @cached_property
    def _remainders(self) -> Array:
        """For each weak column, parameters whose scores are its whitened remainder."""
        factor = self.factor
        coef = np.zeros((len(self.weak), factor.size))
        axes = np.eye(factor.rank)[self._is_weak]
        coef[:, factor.kept] = factor.backward(axes) / factor.scale[factor.kept]
        return self.centred.params(coef, 0.0)

    @cached_property
    def _terms(self) -> Array:
        return np.append(self.kept, -1)[: len(self.kept) + self.original.intercept]

    @cached_property
    def basis(self) -> Array:
        basis = np.eye(self.original.width)
        basis[self.weak] = self._remainders
        return basis[self._terms]

    @cached_property
    def source(self) -> Source:
        original, kept = self.original, self.kept
        if len(self.weak):
            change = partial(_combined, self.basis[: len(kept)])
            return MappedSource(original, change, len(kept), is_sparse=False).for_many_passes()
        if len(kept) == original.n_features:
            return original
        return narrowed(original, kept).for_many_passes()

    def reduce(self, params: Array) -> Array:
        """Parameters on the new columns with the same scores as these on the original ones."""
        factor = self.factor
        whitened = params[:, : factor.size] @ factor.root().T
        coef = np.zeros((len(params), factor.size))
        strong = whitened * ~self._is_weak
        coef[:, factor.kept] = factor.backward(strong) / factor.scale[factor.kept]
        reduced = self.centred.params(coef, self.centred.offsets(params))
        reduced[:, self.weak] = whitened[:, self._is_weak]
        return reduced[:, self._terms]

    def expand(self, params: Array) -> Array:
        """The minimum-norm parameters on the original columns with the same scores."""
        return self.shortest(params @ self.basis)

    def shortest(self, params: Array) -> Array:
        coef = self.factor.shortest(params[:, : self.factor.size])
        return self.centred.params(coef, self.centred.offsets(params))


def _combined(axes: Array, block: Block) -> Block:
    X = block.matvec(axes).T
    return DenseBlock(X, block.rows, block.intercept)
