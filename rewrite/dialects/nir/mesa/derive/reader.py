"""Decides what a name means from its C: one of our definitions if it can, or else the C's own."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from rewrite.core.table import builtins
from rewrite.dialects.nir.mesa import digests, releases
from rewrite.dialects.nir.mesa.c.syntax import Unreadable
from rewrite.dialects.nir.mesa.c.unit import Unit
from rewrite.dialects.nir.mesa.derive import comparison, spelling
from rewrite.dialects.nir.mesa.derive.analyses import CLASS_ANALYSIS, CLASS_OF_CONSTANT
from rewrite.dialects.nir.mesa.derive.helpers import Helper, Reading
from rewrite.dialects.nir.mesa.derive.opcodes import Case, cases
from rewrite.dialects.nir.mesa.derive.source import Source
from rewrite.dialects.nir.mesa.memo import Memo
from rewrite.dialects.nir.mesa.releases import NEWEST, Meaning
from rewrite.dialects.nir.mesa.script import Opcode
from rewrite.errors import InputError
from rewrite.lang.definitions import users_ops
from rewrite.lang.syntax import Definition
from rewrite.lang.terms import Op

_CAPPED = {"ldexp", "ldexpf", "frexp", "frexpf"}  # as `libc.h` writes them
_NEW = "is new"
_OTHER_SIGNATURE = "has another signature"


class Reader:
    def __init__(self, folder: Path, opcodes: dict[str, Opcode]) -> None:
        self.source = Source(folder, opcodes)
        self._opcodes = opcodes

    def opcode(self, name: str, members: Sequence[str]) -> Meaning:
        return self._decided(
            name,
            lambda: [self.opcode_digest(member) for member in members],
            lambda: [self.source.constant_folder().layouts(f"evaluate_{m}") for m in members],
            lambda: self._opcode(name, members),
        )

    def helper(self, name: str, base: str, is_constant: bool, header: Path | None) -> Meaning:
        """An empty meaning if the tree does not have it."""
        try:
            if not header and not self.source.helpers().defines(name):
                return Meaning()
        except Unreadable as problem:
            return Meaning(problem=str(problem))
        return self._decided(
            f"{name} {base} {is_constant}",
            lambda: [self.helper_digest(name, header)],
            lambda: [self.source.helpers(header).layouts(name)],
            lambda: self._helper(name, base, is_constant, header),
        )

    def _decided(
        self,
        question: str,
        digest: Callable[[], list[str]],
        layouts: Callable[[], list[str]],
        derive: Callable[[], Meaning],
    ) -> Meaning:
        try:
            known = [digests.dependencies().releases.get(each) for each in digest()]
            if all(known):
                return Meaning(known[0] or "")
            memo = Memo(repr((question, digest(), layouts())))
            if (meaning := memo.get()[0]) is None:
                memo.put(meaning := derive(), {})
            return meaning
        except Unreadable as problem:
            return Meaning(problem=str(problem))
        except (RecursionError, InputError):
            return Meaning(problem="it is too large for a definition")

    def opcode_digest(self, name: str) -> str:
        code = self.source.constant_folder().digest(f"evaluate_{name}")
        return digests.short(f"{name} {self._opcodes[name][:3]} {code}")

    def helper_digest(self, name: str, header: Path | None = None) -> str:
        analysis = self._analysis(name, header)
        classes = analysis and analysis.digest(CLASS_OF_CONSTANT)
        return digests.short(f"{name} {self.source.helpers(header).digest(name)} {classes}")

    def _analysis(self, name: str, header: Path | None) -> Unit | None:
        asks = CLASS_ANALYSIS in self.source.helpers(header).needs(name)
        return self.source.range_analysis() if asks else None

    def cases(self, name: str) -> list[Case]:
        unit = self.source.constant_folder()
        return cases(unit, name, self._opcodes[name])

    def reading(
        self, name: str, base: str, is_constant: bool = False, header: Path | None = None
    ) -> Reading:
        unit = self.source.helpers(header)
        helper = Helper(unit, name, base, self._analysis(name, header))
        return helper.read(is_constant)

    def _opcode(self, name: str, members: Sequence[str]) -> Meaning:
        ours = releases.builtin_opcode(name)
        if ours and "opaque" in ours.attributes:  # Its folder's value is not the hardware's.
            return Meaning(NEWEST)
        read = {member: self.cases(member) for member in members}
        notes = []
        for release in _distinct(lambda r: releases.definitions(r).get(name)) if ours else ():
            found = (self._difference(release, member, read[member]) for member in members)
            if not (note := next(filter(None, found), "")):
                return Meaning(release)
            notes.append(note)
        opcode, is_family = self._opcodes[members[0]], name not in members
        if is_family:
            result = opcode.types[-1].rstrip("0123456789")
            opcode = opcode._replace(types=(*opcode.types[:-1], result))
        # A primitive cannot be declared again.
        is_taken = releases.is_taken(name) and (not ours or "primitive" in ours.attributes)
        every = [case for each in read.values() for case in each]
        needs = self.source.constant_folder().needs
        is_capped = any(needs(f"evaluate_{member}") & _CAPPED for member in members)
        text = spelling.opcode_text(name + "_" * is_taken, opcode, every, is_family, is_capped)
        declared_by(text)
        return Meaning(text=text, note=[*notes, _NEW][0])

    def _difference(self, release: str, name: str, read: list[Case]) -> str:
        own = releases.definitions(release).get(name)
        op = _op(own) if own else releases.builtin_opcode(name)
        if op is None or not comparison.same_signature(op, self._opcodes[name], read):
            return _OTHER_SIGNATURE
        # A tree from before `poison` gives a value where there is none.
        marks = name in digests.dependencies().poisoned and bool(poisoned(self._opcodes))
        instances = (i for case in read for i in comparison.opcode_instances(name, op, case, marks))
        accepted = () if own else digests.dependencies().instances
        return str(comparison.first_difference(instances, accepted) or "")

    def _helper(self, name: str, base: str, is_constant: bool, header: Path | None) -> Meaning:
        reading = self.reading(name, base, is_constant, header)
        notes = []
        for release in _distinct(lambda each: releases.parts(each, name, base, is_constant)):
            if not (note := helper_difference(release, name, base, is_constant, reading)):
                return Meaning(release)
            notes.append(note)
        stem = f"{name}_{base}" + "_constant" * (is_constant and reading.needs_constant)
        tests = {"_".join([stem, *licences]): licences for licences in reading.tests}
        kind = "pred" if reading.needs_constant else "fact"
        asks = name if kind == "fact" and len(tests) == 1 else ""
        texts = (
            spelling.test_text(kind, n, reading.tests[each], asks) for n, each in tests.items()
        )
        text = "\n".join(texts)
        declared_by(text)
        return Meaning("", text, notes[0], "", tuple(tests.items()), reading.any_lane)


def poisoned(opcodes: dict[str, Opcode]) -> list[str]:
    """Those whose C marks some results as undefined."""
    return sorted(name for name, opcode in opcodes.items() if "poison" in opcode.folder_code)


def helper_difference(
    release: str, name: str, base: str, is_constant: bool, reading: Reading
) -> str:
    """Empty if the reading is proved to be the release's meaning."""
    if not (parts := releases.parts(release, name, base, is_constant)):
        return _NEW
    needs_constant = any(part.definition.kind == "pred" for part in parts)
    if (needs_constant, name in releases.ANY_LANE) != (reading.needs_constant, reading.any_lane):
        return "asks about other operands"
    waivers = {part.waiver for part in parts if part.waiver}
    if not waivers <= {licence for each in reading.tests for licence in each}:
        return "heeds other float flags"
    # Under `ninf`, the newest release's ranges overlook any infinity, which ours do not copy.
    waivers |= {"ninf"} if release == NEWEST else set()
    ops = [_op(part.definition) for part in parts]
    least = releases.least_bits(release, name)
    instances = comparison.helper_instances(ops, least, waivers, reading)
    return str(comparison.first_difference(instances) or "")


def declared_by(text: str) -> Op:
    """The last declaration. Raises `InputError` if the text is past the language's limits."""
    scope = builtins().copy()
    for each in releases.parsed(text, "<derived>"):
        (op,) = users_ops(each, scope, scope.layer("nir"))
        scope.declare(each.name, op)
    return op


def _distinct(meaning: Callable[[str], object]) -> Iterator[str]:
    """The first release with each meaning."""
    seen = []
    for release in digests.known():
        if (each := meaning(release)) not in seen:
            seen.append(each)
            yield release


def _op(definition: Definition) -> Op:
    return users_ops(definition, builtins(), builtins().layer("nir"))[0]
