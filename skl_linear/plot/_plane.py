"""The model's own plane: the two directions in which its scores vary most.

The differences between two or three classes' scores span at most two, so for them it is exact.
"""

import numpy as np
from scipy import sparse

from .._data.scoring import map_scores
from .._model.softmax import winners
from .._pipelines.inputs import Inputs
from .._pipelines.unwrap import dense_coef
from .._typing import Array, Matrix
from ..boundary import DecisionBoundary
from ._slices import View, scores_at
from ._style import shorten

# The features' spreads, and a second axis for two classes, are found from about so many rows.
SAMPLE_ROWS = 2000
POWER_STEPS = 20


def plane_view(inputs: Inputs) -> View:
    features, coef = inputs.all_features, dense_coef(inputs.model.classifier)
    scores, every = inputs.scores_of(features), inputs.n_rows // SAMPLE_ROWS + 1
    sample = features[::every].astype(np.float64)
    means = np.ravel(sample.mean(axis=0))
    squares = (
        np.ravel(sample.power(2).mean(axis=0)) - means**2
        if sparse.issparse(sample)
        else sample.var(axis=0)
    )
    spreads = np.sqrt(np.maximum(squares, 0.0))
    if len(coef) == 1:
        second = _widest_across(sample, means, spreads, scores[0, ::every])
        heights = map_scores(features, second[np.newaxis], np.transpose)[:, 0] - second @ means
        points, axes = np.column_stack((scores[0], heights)), np.array([coef[0], second])
        slopes, intercept = np.eye(1, 2), np.array([inputs.threshold])
    else:
        intercept = scores.mean(axis=1)
        moves = scores - intercept[:, np.newaxis]
        moves -= moves.mean(axis=0)
        slopes = np.linalg.eigh(moves @ moves.T)[1][:, :-3:-1]
        axes = slopes.T @ (coef - coef.mean(axis=0))
        signs = np.where(
            np.take_along_axis(axes, np.abs(axes * spreads).argmax(axis=1)[:, None], 1) < 0, -1, 1
        )
        slopes, axes = slopes * signs.T, axes * signs
        points = moves.T @ slopes
    names = [_name(axis * spreads, inputs.model.feature_names) for axis in axes]
    temperature = getattr(inputs.model.classifier, "temperature_", 1.0)
    boundary = DecisionBoundary(
        slopes, intercept, inputs.classes, names, temperature, inputs.threshold
    )
    if len(coef) <= 3:
        return View(boundary, points, "the model's own plane: exact for every row", None)
    under = winners(scores_at(boundary, points))
    share = np.floor(1000 * np.mean(under == winners(scores))) / 10
    return View(
        boundary, points, f"the model's best two directions: true for {share:g}% of the rows", under
    )


def _widest_across(sample: Matrix, means: Array, spreads: Array, scores: Array) -> Array:
    """The first principal component of the standardised features, less what the score explains."""
    scale = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 0)
    along = scores - scores.mean()
    along /= np.linalg.norm(along) or 1.0
    normal = (along @ sample) * scale
    normal /= np.linalg.norm(normal) or 1.0
    axis = np.random.default_rng(0).standard_normal(len(means))
    for _ in range(POWER_STEPS):
        heights = sample @ (axis * scale) - means @ (axis * scale)
        axis = (heights @ sample) * scale
        axis -= (axis @ normal) * normal
        axis /= np.linalg.norm(axis) or 1.0
    return axis * scale * np.sign(axis[np.abs(axis).argmax()])


def _name(parts: Array, names: list[str]) -> str:
    """The leading features, each with its sign."""
    order = np.argsort(-np.abs(parts), kind="stable")
    terms = [
        f"{'-' if parts[j] < 0 else '+'} {shorten(names[j].rpartition('__')[2], 24)}"
        for j in order[:2]
        if parts[j]
    ]
    return " ".join(terms).removeprefix("+ ") + " ..." * bool(np.count_nonzero(parts) > 2)
