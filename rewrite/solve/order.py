"""Trying every *ordering* of the inputs, for goals that only compare, select and change signs.

Such a goal cannot tell a value from another that sits in the same place among the goal's
constants and other values. With k values, k stand-ins in each gap between the constants therefore
cover all inputs. For floats the order is that of magnitudes, and each takes both signs.

Any other operation counts as one more free value. If no ordering makes the goal true it is unsat;
one that does may be spurious, so it is replayed.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from rewrite.core import vector
from rewrite.core.graph import Node
from rewrite.core.primitives import CASTS, FORMATS, KEEPS_ORDER, ON_FLOATS
from rewrite.lang.literals import QUIET_NAN
from rewrite.solve.samples import Point
from rewrite.solve.smt import compared_floats

_MOST_FREE = 24  # each has an axis of its own in numpy


class Orderings:
    def __init__(self, goal: Node) -> None:
        self.goal = goal
        self._leader: dict[Node, Node] = {}
        self.free: list[Node] = []
        seen, stack = {goal}, [goal]
        while stack:
            node = stack.pop()
            if not _keeps_order(node):
                self.free.append(node)
                continue
            stack += [arg for arg in node.args if arg not in seen]
            seen.update(node.args)
            # The values of one operation must be ordered together. A shared constant links none.
            tied = [each for each in (node, *node.args) if each.bits > 1 and each.op != "const"]
            for each in tied[1:]:
                self._leader[self._find(each)] = self._find(tied[0])
        self.free.sort(key=lambda node: node.number)
        self.nodes = sorted(seen, key=lambda node: node.number)
        self.complete = all(node.op == "input" for node in self.free)
        self.choices = self._stand_ins() if len(self.free) <= _MOST_FREE else []
        self.count = math.prod(map(len, self.choices)) if self.choices else math.inf

    def _find(self, node: Node) -> Node:
        while (leader := self._leader.get(node, node)) is not node:
            node = leader
        return node

    def _stand_ins(self) -> list[list[int]]:
        free = {*self.free}
        users: dict[Node, list[Node]] = {}
        for node in self.nodes:
            tied = [each for each in (node, *node.args) if each.bits > 1 and each.op != "const"]
            if tied and node not in free:
                users.setdefault(self._find(tied[0]), []).append(node)
        groups: dict[Node, list[Node]] = {}
        for node in self.free:
            groups.setdefault(self._find(node), []).append(node)
        values = {
            leader: _values(members, users.get(leader, [])) for leader, members in groups.items()
        }
        return [values[self._find(node)] for node in self.free]

    def first_hit(self) -> Point | None:
        axes = np.ix_(*map(vector.array, self.choices, (node.bits for node in self.free)))
        hits = vector.run_last(self.nodes, {}, dict(zip(self.free, axes, strict=True)))
        if not hits.any():
            return None
        place = np.unravel_index(hits.argmax(), hits.shape)
        chosen = zip(self.free, self.choices, place, strict=True)
        return {str(node.detail): values[i] for node, values, i in chosen if node.op == "input"}


def _keeps_order(node: Node) -> bool:
    if node.op == "const" or node.op in KEEPS_ORDER or node.op in CASTS:
        return True
    return bool(node.args) and node.bits == 1 and all(arg.bits == 1 for arg in node.args)


def _values(members: Sequence[Node], users: Sequence[Node]) -> list[int]:
    bits, count = members[0].bits, len(members)
    if bits == 1:
        return [0, 1]
    constants = {
        arg.value for node in users for arg in node.args if arg.op == "const" and arg.bits > 1
    }
    floats = any(node.op in ON_FLOATS for node in users)
    if not floats and not any(node.is_float for node in (*users, *members)):
        if any(node.op == "ilt" for node in users):
            constants.add(1 << bits - 1)
        return _between(constants, 1 << bits, count)
    form = FORMATS[bits]
    sizes = {value & form.sign - 1 for value in constants} | {0, form.infinity}
    if any(node.op == "flush" for node in users):
        sizes.add(1 << form.fraction)
    if any(map(_sees_payloads, users)):
        sizes_used = _between(sizes, form.sign, count)
    else:
        sizes = {size for size in sizes if size <= form.infinity}
        sizes_used = [*_between(sizes, form.infinity + 1, count), QUIET_NAN[bits]]
    return [sign | size for sign in (0, form.sign) for size in sizes_used]


def _sees_payloads(node: Node) -> bool:
    if node.op == "ieq":
        floats = compared_floats(node)
        return floats is None or node.args[0].args[1].op != "const"
    return node.op in ("ult", "ilt")


def _between(cuts: set[int], end: int, count: int) -> list[int]:
    """The cuts, and the first `count` values of each gap that they leave in `range(end)`."""
    values = sorted(cuts)
    gaps = pairwise([-1, *values, end])
    return values + [v for low, high in gaps for v in range(low + 1, min(high, low + 1 + count))]
