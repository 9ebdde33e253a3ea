"""What a job is and where it runs. A job that is in the cache does not run at all."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Literal, TypeVar

from rewrite.check.cache import Cache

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


def run_task(
    task: Task[Item, Outcome],
    items: Sequence[Item],
    resources: Resources,
    arrived: Callable[[int, Outcome], None] = lambda index, outcome: None,
) -> list[Outcome]:
    """One outcome for each item. Each is stored as it arrives, so an interruption loses none."""
    alike: dict[str, list[int]] = {}
    for index, item in enumerate(items):
        alike.setdefault(task.key(item), []).append(index)
    outcomes: dict[int, Outcome] = {}

    def settle(key: str, outcome: Outcome) -> None:
        for index in alike[key]:
            outcomes[index] = outcome
            arrived(index, outcome)

    cache = Cache(task.section) if resources.cache else None
    missing = []
    for key in alike:
        if cache and (stored := cache.get(key)) is not None:
            settle(key, task.decode(stored))
        else:
            missing.append(key)
    if missing:
        with closing(_start(task, [items[alike[key][0]] for key in missing], resources)) as answers:
            for finished, (position, answer) in enumerate(answers, 1):
                outcome = task.failed(answer) if isinstance(answer, Failure) else answer
                if cache and not (isinstance(answer, Failure) and answer.may_be_a_fluke):
                    cache.put(missing[position], vars(outcome))
                settle(missing[position], outcome)
                if resources.progress:
                    resources.progress(finished, len(missing))
    return [outcomes[index] for index in range(len(items))]


def _start(
    task: Task[Item, Outcome], items: Sequence[Item], resources: Resources
) -> Generator[tuple[int, Outcome | Failure], None, None]:
    # Imported late: a run that the cache answers needs neither.
    if resources.scheduler:
        from rewrite.check.cluster import run_on_cluster

        return run_on_cluster(task, items, resources)
    from rewrite.check.pool import run_in_pool

    return run_in_pool(task, items, resources)
