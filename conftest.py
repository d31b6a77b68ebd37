import os

# scikit-learn skips one of its checks without this, and SciPy reads it on import.
os.environ["SCIPY_ARRAY_API"] = "1"
os.environ["MPLBACKEND"] = "Agg"
