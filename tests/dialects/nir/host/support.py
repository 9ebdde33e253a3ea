"""Compiling generated passes, and comparing shaders."""

import re
import tempfile
from pathlib import Path

import mesa_build
from mesa_build import drop_in
from mesa_build.harness import Harness, compile_pass
from rewrite import sources
from rewrite.apply import Optimiser, read_dump
from rewrite.core.primitives import is_nan
from rewrite.dialects.nir import host as nir_c
from rewrite.dialects.nir.engine.code import Kind
from rewrite.optimise.shader import Target

_COPIES = ("mov", "vec2", "vec3", "vec4", "vec5", "vec8", "vec16")


def mesa_warnings(build):
    """The warnings that Mesa's build turns on, as errors."""
    words = build.command("nir_opt_algebraic.c")
    return [*(w for w in words if w.startswith("-W") and w != "-Winvalid-pch"), "-Werror"]


def harness_for(build, text, *flags):
    """A sanitised harness with the passes of this C text. They trace the rules that fire."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "passes.c")
        source.write_text(text)
        own = ["-O0", "-DREWRITE_TRACE", *drop_in.beside_mesas(source), *mesa_warnings(build)]
        passes = compile_pass(build, source, *own, *mesa_build.SANITIZE, *flags)
    return Harness(build, [passes], mesa_build.SANITIZE)


def c_text(rules_text, name="rules"):
    return nir_c.render(sources.load_text(rules_text).rules, name)


def outline(text, clean_up=False):
    """What a shader computes: its effects in order, each with the whole expression that it reads.

    What each phi reads follows, so that values carried round a loop count too.
    Names, dead code, the order of commutative operands, and where values are computed and
    copied make no difference. An expression stands as a hash.
    """
    if clean_up:
        text = Optimiser(sources.load_text("")).apply(text, clean_up=True).text
    (shader,) = read_dump(text, "<shader>", Target(mesa=(26, 1))).shaders
    hashes, effects = {}, []

    def operands(instr):
        # Only a phi reads a value that comes later.
        return [[hashes.get(v, [0] * 16)[lane] for lane in lanes] for v, lanes in instr.sources]

    for instr in shader.instructions():
        read = operands(instr)
        if instr.kind is Kind.CONST:
            hashes[instr] = [hash((instr.bits, _one_nan(v, instr.bits))) for v in instr.value]
        elif instr.opcode in _COPIES:
            hashes[instr] = [lane for operand in read for lane in operand]
        elif instr.op:
            hashes[instr] = [_alu_lane(instr, read, lane) for lane in range(instr.lanes)]
        else:
            key = "" if instr.kind is Kind.PHI else "".join("".join(instr.verbatim.pieces).split())
            whole = hash((key, *map(tuple, read)))
            hashes[instr] = [hash((whole, lane)) for lane in range(instr.lanes)]
            if instr.kind is Kind.FIXED:
                effects.append(whole)
    phis = [instr for instr in shader.instructions() if instr.kind is Kind.PHI]
    return effects + [hash(tuple(map(tuple, operands(phi)))) for phi in phis]


def _one_nan(value, bits):
    """Folding may or may not keep a payload. Small negative integers only look like NaNs."""
    return "nan" if bits >= 16 and is_nan(value, bits) and value < (1 << bits) - 256 else value


def _alu_lane(instr, read, lane):
    pairs = zip(read, instr.op.sources, strict=True)
    operands = [tuple(lanes) if kind.lanes else (lanes[lane],) for lanes, kind in pairs]
    if instr.op.commutative:
        operands[:2] = sorted(operands[:2])
    return hash((instr.opcode, instr.bits, instr.flags, instr.op.result.lanes and lane, *operands))


def side_by_side(build, files, calls, flags=(), objects=()):
    """A harness with the same passes from two C files: Mesa's, and then ours.

    `calls` has the C of a call for each NAME. They become the passes `mesa_NAME` and `our_NAME`.
    """
    objects = [*objects]
    for side, source in zip(("mesa", "our"), files, strict=True):
        text = source.read_text()
        functions = {*re.findall(r"^bool\n(\w+)\(", text, re.MULTILINE)}
        lines = [*(f"#define {name} {side}_own_{name}" for name in sorted(functions)), text]
        lines += [f"bool {side}_{n}(nir_shader *s) {{ return {c}; }}" for n, c in calls.items()]
        (wrapped := source.with_name(f"{side}_side.c")).write_text("\n".join(lines))
        checks = mesa_build.SANITIZE if side == "our" else ()
        objects.append(compile_pass(build, wrapped, "-O0", *checks, *flags))
    return Harness(build, objects, mesa_build.SANITIZE)


def both(harness, setups, mesa, ours):
    """For each set-up, the shader after Mesa's command and after ours."""
    steps = ("save", "restore", mesa, "print", "restore", ours, "print")
    answers = harness.run([line for setup in setups for line in (*setup, *steps)]).answers
    printed = [answer for answer in answers if len(answer) > 1]
    return list(zip(printed[::2], printed[1::2], strict=True))
