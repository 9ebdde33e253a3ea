"""Binary decision diagrams, reduced and ordered, with a limit on the work.

A function is an integer, equal for equal functions. `~f` is its negation: 0 is false and -1 true.
"""

from __future__ import annotations

FALSE, TRUE = 0, -1
_BELOW_ALL = -1
_SPARE = 512  # nodes for the variables, which take no steps


class TooLarge(Exception):
    pass


class Diagrams:
    """It holds integers alone, since tuples would keep the garbage collector busy."""

    def __init__(self, most_steps: int) -> None:
        self._most_steps = most_steps
        # Each node's level, and its functions for a 0 and a 1 there. The root's level is highest.
        # A negation is a negative index, so those fill the lists from the end.
        self._size = size = 2 * (most_steps + _SPARE)
        self._levels, self._lows, self._highs = [_BELOW_ALL] * size, [FALSE] * size, [FALSE] * size
        self._unique: dict[int, int] = {}
        self._selected: dict[int, int] = {}

    def variable(self, level: int) -> int:
        return self._node(level, FALSE, TRUE)

    def select(self, test: int, yes: int, no: int) -> int:
        if test < 0:
            test, yes, no = ~test, no, yes
        if not test:
            return no
        if yes == test:
            yes = TRUE
        elif yes == ~test:
            yes = FALSE
        if no == test:
            no = FALSE
        elif no == ~test:
            no = TRUE
        if yes == no:
            return yes
        if no == ~yes and -1 <= no <= 0:
            return test ^ no
        # Of a function and its negation, only one is remembered.
        sign = 0
        if no < 0:
            sign, yes, no = -1, ~yes, ~no
        key = (test * self._size + yes) * self._size + no
        found = self._selected.get(key)
        if found is not None:
            return found ^ sign
        if len(self._selected) > self._most_steps:
            raise TooLarge
        levels, lows, highs = self._levels, self._lows, self._highs
        level, yes_level, no_level = levels[test], levels[yes], levels[no]
        top = yes_level if yes_level > level else level
        if no_level > top:
            top = no_level
        test0, test1 = (lows[test], highs[test]) if level == top else (test, test)
        yes0, yes1 = (lows[yes], highs[yes]) if yes_level == top else (yes, yes)
        no0, no1 = (lows[no], highs[no]) if no_level == top else (no, no)
        low, high = self.select(test0, yes0, no0), self.select(test1, yes1, no1)
        found = self._selected[key] = low if low == high else self._node(top, low, high)
        return found ^ sign

    def _node(self, level: int, low: int, high: int) -> int:
        if low < 0:
            return ~self._node(level, ~low, ~high)
        fresh = len(self._unique) + 1
        if 2 * fresh >= self._size:
            raise TooLarge
        found = self._unique.setdefault((level * self._size + high) * self._size + low, fresh)
        if found == fresh:
            self._levels[found] = self._levels[~found] = level
            self._lows[found], self._lows[~found] = low, ~low
            self._highs[found], self._highs[~found] = high, ~high
        return found

    def levels_set(self, function: int) -> set[int]:
        """The variables that are 1 in the least input on which the function is true."""
        found = set()
        while function != TRUE:
            if self._lows[function] == FALSE:
                found.add(self._levels[function])
                function = self._highs[function]
            else:
                function = self._lows[function]
        return found
