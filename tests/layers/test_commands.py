"""`eval`, `ops`, `check`'s reports, `fmt`, `apply` and the API, on users' layers."""

import json
from pathlib import Path

import pytest

from rewrite import Builder, InputError, Optimiser, Settings, check_rules, load_text
from rewrite.lang.format import format_text
from rewrite.prove.fingerprint import fingerprint

HERE = Path(__file__).parent
MACHINE, TRAPPING = HERE / "machine.rw", HERE / "trapping.rw"
ON_MACHINE = f'import "{MACHINE}"\nlayer machine\n'
ONES = "0x" + "f" * 32


def lines(text):
    return [line.split(" -> ") for line in text.strip().splitlines()]


@pytest.mark.parametrize(
    ("args", "printed"),
    lines("""
add(a,b) a=1 b=2 -> 3 (0x00000003)
add(a@8,b) a=127 b=1 -> -128 (0x80)
add[nsw](a@8,b) a=127 b=1 -> poison
add(a@7,b) a=1,poison b=2,3 -> (3, poison) (0x03,poison)
select(c,a,b) c=true a=1.5 b=poison -> 1.5 (0x3fc00000)
freeze(a@8) a=3 -> 3 (0x03)
sub(freeze(a@8),1) a=poison -> -1 (0xff), if `freeze(a)` picks 0; it may pick any value
mul(checked_div(1,b),0) b=0 -> trap
udiv(1,b) b=0 -> invalid
udiv(1,b) b=poison -> invalid
cmp(below,a,b) a=1 b=2 -> true
cmp(cond.not_below,a,b) a=1 b=2 -> false
cmp(#cc,eq,b) eq=1 b=2 cc=ne -> true
inverse(eq) -> ne
addc(a@7,b).carry a=100 b=100 -> true
zext(a) a=-1 -> 65535 (0x0000ffff)
widen(widen(a)) a=-1 -> 255 (0x000000ff)
lea[scale=x4,invert](a@8,b) a=1 b=2 -> -13 (0xf3)
add(-a@8,bits(a)-1) a=4 -> 3 (0x03)
first(v@8) v=1,poison -> 1 (0x01)
fadd[nnan](a,b) a=nan b=1 -> poison
is_defined(a) a=poison -> false
iadd(1,2) --layer=nir -> 3 (0x00000003)
"""),
)
def test_eval(cli, args, printed):
    assert cli("eval", "--rules", MACHINE, *args.split()).stdout == printed + "\n"


def test_eval_of_two_results_at_128_bits(cli):
    result = cli("eval", "--rules", TRAPPING, "uadd_overflow(a, 2)", f"a={ONES}")
    assert result.stdout == f"sum = 1 (0x{1:032x})\ncarry = 1 (0x01)\n"
    result = cli("eval", "--rules", TRAPPING, "udiv(a, 3)", f"a={ONES}")
    assert result.stdout == f"{2**128 // 3} (0x{'5' * 32})\n"


@pytest.mark.parametrize(
    ("args", "words"),
    lines("""
icmp(cc,1,2) cc=slr -> did you mean `slt`
icmp(cc,1,2) -> its values are eq, ne
iadd(a,1) a=poison -> the clif layer has no poison
iadd(a,1) a=eq -> `eq` is not a value
uextend(a@128) a=1 -> the `where` of `uextend`
iadd(uadd_overflow(1,1),1) -> has 2 results
iadd(1,2) --mode=ftz -> has no float modes
iadd(1,2) --layer=cliff -> did you mean `clif`
iadd(a@128,a) --emit-llvm -> more than 64 bits
"""),
)
def test_eval_refuses(cli, args, words):
    result = cli("eval", "--rules", TRAPPING, *args.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


def test_a_file_with_two_layers_needs_a_choice(cli, tmp_path):
    both = tmp_path / "both.rw"
    both.write_text(f'import "{MACHINE}"\nimport "{TRAPPING}"')
    assert "`--layer machine` or `--layer clif`" in cli("ops", "--rules", both).stderr
    results = [
        cli("eval", "udiv(1, 0)", "--rules", both, "--layer", n) for n in ("machine", "clif")
    ]
    assert [each.stdout for each in results] == ["invalid\n", "trap\n"]


def test_ops(cli):
    def ops(*name):
        return cli("ops", "--rules", MACHINE, *name).stdout

    listed = {line.split()[0]: line.split(maxsplit=2)[2] for line in ops().splitlines()}
    assert listed["add"] == "(a: int, b: int): int [nsw, nuw]"
    assert listed["mul"].endswith("[cost=3]")
    assert listed["addc"] == "(a: uint, b: uint): (sum: uint, carry: bool)"
    assert not listed.keys() & {"inverse", "iadd", "addc.sum"}
    assert "\n    invalid if b == 0\n" in ops("udiv")
    assert "op uadd_wraps(" in ops("addc")
    assert ops("cond") == "enum cond = eq, ne, below, not_below\n"
    assert ops("cond") in ops("cmp")


def test_vectors_of_more_than_16_lanes(cli, tmp_path):
    wide = tmp_path / "wide.rw"
    wide.write_text(f"""layer wide sizes 8
        op reverse(v: intx64): intx64 = v.s{"_".join(str(63 - i) for i in range(64))}
        op last(v: intx64): intx1 = v.s63
        last(reverse(v)) => v.x
        reverse(reverse(v)) => v
        last(reverse(v)) => v.s17""")
    entries = json.loads(cli("check", wide, "--format=json", "--no-repairs").stdout)["rules"]
    assert [entry["verdict"] for entry in entries] == ["proved", "proved", "refuted"]
    values = ",".join(map(str, range(64)))
    assert cli("eval", "--rules", wide, "reverse(v).s40", f"v={values}").stdout == "23 (0x17)\n"


def test_reports_hold_poison_traps_and_enumerators(cli, tmp_path):
    rules = tmp_path / "a.rw"
    rules.write_text(f"""{ON_MACHINE}select(c, x, false) => and(c, x)
        cmp(#cc, a@7, b) => cmp(inverse(cc), a, b)
        checked_div(a, a) => 1
        mul(a, 0) => udiv(0, or(a, 1))
        add(addc(a@8, #c).sum, 1) => add(a, c - 1)""")

    def report(form):
        result = cli("check", rules, "--no-repairs", "--format", form)
        assert result.exit_code == 1
        return result.stdout

    entries = json.loads(report("json"))["rules"]
    poison, enumerated, trap, _, folded = (entry["counterexample"] for entry in entries)
    assert poison["inputs"] == {"c": "0x0", "x": "poison"}
    assert enumerated["inputs"]["cc"] == "eq"
    assert (enumerated["bits"], enumerated["input_bits"]["a"]) == (7, 7)
    assert enumerated["steps"] == [{"term": "inverse(cc)", "value": "ne", "hex": "ne"}]
    assert trap["pattern"]["value"] == "trap"
    assert [step["term"] for step in folded["steps"]] == ["addc(a, c).sum", "c - 1"]
    (run,) = json.loads(report("sarif"))["runs"]
    found = {result["ruleId"] for result in run["results"]}
    assert found == {"value", "poison", "trap", "invalid"}
    assert found <= {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    assert report("junit").count("<failure") == 5
    assert "= machine, 1 bit\n" in report("text")
    assert cli("check", rules, "--baseline", tmp_path / "known", "--update-baseline").exit_code == 0


def test_the_audit_confirms_proofs_about_effects(cli, tmp_path):
    pytest.importorskip("bitwuzla")
    (tmp_path / "a.rw").write_text(f"""{ON_MACHINE}select(c, x, false) => and(c, freeze(x))
        freeze(add[nsw](a, #c)) => add(freeze(a), c)
        checked_div(a, 1) => a
        not(cmp(#cc, a, b)) => cmp(inverse(cc), a, b)
        import "{TRAPPING}"
        layer clif
        uadd_overflow(a, bnot(a)).carry => 0""")
    assert "audit: 5 confirmed, 0 unconfirmed" in cli("check", tmp_path, "--audit").stdout


LAYER = """layer m sizes 8, 16 [poison]
    enum cc = eq, ne
    modifier scale = x1, x2
    op small(a: int): bool1 [internal] = a < 9
    op f(c: cc, a: int): int [convert, scale] = u2u(a)
        flag tiny promises small(a)
        poison if a == 3
        trap if a == 4
        where bits(result) >= bits(a)
    fact known(a) = not a.poison
    f(#c, a) => f(c, a) if known(a)"""


@pytest.mark.parametrize(
    ("old", "new"),
    lines("""
8, 16 -> 8, 16, 17
[poison] -> [poison, float_modes]
eq, ne -> ne, eq
eq, ne -> eq, ne, lt
x1, x2 -> x1, x2, x4
a < 9 -> a < 8
[convert, -> [convert, nonstrict,
[convert, -> [convert, freeze,
flag tiny -> flag little
promises small -> promises not small
poison if -> invalid if
a == 3 -> a == 5
trap if -> invalid if
a == 4 -> result == 4
>= bits -> > bits
not a.poison -> a.poison
"""),
)
def test_any_change_to_a_layer_misses_the_cache(old, new):
    def key(text):
        return fingerprint(load_text(text).rules[0], Settings())

    assert LAYER.count(old) == 1
    assert key(LAYER) == key(f"// Moved.\n{LAYER}") != key(LAYER.replace(old, new))


def test_fmt():
    messy = """layer  m sizes 1,8..16[poison]
        op not(a:int):int=~a trap if a==-1 flag low promises not(a>>1==0)
        and(not(a),?)=>not(and(a,bits(a)-1))if not(bits(a)==9)"""
    assert format_text(messy).splitlines() == [
        "layer m sizes 1, 8..16 [poison]",
        "op not(a: int): int = ~a",
        "    trap if a == -1",
        "    flag low promises not (a >> 1 == 0)",
        "and(not(a), ?) => not(and(a, bits(a) - 1))  if not (bits(a) == 9)",
    ]
    for path in (MACHINE, TRAPPING):
        assert format_text(path.read_text()) == path.read_text()


def test_apply_has_no_reader(cli, tmp_path):
    (tmp_path / "a.rw").write_text(f"{ON_MACHINE}add(a, 0) => a")
    (tmp_path / "a.ll").write_text("define i32 @f() {}")
    result = cli("apply", tmp_path / "a.rw", tmp_path / "a.ll")
    assert result.exit_code == 2
    assert "no reader for the machine layer" in result.stderr
    with pytest.raises(InputError, match="no reader"):
        Optimiser(tmp_path / "a.rw")


def test_apply_runs_the_rules_that_it_has_a_reader_for():
    rules = load_text(f"""import "{TRAPPING}"
        layer nir, clif
        zero: iadd(a, 0) => a
        layer clif
        one: imul(a, 1) => a""")
    assert [verdict.status for verdict in check_rules(rules)] == ["proved"] * 2
    b = Builder(rules)
    assert not hasattr(b, "band")
    b.output(b.imul(b.iadd(b.input(), 0), 1))
    result = Optimiser(rules).apply(b.text(), verify=True)
    assert result.fired == {"zero": 1}
    assert ["no reader for the clif layer" in each.message for each in result.warnings] == [True]
