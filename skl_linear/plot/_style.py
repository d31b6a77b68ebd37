"""Colours, axes, labels and legends, the same in every display."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

# Okabe and Ito's eight colours for colour-blind readers, then three of Paul Tol's.
COLOURS = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00",
    "#F0E442", "#000000", "#882255", "#999999", "#332288",
)  # fmt: skip
# One more than the colours, so that a colour comes round again with another marker.
MARKERS = "os^DvPX<>hp8"
INK = "#222222"
MOST_LEGEND_ENTRIES = 14
LONGEST_NAME, LONGEST_LABEL = 40, 60
# Users' names are shown as they are, never as mathematics or TeX.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


def shorten(name: Any, longest: int = LONGEST_NAME) -> str:
    text = str(name)
    return text if len(text) <= longest else f"{text[: longest - 3]}..."


def axes_or_new(ax: Axes | None, **subplot_kw: Any) -> Any:
    return plt.subplots(layout="constrained", subplot_kw=subplot_kw)[1] if ax is None else ax


def label_axes(ax: Axes, x: Any, y: Any) -> None:
    ax.set_xlabel(shorten(x, LONGEST_LABEL), **PLAIN)
    ax.set_ylabel(shorten(y, LONGEST_LABEL), **PLAIN)


def add_legend(ax: Axes, entries: Sequence[tuple[Any, Any]], outside: bool = False) -> Any:
    if len(entries) > MOST_LEGEND_ENTRIES:
        hidden = len(entries) - MOST_LEGEND_ENTRIES + 1
        entries = [*entries[:-hidden], (Line2D([], [], linestyle=""), f"and {hidden:,} more")]
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "frameon": False}
    # Names are set afterwards, since matplotlib would drop one that starts with an underscore.
    handles, blanks = [handle for handle, _ in entries], ["-"] * len(entries)
    legend = ax.legend(handles, blanks, fontsize="small", **(place if outside else {}))
    for text, (_, name) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=shorten(name), **PLAIN)
    return legend
