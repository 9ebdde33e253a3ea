"""Worker processes that may crash, hang or eat memory, at the cost of one job.

The standard pools cannot kill one job, and fail as a whole when a worker dies. Here each worker has
its own pipe and shares no lock, so it can be killed at any moment.
"""

from __future__ import annotations

import ctypes
import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Any, Generic

import psutil

from rewrite.check.jobs import Cancelled, Failure, Item, Outcome, Resources, Task
from rewrite.core.cpus import core_count

MEMORY_CAP = 850 << 20  # resident bytes; the rest of 1 GB is for what is taken between two polls
_LOOK_SECONDS = 0.05
_BATCH = 8  # Most jobs take a millisecond. One at a time, workers would wait for the parent.
_PR_SET_PDEATHSIG = 1
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def run_in_pool(
    task: Task[Item, Outcome], items: Sequence[Item], resources: Resources
) -> Generator[tuple[int, Outcome | Failure], None, None]:
    """Yields (index, answer) as jobs finish. No worker outlives the generator."""
    # A fork inherits the solver, the opcodes and the rules for free, but is unsafe with threads.
    method = "fork" if sys.platform == "linux" and threading.active_count() == 1 else "spawn"
    if method == "fork":
        task.preload()
    size = resources.jobs or core_count()
    waiting = deque(range(len(items)))
    workers: list[_Worker[Item, Outcome]] = []
    last_look = time.monotonic()
    try:
        while waiting or any(worker.assigned for worker in workers):
            if resources.cancelled():
                raise Cancelled
            idle = [worker for worker in workers if not worker.assigned]
            while waiting and (idle or len(workers) < size):
                if not idle:
                    with _interrupts_held():
                        workers.append(_Worker(method, task, items))
                count = max(1, min(_BATCH, len(waiting) // (4 * size)))
                worker = idle.pop() if idle else workers[-1]
                worker.assign([waiting.popleft() for _ in range(count)])

            ready = wait([worker.pipe for worker in workers], _LOOK_SECONDS)
            if look := time.monotonic() - last_look >= _LOOK_SECONDS:
                last_look = time.monotonic()
            for worker in list(workers):
                failure = None
                if worker.pipe in ready:
                    try:
                        yield worker.receive()
                    except (EOFError, OSError):
                        failure = worker.post_mortem()
                elif look and worker.assigned:
                    failure = worker.overrun()
                if failure:
                    worker.kill()
                    workers.remove(worker)
                    # Memory that earlier jobs left behind is not this job's fault.
                    if worker.assigned and not (failure.cause == "memory" and worker.used):
                        yield worker.assigned.popleft(), failure
                    waiting.extendleft(reversed(worker.assigned))
    finally:
        with _interrupts_held():
            for worker in workers:
                worker.kill()


class _Worker(Generic[Item, Outcome]):
    """The parent's end of a worker process."""

    def __init__(self, method: str, task: Task[Item, Outcome], items: Sequence[Item]) -> None:
        context: Any = multiprocessing.get_context(method)
        self.assigned: deque[int] = deque()  # The first is running.
        self.used = False
        self.pipe, far_end = context.Pipe()
        self._ticks = context.RawValue(ctypes.c_uint64)
        self._process = context.Process(
            target=_serve, args=(far_end, self._ticks, task, items, os.getpid()), daemon=True
        )
        self._process.start()
        far_end.close()
        self._usage = psutil.Process(self._process.pid)
        # A fork starts as large as its parent.
        inherited = psutil.Process().memory_info().rss if method == "fork" else 0
        self._memory_cap = max(MEMORY_CAP, inherited + MEMORY_CAP // 4)
        self._patience = task.patience
        self._seen_ticks = 0
        self._seen_cpu = self._stalled = 0.0

    def assign(self, indices: list[int]) -> None:
        self.assigned.extend(indices)
        with suppress(OSError):  # If it has died, `receive` will tell.
            self.pipe.send(indices)

    def receive(self) -> tuple[int, Outcome | Failure]:
        answer = self.pipe.recv()
        self.used = True
        return self.assigned.popleft(), answer

    def overrun(self) -> Failure | None:
        """Whether the running job has hung or passed the memory cap."""
        try:
            memory = self._usage.memory_info().rss
            cpu = sum(self._usage.cpu_times()[:2])
            running = self._usage.status() == psutil.STATUS_RUNNING
        except psutil.Error:
            return None
        if memory > self._memory_cap:
            return Failure("memory", f"the solver passed its memory cap of {MEMORY_CAP >> 20} MiB")
        # A busy machine must not look like a hang, so this counts the CPU time used. A worker that
        # uses none is charged for each poll, and not by the clock, which runs on during Ctrl-Z.
        blocked = cpu == self._seen_cpu and not running
        self._stalled += _LOOK_SECONDS if blocked else cpu - self._seen_cpu
        if self._ticks.value != self._seen_ticks:
            self._stalled = 0.0
        self._seen_cpu, self._seen_ticks = cpu, self._ticks.value
        if self._stalled > self._patience:
            return Failure("stall" if blocked else "hang", "the solver hung, and was stopped")
        return None

    def post_mortem(self) -> Failure:
        self._process.join(1)
        code = self._process.exitcode or 0
        how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        return Failure("crash", f"the solver crashed ({how})")

    def kill(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Put off Ctrl-C. A worker that starts in here inherits the mask, and never sees one."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _keep_freed_memory() -> None:
    """z3 and numpy free megabytes after each step, and new pages from the system are slow."""
    if set_option := getattr(ctypes.CDLL(None), "mallopt", None):  # Only glibc has it.
        set_option(_M_TRIM_THRESHOLD, 64 << 20)
        set_option(_M_MMAP_THRESHOLD, 32 << 20)


def _serve(
    pipe: Connection,
    ticks: ctypes.c_uint64,
    task: Task[Item, Outcome],
    items: Sequence[Item],
    parent: int,
) -> None:
    """A worker's whole life."""
    if sys.platform == "linux":  # Elsewhere an orphan ends when it finds its pipe closed.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:
            return
        _keep_freed_memory()
    os.dup2(2, 1)  # Standard output belongs to the report, or to the editor's protocol.
    gc.freeze()  # Collecting what was inherited would only copy the parent's pages.
    gc.set_threshold(50_000)  # Graphs are many small objects that live until the job ends.

    def tick() -> None:
        ticks.value += 1

    with suppress(EOFError, OSError):
        while True:
            for index in pipe.recv():
                tick()
                answer: Outcome | Failure
                try:
                    answer = task.run(items[index], tick)
                except Exception as problem:
                    answer = Failure("crash", f"the prover failed: {problem!r:.200}")
                pipe.send(answer)
