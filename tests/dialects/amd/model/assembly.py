"""From an instruction as ACO prints it to LLVM's assembly language.

A temporary's number is its register. %2 is VCC, and those from %20 up are SGPRs.
"""

import re
import subprocess

from rewrite.dialects.amd.encoding import SHORT_FORMATS
from rewrite.dialects.amd.engine.operands import read_operand
from rewrite.dialects.amd.limits import inline_floats
from tests.dialects.amd.model.names import mnemonic

CHIPS = {
    90: "gfx900",
    101: "gfx1010",
    103: "gfx1030",
    110: "gfx1100",
    115: "gfx1150",
    120: "gfx1201",
}
MASK, FIRST_SGPR = 2, 20
_OMODS = {"*2": "mul:2", "*4": "mul:4", "*0.5": "div:2"}


def rejected(program, gfx, lines):
    """The assembler's complaint about each line that it has one for."""
    features = "+wavefrontsize64" + ",+real-true16" * (gfx >= 110)
    options = ["-triple=amdgcn", f"-mcpu={CHIPS[gfx]}", f"-mattr={features}", "-filetype=null"]
    run = subprocess.run(
        [program, *options], input="\n".join(lines), capture_output=True, text=True
    )
    errors = re.findall(r"^<stdin>:(\d+):\d+: error: (.*)", run.stderr, re.M)
    assert bool(errors) == bool(run.returncode), run.stderr
    return {lines[int(number) - 1]: message for number, message in errors}


def assembly(encoding, text, gfx):
    name, rest = text.split(" ", 1)
    *texts, last = rest.split(", ")
    last, *words = last.split()
    operands = [read_operand(each, bool(encoding.packed)) for each in (*texts, last)]
    modifiers = [each for _, _, each in operands]
    selections = dict(word.split(":") for word in words if "_sel:" in word)
    op, sizes = encoding.op, [source.bits for source in encoding.op.sources]
    if op.name.startswith("v_alignb") and gfx >= 110:  # LLVM reads the count from a half.
        sizes[2] = 16

    spelled = []
    for index, (core, _, each) in enumerate(operands):
        core = _core(encoding, core, sizes[index], each, gfx)
        if selections.get(f"src{index}_sel", "").startswith("s"):
            core = f"sext({core})"
        core = f"|{core}|" if each.abs else core
        spelled.append(f"neg({core})" if each.neg else core)
    if name == op.attributes.get("mulk"):
        spelled[1:] = spelled[:0:-1]
    if encoding.has_scc:  # SCC and a tied operand are not written.
        spelled = spelled[: 3 if name == op.attributes.get("addk") else 2]

    tail = [*_selects(encoding, operands, gfx)]
    if encoding.packed or encoding.signed_operands:
        for field in "neg_lo", "neg_hi":
            tail += _bits(field, [each.packed_negation in (field, "pk_neg") for each in modifiers])
    tail += [word for word in words if word == "clamp"]
    tail += [_OMODS[word] for word in words if word in _OMODS]
    for field, part in selections.items():
        tail.append(f"{field}:" + re.sub("^[us]([a-z]+)", r"\1_", part).upper())
        if field == "dst_sel":
            tail.append(f"dst_unused:UNUSED_{'PRESERVE' if 'dst_preserve' in words else 'PAD'}")
    others = (word for word in words if not re.match(r"clamp|\*|dst_|src", word))
    tail += ["fi:1" if word == "fi" else word for word in others]
    registers = ", ".join([*_results(encoding, gfx), *spelled])
    # Left to itself, LLVM would also try SDWA, and fold a constant's sign into a literal.
    is_vop3 = any(each.neg for each in modifiers) or "clamp" in words
    suffix = "_e64" * (is_vop3 and encoding.format in SHORT_FORMATS and set(words) <= {"clamp"})
    return " ".join([mnemonic(name, gfx) + suffix, registers, *tail])


def _results(encoding, gfx):
    bits = encoding.op.result.bits
    if bits == 1:
        return [] if encoding.has_scc else ["vcc"]
    first = _register(FIRST_SGPR + 10 if encoding.in_sgprs else 0, bits)
    is_half = bits == 16 and gfx >= 110 and not (encoding.in_sgprs or encoding.mixed)
    return [first + ".l" * is_half, *["vcc"] * (encoding.second == "carry")]


def _register(number, bits):
    file = "s" if number >= FIRST_SGPR else "v"
    return f"{file}[{number}:{number + 1}]" if bits == 64 else f"{file}{number}"


def _constant(encoding, core, bits, modifiers):
    if core.startswith("0x"):  # LLVM has no way to write 32 bits for a mix.
        return hex(int(core, 16) & 0xFFFF) if encoding.mixed or bits == 16 else core
    # Given as bits, a float is a literal unless LLVM too has it inline. But LLVM would fold a sign
    # into those bits, and it types the 16-bit operands of a scalar compare as integers.
    as_bits = bits >= 16 and not (encoding.packed or encoding.is_scalar or modifiers.neg)
    known = inline_floats(bits) if as_bits else {}
    return hex(known[core]) if core in known else core.replace("1/(2*PI)", "0.15915494")


def _core(encoding, core, bits, modifiers, gfx):
    if not core.startswith("%"):
        return _constant(encoding, core, bits, modifiers)
    number = int(core[1:].removesuffix(":scc"))
    if bits == 1:
        return "vcc" if number == MASK else _register(number, 64)
    is_half = bits == 16 and gfx >= 110 and number < FIRST_SGPR
    return _register(number, bits) + (".h" if modifiers.half == "hi" else ".l") * is_half


def _selects(encoding, operands, gfx):
    modifiers = [each for _, _, each in operands]
    if encoding.packed:
        swizzles = [each.swizzle or "pk_xy" for each in modifiers]
        yield from _bits("op_sel", [each[3] == "y" for each in swizzles])
        yield from _bits("op_sel_hi", [each[4] == "y" for each in swizzles], always=True)
        return
    high = [each.half == "hi" for each in modifiers]
    if encoding.mixed:
        yield from _bits("op_sel", high)
        yield from _bits("op_sel_hi", [bool(each.half) for each in modifiers])
    elif gfx < 110 or any(
        each.half == "hi" and int(core[1:]) >= FIRST_SGPR for core, _, each in operands
    ):
        yield from _bits("op_sel", [*high, False])


def _bits(name, bits, always=False):
    return [f"{name}:[{','.join(str(int(bit)) for bit in bits)}]"] * (always or any(bits))
