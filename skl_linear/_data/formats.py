"""Whether many passes would run faster on the other format, dense or sparse."""

from collections.abc import Callable

import numpy as np

from . import costs
from .block import Block
from .source import Source

# Dense rows gain more from float32, and are quicker to sample, than the cost of a pass shows.
DENSE_BONUS = 1.4
# CSR must be this many times faster, to repay the conversion.
SPARSE_MARGIN = 1.5
# Narrower data take too few passes to repay a conversion to CSR, which is also kept to 200 MB.
COMPRESS_FROM_WIDTH = 400
MAX_COMPRESSED_ENTRIES = 2**24
# The density is measured on one row in so many, unless a single row is this far from paying.
EVERY, HOPELESS = 16, 4.0


def _sparse_over_dense(source: Source, density: float) -> float:
    as_sparse = costs.products(density, source.n_scores, is_sparse=True)
    return as_sparse / costs.products(1.0, source.n_scores, is_sparse=False)


def is_faster_dense(source: Source) -> bool:
    density = source.n_entries / (source.n_rows * source.n_features or 1)
    return DENSE_BONUS * _sparse_over_dense(source, density) >= 1


def is_faster_sparse(source: Source, one_row: Callable[[], Block]) -> bool:
    def pays(density: float) -> bool:
        fits = density * source.n_entries <= MAX_COMPRESSED_ENTRIES
        return fits and SPARSE_MARGIN * _sparse_over_dense(source, density) < 1

    if source.width < COMPRESS_FROM_WIDTH:
        return False
    if not pays(np.count_nonzero(one_row().X) / source.n_features / HOPELESS):
        return False
    entries = source.sum(lambda block: np.count_nonzero(block.take(slice(0, None, EVERY)).X))
    return pays(EVERY * entries / source.n_entries)
