"""Typed terms and guards as text."""

from __future__ import annotations

from collections.abc import Callable, Collection

from rewrite.lang import guards as g
from rewrite.lang.rules import Form
from rewrite.lang.terms import (
    Call,
    Literal,
    Op,
    Ref,
    Swizzle,
    Term,
    Var,
    instructions,
    swizzle_text,
)

Flags = Callable[[Call], list[str]]


def own_flags(call: Call) -> list[str]:
    return in_order(call.op, call.flags - {modifier.keep for modifier in call.op.modifiers})


def in_order(op: Op, flags: Collection[str]) -> list[str]:
    """Output modifiers come first, as they apply."""
    first = [flag for modifier in op.modifiers for flag in modifier.flags if flag in flags]
    return first + sorted(flag for flag in flags if flag not in first)


def term_text(term: Term, flags: Flags = own_flags) -> str:
    if isinstance(term, Var):
        return term.name
    if isinstance(term, Literal):
        return term.text
    if isinstance(term, Swizzle):
        return term_text(term.value, flags) + "." + swizzle_text(term.indices)
    if isinstance(term, Ref):
        return term.call.name
    if not isinstance(term, Call):
        return term.text
    if term.written:
        return term.written
    args = ", ".join(term_text(arg, flags) for arg in term.args)
    if "modifier" in term.op.attributes and term.op.name in ("neg", "abs"):
        return f"-{args}" if term.op.name == "neg" else f"|{args}|"
    listed = ", ".join(flags(term))
    name, dot, result = (term.spelled or term.op.name).partition(".")
    return f"{name}{f'[{listed}]' * bool(listed)}({args}){dot}{result}"


def guard_text(guard: g.Guard, pattern: Call) -> str:
    """An instruction without a name is `%N`, the Nth of the pattern counting from its root."""
    names = {call: call.name or f"%{i}" for i, call in enumerate(instructions(pattern))}

    def text(guard: g.Guard) -> str:
        return "not " * getattr(guard, "negated", False) + positive(guard)

    def positive(guard: g.Guard) -> str:
        match guard:
            case g.AllOf(parts):
                each = [f"({text(p)})" if isinstance(p, g.AnyOf) else text(p) for p in parts]
                return " and ".join(each) or "true"
            case g.AnyOf(parts):
                return " or ".join(map(text, parts)) or "false"
            case g.Holds(term):
                return term_text(term)
            case g.Flag(call, name):
                return f"{names[call]}.{name.replace('=', ' == ')}"
            case g.UsedOnce(call):
                return f"used_once({names[call]})"
            case g.IsConst(var):
                return f"is_const({var.name})"
            case g.ModeIs(name):
                return name
            case g.SizeIn(size, allowed):
                return f"bits(size {size}) in {sorted(allowed)}"
            case g.GfxIs(comparison, version):
                return f"gfx {comparison} {version / 10:g}"
            case g.OptionIs(option):
                return f"option.{option.name}"
            case g.Asks(op, args):
                return f"{op.name}({', '.join(map(term_text, args))})"

    return text(guard)


def form_text(form: Form) -> str:
    arrow = "~>" if form.approximate else "=>"
    text = f"{term_text(form.pattern)} {arrow} {term_text(form.replacement)}"
    text += f" {form.accuracy.text}" if form.accuracy else ""
    return text if form.guard == g.ALWAYS else f"{text} if {guard_text(form.guard, form.pattern)}"
