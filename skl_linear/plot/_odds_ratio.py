"""A forest plot of odds ratios."""

from collections.abc import Mapping
from typing import Any, Self

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from .._typing import Array, Matrix
from .._validation.features import by_position
from .._validation.parameters import check_number
from ..inference import Summary, summarize
from ._style import INK, PLAIN, add_legend, colour, marker, shorten

# Odds ratios are drawn within this factor of 1.
WIDEST = 1e30
INDENT = " " * 4


class OddsRatioDisplay:
    """Each feature's odds ratio and its interval, on a log scale. Make one with `from_estimator`.

    Parameters
    ----------
    summary : Summary
        From `skl_linear.inference.summarize`.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    intervals_ : dict
        The error bars of each class that is compared with the reference.

    Examples
    --------
    >>> from skl_linear import CEELogisticClassifier
    >>> from skl_linear.datasets import make_two_class_weights
    >>> X, y = make_two_class_weights()
    >>> model = CEELogisticClassifier().fit(X, y)
    >>> display = OddsRatioDisplay.from_estimator(model, X, y, per={"x0": 0.1})
    >>> display.ax_.get_yticklabels()[0].get_text()
    'x0 (per 0.1)'
    """

    def __init__(self, summary: Summary) -> None:
        self.summary = summary

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Matrix,
        y: Any,
        sample_weight: Any = None,
        *,
        per: Mapping[str | int, float] | None = None,
        ax: Axes | None = None,
        **options: Any,
    ) -> Self:
        """Summarize a fit and draw its odds ratios.

        Parameters
        ----------
        estimator, X, y, sample_weight
            As for `skl_linear.inference.summarize`.
        per, ax
            As for `plot`.
        **options
            Passed to `skl_linear.inference.summarize`.

        Returns
        -------
        OddsRatioDisplay
            The display, already drawn.
        """
        return cls(summarize(estimator, X, y, sample_weight, **options)).plot(ax, per=per)

    def plot(self, ax: Axes | None = None, *, per: Mapping[str | int, float] | None = None) -> Self:
        """Draw it.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            By default a new figure.
        per : mapping, default=None
            For features in small units, the change to show the ratio for: ``{"income": 10_000}``.

        Returns
        -------
        OddsRatioDisplay
            This display.
        """
        summary, n_classes = self.summary, len(self.summary.classes)
        names, ratios = self._ratios({} if per is None else dict(per))
        names, rows = self._grouped(names)
        size = 8, min(1.3 + 0.22 * len(names) * (1 + 0.4 * n_classes), 60)
        self.ax_ = axes = plt.subplots(figsize=size, layout="constrained")[1] if ax is None else ax
        self.figure_, self.intervals_ = axes.figure, {}
        axes.axvline(1, color=INK, linewidth=0.8)
        for code, (label, (ratio, low, high)) in enumerate(
            zip(summary.classes, ratios.swapaxes(1, 2), strict=True)
        ):
            heights = rows + 0.7 * ((code + 0.5) / n_classes - 0.5)
            self.intervals_[label] = axes.errorbar(
                ratio,
                heights,
                xerr=(ratio - low, high - ratio),
                fmt=marker(code),
                color=colour(code),
                markersize=4,
            )
            place: Any = {"transform": axes.get_yaxis_transform(), "va": "center", "size": "small"}
            for height, *numbers in zip(heights, ratio, low, high, strict=True):
                if np.isfinite(numbers[0]):
                    axes.text(
                        1.02, height, "{:#.3g} ({:#.3g} to {:#.3g})".format(*numbers), **place
                    )
        for row in rows[np.isnan(ratios[0, :, 0])]:
            axes.annotate(
                "not identified",
                (1, row),
                (4, 0),
                textcoords="offset points",
                va="center",
                color="dimgray",
                size="small",
            )
        self._label(axes, names, outside=ax is None)
        return self

    def _ratios(self, per: Mapping[str | int, float]) -> tuple[list[str], Array]:
        """Each feature's label; and its ratio and limits, shape ``(classes, features, 3)``."""
        summary = self.summary
        table = np.concatenate((summary.coef[..., np.newaxis], summary.conf_int), axis=-1)
        table = table.reshape(len(summary.classes), -1, 3)[:, summary.fit_intercept :]
        terms = summary.terms[summary.fit_intercept :]
        names = [shorten(term) for term in terms]
        for row, change in by_position(per, terms, len(terms)).items():
            table[:, row] *= check_number(change, "per", ends="()")
            names[row] += f" (per {change:,g})"
        return names, np.exp(table.clip(-np.log(WIDEST), np.log(WIDEST)))

    def _grouped(self, names: list[str]) -> tuple[list[str], Array]:
        """Each line's label, with a factor's levels under its reference; and each term's line."""
        terms = self.summary.terms[self.summary.fit_intercept :]
        lines: list[str] = []
        rows, heading = [], None
        for term, name in zip(terms, names, strict=True):
            for factor, reference, levels in self.summary.factors:
                if term in levels:
                    if heading != factor:
                        lines.append(f"{shorten(factor)}, against {shorten(reference)}")
                    heading, name = factor, INDENT + shorten(levels[term])
            rows.append(len(lines))
            lines.append(name)
        return lines, np.array(rows, int)

    def _label(self, ax: Axes, names: list[str], outside: bool) -> None:
        summary = self.summary
        ax.set(xscale="log", ylim=(len(names) - 0.5, -0.5))
        span = np.log10(ax.get_xlim()[1] / ax.get_xlim()[0])
        steps = (1.0, 2.0, 5.0) if span < 3 else (1.0,)
        ax.xaxis.set_major_locator(MaxNLocator(6) if span < 0.8 else LogLocator(subs=steps))
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        ax.xaxis.set_minor_formatter(NullFormatter())
        ax.set_yticks(range(len(names)), names, **PLAIN)
        labels = ax.get_yticklabels()
        # Labels are set flush left, so that levels can be indented.
        width = (
            max((label.get_window_extent().width for label in labels), default=0)
            * 72
            / ax.figure.dpi
        )
        plt.setp(labels, ha="left")
        ax.tick_params(axis="y", length=0, pad=width + 6)
        ax.grid(axis="y", color="#eeeeee")
        ax.set_axisbelow(True)
        subject = f"of {shorten(summary.classes[0])} " * (len(summary.classes) == 1)
        subject += f"against {shorten(summary.reference)}"
        ax.set_xlabel(f"odds ratio {subject}, with {100 * summary.level:g}% interval", **PLAIN)
        if len(summary.classes) > 1:
            legend = add_legend(
                ax, [(bars, label) for label, bars in self.intervals_.items()], outside
            )
            if outside:
                legend.set(loc="lower left", bbox_to_anchor=(0, 1))
