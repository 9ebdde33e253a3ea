import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rewrite.gen import python
from rewrite.gen.text import c_string, comment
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
    from rewrite.ops.modes import Mode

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
        command = [sys.executable, "-m", "rewrite", "gen", folder, "--target=python", "--no-check"]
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


@pytest.mark.parametrize("tool", ["make", "ninja"])
def test_the_depfile_makes_a_build_notice_imports_and_new_files(cli, tmp_path, monkeypatch, tool):
    program = shutil.which(tool, path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    if not program:
        pytest.skip(f"no {tool}")
    monkeypatch.chdir(tmp_path)
    folder, imported = Path("my rulés #1 $x"), Path("shared decls.rw")
    folder.mkdir()
    imported.write_text("option fast")
    (folder / "r.rw").write_text(f'import "../{imported}"\n{SOUND}')
    assert gen(cli, folder, "--no-check", "-o", "out.py", "--depfile", "out.d").exit_code == 0
    Path("Makefile").write_text("out.py:\n\t@echo again; touch out.py\n-include out.d\n")
    Path("build.ninja").write_text(
        "rule gen\n  command = echo again; touch out.py\n  depfile = out.d\nbuild out.py: gen\n"
    )

    def rebuilds():
        done = subprocess.run([program], capture_output=True, text=True, check=True)
        return "again" in done.stdout

    for changed in (imported, folder):
        rebuilds()
        assert not rebuilds()
        later = Path("out.py").stat().st_mtime_ns + 1000
        os.utime(changed, ns=(later, later))
        assert rebuilds()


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
