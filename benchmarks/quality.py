"""Held-out log-loss and accuracy of the automatic penalty and the defaults, on real data.

Run with ``python -m benchmarks.quality``. A ratio under 1 is in our favour.
"""

import warnings
from statistics import fmean, geometric_mean
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skl_linear import CEELogisticClassifier, CEELogisticClassifierCV, LeastSquaresOneOfKClassifier

from .tables import TABLES, split

# Smaller data are split several times, and their results averaged.
SPLITS, SMALL_VALUES = 3, 50_000
# Above this many columns the CV class's weakest penalties take minutes, so its grid ends sooner.
WIDE, SHORT_GRID = 700, np.logspace(-5, -0.5, 10)
PLACEHOLDER = 999_999_999
ROWS_PER_COLUMN = 0.5, 1, 2, 3, 6, 20


def scaled(model: Any, X: Any) -> Any:
    return make_pipeline(StandardScaler(with_mean=not sparse.issparse(X)), model)


def losses(X: Any, y: Any, new_X: Any, new_y: Any) -> list[float]:
    """Of "auto", the CV class, our default, scikit-learn's, and "auto" with a placeholder."""
    auto = CEELogisticClassifier("auto").fit(X, y)
    tuned = CEELogisticClassifierCV(SHORT_GRID if sparse.issparse(X) or X.shape[1] > WIDE else 10)
    others = scaled(tuned, X), CEELogisticClassifier(), scaled(LogisticRegression(), X)
    models = [auto, *(model.fit(X, y) for model in others)]
    spoilt = X.astype(float)
    if sparse.issparse(X):
        spoilt.data[0] = PLACEHOLDER
    else:
        spoilt[0, np.random.default_rng(len(y)).integers(X.shape[1])] = PLACEHOLDER
    models.append(CEELogisticClassifier("auto").fit(spoilt, y))
    return [log_loss(new_y, model.predict_proba(new_X), labels=auto.classes_) for model in models]


def accuracy_gain(data: Any, rows_per_column: float) -> float | None:
    """Default least squares less ``RidgeClassifier()``, in points, if there are rows enough."""
    count = int(rows_per_column * data.X.shape[1])
    if not 10 <= count <= min(2 * len(data.y) // 3, 3000):
        return None
    X, y, *new = split(data, count)
    if len(set(y)) < 2:
        return None
    ours, theirs = (
        model.fit(X, y).score(*new) for model in (LeastSquaresOneOfKClassifier(), RidgeClassifier())
    )
    return 100 * (ours - theirs)


def main() -> None:
    warnings.simplefilter("ignore")
    names = '"auto" / CV class', "default / scaler and `LogisticRegression()`", "placeholder / none"
    ratios, gains = {}, {ratio: [] for ratio in ROWS_PER_COLUMN}
    print(f'| data | rows fitted | columns | "auto" | {" | ".join(names)} |')
    print("| --- |" + " ---: |" * 6)
    for name, (load, most) in TABLES.items():
        data = load()
        parts = [
            split(data, most, seed) for seed in range(SPLITS if data.X.size < SMALL_VALUES else 1)
        ]
        auto, tuned, default, theirs, spoilt = np.mean([losses(*part) for part in parts], axis=0)
        ratios[name] = auto / tuned, default / theirs, spoilt / auto
        cells = *parts[0][0].shape, f"{auto:.4f}", *(f"{ratio:.3f}" for ratio in ratios[name])
        print(f"| {name} | {' | '.join(map(str, cells))} |", flush=True)
        for ratio, found in gains.items():
            found += [gain for gain in [accuracy_gain(data, ratio)] if gain is not None]
    print(f"\n| held-out log-loss, {len(ratios)} data sets | geometric mean | worst | at |")
    print("| --- | ---: | ---: | --- |")
    for column, title in enumerate(names):
        worst = max(ratios, key=lambda name: ratios[name][column])
        mean = geometric_mean(row[column] for row in ratios.values())
        print(f"| {title} | {mean:.3f} | {ratios[worst][column]:.2f} | {worst} |")
    print(
        "\n| rows a column | data sets | default least squares less `RidgeClassifier()`, points |"
    )
    print("| ---: | ---: | ---: |")
    for ratio, found in gains.items():
        print(f"| {ratio:g} | {len(found)} | {fmean(found):+.1f} |")


if __name__ == "__main__":
    main()
