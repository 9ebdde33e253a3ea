"""A key that is equal for two rules only if they must get the same verdict."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from rewrite.errors import Span
from rewrite.lang import guards as g
from rewrite.lang.layers import Layer
from rewrite.lang.rules import Form, Rule
from rewrite.lang.terms import Call, Literal, Op, Ref, Swizzle, Term, Var, below, instructions
from rewrite.prove.verdict import Settings

_PACKAGE = Path(__file__).parent.parent


def fingerprint(rule: Rule, settings: Settings) -> str:
    """It holds no place, so a rule that moves keeps its verdict."""
    modes = repr((rule.modes, rule.is_declaration and rule.name))
    parts = [prover_version(), repr(settings), modes, rule.problem, *map(_form, rule.forms)]
    return _digest("\n".join([*parts, repr(_mentions(rule))]).encode())


def _mentions(rule: Rule) -> list[int]:
    """Which mentions are of one declaration. Two that read alike have unknowns of their own."""
    mentions = [op for form in rule.forms for op in _named_by(form) if not op.is_builtin]
    numbers: dict[Op, int] = {}
    for op in mentions:
        if op not in numbers:
            numbers[op] = len(numbers)
            terms = (op.body.term, *(each.term for each in op.clauses)) if op.body else ()
            mentions += [call.op for call in below(*filter(None, terms)) if not call.op.is_builtin]
    return [numbers[op] for op in mentions]


def _named_by(form: Form) -> Iterator[Op]:
    yield from (atom.op for atom in g.atoms(form.guard) if isinstance(atom, g.Asks))
    terms = [form.pattern, form.replacement, *g.terms(form.guard)]
    if form.accuracy:
        terms += filter(None, [form.accuracy.domain, *(size for size, _ in form.accuracy.bounds)])
    yield from (call.op for call in below(*terms))
    for limit in form.limits:
        yield from _named_by(limit.form)


@cache
def prover_version() -> str:
    """The prover's version is its source, so that no one has to remember to raise a number."""
    folders = [
        _PACKAGE / name for name in ("prove", "spec", "accuracy", "solve", "core", "lang", "jit")
    ]
    files = sorted(
        f for folder in folders for f in folder.rglob("*.*") if f.suffix in (".py", ".rw")
    )
    # Lemmas, limits and no-wrap flags read built-in opcodes that a rule does not name.
    files += sorted((_PACKAGE / "dialects").glob("*/defs/*.rw"))
    # Installing llvmlite can decide what was out of time.
    solvers = f"{version('z3-solver')} {version('sympy')} {version('python-flint')}"
    solvers += f" {bool(find_spec('llvmlite'))}"
    return _digest(b"\0".join([solvers.encode(), *(file.read_bytes() for file in files)]))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


@cache
def op_fingerprint(op: Op) -> str:
    types = [(t.base, sorted(t.sizes), *t[2:]) for t in (*op.sources, op.result)]
    body = op.body and (_term(op.body.term), op.body.classes)
    meaning = (
        op.name,
        op.kind,
        op.params,
        types,
        sorted(op.attributes.items()),
        body,
        op.modifiers,
        sorted(op.signatures or ()),
        [(kind, name, term and _term(term)) for kind, name, term in op.clauses],
        _layer(op.ir),
        not op.is_builtin,
    )
    return _digest(repr(meaning).encode())


def _layer(layer: Layer) -> str:
    return repr(layer._replace(sizes=frozenset(), span=Span("")))


def _term(term: Term) -> str:
    if isinstance(term, Call):
        flags = sorted(term.flags) or ""
        args = ",".join([_term(arg) for arg in term.args])
        text = f"{op_fingerprint(term.op)}{flags}:{term.name}({args})"
    elif isinstance(term, Var):
        text = f"{'#' if term.const else '$'}{term.name}"
    elif isinstance(term, Literal):
        text = f"={term.text}={term.value}"
    elif isinstance(term, Swizzle):
        text = f"{_term(term.value)}{term.indices}"
    else:
        text = f"&{term.call.name}" if isinstance(term, Ref) else f"bits{term.of}"
    return f"{text}@{term.size}x{term.lanes}"


def _form(form: Form) -> str:
    def guard(part: g.Guard) -> str:
        if isinstance(part, g.AllOf | g.AnyOf):
            detail = ",".join(map(guard, part.parts))
        elif isinstance(part, g.Holds):
            detail = _term(part.term)
        elif isinstance(part, g.Flag | g.UsedOnce):
            place = instructions(form.pattern).index(part.call)
            detail = f"{place} {getattr(part, 'name', '')}"
        elif isinstance(part, g.Asks):
            detail = " ".join([op_fingerprint(part.op), *map(_term, part.args)])
        elif isinstance(part, g.IsConst):
            detail = _term(part.var)
        elif isinstance(part, g.OptionIs):
            detail = part.option.name
        elif isinstance(part, g.SizeIn):
            detail = f"{part.size} {sorted(part.allowed)}"
        else:
            detail = repr(part)
        return f"{type(part).__name__}{'!' * getattr(part, 'negated', False)}({detail})"

    sides = f"{_term(form.pattern)} {'~>' if form.approximate else '=>'} {_term(form.replacement)}"
    text = f"{_layer(form.ir)} {sides} {guard(form.guard)} {form.sizings}"
    if form.accuracy:
        bounds, domain, _ = form.accuracy
        text += f" {[(_term(size), unit) for size, unit in bounds]} {domain and _term(domain)}"
    return text + "".join(f" {limit.inherits} {_form(limit.form)}" for limit in form.limits)
