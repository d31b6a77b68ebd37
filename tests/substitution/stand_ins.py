"""Our estimators under scikit-learn's names, accepting and ignoring its solver options."""

import numpy as np

from skl_linear import CEELogisticClassifier, LeastSquaresOneOfKClassifier

fits = []


class LogisticRegression(CEELogisticClassifier):
    firth = False
    penalty = None  # Shadows our read-only property, so that it can be a parameter.

    def __init__(
        self, penalty="deprecated", *, C=1.0, l1_ratio=0.0, dual=False, tol=1e-4,
        fit_intercept=True, intercept_scaling=1, class_weight=None, random_state=None,
        solver="lbfgs", max_iter=100, verbose=0, warm_start=False, n_jobs=None,
    ):  # fmt: skip
        given = dict(locals())
        vars(self).update({name: value for name, value in given.items() if name != "self"})

    def fit(self, X, y, sample_weight=None):
        fits.append(self)
        ours = CEELogisticClassifier(
            np.inf if self.penalty is None else self.C,
            l1_ratio={"l1": 1.0, "l2": 0.0}.get(self.penalty, self.l1_ratio or 0.0),
            fit_intercept=self.fit_intercept,
            class_weight=self.class_weight,
            tol=min(self.tol, 1e-6),
            max_iter=self.max_iter,
            warm_start=self.warm_start,
        )
        return adopt(self, ours, X, y, sample_weight)


class RidgeClassifier(LeastSquaresOneOfKClassifier):
    def __init__(
        self, alpha=1.0, *, fit_intercept=True, copy_X=True, max_iter=None, tol=1e-4,
        class_weight=None, solver="auto", positive=False, random_state=None,
    ):  # fmt: skip
        given = dict(locals())
        vars(self).update({name: value for name, value in given.items() if name != "self"})

    def fit(self, X, y, sample_weight=None):
        fits.append(self)
        return super().fit(X, y, sample_weight)


def adopt(stand_in, ours, *data):
    """Fit our estimator from the stand-in's fitted state, and hand the new state back."""
    earlier = {name: value for name, value in vars(stand_in).items() if name.endswith("_")}
    vars(ours).update(earlier)
    fitted = {name: value for name, value in vars(ours.fit(*data)).items() if name.endswith("_")}
    for name in earlier:
        delattr(stand_in, name)
    vars(stand_in).update(fitted)
    return stand_in
