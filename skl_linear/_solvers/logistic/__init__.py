"""Logistic regression: the optimum where there is one, and a defined model where there is none."""
