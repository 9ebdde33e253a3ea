"""Lowers a plan on layer `vop3` to calls of the C++ runtime."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from rewrite.core.licences import BY_NAME, FORBIDDEN_BY, NO_CONTRACT
from rewrite.dialects.amd.encoding import OMOD, encoding, instruction_of
from rewrite.dialects.amd.facts import known_as
from rewrite.dialects.amd.host import opcodes
from rewrite.dialects.amd.host.folding import Folders
from rewrite.emit.text import identifier, quote
from rewrite.errors import error
from rewrite.lang.guards import OptionIs
from rewrite.lang.terms import Call, Op, Term, Type, named_in
from rewrite.match import checks, code
from rewrite.match.checks import CONSTANT, Computed, Computes, Place, Size, Test
from rewrite.match.code import HOST, Binary, Expression, Items, Name, Number, Statement, Symbol
from rewrite.match.emitter import Emitter, value
from rewrite.match.plan import Entry, Folding, Load
from rewrite.spec.equivalence import signatures

_FLAG_NAMES = {bits: name for name, bits in BY_NAME.items()} | {NO_CONTRACT: "no_contract"}


class AcoEmitter(Emitter):
    tree_context = (("host", "host"),)

    def __init__(self) -> None:
        super().__init__()
        self.folders = Folders(self)
        self.options: dict[str, int] = {}
        self._facts: dict[Op, str] = {}

    def entry(self, entry: Entry) -> str:
        """The runtime folds constants as it builds, so only the last folding is needed."""
        hint = f"rule_{entry.number}_{identifier(entry.label)}"
        return self.rule(replace(entry, foldings=entry.foldings[-1:]), hint, quote(entry.rule))

    def positive(self, test: Test) -> Expression:
        match test:
            case checks.Equals(place, values):
                cases = ((Number(word, "word"), Number(bits)) for bits, word in values)
                return code.any_of(*(self.host("equals", value(place), *case) for case in cases))
            case checks.HasFlag(place, name) if name in (OMOD.name, *OMOD.flags):
                number = Number(OMOD.code([name]))
                return Binary(
                    "==" if number.value else "!=", self.host("omod", value(place)), number
                )
            case checks.HasFlag(place, name) if name in FORBIDDEN_BY:
                flags = Symbol("Flag", _FLAG_NAMES[FORBIDDEN_BY[name]])
                return self.host("is_free_of", value(place), flags)
            case checks.HasFlag(_, "nsw"):  # ACO has no such flag.
                return code.FALSE
            case OptionIs(option):
                number = Number(self.options.setdefault(option.name, len(self.options)))
                return self.host("option", number)
        return super().positive(test)

    def load(self, step: Load) -> Expression:
        """The runtime has looked at the root's operands already."""
        loaded = super().load(step)
        if step.place.parent == checks.ROOT and isinstance(loaded, code.HostCall):
            return self.host("root_operand", loaded.args[1])
        return loaded

    def guard(self, test: Computes) -> Expression:
        return Binary("!=", self.first_word(test), Number(0))

    def fact(self, test: checks.Fact) -> Expression:
        if test.op not in self._facts:
            self._facts[test.op] = self._define_fact(test.op)
        args = (
            value(arg)
            if isinstance(arg, Place)
            else self.host("immediate", self.first_word(arg.parts[0]), self.size(arg.bits))
            for arg in test.args
        )
        return code.Call(self._facts[test.op], (HOST, *args))

    def _define_fact(self, op: Op) -> str:
        """On constants a fact is computed. On other values the runtime must know it."""
        places = [Place(f"a{i}") for i in range(len(op.sources))]
        body: list[Statement] = []
        for *sizes, _ in signatures(op) if op.kind == "fact" else ():
            if folder := self.folders.name(op, tuple(sizes), 1):
                tests: list[Test] = [checks.IsKind(place, CONSTANT) for place in places]
                tests += [checks.BitsIn(p, (n,)) for p, n in zip(places, sizes, strict=True)]
                result = self.host("computes", Name(folder), Items(tuple(map(self.word, places))))
                body.append(code.If(self.test(checks.And(tuple(tests))), [code.Return(result)]))
        known = known_as(op)
        body.append(code.Return(self.host(known, *map(value, places)) if known else code.FALSE))
        parameters = [("host", "host"), *((place.name, "value") for place in places)]
        return self.define(f"fact_{identifier(op.name)}", parameters, "bool", body)

    def offer(self, entry: Entry, folding: Folding) -> list[Statement]:
        start = self.host("start", Items(tuple(Name(f"{p.name}.instr()") for p in entry.matched)))
        retained = (
            self.host("retain", value(entry.calls[call]))
            for call in named_in(entry.form.replacement)
        )
        return [*map(code.Do, (start, *retained)), *super().offer(entry, folding)]

    def literal(self, word: Expression, term: Term, wanted: Type, bits: Size) -> Expression:
        return code.Call("constant", (word, self.size(bits)))

    def constant(self, constant: Computed, term: Call, wanted: Type) -> Expression:
        return self.literal(self.first_word(constant.parts[0]), term, wanted, constant.bits)

    def build(self, entry: Entry, call: Call, operands: Sequence[Expression]) -> Expression:
        op, is_root = call.op, call is entry.form.replacement
        if opcodes.is_modifier(op):
            if "lane" in op.attributes:
                return self.host("dpp", *operands)
            return code.Call("modified", (operands[0], self.kind(op)))
        if is_root and op.is_builtin and "destination" in op.attributes:
            return code.Call("into", (Symbol("Op", op.name.removeprefix("into_")), operands[0]))
        sources = Items(tuple(operands))
        if not (form := instruction_of(op)):
            bits = self.size(entry.sizes[call.size])
            return self.host("computed", self._folder(entry, call), sources, bits)
        flags = sorted(entry.flags(call) - {"nsw", *OMOD.flags})
        flags += ["inf_unless_nnan"] * bool(entry.need_nnan(call))
        settings = Name(" | ".join(flags) or "0"), Number(OMOD.code(call.flags))
        node = self.host("node", self.kind(op), sources, *settings)
        if not form.is_address and not (is_root and encoding(op)):
            self.folders.add_instruction(op)
        return node if is_root else self.host("inner", node)

    def _folder(self, entry: Entry, call: Call) -> Expression:
        """The function that computes an opcode at the sizes that the match has."""
        terms = [*call.args, call]
        sizes = [entry.sizes[term.size] for term in terms]
        proved = {tuple(sizing[term.size] for term in terms) for sizing in entry.form.sizings}
        possible = [
            sorted({row[i] for row in proved}) if isinstance(size, Place) else [size]
            for i, size in enumerate(sizes)
        ]
        result: Expression | None = None
        for row in (row for row in product(*possible) if row in proved):
            if not (name := self.folders.name(call.op, row[:-1], row[-1])):
                message = f"ACO has no instruction `{call.op.name}`, and it cannot be computed"
                raise error(message, call.span)
            pairs = dict(zip(sizes, row, strict=True)).items()
            fits = (code.one_of(self.size(s), [n]) for s, n in pairs if isinstance(s, Place))
            result = code.Select(code.all_of(*fits), Name(name), result) if result else Name(name)
        assert result
        return result
