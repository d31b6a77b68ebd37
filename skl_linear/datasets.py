"""Two small problems whose answers are known, for teaching and for tests."""

import numpy as np

from ._typing import Array

__all__ = ["make_diagonal_bands", "make_two_class_weights"]


def make_two_class_weights(n_samples: int = 30, *, random_state: int = 0) -> tuple[Array, Array]:
    """Make body weights for two equally likely, overlapping classes.

    Weights are uniform on 0.4 to 1.2 in class 0, and on 0.8 to 2.4 in class 1.

    Parameters
    ----------
    n_samples : int, default=30
        The number of rows.
    random_state : int, default=0
        The seed. The defaults give the worked example.

    Returns
    -------
    X : ndarray of shape (n_samples, 1)
        The body weights.
    y : ndarray of shape (n_samples,)
        The classes, 0 or 1.

    Examples
    --------
    >>> X, y = make_two_class_weights()
    >>> X.shape, y[:5].tolist()
    ((30, 1), [1, 1, 0, 0, 1])
    """
    coin, position = np.random.RandomState(random_state).rand(n_samples, 2).T
    y = (coin >= 0.5).astype(int)
    return np.where(y, 0.8 + 1.6 * position, 0.4 + 0.8 * position)[:, np.newaxis], y


def make_diagonal_bands(n_samples: int = 40, *, random_state: int = 0) -> tuple[Array, Array]:
    """Make points in the unit square, classed by three diagonal bands.

    The class is 0 above ``y = x + 0.3``, 1 above ``y = x - 0.3``, and 2 below.

    Parameters
    ----------
    n_samples : int, default=40
        The number of rows.
    random_state : int, default=0
        The seed. The defaults give the worked example.

    Returns
    -------
    X : ndarray of shape (n_samples, 2)
        The points.
    y : ndarray of shape (n_samples,)
        The classes, 0, 1 or 2.

    Examples
    --------
    >>> X, y = make_diagonal_bands()
    >>> np.bincount(y).tolist()
    [7, 15, 18]
    """
    across, up = np.random.RandomState(random_state).rand(2, n_samples)
    y = np.select([up > across + 0.3, up > across - 0.3], [0, 1], 2)
    return np.column_stack((across, up)), y
