"""Least squares on one-of-K targets, and the temperature that turns scores into probabilities."""
