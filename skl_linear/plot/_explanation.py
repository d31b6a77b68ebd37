"""One prediction's reasons, as bars."""

import textwrap
from typing import Any, Self

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from .._tables import cell
from .._typing import Matrix
from .._validation.parameters import check_count
from ..inspection import Explanation, explain
from ._style import INK, PLAIN, colour, shorten

MOST_FLIPS = 3


class ExplanationDisplay:
    """What each column contributed to one prediction. Make one with `from_estimator`.

    Parameters
    ----------
    explanation : Explanation
        From `skl_linear.inspection.explain`.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    bars_ : matplotlib BarContainer
        The largest contributions, then the rest together, then any interactions.

    Examples
    --------
    >>> from skl_linear import CEELogisticClassifier
    >>> from skl_linear.datasets import make_two_class_weights
    >>> X, y = make_two_class_weights()
    >>> display = ExplanationDisplay.from_estimator(CEELogisticClassifier().fit(X, y), [1.0], X)
    >>> display.ax_.get_yticklabels()[0].get_text()
    'x0 = 1'
    """

    def __init__(self, explanation: Explanation) -> None:
        self.explanation = explanation

    @classmethod
    def from_estimator(
        cls, estimator: Any, row: Any, X: Matrix, *, max_features: int = 10, ax: Axes | None = None
    ) -> Self:
        """Explain one prediction, and draw it.

        Parameters
        ----------
        estimator, row, X
            As for `skl_linear.inspection.explain`.
        max_features, ax
            As for `plot`.

        Returns
        -------
        ExplanationDisplay
            The display, already drawn.
        """
        return cls(explain(estimator, row, X)).plot(ax, max_features=max_features)

    def plot(self, ax: Axes | None = None, *, max_features: int = 10) -> Self:
        """Draw it.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            By default a new figure.
        max_features : int, default=10
            How many columns get a bar of their own.

        Returns
        -------
        ExplanationDisplay
            This display.
        """
        found = self.explanation
        order = np.argsort(-np.abs(found.contributions), kind="stable")
        shown, rest = np.split(order, [check_count(max_features, "max_features")])
        bars = [
            (_setting(found.features[j], found.values[j]), found.contributions[j]) for j in shown
        ]
        bars += [(f"{len(rest):,} others", found.contributions[rest].sum())] * bool(len(rest))
        bars += [("interactions", found.interactions)] * found._has_interactions
        names, sizes = zip(*bars, strict=True)
        size = 7, 1.6 + 0.3 * len(bars)
        self.ax_ = axes = plt.subplots(figsize=size, layout="constrained")[1] if ax is None else ax
        self.figure_ = axes.figure
        self.bars_ = axes.barh(
            range(len(bars)), sizes, color=[colour(int(v < 0) * 5) for v in sizes]
        )
        axes.bar_label(self.bars_, fmt="%+.2f", padding=3, fontsize="small")
        axes.axvline(0, color=INK, linewidth=0.8)
        axes.set_yticks(range(len(bars)), names, **PLAIN)
        axes.use_sticky_edges = False
        axes.margins(x=0.15)
        axes.invert_yaxis()
        lead = f"{shorten(found.predicted)} over {shorten(found.runner_up)}"
        axes.set_xlabel(
            f"lead of {lead}: {found.baseline:.2f} on average, {found.lead:.2f} here", **PLAIN
        )
        flips = [found.features[j] for j in order if found.features[j] in found.flips][:MOST_FLIPS]
        note = ", or ".join(_setting(name, found.flips[name]) for name in flips)
        note = f"it would flip at {note}" if flips else "no one change would flip it"
        axes.set_title(
            textwrap.fill(note, 64), loc="right", fontsize="small", color="dimgray", **PLAIN
        )
        return self


def _setting(name: str, value: Any) -> str:
    return f"{shorten(name)} = {shorten(cell(value, digits=4))}"
