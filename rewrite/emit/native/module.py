"""Gathers all that a generated C++ or Rust file holds, in neither language."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from rewrite.core.graph import ordered
from rewrite.emit.native.emitter import CONSTANT, NativeEmitter
from rewrite.emit.native.methods import type_name
from rewrite.emit.text import identifier, quote
from rewrite.errors import Diagnostic, InputError
from rewrite.lang.layers import Enumeration
from rewrite.lang.rules import Rule, Scope
from rewrite.lang.terms import named_in
from rewrite.match import code, common_calls
from rewrite.match.checks import ROOT
from rewrite.match.code import HOST, Name, Number, Symbol
from rewrite.match.emitter import RULE_PARAMETERS, value
from rewrite.match.plan import Entry, Plan
from rewrite.match.planner import deep_recursion, layers_of, make_plans

NO_OPCODE = Symbol("Op", " ")  # No opcode has this name.
_MASK_BITS = 64
_NO_ENTRY = 0xFFFFFFFF
_KINDS = {NO_OPCODE.name: "none", CONSTANT.name: "constant"}


class Slot(NamedTuple):
    """A candidate is an entry and an order. Those of one root are numbered in the order to try."""

    first: int  # the number of the entry's first candidate
    entry: int
    rule: int  # an index into `Pass.labels`


class Root(NamedTuple):
    op: Symbol
    find: str  # a function `(host, found, root)`
    is_far: bool  # It has more candidates than a mask has bits.
    slots: list[Slot]  # one for each candidate; if it is far, one for each entry and an end


class Pass(NamedTuple):
    name: str  # an identifier
    roots: list[Root]
    attempt: str  # a function `(host, root, order, entry)`
    labels: list[str]  # of its rules


class Enum(NamedTuple):
    name: str  # in the target language
    members: dict[str, str]  # for each name in the rules, that in the target language

    def rows(self) -> list[tuple[str, str]]:
        """Each member, and its name for people."""
        return [(member, _KINDS.get(name, name)) for name, member in self.members.items()]


class Names(NamedTuple):
    """How a language names an enumeration or one of its members."""

    spell: Callable[[str], str]
    is_free: Callable[[str], bool]

    def assign(self, names: Iterable[str], taken: Iterable[str] = ()) -> dict[str, str]:
        """A name that is taken gets `_`. Those that need no change are served first."""
        result, used = dict.fromkeys(names, ""), set(taken)
        for name in sorted(
            result, key=lambda n: (n not in _KINDS, self.spell(n) != n or not self.is_free(n))
        ):
            spelled = self.spell(_KINDS.get(name, name))
            while spelled in used or not self.is_free(spelled):
                spelled += "_"
            used.add(spelled)
            result[name] = spelled
        return result


def _check_root_goes(entry: Entry) -> None:
    """A host gives the root's uses to the replacement, which would then read itself."""
    if entry.form.pattern in named_in(entry.form.replacement):
        message, rule = "the replacement reads the instruction that it replaces", entry.rule
        hint = "the root would stay, and the rule would fire on it for ever"
        raise InputError(Diagnostic(message, rule.span, hint, rule.source_line))


class Module:
    def __init__(
        self, rules: Sequence[Rule], scopes: Mapping[str, Scope], vector_constants: bool
    ) -> None:
        self.vector_constants = vector_constants
        self._emitter = emitter = NativeEmitter(vector_constants)
        layers = layers_of(rules)
        self.passes: list[Pass] = []
        with deep_recursion():
            for plan in (plan for layer in layers for plan in make_plans(rules, layer)):
                prefix = f"{plan.layer}_" if layers[1:] else ""
                self.passes.append(self._pass(plan, identifier(prefix + plan.pass_name)))
            self.functions = [
                replace(f, body=common_calls.share(f.body)) for f in emitter.functions
            ]
        parts = list(code.walk([function.body for function in self.functions]))
        called = {part.method for part in parts if isinstance(part, code.HostCall)}
        called.add("opcode")
        self.methods = [method for name, method in emitter.methods.items() if name in called]

        self.nodes = [node for formula in emitter.formulas for _, node in formula.cases]
        own = {form.ir for rule in rules for form in rule.forms if not form.ir.is_builtin}
        sizes = [n for rule in rules for form in rule.forms for row in form.sizings for n in row]
        sizes += [max(layer.sizes) for layer in own] + [node.bits for node in ordered(self.nodes)]
        self.word_bits = 128 if max(sizes, default=0) > 64 else 64

        # All of a user's layer is listed, so that a host need not change with the rules.
        self._members = {
            "Op": dict.fromkeys(_KINDS),
            "Flag": {},
            "Mode": {"ftz": None, "rtz": None},
        }
        self._enumerations = dict(emitter.enumerations)
        for layer in sorted(own, key=lambda layer: layer.name):
            for scope in scopes.values():
                for op in scope.ops.values():
                    if op.layer == layer.name and op.is_instruction:
                        settings = (flag for modifier in op.modifiers for flag in modifier.flags)
                        self._members["Op"][op.name] = None
                        self._members["Flag"] |= dict.fromkeys([*op.flags, *settings])
                for enumeration in scope.declared(Enumeration, layer).values():
                    self._enumerations[type_name(enumeration)] = enumeration
        symbols = {part for part in parts if isinstance(part, Symbol)}
        symbols.update(root.op for each in self.passes for root in each.roots)
        for symbol in sorted(symbols, key=lambda symbol: symbol.name):
            self._members.get(symbol.enumeration, {})[symbol.name] = None

    def enums(self, names: Names, taken: Iterable[str]) -> dict[str, Enum]:
        """By their types in `code`. No enumeration of the user's gets a name that is `taken`."""
        result = {name: Enum(name, names.assign(each)) for name, each in self._members.items()}
        for key, (name, values) in self._enumerations.items():
            used = [*taken, *(enum.name for enum in result.values())]
            result[key] = Enum(names.assign([name], used)[name], names.assign(values))
        return result

    def _pass(self, plan: Plan, name: str) -> Pass:
        emitter, root = self._emitter, value(ROOT)
        while any(name == other.name for other in self.passes):
            name += "_"
        labels = {label: n for n, label in enumerate({e.label: None for e in plan.entries})}
        by_root: dict[str, list[Entry]] = defaultdict(list)
        for entry in plan.entries:
            by_root[entry.form.pattern.op.name].append(entry)
        slots = {op: _slots(entries, labels) for op, entries in by_root.items()}
        emitter.slots = {s.entry: (s.first, far) for far, each in slots.values() for s in each}
        trees = emitter.trees(plan.tree, lambda op: f"find_{identifier(op.name)}")
        roots = [Root(emitter.kind(op), find, *slots[op.name]) for op, find in trees.items()]
        by_entry = []
        for entry in plan.entries:
            _check_root_goes(entry)
            rule = emitter.rule(entry, f"rule_{identifier(entry.label)}", quote(entry.rule))
            call = code.Call(rule, (HOST, root, Name("order")))
            by_entry.append((Number(entry.number), [code.Return(call)]))
        body: code.Block = [code.Switch(Name("entry"), by_entry), code.Return(code.FALSE)]
        attempt = emitter.define("attempt", (*RULE_PARAMETERS, ("entry", "index")), "bool", body)
        return Pass(name, roots, attempt, list(labels))


def _slots(entries: Sequence[Entry], labels: Mapping[str, int]) -> tuple[bool, list[Slot]]:
    """`Root.is_far` and `Root.slots`."""
    counts = [1 << len(entry.order) for entry in entries]
    *firsts, total = accumulate(counts, initial=0)
    if total >> _MASK_BITS:
        rule = max(entries, key=lambda entry: len(entry.order)).rule
        message = f"the patterns with this root have 2^{_MASK_BITS} or more orders of operands"
        raise InputError(Diagnostic(message, rule.span, "split the rule", rule.source_line))
    slots = [Slot(n, e.number, labels[e.label]) for n, e in zip(firsts, entries, strict=True)]
    if total > _MASK_BITS:
        return True, [*slots, Slot(total, _NO_ENTRY, 0)]
    return False, [slot for slot, count in zip(slots, counts, strict=True) for _ in range(count)]
