"""scikit-learn's own tests, with our classes in place of its: ``python -m tests.substitution``."""
