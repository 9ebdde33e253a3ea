"""Small rules on small shaders, in real Mesa. The rules are probes, and most are not sound."""

import re

import pytest

import mesa_build
from mesa_build import assembler as asm
from mesa_build.assembler import Shader
from rewrite import sources
from rewrite.dialects.nir import host as nir_c
from rewrite.lang.literals import encode
from rewrite.match import shapes
from tests.dialects.nir.host.support import c_text, harness_for, mesa_warnings, outline

pytestmark = pytest.mark.mesa

SUM = "iadd({}, {})"
TWELVE = "a0"
for _n in range(1, 13):
    TWELVE = SUM.format(TWELVE, f"imul(a{_n}, a{_n - 1})")

RULES = f"""
option lower_fdiv
fact finite(a) = flt(fabs(a), inf)
fact positive(a) = not flt(a, 0.0)
fact small(a, #b) = ult(a, b)
fact aligned(a) = ieq(iand(a, 3), 0)
use low_nibble(r) = iand(r, 15)
use is_only_used_as_float(r: float) = flush(r)
op low_mask(k) = isub(ishl(1, k), 1)
op quotient(a, b) = undefined_if(ieq(b, 0), udiv(a, b))

pass order
first: isub(a, 0) => a
second: isub(a, #b) => b
iadd(ineg(a), iabs(b)) => a
imul(iadd(a, b), c) => isub(a, c)

pass lanes
iadd(a, 0) => a
ixor(a, a) => 0
ineg(ineg(a)) => a
imul(a, #b) => ishl(a, find_lsb(b)) if ieq(bit_count(b), 1)
fdot2(a, vec2(b, 0.0)) => fmul(a.x, b)
pack_64_2x32_split(unpack_64_2x32(a).x, unpack_64_2x32(a).y) => a

pass flags
fadd(fmul(a, b), c) => ffma(a, b, c) if contract
fsub(a, b) => fadd[exact](a, fneg(b))
iadd[nuw](a, a) => ishl[nuw](a, 1)

pass sizes
u2u(u2u(a@8)) => u2u(a)
iabs(a) => iadd(a, bits(a))
find_lsb(a) => ufind_msb(a)

pass modes
fmul(a, #b) => a if feq(b, 0.0)
fadd(a, #b) => a if feq(fadd(b, 1.0), 1.0)
fabs(a) => a if ftz

pass facts
fabs(a) => a if positive(a)
fsat(a) => fneg(a)
umod(a, #b) => a if small(a, b)
iand(a, -4) => a if aligned(a)
ior(a, 16) as r => a if low_nibble(r)

pass promises
fabs(a) => a if positive(a)
fmul(a, a) => 0.0 if nnan
fcanonicalize(a) as r => a if is_only_used_as_float(r)

pass licences
bcsel(c, -1.0, -0.0) => fneg(b2f(c))
fmin(a, b) => a if inexact
fmax(a, b) => fadd(a, b)
fneg(#a) => fexp2(a)

pass arguments
iand(a, 0xff) => a if small(a, 200)
ushr(a, #b) => 0 if small(a, ishl(1, b))
fdot2(a, #b) => a.x if small(a, b.yx) and small(a, iadd(b, 1))

pass own
ushr(a, #k) => iand(a, low_mask(k))
imul(a, #k) => iadd(a, quotient(100, k))
ball_iequal2(a, #b) => bany_inequal2(a, low_mask(b.yx))

pass shared
fmul(fadd(a, b) as m, m) => fmax(a, m)
isub(m, ineg(a) as m) => a
iadd(iadd(ineg(a) as m, ineg(b)), m) => a
fsub(m.y, fneg(a).x as m) => a.y

pass worklist
iadd(a, 0) => a
inot(inot(a)) => a

pass traits
fmul(a, #b) => b if fneu(b, b)
flt(#a, b) => false if fneu(a, a)
fadd(fmul(a, b), fmul(a, c)) => fmul(a, fadd(b, c))
isub(a, ineg(a)) => a
bcsel(c, a, a) => a
ineg(a@64) => a
ult(a@16, b) => true

pass swaps
{TWELVE} => a0

pass options
fdiv(a, b) => fmul(a, frcp(b)) if option.lower_fdiv
"""


@pytest.fixture(scope="module")
def harness(build):
    return harness_for(build, c_text(RULES, "probe"))


@pytest.fixture
def becomes(harness):
    """Whether one call turns what `before` builds into what `after` builds."""

    def check(name, before, after=None, setup=(), mode=0):
        shaders = [Shader(), Shader()]
        for shader, make in zip(shaders, (before, after or before), strict=True):
            shader.output(make(shader))
        first, second = ([*shader.commands, f"mode {mode}"] for shader in shaders)
        commands = [*setup, *first, f"run probe_{name}", "print", *second, "print"]
        progress, got, wanted = harness.run(commands).answers
        assert outline(got) == outline(wanted), got
        assert progress == ("1" if after else "0")

    return check


def test_the_first_rule_wins(becomes):
    becomes("order", lambda s: s.alu("isub", s.input(), s.const(32, 0)), lambda s: s.input())


def test_operands_match_either_way_and_straight_comes_first(becomes):
    def crossed(s):
        a, b = s.input(), s.input()
        return s.alu("iadd", s.alu("iabs", b), s.alu("ineg", a))

    def ambiguous(s):
        a, b, c, d = (s.input() for _ in range(4))
        return s.alu("imul", s.alu("iadd", a, b), s.alu("iadd", c, d))

    def straight(s):
        a, _, c, d = (s.input() for _ in range(4))
        return s.alu("isub", a, s.alu("iadd", c, d))

    becomes("order", crossed, lambda s: s.input())
    becomes("order", ambiguous, straight)


def test_there_is_no_limit_of_eight_swaps(becomes):
    def nested(s):
        values = [s.input() for _ in range(13)]
        total = values[0]
        for n in range(1, 13):
            total = s.alu("iadd", s.alu("imul", values[n - 1], values[n]), total)
        return total

    becomes("swaps", nested, lambda s: s.input())


def test_swizzles_compose(becomes):
    def twice(s):
        return s.alu("ineg", s.alu("ineg", s.input(32, 4).pick(3, 0, 2)).pick(2, 0))

    becomes("lanes", twice, lambda s: s.alu("mov", s.input(32, 4).pick(2, 3)))


def test_only_the_lanes_that_are_read_count(becomes):
    def add(*lanes):
        return lambda s: s.alu("iadd", s.input(32, 2), s.const(32, 0, 7, 0).pick(*lanes))

    def xor(*lanes):
        return lambda s: s.alu("ixor", a := s.input(32, 2), a.pick(*lanes))

    becomes("lanes", add(2, 0), lambda s: s.input(32, 2))
    becomes("lanes", add(0, 1))
    becomes("lanes", xor(0, 1), lambda s: s.const(32, 0, 0))
    becomes("lanes", xor(0, 0))


def test_a_guard_holds_in_every_lane_and_the_replacement_is_folded(becomes):
    def times(*values):
        return lambda s: s.alu("imul", s.input(64, 16), s.const(64, *values))

    powers = [1 << 4 * n for n in range(16)]
    shifted = lambda s: s.alu("ishl", s.input(64, 16), s.const(32, *range(0, 64, 4)))  # noqa: E731
    becomes("lanes", times(*powers), shifted)
    becomes("lanes", times(*powers[:15], 3))


def test_opcodes_with_fixed_lanes(becomes):
    def dot(*lanes):
        def make(s):
            a, pair = s.input(32, 3), s.alu("vec2", s.input(), s.const(32, 0), lanes=2)
            return s.alu("fdot2", a.pick(2, 1), pair.pick(*lanes), lanes=1)

        return make

    def repack(*lanes):
        def make(s):
            halves = s.alu("unpack_64_2x32", s.input(64), bits=32, lanes=2)
            return s.alu("pack_64_2x32_split", *map(halves.pick, lanes), bits=64)

        return make

    becomes("lanes", dot(0, 1), lambda s: s.alu("fmul", s.input(32, 3).pick(2), s.input()))
    becomes("lanes", dot(1, 0))
    becomes("lanes", repack(0, 1), lambda s: s.input(64))
    becomes("lanes", repack(1, 0))


def test_flags_are_tested_and_inherited(becomes):
    def mad(inner, outer):
        def make(s):
            a, b, c = s.input(), s.input(), s.input()
            return s.alu("fadd", s.alu("fmul", a, b, fp=inner), c, fp=outer)

        return make

    both = asm.PRESERVE_NAN | asm.PRESERVE_SZ
    fused = lambda s: s.alu("ffma", s.input(), s.input(), s.input(), fp=both)  # noqa: E731
    becomes("flags", mad(asm.PRESERVE_NAN, asm.PRESERVE_SZ), fused)
    becomes("flags", mad(asm.EXACT, 0))
    becomes("flags", mad(0, asm.EXACT))


def test_a_replacement_sets_flags(becomes):
    def double(wrap):
        return lambda s: s.alu("iadd", a := s.input(), a, wrap=wrap)

    becomes(
        "flags",
        lambda s: s.alu("fsub", s.input(), s.input()),
        lambda s: s.alu("fadd", s.input(), s.alu("fneg", s.input()), fp=asm.EXACT),
    )
    becomes("flags", double(asm.NUW), lambda s: s.alu("ishl", s.input(), s.const(32, 1), wrap=1))
    becomes("flags", double(asm.NSW))


@pytest.mark.parametrize("bits", [16, 32, 64])
def test_sizes(becomes, bits):
    def widen(first):
        return lambda s: s.alu(f"u2u{bits}", s.alu("u2u64", s.input(first), bits=64), bits=bits)

    becomes("sizes", widen(8), lambda s: s.alu(f"u2u{bits}", s.input(8), bits=bits))
    becomes("sizes", widen(16))
    becomes(
        "sizes",
        lambda s: s.alu("iabs", s.input(bits)),
        lambda s: s.alu("iadd", s.input(bits), s.const(bits, bits)),
    )
    # Mesa's validator rejects a narrow ufind_msb.
    msb = (lambda s: s.alu("ufind_msb", s.input(bits), bits=32)) if bits >= 32 else None
    becomes("sizes", lambda s: s.alu("find_lsb", s.input(bits), bits=32), msb)


@pytest.mark.parametrize("bits", [16, 32, 64])
def test_a_guard_that_screens_constants_sees_every_lane(becomes, bits):
    assert ".screen = rw_screen" in c_text(RULES).partition("The tables of rules_traits")[2]
    values = [encode(value, bits) for value in (1.5, float("nan"))]

    def product(lane):
        return lambda s: s.alu("fmul", s.const(bits, *values).pick(lane), s.input(bits))

    becomes("traits", product(1), lambda s: s.const(bits, values[1]))
    becomes("traits", product(0))


@pytest.mark.parametrize("lane", [0, 1, 7, 8, 15])
def test_a_repeated_value_is_seen_in_any_lane(becomes, lane):
    def below(other):
        def make(s):
            a = s.input(32, 16)
            return s.alu("isub", a.pick(other), s.alu("ineg", a.pick(3, lane)).pick(1))

        return make

    def shared(s):
        a, b, c = s.input(32, 16), s.input(32, 2), s.input()
        vector = s.alu("fmul", b, a.pick(3, lane))
        return s.alu("fadd", vector.pick(1), s.alu("fmul", a.pick(lane), c))

    def factored(s):
        a, b, c = s.input(32, 16), s.input(32, 2), s.input()
        return s.alu("fmul", a.pick(lane), s.alu("fadd", b.pick(1), c))

    def third(s):
        a = s.input(32, 16).pick(lane)
        return s.alu("bcsel", s.const(1, 1), a, a, bits=32)

    one_lane = lambda s: s.alu("mov", s.input(32, 16).pick(lane))  # noqa: E731
    becomes("traits", below(lane), one_lane)
    becomes("traits", below((lane + 8) % 16))
    becomes("traits", shared, factored)
    becomes("traits", third, one_lane)


def test_a_size_of_the_result_or_of_an_operand_triggers_a_rule(becomes):
    def compare(bits):
        return lambda s: s.alu("ult", s.input(bits), s.input(bits), bits=1)

    becomes("traits", lambda s: s.alu("ineg", s.input(64)), lambda s: s.input(64))
    becomes("traits", lambda s: s.alu("ineg", s.input(32)))
    becomes("traits", compare(16), lambda s: (s.input(16), s.input(16), s.const(1, 1))[2])
    becomes("traits", compare(8))


def test_traits_reach_below_where_the_automaton_is_cut_off(build, monkeypatch):
    monkeypatch.setattr(shapes, "_DEPTHS", (1,))
    harness = harness_for(build, c_text("ineg(bitfield_select(a, b, 0)) => a", "cut"))
    s = Shader()
    s.output(s.alu("ineg", s.alu("bitfield_select", s.input(), s.input(), s.const(32, 0))))
    assert harness.run([*s.commands, "run cut"]).answers == ["1"]


def test_guards_follow_the_shaders_float_mode(becomes):
    ftz16, ftz32, rtz32 = 1 << 3, 1 << 4, 1 << 10
    same = lambda s: s.input()  # noqa: E731
    for build, mode in (
        (lambda s: s.alu("fmul", s.input(), s.const(32, 1)), ftz32),
        (lambda s: s.alu("fadd", s.input(), s.const(32, encode(1e-7, 32))), rtz32),
        (lambda s: s.alu("fabs", s.input()), ftz32),
    ):
        becomes("modes", build, same, mode=mode)
        becomes("modes", build, mode=ftz16)


def test_facts_come_from_mesas_analyses(becomes):
    def masked(s, mask):
        return s.alu("iand", s.input(), s.const(32, mask))

    def scaled(s, shift):
        return s.alu("ishl", s.input(), s.const(32, shift))

    exp = lambda s: s.alu("fexp2", s.input())  # noqa: E731
    becomes("facts", lambda s: s.alu("fabs", exp(s)), exp)
    becomes("facts", lambda s: s.alu("fabs", s.alu("flog2", s.input())))
    becomes("facts", lambda s: s.alu("umod", masked(s, 9), s.const(32, 10)), lambda s: masked(s, 9))
    becomes("facts", lambda s: s.alu("umod", masked(s, 10), s.const(32, 10)))
    becomes("facts", lambda s: s.alu("iand", scaled(s, 2), s.const(32, -4)), lambda s: scaled(s, 2))
    becomes("facts", lambda s: s.alu("iand", scaled(s, 1), s.const(32, -4)))


def test_a_guard_about_uses(becomes):
    def read(mask, ored=True):
        def make(s):
            value = s.alu("ior", s.input(), s.const(32, 16)) if ored else s.input()
            return s.alu("iand", value, s.const(32, mask))

        return make

    becomes("facts", read(7), read(7, ored=False))
    becomes("facts", read(31))


def test_bits_are_used_by_a_reader_that_promises_not_to_wrap(becomes):
    def read(wrap, ored=True):
        def make(s):
            value = s.alu("ior", s.input(), s.const(32, 16)) if ored else s.input()
            return s.alu("ishl", value, s.const(32, 28), wrap=wrap)

        return make

    becomes("facts", read(0), read(0, ored=False))
    becomes("facts", read(asm.NUW))


def test_a_float_is_not_only_used_as_one_by_a_reader_of_its_bits(becomes):
    def read(opcode, flushed=True):
        def make(s):
            a, b, condition = s.input(), s.input(), s.input(1)
            value = s.alu("fcanonicalize", a) if flushed else a
            return s.alu(opcode, b, s.alu("bcsel", condition, value, b, bits=32))

        return make

    becomes("promises", read("fadd"), read("fadd", flushed=False))
    becomes("promises", read("fcopysign_pco"))


def test_a_value_that_a_fact_was_about_can_no_longer_be_undefined(becomes):
    strict = asm.PRESERVE_INF | asm.PRESERVE_NAN

    def square(s, fp=0):
        return s.alu("fmul", *[s.input()] * 2, fp=fp)

    # The product's own rule needs the licence that the first rewrite takes away.
    becomes("promises", lambda s: s.alu("fabs", square(s), fp=strict), lambda s: square(s, strict))
    becomes("promises", lambda s: s.alu("fabs", square(s)), lambda s: s.const(32, 0))


def test_no_licence_is_invented(becomes):
    def select(s):
        arms = (s.const(32, encode(x, 32)) for x in (-1.0, -0.0))
        return s.alu("bcsel", s.input(1), *arms, bits=32)

    def negated(s):
        return s.alu("fneg", s.alu("b2f32", s.input(1), bits=32, fp=asm.PRESERVE_SZ), fp=asm.STRICT)

    def pair(opcode, fp):
        return lambda s: s.alu(opcode, s.input(), s.input(), fp=fp)

    becomes("licences", select, negated)
    becomes("licences", pair("fmin", 0), lambda s: s.input())
    becomes("licences", pair("fmin", asm.PRESERVE_NAN))
    becomes("licences", pair("fmax", asm.STRICT & ~asm.EXACT), pair("fadd", asm.STRICT))


def test_an_approximation_is_not_folded(becomes):
    def of_constant(opcode):
        return lambda s: s.alu(opcode, s.const(32, encode(1.5, 32)), fp=asm.STRICT)

    becomes("licences", of_constant("fneg"), of_constant("fexp2"))


def test_a_changed_user_is_visited_again(becomes):
    def hidden(s):
        return s.alu("inot", s.alu("iadd", s.alu("inot", s.input()), s.const(32, 0)))

    becomes("worklist", hidden, lambda s: s.input())


def test_a_condition_of_an_if_is_a_use(harness):
    shader = Shader()
    shader.branch(shader.alu("inot", shader.alu("inot", shader.input(1, 2).pick(1))))
    text = harness.run([*shader.commands, "settle probe_worklist dce", "print"]).answers[0]
    assert re.search(r"(%\d+) = mov %0\.y\s+(//.*\s+)?if \1 ", text), text


@pytest.mark.parametrize("fp", [0, asm.STRICT])
def test_a_chain_of_100000_instructions(harness, fp):
    shader = Shader()
    value = shader.alu("fexp2", shader.input())
    for _ in range(50_000):
        value = shader.alu("fabs", shader.alu("fsqrt", value), fp=fp)
    commands = [*shader.output(value).commands, "run probe_facts", "count"]
    assert harness.run(commands).answers == ["1", "50001"]


def test_options(becomes):
    divide = lambda s: s.alu("fdiv", s.input(), s.input())  # noqa: E731
    lowered = lambda s: s.alu("fmul", s.input(), s.alu("frcp", s.input()))  # noqa: E731
    becomes("options", divide, lowered, setup=["option lower_fdiv 1"])
    becomes("options", divide)


def test_tracing_names_the_rules(harness):
    shader = Shader()
    for constant in (0, 5):
        shader.output(shader.alu("isub", shader.input(), shader.const(32, constant)))
    assert harness.run([*shader.commands, "run probe_order"]).log == "second\nfirst\n"


def test_counting_and_hostile_names(build):
    name = 'é */ "\\n%s ??/\n#error \\'
    rules = sources.load_text("// */ #error\niadd(a, 0) => a\nnever: ineg(0) => 0", name).rules
    report = (
        "bool report(nir_shader *s);\n"
        "bool report(nir_shader *s) { counted_print_counts(stdout); return false; }\n"
    )
    harness = harness_for(build, nir_c.render(rules, "counted") + report, "-DREWRITE_COUNT")
    shader = Shader()
    for bits in (8, 32):
        shader.output(shader.alu("iadd", shader.input(bits), shader.const(bits, 0)))
    answers = harness.run([*shader.commands, "run counted", "run report"]).answers
    assert answers[1] == f"2 {rules[0].label}\n0 never\n0"


@pytest.mark.parametrize("flags", [["-O2"], ["-O2", "-DNDEBUG"]])
def test_optimised_builds_have_no_warnings_and_need_no_interpreter(build, tmp_path, flags):
    source = tmp_path / "probe.c"
    source.write_text(c_text(RULES, "probe"))
    built = build.compile(source, *flags, *mesa_warnings(build))
    needed = mesa_build.run(["nm", "--undefined-only", built])
    assert "nir_analyze_fp_class" in needed
    assert not re.search("nir_algebraic|nir_search|nir_replace_instr", needed)


def test_a_fact_is_asked_about_a_literal(becomes):
    def masked(s, mask):
        return s.alu("iand", s.input(), s.const(32, mask))

    def twice(mask):
        return lambda s: s.alu("iand", masked(s, mask), s.const(32, 0xFF))

    becomes("arguments", twice(199), lambda s: masked(s, 199))
    becomes("arguments", twice(200))


def test_a_fact_is_asked_about_a_computed_constant_in_each_lane(becomes):
    def small(s):
        return s.alu("iand", s.input(32, 2), s.const(32, 3, 15))

    def shift(*counts):
        return lambda s: s.alu("ushr", small(s), s.const(32, *counts))

    def dot(*bounds):
        return lambda s: s.alu("fdot2", small(s), s.const(32, *bounds), lanes=1)

    becomes("arguments", shift(2, 4), lambda s: s.const(32, 0, 0))
    becomes("arguments", shift(4, 2))
    becomes("arguments", dot(16, 15), lambda s: s.alu("mov", small(s).pick(0)))
    becomes("arguments", dot(16, 14))


def test_an_opcode_that_mesa_lacks_is_computed_on_constants(becomes):
    def with_constant(name, size, *values, **options):
        return lambda s: s.alu(name, s.input(size, len(values)), s.const(size, *values), **options)

    becomes("own", with_constant("ushr", 32, 4, 1, 31), with_constant("iand", 32, 15, 1, 2**31 - 1))
    becomes("own", with_constant("imul", 16, 7, 50), with_constant("iadd", 16, 14, 2))
    becomes("own", with_constant("imul", 16, 7, 0))  # One lane is undefined.
    becomes(
        "own",
        with_constant("ball_iequal2", 32, 2, 3, bits=1, lanes=1),
        with_constant("bany_inequal2", 32, 7, 3, bits=1, lanes=1),
    )


def test_a_named_instruction_is_used_again(becomes):
    def total(s):
        return s.alu("fadd", a := s.input(), s.input()), a

    def square(s):
        return s.alu("fmul", m := total(s)[0], m)

    def forward(lanes):
        return lambda s: s.alu("isub", (m := s.alu("ineg", s.input(32, 2))).pick(*lanes), m)

    def second_of_two(s):
        b, a = s.input(), s.input()
        return s.alu("iadd", s.alu("iadd", s.alu("ineg", b), m := s.alu("ineg", a)), m)

    def across(*lanes):
        def make(s):
            m = s.alu("fneg", s.input(32, 2))
            return s.alu("fsub", m.pick(lanes[0]), m.pick(lanes[1]))

        return make

    becomes("shared", square, lambda s: s.alu("fmax", *total(s)[::-1]))
    becomes("shared", lambda s: s.alu("fmul", total(s)[0], total(s)[0]))
    becomes("shared", forward((0, 1)), lambda s: s.input(32, 2))
    becomes("shared", forward((1, 0)))
    becomes("shared", second_of_two, lambda s: (s.input(), s.input())[1])
    becomes("shared", across(1, 0), lambda s: s.alu("mov", s.input(32, 2).pick(1)))
    becomes("shared", across(0, 0))
