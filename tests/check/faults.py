"""A task whose jobs misbehave on request. Run as a module, it does the jobs in its arguments."""

import ctypes
import faulthandler
import os
import signal
import sys
import time
from dataclasses import dataclass

from rewrite.check.dispatch import run_task
from rewrite.check.jobs import Resources, Task

_hoard = []


@dataclass(frozen=True)
class Done:
    text: str
    pid: int = 0


class Faulty(Task):
    section = "faulty"
    patience = 0.4

    def run(self, item, tick):
        match item.split(":")[0]:
            case "segfault":
                faulthandler.disable()
                ctypes.string_at(0)
            case "killed":
                os.kill(os.getpid(), signal.SIGKILL)
            case "raise":
                raise ValueError("a bug")
            case "spin":
                sum(range(1 << 60))  # in C, holding the interpreter's lock
            case "deadlock":
                time.sleep(600)
            case "allocate":
                while True:
                    _hoard.append(b"x" * (8 << 20))
                    tick()
                    time.sleep(0.002)
            case "leak":
                _hoard.append(b"x" * (100 << 20))
                time.sleep(0.2)
            case "slow":
                for _ in range(80):
                    tick()
                    time.sleep(0.01)
            case "noisy":
                os.write(1, b"solver noise")
        return Done(item, os.getpid())

    def key(self, item):
        return item

    def decode(self, stored):
        return Done(**stored)

    def failed(self, failure):
        return Done(f"{failure.cause}: {failure.reason}")


if __name__ == "__main__":
    task = Faulty()
    task.patience = 600

    def progress(finished, total):
        print(finished, flush=True)

    run_task(task, sys.argv[1:], Resources(jobs=2, progress=progress))
