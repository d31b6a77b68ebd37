"""How an iteration deep inside a solver is reported to whoever is watching the fit."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from .._typing import Array

# Given the current parameters, it returns whether to stop.
Watcher = Callable[[Array], bool]
_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


class Stopped(Exception):
    """The watcher asked to stop."""


@contextmanager
def watched_by(watcher: Watcher | None) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def seen_as(expand: Callable[[Array], Array]) -> AbstractContextManager[None]:
    """For a solver that works in other parameters than the watcher's."""
    watcher = _watcher.get()
    return watched_by(watcher and (lambda params: watcher(expand(params))))


def report(params: Array) -> None:
    if (watcher := _watcher.get()) and watcher(params):
        raise Stopped
