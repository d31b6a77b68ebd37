"""The step under an L1 penalty or bounds: the minimum of the quadratic model, by an active set."""

import math
from contextlib import suppress

import numpy as np

from .._floats import TINY
from .._model.objective import Point
from .._model.penalty import Face, Penalty
from .._typing import Array
from .memory import Memory
from .preconditioners.base import Restrictable

# The linear solves that one step may take; fewer on a crude model.
MAX_SOLVES, FEW_SOLVES = 20, 4
# Freeing more parameters stops once it adds under this share to the gain so far.
ENOUGH = 0.05
# A step that leaves its box is tried at these powers of the length at which it first does.
POWERS = np.array([0.0, 0.15, 0.35, 0.65, 1.0]).reshape(-1, 1, 1)


class QuadraticModel:
    """The Hessian as L-BFGS sees it: ``scale * base``, corrected by the remembered pairs.

    It is kept in the compact form of Byrd, Nocedal and Schnabel, ``base - W.T @ inv(M) @ W``,
    which can be solved exactly on any set of free parameters.
    """

    def __init__(self, base: Restrictable, scale: float, memory: Memory) -> None:
        self.base, self.scale, self.W = base, scale, None
        self.inverse_diagonal = 1 / (base.diagonal + (base.diagonal < TINY))
        if memory.order:
            steps, changes = memory.steps[memory.order], memory.changes[memory.order]
            images = scale * base.times(steps.reshape(-1, *base.diagonal.shape))
            images = images.reshape(steps.shape)
            # Steps shrink by orders of magnitude; equal sizes keep M well conditioned.
            sizes = np.sqrt(np.einsum("sp,sp->s", steps, changes))[:, np.newaxis]
            steps /= sizes
            self.W = np.concatenate((images / sizes, changes / sizes))
            count, products = len(steps), steps @ self.W.T
            self.M = -np.eye(2 * count)
            self.M[:count, :count] = products[:, :count] * (1 + 1e-10 * np.eye(count))
            self.M[:count, count:] = np.tril(products[:, count:], -1)
            self.M[count:, :count] = self.M[:count, count:].T
            self.inverse_M = np.linalg.inv(self.M)

    def times(self, vectors: Array) -> Array:
        images = self.scale * self.base.times(vectors)
        if self.W is not None:
            shares = vectors.reshape(len(vectors), -1) @ self.W.T @ self.inverse_M
            images -= (shares @ self.W).reshape(images.shape)
        return images

    def solve(self, vector: Array, free: Array) -> Array:
        if self.W is None:
            return self.base.solve_within(vector[np.newaxis], free)[0] / self.scale
        stacked = np.concatenate((vector.reshape(1, -1), self.W)).reshape(-1, *vector.shape)
        solved = self.base.solve_within(stacked, free).reshape(len(stacked), -1) / self.scale
        products = solved @ self.W.T
        shares = np.linalg.solve(self.M - products[1:], products[0])
        return (solved[0] + shares @ solved[1:]).reshape(vector.shape)


def bounded_step(
    base: Restrictable, scale: float, memory: Memory, penalty: Penalty, point: Point
) -> tuple[Array, float]:
    """The step, and the gain that the model predicts, including any that it leaves undone."""
    face = penalty.face(point.params, point.gradient)
    if memory.order and memory.stays_within(face.free):
        # Once no parameter is freed or held any more, the problem is smooth in the free ones.
        def precondition(vector: Array) -> Array:
            return base.solve_within(vector[np.newaxis], face.free)[0]

        step = memory.descend(face.slope, precondition, scale)
        if face.holds(point.params + step):
            return step, -0.5 * float(np.vdot(face.slope, step))
    with suppress(np.linalg.LinAlgError):
        step, gain = _by_active_set(QuadraticModel(base, scale, memory), penalty, point, face)
        if math.isfinite(gain) and (step.any() or not memory.order):
            return step, gain
    memory.clear()  # Its steps have become dependent, or its model has no way down.
    return _by_active_set(QuadraticModel(base, 1.0, memory), penalty, point, face)


def _by_active_set(
    model: QuadraticModel, penalty: Penalty, point: Point, face: Face
) -> tuple[Array, float]:
    params, gradient, gain = point.params, point.gradient, 0.0
    free, slope, is_whole = face.free, face.slope, False
    for _ in range(MAX_SOLVES if model.base.is_whole else FEW_SOLVES):
        direction = -model.solve(slope, free)
        reached, change, decrease, is_whole = _advance(model, face, params, slope, direction)
        params, gradient, gain = reached, gradient + change, gain + decrease
        if not is_whole:
            # Those that ran into the box stay there while the others adjust.
            stuck = np.where(direction < 0, params <= face.low, params >= face.high)
            free, slope = free & ~stuck, slope + change
            continue
        face = penalty.face(params, gradient)
        if not (face.free & ~free).any() or _undone(face, model) < ENOUGH * gain:
            break
        free, slope = face.free, face.slope
    face = face if is_whole else penalty.face(params, gradient)
    return params - point.params, gain + _undone(face, model)


def _advance(
    model: QuadraticModel, face: Face, params: Array, slope: Array, direction: Array
) -> tuple[Array, Array, float, bool]:
    """The best point along the direction, bent by the box: it, the gradient's change, the gain."""
    points = (params + direction)[np.newaxis]
    is_whole = face.holds(points)
    if not is_whole:
        lengths = (np.where(direction < 0, face.low, face.high) - params) / direction
        first = np.minimum.reduce(lengths, None, where=lengths > 0, initial=0.3)
        points = params + (first * (1 + 1e-12)) ** POWERS * direction
        np.minimum(np.maximum(points, face.low, out=points), face.high, out=points)
    moves = points - params
    changes = model.times(moves)
    rises = np.add.reduce(moves * (slope + 0.5 * changes), (1, 2))
    best = rises.argmin()
    if not rises[best] < 0:
        return params, np.zeros_like(params), 0.0, is_whole
    return points[best], changes[best], -float(rises[best]), is_whole


def _undone(face: Face, model: QuadraticModel) -> float:
    return 0.5 * float(np.vdot(face.slope, face.slope * model.inverse_diagonal))
