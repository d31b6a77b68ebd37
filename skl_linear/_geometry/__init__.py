"""The geometry and the wording behind `DecisionBoundary`."""
