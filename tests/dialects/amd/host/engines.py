"""Runs a generated pass in the harness, and the Python matcher on the same programs."""

import os
import re
import subprocess
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from mesa_build import SANITIZE
from mesa_build.aco import aco
from rewrite.dialects.amd import host as aco_cpp
from rewrite.dialects.amd.engine import AcoProgram
from rewrite.dialects.amd.engine.sources import resolved
from rewrite.optimise.driver import Driver
from rewrite.optimise.flow import Flow
from rewrite.optimise.shader import Target
from rewrite.optimise.verify.whole import Whole

# ACO's own warnings. Its headers are not clean under -Wextra.
WARNINGS = ("-Wall", "-Wshadow", "-Wimplicit-fallthrough", "-Wmissing-declarations", "-Werror")


class Result(NamedTuple):
    before: str
    after: str
    changed: bool
    fired: Counter

    def lines(self):
        """The instructions after the pass, without the frame that every program has."""
        frame = r"p_(startpgm|logical_\w+|branch|unit_test)|s_endpgm"
        lines = (line.strip() for line in self.after.splitlines() if line.startswith("\t"))
        return [line for line in lines if not re.search(frame, line)]

    def opcodes(self):
        return [line.rpartition("= ")[2].split()[0] for line in self.lines()]


class Engines:
    def __init__(
        self, mesa_src, folder, rules, name="under_test", host="", sanitize=False, scopes=()
    ):
        self.rules = rules
        source = Path(folder) / "under_test.cpp"
        source.write_text(aco_cpp.render(rules, name, scopes) + host)
        parts, flags = aco(mesa_src), SANITIZE * sanitize
        harness = parts.compile(Path(__file__).with_name("harness.cpp"), "-O0")
        generated = parts.compile(source, "-O0", "-DREWRITE_TRACE", *WARNINGS, *flags)
        self.harness = parts.link("harness", [harness, generated], *flags)
        self._driver = None

    def run(self, *programs):
        """ACO's validator has passed each program, before and after."""
        done = subprocess.run(
            [self.harness],
            input="".join(map(str, programs)),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"},
        )
        assert done.returncode == 0, done.stdout[done.stdout.rfind("=== before") :]
        parts = re.split(r"^=== \w+\n", done.stdout, flags=re.MULTILINE)[1:]
        return [
            Result(before, after, changed.strip() == "1", Counter(trace.splitlines()))
            for before, trace, after, changed in zip(*[iter(parts)] * 4, strict=True)
        ]

    def compare(self, program, result):
        """Both matchers fire the same rules and give the same code, which computes the same."""
        self._driver = self._driver or Driver(self.rules, Target())
        target = self._driver.target = Target(
            gfx=program.gfx, mode=program.mode, ops=self._driver.ops
        )
        ours, theirs = _read(result.after, target), _read(result.before, target)
        fired = self._driver.run(theirs, "<program>").fired
        written = "\n".join(theirs.write())
        context = f"{program.gfx} {program.mode}\n{result.before}\n"
        context += f"C++:\n{result.after}\nPython:\n{written}"
        assert result.fired == fired, f"{result.fired - fired} != {fired - result.fired}\n{context}"
        theirs = _read(written, target)
        assert ours.cost() == theirs.cost(), context
        names = {}
        for one, other in zip(_kept(ours, names), _kept(theirs, names), strict=True):
            assert one == other, f"{one[0]}\n{context}"


def differences(program, before, after):
    """What `apply --verify` says of two dumps."""
    target = Target(gfx=program.gfx, mode=program.mode)
    flows = Flow(), Flow()
    for text, flow in zip((before, after), flows, strict=True):
        _read(text, target).describe(flow)
    return Whole({}, program.mode, program.gfx).difference(*flows, licensed=False)


def _read(text, target):
    return AcoProgram.read(text.splitlines(), 0, "<program>", target)[0]


def _kept(program, names):
    """What each instruction that is not modelled reads, however that is encoded."""
    values = {}

    def name(key):
        return names.setdefault(key, len(names))

    def operand(source, site):
        source = resolved(source, site)
        origin = values.get(source.temp, source.temp.number) if source.temp else source.value
        return source.temp is None, str(origin), source.bits, source.modifiers, source.value

    for instruction in program.listing.instructions:
        site = instruction.site
        if node := instruction.node:
            op, form = node.encoding.op.name, node.encoding
            operands = [operand(source, site) for source in node.sources]
            ways = [(op, *operands)]
            if form.swapped:
                ways.append((form.swapped, operands[1], operands[0], *operands[2:]))
            key = (min(ways), node.flags, node.clamp, node.omod, node.destination)
        elif copy := instruction.copy:
            key = (operand(copy.source, site), copy.first)
        else:
            reads = [values.get(temp, temp.number) for temp in instruction.reads]
            text = instruction.opcode if instruction.address else instruction.text
            yield re.sub(r"%\d+", "%", text), reads
            continue
        for index, temp in enumerate(instruction.definitions):
            values[temp] = f"v{name((key, index, temp.kind))}"
