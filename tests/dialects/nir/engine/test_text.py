"""Reading and writing dumps."""

import random
import re

import pytest

from rewrite.apply import read_dump
from rewrite.core.modes import Mode
from rewrite.dialects.nir.engine import flags
from rewrite.dialects.nir.engine.builder import Builder
from rewrite.dialects.nir.engine.code import Kind
from rewrite.errors import InputError
from rewrite.optimise import dumps
from rewrite.optimise.shader import Target
from tests.dialects.nir.engine.shaders import BLUR, RULES, code, function, optimiser, run, shader

TEXT = BLUR.read_text()


def read(text):
    return read_dump(text, "t.nir", Target())


def respelled(text):
    """Every line but those of constants, written from its parts and not copied."""
    dump = read(text)
    for each in dump.shaders:
        for instr in each.instructions():
            instr.text = instr.text if instr.kind is Kind.CONST else None
    return dump.text()


def test_no_rules_change_nothing():
    assert optimiser().apply(TEXT).text == TEXT


def test_lines_are_written_as_mesa_writes_them():
    assert respelled(TEXT) == TEXT


def test_rewritten_values_are_renamed_everywhere():
    text = run(RULES, TEXT).text
    assert "deref_array &(*%11)[%5] (ubo vec2)  // &weights.taps[%5]\n" in text
    assert "        32x2  %17 = ffma %13.yx, %3 (1.000000, 0.500000).yy, %1\n" in text
    assert "%21 = fweird %19, %18.y\n" in text
    assert not re.search(r"%(9|16|20)\b", text)


def test_an_index_that_becomes_constant_is_printed_as_a_number():
    text = optimiser("iadd(a, 0) => 0").apply(TEXT).text
    assert "%12 = deref_array &(*%11)[0] (ubo vec2)  // &weights.taps[0]\n" in text
    assert text.count("@load_deref") == 1


def test_an_emptied_block_is_printed_on_one_line():
    text = function("block b0:   // preds:\n32 %0 = undefined\n   // succs: b1\nblock b1:")
    assert "\nblock b0:  // preds:, succs: b1\n" in run("", text).text


@pytest.mark.parametrize(
    "comment",
    ["exact", "no-contract", "no-reassoc, preserve:sz", "no-transform", "preserve:inf,nan"],
)
def test_float_flags_survive(comment):
    assert flags.text(flags.parse(comment)[0]) == comment


@pytest.mark.parametrize("comment", ["preserve:denorm", "strict"])
def test_a_flag_that_is_not_known_forbids_everything(comment):
    text = shader(f"32 %4 = fmul %0, %1; 32 %5 = fadd %4, %2 // {comment}")
    assert not run(RULES, text).fired


def test_divergence_debug_names_and_wide_vectors():
    body = """
        con block b0: // preds:
        div 32x8 %0.x = @source
        // 0x1a4 blur.frag:3:1
        con 32 %1.scale = @source
        div 32 %2.product = fmul %0.x.h, %1.scale
        div 32 %3 = fadd %2.product, %0.x.a
        @sink (%3)
        // succs: b1
        block b1:"""
    result = run(RULES, function(body))
    assert code(result) == ["div 32 %3 = ffma %0.x.h, %1.scale, %0.x.a", "@sink (%3)"]


def test_unstructured_control_flow():
    body = """
        block b0: // preds:
        32 %0 = @source
        goto b2
        block b1: // preds: b2
        32 %1 = ineg %2
        32 %3 = inot %0
        @sink (%1, %3)
        goto b3
        block b2: // preds: b0
        32 %2 = inot %0
        goto b1
        block b3:"""
    assert run("", function(body)).text == function(body)


def test_each_function_has_its_own_values():
    one = shader("32 %4 = load_const (0x00000000); 32 %5 = iadd %0, %4 (0x0)")
    two = one + "\ndecl_function other ()\n\n" + one.partition("\n")[2].replace("main", "other")
    assert len(read(two).shaders) == 1
    assert run(RULES, two).fired == {"add_zero": 2}


def test_the_float_mode_comes_from_the_header():
    header = "float_controls_execution_mode: 0x00000210\nmax_subgroup_size: 64\n"
    text = shader("32 %4 = load_const (0x3f800000); 32 %5 = fmul %0, %4 // exact", header=header)
    assert read(text).shaders[0].mode == Mode.parse("ftz32+rtz16")
    assert not run(RULES, text).fired
    assert run(RULES, text, mode="ieee").fired


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: re.sub(r"(?m)^ +", lambda m: m[0].replace("    ", "\t"), text),
        lambda text: text.rstrip(),
        lambda text: text.replace(" = ", "\xa0=\xa0").replace("deref_array ", "deref_array\xa0"),
        lambda text: re.sub(r"(%\d+|fmul|shader:)", "\x1b[1;32m\\1\x1b[0m", text),
        lambda text: re.sub(r"(?m)^", "MESA: info: ", text),
    ],
    ids=["crlf", "bom", "tabs", "no final newline", "no-break spaces", "colours", "logger"],
)
def test_saved_forms_give_the_same_result(change, tmp_path):
    path = tmp_path / "flou gaussien é.nir"
    path.write_bytes(change(TEXT).encode())
    assert optimiser(RULES).apply(path).text.rstrip() == run(RULES, TEXT).text.rstrip()


def test_log_lines_and_several_shaders():
    log = "radv: 100%5 done {\nNIR (après nir_opt_dce)\n"
    clean = run(RULES, TEXT)
    result = run(RULES, f"{log}{TEXT}{log}{TEXT}}} bye\n")
    assert result.text == f"{log}{clean.text}{log}{clean.text}}} bye\n"
    assert result.fired == clean.fired + clean.fired


def test_a_dump_cut_anywhere_is_called_truncated():
    for end in range(len("shader: MESA_SHADER_F"), TEXT.rindex("}"), 7):
        for rest in ("", "\n" + TEXT):
            with pytest.raises(InputError, match="truncated"):
                read(TEXT[:end] + rest)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("32 %4 = fadd %0, %9", "%9 is not defined"),
        ("32 %4 = fadd %0, %4", "used before its definition"),
        ("32 %1 = fneg %0", "defined twice"),
        ("32 %4 = fadd %0", "takes 2 operands, not 1"),
        ("32 %4 = fadd %0, %3", "numbers of components"),
        ("32 %4 = fneg %0.y", "no component `.y`"),
        ("32 %4 = fadd %0, 1.0", "cannot read the operands"),
        ("33 %4 = fneg %0", "no value of this size"),
        ("8 %4 = load_const (0x100)", "1 hexadecimal value of 8 bits"),
        ("vec1 32 ssa_4 = fneg ssa_0", "cannot read this definition"),
        ("// preserve:sz", "these float flags have no instruction"),
        ("32 %4 = fadd %0, %1 // exact,", "float flags are cut off"),
        ("32 %4 = fadd %0, %1 //", "float flags are cut off"),
        ("32 %4 = fadd %0, %1 // exact @sink (%4)", "an instruction in this comment"),
        ("32 %4 = f\ufffdadd %0, %1", "cannot read this instruction's opcode"),
        ("@sink (%0,", "is cut off"),
        ("radv: compiling", "not a line of a NIR shader"),
    ],
)
def test_damage_is_named_with_its_line(body, message):
    with pytest.raises(InputError, match=re.escape(message)) as caught:
        read(shader(body, "%0"))
    assert caught.value.diagnostics[0].span.line == 8


def test_limits(tmp_path):
    with pytest.raises(InputError, match="longer than the limit"):
        read(TEXT + "x" * (dumps.MAX_LINE + 1))
    with (tmp_path / "big.nir").open("wb") as file:
        file.truncate(dumps.MAX_BYTES + 1)
    with pytest.raises(InputError, match="larger than the limit"):
        optimiser().apply(tmp_path / "big.nir")


def random_shader(rng):
    b = Builder()
    values = [b.input(lanes=rng.choice([1, 2, 4, 8])) for _ in range(3)]
    values.append(b.constant(rng.choice([0, 1, -1, 1.0, -0.0, 1e9]), rng.getrandbits(32)))
    for _ in range(25):
        name = rng.choice(["fadd", "fmul", "iadd", "iand", "fmin", "ishl", "vec2"])
        width = 1 if name == "vec2" else rng.choice([1, 2])
        operands = [
            getattr(value, "".join(rng.choices("xyzwefgh"[: value.lanes], k=width)))
            for value in rng.choices(values, k=2)
        ]
        strict = ["exact"] if name in ("fadd", "fmul") and rng.random() < 0.3 else []
        values.append(getattr(b, name)(*operands, flags=strict))
    for value in values[-6:]:
        b.output(value)
    return b.text()


@pytest.mark.parametrize("seed", range(12))
def test_read_write_read(seed):
    text = random_shader(random.Random(seed))
    assert respelled(text).split() == text.split()
    once = run(RULES, text).text
    assert respelled(once).split() == once.split()
    assert run(RULES, once).text == once


@pytest.mark.shared
def test_the_corpus_is_understood_and_written_back(corpus):
    for path in sorted(corpus.glob("nir*/*.nir")):
        text = path.read_text()
        dump = read(text)
        assert dump.text() == text, path
        for instr in dump.shaders[0].instructions():
            assert not (instr.kind is Kind.FIXED and instr.name and "@" not in instr.text), path
            instr.text = instr.text if instr.kind is Kind.CONST else None
        assert dump.text() == text, path
