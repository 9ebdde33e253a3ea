"""`rewrite discover`, from dumps to the file that it writes."""

import ast
import json
import os
import pickle
import re
import subprocess
import sys
from itertools import count

import pytest
from click.testing import CliRunner

from rewrite import Optimiser, load, load_text
from rewrite.cli.discover_command import existing_rules
from rewrite.cli.main import main
from rewrite.discover.findings import Findings
from rewrite.discover.shaders import Source
from rewrite.discover.tasks import Run, Trip
from rewrite.lang.literals import encode
from tests.conftest import ROOT
from tests.docs.examples import run_examples


def shader(*expressions):
    """NIR that stores each expression. x, y, z and w are inputs; `_exact` sets the float flags."""
    lines, numbers, known = [], count(2), {}

    def value(node):
        text = ast.unparse(node)
        if isinstance(node, ast.Name):
            return f"%1.{node.id}"
        if text not in known:
            if isinstance(node, ast.Call):
                opcode = node.func.id.removesuffix("_exact")
                bits = 1 if opcode in ("flt", "ilt", "ult", "ieq", "inot") else 32
                note = " // exact, preserve:sz,inf,nan" * (opcode != node.func.id)
                body = f"{opcode} {', '.join(map(value, node.args))}{note}"
            else:
                bits, body = 32, f"load_const ({encode(ast.literal_eval(node), 32):#010x})"
            known[text] = f"%{next(numbers)}"
            lines.append(f"    {bits}    {known[text]} = {body}")
        return known[text]

    for base, expression in enumerate(expressions):
        stored = value(ast.parse(expression, mode="eval").body)
        lines.append(f"    @store_output ({stored}, %0 (0x0)) (base={base}, wrmask=x, component=0)")
    body = "\n".join(lines)
    return f"""shader: MESA_SHADER_FRAGMENT
impl main {{
    block b0:  // preds:
    32    %0 = load_const (0x00000000)
    32x4  %1 = @load_input (%0 (0x0)) (base=0, component=0)
{body}
    // succs: b1
    block b1:
}}
"""


def run(*args):
    return CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)


def discover(folder, *expressions, rules="", more=()):
    """The rules that are found, without their names."""
    (folder / "s.nir").write_text(shader(*expressions))
    (folder / "own.rw").write_text(rules)
    given = [folder / "s.nir", "--rules", folder / "own.rw", "--mesa", "26.1", "-j", "1", *more]
    result = run("discover", *given, "--format", "json")
    assert result.exit_code == 0, result.output
    return [each["rule"].replace("  ", " ") for each in json.loads(result.stdout)["rules"]]


SHADERS = {
    "a.nir": shader(
        "iadd(iand(x, y), ior(x, y))",
        "iadd(umax(z, w), umin(z, w))",
        "imul(y, 8)",
        "fmul(fmul(x, 3.0), 0.7)",
    ),
    "b.nir": shader("iadd(iand(z, y), ior(y, z))", "imul(w, 64)", "iand(ushr(x, 24), 255)"),
}


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder = tmp_path_factory.mktemp("discover")
    for name, text in SHADERS.items():
        (folder / name).write_text(text)
    result = run("discover", folder, "--mesa", "26.1", "-j", "1", "-o", folder / "found.rw")
    assert result.exit_code == 0, result.output
    return folder / "found.rw"


@pytest.mark.parametrize(
    "rule",
    [
        "iadd(iand(a, b), ior(a, b)) => iadd(a, b)\n",
        "iadd(umax(a, b), umin(a, b)) => iadd(a, b)\n",
        "imul(a, #b) => ishl(a, find_lsb(b)) if ieq(bit_count(b), 1)\n",
        "fmul(fmul(a, #b), #c) => fmul(a, fmul(b, c)) if inexact and",
    ],
)
def test_rules_are_general(found, rule):
    assert rule in re.sub(r"\s+(if|=>) ", r" \1 ", found.read_text())


@pytest.mark.parametrize("command", [["check", "-j1"], ["fmt", "--check"], ["lint", "-j1"]])
def test_the_file_passes(found, command):
    result = run(*command, found)
    assert result.exit_code == 0, result.output


def test_rules_save_what_they_claim_and_come_best_first(found):
    def lanes(rules):
        optimiser = Optimiser(rules, mesa="26.1", check=False)
        return sum(optimiser.apply(text, verify=True).after for text in SHADERS.values())

    text, whole = found.read_text(), lanes(load(found))
    assert f"ALU lanes 15 -> {whole}." in text
    claims = list(re.finditer(r"// Saves (.*) in \d+ shaders?, as at .*\n(.+\n)+", text))
    assert len(claims) == len(load(found).rules) >= 5
    for claim in claims:
        saved = re.match(r"(\d+) ALU", claim[1])
        assert lanes(load_text(text.replace(claim[0], ""))) - whole == int(saved[1] if saved else 0)
    totals = [sum(map(int, re.findall(r"\d+", claim[1]))) for claim in claims]
    assert totals == sorted(totals, reverse=True)
    assert re.search(r"Saves 4 ALU lanes in 2 shaders, as at .*a\.nir:8\.", text)


def test_the_result_depends_on_no_order_process_or_cache(found):
    files = [found.with_name(name) for name in reversed(SHADERS)]
    command = [sys.executable, "-m", "rewrite", "discover", *files, "--mesa", "26.1"]
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    again = subprocess.check_output([*command, "-j2", "--no-cache"], env=environment, text=True)
    assert again == found.read_text()


def test_the_rules_travel_to_a_cluster_without_their_matcher(found):
    task = Run(existing_rules(load(found), mesa="26.1"), [])
    trip = Trip(Source("a.nir", SHADERS["a.nir"]), range(3))
    here = task.run(trip, lambda: None)
    assert here.cuts and pickle.loads(pickle.dumps(task)).run(trip, lambda: None) == here


def test_nothing_is_found_twice(found):
    result = run("discover", found.parent, "--rules", found, "--mesa", "26.1", "-j", "1")
    assert result.stdout.startswith("// 0 rules for 2 shaders")


def test_no_rule_asks_for_a_licence_that_the_shader_withholds(tmp_path):
    rules = discover(tmp_path, "fmul_exact(fmul_exact(x, 3.0), 0.7)", "fadd_exact(y, 0.0)")
    assert rules == []
    assert discover(tmp_path, "fadd(y, 0.0)") == ["fadd(a, 0.0) => a if nsz and not ftz"]


def test_an_instruction_with_other_readers_is_not_saved(tmp_path):
    products = "imul(x, y)", "imul(x, z)"
    total = f"iadd({', '.join(products)})"
    assert discover(tmp_path, total, *products) == []
    [rule] = discover(tmp_path, total)
    assert "=> imul(a, iadd(b, c)) if used_once(" in rule


SPECIAL = "[ninf, nnan, nsz]"


@pytest.mark.parametrize(
    ("expression", "rule"),
    [
        ("fmul(fadd(x, 3.0), 5.0)", "(a, c), fmul(b, c)) if inexact"),
        ("fadd(ffma(x, y, fmul(z, w)), fsin(x))", " => ffma(c, d, ffma(a, b, e)) if inexact"),
        ("fdiv(fdiv(x, y), z)", f"fdiv{SPECIAL}(fdiv(a@32, b) as m, c) => fdiv"),
    ],
)
def test_arithmetic_is_rearranged_for_a_backend_that_fuses(tmp_path, expression, rule):
    assert rule in "".join(discover(tmp_path, expression))


def test_a_fusion_is_claimed_as_one_and_an_overflow_is_named(tmp_path):
    (tmp_path / "s.nir").write_text(shader("fmul(fsub(1.0, x), y)"))
    text = run("discover", tmp_path, "--mesa", "26.1", "-j", "1").stdout
    assert re.search(r"Saves 1 in fusions in 1 shader, .* A new step can overflow\.", text)
    assert "is_not_fmul(a)" in text  # `1 - x * z` is one instruction already.


def test_no_new_step_may_overflow_where_the_shader_keeps_infinities(tmp_path):
    text = shader("fmul(fsub(1.0, x), y)").replace("%1.y", "%1.y // preserve:inf")
    (tmp_path / "s.nir").write_text(text)
    assert run("discover", tmp_path, "--mesa", "26.1", "-j", "1").stdout.startswith("// 0 rules")


def test_lanes_share_an_instruction(tmp_path):
    lanes = "fmul(fmul(x, z), w)", "fmul(fmul(y, z), w)"
    assert discover(tmp_path, lanes[0]) == []
    [rule] = discover(tmp_path, *lanes)
    assert rule.endswith("are_multiplied_elsewhere(b, c) and not are_multiplied_elsewhere(a, b)")


def test_an_arm_that_may_wrap_is_built_again(tmp_path):
    rules = discover(tmp_path, "bcsel(ult(x, y), x, isub(x, y))")
    assert rules == ["bcsel(ult(a, b), a, isub(a, b)) => umin(a, isub(a, b))"]


def test_a_shader_with_byte_constants_is_searched(tmp_path):
    text = shader("iand(iadd(iadd(u2u8(x), 3), 5), 7)")
    text = re.sub(r"32(    %[2-8] =)", r"8\1", text).replace("0x000000", "0x")
    (tmp_path / "s.nir").write_text(text)
    result = run("discover", tmp_path, "--mesa", "26.1", "-j", "1")
    assert "iadd(iadd(a" in result.stdout and "not searched" not in result.stderr


def test_a_replacement_may_read_an_inner_value(tmp_path):
    inner = "umin(x, y)"
    assert discover(tmp_path, f"umin({inner}, y)", inner) == ["umin(umin(a, b) as m, b) => m"]


def test_a_fact_can_be_the_guard(tmp_path):
    rules = discover(tmp_path, "ffloor(fmax(ffloor(x), ffloor(y)))")
    assert rules == ["ffloor(a) => a if not ftz and is_integral(a)"]
    [rule] = discover(tmp_path, "iand(ushr(x, 24), 255)", "ushr(x, 24)")
    assert rule == "iand(a, #b) => a if fits_mask(a, b)"


@pytest.mark.parametrize(
    ("expression", "unwanted"),
    [
        ("ishl(isub(1, ushr(x, 31)), 1)", r"=> .*extract_u8\(\d"),  # Its index must be a constant.
        ("fmul(bcsel(ieq(y, z), fdiv(3.0, x), 0.0), 5.0)", r"=> .*\binf\b"),
    ],
)
def test_no_rule_is_one_that_a_backend_could_not_take(tmp_path, expression, unwanted):
    rules = discover(tmp_path, expression, "ushr(x, 31)", "extract_u8(w, 1)")
    assert not re.search(unwanted, "\n".join(rules))


def test_a_rule_that_would_loop_is_dropped(tmp_path):
    assert discover(tmp_path, "imul(x, 8)", rules="ishl(a, #b) => imul(a, ishl(1, b))") == []
    # Not on this shader, but on one that shifts by 5.
    assert "#b" not in str(discover(tmp_path, "imul(x, 8)", rules="ishl(a, 5) => imul(a, 32)"))


def test_a_shader_on_which_the_rules_loop_is_left_out(tmp_path):
    (tmp_path / "loop.rw").write_text("iand(a, b) => ior(a, b)\nior(a, b) => iand(a, b)")
    (tmp_path / "a.nir").write_text(shader("iand(x, y)"))
    (tmp_path / "b.nir").write_text(shader("iadd(x, 0)"))
    result = run("discover", tmp_path, "--rules", tmp_path / "loop.rw", "-j", "1")
    assert "a.nir is left out" in result.stderr
    assert "iadd(a, 0) => a" in result.stdout


def test_a_finding_goes_in_the_pass_where_it_is_seen(tmp_path):
    (tmp_path / "own.rw").write_text("iadd(a, 0) => a\npass late\niadd(a, ineg(b)) => isub(a, b)")
    (tmp_path / "s.nir").write_text(shader("ior(y, y)", "iadd(x, ineg(y))", "ineg(iadd(z, 5))"))
    result = run("discover", tmp_path, "--rules", tmp_path / "own.rw", "-j", "1")
    passes = {
        rule.forms[0].pattern.op.name: rule.pass_name for rule in load_text(result.stdout).rules
    }
    assert passes == {"ior": "main", "ineg": "late"}  # Only `late` has `isub`.


def test_the_budget_counts_searches(tmp_path):
    (tmp_path / "s.nir").write_text(SHADERS["a.nir"])
    result = run("discover", tmp_path, "--mesa", "26.1", "--budget", "2", "-j", "1")
    assert "were not searched" in result.stderr
    assert len(load_text(result.stdout).rules) <= 2


def test_tuples_are_a_table_that_checks(found, tmp_path):
    result = run("discover", found.parent, "--mesa", "26.1", "--format", "mesa", "-j", "1")
    assert "(('imul', 'a', '#b(is_pos_power_of_two)'), ('ishl', 'a', ('find_lsb', 'b')))," in (
        result.stdout
    )
    table = tmp_path / "table.py"
    table.write_text(
        f"import nir_algebraic\nrules = [\n{result.stdout}]\n"
        "print(nir_algebraic.AlgebraicPass('nir_opt_algebraic', rules).render())\n"
    )
    assert run("check", table, "-j", "1").exit_code == 0
    assert Optimiser(table, mesa="26.1").apply(SHADERS["a.nir"], verify=True).after == 4


def test_a_tuple_holds_in_every_mode_and_names_a_guard_that_it_lacks(tmp_path):
    (tmp_path / "s.nir").write_text(shader("fmul(x, 1.0)", "fdiv(y, 3.0)"))
    flags = "--mesa", "26.1", "--format", "mesa", "--modes", "ieee", "-j", "1"
    text = run("discover", tmp_path, *flags).stdout
    assert "(('fmul', 'a', 1.0), 'a')" not in text
    assert "# A table cannot ask fisnormal(frcp(b)), so this may overflow" in text


ACO = """v1: %3 = v_and_b32 %1, %2
v1: %4 = v_or_b32 %1, %2
v1: %5 = v_add_u32 %3, %4
v1: %6 = v_mul_lo_u32 %5, 16
"""


def test_aco(tmp_path):
    (tmp_path / "s.aco").write_text(ACO)
    output = tmp_path / "found.rw"
    assert run("discover", tmp_path, "--gfx", "10.3", "-j", "1", "-o", output).exit_code == 0
    text = " ".join(output.read_text().split())
    assert "v_add_u32(v_and_b32(a, b), v_or_b32(a, b)) => v_add_u32(a, b)" in text
    assert "v_mul_lo_u32(a, #b) => v_lshlrev_b32(v_ffbl_b32(b), a)" in text
    assert Optimiser(output, gfx="10.3").apply(ACO, verify=True).after <= 2
    refused = run("discover", tmp_path, "--gfx", "10.3", "--format", "mesa")
    assert refused.exit_code == 2 and "cannot hold rules for vop3" in refused.stderr


def test_an_interruption_keeps_the_findings_and_the_old_file(found, tmp_path, monkeypatch):
    def interrupt(self):
        raise KeyboardInterrupt

    monkeypatch.setattr(Findings, "drop_idle", interrupt)
    output = tmp_path / "found.rw"
    output.write_text("// mine\n")
    result = run("discover", found.parent, "--mesa", "26.1", "-j", "1", "-o", output)
    assert result.exit_code == 130
    assert output.read_text() == "// mine\n"
    partial = tmp_path / "found.partial.rw"
    assert "not yet measured" in partial.read_text()
    assert run("check", partial, "-j", "1").exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("s.nir --rules own.rw -o own.rw", "overwrite its input"),
        ("s.nir -o s.nir", "overwrite its input"),
        ("s.nir --format json -o other.rw", "names a rule file"),
        ("own.rw s.nir", "--rules own.rw"),
        ("s.nir cut.nir -o other.rw", "cut.nir"),
        ("missing.nir", "missing.nir"),
        ("empty", "no .nir or .aco files"),
    ],
)
def test_bad_input_changes_no_file(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    texts = {"s.nir": SHADERS["b.nir"], "cut.nir": SHADERS["b.nir"][:200]}
    texts |= {"own.rw": "iadd(a, 0) => a\n", "other.rw": "// mine\n"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "empty").mkdir()
    result = run("discover", *arguments.split())
    assert result.exit_code == 2 and message in result.stderr
    assert {name: (tmp_path / name).read_text() for name in texts} == texts


def test_the_manual(tmp_path):
    assert run_examples(ROOT / "docs/discover.md", tmp_path) == 3


def test_no_finding_builds_an_opcode_whose_name_the_rules_took(tmp_path):
    own = "op iabs(a: int): int = iand(a, 0xff)"
    found = discover(tmp_path, "imax(x, ineg(x))", "bcsel(ult(x, y), x, y)", rules=own)
    assert found == ["bcsel(ult(a, b), a, b) => umin(a, b)"]
