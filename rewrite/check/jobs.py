"""What a job is, what it may use, and how it can fail."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Literal, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def _never() -> bool:
    return False


@dataclass(frozen=True)
class Resources:
    """How to run the prover. Unlike `Settings`, none of this changes what is proved."""

    jobs: int = 0  # worker processes; 0 is one for each core
    cache: bool = True
    scheduler: str = ""  # the address of a Dask scheduler, to use in place of local workers
    progress: Callable[[int, int], None] | None = None  # told (finished, all) for uncached jobs
    cancelled: Callable[[], bool] = _never  # asked often; true raises `Cancelled`


class Cancelled(Exception):
    """`Resources.cancelled` said to stop."""


@dataclass(frozen=True)
class Failure:
    """A job that gave no answer."""

    cause: Literal["crash", "stall", "hang", "memory"]  # A hang uses CPU time, a stall none.
    reason: str

    @property
    def may_be_a_fluke(self) -> bool:
        """Such a job is tried again next time. Time or memory would only run out again."""
        return self.cause in ("crash", "stall")


class Task(Generic[Item, Outcome]):
    """Work to do on each of many items. It is pickled, and so are items and outcomes."""

    section: ClassVar[str]  # of the cache
    patience: float  # CPU seconds without a `tick` after which a job has hung

    def preload(self) -> None:
        """Import what `run` needs, once, for all forked workers."""

    def run(self, item: Item, tick: Callable[[], None]) -> Outcome:
        raise NotImplementedError

    def key(self, item: Item) -> str:
        """Items with equal keys have equal outcomes."""
        raise NotImplementedError

    def decode(self, stored: dict[str, Any]) -> Outcome:
        """Rebuild an outcome from the JSON of its fields."""
        raise NotImplementedError

    def failed(self, failure: Failure) -> Outcome:
        raise NotImplementedError
