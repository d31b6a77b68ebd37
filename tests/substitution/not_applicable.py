"""scikit-learn's tests that cannot hold for the drop-in classes, by reason."""

NOT_APPLICABLE = {
    "It tests one of scikit-learn's solvers, or that solver's messages.": """
        test_liblinear_dual_random_state test_liblinear_with_large_values
        test_newton_cholesky_fallback_to_lbfgs test_logistic_regression_callback_support
        test_logistic_regression_callback_support_warning
    """,
    "It needs a small max_iter to cut the fit short.": """
        test_max_iter test_zero_max_iter test_warm_start
    """,
    "It tests warnings about penalty= and n_jobs=, which we take without one.": """
        test_l1_ratio_non_elasticnet test_logisticregression_warns_with_n_jobs
        test_lr_penalty_l1ratio_incompatible test_penalty_none
    """,
    "It expects the digits at which lbfgs stops, 6e-5 from the optimum.": """
        test_multiclass_multioutput_estimator_predict_proba
    """,
    "It wants two fits of 480 parameters to agree to 1e-7; at that size we promise 1e-3.": """
        test_search_cv_sample_weight_equivalence
    """,
    "It expects no warning on separated data, where we give SeparationWarning.": """
        test_c_inf_no_warning
    """,
}
