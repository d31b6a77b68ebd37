"""Checking what users pass in, with errors that say what was wrong, where, and what to do."""
