import ast
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from rewrite.dialects.nir.host.condition import _names_read
from rewrite.emit import python
from rewrite.emit.text import c_string, comment
from rewrite.errors import InputError, Span
from rewrite.lang.guards import Option
from rewrite.sources import load, load_text
from tests.match.toy import Toy, alu, const, matcher, var

ROOT = Path(__file__).parents[2]
SOUND = "add_zero: iadd(a, 0) => a\n"


def gen(cli, *args):
    return cli("gen", "--target", "python", "-j1", *args)


def module(path):
    names = {"__name__": "matcher"}
    exec(path.read_text(), names)
    return names


def test_an_unproved_rule_is_refused_and_the_old_output_stays(cli, tmp_path):
    rules, out = tmp_path / "r.rw", tmp_path / "out.py"
    rules.write_text("wrong: iadd(a, 1) => a")
    out.write_text("old")
    result = gen(cli, rules, "-o", out)
    assert (result.exit_code, out.read_text()) == (1, "old")
    assert "wrong" in result.stderr
    assert gen(cli, rules, "-o", out, "--no-check").exit_code == 0
    assert module(out)["RULES"] == {("nir", "main"): ("wrong",)}


def test_a_rule_fires_only_in_the_modes_that_were_proved(cli, tmp_path):
    from rewrite.core.modes import Mode

    rules, out = tmp_path / "r.rw", tmp_path / "out.py"
    rules.write_text("one: fmul@32(a, 1.0) => a")
    assert gen(cli, rules, "-o", out, "--modes", "ieee").exit_code == 0
    run, root = module(out)["PASSES"]["nir", "main"], alu("fmul", var("a"), const(0x3F800000))
    assert run(Toy(), root) == "one"
    assert run(Toy(float_mode=Mode.parse("ftz32")), root) is None


def test_the_output_is_the_same_in_any_folder_and_process(tmp_path):
    outputs = set()
    for seed in "12":
        folder = shutil.copytree(ROOT / "rules", tmp_path / seed)
        files = [folder / name for name in ("lower", "algebraic/select.rw", "amd/fma.rw")]
        command = [sys.executable, "-m", "rewrite", "gen", *files, "--target=python", "--no-check"]
        environment = {**os.environ, "PYTHONHASHSEED": seed}
        outputs.add(
            subprocess.run(command, env=environment, capture_output=True, check=True).stdout
        )
    (text,) = outputs
    imported = re.findall(r"(?m)^\s*(?:from|import) (\w+)", text.decode("ascii"))
    assert set(imported) <= sys.stdlib_module_names


def test_each_rule_is_quoted_above_its_code_and_tests_are_shared():
    text = python.render(load_text("ineg(isub(a, 0)) => ineg(a)\nineg(isub(0, a)) => a").rules)
    assert re.search(r"# <text>:2\n# ineg\(isub\(0, a\)\) => a\ndef ", text)
    assert text.count('== "isub"') == 1


def test_a_files_name_stays_text():
    name = 'a"""\nraise SystemExit\r\'${1%0}\\é\u2028.rw'
    rules = load_text("iadd(a, 0) => a", name).rules
    tree = ast.parse(python.render(rules, name, explain=True))
    assert "SystemExit" not in {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    run = python.load(rules).passes["nir", "main"]
    assert run(Toy(), alu("iadd", var("a"), const(0))) == f"{name}:1"


def test_text_cannot_leave_a_c_comment_or_string():
    assert comment("*/ /* ??/ a\\\n") == "* / / * ? ?/ a<U+005C><U+000A>"
    assert c_string('"\\??/é\n') == r'"\042\134\077\077/\303\251\012"'


@pytest.mark.parametrize("name", ["lambda", "None", "ir", "x", "x0", "order", "new", "encode", "_"])
def test_any_variable_name_works(name):
    run = matcher(f"fsub({name}, the_{name}) => ffma(the_{name}, -1.0, {name})")
    assert run(alu("fsub", var("p"), var("q"))) == "ffma@32(q, 0xbf800000@32, p)"


def test_rules_with_one_name_can_be_told_apart(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.rw").write_text(SOUND + "ior(a, 0) => a ixor(a, 0) => a")
    assert python.load(load(tmp_path).rules).labels["nir", "main"][:4] == (
        "a.rw:add_zero",
        "a.rw:2",
        "a.rw:2#2",
        "b.rw:add_zero",
    )


NAMES = ["my rulés #1 $x", "opt=3", "=", "a:b", "a%2Fb", "a[1]", "a (copy)", "~", "define", "R&"]


@pytest.mark.parametrize(
    ("tool", "form", "name"),
    [
        *(("make", "make", name) for name in (*NAMES, "a;b", "a|b", "a*?", "x = y; z | $(w) %")),
        *(("ninja", "ninja", name) for name in NAMES),
        ("ninja", "make", NAMES[0]),
    ],
)
def test_the_depfile_makes_a_build_notice_changes(cli, tmp_path, monkeypatch, tool, form, name):
    program = shutil.which(tool, path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    if not program:
        pytest.skip(f"no {tool}")
    monkeypatch.chdir(tmp_path)
    folder, imported = Path(name), Path(f"{name}.rw")
    folder.mkdir()
    imported.write_text("option fast")
    (folder / "r.rw").write_text(SOUND)
    Path("top.rw").write_text(f'import "{imported}"')
    Path("a1.rw").write_text("// What `a[1].rw` would mean as a glob.")
    arguments = ["-o", "out.py", "--depfile", "out.d", f"--depfile-format={form}"]
    assert gen(cli, folder, "top.rw", "--no-check", *arguments).exit_code == 0
    Path("Makefile").write_text("out.py:\n\t@echo again; touch out.py\n-include out.d\n")
    Path("build.ninja").write_text(
        "rule gen\n  command = echo again; touch out.py\n  depfile = out.d\nbuild out.py: gen\n"
    )

    def rebuilds():
        done = subprocess.run([program], capture_output=True, text=True, check=True)
        return "again" in done.stdout

    rebuilds()
    for changed in (imported, folder, folder / "r.rw"):
        assert not rebuilds()
        later = time.time_ns() + 10**9
        os.utime(changed, ns=(later, later))
        assert rebuilds()
        os.utime(changed, (1, 1))
    imported.unlink()
    assert rebuilds()


@pytest.mark.parametrize("name", ["a=b.py", "a;b.py", "a|b.py", "a%b.py", "a b#.py"])
def test_make_finds_an_output_of_any_name_in_the_depfile(cli, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    Path("r.rw").write_text(SOUND)
    assert gen(cli, "r.rw", "--no-check", "-o", name, "--depfile", "out.d").exit_code == 0
    os.utime(name, (1, 1))
    goal = f".DEFAULT_GOAL = {name}\n" if "%" in name else ""  # Else it is the first target.
    Path("Makefile").write_text(goal + "include out.d\n%.py:\n\t@echo 'make $@ from $^'\n")
    done = subprocess.run(["make", "-r"], capture_output=True, text=True, check=True)
    assert f"make {name} from r.rw" in done.stdout


@pytest.mark.parametrize("target", ["python", "nir-c"])
def test_a_rule_that_cannot_be_compiled_is_an_error_without_the_check(cli, tmp_path, target):
    table, out = tmp_path / "t.py", tmp_path / "out"
    rules = "[(('iadd', 'a', 0), 'a'),\n(('isign', 'a@32'), ('u2u64', 'a'))]"
    table.write_text(f"import nir_algebraic\nnir_algebraic.AlgebraicPass('p', {rules}).render()")
    assert cli("import", table, "-o", tmp_path / "imported").exit_code == 0
    for source in (table, tmp_path / "imported"):
        result = cli("gen", source, "--target", target, "--no-check", "-o", out)
        assert (result.exit_code, out.exists()) == (2, False)
        assert result.stderr.count("cannot compile this rule") == 1


@pytest.mark.parametrize(
    ("target", "rule", "status", "message"),
    [
        ("nir-c", "find_lsb(a@16) => ufind_msb(iand(a, ineg(a)))", 2, "validator rejects"),
        ("nir-c", "find_lsb(a) => ufind_msb(iand(a, ineg(a)))", 0, "left out at sizes"),
        ("nir-c", "tgsi_frc(a) => ffract(a)", 0, "left out a rule for an opcode"),
        ("nir-c", "ftan(a) ~> fdiv(fsin(a), fcos(a))", 0, "left out a rule for an opcode"),
        ("nir-c", "fdiv(fsin(a), fcos(a)) ~> ftan(a)", 2, "no opcode `ftan`"),
        ("aco-cpp", "layer vop3\nop f(a: uint32): uint32\nv_not_b32(a) => f(a)", 2, "no instr"),
        ("nir-c", "fmul(a@16, b) => fmul(a, 1e10)", 2, "`1e10` does not fit in 16 bits"),
        ("python", "fabs(a) => fmax(a, 1e-400)", 2, "`1e-400` does not fit in 16, 32 or 64 bits"),
        ("python", "ineg(a@8) => iadd(a, 300)", 2, "`300` does not fit in 8 bits"),
        ("nir-c", "iadd(a@8, 300) => a", 0, "never fires on nir"),
        ("aco-cpp", "layer vop3\nlds_address(a, 0) => a", 2, "only another"),
        ("python", "layer vop3\nlds_address(a, 0) => a", 0, "only another"),
        ("aco-cpp", "layer vop3\nv_not_b32(lds_address(a, 0)) => a", 0, "is read only by"),
        ("aco-cpp", "layer vop3\nop f(a) = inot(a)\nv_not_b32(a) => f(a)", 0, "are constants"),
    ],
)
def test_no_rule_is_left_out_in_silence(cli, tmp_path, target, rule, status, message):
    (tmp_path / "r.rw").write_text(SOUND + rule)
    result = cli("gen", tmp_path / "r.rw", "--target", target, "--no-check")
    assert (result.exit_code, message in result.stderr) == (status, True)


@pytest.mark.parametrize("target", ["nir-c", "aco-cpp"])
@pytest.mark.parametrize("name", ["class", "int", "xor", "_Bool", "__LINE__", "NULL", "static"])
def test_a_reserved_word_cannot_name_a_pass(cli, tmp_path, target, name):
    rules = tmp_path / "r.rw"
    rules.write_text(f"layer nir, vop3\n{SOUND}")
    result = cli("gen", rules, "--target", target, "--no-check", "--name", name)
    assert (result.exit_code, result.stdout) == (2, "")
    assert f"`{name}` cannot name a C" in result.stderr


@pytest.mark.parametrize("target", ["nir-c", "aco-cpp"])
def test_a_name_and_a_pass_cannot_join_into_a_keyword(cli, tmp_path, target):
    (tmp_path / "r.rw").write_text(f"layer nir, vop3\npass await\n{SOUND}")
    result = cli("gen", tmp_path / "r.rw", "--target", target, "--no-check", "--name", "co")
    assert (result.exit_code, "`co_await` cannot name" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    "condition",
    [
        *("&&", " ", "()", "!", "1 2", "true false", "1 +", "1 <> 2", "(1,)", "info->", "1.x"),
        *("09", "0x", "1uu", "1.2.3", "1(2)", "info->a b", "true && && true", "nir_f(,1)", "."),
    ],
)
def test_a_malformed_condition_opens_but_reaches_no_code(cli, tmp_path, condition):
    rules = tmp_path / "r.rw"
    rules.write_text(f'layer nir, vop3\noption o = "{condition}"\niadd(a, 0) => a if option.o')
    result = cli("gen", rules, "--target=nir-c", "--no-check")
    assert (result.exit_code, "not a plain C expression" in result.stderr) == (2, True)


@pytest.mark.parametrize("target", ["python", "aco-cpp"])
def test_other_targets_know_an_option_by_its_name_alone(cli, tmp_path, target):
    rules = tmp_path / "r.rw"
    rules.write_text('layer nir, vop3\noption o = "&& LOST"\niadd(a, 0) => a if option.o')
    result = cli("gen", rules, "--target", target, "--no-check")
    assert (result.exit_code, "LOST" in result.stdout) == (0, False)


@pytest.mark.parametrize(
    ("condition", "names"),
    [
        ("!options -> a && !!(options->b & ~X) != 0", "options.a options.b X"),
        ("shader->info.cs.size[I % 2] * -1 >= 0x1Fu << 2ull", "shader.info I"),
        ("f() || g(info->mode, 32) ? 1.5e-3f < .5 : 010 / 0b1", "f g info.mode"),
        ("(nir_kind)info->k == (uint64_t) 1 - (N) - 1", "info.k N"),
        ("(nir_flag) != 0 && f(&shader->info, *p, 'A') /* WHY */", "nir_flag f shader.info p"),
    ],
)
def test_a_condition_is_read_as_c(condition, names):
    found = _names_read(Option("o", condition, Span("t.py")))
    assert {".".join(filter(None, pair)) for pair in found} == set(names.split())


@pytest.mark.parametrize("condition", ["N = 1", "N--", "1 ++ 2", "1; f()", "1) || (1", "1 // x"])
def test_a_tables_condition_has_no_statement_or_side_effect(condition):
    with pytest.raises(InputError, match="not a plain C expression"):
        _names_read(Option("o", condition, Span("t.py")))


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["-o", "r.rw"], "one of the inputs"),
        (["--depfile", "d"], "needs an output"),
        (["-o", "d", "--depfile", "d"], "the same file"),
        (["--pass", "mian"], "did you mean `main`"),
        (["--name", "a b"], "not an identifier"),
        (["--target", "aco-cpp"], "takes rules on layer vop3"),
    ],
)
def test_misuse_gets_one_error(cli, tmp_path, monkeypatch, args, message):
    monkeypatch.chdir(tmp_path)
    Path("r.rw").write_text(SOUND)
    result = gen(cli, "r.rw", "--no-check", *args)
    assert result.exit_code == 2 and message in result.stderr
    assert Path("r.rw").read_text() == SOUND


def test_the_example_backend_prints_what_the_manual_shows(cli, tmp_path):
    folder = shutil.copytree(ROOT / "examples/own_ir", tmp_path / "own_ir")
    assert gen(cli, folder / "rules.rw", "-o", folder / "matcher.py").exit_code == 0
    # -S: with no installed packages, so without `rewrite`.
    command = [sys.executable, "-S", folder / "backend.py"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "after:  iadd(imul(imad(x, y, ishl(x, 3)), 3), 5)" in printed
    assert printed in (ROOT / "docs/matchers.md").read_text()
