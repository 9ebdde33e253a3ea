"""Graphs as declarations of the rule language, over primitives alone, which no file can hide."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rewrite.core.graph import Node, ordered
from rewrite.core.primitives import PRIMITIVES, is_nan
from rewrite.dialects.nir.mesa.c.syntax import Unreadable
from rewrite.dialects.nir.mesa.c.terms import satisfy
from rewrite.dialects.nir.mesa.derive.opcodes import MODE_INPUT, Case, sizes_of, split_type
from rewrite.dialects.nir.mesa.script import Opcode
from rewrite.lang.literals import as_float, as_signed
from rewrite.lang.terms import LANE_NAMES
from rewrite.solve.simplify import NormalGraph

_BY_MODE = "flush_by_mode"  # The simplifier must not take it for a flush that always happens.
_MODE_TESTS = {"ftz": "flushing", "rtz": "rounding_to_zero"}
_RESIZING = ("u2u", "i2i", "concat", "ieee_convert", "ieee_from", "ieee_to")
_SHIFTS = ("ishl", "ishr", "ushr")
_REPEATED = 12  # terms, in a part that may be written out twice
_SECONDS = 0.25


class Function(NamedTuple):
    """One lane at one size."""

    sizes: tuple[int, ...]  # of the operands and the result
    value: Node
    undefined: Node | None = None


def opcode_text(
    name: str, opcode: Opcode, cases: Sequence[Case], is_family: bool, is_capped: bool = False
) -> str:
    """The opcode comes last. A family is a conversion whose result has any size."""
    params = [f"src{index}" for index in range(len(opcode.types) - 1)]
    speller = _Speller(name, params, opcode.types, opcode.lanes)
    undefined = [_undefined(case) for case in cases]
    lanes = []
    for lane in range(opcode.lanes[-1] or 1):
        functions = [
            Function(case.sizes, case.lanes[lane], case.graph.any(case.poison[lane], reached))
            for case, reached in zip(cases, undefined, strict=True)
        ]
        lanes.append(speller.at_each_size(functions, LANE_NAMES[lane] * (opcode.lanes[-1] > 1)))
    if is_family and len(cases) != len(sizes_of(opcode.types[0])) * len(sizes_of(opcode.types[1])):
        raise Unreadable("some sizes of the conversion are missing")
    types = [f"{t}x{n}" if n else t for t, n in zip(opcode.types, opcode.lanes, strict=True)]
    head = ", ".join(f"{param}: {type_}" for param, type_ in zip(params, types, strict=False))
    attributes = " [convert]" * is_family + " [commutative]" * opcode.commutative
    attributes += " [capped]" * is_capped
    body = lanes[0] if len(lanes) == 1 else f"vec{len(lanes)}({', '.join(lanes)})"
    main = f"op {name}({head}): {types[-1]}{attributes} = {body}"
    return "\n".join([*speller.lines, "// As this tree's C computes it.", main])


def test_text(kind: str, name: str, tests: Mapping[int, Node], helper: str = "") -> str:
    """A `pred` or a `fact`, which comes last. A matcher may ask `helper` for it."""
    type_ = "uint" if 8 in tests else "float"
    speller = _Speller(name, ["a"], (type_, "bool1"), (0, 0))
    body = speller.at_each_size([Function((bits, 1), node) for bits, node in tests.items()], "")
    asks = f" [helper={helper}]" if helper else ""
    main = f"{kind} {name}({'#' * (kind == 'pred')}a: {type_}){asks} = {body}"
    return "\n".join([*speller.lines, "// As this tree's C tests it.", main])


def _undefined(case: Case) -> Node:
    """Leaves out what cannot happen, such as most overflows of promoted operands."""
    conditions = dict.fromkeys([*case.undefined, *case.overflows])
    if satisfy(case.graph.any(*conditions), _SECONDS).unsat:
        return case.graph.false
    return case.graph.any(*(each for each in conditions if not satisfy(each, _SECONDS).unsat))


def _simplified(roots: Sequence[Node]) -> list[Node]:
    graph = NormalGraph()
    new: dict[Node, Node] = {}
    for node in ordered(roots):
        args = tuple(new[arg] for arg in node.args)
        if node.op == "bcsel" and node.args[0].detail == f"ftz{node.bits}":
            flushed, plain = node.args[1:]
            if flushed.op == "flush" and flushed.args[0] is plain:
                new[node] = graph.intern(_BY_MODE, node.bits, True, args[2:], "")
                continue
        make = graph.node if args else graph.intern
        new[node] = make(node.op, node.bits, node.is_float, args, node.detail)
    return [new[root] for root in roots]


def _operands(node: Node) -> list[Node]:
    """Definitions do not spell the casts between floats and bits."""
    return [_uncast(arg) for arg in node.args]


def _uncast(node: Node) -> Node:
    while node.op in ("to_float", "to_bits"):
        node = node.args[0]
    return node


def _below(roots: Sequence[Node], stop: Mapping[Node, object]) -> list[Node]:
    seen, waiting = set(roots), list(roots)
    while waiting:
        node = waiting.pop()
        new = set() if node in stop else set(_operands(node)) - seen
        seen |= new
        waiting += new
    return sorted(seen, key=lambda node: node.number)


class _Speller:
    def __init__(
        self, name: str, params: Sequence[str], types: Sequence[str], lanes: Sequence[int]
    ) -> None:
        self.lines: list[str] = []  # internal opcodes, each above its first use
        self._name, self._params, self._types, self._lanes = name, params, types, lanes
        self._floats: set[Node] = set()  # operands whose bits the function at hand never reads

    def at_each_size(self, functions: Sequence[Function], lane: str) -> str:
        sizes = [function.sizes for function in functions]
        # The ends whose sizes tell the functions apart.
        ends: list[int] = []
        for end in range(len(self._types)):
            before = {tuple(each[i] for i in ends) for each in sizes}
            if len({tuple(each[i] for i in (*ends, end)) for each in sizes}) > len(before):
                ends.append(end)
        text = ""
        for function in reversed(functions):
            suffix = "_".join(filter(None, [*(str(function.sizes[end]) for end in ends), lane]))
            arm = self._arm(function, f"{self._name}__{suffix}", is_inline=not ends)
            names = [*self._params, "result"]
            tests = [f"ieq(bits({names[end]}), {function.sizes[end]}@32)" for end in ends]
            test = tests[0] if len(tests) == 1 else f"iand({', '.join(tests)})"
            text = f"bcsel({test}, {arm}, {text})" if text else arm
        return text

    def _arm(self, function: Function, name: str, is_inline: bool) -> str:
        roots = _simplified([function.value, *filter(None, [function.undefined])])
        if roots[1:] and roots[1].op == "const" and not roots[1].value:
            roots.pop()
        nodes = ordered(roots)
        as_bits = {arg for node in nodes if node.op != "to_float" for arg in node.args} | {*roots}
        roots = [_uncast(root) for root in roots]
        inputs = [n for n in _below(roots, {}) if n.op == "input" and str(n.detail)[0].isdigit()]
        given = {node: self._operand(node, node in as_bits) for node in inputs}
        self._floats = {node for node in inputs if node not in as_bits}
        result = function.sizes[-1]
        type_ = f"{'float' if self._types[-1].startswith('float') else 'uint'}{result}"
        text = self._staged(name, roots, type_, given, _stages(roots), is_inline)
        base, bits = split_type(self._types[-1])
        return text if bits else f"{'ieee_convert[rne]' if base == 'float' else 'u2u'}({text})"

    def _operand(self, node: Node, as_bits: bool) -> str:
        """A conversion to the size that it already has tells the typer that size."""
        index, lane = map(int, str(node.detail).split("."))
        text = self._params[index] + f".{LANE_NAMES[lane]}" * (self._lanes[index] > 0)
        base, bits = split_type(self._types[index])
        if bits:
            return text
        if base == "float" and not as_bits:
            return f"ieee_convert@{node.bits}[rne]({text})"
        return f"u2u@{node.bits}({text})"

    def _staged(
        self,
        name: str,
        roots: list[Node],
        type_: str,
        given: dict[Node, str],
        stages: list[list[Node]],
        is_inline: bool = True,
    ) -> str:
        """The language has no variables, so a value that is read twice becomes a parameter."""
        if is_inline and not stages:
            value, *undefined = (_text(root, given) for root in roots)
            return f"undefined_if({undefined[0]}, {value})" if undefined else value
        bound = stages[0] if is_inline else []
        args = given | {node: _text(node, given) for node in bound}
        live = [node for node in _below(roots, args) if node in args]
        if not live:
            return self._staged(name, roots, type_, {}, [])
        params = {node: self._parameter(node) for node in live}
        body = self._staged(name, roots, type_, params, stages[is_inline:])
        name = f"{name}_{len(stages)}" if is_inline else name
        bases = {
            node: "float" if node.is_float or node in self._floats else "uint" for node in live
        }
        head = ", ".join(f"{params[node]}: {bases[node]}{node.bits}" for node in live)
        self.lines.append(f"op {name}({head}): {type_} [internal] = {body}")
        return f"{name}({', '.join(args[node] for node in live)})"

    def _parameter(self, node: Node) -> str:
        if node.op != "input":
            return f"t{node.number}"
        index, lane = map(int, str(node.detail).split("."))
        return self._params[index] + LANE_NAMES[lane] * (self._lanes[index] > 1)


def _stages(roots: Sequence[Node]) -> list[list[Node]]:
    """The large parts that are read more than once. Each reads only those of earlier stages."""
    nodes = _below(roots, {})
    uses = Counter([*roots, *(arg for node in nodes for arg in _operands(node))])
    terms: dict[Node, int] = {}
    depth: dict[Node, int] = {}
    stages: list[list[Node]] = []
    for node in nodes:
        terms[node] = 1 + sum(terms[arg] for arg in _operands(node))
        depth[node] = max((depth[arg] for arg in _operands(node)), default=0)
        if uses[node] > 1 and terms[node] > _REPEATED:
            stages += [[]] * (depth[node] == len(stages))
            stages[depth[node]].append(node)
            terms[node], depth[node] = 1, depth[node] + 1
    return stages


def _text(node: Node, given: Mapping[Node, str], is_sized: bool = False) -> str:
    """`is_sized`: an operand beside it fixes its size."""
    if node in given:
        return given[node]
    if node.op == "const":
        return _literal(node, is_sized)
    if mode := node.op == "input" and MODE_INPUT.fullmatch(str(node.detail)):
        return f"{_MODE_TESTS[mode[1]]}(0.0@{mode[2]})"
    if node.op not in PRIMITIVES and node.op != _BY_MODE:
        raise Unreadable("it depends on the bits of a NaN in a way that a definition cannot say")
    operands = _operands(node)
    peers = operands[1:] if node.op == "bcsel" else operands[:1] if node.op in _SHIFTS else operands
    has_size = any(each.op != "const" for each in peers)
    args = [_text(each, given, has_size or each not in peers[:1]) for each in operands]
    name = {_BY_MODE: "flush", "flush": "flush[always]"}.get(node.op, node.op)
    size = f"@{node.bits}" if node.op.startswith(_RESIZING) else ""
    return f"{name}{size}{f'[{node.detail}]' if node.detail else ''}({', '.join(args)})"


def _literal(node: Node, is_sized: bool) -> str:
    size = "" if is_sized else f"@{node.bits}"
    if node.is_float and is_nan(node.value, node.bits):
        return f"ieee_abs(nan@{node.bits})"  # A literal would fix its bits.
    if node.is_float:
        return f"{as_float(node.value, node.bits)!r}{size}"
    signed = as_signed(node.value, node.bits) if node.bits > 1 else node.value
    return f"{signed if abs(signed) <= 128 else hex(node.value)}{size}"
