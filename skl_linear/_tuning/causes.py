"""Separation, told in the user's own columns, values and classes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._data.block import Block
from .._data.threads import Largest
from .._model.columns import Columns
from .._solvers.separation import Separation
from .._validation.training import TrainingData

# So many of the columns with most part in it are tried as the whole cause.
MOST_TRIED = 12
# Otherwise a column is named if it has this much of the largest one's part.
NAMED_SHARE = 0.3


def describe_separation(separation: Separation, columns: Columns, data: TrainingData) -> str:
    slopes = separation.direction[:, : columns.source.n_features]
    parts = (np.abs(slopes[0]) if len(slopes) == 1 else np.ptp(slopes, axis=0)) * columns.spreads
    order = np.argsort(-(parts / (parts.max() or 1.0)).round(6), kind="stable")
    if text := next(
        _by_one_column(order[: min(np.count_nonzero(parts), MOST_TRIED)], columns, data), ""
    ):
        return text
    named, counts = (
        data.name_used(order[parts[order] >= NAMED_SHARE * parts.max()]),
        separation.counts,
    )
    if separation.is_complete:
        return f"All {counts.sum():,} rows can be classified right, mainly by {named}"
    classes = data.name_classes(np.flatnonzero(counts))
    return (
        f"{_rows(counts.sum())} of {classes} can be told for certain from another class by {named}"
    )


def _by_one_column(tried: Any, columns: Columns, data: TrainingData) -> Iterator[str]:
    """Each way in which one class lies at one end of a column, and the others not beyond it."""
    source, n_classes = columns.source, columns.source.n_classes

    def both_ways(block: Block, indices: Any) -> Any:
        values = block.columns(indices).dense()
        return np.hstack((values, -values))

    def visit(block: Block) -> Largest:
        values, holds = both_ways(block, tried), block.rows.one_of_k() > 0
        return Largest(np.array([values[rows].max(axis=0, initial=-np.inf) for rows in holds]))

    highest = source.sum(visit).value
    lowest = -np.roll(highest, len(tried), axis=1)
    rivals = np.array([np.delete(highest, k, axis=0).max(axis=0) for k in range(n_classes)])
    is_apart = lowest >= rivals
    for is_pure in True, False:
        found = is_apart & ((highest > rivals) if is_pure else (lowest > lowest.min(axis=0)))
        for k, at in sorted(np.argwhere(found).tolist(), key=lambda pair: pair[1] % len(tried)):
            column, sign = tried[at % len(tried)], 1 if at < len(tried) else -1
            # The rows beyond all other classes; or, if there are none, those short of this class.
            sign, edge = (sign, rivals[k, at]) if is_pure else (-sign, -lowest[k, at])
            rows = _beyond(column, sign, edge, columns, data)
            label = data.classes[data.present].tolist()[k]
            verb = "has" if rows.startswith("1 row ") else "all have"
            yield (
                f"The {rows} {verb} y={label!r}"
                if is_pure
                else f"None of the {rows} has y={label!r}"
            )


def _beyond(column: int, sign: int, edge: float, columns: Columns, data: TrainingData) -> str:
    """The rows where ``sign`` times the column exceeds ``edge``: "3 rows with dose>2"."""
    source = columns.source

    def visit(block: Block) -> tuple[int, Largest]:
        values = sign * block.columns(np.array([column])).dense()
        values = values[values > edge]
        return len(values), Largest(
            np.array([values.max(initial=-np.inf), -values.min(initial=np.inf)])
        )

    count, ends = source.sum(visit)
    is_one_value = ends.value[0] == -ends.value[1]
    value = sign * (ends.value[0] if is_one_value else edge)
    value += 0.0 if source.shift is None else source.shift[column]
    index = column if data.used is None else data.used[column]
    name = f"x{index}" if data.names is None else data.names[index]
    return (
        f"{_rows(count)} with {name}{'=' if is_one_value else '>' if sign > 0 else '<'}{value:.10g}"
    )


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * bool(count != 1)}"
