"""How every table of results prints, shows in a notebook and becomes a data frame."""

import html
from collections.abc import Iterator
from typing import Any

import numpy as np

# A longer table is printed only this far.
MOST_ROWS = 60


class Tabular:
    def _frame(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The columns that name the rows, and the others."""
        raise NotImplementedError

    def _title(self) -> str:
        raise NotImplementedError

    def _footer(self) -> list[str]:
        return []

    def _tables(self) -> Iterator[tuple[str, list[list[str]]]]:
        """Each part's caption, and its cells with the header first."""
        index, columns = self._frame()
        named = index | columns
        rows = [
            list(map(cell, row))
            for row in zip(*(v[:MOST_ROWS] for v in named.values()), strict=True)
        ]
        if hidden := len(next(iter(named.values()))) - len(rows):
            rows.append([f"... ({hidden:,} more)", *[""] * (len(named) - 1)])
        yield "", [[name.replace("_", " ") for name in named], *rows]

    def to_frame(self) -> Any:
        """Make the table a data frame.

        Returns
        -------
        pandas.DataFrame
            With all of its rows, at full precision.
        """
        import pandas as pd

        index, columns = self._frame()
        return pd.DataFrame(index | columns).set_index(list(index))

    def to_html(self) -> str:
        """Make the table HTML.

        Returns
        -------
        str
            With every name escaped.
        """

        def row(cells: list[str], tag: str) -> str:
            return (
                "<tr>" + "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in cells) + "</tr>"
            )

        parts = [f"<p>{html.escape(self._title())}</p>"]
        for caption, (header, *body) in self._tables():
            rows = "".join(row(cells, "td") for cells in body)
            parts.append(
                f"<table><caption>{html.escape(caption)}</caption>"
                f"<thead>{row(header, 'th')}</thead><tbody>{rows}</tbody></table>"
            )
        return "\n".join([*parts, f"<p>{'<br>'.join(map(html.escape, self._footer()))}</p>"])

    _repr_html_ = to_html

    def __repr__(self) -> str:
        lines = [self._title()]
        for caption, rows in self._tables():
            first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
            lines += ["", caption] if caption else [""]
            for name, *cells in rows:
                lines.append(
                    "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
                )
        return "\n".join([*lines, "", *self._footer()]).rstrip()


def cell(value: Any, digits: int = 5) -> str:
    return (
        ""
        if value is None
        else f"{value:.{digits}g}"
        if isinstance(value, float | np.floating)
        else str(value)
    )


def term_index(classes: tuple[Any, ...], terms: tuple[str, ...]) -> dict[str, Any]:
    """A row for each term; and for each class, if there are several."""
    by_class = {"class": tuple(k for k in classes for _ in terms)} if len(classes) > 1 else {}
    return by_class | {"term": terms * len(classes)}
