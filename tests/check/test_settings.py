"""`Settings` and `check_rules`, as a program calls them."""

import math

import pytest

from rewrite import InputError, Settings, check_rules, load_text

FLUSHED = "fmul(a@32, 1.0) => a"
ALL = ("ieee", "ftz", "rtz", "ftz+rtz")


@pytest.mark.parametrize(
    ("given", "kept", "status"),
    [
        ("all", ALL, "refuted"),
        (("all",), ALL, "refuted"),
        (["ftz", "ieee", "ftz"], ("ieee", "ftz"), "refuted"),
        ({"rtz+ftz"}, ("ftz+rtz",), "refuted"),
        ((), None, "refuted"),
        ([], None, "refuted"),
        ("ieee", ("ieee",), "proved"),
        ("rtz, ieee", ("ieee", "rtz"), "proved"),
    ],
)
def test_modes_mean_what_they_do_on_the_command_line(given, kept, status):
    settings = Settings(modes=given)
    assert settings.modes == kept
    assert check_rules(load_text(FLUSHED), settings)[0].status == status


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("modes", value) for value in (("bogus",), "", ("",), "ftz32", b"ftz", 3, [None])),
        *(("timeout", value) for value in (0, -1, math.nan, math.inf, 2**1024, "5", True, None)),
        ("bitwuzla", "no"),
        ("llvm", "false"),
    ],
    ids=lambda value: f"{value!r:.12}",
)
def test_a_senseless_setting_is_refused(name, value):
    with pytest.raises(InputError, match=name.removesuffix("s")):
        Settings(**{name: value})


def test_equal_settings_share_cached_verdicts():
    assert repr(Settings("ftz,ieee", 5, llvm=1)) == repr(Settings(["ieee", "ftz"], 5.0))


def test_check_rules_takes_a_rule_set_or_its_rules():
    rule_set = load_text(f"iadd(a, 0) => a\n{FLUSHED}")
    for rules in (rule_set, rule_set.rules, iter(rule_set.rules)):
        assert [verdict.status for verdict in check_rules(rules)] == ["proved", "refuted"]
    for arguments in ([FLUSHED], [rule_set, {"modes": "all"}]):
        with pytest.raises(InputError):
            check_rules(*arguments)
