"""Other libraries' solvers, each set to our objective."""

import os
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from .problem import Problem

MAX_ITER = 20_000


def scikit_learn(problem: Problem, tol: float, solver: str, **options: Any) -> Any:
    model = LogisticRegression(
        C=problem.C, l1_ratio=problem.l1_ratio, solver=solver, tol=tol, max_iter=MAX_ITER
    )
    return model.set_params(random_state=0, **options).fit(*problem.data)


def intelex(problem: Problem, tol: float, solver: str) -> Any:
    from sklearnex.linear_model import LogisticRegression

    model = LogisticRegression(C=problem.C, solver=solver, tol=tol, max_iter=MAX_ITER)
    return model.fit(*problem.data)


def glum(problem: Problem, tol: float) -> Any:
    from glum import GeneralizedLinearRegressor

    X, y, weights = problem.data
    total = len(y) if weights is None else weights.sum()
    model = GeneralizedLinearRegressor(
        family="binomial",
        alpha=1 / (problem.C * total),
        l1_ratio=problem.l1_ratio,
        gradient_tol=tol,
    )
    return model.fit(X, y, sample_weight=weights)


def skglm(problem: Problem, tol: float) -> Any:
    from skglm import SparseLogisticRegression

    X, y, _ = problem.data
    alpha = 1 / (problem.C * len(y))
    model = SparseLogisticRegression(alpha, l1_ratio=problem.l1_ratio, tol=tol, max_iter=200)
    return model.fit(X, y)


def adelie(problem: Problem, tol: float) -> Any:
    # Otherwise its import binds this process, and so every later contender, to one core.
    os.environ["OMP_PROC_BIND"] = "FALSE"
    import adelie as ad

    X, y, _ = problem.data
    X = ad.matrix.sparse(sparse.csc_matrix(X)) if sparse.issparse(X) else np.asfortranarray(X)
    state = ad.grpnet(
        X,
        ad.glm.binomial(y.astype(float)),
        alpha=problem.l1_ratio,
        lmda_path=np.array([1 / (problem.C * len(y))]),
        tol=tol**2,
        irls_tol=tol,
        early_exit=False,
        progress_bar=False,
    )
    return SimpleNamespace(coef_=state.betas.toarray(), intercept_=state.intercepts)


def statsmodels(problem: Problem, tol: float) -> Any:
    import statsmodels.api as sm

    X, y, _ = problem.data
    model = (sm.Logit if y.max() == 1 else sm.MNLogit)(y, sm.add_constant(X), check_rank=False)
    params = np.atleast_2d(model.fit(disp=0, tol=tol, skip_hessian=True).params.T)
    params = params if y.max() == 1 else np.vstack((np.zeros(params.shape[1]), params))
    return SimpleNamespace(coef_=params[:, 1:], intercept_=params[:, 0])


# liblinear penalises the intercept; scaling its column makes that negligible, at some cost.
PEERS: dict[str, Callable[[Problem, float], Any]] = {
    "newton-cholesky": partial(scikit_learn, solver="newton-cholesky"),
    "intelex lbfgs": partial(intelex, solver="lbfgs"),
    "intelex newton-cg": partial(intelex, solver="newton-cg"),
    "newton-cg": partial(scikit_learn, solver="newton-cg"),
    "lbfgs": partial(scikit_learn, solver="lbfgs"),
    "liblinear": partial(scikit_learn, solver="liblinear"),
    "liblinear x10": partial(scikit_learn, solver="liblinear", intercept_scaling=10),
    "liblinear x100": partial(scikit_learn, solver="liblinear", intercept_scaling=100),
    "liblinear dual": partial(scikit_learn, solver="liblinear", dual=True),
    "liblinear dual x10": partial(
        scikit_learn, solver="liblinear", dual=True, intercept_scaling=10
    ),
    "glum": glum,
    "skglm": skglm,
    "adelie": adelie,
    "statsmodels": statsmodels,
    "saga": partial(scikit_learn, solver="saga"),
}


def applicable(problem: Problem) -> list[str]:
    """The peers that can solve this problem, likeliest first."""
    X, y, weights = problem.data
    binary, parameters = bool(y.max() == 1), X.shape[1] * (1 if y.max() == 1 else y.max() + 1)
    if problem.l1_ratio:
        liblinear = [name for name in PEERS if name.startswith("liblinear") and "dual" not in name]
        names = [*liblinear[::-1] * (problem.l1_ratio == 1), "adelie", "skglm"]
        names += ["glum"] * (X.shape[1] <= 10_000)  # It allocates a dense Hessian.
        return [*names * binary, "saga"]
    left_out = {"skglm", "adelie"}
    if not binary:
        left_out |= {"glum"}
    if not binary or problem.C == np.inf:
        left_out |= {name for name in PEERS if name.startswith("liblinear")}
    if problem.C < np.inf or weights is not None or sparse.issparse(X):
        left_out |= {"statsmodels"}
    if problem.C == np.inf:
        left_out |= {"intelex lbfgs", "intelex newton-cg"}
    if parameters > 2_000:  # A dense Hessian of this order loses by far.
        left_out |= {"newton-cholesky", "glum"}
    return [name for name in PEERS if name not in left_out]
