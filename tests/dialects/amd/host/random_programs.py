"""Seeded programs: the rules' own patterns and random instructions, in random surroundings."""

import random
from typing import NamedTuple

from rewrite.core.modes import Mode
from rewrite.dialects.amd import dpp
from rewrite.dialects.amd.encoding import SHORT_FORMATS, encodings, instruction_of
from rewrite.dialects.amd.engine.sources import FIELDS, PACKED_NEGATIONS, SWIZZLES
from rewrite.lang.literals import encode
from rewrite.lang.terms import Call, Literal, instructions
from tests.dialects.amd.host.programs import NUW, RADV_MODE, SCC, VCC, Const, Program, Temp

_INPUTS = "v1 v1 v1 v1 v2 v2 v2b v2b s1 s1 s1 s2 mask mask"
_MODES = [RADV_MODE] * 3 + [Mode.parse(text) for text in ("ieee", "ftz", "ftz", "ftz+rtz")]
_INTEGERS = (0, 1, 3, 8, 16, 24, 31, 64, 65, 0xFF, 0xFF00, 0xFFFF, -1, -16, -17, -256, 0x12345678)
_FLOATS = (0.0, -0.0, 0.5, 1.0, -1.0, 2.0, -4.0, 3.0, -7.5, 100.0, 0.15915494)
_CONTROLS = (0xB1, 0x104, 0x128, 0x140, 0x161, 0x2000055, 0x3FAC688, 0x1DE54C1)
_VGPRS = {16: "v2b", 32: "v1", 64: "v2"}


class Use(NamedTuple):
    """An operand, with the modifiers that the instruction should apply to it."""

    value: object
    modifiers: tuple[str, ...] = ()
    bits: int = 32


def forms_for(rules, gfx):
    """The forms whose patterns can be built on a generation."""
    return [
        form
        for rule in rules
        for form in rule.forms
        if form.layer == "vop3"
        and all(gfx in instruction_of(call.op).generations for call in instructions(form.pattern))
    ]


class Generator:
    def __init__(self, seed, gfx):
        self.random = random.Random(f"{seed} {gfx}")
        wave = 64 if gfx < 100 else self.random.choice((32, 64))
        self.program = Program(gfx, _INPUTS, wave, self.random.choice(_MODES))
        *values, one, other = self.program.inputs
        self.pools = {1: [one, other]}
        self.pools |= {n: [t for t in values if t.kind == kind] for n, kind in _VGPRS.items()}
        self.scalars = {n: [t for t in values if t.kind == k] for n, k in ((32, "s1"), (64, "s2"))}
        self.constants = set()
        self.conditions = set()  # the temporaries that are SCC
        forms = encodings().values()
        self.forms = [form for form in forms if gfx in form.generations and not form.is_address]
        self.controls = [control for control in _CONTROLS if dpp.exists(control, gfx)]

    def chance(self, probability):
        return self.random.random() < probability

    def add_pattern(self, form):
        sizing = self.random.choice(form.sizings)
        variables = {}
        for _ in range(1 + self.chance(0.15)):  # Value numbering then shares what it can.
            use = self._term(form.pattern, sizing, variables, False)
            self._finish(use.value, use.bits)
            if variables:
                variables.popitem()

    def add_instruction(self):
        form = self.random.choice(self.forms)
        self._finish(self._random_instruction(form), form.op.result.bits)

    def _finish(self, result, bits):
        """Gives a result to an instruction that could absorb it, or to one that cannot."""
        if result in self.conditions:
            self.program.keep(
                self.program.op("s_cselect_b32", *self.scalars[32][:2], self._scc(result))
            )
            return
        if bits > 1 and result.kind.startswith("s"):
            if self.chance(0.5):
                self.program.keep(result)
            result = self._vgpr(result, bits)
        readers = [
            (form, index)
            for form in self.random.sample(self.forms, 8)
            for index, source in enumerate(form.op.sources)
            if source.bits == bits and form.format != "pseudo"
        ]
        if readers and self.chance(0.6):
            form, index = self.random.choice(readers)
            result = self._random_instruction(form, {index: Use(result, (), bits)})
            bits = form.op.result.bits
        self.program.keep(result)
        if result not in self.conditions and (bits == 1 or result.kind.startswith("v")):
            self.pools[bits].append(result)

    def _random_instruction(self, form, given=()):
        uses = [
            self._variable(s.bits or self.random.choice((16, 32)), s.base == "float")
            for s in form.op.sources
        ]
        if form.op.name in ("p_extract", "p_insert"):
            width = self.random.choice((8, 16))
            numbers = (self.random.randrange(32 // width), width, self.random.randrange(2))
            uses[1:] = [Use(Const(n)) for n in numbers[: len(uses) - 1]]
        elif form.format != "pseudo":
            uses = [self._with_random_modifiers(form, i, use) for i, use in enumerate(uses)]
        for index in given:
            uses[index] = given[index]
        return self._instruction(form, uses)

    def _with_random_modifiers(self, form, index, use):
        if form.packed:
            names = [*SWIZZLES], [*PACKED_NEGATIONS] * form.signs[index]
        else:
            names = [*FIELDS] * (use.bits == 32), *([n] * form.signs[index] for n in ("abs", "neg"))
        chosen = (self.random.choice(each) for each in names if each and self.chance(0.15))
        return use._replace(modifiers=tuple(chosen))

    def _term(self, term, sizing, variables, is_float):
        bits = sizing[term.size]
        if isinstance(term, Literal):
            if bits == 1:
                return Use("exec" if term.value else Const(0), (), 1)
            return Use(Const(encode(term.value, bits), bits), (), bits)
        if not isinstance(term, Call):
            if term.name not in variables:
                variables[term.name] = self._variable(bits, is_float, term.const)
            return variables[term.name]
        if "modifier" in term.op.attributes:
            use = self._term(term.args[0], sizing, variables, is_float)
            if term.op.name == "dpp":
                return Use(self._register(use), ("dpp",))
            if term.op.name in ("lo", "hi"):
                return Use(self._half(self._register(use), term.op.name == "hi"), (), 16)
            return use._replace(modifiers=(*use.modifiers, term.op.name))
        pairs = zip(term.args, term.op.sources, strict=True)
        uses = [self._term(arg, sizing, variables, s.base == "float") for arg, s in pairs]
        if term.op.commutative and self.chance(0.5):
            uses[:2] = uses[1], uses[0]
        form = instruction_of(term.op)
        if form.is_address:
            return Use(self._load(form, uses))
        result = self._instruction(form, uses, second=form.op is not term.op)
        self._disturb(result)
        return Use(result, (), bits)

    def _disturb(self, result):
        """Sometimes adds what should stop a rule."""
        program = self.program
        if self.chance(0.08):
            program.keep(result)
        elif self.chance(0.02):
            program.block()
        elif self.chance(0.02):
            opcode = "s_and_saveexec_b64" if program.mask == "s2" else "s_and_saveexec_b32"
            program.raw(opcode, "mask scc exec", self.pools[1][0], "exec")

    def _variable(self, bits, is_float, constant=False):
        pick = self.random.choice
        if bits > 1 and (constant or self.chance(0.15)):
            if bits == 64:
                return Use(
                    Const(encode(pick((0.5, 1.0, -2.0) if is_float else (0, 7)), 64), 64), (), 64
                )
            value = encode(pick(_FLOATS if is_float else _INTEGERS), bits)
            return Use(Const(value, bits), (), bits)
        if bits >= 32 and self.chance(0.25):
            return Use(self.program.copy(_VGPRS[bits], pick(self.scalars[bits])), (), bits)
        if bits == 32 and self.chance(0.03):
            uniform = self.program.raw("p_as_uniform", "s1", pick(self.pools[32]))[0]
            return Use(self.program.copy("v1", uniform))
        if bits == 16 and self.chance(0.4):
            whole = pick(self.pools[32] + self.scalars[32])
            return Use(self._half(whole, self.chance(0.6)), (), 16)
        return Use(pick(self.pools[bits][:4] + self.pools[bits][-2:]), (), bits)

    def _half(self, whole, high):
        if self.chance(0.5):
            return self.program.raw("p_split_vector", "v2b v2b", whole)[high]
        return self.program.raw("p_extract_vector", "v2b", whole, Const(int(high)))[0]

    def _vgpr(self, sgpr, bits):
        whole = self.program.copy(_VGPRS[max(bits, 32)], sgpr)
        return self._half(whole, False) if bits == 16 else whole

    def _sgpr(self, use):
        """The operand if it can be a scalar opcode's, and otherwise any."""
        value, kind = use.value, "s2" if use.bits == 64 else "s1"
        if isinstance(value, Const):
            value = self.program.copy(kind, Const(value.value, max(use.bits, 32)))
            self.constants.add(value)
        is_scalar = isinstance(value, Temp) and value.kind == kind
        return value if is_scalar else self._stand_in(value, max(use.bits, 32))

    def _stand_in(self, value, bits):
        """The same SGPR each time, so that a variable of a pattern is one value."""
        return self.scalars[bits][value.number % len(self.scalars[bits])]

    def _scc(self, value):
        if value not in self.conditions:
            value = self.program.op("s_cmp_lt_u32", *self.scalars[32][:2])
        return value._replace(register=SCC)

    def _mask(self, value):
        return self.pools[1][0] if value in self.conditions else value

    def _load(self, form, uses):
        parts = dict(zip(form.op.params, uses, strict=True))
        given = {role: use for role, use in parts.items() if use.value != Const(0)}
        vector = self._register(given["vector"]) if "vector" in given else None
        scalar = self._sgpr(given["scalar"]) if "scalar" in given else None
        if form.format in ("ds", "scratch") and not (vector or scalar):
            vector = self.pools[32][0]
        offset = self.random.choice((0, 4, 2040))
        return self.program.load(form.op.name, vector, scalar, offset)

    def _register(self, use):
        if not isinstance(use.value, Const):
            is_sgpr = use.bits > 1 and use.value.kind.startswith("s")
            return self._vgpr(use.value, use.bits) if is_sgpr else use.value
        temp = self.program.copy(_VGPRS[use.bits], use.value)
        self.constants.add(temp)
        return temp

    def _instruction(self, form, uses, second=False):
        """Operands are in VGPRs, as instruction selection leaves most of them."""
        program, attributes = self.program, form.op.attributes
        # The generated pass does not fold every opcode on constants, as `apply` does.
        if all(isinstance(use.value, Const) or use.value in self.constants for use in uses):
            uses[0] = uses[0]._replace(value=self.pools[uses[0].bits][0])
        fields = {"flags": self.random.randrange(16) if self.chance(0.2) else 0}
        if not form.op.is_float and not form.packed:
            fields["flags"] = NUW * ("nuw" in attributes and self.chance(0.7))
        if form.on_masks:
            return program.op(form.op.name, *(self._mask(use.value) for use in uses))
        if form.in_sgprs:
            operands = (self._scc(u.value) if u.bits == 1 else self._sgpr(u) for u in uses)
            return self._results(
                form, program.op_and_carry(form.op.name, *operands, **fields), second
            )
        if form.format == "pseudo":
            registers = 2 if form.op.name == "p_create_vector" else 1
            operands = [
                *map(self._register, uses[:registers]),
                *(u.value for u in uses[registers:]),
            ]
            return program.op(form.op.name, *operands)

        if form.has_clamp and self.chance(0.12):
            fields["clamp"] = 1
        if "omod" in attributes and self.chance(0.05):
            fields["omod"] = self.random.randrange(1, 4)
        short = form.format_in(program.gfx) in SHORT_FORMATS
        plain_sizes = all(s.bits in (16, 32) for s in form.op.sources) and form.op.result.bits < 64
        sdwa = short and plain_sizes and not form.second and program.gfx < 110
        sdwa = sdwa and any(name in FIELDS for use in uses for name in use.modifiers)
        operands = [self._operand(form, i, use, fields, sdwa) for i, use in enumerate(uses)]
        if sdwa:
            fields |= {"sdwa": 1, "dst_sel": 8 if form.op.result.bits == 16 else 16}
        elif short and any(fields.get(name) for name in ("neg", "abs", "clamp", "omod")):
            fields["vop3"] = 1
        elif form.op.name == "v_cndmask_b32" and operands[2] != "exec" and self.chance(0.2):
            operands[2] = operands[2]._replace(register=VCC)
        elif "exec" in operands:
            fields["vop3"] = 1
        if "dpp" in uses[0].modifiers or (self.chance(0.04) and not sdwa):
            self._add_dpp(form, operands, fields)
        return self._results(form, program.op_and_carry(form.op.name, *operands, **fields), second)

    def _results(self, form, results, second):
        if form.has_scc:
            self.conditions.update(results[form.op.result.bits > 1 :])
        if results[1:] and self.chance(0.2):
            self.program.keep(results[not second])
        return results[second]

    def _add_dpp(self, form, operands, fields):
        is_plain = not any(fields.get(name) for name in ("vop3", "sdwa"))
        in_vgprs = all(isinstance(each, Temp) and each.kind == "v1" for each in operands)
        if form.has_dpp(self.program.gfx) and is_plain and in_vgprs:
            control = self.random.choice(self.controls)
            fields |= {"dpp": 1, "control": control, "unbound": self.chance(0.1)}

    def _operand(self, form, index, use, fields, sdwa):
        def set_bit(name, on=True):
            fields[name] = fields.get(name, 0) | on << index

        if use.bits == 1:
            return self._mask(use.value) if not isinstance(use.value, Const) else self.pools[1][0]
        value, picks = self._register(use), (0, 1)
        if sdwa:
            fields[f"sel{index}"] = use.bits // 2
        for name in use.modifiers:
            if name in FIELDS:
                offset, width = FIELDS[name]
                if sdwa:
                    fields[f"sel{index}"] = 32 * name.startswith("s") | width // 2 | offset // 8
                else:
                    numbers = map(Const, (offset // width, width, int(name.startswith("s"))))
                    value = self.program.op("p_extract", value, *numbers)
            elif name in SWIZZLES:
                picks = SWIZZLES[name]
            elif name in PACKED_NEGATIONS:
                set_bit("neg", PACKED_NEGATIONS[name][0])
                set_bit("abs", PACKED_NEGATIONS[name][1])
            elif form.signs[index] and name != "dpp":
                set_bit(name)
        if form.packed:
            set_bit("opsel_lo", picks[0])
            set_bit("opsel_hi", picks[1])
        elif form.mixed:
            set_bit("opsel_hi", use.bits == 16)
        elif form.format == "vop3p":
            set_bit("opsel_hi")
            set_bit("neg", index < form.signed(self.program.gfx))
        # The constant bus always has room for one scalar, unless a lane mask takes it.
        has_room = index == 0 and all(source.bits != 1 for source in form.op.sources)
        if has_room and isinstance(value, Temp) and use.bits == 32 and not use.modifiers:
            if isinstance(use.value, Const) and self.chance(0.5):
                value = self.program.copy("s1", use.value)
                self.constants.add(value)
            elif value in self.pools[32][:4] and self.chance(0.2):
                value = self.random.choice(self.scalars[32])
        return value
