"""A few thousand rows that stand for all of them, whatever their order.

Rows are binned by margin, and one row carries the weight of each bin. That covers the tails, which
decide a temperature, far better than a random sample would.
"""

import numpy as np

from ..._data.block import Block, joined
from ..._data.source import Source
from ..._model.loss import minus_margins
from ..._typing import Array

# Each stretch of margins has 2**SPLIT_BITS bins, in case all the margins are alike.
SPLIT_BITS = 3
# A margin is read to this many bits: enough to tell rows apart, too few to see rounding.
MARGIN_BITS = 24
# Multiplying by this, modulo 2**32, scrambles a level and keeps different levels different.
SCRAMBLER = 0x9E3779B1


def representatives(source: Source, params: Array, spread: float, bits: int) -> tuple[Block, Array]:
    """At most ``2**bits`` rows and the weight each stands for; ``spread`` is a typical margin."""
    if source.n_rows <= 2**bits:
        block = source.whole()
        return block, block.rows.row_weights()

    def bids(block: Block) -> tuple[Array, Array]:
        """Each row's bin and its bid for it. Both depend on its values, never on its position."""
        rivals = minus_margins(block.matvec(params), block.rows)
        worst = rivals[0] if len(rivals) == 1 else rivals.max(axis=0)
        worst /= np.abs(worst) + spread
        levels = ((worst + 1) * (2 ** (MARGIN_BITS - 1) - 1.3)).astype(np.uint32)
        bins = levels >> (MARGIN_BITS - bits + SPLIT_BITS) << SPLIT_BITS
        bins |= levels & (2**SPLIT_BITS - 1)
        return bins, levels * np.uint32(SCRAMBLER)

    def visit(block: Block) -> tuple[Array, _Winners]:
        bins, offers = bids(block)
        return np.bincount(bins, block.rows.weights, 2**bits), _Winners(
            block, bins, offers, 2**bits
        )

    totals, winners = source.sum(visit, large=True)
    return winners.block, totals[winners.bins].astype(np.float64)


class _Winners:
    """The highest bidder in each bin that has rows. Two add by bidding against each other."""

    def __init__(self, block: Block, bins: Array, offers: Array, n_bins: int) -> None:
        best = np.full(n_bins, -1)
        np.maximum.at(best, bins, offers.astype(np.int64) << 31 | np.arange(len(bins)))
        self.bins, self.n_bins = np.flatnonzero(best >= 0), n_bins
        chosen = best[self.bins] & (2**31 - 1)
        self.block, self.offers = block.take(chosen), offers[chosen]

    def __add__(self, other: "_Winners") -> "_Winners":
        bins, offers = np.append(self.bins, other.bins), np.append(self.offers, other.offers)
        return _Winners(joined([self.block, other.block]), bins, offers, self.n_bins)
