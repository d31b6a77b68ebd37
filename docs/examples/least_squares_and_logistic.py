"""Least squares beside logistic regression, and the three ways in which least squares fails."""

import warnings

import matplotlib.pyplot as plt
import numpy as np

from skl_linear import (
    CEELogisticClassifier,
    LeastSquaresOneOfKClassifier,
    MaskedClassWarning,
)
from skl_linear.datasets import make_diagonal_bands
from skl_linear.plot import BoundaryDisplay

# Some of these data mask a class on purpose. All are separable, so logistic gets a slight penalty.
warnings.simplefilter("ignore", MaskedClassWarning)
MODELS = {"least squares": LeastSquaresOneOfKClassifier(), "logistic": CEELogisticClassifier(1e4)}


def compare(problem, X, y, axes, before=None):
    """`before` picks the rows that had no such problem. Their boundary is dotted."""
    accuracies = []
    for (name, model), ax in zip(MODELS.items(), axes, strict=True):
        accuracy = model.fit(X, y).score(X, y)
        BoundaryDisplay.from_estimator(model, X, y, ax=ax, legend=False)
        if before is not None:
            boundary = model.fit(X[before], y[before]).decision_boundary_
            for ends in boundary.segments(ax.get_xlim(), ax.get_ylim()).values():
                ax.plot(*ends.T, "k:")
        ax.set_title(f"{problem}\n{name}: accuracy {accuracy:.3f}", fontsize="medium")
        accuracies.append(f"{name} {accuracy:.3f}")
    print(f"{problem}: {', '.join(accuracies)}")


def add_legend(figure, display_axes, *lines):
    handles = [points for points in display_axes.collections if len(points.get_offsets()) > 1]
    names = [f"class {label}" for label in range(len(handles))]
    names += ["the boundary before"] * len(lines)
    figure.legend([*handles, *lines], names, loc="outside lower center", ncols=4, frameon=False)


figure, axes = plt.subplots(1, 2, figsize=(9, 4.4), layout="constrained")
X, y = make_diagonal_bands()
compare("Three bands", X, y, axes)
add_legend(figure, axes[0])
figure.savefig("bands.png", dpi=100)

figure, axes = plt.subplots(2, 3, figsize=(12, 7.6), layout="constrained")
X, y = np.vstack((X, (4, 0.2))), np.append(y, 2)
compare("A far, correctly labelled row", X, y, axes[:, 0], before=slice(-1))
for ax in axes[:, 0]:
    ax.annotate("the far row", X[-1], (2.5, 0.05), arrowprops={"arrowstyle": "->", "shrinkB": 5})

rng = np.random.default_rng(0)
y = np.repeat([0, 1], [380, 20])
X = rng.uniform(size=(400, 2)) * np.where(y[:, None], [0.2, 1], [1, 1]) + np.outer(y, [1.02, 0])
compare("Unbalanced classes", X, y, axes[:, 1], before=slice(-40, None))

y = np.repeat([0, 1, 2], 60)
X = 0.55 * rng.standard_normal((180, 2)) + 3 * y[:, None]
compare("A masked middle class", X, y, axes[:, 2])
add_legend(figure, axes[0, 2], axes[0, 0].lines[0])
figure.savefig("least_squares_failures.png", dpi=100)
