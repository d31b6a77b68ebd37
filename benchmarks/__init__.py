"""Speed, accuracy and memory beside the best peers. Run ``python -m benchmarks --help``."""
