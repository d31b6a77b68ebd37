"""Whether the classes are separated, so that an unpenalised fit has no optimum.

A row has a margin over each other class. The classes are separated if some direction lowers no
margin and raises one (Albert and Anderson, 1984). Otherwise, by Stiemke's lemma, positive weights
on the margins cancel each other, and the certificate's probabilities are such weights. But the
smallest of them are lost in rounding. So only the directions that move no margin with a sizeable
probability are still open, and those are searched.
"""

from enum import Enum, auto
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize

from .._data.block import Block
from .._data.mapped import thinned
from .._data.rows import Rows
from .._data.source import Source
from .._data.threads import Largest
from .._linalg.factor import Factor
from .._model.columns import Columns
from .._model.hessian import block_diagonal_gram, coupled_gram
from .._model.loss import minus_margins
from .._model.penalty import Penalty
from .._model.softmax import softmax
from .._typing import Array

# Directions come from a Gram matrix, so a margin under this share of its terms counts as zero.
ZERO = 1e-10
# The search gives up beyond so many directions, or after so many passes.
MAX_DIRECTIONS, MAX_ROUNDS = 1000, 100


class Verdict(Enum):
    NOT_SEPARATED = auto()
    UNKNOWN = auto()


class Separation(NamedTuple):
    #: Parameters that lower no margin, shape ``(m, p)``.
    direction: Array
    #: By class, the rows of which they raise some margin.
    counts: Array
    #: Whether they raise every margin.
    is_complete: bool


def verified(
    source: Source, penalty: Penalty, direction: Array, size: float = 0.0
) -> Separation | None:
    """The proof of separation: the margins along ``direction``, if none of them is negative."""
    if penalty.bounds is not None and np.any(_forbidden(penalty, direction)):
        return None

    def visit(block: Block) -> tuple[Largest, Array, Any]:
        margins = _margins(block, direction, size)
        is_raised = (margins > 0) & np.isfinite(margins)
        counts = np.bincount(
            block.rows.labels[is_raised.any(axis=0)], minlength=block.rows.n_classes
        )
        is_wrong = (margins < 0) | (is_raised & _is_held(block))
        return Largest(is_wrong.any()), counts, np.count_nonzero(margins == 0)

    is_wrong, counts, n_level = source.sum(visit)
    return (
        None if is_wrong.value or not counts.any() else Separation(direction, counts, not n_level)
    )


def by_one_column(source: Source, penalty: Penalty, every: int) -> Separation | None:
    """The usual cause, in counts, pixels and categories: a column that is 0 throughout a class."""
    for thinning in dict.fromkeys((every, 1)):
        sums = thinned(source, thinning).sum(lambda block: block.class_sums())
        if sums.all():
            return None
    classes, columns = np.nonzero((sums == 0) & sums.any(axis=0))
    for at in np.argsort(-np.abs(sums).sum(axis=0)[columns], kind="stable")[:3]:
        direction = np.zeros((source.n_classes, source.width))
        direction[classes[at], columns[at]] = -np.sign(sums[:, columns[at]].sum())
        direction = direction if source.n_scores > 1 else np.diff(direction, axis=0)
        if found := verified(source, penalty, direction):
            return found
    return None


def decide(
    source: Source, penalty: Penalty, params: Array, small: float, every: int
) -> Separation | Verdict:
    """Search the directions that move only margins whose weighted probability is under ``small``.

    NOT_SEPARATED is a proof only if the certificate holds at ``params``. One row in ``every`` must
    be known to span the columns.
    """
    if not thinned(source, every).sum(lambda block: not _is_sizeable(block, params, small).all()):
        return Verdict.NOT_SEPARATED
    units = np.append(Columns(thinned(source, every)).spreads, 1.0)[: source.width]
    for thinning in dict.fromkeys((every, 1)):
        basis = _open_directions(thinned(source, thinning), penalty, params, small, units)
        if not len(basis):
            return Verdict.NOT_SEPARATED
    # A descent that has gone far enough already points the way.
    guess = params if len(params) == 1 or penalty.bounds is not None else params - params[0]
    found = verified(source, penalty, *_direction(basis @ (guess * units).ravel(), basis, units))
    return found or _search(source, penalty, basis, units)


def _direction(shares: Array, basis: Array, units: Array) -> tuple[Array, float]:
    """Parameters from shares of the basis, cleared of rounding; and their size."""
    direction = (shares @ basis).reshape(-1, len(units))
    size = float(np.abs(direction).max())
    return direction * (np.abs(direction) > ZERO * size) / units, size


def _open_directions(
    source: Source, penalty: Penalty, params: Array, small: float, units: Array
) -> Array:
    """An orthonormal basis, in ``units``, of the directions that move no sizeable margin.

    It also holds any that a Gram matrix cannot resolve. The rows themselves rule those out.
    """
    among = np.ones(params.shape, bool)
    if penalty.bounds is not None:
        among &= np.isinf(penalty.bounds).any(axis=0)
    elif len(params) > 1:
        among[0] = False  # What all the classes share moves nothing.

    def visit(block: Block) -> Array:
        sizeable = 1.0 * _is_sizeable(block, params, small)
        block = block.with_weights(_row_scales(block, units) ** 2)
        if len(params) > 1:
            return coupled_gram(block, sizeable, among)
        return block_diagonal_gram(block, block.rows.weighted(sizeable[:1] * sizeable[1:]), among)

    if not among.any():
        return np.zeros((0, params.size))
    null = Factor.of_gram(source.sum(visit, large=True)).null
    basis = np.zeros((len(null), *params.shape))
    basis[:, among] = null
    return np.linalg.qr((basis * units).reshape(len(null), params.size).T)[0].T


def _search(source: Source, penalty: Penalty, basis: Array, units: Array) -> Separation | Verdict:
    """Project the sum of all the margins' gradients on the cone of directions that lower none.

    Any direction that separates has a positive product with that sum, so the projection is zero
    only if there is none. It is a non-negative least-squares problem (Lawson and Hanson, 1974), to
    which each pass adds the margins that are lowered most.
    """
    if len(basis) > MAX_DIRECTIONS:
        return Verdict.UNKNOWN
    axes = basis.reshape(len(basis), -1, len(units)) / units

    def gradients(block: Block) -> Array:
        own = Rows(block.rows.labels, None, block.rows.n_classes).one_of_k()
        is_open = block.rows.one_of_k() == 0
        by_class = (own * is_open.sum(axis=0) - is_open)[-axes.shape[1] :]
        return block.rmatvec(by_class * _row_scales(block, units))

    def lowered(direction: Array, size: float, block: Block) -> list[Array]:
        margins = _margins(block, direction, size)
        signs = np.where(_is_held(block) & (margins > 0) & np.isfinite(margins), -1.0, 1.0)
        drops = (signs * margins * _row_scales(block, units)).ravel()
        worst = np.flatnonzero(drops < 0)
        worst = worst[np.argsort(drops[worst])[: 2 * len(basis)]]
        rivals, rows = np.divmod(worst, block.n_rows)
        design, own = block.take(rows).design() * signs.take(worst), block.rows.labels[rows]
        if axes.shape[1] == 1:
            return [axes[:, 0] @ design * (2.0 * own - 1)]
        normals = np.zeros((len(basis), len(rows)))
        for k in np.unique([own, rivals]):
            normals[:, own == k] += axes[:, k] @ design[:, own == k]
            normals[:, rivals == k] -= axes[:, k] @ design[:, rivals == k]
        return [normals]

    total = source.sum(gradients) / units
    target, limits = basis @ total.ravel(), _bound_normals(penalty, basis)
    normals = limits
    for _ in range(MAX_ROUNDS):
        weights = (
            optimize.nnls(normals, -target, maxiter=50 * normals.shape[1])[0]
            if normals.size
            else np.zeros(0)
        )
        shares = target + normals @ weights
        if np.linalg.norm(shares) <= ZERO * (np.linalg.norm(total) + np.sqrt(source.n_rows)):
            return Verdict.NOT_SEPARATED
        direction, size = _direction(shares, basis, units)
        new = np.hstack(source.sum(partial(lowered, direction, size), large=True))
        if not new.size:
            return verified(source, penalty, direction, size) or Verdict.UNKNOWN
        normals = np.hstack((limits, normals[:, weights > 0], new / np.linalg.norm(new, axis=0)))
    return Verdict.UNKNOWN


def _bound_normals(penalty: Penalty, basis: Array) -> Array:
    """As columns: for each parameter with one bound, the way that it may go."""
    if penalty.bounds is None:
        return np.zeros((len(basis), 0))
    signs = np.resize(
        np.isfinite(penalty.bounds[0]) - 1.0 * np.isfinite(penalty.bounds[1]), basis.shape[1]
    )
    return (basis * signs)[:, signs != 0]


def _row_scales(block: Block, units: Array) -> Array:
    """They bring each row to length 1, so that an outlier does not drown the others."""
    squares = block.map_values(np.square).matvec(units[np.newaxis] ** -2.0)[0]
    return (squares + (squares == 0)) ** -0.5


def _margins(block: Block, direction: Array, size: float) -> Array:
    """Shape ``(m, rows)``: exactly 0 where only rounding is left, and infinite at the own class.

    ``size`` is that of a typical margin, if the direction itself has rounding errors.
    """
    margins = -minus_margins(block.matvec(direction), block.rows)
    terms = block.map_values(np.abs).matvec(np.abs(direction).max(axis=0, keepdims=True))
    margins[np.abs(margins) <= ZERO * (terms + size)] = 0.0
    return margins


def _is_held(block: Block) -> Any:
    """Marks the margins over classes that the row holds some of too, which must not move at all."""
    shares = block.rows.shares
    if shares is None:
        return False
    return shares > 0 if len(shares) > 2 else (shares > 0).all(axis=0, keepdims=True)


def _is_sizeable(block: Block, params: Array, small: float) -> Array:
    """Shape ``(K, rows)``; always true of a class that the row holds."""
    rows = block.rows
    return (rows.weighted(softmax(block.matvec(params))) >= small) | (rows.one_of_k() > 0)


def _forbidden(penalty: Penalty, direction: Array) -> Array:
    assert penalty.bounds is not None
    has_low, has_high = np.isfinite(penalty.bounds)
    return (direction < 0) & has_low | (direction > 0) & has_high
