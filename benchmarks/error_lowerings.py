"""Mesa's approximate lowerings, read from its tables and from what its SPIR-V reader builds.

Each is a tree of NIR opcodes, which can be spelled as a rule or handed to Mesa's constant folder.
"""

import re
import struct
import tempfile
from pathlib import Path
from typing import NamedTuple

from mesa_build import drivers
from mesa_build.assembler import Shader
from rewrite.dialects.nir.engine.code import Function, Kind
from rewrite.dialects.nir.engine.reader import read_shader
from rewrite.lang.literals import as_float, encode
from rewrite.lang.terms import Call, Literal, Var, unswizzled
from rewrite.optimise.shader import Target
from rewrite.sources import load

SIZES = (16, 32)
# Their numbers in GLSL.std.450.
_BUILT = {
    **{"fasin": 16, "facos": 17, "fatan": 18, "fatan2": 25, "ftan": 15},
    **{"fsinh": 19, "fcosh": 20, "ftanh": 21, "fexp": 27, "flog": 28},
}
_LOWERED = ("fdiv", "fsqrt", "fpow", "fsin", "fcos", "ffma", "flrp", "fmod", "frem")
# After these passes a sine's operand is not in radians, and Vulkan has no limit for such a sine.
_OTHER_ANGLES = re.compile("lima_|midgard_|r300_transform_fs_trig")


class Step(NamedTuple):
    op: str  # or `input` or `const`
    bits: int
    args: tuple = ()
    value: int = 0  # an input's position, or a constant's bits

    def text(self):
        if self.op == "input":
            return "abc"[self.value]
        if self.op == "const":
            return repr(as_float(self.value, self.bits))
        return f"{self.op}({', '.join(map(Step.text, self.args))})"


class Lowering(NamedTuple):
    function: str
    operands: int
    origin: str
    result: Step

    @property
    def pattern(self):
        bits = self.result.bits
        return Step(
            self.function, bits, tuple(Step("input", bits, (), n) for n in range(self.operands))
        )


def from_tables(src):
    """The rules for a lone opcode. One that another table repeats is left out."""
    found = {}
    for table in (src / "src/compiler/nir/nir_opt_algebraic.py", *drivers.tables(src)):
        for rule in load([str(table)]).rules:
            form = rule.forms[0] if rule.forms else None
            if (
                not form
                or form.pattern.op.name not in _LOWERED
                or _OTHER_ANGLES.match(rule.pass_name)
            ):
                continue
            args = [*map(unswizzled, form.pattern.args)]
            names = [arg.name for arg in args if isinstance(arg, Var) and not arg.const]
            root = unswizzled(form.replacement)
            if len({*names}) < len(args) or not isinstance(root, Call):
                continue
            for sizing in (each for each in form.sizings if each[form.pattern.size] in SIZES):
                result = _of_term(root, sizing, names)
                function = form.pattern.op.name
                found.setdefault(
                    (function, result), Lowering(function, len(names), rule.label, result)
                )
    return list(found.values())


def _of_term(term, sizing, names):
    term = unswizzled(term)
    bits = sizing[term.size]
    if isinstance(term, Var):
        return Step("input", bits, (), names.index(term.name))
    if isinstance(term, Literal):
        return Step("const", bits, (), encode(float(term.value), bits))
    return Step(term.op.name, bits, tuple(_of_term(arg, sizing, names) for arg in term.args))


def from_spirv(harness):
    found = []
    for function, number in _BUILT.items():
        operands = 2 if function == "fatan2" else 1
        for bits in SIZES:
            with tempfile.NamedTemporaryFile(suffix=".spv") as file:
                Path(file.name).write_bytes(_module(number, operands, bits))
                # Without integers a sign is copied by a select, which intervals can follow.
                commands = ["option no_integers 1", f"load {file.name}", "settle copy_prop dce"]
                result = _stored(harness, commands)
            found.append(Lowering(function, operands, "SPIR-V reader", result))
    return found


def _module(number, operands, bits):
    """A fragment shader that stores the function of its inputs."""

    def words(text):
        size = len(text) // 4 + 1
        return struct.unpack(f"<{size}I", text.encode().ljust(4 * size, b"\0"))

    glsl, main, void, signature, real, to_input, to_output, output, label, result = range(1, 11)
    inputs, loaded = range(11, 11 + operands), range(13, 13 + operands)
    code = [
        (17, 1),  # OpCapability Shader
        *[(17, 9), (17, 4436)] * (bits == 16),  # Float16, StorageInputOutput16
        (11, glsl, *words("GLSL.std.450")),  # OpExtInstImport
        (14, 0, 1),  # OpMemoryModel
        (15, 4, main, *words("main"), output, *inputs),  # OpEntryPoint
        (16, main, 7),  # OpExecutionMode OriginUpperLeft
        *((71, each, 30, place) for place, each in [(0, output), *enumerate(inputs)]),  # Location
        *[(19, void), (33, signature, void), (22, real, bits)],  # types
        *[(32, to_input, 1, real), (32, to_output, 3, real)],
        *[(59, to_output, output, 3), *((59, to_input, each, 1) for each in inputs)],  # OpVariable
        *[(54, void, main, 0, signature), (248, label)],  # OpFunction, OpLabel
        *((61, real, *pair) for pair in zip(loaded, inputs, strict=True)),  # OpLoad
        (12, real, result, glsl, number, *loaded),  # OpExtInst
        *[(62, output, result), (253,), (56,)],  # OpStore, OpReturn, OpFunctionEnd
    ]
    body = [word for op, *rest in code for word in (len(rest) + 1 << 16 | op, *rest)]
    return struct.pack(f"<{5 + len(body)}I", 0x07230203, 0x10300, 0, 15, 0, *body)


def _stored(harness, commands):
    """What the shader's last instruction stores. Its inputs are numbered as it loads them."""
    dump = harness.run(["options none", *commands, "print"]).answers[-1]
    parts = read_shader(dump.splitlines(), 0, "<Mesa>", Target()).parts
    *instructions, store = next(p for p in parts if isinstance(p, Function)).instructions()
    steps, loads = {}, 0
    for each in instructions:
        if each.kind is Kind.ALU:
            steps[each] = Step(
                each.op.sized_name(each.bits), each.bits, tuple(steps[s] for s, _ in each.sources)
            )
        elif each.kind is Kind.CONST:
            steps[each] = Step("const", each.bits, (), each.value[0])
        elif "load_deref" in each.text:
            steps[each], loads = Step("input", each.bits, (), loads), loads + 1
    return steps[store.sources[-1][0]]


def folded(harness, step, inputs, given=None):
    """The bits that Mesa's constant folder makes of it. `given` has the bits of some steps."""
    shader, values, given = Shader(), {}, given or {}

    def build(step):
        if step not in values:
            if step in given or not step.args:
                own = inputs[step.value] if step.op == "input" else step.value
                values[step] = shader.const(step.bits, given.get(step, own))
            else:
                values[step] = shader.alu(step.op, *map(build, step.args), bits=step.bits)
        return values[step]

    result = _stored(harness, [*shader.output(build(step)).commands, "settle constant_folding dce"])
    assert result.op == "const"
    return result.value
