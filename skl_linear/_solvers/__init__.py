"""Solvers. They see a source, never X, and return a status instead of warning."""
