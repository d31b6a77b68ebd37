"""Cross-validated scores and coefficients against the penalty."""

from collections.abc import Sequence
from typing import Any, Self

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from .._pipelines.unwrap import dense_coef, unwrap
from .._typing import Array
from ._style import INK, add_legend, colour, label_axes

# The largest coefficients are named; so many more are drawn in grey.
NAMED = 6
MOST_DRAWN = 300


class PathDisplay:
    """The score and the coefficients along a path of penalties. Make one with `from_estimator`.

    Parameters
    ----------
    values : ndarray of shape (n_values,)
        The values of the penalty parameter.
    scores : ndarray of shape (n_folds, n_values)
        The held-out scores.
    coefs : ndarray of shape (n_values, n_coefficients)
        The refitted model's coefficients at the chosen value, and elsewhere the folds' average.
    chosen : float
        The value chosen.
    names : sequence of str
        A name for each coefficient.
    parameter_name : str, default="C"
        The label of the x axis.
    score_name : str, default="score"
        The label of the score's axis.
    counts : ndarray of shape (n_values,), default=None
        How many coefficients are not zero. By default, as in ``coefs``.

    Attributes
    ----------
    ax_ : ndarray of two matplotlib Axes
        The score's, and the coefficients'.
    figure_ : matplotlib Figure
    score_line_ : matplotlib Line2D
    spread_ : matplotlib artist or None
        One standard error of the mean score, if there are several folds.
    coef_lines_ : dict
        A line for each of the named coefficients.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from skl_linear import CEELogisticClassifierCV
    >>> model = CEELogisticClassifierCV().fit(*load_wine(return_X_y=True))
    >>> PathDisplay.from_estimator(model).chosen == model.C_
    True
    """

    def __init__(
        self,
        values: Array,
        scores: Array,
        coefs: Array,
        chosen: float,
        names: Sequence[str],
        *,
        parameter_name: str = "C",
        score_name: str = "score",
        counts: Array | None = None,
    ) -> None:
        self.counts = np.count_nonzero(coefs, axis=1) if counts is None else counts
        self.values = values
        self.scores = scores
        self.coefs = coefs
        self.chosen = chosen
        self.names = names
        self.parameter_name = parameter_name
        self.score_name = score_name

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Sequence[Axes] | None = None) -> Self:
        """Draw a fitted CV estimator's path; for logistic regression, at the best ``l1_ratio``.

        Parameters
        ----------
        estimator : fitted estimator
            One of the two CV estimators, or a pipeline that ends in one. Coefficients are in the
            units that it was given.
        ax : pair of matplotlib Axes, default=None
            For the score and for the coefficients. By default a new figure.

        Returns
        -------
        PathDisplay
            The display, already drawn.
        """
        unwrapped = unwrap(estimator)
        model, names = unwrapped.classifier, unwrapped.feature_names
        if hasattr(model, "Cs_"):
            row = model.l1_ratios_.tolist().index(model.l1_ratio_)
            name, values, chosen = "C", model.Cs_, model.C_
            scores, paths = model.scores_[:, row], model.coefs_paths_[:, row]
        elif hasattr(model, "alphas_"):
            name, values, chosen = "alpha", model.alphas_, model.alpha_
            scores, paths = model.scores_, model.coefs_paths_
        else:
            raise TypeError(f"PathDisplay needs a CV estimator, not {type(model).__name__}.")
        if len(model.classes_) > 2:
            names = [f"{feature} ({label})" for label in model.classes_ for feature in names]
        by_fold = paths[..., : model.n_features_in_].reshape(len(paths), len(values), -1)
        coefs, counts = by_fold.mean(axis=0), np.median(np.count_nonzero(by_fold, axis=2), axis=0)
        coefs[values == chosen] = refitted = dense_coef(model).ravel()
        counts[values == chosen] = np.count_nonzero(refitted)
        unnamed = "accuracy" if name == "C" else "neg_mean_squared_error"
        score_name = model.scoring or unnamed
        score_name = score_name if isinstance(score_name, str) else "score"
        score_name = score_name.replace("neg_", "minus ").replace("_", " ")
        order = np.argsort(values)
        order = order[(values[order] > 0) & (values[order] < np.inf)]  # The axis is logarithmic.
        path = values[order], scores[:, order], coefs[order]
        return cls(
            *path, chosen, names, parameter_name=name, score_name=score_name, counts=counts[order]
        ).plot(ax)

    def plot(self, ax: Sequence[Axes] | None = None) -> Self:
        """Draw it.

        Parameters
        ----------
        ax : pair of matplotlib Axes, default=None
            For the score and for the coefficients. By default a new figure.

        Returns
        -------
        PathDisplay
            This display.
        """
        if ax is not None and (isinstance(ax, Axes) or len(ax) != 2):
            raise ValueError("ax must be two Axes: one for the score, one for the coefficients.")
        new = ax is None
        axes = (
            plt.subplots(2, sharex=True, figsize=(7.5, 6), layout="constrained")[1] if new else ax
        )
        self.ax_ = top, bottom = np.array(axes)
        self.figure_ = top.figure
        mean, deviation = np.nanmean(self.scores, axis=0), np.nanstd(self.scores, axis=0)
        deviation /= np.sqrt(max(len(self.scores) - 1, 1))
        (self.score_line_,) = top.plot(self.values, mean, "o-", color=colour(0), markersize=4)
        entries = [(self.score_line_, "held out")]
        self.spread_ = None
        if len(self.scores) > 1:
            band = mean - deviation, mean + deviation
            self.spread_ = top.fill_between(self.values, *band, color=colour(0), alpha=0.2, lw=0)
            entries.append((self.spread_, "1 standard error"))
        self._draw_coefficients(bottom)
        for axes in top, bottom:
            axes.set_xscale("log")
            choice = axes.axvline(self.chosen, color=INK, linestyle="--", linewidth=1)
        weaker = "weaker" if self.parameter_name == "C" else "stronger"
        axis_name = f"{self.parameter_name} (the penalty is {weaker} to the right)"
        label_axes(top, "" if new else axis_name, self.score_name)
        label_axes(bottom, axis_name, "coefficient")
        counted, every = top.twiny(), slice(None, None, len(self.values) // 13 + 1)
        counted.set_xscale(top.get_xscale())
        counted.set_xticks(self.values[every], [f"{count:.0f}" for count in self.counts[every]])
        counted.minorticks_off()
        counted.set(xlim=top.get_xlim(), xlabel="nonzero coefficients")
        add_legend(top, [*entries, (choice, f"{self.parameter_name} = {self.chosen:.3g}")], new)
        add_legend(bottom, [(line, name) for name, line in self.coef_lines_.items()], new)
        return self

    def _draw_coefficients(self, ax: Axes) -> None:
        at = np.abs(self.values - min(self.chosen, self.values[-1])).argmin()
        at_choice = np.abs(self.coefs[at])
        order = np.lexsort((-np.abs(self.coefs).max(axis=0), -at_choice))
        rest = [np.column_stack((self.values, self.coefs[:, j])) for j in order[NAMED:MOST_DRAWN]]
        ax.add_collection(LineCollection(rest, color="lightgray", linewidth=0.8))
        self.coef_lines_ = {
            self.names[j]: ax.plot(
                self.values, self.coefs[:, j], "o-", markevery=[at], color=colour(rank)
            )[0]
            for rank, j in enumerate(order[:NAMED])
        }
        # Weak penalties can give coefficients so large that the chosen ones would look flat.
        low, high = ax.get_ylim()
        reach = 4 * at_choice.max() or np.inf
        ax.set_ylim(max(low, -reach), min(high, reach))
