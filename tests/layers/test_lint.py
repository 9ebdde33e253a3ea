"""`rewrite lint` on users' layers."""

import json
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture
def findings(cli, tmp_path):
    def run(text, kind="", layer="machine"):
        name = {"machine": "machine.rw", "clif": "trapping.rw"}.get(layer)
        (tmp_path / "a.rw").write_text(
            f'import "{HERE / name}"\nlayer {layer}\n{text}' if name else text
        )
        result = cli("lint", tmp_path / "a.rw", "--format=json", *[f"--only={kind}"] * bool(kind))
        assert result.exit_code < 2, result.stderr
        return json.loads(result.stdout)["findings"]

    return run


@pytest.mark.parametrize(
    ("rules", "start"),
    [
        ("or[disjoint](a, b) => add(a, b)\nadd(a, b) => or[disjoint](a, b)", "or[disjoint](a, b)"),
        ("or[disjoint](a, b) => add(a, b)\nadd(a, b) => or(a, b)", None),
        ("add[nsw](a, b) => add(a, b)", None),
        ("fadd[nsz](a, b) => fadd(a, b)", None),
        ("fadd[nsz](a, b) => fadd[nsz](b, a)", "fadd[nsz](a, b)"),
        ("cmp(#cc, a, b) => cmp(cc, b, a) if cc == ne", "cmp(ne, a, b)"),
        (
            "cmp(#cc, a, b) => cmp(cc, b, a) if cc != eq and cc != ne and cc != below",
            "cmp(not_below",
        ),
        ("cmp(eq, a, b) => cmp(ne, a, b)", None),
        ("cmp(#cc, a, b) => cmp(inverse(cc), a, b)", "cmp("),
        ("lea[scale=x2](a, b) => lea[scale=x4](a, b)", None),
        ("lea[scale](a, b) => lea[scale=x4](a, b)", "lea[scale=x4](a, b)"),
        ("lea[invert](a, b) => lea(b, a)", "lea[invert](a, b)"),  # The new root keeps it.
        ("sub(a, #c) => add(a, 0 - c)\nadd(a, #c) => sub(a, 0 - c)", "sub(a, 3)"),
        ("sub(a, #c) => add(a, 0 - c)\nadd(a, #c) => sub(a, 0 - c) if false", None),
        ("addc(a, b).sum => add(a, b)\nadd(a, b) => addc(a, b).sum", "addc(a, b).sum"),
        ("add(a, b) => select(addc(a, b).carry, addc(a, b).sum, add(a, b))", "add(a, b)"),
    ],
)
def test_loops(findings, rules, start):
    found = [each["notes"][0].strip() for each in findings(rules, "loop")]
    assert [text[: len(start or "")] for text in found] == [start] * bool(start)


def test_a_layers_names_hide_the_opcodes_that_fold_its_constants(findings):
    rules = "isub(a@128, #c) => iadd(a, 0 - c)\niadd(a, #c) => isub(a, ~c + 1)"
    (loop,) = findings(rules, "loop", "clif")
    assert loop["notes"][1].startswith("=> iadd@128(a, -3)")


def test_opcodes_named_like_the_python_matchers_own(findings):
    text = """layer m sizes 8
        op neg(a: int): int = -a
        op const(a: int): int = a
        op sub(a: int, b: int): int = a - b
        const(a) => a
        neg(neg(a)) => sub(0, neg(a))
        sub(0, a) => neg(a)"""
    (loop,) = findings(text, layer="")
    assert loop["notes"][0].strip() == "neg(neg(a))"


@pytest.mark.parametrize(
    ("rules", "kind"),
    [
        ("add(a, 0) => a\nadd[nsw](0, ?) => 0", "shadowed"),
        ("add[nsw](a, 0) => a\nadd(a, 0) => a", None),
        ("addc(a, 0).sum => a\naddc(a, 0).carry => false", None),
        ("cmp(#cc, a, a) => true\ncmp(eq, a, a) => false", "shadowed"),
        ("cmp(eq, a, a) => true\ncmp(#cc, a, a) => false", None),
        (
            "for cc in eq, ne, below, not_below { cmp(cc, a, a) => true }\ncmp(?, a, a) => false",
            "shadowed",
        ),
        ("lea[scale](a, 0) => a\nlea[scale=x4](a, 0) => 0", "shadowed"),
        ("lea[scale=x2](a, 0) => a\nlea[scale](a, 0) => 0", None),
        ("lea[scale=x2](a, 0) => a\nlea[scale=x4](a, 0) => a\nlea[scale](a, 0) => 0", "shadowed"),
        ("mul(?, 0) => 0\nmul(0, x) => 0", "duplicate"),
    ],
)
def test_shadows(findings, rules, kind):
    found = findings(rules, "shadowed") + findings(rules, "duplicate")
    assert [each["kind"] for each in found] == [kind] * bool(kind)


@pytest.mark.parametrize(
    ("rule", "spare"),
    [
        ("or[disjoint](a, 0) => a", "`[disjoint]` on `or`"),
        ("or[disjoint](a, b) => add(a, b)", None),
        ("sub(a, a) => 0 if is_defined(a)", "`is_defined(a)`"),
        ("freeze(a) => a if is_defined(a)", None),
        ("sub(a, a) => 0 if not is_even(a)", None),
        ("or(a, 0) as m => a if not m.disjoint", None),
        ("add(lea(a, b) as m, 0) => m if m.invert", None),
    ],
)
def test_needless(findings, rule, spare):
    found = [each["message"].partition("without ")[2] for each in findings(rule, "needless")]
    assert found == [spare] * bool(spare)


@pytest.mark.parametrize(
    ("rule", "costs"),
    [
        ("iadd(a, a) => imul(a, 2)", "4 to save 1"),
        ("imul(a, 2) => iadd(a, a)", None),
        ("isub(a, #c) => iadd(a, 0 - c * 1)", None),
        ("ineg(imul(a, b) as m) => isub(imul(a, 0), m)", "5 to save 1"),
        ("imul(a, b) => bor(uadd_overflow(a, b).sum, uextend(uadd_overflow(a, b).carry))", None),
        ("option slow\niadd(a, a) => imul(a, 2) if option.slow", None),
        ("layer nir\niadd(a, a) => ineg(imul(a, -2))", None),
        ("layer nir\nop dear(a) [cost=2] = iadd(a, a)\niadd(a, a) => dear(a)", "2 to save 1"),
    ],
)
def test_costs(findings, rule, costs):
    found = [each["message"].partition("cost of ")[2] for each in findings(rule, "cost", "clif")]
    assert found == [costs] * bool(costs)


def test_unused(findings):
    text = f"""import "{HERE / "trapping.rw"}"
        layer m sizes 8
        enum kind = a, b
        enum spare = a, b
        modifier sat
        modifier idle
        op low(x: int): int [internal] = x & 1
        op high(x: int): int [internal] = x >> 7
        op unnamed(k: kind, x: int): int [sat] = low(x)
        op iadd(x: int, y: int): int = x + y
        pred odd(#c) = (c & 1) == 1
        fact never(x) = x != x
        iadd(x, #c) => x if odd(c)"""
    found = [each["message"].split("`")[1] for each in findings(text, "unused", layer="")]
    assert found == [str(HERE / "trapping.rw"), "spare", "idle", "high", "never"]


def test_sound_rules_have_no_findings(findings):
    rules = """fadd(a, fmul(b, -1.0)) => fsub(a, b)
        select(c, x, false) => and(c, x) if is_defined(x)
        zext(zext(a)) => zext(a)"""
    assert [each["message"] for each in findings(rules)] == []


def test_sizes_that_no_where_allows(findings):
    (dead,) = findings("widen(a@7) => zext(a)", "dead")
    assert "`where`" in dead["message"]
