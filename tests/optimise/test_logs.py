"""Both readers, on dumps that a logger, a mail program or a terminal has been at."""

import random
import re

import pytest

from rewrite.errors import InputError
from tests.dialects.amd.engine.shaders import shader as aco
from tests.dialects.nir.engine.shaders import BLUR, RULES, optimiser, shader
from tests.dialects.nir.engine.test_older_mesa import OLD, controls

_GUARDED = """
    32 %4 = load_const (0x00000000 = 0.000000)
    32 %5 = fmul %0, %1 // no-contract, preserve:sz,nan
    32 %6 = fadd %5, %2
    32 %7 = fadd %6, %4 (0.000000) // preserve:sz
    32 %8 = fmul %7, %1
    32 %9 = fadd %8, %2"""
_ACO = """
    v1: (precise)(SzPreserve)%20 = v_mul_f32 %1, %2
    v1: %21 = v_add_f32 %20, %3
    v1: %22 = v_mul_f32 %21, -|%2| *2 clamp
    v1: %23 = v_add_f32 %22, %3
    v1: %24 = v_mul_f32 %23, %4
    v1: %25 = v_add_f32 %24, %3"""
# In each, some rule fires, and some flag or second reader stops another.
DUMPS = {
    "nir": BLUR.read_text(),
    "nir flags": shader(_GUARDED),
    "nir 25": shader(
        re.sub("//.*", "", _GUARDED).replace("%5 = fmul", "%5 = fmul!"),
        header=controls(0x92) + "decl_function main () (entrypoint)\n",
    ),
    "nir 22": OLD,
    "nir excerpt": _GUARDED.strip("\n") + "\n",
    "aco": aco(_ACO),
    "aco excerpt": _ACO.strip("\n") + "\n",
}
each_dump = pytest.mark.parametrize("text", DUMPS.values(), ids=DUMPS)


@pytest.fixture(scope="module")
def engine():
    more = """
        zero: fadd(a, 0.0) => a  if nsz and not ftz
        layer vop3
        v_add_f32(v_mul_f32(a, b) as m, c) => v_fma_f32(a, b, c)
            if contract and not m.clamp and not m.omod"""
    return optimiser(RULES + more, gfx=10.3)


@each_dump
@pytest.mark.parametrize(
    "prefix",
    [
        "> ",
        "> > ",
        "2026-03-01T09:15:{n:02}.{n}031Z ",
        "2026-03-01T09:15:{n:02}.000000Z 01E ",
        "Mar 01 09:15:{n:02} deck gamescope[41{n}]: ",
        "03-01 09:15:{n:02}.120  8123 {n:5} I MESA    : ",
        "I/MESA    ( 8123): ",
        "[{n:5}.250000] ",
        "{n:6}\t",
    ],
)
def test_a_prefix_on_each_line_makes_no_difference(engine, text, prefix):
    lines = [(prefix.format(n=n) + line).rstrip() for n, line in enumerate(text.splitlines())]
    clean = engine.apply(text)
    assert clean.fired
    assert engine.apply("\n".join(lines)).text.split() == clean.text.split()


@each_dump
@pytest.mark.parametrize(
    ("first", "rest"),
    [
        ("Apr 30 23:59:59 deck steam[41]: ", "May  1 00:00:00 deck steam[41]: "),
        ("[WARN] ", "[INFO] "),
        ("0099:err:mesa: ", "009a:err:mesa: "),
        ("[990ms] ", "[1.0s] "),
        ("ci.log:12:", "ci.log-13-"),
        ("12:", "13-"),
    ],
)
def test_the_words_of_a_prefix_may_change(engine, text, first, rest):
    lines = [(rest if n else first) + line for n, line in enumerate(text.splitlines())]
    assert engine.apply("\n".join(lines)).text.split() == engine.apply(text).text.split()


def test_a_prefix_like_the_start_of_an_instruction_takes_no_code(engine):
    lines = DUMPS["aco"].splitlines()
    log = "\n".join(f"radv: {line}" if n < 2 else line for n, line in enumerate(lines))
    assert engine.apply(log).text.split() == engine.apply(DUMPS["aco"]).text.split()


@pytest.mark.parametrize("text", [DUMPS["nir excerpt"], DUMPS["aco excerpt"]])
def test_an_instruction_behind_other_text_is_not_skipped_in_silence(engine, text):
    def lines(before):
        warnings = engine.apply(before + text).warnings
        return [each.span.line for each in warnings if "other text" in each.message]

    assert (lines("I get this: "), lines("// "), lines("")) == ([1], [], [])


def test_rules_for_another_layer_give_a_warning(engine):
    (warning,) = optimiser(RULES, gfx=10.3).apply(DUMPS["aco"]).warnings
    assert warning.message == "the rules are for nir, and the dump is vop3"
    assert not engine.apply(DUMPS["aco"]).warnings


def test_each_shader_may_have_its_own_prefix(engine):
    text = DUMPS["nir"]
    log = re.sub(r"(?m)^(?=.)", "  12 ", text) + text + re.sub(r"(?m)^(?=.)", "> ", DUMPS["aco"])
    assert engine.apply(log).text == engine.apply(text + text + DUMPS["aco"]).text


def test_a_stray_byte_outside_the_shader(engine, tmp_path):
    text = DUMPS["nir"]
    (tmp_path / "log").write_bytes(b"caf\xe9 \x00\n" + text.encode() + b"\xff\n")
    assert engine.apply(tmp_path / "log").text == f"caf\\xe9 \0\n{engine.apply(text).text}\\xff\n"


def test_a_lost_brace_does_not_turn_code_into_log_lines(engine):
    with pytest.raises(InputError, match="comes after the `}`"):
        engine.apply(OLD.replace("\tif ssa_12 {\n", ""))


def wrapped(text, chance):
    at = chance.choice([gap.end() for gap in re.finditer(r"\S[ ,:]", text)])
    return f"{text[:at]}\n{text[at:]}"


def joined(text, chance):
    at = chance.choice([end.start() for end in re.finditer("\n", text)])
    return f"{text[:at]} {text[at + 1 :]}"


def interleaved(text, chance):
    at = chance.choice([end.end() for end in re.finditer("\n", text)])
    noise = chance.choice(["err:vulkan: device lost", "", "12 frames", "100%5 done"])
    return f"{text[:at]}{noise}\n{text[at:]}"


@each_dump
@pytest.mark.parametrize("damage", [wrapped, joined, interleaved])
def test_damage_that_loses_no_text_is_refused_or_harmless(engine, text, damage):
    chance, clean = random.Random(0), engine.apply(text)
    for _ in range(60):
        damaged = damage(text, chance)
        try:
            result = engine.apply(damaged)
        except InputError:
            continue
        assert result.fired == clean.fired or (result.warnings and result.fired < clean.fired), (
            damaged
        )


@each_dump
def test_any_damage_is_refused_or_rewritten_correctly(engine, text):
    chance, accepted = random.Random(1), 0
    tokens = re.findall(r"%\d+|\w+|\s+|.", text)
    words = [*tokens, "", "\n", "9" * 30, "!", "\0", "²", "// live in: ", "// live out: "]
    for _ in range(80):
        parts = list(tokens)
        for _ in range(chance.randint(1, 2)):
            parts[chance.randrange(len(parts))] = chance.choice(words)
        try:
            engine.apply("".join(parts), verify=True)
            accepted += 1
        except InputError:
            pass
    assert 0 < accepted < 80
