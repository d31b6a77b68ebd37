"""How often each kind of 95% interval covers the truth, where its assumptions hold.

Run with ``python -m benchmarks.coverage``.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit, logit

from skl_linear import CEELogisticClassifier
from skl_linear.inference import boundary_interval, summarize

SAMPLES, ROWS = 1000, 400
INTERCEPT, SLOPE = -0.5, 1.0


def slope_interval(
    X: Any, y: Any, sample_weight: Any = None, firth: bool = False, **options: Any
) -> Any:
    model = CEELogisticClassifier(firth=firth).fit(X, y, sample_weight)
    return SLOPE, summarize(model, X, y, sample_weight, **options).conf_int[1]


def intervals(rng: np.random.Generator) -> Iterator[tuple[str, float, Any]]:
    """From one sample: each kind's name, the truth, and its limits."""
    X = rng.standard_normal((ROWS, 1))
    p = expit(INTERCEPT + SLOPE * X[:, 0])
    y = rng.random(ROWS) < p
    yield "Wald", *slope_interval(X, y)
    yield "profile", *slope_interval(X, y, intervals="profile")
    yield "robust", *slope_interval(X, y, covariance="robust")
    yield "Firth, on 40 rows", *slope_interval(X[:40], y[:40], firth=True)

    shared = rng.random(ROWS // 4).repeat(4) < p  # One draw decides all the rows of a cluster.
    yield "clustered, in fours", *slope_interval(X, shared, groups=np.arange(ROWS) // 4)
    rates = np.where(y, 1.0, 0.4)
    kept = rng.random(ROWS) < rates
    yield "sampling weights", *slope_interval(X[kept], y[kept], 1 / rates[kept], weights="sampling")
    events = rng.binomial(20, rng.beta(5 * p, 5 * (1 - p)))
    yield (
        "quasi-binomial",
        *slope_interval(X, np.column_stack((20 - events, events)), covariance="quasi"),
    )

    model = CEELogisticClassifier().fit(X, y)
    summary = summarize(model, X, y)
    row, effects = summary.predict_interval([[1.0]]), summary.marginal_effects(X)
    yield "prediction", expit(INTERCEPT + SLOPE), (row.low[0, 1], row.high[0, 1])
    yield "marginal effect", SLOPE * np.mean(p * (1 - p)), (effects.low[0], effects.high[0])
    for method in "fieller", "delta", "profile":
        _, *limits = boundary_interval(model, X, y, method=method, probability=0.6)
        yield f"boundary, {method}", (logit(0.6) - INTERCEPT) / SLOPE, limits


def main() -> None:
    rng, covered = np.random.default_rng(0), defaultdict(list)
    for _ in range(SAMPLES):
        for name, truth, (low, high) in intervals(rng):
            covered[name].append(low <= truth <= high)
    print("| interval | covers |\n| --- | ---: |")
    for name, found in covered.items():
        print(f"| {name} | {np.mean(found):.1%} |")


if __name__ == "__main__":
    main()
