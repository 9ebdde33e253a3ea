import json

import pytest

from tests.rules.shaders import one_of_each

THIRD = "fdiv(a@16, 3.0) ~> fmul(a, 0.3333)"
OVERFLOWING = "ftanh(a@16) ~> fdiv(fsub(fexp(fadd(a, a)), 1.0), fadd(fexp(fadd(a, a)), 1.0))"


def measured(cli, *args):
    result = cli("error", *args, "--modes", "ieee", "--format", "json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)["rules"][0]["measurements"][0]


def test_it_gives_the_bound_the_worst_error_and_the_limit(cli):
    found = measured(cli, THIRD)
    (error,) = found["errors"]
    assert (error["unit"], error["proved"]) == ("ulp", 0.6667)
    assert error["found"] == pytest.approx(2 / 3)
    assert (found["not_finite"], found["vulkan"]["standing"]) == ([], "meets")


def test_it_names_the_inputs_that_give_nan(cli):
    found = measured(cli, OVERFLOWING)
    assert found["errors"][0]["proved"] is None
    assert found["not_finite"][0].startswith("a from 4.8")
    assert found["vulkan"]["standing"] == "exceeds"


def test_hardware_may_stop_at_the_largest_float(cli):
    found = measured(cli, "fsinh(a@16) ~> fmul(fexp(fabs(a)), 0.5) within 1 ulp where a >= 13")
    assert found["errors"][0]["found"] > 1000


def test_a_limit_is_not_met_where_it_does_not_apply(cli):
    assert measured(cli, "fdiv(a@16, 32768.0) ~> 7.0")["vulkan"] is None


@pytest.mark.parametrize(("name", "start"), [("a.png", b"\x89PNG"), ("a.svg", b"<?xml")])
def test_it_plots(cli, tmp_path, name, start):
    measured(cli, THIRD, "--plot", tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([THIRD, "--plot", "a.gif"], ".png, .svg or .pdf"),
        (["iadd(a, 0) => a"], "gives no float"),
        (["fadd(a, ~> a"], "<rule>:1"),
        (["missing.rw"], "missing.rw"),
    ],
)
def test_bad_input(cli, args, message):
    result = cli("error", *args)
    assert (result.exit_code, message in result.stderr) == (2, True), result.output


def test_check_offers_the_bound_as_the_repair(cli, tmp_path):
    path = tmp_path / "third.rw"
    path.write_text(f"modes ieee\nthird: {THIRD}\ntight: {THIRD} within 0.5 ulp\n")
    output = cli("check", path).stdout
    assert "add `within 0.667 ulp`" in output
    assert "make it `within 0.667 ulp`" in output
    cli("check", path, "--fix")
    result = cli("check", path, "--format", "json")
    assert result.exit_code == 0
    error = json.loads(result.stdout)["rules"][0]["error"]
    assert error["found"] <= error["proved"] <= 0.667
    assert error["inputs"].keys() == {"a"}


def test_an_unbounded_rule_does_not_pass_in_silence(cli, tmp_path):
    path = tmp_path / "absorbed.rw"
    path.write_text("fdiv(a@32, b) ~> fsub(fadd(fmul(a, frcp(b)), 1e20), 1e20)\n")
    result = cli("check", path)
    assert result.exit_code == 0
    assert "over the reals only; the worst error seen is" in result.output


@pytest.mark.parametrize(("bound", "status"), [("0.2", 0), ("0.1", 1)])
def test_verify_holds_a_rule_to_its_bound(cli, tmp_path, bound, status):
    rules, shader = tmp_path / "sine.rw", tmp_path / "sine.nir"
    rules.write_text(f"fsin(a@32) ~> a within {bound} abs where |a| <= 1\n")
    shader.write_text(one_of_each(["fsin"]))
    result = cli("apply", rules, shader, "--no-check", "--verify")
    assert result.exit_code == status
    assert ("it exceeds its bound" in result.output) == bool(status)
