"""The jobs that are timed. Each maps the names of its workloads to a function that gives a row."""

from collections.abc import Callable

from ..measure import Row
from . import auto, calls, drawing, fits, inference, large, pipelines, scaling, searches

JOBS: dict[str, dict[str, Callable[[], Row]]] = {
    job: workloads
    for module in (fits, auto, calls, searches, inference, drawing, pipelines, large, scaling)
    for job, workloads in module.JOBS.items()
}
