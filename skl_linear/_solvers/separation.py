"""Whether the classes are separated, so that an unpenalised fit has no optimum.

A row has a margin over each other class. The classes are separated if some direction lowers no
margin and raises one (Albert and Anderson, 1984). Otherwise, by Stiemke's lemma, positive weights
on the margins cancel each other, and the certificate's probabilities are such weights. But the
smallest of them are lost in rounding. So only the directions that move no margin with a sizeable
probability are still open, and those are searched.
"""

from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize

from .._data.block import Block
from .._data.mapped import thinned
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
# A linear program is solved only up to this many coefficients.
MAX_PROGRAM = 2**19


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
    source: Source, penalty: Penalty, guesses: list[Array], small: float, every: int
) -> Separation | Verdict:
    """Search the directions that move only margins whose weighted probability is under ``small``.

    Probabilities are those at the first of ``guesses``. NOT_SEPARATED is a proof only if the
    certificate holds there. One row in ``every`` must be known to span the columns.
    """
    params = guesses[0]
    if not thinned(source, every).sum(lambda block: not _is_sizeable(block, params, small).all()):
        return Verdict.NOT_SEPARATED
    units = np.append(Columns(thinned(source, every)).spreads, 1.0)[: source.width]
    for thinning in dict.fromkeys((every, 1)):
        basis = _open_directions(thinned(source, thinning), penalty, params, small, units)
        if not len(basis):
            return Verdict.NOT_SEPARATED

    def along(shares: Array) -> Separation | None:
        direction = (shares @ basis).reshape(params.shape)
        size = np.abs(direction).max()
        return verified(
            source, penalty, direction * (np.abs(direction) > ZERO * size) / units, size
        )

    for guess in guesses:
        guess = guess if len(guess) == 1 or penalty.bounds is not None else guess - guess[0]
        if found := along(basis @ (guess * units).ravel()):
            return found
    basis *= np.abs(basis) > ZERO
    shares = _by_linear_program(source, penalty, basis.reshape(-1, *params.shape) / units)
    return shares if isinstance(shares, Verdict) else along(shares) or Verdict.UNKNOWN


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
        # Each row is scaled to length 1, so that an outlier does not drown the others.
        lengths = block.map_values(np.square).matvec(units[np.newaxis] ** -2.0)[0]
        block = block.with_weights(1 / (lengths + (lengths == 0)))
        if len(params) > 1:
            return coupled_gram(block, sizeable, among)
        return block_diagonal_gram(block, block.rows.weighted(sizeable[:1] * sizeable[1:]), among)

    if not among.any():
        return np.zeros((0, params.size))
    null = Factor.of_gram(source.sum(visit, large=True)).null
    basis = np.zeros((len(null), *params.shape))
    basis[:, among] = null
    return np.linalg.qr((basis * units).reshape(len(null), params.size).T)[0].T


def _by_linear_program(source: Source, penalty: Penalty, basis: Array) -> Array | Verdict:
    """Shares of the ``basis`` that raise the margins most, with each between 0 and 1."""

    def visit(block: Block) -> list[Array]:
        found = []
        for _, chunk in block.chunks(basis.size // block.width):
            margins = np.array([_margins(chunk, direction, 1.0) for direction in basis])
            moves = np.isfinite(margins[0]) & margins.any(axis=0)
            found += [margins[:, moves].T, -margins[:, moves & _is_held(chunk)].T]
        rows = np.concatenate(found)
        return [np.unique(rows / np.abs(rows).max(axis=1, keepdims=True), axis=0)[:most]]

    most = MAX_PROGRAM // len(basis)
    if len(basis) ** 2 > MAX_PROGRAM:
        return Verdict.UNKNOWN
    margins = np.concatenate(source.sum(visit, large=True))
    if not len(margins):
        return Verdict.NOT_SEPARATED
    if len(margins) >= most:
        return Verdict.UNKNOWN
    limits = [optimize.LinearConstraint(margins, 0, 1)]
    if penalty.bounds is not None:
        signs = np.isfinite(penalty.bounds[0]) - 1.0 * np.isfinite(penalty.bounds[1])
        entries = (basis * signs)[..., signs != 0].reshape(len(basis), -1).T
        sizes = np.abs(entries).max(axis=1, keepdims=True)
        limits.append(optimize.LinearConstraint(entries / (sizes + (sizes == 0)), 0, np.inf))
    found = optimize.milp(-margins.sum(axis=0), constraints=limits, bounds=(-np.inf, np.inf))
    if found.status:
        return Verdict.UNKNOWN
    # Any direction that separates can be stretched until some margin is 1.
    return found.x if -found.fun > 0.5 else Verdict.NOT_SEPARATED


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
