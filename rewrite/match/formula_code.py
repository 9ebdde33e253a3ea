"""Lowers a formula, which is a graph for each tuple of sizes, to a function over one lane.

A layer may have 128 sizes, so graphs that differ only in their numbers share code, with each number
written in terms of the sizes. Such an expression is checked against every size that it stands for.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import permutations

from rewrite.core.graph import Node
from rewrite.lang.literals import as_signed
from rewrite.lang.terms import Sizing
from rewrite.match import code
from rewrite.match.checks import Formula
from rewrite.match.code import Binary, Cast, Expression, Name, Number, Primitive
from rewrite.match.sizes import describe

_UNCHANGED = ("to_float", "roughly")  # A float is held as its bits.
_DEEPEST_INLINE = 3


def function(formula: Formula, name: str, most_specialised: int = 1) -> code.Function:
    """`name(size0, ..., ftz32, ..., c0, ...)` gives a word: 0 at sizes that have no case.

    If there are at most `most_specialised` cases, each has its own code, with constant sizes.
    """
    sizes = [f"size{i}" for i in range(len(formula.cases[0][0]))]
    inputs = [*(f"{m}{n}" for m, n in formula.modes), *(f"c{i}" for i in range(formula.constants))]
    parameters = [*((size, "index") for size in sizes), *((each, "word") for each in inputs)]
    body: list[code.Statement] = []
    for rows, block in _merged(formula.cases, len(formula.cases) > most_specialised):
        body += [code.If(sizes_test([*map(Name, sizes)], rows), block)] if sizes else block
    body += [code.Return(Number(0, "word"))] if sizes else []
    return code.Function(name, parameters, "word", body, [formula.text] if formula.text else [])


def statements(root: Node) -> list[code.Statement]:
    """Computes a node from variables that have the names of its inputs, and returns it."""
    nodes = _operations(root)
    return _block(nodes, root, [Number(*number[:2]) for number in _numbers(nodes, root)])


def sizes_test(sizes: Sequence[Expression], rows: Sequence[Sizing]) -> Expression:
    """True where the sizes are one of the rows."""
    return code.any_of(
        *(
            code.all_of(
                *map(code.one_of, sizes, part.allowed),
                *(Binary(operator, sizes[i], sizes[j]) for i, operator, j in part.relations),
            )
            for part in describe(rows)
        )
    )


def _operations(root: Node) -> list[Node]:
    """Operands first, in an order that depends only on the graph's shape."""
    done: dict[Node, None] = {}
    stack = [(root, False)]
    while stack:
        node, is_ready = stack.pop()
        if is_ready:
            done[node] = None
        elif node.args and node not in done:
            stack += [(node, True), *((arg, False) for arg in reversed(node.args))]
    return list(done)


def _numbers(nodes: list[Node], root: Node) -> Iterator[tuple[int, str, int]]:
    """Each size and constant, in the order in which `_block` takes them: value, type and bits."""
    for node in nodes:
        yield from ((arg.value, "word", arg.bits) for arg in node.args if arg.op == "const")
        yield from ((node.bits, "index", 0), (node.args[0].bits, "index", 0))
    if root.op == "const":
        yield root.value, "word", root.bits


def _block(nodes: list[Node], root: Node, numbers: Sequence[Expression]) -> list[code.Statement]:
    uses = Counter(arg for node in nodes for arg in node.args)
    values: dict[Node, Expression] = {}
    depths: Counter[Node] = Counter()
    block: list[code.Statement] = []
    number = iter(numbers).__next__

    def read(node: Node) -> Expression:
        return number() if node.op == "const" else values.get(node) or Name(str(node.detail))

    for node in nodes:
        args = tuple(map(read, node.args))
        value: Expression = Primitive(node.op, args, number(), number(), str(node.detail))
        depths[node] = max(depths[arg] for arg in node.args) + (node.op not in _UNCHANGED)
        value = args[0] if node.op in _UNCHANGED else value
        is_long = uses[node] > 1 or (uses[node] and depths[node] >= _DEEPEST_INLINE)
        if is_long and isinstance(value, Primitive):
            block.append(code.Let(f"t{len(block)}", "word", value))
            value, depths[node] = Name(f"t{len(block) - 1}"), 0
        values[node] = value
    return [*block, code.Return(read(root))]


def _merged(
    cases: Sequence[tuple[Sizing, Node]], by_shape: bool
) -> Iterator[tuple[list[Sizing], code.Block]]:
    alike: dict[Hashable, dict[Sizing, Node]] = defaultdict(dict)
    for row, root in cases:
        alike[_shape(root) if by_shape else root][row] = root
    for roots in alike.values():
        numbers = {row: list(_numbers(_operations(root), root)) for row, root in roots.items()}
        while numbers:
            # Large sizes that all differ show best how a number depends on them.
            model = max(numbers, key=lambda row: (len(set(row)), min(row, default=0), row))
            rows, expressions = list(numbers), []
            for column, number in enumerate(numbers[model]):
                values = {row: numbers[row][column][0] for row in rows}
                expression, rows = _fit(_guesses(model, *number), values)
                expressions.append(expression)
            yield rows, _block(_operations(roots[model]), roots[model], expressions)
            for row in rows:
                del numbers[row]


def _shape(root: Node) -> Hashable:
    """The graph without its numbers."""
    positions = {node: position for position, node in enumerate(_operations(root))}

    def leaf(node: Node) -> Hashable:
        return positions.get(node, None if node.op == "const" else node.detail)

    return leaf(root), *((node.op, node.detail, *map(leaf, node.args)) for node in positions)


def _fit(
    guesses: Iterable[Expression], values: Mapping[Sizing, int]
) -> tuple[Expression, list[Sizing]]:
    """The guess that is right at the most sizes, and those sizes."""
    fits = []
    for guess in guesses:
        fits.append((guess, [row for row, value in values.items() if _value(guess, row) == value]))
        if len(fits[-1][1]) == len(values):
            break
    return max(fits, key=lambda fit: len(fit[1]))


def _guesses(model: Sizing, value: int, kind: str, bits: int) -> Iterator[Expression]:
    """Expressions that have the value at these sizes."""
    yield Number(value, kind)
    sizes = [Name(f"size{i}") for i in range(len(model))]
    if kind == "index":
        yield from (size for size in sizes if _value(size, model) == value)
        return
    words: list[Expression] = [Number(0, "word"), *(Cast("word", size) for size in sizes)]
    signs = [Binary("<<", Number(1, "word"), Binary("-", size, Number(1))) for size in sizes]
    powers = [Binary("<<", sign, Number(1)) for sign in signs]
    widths: list[Expression] = [size for size in sizes if _value(size, model) == bits]
    for n in [*widths, Number(bits)]:
        differences = [Primitive("isub", pair, n, n) for pair in permutations(words, 2)]
        bases: list[Expression] = [*words, *signs, *powers, *differences]
        for base in bases:
            offset = as_signed((value - _value(base, model)) % (1 << bits), bits)
            yield Primitive("iadd", (base, Number(offset, "word")), n, n)


def _value(guess: Expression, row: Sizing) -> int:
    match guess:
        case Number(value):
            return value
        case Name(text):
            return row[int(text.removeprefix("size"))]
        case Cast(_, operand):
            return _value(operand, row)
        case Binary(operator, left, right):
            a, b = _value(left, row), _value(right, row)
            return a << b if operator == "<<" else a - b
    assert isinstance(guess, Primitive)
    a, b = (_value(arg, row) for arg in guess.args)
    return (a + b if guess.name == "iadd" else a - b) % (1 << _value(guess.bits, row))
