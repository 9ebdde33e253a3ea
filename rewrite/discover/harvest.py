"""Cuts small expressions out of a shader.

It sees the shader through the matchers' `Backend` protocol, so it sees just what a rule would.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import combinations, takewhile
from typing import Any

from rewrite.core import table
from rewrite.core.dialect import Ring
from rewrite.core.primitives import FORMATS
from rewrite.discover.expression import (
    HINT,
    LITERAL,
    SHARED,
    TREE,
    VARIABLE,
    Expr,
    of_kind,
    rebuilt,
)
from rewrite.discover.language import Language
from rewrite.emit.protocol import Backend
from rewrite.lang.guards import LICENCES, RELAXATIONS
from rewrite.lang.literals import as_float
from rewrite.lang.terms import Op
from rewrite.spec.equivalence import has_value, is_hint

SMALL = 2  # instructions that cost something. Every such cut is taken, and with its facts.
_MOST_FREE = 3
_MOST_VARIABLES = 6
_MOST_SHARING = 3  # instructions of a chain in which two values are paired
_MOST_CUTS = 300  # at one root
_LOW_BITS = (31, 24, 16, 8, 1)

_RECENT = 12  # values that a new one is compared with, in case it is a copy of one


class _Node:
    """A value of the shader. `op` is None if no rule could look inside it."""

    def __init__(self, value: Any, bits: int, op: Op | None, constant: int | None) -> None:
        self.value, self.bits, self.op, self.constant = value, bits, op, constant
        self.args: list[_Node] = []
        self.cost = 0
        self.flags: tuple[str, ...] = ()
        self.ring: Ring | None = None  # if it may be rearranged
        self.is_read_once = False


_Reads = dict[_Node, int]  # how often the instructions of a cut read each value


class Harvest:
    """The cuts of one shader, for as long as it stays as it is.

    `sizes` says how many of a cut's instructions may cost something.
    """

    def __init__(self, language: Language, sizes: range) -> None:
        self._language, self._vocabulary, self._sizes = language, language.vocabulary, sizes
        self._nodes: dict[Any, _Node] = {}
        self._by_opcode: dict[str | None, list[_Node]] = defaultdict(list)
        self._answers: dict[tuple[object, ...], bool] = {}
        self._large: dict[Hashable, Expr] = {}

    def cuts(self, ir: Backend, value: Any) -> Iterator[tuple[Expr, bool]]:
        """Those with this root, and whether each is small."""
        self._ir = ir
        self._root = root = self._new_node(value, is_root=True)
        found: list[tuple[tuple[_Node, ...], int, _Reads]] = []
        found += [((root,), int(root.cost > 0), {})] if root.op else []
        seen: set[frozenset[_Node]] = set()
        for cut, paid, before in found:
            reads = dict(before)
            for arg in self._args(cut[-1]):
                reads[arg] = reads.get(arg, 0) + 1
            if paid in self._sizes and self._is_promising(cut, paid, reads):
                yield from self._expressions(cut, reads, paid <= SMALL)
            if paid in self._sizes and paid > 1 and root.ring and root.cost:
                yield from ((tree, True) for tree in self._trees(cut, reads, root.ring))
            for arg in reads if len(found) < _MOST_CUTS else ():
                if not arg.op or arg in cut:
                    continue
                has_room = paid < self._sizes[-1] if arg.cost else len(cut) - paid < _MOST_FREE
                if has_room and (members := frozenset((*cut, arg))) not in seen:
                    seen.add(members)
                    found.append(((*cut, arg), paid + (arg.cost > 0), reads))

    def _trees(self, cut: Sequence[_Node], reads: _Reads, ring: Ring) -> Iterator[Expr]:
        """The cut, if it is all arithmetic that nothing else reads. Then once more for each two
        of its values that another chain combines too.
        """
        if not all(node.ring is ring and node.is_read_once for node in cut[1:]):
            return
        trees = [tree for tree, _ in self._expressions(cut, reads, False)]
        opcodes = {node.op.name for node in cut if node.op}
        hint = ring.are_added_elsewhere * (opcodes <= {ring.add, ring.subtract})
        hint += ring.are_multiplied_elsewhere * (opcodes == {ring.multiply})
        if len(cut) <= _MOST_SHARING and (op := self._language.facts.get(hint)):
            variables = [node for node in reads if node not in cut and node.constant is None]
            for pair in combinations(variables, 2):
                if self._ir.fact(op.name, *(node.value for node in pair)):
                    hinted = dict.fromkeys(pair, (HINT + hint,))
                    trees.append(self._expression(cut, reads, False, hinted))
        yield from (tree._replace(flags=(*tree.flags, TREE)) for tree in trees)

    def _expressions(
        self, cut: Sequence[_Node], reads: _Reads, is_small: bool
    ) -> Iterator[tuple[Expr, bool]]:
        if is_small:
            expression = self._expression(cut, reads, True)
            # All readers of a shared instruction may be rewritten alike, and then it goes too.
            for each in dict.fromkeys((expression, rebuilt(expression, _unshared))):
                yield each, True
            return
        # Shaders repeat themselves, and this is quicker to make than the expression.
        places = {node: index for index, node in enumerate(reads)}
        key = (
            *[(n.op, n.bits, n.flags, places.get(n), *map(places.get, n.args)) for n in cut],
            *[(n.bits, n.constant, _looks_like_a_float(n)) for n in reads],
            *[self._lane(n) if self._is_shared(n, reads) else None for n in cut[1:]],
        )
        if key not in self._large:
            self._large[key] = self._expression(cut, reads, False)
        yield self._large[key], False

    def _is_shared(self, node: _Node, reads: _Reads) -> bool:
        is_vector = bool(node.op and node.op.result.lanes)
        return is_vector or not self._vocabulary.has_only_reads(self._ir, node.value, reads[node])

    def _lane(self, node: _Node) -> int:
        return self._ir.lanes(node.value)[0] if node.op and node.op.result.lanes else 0

    def _node(self, value: Any) -> _Node:
        if value not in self._nodes:
            recent = self._by_opcode[self._ir.opcode(value)]
            same = (node for node in recent[-_RECENT:] if self._ir.same(node.value, value))
            self._nodes[value] = next(same, None) or self._new_node(value)
            recent.append(self._nodes[value])
        return self._nodes[value]

    def _new_node(self, value: Any, is_root: bool = False) -> _Node:
        ir = self._ir
        opcode = ir.opcode(value)
        op = _opcode(opcode)
        if op and not is_root and any(self._is_set(value, each.name) for each in op.modifiers):
            op = None
        if op and op.result.lanes and (is_root or len(ir.lanes(value)) > 1):
            op = None
        constant = ir.constant(value)[0] if opcode == "const" else None
        node = _Node(value, ir.bits(value), op, constant)
        node.cost = self._vocabulary.cost(op) if op else 0
        if op and (not op.is_float or "modifier" in op.attributes or ir.flag(value, "inexact")):
            node.ring = self._vocabulary.ring_of(op.name)
            node.is_read_once = bool(node.ring and ir.used_once(value))
        return node

    def _is_set(self, value: Any, modifier: str) -> bool:
        return self._ir.omod(value) != 1 if modifier == "omod" else self._ir.flag(value, modifier)

    def _args(self, node: _Node) -> list[_Node]:
        if node.op and not node.args:
            ir, op, value = self._ir, node.op, node.value
            node.args = [self._node(ir.operand(value, i)) for i in range(len(op.sources))]
            if op.commutative:
                node.args[:2] = sorted(node.args[:2], key=lambda arg: arg.constant is not None)
            if "modifier" not in op.attributes:
                names = (*LICENCES * op.is_float, *({"nsw", "nuw"} & op.attributes.keys()))
                unset = (f"not .{m.name}" for m in op.modifiers if not self._is_set(value, m.name))
                node.flags = (*sorted(name for name in names if ir.flag(value, name)), *unset)
        return node.args

    def _is_promising(self, cut: Sequence[_Node], paid: int, reads: _Reads) -> bool:
        """A large cut needs something that ties its parts together, or a smaller one would do."""
        leaves = [node for node in reads if node not in cut]
        variables = {node for node in leaves if node.constant is None}
        if not 0 < len(variables) <= _MOST_VARIABLES:
            return False
        if paid <= SMALL:
            return paid > 0 or len(cut) > 1
        for node in cut[1:]:
            is_loose = all(arg in variables and reads[arg] == 1 for arg in node.args)
            if is_loose and node.bits > 1 and (len(node.args) > 1 or not node.cost):
                return False
        constants = sum(reads[node] for node in leaves if node not in variables)
        meets = any(count > 1 and node.constant is None for node, count in reads.items())
        is_mixed = any(node.bits == 1 or (node.cost and len(node.args) == 1) for node in cut)
        return cut[0].cost > 0 and (meets or paid <= max(SMALL + is_mixed, constants + 1))

    def _expression(
        self,
        cut: Sequence[_Node],
        reads: _Reads,
        is_small: bool,
        hints: Mapping[_Node, tuple[str, ...]] | None = None,
    ) -> Expr:
        floats = _floats(cut)
        constants = [(each.constant, each.bits) for each in reads if each.constant is not None]
        made: dict[_Node, Expr] = {}
        numbers: list[_Node] = []
        lost: dict[_Node, set[str]] = {}

        def visit(node: _Node, is_float: bool) -> Expr:
            if node.constant is not None:
                return Expr(LITERAL, node.bits, is_float, (), node.constant)
            if node not in made:
                made[node] = instruction(node) if node in cut else variable(node)
            return made[node]

        def variable(node: _Node) -> Expr:
            numbers.append(node)
            hinted = hints.get(node, ()) if hints else ()
            facts = self._facts(node, node in floats, constants) if is_small else hinted
            return Expr(VARIABLE, node.bits, node in floats, (), len(numbers) - 1, tuple(facts))

        def instruction(node: _Node) -> Expr:
            op = node.op
            assert op
            is_float = op.result.base == "float" or (is_select(op) and node in floats)
            pairs = list(zip(node.args, op.sources, strict=True))
            if op.commutative:
                pairs[:2] = sorted(pairs[:2], key=lambda pair: _rank(pair[0], cut))
            moves = is_float and is_select(op)
            args = tuple(visit(a, t.base == "float" or (moves and a.bits > 1)) for a, t in pairs)
            # These two hold for the instructions below as well.
            lost[node] = {name for arg in node.args for name in lost.get(arg, ())}
            if "modifier" not in op.attributes:
                lost[node] |= {name for name in RELAXATIONS if op.is_float} - {*node.flags}
            flags = [name for name in node.flags if name not in lost[node]]
            if node is cut[0]:
                flags += self._modes(cut) + (self._uses(is_float) if is_small else [])
            elif self._is_shared(node, reads):
                flags.append(SHARED)
            return Expr(op.name, node.bits, is_float, args, self._lane(node), tuple(flags))

        return visit(cut[0], False)

    def _modes(self, cut: Sequence[_Node]) -> list[str]:
        sizes = {
            value.bits
            for node in cut
            if node.op
            for value, kind in zip((*node.args, node), (*node.op.sources, node.op.result))  # noqa: B905
            if kind.base == "float"
        }
        states = ((name, {self._ir.mode(name, n) for n in sizes}) for name in ("ftz", "rtz"))
        return ["not " * (False in state) + name for name, state in states if len(state) == 1]

    def _uses(self, is_float: bool) -> list[str]:
        uses = (op for op in self._language.facts.values() if op.kind == "use")
        return [op.name for op in uses if _suits(op, self._root, is_float) and self._ask(op)]

    def _facts(self, node: _Node, is_float: bool, near: Sequence[tuple[int, int]]) -> Iterator[str]:
        """A fact with a constant is tried with those of the cut, and with a few masks."""
        for op in self._language.facts.values():
            if op.kind != "fact" or is_hint(op) or not _suits(op, node, is_float):
                continue
            if len(op.sources) == 1:
                yield from [op.name] * self._ask(op, node)
                continue
            masks = ((1 << n) - 1 for n in _LOW_BITS if n < node.bits)
            ones = (1 << node.bits) - 1
            own = {n ^ flip for n, bits in near if bits == node.bits for flip in (0, ones)} - {ones}
            held = {n for n in own if self._ask(op, node, n)}
            held.add(min(takewhile(partial(self._ask, op, node), masks), default=ones))
            yield from (f"{op.name} {n}" for n in sorted(held - {ones}))

    def _ask(self, op: Op, node: _Node | None = None, *constants: int) -> bool:
        node = node or self._root
        key = (op, node, *constants)
        if key not in self._answers:
            lanes = len(self._ir.lanes(node.value))
            more = (self._ir.immediate(node.bits, [n] * lanes) for n in constants)
            self._answers[key] = self._ir.fact(op.name, node.value, *more)
        return self._answers[key]


@cache
def _opcode(name: str | None) -> Op | None:
    op = table.find(name) if name else None
    if not op or not has_value(op) or any(kind.lanes > 1 for kind in op.sources):
        return None
    is_copy = op.result.lanes and len(op.sources) > 1
    return op if op.sources and not is_copy and not op.result_index else None


@cache
def is_select(op: Op) -> bool:
    """Its result is one of its operands, whatever their type."""
    return op.name == "bcsel" or op.attributes.get("nir") == "bcsel"


def _unshared(node: Expr) -> Expr:
    is_alone = SHARED in node.flags and not table.named(node.op).result.lanes
    return node._replace(flags=node.flags[:-1]) if is_alone else node


def _suits(op: Op, node: _Node, is_float: bool) -> bool:
    kind = op.sources[0]
    return node.bits > 1 and node.bits in kind.sizes and (kind.base == "float") == is_float


def _rank(node: _Node, cut: Sequence[_Node]) -> tuple[int, str]:
    return (0, node.op.name) if node.op and node in cut else (1 + (node.constant is not None), "")


def _floats(cut: Sequence[_Node]) -> set[_Node]:
    """The values that are made or read as floats, and those that are selected beside one."""
    found: set[_Node] = set()
    groups = []
    for node in cut:
        assert node.op
        pairs = zip((*node.args, node), (*node.op.sources, node.op.result), strict=True)
        found.update(value for value, kind in pairs if kind.base == "float")
        if is_select(node.op) and node.bits in FORMATS:
            groups.append([node, *(arg for arg in node.args if arg.bits > 1)])
    found = {node for node in found if node.constant is None}
    for group in groups * len(groups):
        if any(node in found or _looks_like_a_float(node) for node in group):
            found.update(node for node in group if node.constant is None)
    return found


def _looks_like_a_float(node: _Node) -> bool:
    if node.constant is None:
        return bool(node.op and node.op.result.base == "float")
    return node.bits in FORMATS and 1e-4 < abs(as_float(node.constant, node.bits)) < 1e5


def outline(cut: Expr) -> Expr:
    """The same for cuts that differ only in constants of one kind, such as two powers of two."""
    order = {node: index for index, node in enumerate(of_kind(LITERAL, cut))}

    def blurred(node: Expr) -> Expr:
        return node._replace(value=order[node], flags=(_kind(node),)) if node in order else node

    return rebuilt(cut, blurred)


def _kind(constant: Expr) -> str:
    n, ones = constant.value, (1 << constant.bits) - 1
    if constant.is_float:
        x = as_float(n, constant.bits)
        return repr(x) if abs(x) in (0, 0.5, 1, 2) else "negative" if x < 0 else "positive"
    if n in (0, 1, ones, constant.bits - 1, 8, 16, 24, 0xFF, 0xFFFF):
        return str(n)
    is_power, is_mask = n & n - 1 == 0, n & n + 1 == 0
    return f"{is_power} {is_mask} {n < constant.bits} {n > ones >> 1}"
