"""Where a descent starts: the class frequencies or, on tall data, the optimum of a subsample."""

import numpy as np

from ..._data import costs
from ..._data.array_source import ArraySource
from ..._data.block import Block
from ..._data.source import Source
from ..._model.objective import Objective
from ..._model.penalty import Penalty
from ..._typing import Array
from ..descent import Descent
from ..goals import Near
from ..preconditioners.base import Preconditioner

# A subsample takes one row in so many, and at most so many stored values (64 MB).
THINNING = 16
MAX_ENTRIES = 2**23
# With fewer rows a parameter than this, its optimum is little better than no start at all.
ROWS_PER_PARAMETER = 15
# A rare class keeps about this many rows, or all that it has.
ROWS_PER_CLASS = 100
# Where a pass is this cheap, the interpreter's time is most of it, and fewer rows save nothing.
LEAST_PASS_COST = 5 * costs.ITERATION
MAX_ITER = 30


def null_model(source: Source) -> Array:
    params = np.zeros((source.n_scores, source.width))
    if source.intercept:
        logs = np.log(source.class_totals)
        params[:, -1] = logs[1] - logs[0] if source.n_scores == 1 else logs - logs.mean()
    return params


def beats_null_model(source: Source, penalty: Penalty, start: Array) -> bool:
    """A model of other rows may be far worse on these, as when one of them holds a huge value."""
    evaluate = Objective(source, penalty).evaluate
    value = evaluate(penalty.clip(start)).value
    # With no intercept, or with bounds, the null model cannot reach the class frequencies.
    return value <= source.null_loss or value <= evaluate(penalty.clip(null_model(source))).value


def cold_start(source: Source, penalty: Penalty) -> tuple[Array, Preconditioner | None]:
    """Starting parameters, and the preconditioner that finding them left behind, if any."""
    rate = min(1 / THINNING, MAX_ENTRIES / max(source.n_entries, 1))
    n_parameters = source.n_scores * source.width
    if rate * source.n_rows < ROWS_PER_PARAMETER * n_parameters or (
        source.pass_cost < LEAST_PASS_COST
    ):
        return null_model(source), None
    sample = _subsample(source, np.clip(ROWS_PER_CLASS / source.class_counts.clip(1), rate, 1.0))
    start, previous = cold_start(sample, penalty)
    descent = Descent(sample, MAX_ITER, previous)
    # The sample's optimum misses the whole's by about this much anyway.
    noise = n_parameters / sample.n_rows
    result = descent.minimise(Objective(sample, penalty), start, Near(noise / 4))
    is_usable = result.converged and result.point.least_margin < 0
    return result.params if is_usable else null_model(source), descent.previous


def _subsample(source: Source, rates: Array) -> Source:
    """Each row with its class's probability, reweighted to stand for the whole."""

    def choose(block: Block) -> Block:
        chosen = block.take(np.flatnonzero(block.rows.uniform(0) <= rates[block.rows.labels]))
        return chosen.with_weights(chosen.rows.weighted(1 / rates[chosen.rows.labels]))

    return ArraySource.of(source.gather(choose)).for_many_passes()
