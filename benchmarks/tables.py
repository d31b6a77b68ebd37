"""Real tables with their columns as they come, from the packages that ship them."""

import zlib
from functools import partial
from typing import Any

import numpy as np

from .workloads import Data, fashion, keel, load, table

# A category with more levels than this is left out, and a target may have this many classes.
MOST_LEVELS, MOST_CLASSES = 60, 10
R_TABLES = """
AER/HMDA:deny AER/SwissLabor:participation AER/CreditCard:owner AER/HealthInsurance:insurance
AER/BankWages:job AER/CPS1985:occupation AER/Affairs:children AER/ResumeNames:call
ISLR/Default:default ISLR/OJ:Purchase ISLR/Caravan:Purchase ISLR/College:Private ISLR/Auto:origin
ISLR/Carseats:ShelveLoc ISLR/Hitters:Division MASS/Pima.te:type MASS/fgl:type MASS/crabs:sex
MASS/Boston:chas MASS/Cars93:Origin MASS/survey:Sex modeldata/credit_data:Status
modeldata/mlc_churn:churn modeldata/cells:class modeldata/hpc_data:class
modeldata/attrition:Attrition modeldata/lending_club:Class modeldata/ad_data:Class
modeldata/scat:Species modeldata/pd_speech:class modeldata/wa_churn:churn
modeldata/stackoverflow:Remote palmerpenguins/penguins:sex carData/Chile:vote carData/Mroz:lfp
carData/Arrests:released openintro/email:spam DAAG/spam7:yesno DAAG/ais:sport dslabs/olive:area
""".split()  # noqa: SIM905


def raw_table(name: str) -> Data | None:
    """``package/item:target``; without a target, one is drawn. Categories are one-hot."""
    import pandas as pd

    item, _, target = name.partition(":")
    frame, is_numeric = table(*item.split("/")), pd.api.types.is_numeric_dtype
    levels = frame.nunique()
    targets = [column for column in frame if 2 <= levels[column] <= MOST_CLASSES]
    if not (target or targets):
        return None
    target = target or targets[zlib.crc32(item.encode()) % len(targets)]
    frame = frame[frame[target].notna()]
    y = pd.factorize(frame.pop(target), sort=True)[0]
    frame = frame[[c for c in frame if is_numeric(frame[c]) or levels[c] <= MOST_LEVELS]]
    if frame.empty:
        return None
    X = pd.get_dummies(frame).astype(float).replace([np.inf, -np.inf], np.nan)
    return Data(np.ascontiguousarray(X.fillna(X.median()).fillna(0)), y)


def split(data: Data, most: int, seed: int = 0) -> tuple[Any, Any, Any, Any]:
    """Two thirds of the rows, or ``most``, to fit; and up to 10,000 others of the same classes."""
    order = np.random.default_rng(seed).permutation(len(data.y))
    count = min(2 * len(order) // 3, most)
    train, test = order[:count], order[count : count + 10_000]
    test = test[np.isin(data.y[test], data.y[train])]
    return data.X[train], data.y[train], data.X[test], data.y[test]


# Each has the most rows that are fitted.
TABLES: dict[str, tuple[Any, int]] = {
    **{name.split("/")[1].split(":")[0]: (partial(raw_table, name), 1500) for name in R_TABLES},
    **{name: (partial(load, name), 1500) for name in ("iris", "cancer", "digits", "tissue")},
    **{name: (partial(load, name), 10_000) for name in ("sylva", "diamonds", "tomatoes", "imdb")},
    "flights": (partial(load, "flights"), 100_000),
    "flights-sparse": (partial(load, "flights-sparse"), 20_000),
    "fars-sparse": (partial(keel, "fars", one_hot=True), 2000),
    "mnist5k": (partial(load, "mnist5k"), 3000),
    "fashion": (fashion, 1000),
}
