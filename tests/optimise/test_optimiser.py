"""The API refuses what the command would, and values that only Python can give."""

import pytest

from rewrite import InputError, Optimiser, load_text
from tests.dialects.nir.engine.shaders import BLUR

RULES = "option fast\nzero: iadd(a, 0) => a  if option.fast"


@pytest.mark.parametrize(
    ("keyword", "value", "words"),
    [
        ("passes", 1, "`passes` must be"),
        ("passes", [None], "`passes` must be"),
        ("options", {"fast": False}, "`options` must be"),
        ("options", b"fast", "`options` must be"),
        ("options", "slow", "no option `slow`"),
        ("why", True, "`why` must be"),
        ("why", "zer", "did you mean `zero`"),
        ("gfx", True, "not an AMD generation"),
        ("gfx", 103, "not an AMD generation"),
        ("mode", 32, "not a float mode"),
        ("mode", ["ftz"], "not a float mode"),
        ("mesa", (25, 0), "not a release"),
        ("preserve", True, "`preserve` must be"),
        ("check", "no", "`check` must be"),
        ("check", "", "`check` must be"),
    ],
)
def test_a_bad_keyword_is_refused_before_any_proof(keyword, value, words):
    with pytest.raises(InputError, match=words):
        Optimiser(load_text(RULES), **{"check": pytest.fail, keyword: value})


@pytest.mark.parametrize("rules", [None, 3, load_text(RULES).rules])
def test_rules_of_another_type(rules):
    with pytest.raises(InputError, match="a list of paths"):
        Optimiser(rules)


@pytest.mark.parametrize(
    ("dump", "trace", "words"),
    [(str(BLUR), None, "pass Path"), (b"", None, "not `bytes`"), (BLUR, True, "`trace` must be")],
)
def test_a_bad_argument_of_apply(dump, trace, words):
    with pytest.raises(InputError, match=words):
        Optimiser(load_text(RULES), check=False).apply(dump, trace=trace)


@pytest.mark.parametrize("options", ["fast", ["fast"], iter(["option.fast"]), {"fast"}])
def test_names_come_in_any_collection(options):
    optimiser = Optimiser(load_text(RULES), options=options, passes=None, check=False)
    assert optimiser.apply(BLUR).fired == {"zero": 1}
