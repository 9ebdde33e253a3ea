"""What a budget is measured on: CPU time, or a count of work that is the same on every run."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Each look at the count adds this, so that a loop which waits for a deadline ends.
_LOOK_SECONDS = 0.0002

_count: ContextVar[float | None] = ContextVar("count", default=None)


@contextmanager
def counting() -> Iterator[None]:
    """Inside, only `now` and `spend` move the clock. No result then depends on the machine."""
    token = _count.set(0.0)
    try:
        yield
    finally:
        _count.reset(token)


def is_counting() -> bool:
    return _count.get() is not None


def now() -> float:
    spend(_LOOK_SECONDS)
    count = _count.get()
    return time.process_time() if count is None else count


def spend(seconds: float) -> None:
    """Counts work that usually takes so long."""
    if (count := _count.get()) is not None:
        _count.set(count + seconds)
