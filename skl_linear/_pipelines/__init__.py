"""From a pipeline's input columns to the features that its classifier sees."""
