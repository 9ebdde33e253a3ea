"""`op`, `pred`, `fact` and `use` declarations to `Op`."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from rewrite.errors import Span, did_you_mean, error
from rewrite.lang import constraints, limits
from rewrite.lang import syntax as s
from rewrite.lang.builder import ONE_BIT, Part
from rewrite.lang.declarations import check_declaration
from rewrite.lang.guards import LICENCES
from rewrite.lang.lanes import Lanes
from rewrite.lang.layer_declarations import TYPE
from rewrite.lang.layers import ENUMERATION_BITS, Enumeration, Layer, Modifier
from rewrite.lang.printer import statement_text
from rewrite.lang.rules import Scope
from rewrite.lang.sizes import SizeClasses, default_size, sizes_text
from rewrite.lang.terms import (
    ALL_SIZES,
    ANY_SIZE,
    BOOL_SIZES,
    FLOAT_SIZES,
    LANE_NAMES,
    Body,
    Call,
    Clause,
    Literal,
    Op,
    SizeOf,
    Term,
    Type,
    Var,
    poison_of,
)
from rewrite.lang.typer import Typer

_SIZES = {"int": ALL_SIZES, "uint": ALL_SIZES, "float": FLOAT_SIZES, "bool": BOOL_SIZES}


def builtin_op(decl: s.Definition, scope: Scope, layer: Layer, finder: Callable[[str], Op]) -> Op:
    """With a full signature, the body can wait until it is needed."""
    types = _declared_types(decl, scope, layer)
    if None in types:
        op = _typed_from_body(decl, scope, layer, types)
    else:
        known = [type_ for type_ in types if type_]
        op = _make_op(decl, scope, layer, known, lambda: _checked_body(decl, scope, layer, known))
    op.finder = finder
    return op


def users_ops(decl: s.Definition, scope: Scope, layer: Layer) -> list[Op]:
    """One for each result."""
    check_declaration(decl, scope, layer)
    if not decl.results:
        return [_users_op(decl, scope, layer)]
    assert isinstance(decl.body, s.Operator)
    ops: list[Op] = []
    for (name, _, type_, _), body in zip(decl.results, decl.body.args, strict=True):
        part = decl._replace(name=f"{decl.name}.{name}", result=type_, body=body)
        op = _users_op(part, scope, layer)
        op.result_index, op.make_text = len(ops), lambda: statement_text(decl)
        ops.append(op)
    if len({op.sources for op in ops}) > 1:
        hint = "declare the types of its operands"
        raise error(
            f"the results of `{decl.name}` read their operands differently", decl.span, hint
        )
    return ops


def _users_op(decl: s.Definition, scope: Scope, layer: Layer) -> Op:
    op = _typed_from_body(decl, scope, layer, _declared_types(decl, scope, layer))
    op.signatures = constraints.signatures(decl, (*op.sources, op.result))
    if not layer.is_builtin:
        constraints.check_fit(op)
    if op.commutative:
        _check_commutative(op, decl)
    if "reading" in op.attributes and (op.sources or op.body or op.result.bits != 1):
        raise error("a reading has no operands and no body", decl.span, "its type is `bool1`")
    if op.result.lanes and not all(source.lanes for source in op.sources):
        raise error("a result with lanes needs operands with lanes", decl.span, "such as `floatx1`")
    if op.result.enumeration and op.is_instruction:
        raise error("no instruction gives an enumerated value", decl.span, "add `[internal]`")
    for name in op.flags:
        if name in LICENCES and not op.is_float:
            raise error(f"`{op.name}` has no floats for `{name}` to be about", decl.span)
    count, depth = _expansion(op)
    if count > limits.TERM_NODES or depth > limits.NESTING:
        raise limits.too_large(decl.span, f"`{decl.name}`")
    return op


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

    if op.is_builtin or op.body is None:
        return 1, 0
    conditions = (clause.term for clause in op.clauses if clause.term)
    counts, depths = zip(*map(measure, (op.body.term, *conditions)), strict=True)
    return sum(counts), max(depths)


def _modifiers(decl: s.Definition, scope: Scope, layer: Layer) -> tuple[Modifier, ...]:
    names = {attribute.name for attribute in decl.attributes}
    return tuple(each for each in scope.declared(Modifier, layer).values() if each.name in names)


def _make_op(
    decl: s.Definition,
    scope: Scope,
    layer: Layer,
    types: list[Type],
    body: Callable[[], Body | None],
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
        modifiers=_modifiers(decl, scope, layer),
    )


def _declared_types(decl: s.Definition, scope: Scope, layer: Layer) -> list[Type | None]:
    """The operands' types and then the result's; None where it is to be inferred."""
    result = decl.result or ("bool1" if decl.kind in ("pred", "fact") else "")
    attributes = {attribute.name for attribute in decl.attributes}
    types = [_parse_type(param.type, 0, param.span, scope, layer) for param in decl.params]
    if "mixed" in attributes and layer.is_builtin:  # Each float is 16 or 32 bits, on its own.
        types = [
            t._replace(sizes=t.sizes - {64}, group=i + 2) if t and t.sizes == FLOAT_SIZES else t
            for i, t in enumerate(types)
        ]
    return [*types, _parse_type(result, int("convert" in attributes), decl.span, scope, layer)]


def _parse_type(text: str, group: int, span: Span, scope: Scope, layer: Layer) -> Type | None:
    if not text:
        return None
    if isinstance(enumeration := scope.choices.get(layer.key(text)), Enumeration):
        return Type("uint", frozenset({ENUMERATION_BITS}), enumeration=enumeration)
    found = TYPE.fullmatch(text)
    if found and int(found[3] or 0) <= (len(LANE_NAMES) if layer.is_builtin else limits.LANES):
        base, bits = found[1], int(found[2] or 0)
        sizes = _SIZES[base]
        if not layer.is_builtin:
            own = ANY_SIZE if bits else ONE_BIT if base == "bool" else layer.sizes
            sizes = own & sizes if base in ("float", "bool") else own
        if sizes := sizes & {bits} if bits else sizes:
            return Type(base, sizes, group, int(found[3] or 0))
    hint = did_you_mean(text, scope.declared(Enumeration, layer))
    if text == "float":
        hint = f"add 16, 32 or 64 to the sizes of `{layer.name}`"
    hint = hint or "types look like `float`, `uint32` or `float32x3`"
    raise error(f"`{text}` is not a type{'' if layer.is_builtin else ' of this layer'}", span, hint)


class _Typed:
    """A definition's body and clauses, typed against as much of its signature as is written."""

    def __init__(self, decl: s.Definition, scope: Scope, layer: Layer, types: list[Type | None]):
        typer = self.typer = Typer(scope, layer.name)
        typer.part = Part.BODY
        groups: dict[int, int] = {}
        self.ends: list[int] = []  # the size classes of the operands and the result
        for type_ in types:
            classes = typer.classes
            size = classes.new(type_.sizes) if type_ else classes.new(usual=layer.sizes)
            shares = type_ and not type_.bits
            self.ends.append(groups.setdefault(type_.group, size) if type_ and shares else size)
        for param, type_, size in zip(decl.params, types, self.ends, strict=False):
            self._bind(param.name, size, type_)
        result = types[-1]
        typer.result, typer.gives = self.ends[-1], result.enumeration if result else None
        for modifier in _modifiers(decl, scope, layer):
            typer.variables[modifier.name] = typer.classes.new(frozenset({modifier.bits}))
            if modifier.values and not layer.is_builtin:
                typer.enumerated[modifier.name] = Enumeration(modifier.name, modifier.values)
        self.term: Term | None = None
        self.clauses: list[Clause] = []
        if decl.body:
            if decl.kind == "fact":
                self._bind_poison(decl)
            self.term = typer.term(decl.body, result is not None and result.base == "float")
            typer.unify(self.term, self.ends[-1], f"the result of `{decl.name}`")
            if decl.clauses:
                self._type_clauses(decl, result or Type(_result_base(self.term), ANY_SIZE))
            typer.tie_halves()
        typer.raise_problems()

    def _bind(self, name: str, size: int, type_: Type | None) -> None:
        self.typer.variables[name] = size
        if type_ and type_.base == "float":
            self.typer.floats.add(name)
        elif type_ and type_.enumeration:
            self.typer.enumerated[name] = type_.enumeration

    def _bind_poison(self, decl: s.Definition) -> None:
        for param in decl.params if self.typer.layer.has_poison else ():
            self.typer.variables[poison_of(param.name)] = self.typer.classes.new(ONE_BIT)

    def _type_clauses(self, decl: s.Definition, result: Type) -> None:
        typer = self.typer
        self._bind_poison(decl)
        if not decl.results:
            self._bind("result", self.ends[-1], result)
        for kind, name, condition, _ in decl.clauses:
            if kind != "where":
                term = typer.term(condition) if condition else None
                if term:
                    typer.require(term, ONE_BIT, "a condition")
                self.clauses.append(Clause(kind, name, term))

    def body(self, decl: s.Definition, types: list[Type]) -> Body | None:
        if self.term is None:
            return None
        typer, classes = self.typer, self.typer.classes
        widths = {p.name: t.lanes or 1 for p, t in zip(decl.params, types, strict=False)}
        widths |= {poison_of(name): count for name, count in widths.items()}
        lanes = Lanes(dict.fromkeys(typer.variables, 1) | {"result": types[-1].lanes or 1} | widths)
        term = lanes.assign(self.term, types[-1].lanes or 1)
        clauses = tuple(
            c._replace(term=lanes.assign(c.term, lanes.natural(c.term) or 1)) if c.term else c
            for c in self.clauses
        )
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
        return Body(term, tuple(numbers), clauses)


def _checked_body(decl: s.Definition, scope: Scope, layer: Layer, types: list[Type]) -> Body | None:
    typed = _Typed(decl, scope, layer, [*types])
    for type_, size in zip(types, typed.ends, strict=True):
        possible = typed.typer.classes.possible(size)
        if len(possible) == 1 and not type_.bits:
            message = f"`{decl.name}` is declared for any size, but needs {sizes_text(possible)}"
            raise error(message, decl.span)
    return typed.body(decl, types)


def _typed_from_body(
    decl: s.Definition, scope: Scope, layer: Layer, given: list[Type | None]
) -> Op:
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
        types.append((type_ or Type(base, sizes))._replace(sizes=sizes, group=group, lanes=width))
    body = typed.body(decl, types)
    op = _make_op(decl, scope, layer, types, lambda: body)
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
