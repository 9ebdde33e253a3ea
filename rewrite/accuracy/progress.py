"""What a search has shown so far, and when it must stop."""

from __future__ import annotations

import math
import time
from collections.abc import Callable

from rewrite.accuracy.ranges import Doubles, Mask
from rewrite.accuracy.worst import Worst

_CLOSE_ENOUGH = 1.0002  # times the worst error seen, when no bound is stated


class Stop(Exception):
    """The bound is refuted, or cannot be shown in the time that is left."""


class Progress:
    def __init__(self, worst: Worst, is_stated: bool, tick: Callable[[], None]) -> None:
        """If the bound is not stated but only a unit, the least multiple of it is wanted."""
        self.worst, self.is_stated, self.tick = worst, is_stated, tick
        self.settled = 0.0  # the most that the error can be at the inputs that are done with
        self.deadline = math.inf

    @property
    def target(self) -> float:
        return 1.0 if self.is_stated else max(self.worst.error * _CLOSE_ENOUGH, self.settled)

    def allow(self, seconds: float) -> None:
        self.deadline = time.process_time() + seconds

    def check(self) -> None:
        self.tick()
        is_refuted = self.worst.error > 1 if self.is_stated else self.worst.error == math.inf
        if is_refuted or time.process_time() > self.deadline:
            raise Stop

    def still_open(self, errors: Doubles) -> Mask:
        is_open = ~(errors <= self.target)
        self.settled = max(self.settled, float(errors[~is_open].max(initial=0.0)))
        return is_open

    def settle(self, error: float) -> None:
        """No closer look is possible."""
        if error > self.target and (self.is_stated or error == math.inf):
            self.check()
            raise Stop
        self.settled = max(self.settled, error)
