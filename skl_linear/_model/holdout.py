"""A fifth of the observations held out, whatever the order, format and units of the rows.

Rows are told apart by a hash of their values. Equal rows are one group, of which a binomial number
of observations is held out, so that a weight of 2 is the same as a row that is given twice.
"""

from functools import partial

import numpy as np
from scipy.stats import binom

from .._data.block import Block
from .._data.mapped import reweighted
from .._data.rows import Rows
from .._data.source import Source
from .._typing import Array
from .moments import Centred

SHARE = 0.2
# Of more rows than this, only so many can be held out.
MOST_ELIGIBLE = 100_000
# A class with fewer observations than this stays whole.
LEAST_CLASS = 10
# Hashes are compared to this many bits: enough to tell rows apart, too few to see rounding.
HASH_BITS = 32


class HoldOut:
    """``training`` has the rest of the weight. ``units`` is that of one observation, by class."""

    def __init__(self, source: Source, centred: Centred, units: Array) -> None:
        rng, varies = np.random.default_rng(0), centred.varies
        offsets, mixer = rng.random(source.n_classes), np.zeros((1, source.n_features))
        mixer[0, varies] = rng.normal(0, 100, varies.sum())
        mixer[0, varies] *= np.sqrt(centred.weight / centred.squares[varies])
        hashes = partial(_hashes, centred.params(mixer, 0.0), offsets)
        limit = min(MOST_ELIGIBLE / source.n_rows, 1.0) * 2**HASH_BITS
        is_large = source.class_totals / units > LEAST_CLASS - 0.5

        def eligible(block: Block) -> list[Array]:
            rows, keys = block.rows, hashes(block)
            chosen = (keys < limit) & is_large[rows.labels]
            # A row of several classes stays whole: a part of it would give away the rest.
            sizes = rows.row_weights() / units[rows.labels] * (rows.shares is None)
            return [np.array((keys, sizes))[:, chosen]]

        keys, sizes = np.hstack(source.sum(eligible))
        keys, groups = np.unique(keys, return_inverse=True)
        counts = np.rint(np.bincount(groups, sizes, len(keys)))
        keys, counts = keys[counts > 1], counts[counts > 1]
        shares = binom.ppf((keys + 0.5) / limit, counts, SHARE) / counts
        table = np.append(keys, np.inf), np.append(shares, 0.0)

        def held(block: Block) -> Array:
            """The share of each row's weight that is held out. Only groups need looking up."""
            own = hashes(block)
            rows = np.flatnonzero((own < limit) & is_large[block.rows.labels])
            places, found = np.searchsorted(table[0], own[rows]), np.zeros(block.n_rows)
            alone = (own[rows] + 0.5) / limit > 1 - SHARE
            found[rows] = np.where(table[0][places] == own[rows], table[1][places], alone)
            return found

        self.training = reweighted(source, lambda b: b.rows.weighted(1 - held(b)))
        self._held_out = reweighted(source, lambda b: b.rows.weighted(held(b)))

    def scores(self, params: Array) -> tuple[Array, Rows]:
        """Of the held-out rows, whose weights are those held out."""

        def visit(block: Block) -> tuple[list[Array], list[Rows]]:
            held = np.flatnonzero(block.rows.row_weights())
            return [block.take(held).matvec(params)], [block.rows.take(held)]

        scores, rows = self._held_out.sum(visit)
        return np.hstack(scores), Rows.join(rows)


def _hashes(mixer: Array, offsets: Array, block: Block) -> Array:
    mixed = block.matvec(mixer)[0] + offsets[block.rows.labels]
    return np.floor((mixed - np.floor(mixed)) * 2**HASH_BITS)
