"""Pieces of messages."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._typing import Array

MOST_LISTED = 4


def listing(noun: str, items: Iterable[Any]) -> str:
    """``column 'a'``, or ``columns 'a', 'b', 'c', 'd' and 3 more``."""
    items = list(items)
    shown = [
        repr(item.item() if isinstance(item, np.generic) else item) for item in items[:MOST_LISTED]
    ]
    more = f" and {len(items) - len(shown):,} more" if len(items) > len(shown) else ""
    plural = "" if len(items) == 1 else "es" if noun.endswith("s") else "s"
    return f"{noun}{plural} {', '.join(shown)}{more}"


def name_columns(columns: Any, names: Array | None) -> str:
    return listing("column", columns if names is None else names[columns])
