"""Support for ``sklearn.callback``, which scikit-learn has from 1.9."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import Any, NamedTuple, TypeVar, cast

from ._data.source import Source
from ._solvers.logistic.solution import Solution
from ._solvers.progress import Stopped, watched_by
from ._typing import Array
from ._validation.training import TrainingData

try:
    from sklearn.callback import CallbackSupportMixin, with_callbacks
except ImportError:

    class CallbackSupportMixin:  # type: ignore[no-redef]
        pass


Fit = TypeVar("Fit", bound=Callable[..., Any])
Found = TypeVar("Found")


class Task(NamedTuple):
    """A part of a fit that has begun, and the data that its callbacks are shown."""

    estimator: Any
    context: Any
    shown: dict[str, Any]

    def subtask(self, name: str, shown: dict[str, Any] | None = None, **options: Any) -> "Task":
        task = Task(self.estimator, self.context.subcontext(name, **options), shown or self.shown)
        task.context.call_on_fit_task_begin(estimator=self.estimator, **task.shown)
        return task

    def end(self, state: Any = None) -> bool:
        """Return whether to stop. ``state`` gives any fitted attributes so far."""
        with watched_by(None):  # A callback may itself fit a model.
            return self.context.call_on_fit_task_end(
                estimator=self.estimator, reconstruction_attributes=state, **self.shown
            )


def shown_data(X: Any, y: Any, sample_weight: Any) -> dict[str, Any]:
    metadata = None if sample_weight is None else {"sample_weight": sample_weight}
    return {"X": X, "y": y, "metadata": metadata}


_root: ContextVar[Task | None] = ContextVar("root", default=None)


def root_task(estimator: Any) -> Task | None:
    """The task of the running fit, if it has callbacks."""
    task = _root.get()
    return task if task is not None and task.estimator is estimator else None


def reports_progress(fit: Fit) -> Fit:
    """Make ``fit`` a task. Without callbacks, it is called as it is."""

    def as_task(estimator: Any, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Any:
        context = estimator._init_callback_context(max_subtasks=None)
        task = Task(estimator, context, shown_data(X, y, sample_weight))
        context.call_on_fit_task_begin(estimator=estimator, **task.shown)
        token = _root.set(task)
        try:
            fit(estimator, X, y, sample_weight, **params)
        finally:
            _root.reset(token)
        task.end({})
        return estimator

    @wraps(fit)
    def run(estimator: Any, *args: Any, **kwargs: Any) -> Any:
        method = with_callbacks(as_task) if hasattr(estimator, "_skl_callbacks") else fit
        return method(estimator, *args, **kwargs)

    return cast(Fit, run)


def iteration_by_iteration(
    task: Task | None,
    data: TrainingData,
    source: Source,
    solve: Callable[[], Found],
    cut_short: Callable[[Solution], Found],
) -> Found:
    """Run ``solve`` with a subtask for each iteration. One that asks to stop gives the result."""
    if task is None:
        return solve()
    seen: list[Array] = []
    n_iter = 0

    def watch(params: Array) -> bool:
        nonlocal n_iter
        seen[:], n_iter = [params], n_iter + 1
        return task.subtask("iteration").end(lambda: data.fitted_state(data.model(source, params)))

    try:
        with watched_by(watch):
            return solve()
    except Stopped:
        return cut_short(Solution(seen[0], True, n_iter))
