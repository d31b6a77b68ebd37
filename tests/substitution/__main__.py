import os
import sys

import pytest

MODULES = """
    tests.test_calibration tests.test_pipeline tests.test_multiclass tests.test_multioutput
    ensemble.tests.test_voting ensemble.tests.test_stacking ensemble.tests.test_bagging
    model_selection.tests.test_classification_threshold model_selection.tests.test_search
    model_selection.tests.test_validation feature_selection.tests.test_rfe
    feature_selection.tests.test_from_model inspection.tests.test_partial_dependence
    inspection.tests.test_permutation_importance
    inspection._plot.tests.test_boundary_decision_display
    linear_model.tests.test_logistic linear_model.tests.test_ridge
"""

os.environ |= {"OPENBLAS_NUM_THREADS": "1", "MPLBACKEND": "Agg"}
options = ["-c", os.devnull, "-p", "no:cacheprovider", "-p", "tests.substitution.plugin", "-q"]
modules = [f"sklearn.{module}" for module in MODULES.split()]
sys.exit(
    pytest.main(
        [
            *options,
            "--disable-warnings",
            "--import-mode=importlib",
            *sys.argv[1:],
            "--pyargs",
            *modules,
        ]
    )
)
