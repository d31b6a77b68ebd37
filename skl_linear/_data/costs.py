"""Rough costs of the basic operations, in nanoseconds of one core.

Methods are chosen from ratios of these, never from a clock, so the same input always gives the
same model. Each was fitted to OpenBLAS and SciPy timings; a factor of two hardly matters.
"""

# The interpreter's share of one solver iteration.
ITERATION = 40_000.0
# The same under an L1 penalty or bounds.
BOUNDED_ITERATION = 4 * ITERATION


def products(n_entries: float, n_scores: int, is_sparse: bool) -> float:
    """``X @ W`` and ``X.T @ R`` together."""
    if is_sparse:
        return n_entries * (1.2 if n_scores == 1 else 2.0 + 0.35 * n_scores)
    return n_entries * (0.25 if n_scores == 1 else 0.5 + 0.035 * n_scores)


def softmax(n_rows: float, n_scores: int) -> float:
    return n_rows * (4.0 + 2.5 * n_scores)


def dense_gram(width: float) -> float:
    """One row's share of a weighted Gram matrix."""
    return width * (0.8 + 0.01 * width)


def single_saving(pass_cost: float) -> float:
    """What float32 takes off a pass, less the conversions that it adds."""
    return max(0.4 * pass_cost - 0.15 * ITERATION, 0.0)


def conversion(n_entries: float) -> float:
    return 0.2 * n_entries


def single_copy(n_entries: float) -> float:
    return ITERATION / 2 + conversion(n_entries)


def sparse_gram(entries_per_row: float) -> float:
    return 5.0 + entries_per_row * (10.0 + 3.0 * entries_per_row)


def cholesky(size: float) -> float:
    return size**2 * (3.0 + 0.0036 * size)


def another_matrix(size: float) -> float:
    """Handling one more matrix: the interpreter's share, and adding up each block's part of it."""
    return 2 * ITERATION + 6.0 * size**2


def assembling(size: float) -> float:
    """Putting a matrix together from its blocks, which is far slower once it outgrows the cache."""
    return size**2 * (5.0 if size < 2_000 else 50.0)


def triangular_solves(size: float) -> float:
    """One solve with a Cholesky factor."""
    return 2_000.0 + 0.15 * size**2
