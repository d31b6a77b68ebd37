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

# Some of these data are meant to mask a class. All are separable, so logistic gets a slight
# penalty.
warnings.simplefilter("ignore", MaskedClassWarning)
MODELS = {"least squares": LeastSquaresOneOfKClassifier(), "logistic": CEELogisticClassifier(1e4)}


def compare(problem, X, y, axes, **window):
    accuracies = []
    for (name, model), ax in zip(MODELS.items(), axes, strict=True):
        accuracy = model.fit(X, y).score(X, y)
        BoundaryDisplay.from_estimator(model, X, y, ax=ax, legend=False, **window)
        ax.set_title(f"{problem}\n{name}: accuracy {accuracy:.3f}", fontsize="medium")
        accuracies.append(f"{name} {accuracy:.3f}")
    print(f"{problem}: {', '.join(accuracies)}")


def add_legend(figure, display_axes):
    handles = [points for points in display_axes.collections if len(points.get_offsets()) > 1]
    names = [f"class {label}" for label in range(len(handles))]
    figure.legend(handles, names, loc="outside lower center", ncols=3, frameon=False)


figure, axes = plt.subplots(1, 2, figsize=(9, 4.4), layout="constrained")
X, y = make_diagonal_bands()
compare("Three bands", X, y, axes)
add_legend(figure, axes[0])
figure.savefig("bands.png", dpi=100)

figure, axes = plt.subplots(2, 3, figsize=(12, 7.6), layout="constrained")
X[0], y[0] = (8, 0.2), 2
compare("A far, correctly labelled row", X, y, axes[:, 0], xlim=(-0.05, 1.05))
for ax in axes[:, 0]:
    ax.annotate("(8, 0.2)", (1.05, 0.2), (0.78, 0.2), va="center", arrowprops={"arrowstyle": "->"})

rng = np.random.default_rng(0)
y = np.repeat([0, 1], [380, 20])
X = rng.uniform(size=(400, 2)) * np.where(y[:, None], [0.2, 1], [1, 1]) + np.outer(y, [1.02, 0])
compare("Unbalanced classes", X, y, axes[:, 1])

y = np.repeat([0, 1, 2], 60)
X = 0.55 * rng.standard_normal((180, 2)) + 3 * y[:, None]
compare("A masked middle class", X, y, axes[:, 2])
add_legend(figure, axes[0, 2])
figure.savefig("least_squares_failures.png", dpi=100)
