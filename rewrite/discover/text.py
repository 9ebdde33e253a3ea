"""Drafts in the rule language."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from rewrite.core.display import float_text
from rewrite.core.table import builtins, named
from rewrite.discover.expression import (
    HINT,
    LITERAL,
    ONCE,
    SYMBOL,
    Draft,
    Expr,
    built,
    calls,
    is_hinted,
    literal,
    nodes,
    reused,
)
from rewrite.discover.harvest import is_select
from rewrite.discover.language import Language
from rewrite.lang.guards import LICENCES
from rewrite.lang.literals import as_float, as_signed
from rewrite.lang.terms import LANE_NAMES

MODES = ("ftz", "not ftz", "rtz", "not rtz")
_VALUES = "abcdefghijkl"
_INSTRUCTIONS = "mnpqstuvw"


class Sizes(NamedTuple):
    """How much a rule says about sizes."""

    pinned: Collection[Expr] = ()  # leaves that are written with `@`
    converts_to_any: bool = False


def names_of(pattern: Expr) -> dict[Expr, str]:
    leaves = [node for node in nodes(pattern) if not node.args and node.op != LITERAL]
    return dict(zip(leaves, _VALUES, strict=False))


def literal_text(node: Expr) -> str:
    bits, value = node.bits, node.value
    if bits == 1:
        return "true" if value else "false"
    if node.is_float:
        return hex(value) if (x := as_float(value, bits)) != x else float_text(value, bits)
    signed = as_signed(value, bits)
    return str(signed) if -256 < signed < 255 else hex(value)


def rule_text(draft: Draft, sizes: Sizes, language: Language, kept: Sequence[str] = ()) -> str:
    """`kept` are flags for the new float instructions."""
    return _Writer(draft, sizes, language, kept).text()


def file_text(rules: Sequence[tuple[Language, str, str]]) -> str:
    """Each rule is given with its pass. The declarations that they need come first."""
    facts = {
        op.text: None
        for language, _, text in rules
        for name, op in language.facts.items()
        if f" {name}(" in text
    }
    lines, settings = [*facts], {"layer": builtins().layer().name, "pass": "main"}
    for language, pass_name, text in rules:
        for setting, value in (("layer", language.layer), ("pass", pass_name)):
            if settings[setting] != value:
                settings[setting] = value
                lines += ["", f"{setting} {value}"]
        lines.append(text)
    return "\n".join([*lines, ""])


class _Writer:
    def __init__(self, draft: Draft, sizes: Sizes, language: Language, kept: Sequence[str]) -> None:
        self.draft, self.sizes, self.language, self.kept = draft, sizes, language, kept
        inner = calls(draft.pattern)
        floats = [n for n in inner if named(n.op).is_float and not _is_modifier(n)]
        self.everywhere = [
            name for name in LICENCES[::-1] if floats and all(name in n.flags for n in floats)
        ]
        reads = Counter(arg for node in inner for arg in node.args)
        again = [*reused(draft), *(node for node in inner if reads[node] > 1)]
        wanted = {node for node in inner if any(map(self._is_asked, node.flags))}
        # What cannot have a name is written again, around the name of its operand.
        while again:
            node = again.pop()
            if is_nameable(node) and (reads[node] > 1 or not _may_be_masked(node, inner)):
                wanted.add(node)
            else:
                again += node.args
        self.names = names_of(draft.pattern)
        self.names |= zip((n for n in inner[:-1] if n in wanted), _INSTRUCTIONS, strict=False)
        self.names |= {draft.pattern: "r"} if draft.pattern in wanted else {}
        self.written: set[Expr] = set()

    def _is_asked(self, flag: str) -> bool:
        return flag == ONCE or flag.startswith("not .") or flag in self.language.facts

    def text(self) -> str:
        pattern = self._pattern(self.draft.pattern)
        guard = " and ".join(self._guard())
        return f"{pattern} => {self._term(self.draft.replacement)}" + f"  if {guard}" * bool(guard)

    def _pattern(self, node: Expr) -> str:
        is_first = node not in self.written
        self.written.add(node)
        if node.op == LITERAL or (not is_first and node in self.names):
            return self._term(node)
        if not node.args:
            size = f"@{node.bits}" * (node in self.sizes.pinned)
            return "#" * (node.op == SYMBOL) + self.names[node] + size
        own = (*LICENCES, "nuw", "nsw")
        flags = [name for name in node.flags if name in own and name not in self.everywhere]
        text = self._call(node, flags, [self._pattern(arg) for arg in node.args])
        return f"{text} as {self.names[node]}" if node in self.names else text

    def _term(self, node: Expr, in_guard: bool = False) -> str:
        if node in self.names:
            return self.names[node]
        if node.op == LITERAL:
            return literal_text(node)
        is_new = node in built(self.draft) and named(node.op).is_float and not _is_modifier(node)
        args = [self._term(arg, in_guard) for arg in node.args]
        if not in_guard and (spelling := self.language.vocabulary.spellings.get(node.op)):
            return spelling.format(*args)
        return self._call(node, self.kept if is_new else (), args)

    def _call(self, node: Expr, flags: Sequence[str], args: Sequence[str]) -> str:
        name = node.op if self.sizes.converts_to_any else named(node.op).sized_name(node.bits)
        brackets = f"[{', '.join(flags)}]" if flags else ""
        lane = f".{LANE_NAMES[node.value]}" * bool(named(node.op).result.lanes)
        return f"{name}{brackets}({', '.join(args)}){lane}"

    def _guard(self) -> Iterator[str]:
        pattern = self.draft.pattern
        yield from self.everywhere
        yield from (name for name in pattern.flags if name in MODES)
        yield from (self._term(test, in_guard=True) for test in self.draft.tests)
        for node in nodes(pattern):
            for flag in node.flags if node in self.names else ():
                name, *constants = flag.split()
                if flag.startswith("not ."):
                    yield f"not {self.names[node]}{constants[0]}"
                elif flag == ONCE or name in self.language.facts:
                    more = (self._constant(each, node) for each in constants)
                    yield f"{name}({', '.join([self.names[node], *more])})"
        yield from self._hints()

    def _hints(self) -> Iterator[str]:
        """A rule that pairs two values parts no other such pair, so that it comes to an end."""
        every = nodes(self.draft.pattern)
        leaves = [node.args for node in every if len(node.args) == 2 and len(calls(node)) == 1]
        for flag in dict.fromkeys(f for node in every for f in node.flags if is_hinted(f)):
            name = flag.removeprefix(HINT)
            subjects = [self.names[node] for node in every if flag in node.flags]
            if len(self.language.facts[name].sources) == 1:
                yield from (f"{name}({each})" for each in subjects)
            else:
                yield f"{name}({', '.join(subjects)})"
                yield from (f"not {name}({', '.join(map(self._term, args))})" for args in leaves)

    def _constant(self, word: str, subject: Expr) -> str:
        """A fact's constant is a number, or `#0` for the first symbol, or `~0` for its inverse."""
        if word.isdecimal():
            return literal_text(literal(int(word), subject.sort))
        symbol = self.names[Expr(SYMBOL, *subject.sort, (), int(word[1:]))]
        return symbol if word[0] == "#" else f"inot({symbol})"


def is_nameable(node: Expr) -> bool:
    return bool(node.args) and not _is_modifier(node) and not named(node.op).result.lanes


def _may_be_masked(node: Expr, inner: Sequence[Expr]) -> bool:
    """An arm of a select may wrap although it has `nuw`. A copy without the flag is always safe."""
    is_arm = any(is_select(named(each.op)) and node in each.args for each in inner)
    return is_arm and bool({"nsw", "nuw"} & named(node.op).attributes.keys())


def _is_modifier(node: Expr) -> bool:
    return bool(node.args) and "modifier" in named(node.op).attributes
