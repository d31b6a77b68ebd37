import os
import sys

import pytest

# scikit-learn skips one of its checks without this, and SciPy reads it on import.
os.environ["SCIPY_ARRAY_API"] = "1"
# Test workers already fill the cores. Tests of threading raise the limit themselves.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["MPLBACKEND"] = "Agg"


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")
