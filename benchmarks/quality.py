"""Held-out log-loss and accuracy of the automatic penalty and the defaults, on real data.

Run with ``python -m benchmarks.quality``. A ratio under 1 is in our favour.
"""

import warnings
from statistics import geometric_mean
from typing import Any

import numpy as np
from scipy import sparse, stats
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skl_linear import CEELogisticClassifier, CEELogisticClassifierCV, LeastSquaresOneOfKClassifier

from .tables import TABLES, split

# A table is split as often as it fits in so many values, up to a limit, and the results averaged.
SPLIT_VALUES, MOST_SPLITS = 200_000, 10
PLACEHOLDER = 999_999_999
# With one, these need the whole Hessian of 7,850 parameters, and a fit takes minutes.
NO_PLACEHOLDER = "mnist5k", "fashion"
ROWS_PER_COLUMN = 0.5, 1, 2, 3, 6, 20


def scaled(model: Any, X: Any) -> Any:
    return make_pipeline(StandardScaler(with_mean=not sparse.issparse(X)), model)


def losses(X: Any, y: Any, new_X: Any, new_y: Any, seed: int | None) -> list[float]:
    """Of "auto", the CV class, our default and scikit-learn's. Then with a placeholder: of "auto",
    and of the penalty that it chose without one, which is what that row costs any exact fit.
    ``seed`` draws the placeholder's column.
    """
    auto = CEELogisticClassifier("auto").fit(X, y)
    tuned = CEELogisticClassifierCV()
    others = scaled(tuned, X), CEELogisticClassifier(), scaled(LogisticRegression(), X)
    models = [auto, *(model.fit(X, y) for model in others)]
    if seed is not None:
        spoilt = X.astype(float)
        rng = np.random.default_rng([len(y), seed])
        if sparse.issparse(X):
            spoilt.data[0] = PLACEHOLDER
        else:
            spoilt[0, rng.integers(X.shape[1])] = PLACEHOLDER
        same = CEELogisticClassifier(auto.C_, penalty_factor=auto.penalty_factor_)
        models += [CEELogisticClassifier("auto").fit(spoilt, y), same.fit(spoilt, y)]
    found = [log_loss(new_y, model.predict_proba(new_X), labels=auto.classes_) for model in models]
    return found + [np.nan] * 2 * (seed is None)


def accuracy_gains(data: Any, rows_per_column: float, seed: int) -> list[float] | None:
    """The default and "auto" less ``RidgeClassifier()``, in points, if there are rows enough."""
    count = int(rows_per_column * data.X.shape[1])
    if not 10 <= count <= min(2 * len(data.y) // 3, 3000):
        return None
    X, y, *new = split(data, count, seed)
    if len(set(y)) < 2:
        return None
    models = LeastSquaresOneOfKClassifier(), LeastSquaresOneOfKClassifier("auto"), RidgeClassifier()
    *ours, theirs = (model.fit(X, y).score(*new) for model in models)
    return [100 * (accuracy - theirs) for accuracy in ours]


def main() -> None:
    warnings.simplefilter("ignore")
    names = '"auto" / CV class', "default / scaler and `LogisticRegression()`", "placeholder / none"
    names += ("the same, at the penalty chosen with none",)
    ratios, gains = {}, {ratio: [] for ratio in ROWS_PER_COLUMN}
    print(f'| data | rows fitted | columns | "auto" | {" | ".join(names)} |')
    print("| --- |" + " ---: |" * 7)
    for name, (load, most) in TABLES.items():
        data = load()
        seeds = range(np.clip(SPLIT_VALUES // data.X.size, 1, MOST_SPLITS))
        parts = [split(data, most, seed) for seed in seeds]
        each = [losses(*parts[seed], None if name in NO_PLACEHOLDER else seed) for seed in seeds]
        auto, tuned, default, theirs, *spoilt = np.mean(each, axis=0)
        ratios[name] = auto / tuned, default / theirs, *(spoilt / auto)
        cells = *parts[0][0].shape, f"{auto:.4f}", *(f"{ratio:.3f}" for ratio in ratios[name])
        print(f"| {name} | {' | '.join(map(str, cells))} |", flush=True)
        for ratio, found in gains.items():
            each = [pair for seed in seeds if (pair := accuracy_gains(data, ratio, seed))]
            found += [np.mean(each, axis=0)] if each else []
    print(f"\n| held-out log-loss, {len(ratios)} data sets | geometric mean | worst | at |")
    print("| --- | ---: | ---: | --- |")
    for column, title in enumerate(names):
        known = {name: row[column] for name, row in ratios.items() if not np.isnan(row[column])}
        mean, worst = geometric_mean(known.values()), max(known, key=known.get)
        print(f"| {title} | {mean:.3f} | {known[worst]:.2f} | {worst} |")
    print('\n| rows a column | data sets | default | "auto" |\n| ---: | ---: | ---: | ---: |')
    for ratio, found in gains.items():
        pairs = zip(np.mean(found, axis=0), stats.sem(found), strict=True)
        cells = (f"{mean:+.1f} ± {error:.1f}" for mean, error in pairs)
        print(f"| {ratio:g} | {len(found)} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
