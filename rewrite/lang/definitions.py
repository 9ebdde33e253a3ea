"""`op`, `pred`, `fact` and `use` declarations to `Op`."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache

from rewrite.errors import Span, did_you_mean, error
from rewrite.lang import limits
from rewrite.lang import syntax as s
from rewrite.lang.lanes import Lanes
from rewrite.lang.layers import Modifier
from rewrite.lang.printer import statement_text
from rewrite.lang.rules import Scope
from rewrite.lang.sizes import SizeClasses, default_size, sizes_text
from rewrite.lang.terms import (
    ALL_SIZES,
    BOOL_SIZES,
    FLOAT_SIZES,
    Body,
    Call,
    Literal,
    Op,
    SizeOf,
    Term,
    Type,
    Var,
)
from rewrite.lang.typer import ONE_BIT, Place, Typer

_TYPE = re.compile(r"(int|uint|float|bool)(1|8|16|32|64)?(?:x([1-9]|1[0-6]))?")
_SIZES = {"int": ALL_SIZES, "uint": ALL_SIZES, "float": FLOAT_SIZES, "bool": BOOL_SIZES}
_MODIFIER_BITS = {"clamp": 1, "omod": 8}
_MODIFIERS = (Modifier("omod", ("1.0", "2.0", "4.0", "0.5")), Modifier("clamp"))
_USERS_ATTRIBUTES = (
    *("commutative", "boolean", "convert", "internal", "opaque", "legacy", "reading"),
    *("clamp", "omod", "nir", "reversed", "helper"),
)


def builtin_op(decl: s.Definition, scope: Scope, layer: str, finder: Callable[[str], Op]) -> Op:
    """With a full signature, the body can wait until it is needed."""
    types = _declared_types(decl)
    if None in types:
        op = _typed_from_body(decl, scope, layer, types)
    else:
        declared = [type_ for type_ in types if type_]
        op = _make_op(decl, layer, declared, lambda: _checked_body(decl, scope, layer, declared))
    op.finder = finder
    return op


def users_op(decl: s.Definition, scope: Scope, layer: str) -> Op:
    for attribute in decl.attributes:
        _check_attribute(attribute, scope, layer)
    if len({param.name for param in decl.params}) < len(decl.params):
        raise error(f"`{decl.name}` has two parameters of one name", decl.span)
    if decl.kind == "use" and len(decl.params) != 1:
        raise error("a `use` is about one instruction", decl.span, f"write `use {decl.name}(r)`")
    op = _typed_from_body(decl, scope, layer, _declared_types(decl))
    if op.commutative:
        _check_commutative(op, decl)
    if "reading" in op.attributes and (op.sources or op.body or op.result.bits != 1):
        raise error("a reading has no operands and no body", decl.span, "its type is `bool1`")
    if op.result.lanes and not all(source.lanes for source in op.sources):
        raise error("a result with lanes needs operands with lanes", decl.span, "such as `floatx1`")
    count, depth = _expansion(op)
    if count > limits.TERM_NODES or depth > limits.NESTING:
        raise limits.too_large(decl.span, f"`{decl.name}`")
    return op


def _check_attribute(attribute: s.Attribute, scope: Scope, layer: str) -> None:
    name = attribute.name
    if name in _MODIFIER_BITS and layer != "vop3":
        raise error(f"only VOP3 opcodes have `{name}`", attribute.span, "put `layer vop3` above")
    if name in _USERS_ATTRIBUTES:
        return
    choices = f"a declaration can have {', '.join(_USERS_ATTRIBUTES)}"
    if any(op.finder and name in op.attributes for op in scope.ops.values()):
        message = f"only built-in opcodes take the attribute `{name}`"
        raise error(message, attribute.span, f"remove it; {choices}")
    hint = did_you_mean(name, _USERS_ATTRIBUTES) or choices
    raise error(f"unknown attribute `{name}`", attribute.span, hint)


def _check_commutative(op: Op, decl: s.Definition) -> None:
    if len(op.sources) < 2:
        message = f"`commutative` needs two operands, and `{op.name}` has {len(op.sources)}"
        raise error(message, decl.span, "remove it")
    first, second = op.sources[:2]
    if first == second:
        return

    def described(param: s.Param, type_: Type) -> str:
        verb = "is declared" if param.type else "is inferred to be"
        sizes = f" of {sizes_text(type_.sizes)}" if first.text == second.text else ""
        return f"`{param.name}` {verb} `{type_.text}`{sizes}"

    a, b = decl.params[:2]
    found = f"{described(a, first)} and {described(b, second)}"
    if first._replace(group=second.group) == second:
        found += ", each with a size of its own"
    hint = f"declare one type for both, as in `{op.name}({a.name}: {first.text}, "
    hint += f"{b.name}: {first.text}{', ...' * (len(op.sources) > 2)})`, or remove `commutative`"
    raise error(f"`commutative` needs two first operands of one type, but {found}", decl.span, hint)


@cache
def _expansion(op: Op) -> tuple[int, int]:
    """The number of terms and the depth, with the user's own opcodes written out."""

    def measure(term: Term) -> tuple[int, int]:
        if not isinstance(term, Call):
            return 1, 0
        own_count, own_depth = _expansion(term.op)
        parts = [measure(arg) for arg in term.args]
        depth = max([own_depth, *(d for _, d in parts)])
        return own_count + sum(c for c, _ in parts), depth + 1

    return (1, 0) if op.finder or op.body is None else measure(op.body.term)


def _make_op(
    decl: s.Definition, layer: str, types: list[Type], body: Callable[[], Body | None]
) -> Op:
    return Op(
        decl.name,
        decl.kind,
        tuple(param.name for param in decl.params),
        tuple(types[:-1]),
        types[-1],
        {attribute.name: attribute.value for attribute in decl.attributes},
        layer,
        decl.span,
        decl.doc,
        lambda: statement_text(decl),
        body,
        modifiers=tuple(m for m in _MODIFIERS if m.name in {a.name for a in decl.attributes}),
    )


def _declared_types(decl: s.Definition) -> list[Type | None]:
    """The operands' types and then the result's; None where it is to be inferred."""
    result = decl.result or ("bool1" if decl.kind in ("pred", "fact") else "")
    attributes = {attribute.name for attribute in decl.attributes}
    types = [_parse_type(param.type, 0, param.span) for param in decl.params]
    if "mixed" in attributes:  # Each float operand is 16 or 32 bits, whatever the others are.
        types = [
            t._replace(sizes=t.sizes - {64}, group=i + 2) if t and t.sizes == FLOAT_SIZES else t
            for i, t in enumerate(types)
        ]
    return [*types, _parse_type(result, int("convert" in attributes), decl.span)]


def _parse_type(text: str, group: int, span: Span) -> Type | None:
    if not text:
        return None
    found = _TYPE.fullmatch(text)
    if found:
        sizes = _SIZES[found[1]] & {int(found[2])} if found[2] else _SIZES[found[1]]
        if sizes:
            return Type(found[1], sizes, group, int(found[3] or 0))
    raise error(f"`{text}` is not a type", span, "types look like `float`, `uint32` or `float32x3`")


class _Typed:
    """A definition's body, typed against as much of its signature as is written."""

    def __init__(self, decl: s.Definition, scope: Scope, layer: str, types: list[Type | None]):
        typer = self.typer = Typer(scope, layer)
        typer.place = Place.BODY
        groups: dict[int, int] = {}
        self.ends: list[int] = []  # the size classes of the operands and the result
        for type_ in types:
            size = typer.classes.new(type_.sizes if type_ else ALL_SIZES)
            shares = type_ and not type_.bits
            self.ends.append(groups.setdefault(type_.group, size) if type_ and shares else size)
        typer.variables = {p.name: size for p, size in zip(decl.params, self.ends, strict=False)}
        typer.result = self.ends[-1]
        for attribute in decl.attributes:
            if attribute.name in _MODIFIER_BITS:
                bits = frozenset({_MODIFIER_BITS[attribute.name]})
                typer.variables[attribute.name] = typer.classes.new(bits)
        self.term: Term | None = None
        if decl.body:
            result = types[-1]
            self.term = typer.term(decl.body, result is not None and result.base == "float")
            typer.unify(self.term, self.ends[-1], f"the result of `{decl.name}`")
            typer.tie_halves()
        typer.raise_problems()

    def body(self, decl: s.Definition, types: list[Type]) -> Body | None:
        if self.term is None:
            return None
        typer, classes = self.typer, self.typer.classes
        widths = {p.name: t.lanes or 1 for p, t in zip(decl.params, types, strict=False)}
        lanes = Lanes({**dict.fromkeys(_MODIFIER_BITS, 1), **widths})
        term = lanes.assign(self.term, types[-1].lanes or 1)
        ends = [classes.find(size) for size in self.ends]
        numbers: dict[int, int] = {}

        def number(size: int) -> int:
            root = classes.find(size)
            free = root in ends and len(classes.possible(root)) > 1
            bits = ~ends.index(root) if free else default_size(classes.free(root))
            return numbers.setdefault(bits, len(numbers))

        for each in typer.terms + lanes.added:
            each.size = number(each.size)
            if isinstance(each, SizeOf):
                each.of = number(each.of)
        return Body(term, tuple(numbers))


def _checked_body(decl: s.Definition, scope: Scope, layer: str, types: list[Type]) -> Body | None:
    typed = _Typed(decl, scope, layer, [*types])
    for type_, size in zip(types, typed.ends, strict=True):
        possible = typed.typer.classes.possible(size)
        if len(possible) == 1 and not type_.bits:
            message = f"`{decl.name}` is declared for any size, but needs {sizes_text(possible)}"
            raise error(message, decl.span)
    return typed.body(decl, types)


def _typed_from_body(decl: s.Definition, scope: Scope, layer: str, given: list[Type | None]) -> Op:
    typed = _Typed(decl, scope, layer, given)
    typer, classes = typed.typer, typed.typer.classes
    ends = [classes.find(size) for size in typed.ends]
    if decl.kind in ("pred", "fact") and classes.possible(ends[-1]) != ONE_BIT:
        raise error(f"a {decl.kind} gives one bit", decl.span)
    if decl.kind == "use" and ends[0] != ends[-1]:
        _size_like_operand(classes, *ends)
    if decl.body is None and given[-1] is None:
        ends = [
            ends[-1] if type_ is None else size for type_, size in zip(given, ends, strict=True)
        ]

    lanes = Lanes({p.name: t.lanes for p, t in zip(decl.params, given, strict=False) if t})
    widths = [type_.lanes if type_ else 0 for type_ in given]
    if typed.term and not typer.lane_by_lane and given[:-1].count(None):
        lanes.binding = True
        result = widths[-1] or lanes.natural(typed.term) or 1
        lanes.assign(typed.term, result)
        widths = [*(lanes.variables.get(param.name, 1) for param in decl.params), result]
    elif typed.term and given[-1] is None and any(widths):
        widths[-1] = lanes.natural(typed.term) or 1

    bases = [_base_of(param.name, typer) for param in decl.params] + [_result_base(typed.term)]
    types = []
    for type_, size, base, width in zip(given, ends, bases, widths, strict=True):
        # An inferred type keeps to the usual sizes, as the same term would in a rule.
        sizes = classes.possible(size) if type_ else classes.free(size)
        group = ends.index(size) if len(sizes) > 1 else 0
        types.append(Type(type_.base if type_ else base, sizes, group, width))
    body = typed.body(decl, types)
    op = _make_op(decl, layer, types, lambda: body)
    if None in given:
        op.attributes = {**op.attributes, "boolean": ""}
    return op


def _size_like_operand(classes: SizeClasses, operand: int, result: int) -> None:
    """A use whose result has no fixed size is computed at its operand's, so that must be one."""
    sizes = classes.free(result)
    if len(sizes) > 1 and not classes.limit(operand, classes.possible(result)):
        classes.limit(result, frozenset({default_size(sizes)}))


def _base_of(name: str, typer: Typer) -> str:
    """`float` only if every use reads a float, since float licences then apply to it."""
    bases = {
        source.base
        for call in typer.calls
        for arg, source in zip(call.args, call.op.sources, strict=True)
        if isinstance(inner := getattr(arg, "value", arg), Var) and inner.name == name
    }
    return bases.pop() if len(bases) == 1 else "uint"


def _result_base(term: Term | None) -> str:
    if isinstance(term, Literal) and isinstance(term.value, float):
        return "float"
    if not isinstance(term, Call):
        return "uint"
    if term.op.name == "bcsel" or term.op.name.startswith("vec"):
        arms = term.args[1:] if term.op.name == "bcsel" else term.args
        return "float" if all(_result_base(arm) == "float" for arm in arms) else "uint"
    return term.op.result.base
