"""A better first step than Newton's: towards linear discriminant analysis.

From the class frequencies, Newton's step is a least-squares fit. It is too short where the classes
lie far apart, and far too long for a rare class. For Gaussian classes the discriminant is the exact
optimum, and it follows from that step with no further pass over the rows.
"""

import numpy as np

from .._typing import Array

# Real classes are not Gaussian, so only this share of the variance between them is discounted.
TRUST = 0.6


def discriminant_step(newton: Array, gradient: Array, class_totals: Array) -> Array:
    """From Newton's step at the null model, whose last column is the intercept's."""
    total = class_totals.sum()
    shares = class_totals / total
    if len(newton) == 1:
        explained = min(-float(np.vdot(gradient, newton)) / total, 1.0)
        stretch = 1 / (1 - TRUST * explained)
        step = stretch * newton
        step[0, -1] -= stretch * explained * (1 / shares[1] - 1 / shares[0]) / 2
        return step
    newton = newton - shares @ newton
    mean_scores = gradient @ newton.T / -class_totals[:, np.newaxis]
    stretches = np.linalg.inv(np.eye(len(shares)) - TRUST * mean_scores * shares)
    step = stretches @ newton
    step[:, -1] -= np.einsum("kl,lk->k", stretches, mean_scores) / 2
    return step - step.mean(axis=0)
