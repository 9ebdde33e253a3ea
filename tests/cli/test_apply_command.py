"""`rewrite apply` on the command line."""

import gzip
import lzma
import os
import subprocess
import sys

import pytest

from tests.dialects.amd.engine.shaders import shader as aco
from tests.dialects.nir.engine.shaders import BLUR, RULES, shader


@pytest.fixture
def apply(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "blur.nir").write_text(BLUR.read_text())

    def run(*arguments, rules=RULES):
        (tmp_path / "r.rw").write_text(rules)
        return cli("apply", "r.rw", *arguments)

    return run


def test_it_proves_rewrites_verifies_and_writes(apply, tmp_path):
    result = apply("blur.nir", "-o", "out/new", "--verify", "-j1")
    assert result.exit_code == 0
    assert result.stdout == "blur.nir: 3 rewrites, ALU lanes 10 -> 6, verified\n"
    assert "ffma" in (tmp_path / "out/new/blur.nir").read_text()
    assert (tmp_path / "blur.nir").read_text() == BLUR.read_text()


def test_results_can_go_to_standard_output(apply):
    result = apply("blur.nir", "-o", "-", "--no-check", rules="")
    assert (result.stdout, result.exit_code) == (BLUR.read_text(), 0)
    assert "0 rewrites" in result.stderr


def test_a_dump_can_come_from_a_pipe(tmp_path):
    (tmp_path / "r.rw").write_text(RULES)
    command = [sys.executable, "-m", "rewrite", "apply", tmp_path / "r.rw", "-", "--no-check"]
    assert b"3 rewrites" in subprocess.check_output(command, input=BLUR.read_bytes())


def test_only_a_plain_dash_is_standard_output(apply, tmp_path):
    apply("blur.nir", "-o", "./-", "--no-check", rules="")
    assert (tmp_path / "-/blur.nir").read_text() == BLUR.read_text()


def test_more_rule_files_may_follow(apply, tmp_path):
    (tmp_path / "MORE.RW").write_text(RULES)
    assert "blur.nir: 3 rewrites" in apply("MORE.RW", "blur.nir", "--no-check", rules="").stdout


def test_a_part_of_the_library_may_follow(apply):
    result = apply("builtin:extra", "blur.nir", "--no-check", "--pass", "late", rules="")
    assert result.exit_code == 0 and "blur.nir: " in result.stdout


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize("kept", ["r.rw", "shared.txt", "blur.nir", "pyproject.toml", "known.json"])
def test_no_result_replaces_a_file_that_people_keep(apply, cli, tmp_path, kept, link):
    rules = f'import "shared.txt"\n{RULES}'
    (tmp_path / "r.rw").write_text(rules)
    (tmp_path / "shared.txt").write_text("option fast")
    (tmp_path / "pyproject.toml").write_text('[tool.rewrite]\nbaseline = "known.json"')
    (tmp_path / "empty.rw").write_text("iadd(a, 0) => a")
    cli("check", "empty.rw", "--update-baseline", "-j1")
    (tmp_path / "out").mkdir()
    link(tmp_path / kept, tmp_path / "out/blur.nir")
    before = (tmp_path / kept).read_text()
    result = apply("blur.nir", "-o", "out", "--no-check", rules=rules)
    assert (result.exit_code, (tmp_path / kept).read_text()) == (2, before)
    assert "write to another file" in result.stderr


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_results_are_written_all_or_none(apply, tmp_path):
    (tmp_path / "second.nir").write_text(BLUR.read_text())
    (tmp_path / "out").mkdir()
    (tmp_path / "out/blur.nir").write_text("old")
    (tmp_path / "out/second.nir").symlink_to("/dev/full")
    result = apply("blur.nir", "second.nir", "-o", "out", "--no-check")
    assert (result.exit_code, (tmp_path / "out/blur.nir").read_text()) == (2, "old")
    assert sorted(os.listdir("out")) == ["blur.nir", "second.nir"]


def test_a_wrong_rule_is_refused_or_else_caught(apply, tmp_path):
    wrong = "bad: iadd(a, 1) => a"
    refused = apply("blur.nir", "-o", "out", "-j1", rules=wrong)
    assert refused.exit_code == 1
    assert "not proved" in refused.stderr
    assert apply("blur.nir", "--no-check", rules=wrong).exit_code == 0
    caught = apply("blur.nir", "-o", "out", "--no-check", "--verify", rules=wrong)
    assert caught.exit_code == 1
    assert "verify failed: bad changes a result\n --> blur.nir:46" in caught.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("command", ["apply r.rw blur.nir", "gen r.rw --target python -o m.py"])
def test_the_refusal_of_many_rules_is_short(apply, cli, command):
    apply("blur.nir", "--no-check", rules="".join(f"iadd(a, {n}) => a\n" for n in range(2, 14)))
    result = cli(*command.split(), "-j1")
    lines = result.stderr.splitlines()
    assert (result.exit_code, len(lines)) == (1, 8)
    assert lines[0] == "error: 12 of 12 rules are not proved"
    assert lines[1].split() == ["r.rw:1:1:", "r.rw:1", "is", "refuted"]
    assert lines[6] == "    and 7 more"


@pytest.mark.parametrize("command", ["apply r.rw s.spv", "apply s.spv blur.nir", "check s.spv"])
def test_spirv_is_named(apply, cli, tmp_path, command):
    (tmp_path / "r.rw").write_text("")
    (tmp_path / "s.spv").write_bytes(bytes.fromhex("03022307 00000100 0b000800 c8000000"))
    result = cli(*command.split())
    assert result.exit_code == 2
    assert "SPIR-V binary" in result.stderr
    assert "RADV_DEBUG=shaders,preoptir" in result.stderr


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (aco("v1: %20 = v_not_b32 %1").replace("Instruction Selection", "RA"), "shaders,preoptir"),
        ("v1: %5:v[0] = v_add_f32 %3:v[0], %4:v[1]", "register allocation"),
        ("disasm:\n\tv_add_f32_e32 v0, v0, v1 ; 06000300", "machine code"),
        ("; SPIR-V\nOpCapability Shader", "SPIR-V assembly"),
        ("#version 450\nvoid main() {}", "GLSL"),
        (BLUR.read_text().encode("utf-16"), "UTF-16"),
        (gzip.compress(BLUR.read_bytes()), "compressed"),
        (lzma.compress(BLUR.read_bytes()), "compressed"),
    ],
    ids=[
        "after RA",
        "lines after RA",
        "disassembly",
        "spirv-dis",
        "glsl",
        "powershell",
        "gz",
        "xz",
    ],
)
def test_what_is_not_a_usable_dump_is_named(apply, tmp_path, content, words):
    (tmp_path / "log").write_bytes(content if isinstance(content, bytes) else content.encode())
    result = apply("log", "--no-check")
    assert result.exit_code == 2
    assert words in result.stderr


def test_the_log_of_radv_debug_shaders_serves_only_nir_rules(apply, tmp_path):
    late = aco("v1: %20 = v_not_b32 %1").replace("Instruction Selection", "RA")
    (tmp_path / "log").write_text(BLUR.read_text() + late)
    on_nir = apply("log", "--no-check")
    assert (on_nir.stdout, on_nir.stderr) == ("log: 3 rewrites, ALU lanes 10 -> 6\n", "")
    rule = "v_not_b32(v_not_b32(a)) => a"
    on_aco = apply("log", "--no-check", rules=f"layer vop3\n{rule}")
    on_both = apply("log", "--no-check", rules=f"{RULES}\nlayer vop3\n{rule}")
    assert (on_aco.exit_code, on_both.exit_code) == (2, 0)
    assert "preoptir" in on_aco.stderr
    assert "preoptir" in on_both.stderr


def test_a_warning_is_given_once_and_flags_settle_it(apply, tmp_path):
    for name in "ab":
        (tmp_path / name).write_text("32 %2 = fadd %0, %1")
    assert apply("a", "b", "--no-check").stderr.count("warning: the shader has no header") == 1
    assert not apply("a", "--no-check", "--mesa", "26.1.6").stderr
    assert not apply("a", "--no-check", "--preserve", "sz,nan").stderr


def test_a_rule_fires_only_in_the_modes_that_were_proved(apply):
    arguments, rule = ("blur.nir", "--modes", "ieee", "-j1"), "fmul(a, 1.0) => a"
    assert "1 rewrite," in apply(*arguments, rules=rule).stdout
    assert "0 rewrites" in apply(*arguments, "--mode", "ftz", rules=rule).stdout


def test_a_loop_names_its_rules(apply):
    result = apply("blur.nir", "--no-check", rules="swap: iadd(a, b) => iadd(b, a)")
    assert result.exit_code == 1
    assert "pass `main` loops: swap never stops firing" in result.stderr


def test_options(apply):
    rules = "option tidy\niadd(a, 0) => a  if option.tidy"
    assert "0 rewrites" in apply("blur.nir", "--no-check", rules=rules).stdout
    assert "1 rewrite," in apply("blur.nir", "--no-check", "--option", "tidy", rules=rules).stdout


def test_stats_and_trace(apply):
    rules = RULES + "idle: isub(a, a) => 0"
    lines = apply("blur.nir", "--no-check", "--stats", "--trace", rules=rules).stdout.splitlines()
    assert lines[0] == "blur.nir:32: add_zero: %9 = iadd(%5, 0) => %5"
    assert "       1  fuse" in lines
    assert lines[-2:] == ["1 rule never fired:", "       0  idle"]


def test_why_names_the_test_that_failed(apply, tmp_path):
    body = """32 %4 = fmul %0, %1; 32 %5 = fadd %4, %2
              32 %6 = fmul %0, %2; 32 %7 = fadd %6, %1 // exact
              32 %8 = fmul %1, %2; 32 %9 = fadd %8, %0"""
    (tmp_path / "s.nir").write_text(shader(body, "%4 %5 %7 %9"))
    out = apply("s.nir", "--no-check", "--why", "fuse", "--why", "add_zero", rules=RULES).stdout
    assert "fuse: fired 1 time, nearly fired 2 times" in out
    assert "`used_once(m)` (1 time)\n    s.nir:9: %5 = fadd(fmul(%0, %1), %2)" in out
    assert "contract" in out
    assert "no instruction has the opcodes of its pattern" in out
    rules = RULES + "second: fadd(fmul(a, b), c) => ffma(b, a, c)  if contract"
    assert "fuse fired first" in apply("s.nir", "--no-check", "--why", "second", rules=rules).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.nir", "missing.nir does not exist"),
        ("sub", "sub is a folder"),
        ("empty.nir", "the file is empty"),
        ("notes.txt", "holds no shader"),
        ("blur.nir cut.nir -o out", "truncated"),
        ("blur.nir sub/blur.nir -o out", "would both be written to out/blur.nir"),
        ("blur.nir -o .", "would overwrite its input"),
        ("blur.nir -o notes.txt", "is not a folder"),
        ("blur.nir cut.nir -o sub", "sub/cut.nir: it is a folder"),
        ("blur.nir --pass mian", "did you mean `main`"),
        ("blur.nir --why fuze", "did you mean `fuse`"),
        ("blur.nir --option fast", "no option `fast`"),
        ("blur.nir --gfx navi", "not an AMD generation"),
        ("blur.nir --mesa new", "not a release of Mesa"),
        ("blur.nir --mesa 26", "not a release of Mesa"),
        ("blur.nir --mesa 22.3", "Mesa 22.3 does not print `%` names"),
        ("blur.nir --preserve denorm", "cannot be preserved"),
        ("blur.nir --mode fast", "not a float mode"),
    ],
)
def test_bad_input_gets_one_message_and_changes_no_file(apply, tmp_path, arguments, message):
    (tmp_path / "sub/cut.nir").mkdir(parents=True)
    text = BLUR.read_text()
    made = {"sub/blur.nir": text, "cut.nir": text[:900], "empty.nir": "", "notes.txt": "hello"}
    for name, content in made.items():
        (tmp_path / name).write_text(content)
    result = apply(*arguments.split(), "--no-check")
    assert result.exit_code == 2
    assert message in result.stderr
    assert result.stderr.count("error:") == 1
    assert not (tmp_path / "out").exists()
    assert {name: (tmp_path / name).read_text() for name in made} == made
    assert (tmp_path / "blur.nir").read_text() == text


@pytest.mark.parametrize("own", ["", "pass other\nmine: ftan(ftan(a)) => ftan(a)\n"])
def test_a_weak_opcode_gives_way_to_a_declaration_that_no_running_rule_uses(
    apply, cli, tmp_path, own
):
    rules = "gone: ftan(fneg(fneg(a))) => ftan(a)\nstays: inot(inot(a)) => a\n"
    (tmp_path / "own.rw").write_text(f"op ftan(a: uint): uint = iand(a, 1)\n{own}")
    (tmp_path / "t.nir").write_text(shader("32 %4 = fneg %0; 32 %5 = fneg %4; 32 %6 = ftan %5"))
    assert "1 rewrite" in apply("t.nir", "--no-check", rules=rules).stdout
    assert "0 rewrites" in apply("own.rw", "t.nir", "--no-check", rules=rules).stdout
    made = cli("gen", "r.rw", "own.rw", "--target", "python", "--pass", "main", "--no-check").stdout
    assert "stays" in made and "gone" not in made


@pytest.mark.parametrize("own", ["", "pass other\nmine: iabs(iabs(a)) => iabs(a)\n"])
def test_a_rule_on_a_built_in_opcode_is_refused_if_a_file_takes_its_name(apply, cli, tmp_path, own):
    (tmp_path / "own.rw").write_text(f"op iabs(a: int): int = iand(a, 0xff)\n{own}")
    options = "--no-check", "--pass", "main"
    folded = apply("own.rw", "blur.nir", *options, rules="umax(iand(a, #b), 0) => iand(a, iabs(b))")
    assert folded.exit_code == 0
    applied = apply("own.rw", "blur.nir", *options, rules="iabs(ineg(a)) => iabs(a)")
    made = cli("gen", "r.rw", "own.rw", "--target", "python", *options)
    for result in (applied, made):
        assert result.exit_code == 2 and "two meanings of `iabs`" in result.stderr


@pytest.mark.parametrize(
    ("rules", "own"),
    [
        ("op foo(a: int): int = ineg(a)\nfoo(foo(a)) => a", "op foo(a: int): int = iand(a, 1)"),
        ("fmul(b2f32(a), b2f32(a)) => b2f32(a)", "op b2f32(a: bool1): float32 = 2.0"),
    ],
)
def test_any_unused_declaration_contests_a_name(apply, cli, tmp_path, rules, own):
    (tmp_path / "own.rw").write_text(own)
    applied = apply("own.rw", "blur.nir", "--no-check", rules=rules)
    made = cli("gen", "r.rw", "own.rw", "--target", "python", "--no-check")
    for result in (applied, made):
        assert result.exit_code == 2 and "two meanings of" in result.stderr


def test_a_term_with_a_contested_opcode_is_never_built(apply, cli, tmp_path):
    (tmp_path / "own.rw").write_text("op iabs(a: int): int = iand(a, 0xff)")
    (tmp_path / "t.nir").write_text(
        "32 %1 = load_const (0xfffffe00)\n32 %2 = imul %9, %1\n32 %3 = ineg %2\n"
    )
    rules = "ineg(imul(a, #b)) => imul(a, iabs(b))  if ilt(b, 0)"
    assert "0x00000200" in apply("own.rw", "t.nir", "--verify", "-o", "-", rules=rules).stdout
    for target, built in ("python", "'iabs'"), ("nir-c", "RW_ALU(iabs"):
        alone, beside = (
            cli("gen", "r.rw", *own, "--target", target).stdout.replace('"', "'")
            for own in ((), ("own.rw",))
        )
        assert built in alone and beside and built not in beside


@pytest.mark.parametrize(
    ("name", "files", "value"),
    [
        ("iabs", ["op iabs(a: int): int [internal] = inot(a)"], "0x00000001"),
        ("iabs", ["op foo(a: int): int = inot(a)\nalias iabs = foo"], "0x00000001"),
        ("foo", ["op foo(a: int): int = inot(a)", "op foo(a: int): int = ineg(a)"], "foo %1"),
        ("i2i32", ["op i2i32(a: int32): int32 = inot(a)"], "0xfffffffe"),
    ],
)
def test_only_declared_instructions_say_what_a_dump_means(apply, tmp_path, name, files, value):
    paths = [f"own{index}.rw" for index in range(len(files))]
    for path, text in zip(paths, files, strict=True):
        (tmp_path / path).write_text(text)
    (tmp_path / "t.nir").write_text(
        f"32 %1 = load_const (0x00000001)\n32 %2 = {name} %1\n32 %3 = iadd %2, %9\n"
    )
    assert value in apply(*paths, "t.nir", "--verify", "-o", "-", rules="iadd(a, 0) => a").stdout


def test_a_copy_keeps_its_meaning(apply):
    rules = "op mov(a: uint): uint = {}\niadd(a, 0) => a"
    assert apply("blur.nir", rules=rules.format("a")).exit_code == 0
    refused = apply("blur.nir", rules=rules.format("inot(a)"))
    assert refused.exit_code == 2 and "needs `mov` to be a copy" in refused.stderr


def test_why_says_that_no_value_is_known_to_be_undefined(apply, tmp_path):
    (tmp_path / "t.nir").write_text("32 %1 = undefined\n32 %2 = iadd %1, %9\n")
    rules = "fact is_undef(a) [undefined]\ngone: iadd(a, b) => b  if is_undef(a)"
    said = apply("t.nir", "--why", "gone", rules=rules).stdout
    assert "0 rewrites" in said and "whether a value is undefined" in said
