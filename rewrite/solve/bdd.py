"""Binary decision diagrams, reduced and ordered, with a limit on the work.

A function is an integer, equal for equal functions. `~f` is its negation: 0 is false and -1 true.
"""

from __future__ import annotations

FALSE, TRUE = 0, -1
_BELOW_ALL = -1


class TooLarge(Exception):
    pass


class Diagrams:
    def __init__(self, most_steps: int) -> None:
        self._most_steps = most_steps
        # A node's level, and the functions for a 0 and a 1 there. The root has the highest level.
        self._nodes: dict[int, tuple[int, int, int]] = {}
        self._nodes[FALSE], self._nodes[TRUE] = (_BELOW_ALL, FALSE, FALSE), (_BELOW_ALL, TRUE, TRUE)
        self._unique: dict[tuple[int, int, int], int] = {}
        self._selected: dict[tuple[int, int, int], int] = {}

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
        sign = -(no < 0)
        key = (test, yes ^ sign, no ^ sign)
        found = self._selected.get(key)
        if found is not None:
            return found ^ sign
        if len(self._selected) > self._most_steps:
            raise TooLarge
        nodes = self._nodes
        level, test0, test1 = nodes[test]
        yes_level, yes0, yes1 = nodes[yes]
        no_level, no0, no1 = nodes[no]
        top = yes_level if yes_level > level else level
        if no_level > top:
            top = no_level
        elif no_level < top:
            no0 = no1 = no
        if level < top:
            test0 = test1 = test
        if yes_level < top:
            yes0 = yes1 = yes
        low, high = self.select(test0, yes0, no0), self.select(test1, yes1, no1)
        found = low if low == high else self._node(top, low, high)
        self._selected[key] = found ^ sign
        return found

    def _node(self, level: int, low: int, high: int) -> int:
        key, negated = (level, low, high), (level, ~low, ~high)
        found = self._unique.get(key)
        if found is None:
            found = len(self._nodes)
            self._unique[key], self._unique[negated] = found, ~found
            self._nodes[found], self._nodes[~found] = key, negated
        return found

    def levels_set(self, function: int) -> set[int]:
        """The variables that are 1 in the least input on which the function is true."""
        found = set()
        while function != TRUE:
            level, low, high = self._nodes[function]
            found.update([level] * (low == FALSE))
            function = high if low == FALSE else low
        return found
