"""`--driver`, without a Mesa tree. tests/radv holds the values to the real driver."""

import pytest

from rewrite import InputError, Optimiser, load_text, sources
from rewrite.dialects.nir.drivers import members, options_set
from rewrite.errors import Span
from rewrite.lang.guards import Option
from tests.dialects.nir.engine.shaders import shader


def holds(condition, gfx=None):
    return bool(options_set("radv", gfx, [Option("x", condition, Span("x"))]))


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("options->has_fsub", True),
        ("!options->has_fsub", False),
        ("!options->lower_bitops", True),
        ("options->lower_bitops || options->has_bfe && options->has_bfm", True),
        ("options->has_bfe || options->has_bfm && options->lower_bitops", True),
        ("options->lower_int64_options & nir_lower_imul64", True),
        ("(options->lower_int64_options & nir_lower_iadd64) != 0", False),
        ("(options->lower_int64_options & nir_lower_iadd64) == 0", True),
        ("options->lower_int64_options & (nir_lower_iadd64 | nir_lower_conv64)", True),
        (
            "(options->lower_int64_options & (nir_lower_imul64 | nir_lower_shift64))"
            " == nir_lower_imul64",
            True,
        ),
        ("!options->lower_fsign & !(options->lower_doubles_options & nir_lower_dsign)", True),
        ("options->max_unroll_iterations >= 0x20u", True),
        ("options->max_unroll_iterations > 32", False),
        ("info->stage != MESA_SHADER_VERTEX", True),
        # What cannot be worked out is off, under a negation too.
        ("!(info->stage < MESA_SHADER_VERTEX)", False),
        ("!(options->lower_int64_options & 4)", False),
        ("!is_big(shader)", False),
        ("!gpu_id", False),
        ("options->has_fsub ? 0 : 1", False),
        ("(options->has_fsub", False),
        ("options->has_fsub &&", False),
    ],
)
def test_conditions_are_read_as_c(condition, expected):
    assert holds(condition) is expected


def test_options_follow_the_generation():
    assert [holds("options->lower_ffma32", gfx) for gfx in (90, 100, 103, None)] == [1, 1, 0, 0]
    assert ["has_dot_2x16" in members("radv", gfx) for gfx in (100, 103, 110)] == [0, 1, 0]


def test_the_librarys_options_are_read_through_their_conditions():
    options = Optimiser("builtin:lower", driver="radv", check=False).driver.target.options
    assert {"lower_fdiv", "lower_fcanonicalize"} <= options
    assert not {"lower_fsub", "lower_isub", "lower_ffma32"} & options


RULES = """
option has_isub
option mine
option in_vertex = "info->stage == MESA_SHADER_VERTEX"
by_driver: iadd(a, 1) => isub(a, -1)  if option.has_isub
by_hand: imul(a, 2) => ishl(a, 1)  if option.mine
by_stage: imul(a, 4) => ishl(a, 2)  if option.in_vertex
"""
BODY = """
    32 %10 = load_const (0x00000001); 32 %11 = load_const (0x00000002)
    32 %12 = load_const (0x00000004)
    32 %4 = iadd %0, %10; 32 %5 = imul %4, %11; 32 %6 = imul %5, %12
"""


def test_the_stage_and_explicit_options_add_to_the_drivers():
    optimiser = Optimiser(load_text(RULES), driver="radv", options=["mine"], check=False)
    text = shader(BODY)
    _, rest = text.split("\n", 1)
    fired = [
        set(optimiser.apply(f"shader: MESA_SHADER_{stage}\n{rest}").fired)
        for stage in ("COMPUTE", "VERTEX")
    ]
    assert fired == [{"by_driver", "by_hand"}, {"by_driver", "by_hand", "by_stage"}]


def test_an_unknown_driver_is_refused(cli, tmp_path):
    (tmp_path / "r.rw").write_text(RULES)
    (tmp_path / "s.nir").write_text(shader(BODY))
    result = cli("apply", tmp_path / "r.rw", tmp_path / "s.nir", "--driver", "rdv")
    assert result.exit_code == 2
    assert "did you mean `radv`?" in result.stderr


def test_one_name_cannot_be_both_set_and_clear(tmp_path):
    (tmp_path / "a.rw").write_text('option fast = "options->has_bfe"')
    (tmp_path / "b.rw").write_text('option fast = "!options->has_bfe"')
    with pytest.raises(InputError, match="`fast`"):
        Optimiser(sources.load(tmp_path), driver="radv")
