"""Slow, plain solutions in extended precision. They share no code with the package."""

import numpy as np
from scipy import linalg, optimize, sparse


def dense(X):
    return X.toarray() if sparse.issparse(X) else np.asarray(X)


def softmax(scores):
    terms = np.exp(scores - scores.max(axis=1, keepdims=True))
    return terms / terms.sum(axis=1, keepdims=True)


def standardise(X, weights):
    X = dense(X).astype(np.longdouble)
    centre = X[0] + weights @ (X - X[0]) / weights.sum()
    scale = np.sqrt(weights @ (X - centre) ** 2 / weights.sum())
    scale[scale == 0] = 1
    return np.column_stack((np.ones(len(X)), (X - centre) / scale)), centre, scale


def unstandardise(params, centre, scale):
    coef = params[:, 1:] / scale
    return np.column_stack((params[:, 0] - coef @ centre, coef)).astype(float)


def logistic(X, y, weights=None, C=np.inf, factors=1.0):
    """Parameters (intercept first) and probabilities, by damped Newton steps."""
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, float)
    design, centre, scale = standardise(X, weights)
    targets = y[:, None] == np.unique(y)
    free = slice(1 if targets.shape[1] == 2 else 0, None)
    ridge = np.append(0, factors / (C * scale**2))
    params = np.zeros((targets.shape[1], design.shape[1]), np.longdouble)

    def objective(params):
        own = softmax(design @ params.T)[targets]
        return -weights @ np.log(np.maximum(own, 1e-300)) + np.sum(ridge * params**2) / 2

    plain = design.astype(float)
    for _ in range(200):
        shares = softmax(design @ params.T)
        gradient = (((shares - targets) * weights[:, None]).T @ design + ridge * params)[free]
        p = shares[:, free].astype(float).T
        hessian = np.block([
            [(plain.T * (weights * p[k] * ((k == j) - p[j]))) @ plain for j in range(len(p))]
            for k in range(len(p))
        ]) + np.diag(np.tile(ridge.astype(float), len(p)))  # fmt: skip
        unit = np.sqrt(hessian.diagonal()) + (hessian.diagonal() == 0)
        step = linalg.pinvh(hessian / unit / unit[:, None], rtol=1e-13)
        step = (step @ (gradient.ravel() / unit) / unit).reshape(gradient.shape)
        step = step if len(step) == 1 else step - step.mean(axis=0)
        trial, value = params.copy(), objective(params)
        for length in 0.5 ** np.arange(50):
            trial[free] = params[free] - length * step
            if objective(trial) <= value * (1 + 1e-15):
                break
        params = trial
        if np.abs(design @ step.T).max() < 1e-11 * (1 + np.abs(design @ params.T).max()):
            break
    return unstandardise(params[free], centre, scale), softmax(design @ params.T).astype(float)


def least_squares(X, y, weights=None, alpha=0.0):
    """Parameters (intercept first) and scores, by SVD with refinement."""
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, float)
    design, centre, scale = standardise(X, weights)
    targets = 1.0 * (y[:, None] == np.unique(y))
    targets = targets[:, 1:] - targets[:, :1] if targets.shape[1] == 2 else targets
    roots = np.sqrt(weights)[:, None]
    system = np.vstack((design * roots, np.diag(np.append(0, np.sqrt(alpha) / scale))))
    right = np.vstack((targets * roots, np.zeros((design.shape[1], targets.shape[1]))))
    norms = np.sqrt(np.sum(system**2, axis=0))
    norms[norms == 0] = 1
    inverse = np.linalg.pinv((system / norms).astype(float), 1e-13) / norms[:, None]
    params = np.zeros((design.shape[1], targets.shape[1]), np.longdouble)
    for _ in range(3):
        params += inverse @ (right - system @ params)
    return unstandardise(params.T, centre, scale), (design @ params).astype(float).squeeze()


def separation(X, y):
    """None, "quasi" or "complete", by linear programming on the leads of each row's own class."""
    design = np.column_stack((np.ones(len(y)), X))
    classes = np.eye(y.max() + 1)
    leads = np.array([
        np.kron(classes[own] - classes[other], row)
        for row, own in zip(design, y, strict=True)
        for other in range(len(classes))
        if other != own
    ])  # fmt: skip
    count, width = leads.shape
    # Count the leads that can be made positive while none is negative.
    found = optimize.linprog(
        np.append(np.zeros(width), -np.ones(count)),
        A_ub=np.hstack((-leads, np.eye(count))),
        b_ub=np.zeros(count),
        bounds=[(None, None)] * width + [(0, 1)] * count,
    )
    return None if -found.fun < 0.5 else "complete" if -found.fun > count - 0.5 else "quasi"
