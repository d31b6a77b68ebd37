"""A pytest plugin that swaps the classes, and counts only the tests that really fit one of ours."""

import inspect
import re

import pytest
import sklearn.linear_model
from sklearn.linear_model import _logistic, _ridge
from sklearn.utils import all_estimators

from skl_linear import drop_in
from skl_linear._base import LinearClassifier

from .not_applicable import NOT_APPLICABLE

all_estimators()  # Import everything first, so that scikit-learn's own code keeps its classes.
for module, name in (_logistic, "LogisticRegression"), (_ridge, "RidgeClassifier"):
    setattr(module, name, getattr(drop_in, name))
    setattr(sklearn.linear_model, name, getattr(drop_in, name))

fits, set_fitted = [], LinearClassifier._set_fitted
LinearClassifier._set_fitted = lambda *given, **state: fits.append(1) or set_fitted(*given, **state)

MENTIONS = re.compile(r"\b(LogisticRegression|RidgeClassifier)\b|fitted_clf")
# We have no solver to pick, so one run of a test that loops over solvers is enough.
SOLVERS = {"lbfgs", "auto", "svd"}


def is_relevant(item):
    params = getattr(getattr(item, "callspec", None), "params", {})
    text = inspect.getsource(item.function) + repr(params)
    # LogisticRegressionCV is a subclass of the original, and calls on its private parts.
    mentioned = MENTIONS.search(text) and "LogisticRegressionCV" not in text
    return mentioned and params.get("solver", "auto") in SOLVERS


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items[:] = filter(is_relevant, items)
    reasons = {name: reason for reason, names in NOT_APPLICABLE.items() for name in names.split()}
    for item in items:
        if item.originalname in reasons:
            item.add_marker(pytest.mark.xfail(reason=reasons[item.originalname], run=False))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    fits.clear()
    yield
    if not fits:
        pytest.skip("fits none of our classes in this process")
