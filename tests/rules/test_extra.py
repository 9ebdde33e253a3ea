"""What `rules/extra` does to small shaders. tests/dialects/nir/host runs it in Mesa."""

from collections import Counter

import pytest

from rewrite import Builder, Optimiser
from tests.rules.shaders import opcodes, rule_set


@pytest.fixture(scope="module")
def extra():
    return Optimiser(rule_set("extra"), driver="radv", check=False)


def scaled_twice(b, flags=(), bits=32):
    v, s, t = b.input(bits, 3), b.input(bits), b.input(bits)
    for lane in (v.x, v.y, v.z):
        b.output(b.fmul(b.fmul(lane, s, flags=flags), t, flags=flags))
    return b.text()


def biased_dot(b):
    v, w = b.input(32, 2), b.input(32, 3)
    b.output(b.fadd(b.ffma(v.x, w.x, b.fmul(v.y, w.y)), w.z))
    return b.text()


def test_the_lanes_of_a_vector_share_their_factors(extra):
    assert opcodes(extra.apply(scaled_twice(Builder()), verify=True).text) == ["fmul"] * 4


@pytest.mark.parametrize(
    "settings", [{"flags": ["exact"]}, {"flags": ["preserve_inf"]}, {"bits": 16}], ids=str
)
def test_no_product_is_reassociated_where_that_could_show(extra, settings):
    assert not extra.apply(scaled_twice(Builder(), **settings)).fired


def test_a_position_keeps_its_last_term_outside_the_dot_product(extra):
    _, rest = biased_dot(Builder()).split("\n", 1)
    results = {
        stage: opcodes(extra.apply(f"shader: MESA_SHADER_{stage}\n{rest}", verify=True).text)
        for stage in ("FRAGMENT", "VERTEX")
    }
    assert results == {"FRAGMENT": ["ffma", "ffma"], "VERTEX": ["fmul", "ffma", "fadd"]}


def test_each_rule_has_a_name_of_its_own():
    """The benchmark counts rules by name, and those of one loop as one."""
    places = {(rule.label.partition("[")[0], rule.span[:2]) for rule in rule_set("extra").rules}
    assert all(rule.name for rule in rule_set("extra").rules)
    assert set(Counter(name for name, _ in places).values()) == {1}
