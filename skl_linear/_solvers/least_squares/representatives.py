"""A few thousand rows that stand for all of them, whatever their order.

Rows are binned by margin, and one row carries the weight of each bin. That covers the tails, which
decide a temperature, far better than a random sample would.
"""

import numpy as np

from ..._data.block import Block
from ..._data.source import Source
from ..._data.threads import Largest
from ..._model.loss import to_leads
from ..._typing import Array

# Each stretch of margins has 2**SPLIT_BITS bins, in case all the margins are alike.
SPLIT_BITS = 3
# A margin is read to this many bits: enough to tell rows apart, too few to see rounding.
MARGIN_BITS = 24
# A bid ends in the number of its row, in this many bits.
ROW_BITS = 42


def representatives(source: Source, params: Array, spread: float, bits: int) -> tuple[Block, Array]:
    """At most ``2**bits`` rows and the weight each stands for; ``spread`` is a typical margin."""
    if source.n_rows <= 2**bits:
        rows = source.whole()
        return rows, rows.row_weights()

    def bid(block: Block) -> tuple[Array, Largest]:
        leads = to_leads(block.scores(params), block)
        worst = leads[0] if len(leads) == 1 else leads.max(axis=0)
        worst /= np.abs(worst) + spread
        levels = ((worst + 1) * (2 ** (MARGIN_BITS - 1) - 1.3)).astype(np.int64)
        bins = levels >> (MARGIN_BITS - bits + SPLIT_BITS) << SPLIT_BITS
        bins |= levels & (2**SPLIT_BITS - 1)
        # The highest bid wins a bin. Multiplying scrambles the level, and overflow cuts it short.
        levels *= 0x9E3779B1 << ROW_BITS & (2**63 - 1)
        levels += np.arange(block.n_rows) + block.first_row
        best = np.full(2**bits, np.iinfo(np.int64).min)
        np.maximum.at(best, bins, levels)
        return np.bincount(bins, block.weights, 2**bits), Largest(best)

    totals, best = source.sum(bid, large=True)
    winners = best.value[totals > 0] & (2**ROW_BITS - 1)
    order = np.argsort(winners)
    winners = winners[order]

    def choose(block: Block) -> Block:
        start, stop = np.searchsorted(winners, (block.first_row, block.first_row + block.n_rows))
        return block.take(winners[start:stop] - block.first_row)

    rows = source.gather(choose)
    return rows, totals[totals > 0][order].astype(np.float64)
