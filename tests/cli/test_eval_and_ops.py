import pytest


@pytest.mark.parametrize(
    ("args", "printed"),
    [
        (["fadd(a, b)", "a=1.5", "b=2"], "3.5 (0x40600000)"),
        (["fadd@16(a, 0.1)", "a=0x3c00"], "1.1 (0x3c66)"),
        (["idiv(a, -1)", "a=0x80000000"], "0 (0x00000000)"),
        (["ishl(a@64, -32)", "a=1"], "4294967296 (0x0000000100000000)"),
        (["fmin(a, -0.0)", "a=0.0"], "-0.0 (0x80000000)"),
        (["fsat(nan)"], "0.0 (0x00000000)"),
        (["fmul(a, 1.0)", "a=1e-45", "--mode", "ftz"], "0.0 (0x00000000)"),
        (["fdiv(1.0, 3.0)", "--mode", "rtz"], "0.3333333 (0x3eaaaaaa)"),
        (["f2u32(a)", "a=-1.0"], "undefined"),
        (["bcsel(c, 1, f2i32(inf))", "c=true"], "1 (0x00000001)"),
        (["fdot2(a, b.yx)", "a=1,2", "b=3,4"], "10.0 (0x41200000)"),
        (["flt(a, b)", "a=nan", "b=1"], "false"),
        (["v_add_f32[clamp](-a, |b|)", "a=1.5", "b=-4"], "1.0 (0x3f800000)"),
    ],
)
def test_eval(cli, args, printed):
    assert cli("eval", *args).stdout == printed + "\n"


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["fadd(a, b)", "a=1"], "`b` has no value"),
        (["fadd(a, a)", "a=1", "aa=2"], "did you mean `a`"),
        (["fadd(a, a)", "a=one"], "not a value"),
        (["iadd(a@8, 1)", "a=300"], "does not fit"),
        (["fddx(1.0)"], "opaque"),
        (["fadd(1.0"], "ends too soon"),
        (["fneg(1.0)", "--mode", "fast"], "not a float mode"),
    ],
)
def test_eval_refuses(cli, args, words):
    result = cli("eval", *args)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


def test_ops(cli):
    names = [line.split()[0] for line in cli("ops").stdout.splitlines()]
    assert {"fadd", "v_add_f32", "tgsi_lit", "fne"} <= {*names}
    assert "ieee_add" not in names
    assert "= flush(ieee_add(flush(a), flush(b)))" in cli("ops", "fadd").stdout
    assert "did you mean `fmul`" in cli("ops", "fmull").stderr
