"""Type aliases used throughout the package."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# A NumPy array or a SciPy sparse matrix; as user input, also a data frame or a nested list.
Matrix: TypeAlias = Any
