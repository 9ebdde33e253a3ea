"""The same jobs on a Dask cluster.

A Dask task runs its share of the jobs in a pool of one process, so the limits on time and memory
hold there too, and a crashing solver does not take the Dask worker with it.
"""

from __future__ import annotations

import multiprocessing
import pickle
from collections.abc import Generator, Sequence
from contextlib import suppress
from typing import Any

from rewrite.check.jobs import Cancelled, Failure, Item, Outcome, Resources, Task
from rewrite.check.pool import run_in_pool
from rewrite.errors import error

_SHARE = 200  # jobs in a Dask task, at most: enough to pay for starting a process
_CONNECT_SECONDS = 10


def run_on_cluster(
    task: Task[Item, Outcome], items: Sequence[Item], resources: Resources
) -> Generator[tuple[int, Outcome | Failure], None, None]:
    try:
        import distributed
    except ImportError:
        raise error("--scheduler needs Dask", hint="install the `dask` extra") from None
    dask: Any = distributed
    try:
        client = dask.Client(resources.scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as problem:
        raise error(f"cannot reach a Dask scheduler at {resources.scheduler}: {problem}") from None

    with client:  # Closing it cancels what is left.
        threads = sum(client.nthreads().values())
        count = min(len(items), max(1, threads, -(-len(items) // _SHARE)))
        shares = {}
        for first in range(count):  # Slow rules are often neighbours, so deal them out in turn.
            share = range(first, len(items), count)
            payload = pickle.dumps((task, [items[i] for i in share], task.key(items[first])))
            shares[client.submit(_run_share, payload, pure=False)] = share
        for future in dask.as_completed(list(shares), loop=client.loop):
            if resources.cancelled():
                raise Cancelled
            share = shares.pop(future)
            try:
                answers = future.result()
            except Exception as problem:
                lost = Failure("crash", f"the cluster failed: {problem!r:.200}")
                answers = [(position, lost) for position in range(len(share))]
            for position, answer in answers:
                yield share[position], answer


def _run_share(payload: bytes) -> list[tuple[int, Any]]:
    import distributed

    dask: Any = distributed
    task, items, first_key = pickle.loads(payload)
    if task.key(items[0]) != first_key:  # Its answers would be cached as this version's.
        raise RuntimeError("a worker has another version of rewrite")
    worker = dask.get_worker()
    state = worker.state.tasks[worker.get_current_task()]
    # Dask's workers are daemons, which may not have children. Ours die with their parent anyway.
    multiprocessing.current_process().daemon = False
    resources = Resources(jobs=1, cancelled=lambda: state.state == "cancelled")
    with suppress(Cancelled):
        return list(run_in_pool(task, items, resources))
    return []
