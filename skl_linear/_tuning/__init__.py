"""What the cross-validated estimators share: folds, scorers and default grids."""
