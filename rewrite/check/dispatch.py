"""Sends jobs to local workers or a cluster. A job that is in the cache does not run at all."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import closing

from rewrite.check.cache import Cache
from rewrite.check.jobs import Failure, Item, Outcome, Resources, Task
from rewrite.files import note_unseen_input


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
                if isinstance(answer, Failure) and answer.may_be_a_fluke:
                    note_unseen_input()
                elif cache:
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
