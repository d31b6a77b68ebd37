"""The jobs that are timed. Each maps the names of its workloads to a function that gives a row."""

from collections.abc import Callable

from ..measure import Row
from . import drawing, fits, inference, large, scaling, searches

JOBS: dict[str, dict[str, Callable[[], Row]]] = {
    **fits.JOBS,
    **scaling.JOBS,
    **drawing.JOBS,
    **searches.JOBS,
    **inference.JOBS,
    **large.JOBS,
}
