"""Rows of data: blocks, the sources that sum over them, and the threads they use."""
