"""The pass plugin in the real `opt`, on small functions."""

import json
import re

import pytest

from mesa_build import BuildError, run
from mesa_build.llvm_ir import llvm_tool
from rewrite import load
from tests.conftest import ROOT
from tests.examples.llvm.programs import functions

pytestmark = pytest.mark.llvm

RULES = load([ROOT / "examples/llvm/rules.rw"]).rules
OTHER_WIDTHS = {8: 7, 16: 24, 32: 65, 64: 200}


def module_of(some):
    return "\n".join(f.definition for f in some)


def results(module, some):
    """What LLVM folds each call to, for the functions without flags, which its folder ignores."""
    calls = [(f, arguments) for f in some if not f.has_flags for arguments in f.calls]
    callers = [
        f"define {f.result} @call{i}() {{ %r = call {f.result} @{f.name}({arguments})"
        f" ret {f.result} %r }}"
        for i, (f, arguments) in enumerate(calls)
    ]
    passes = "-passes=always-inline,function(instsimplify)"
    folded = run([llvm_tool("opt"), "-S", passes], input="\n".join([module, *callers]))
    values = re.findall(r"@call\d+\(\) \{\n(?:.*\n)*?  ret (.*)", folded)
    return list(zip([(f.name, arguments) for f, arguments in calls], values, strict=True))


def test_every_rule_fires_and_keeps_the_values(peephole):
    some = functions(RULES, 60)
    after = peephole(module_of(some))
    assert {rule.name for rule in RULES} <= {firing.rule for firing in after.firings}
    pairs = zip(results(module_of(some), some), results(after.text, some), strict=True)
    defined = [(old, new) for old, new in pairs if not re.search("poison|%", old[1])]
    assert len(defined) > 15000
    assert [pair for pair in defined if pair[0] != pair[1]] == []


def test_other_widths_are_left_alone(peephole):
    some = [
        f
        for f in functions(RULES, 10, OTHER_WIDTHS)
        if re.search(r"\bi(7|24|65|200)\b", f.definition)
    ]
    assert len(some) > 700
    assert {firing.rule for firing in peephole(module_of(some)).firings} <= {"(folded)"}


def test_the_benchmarks_peer_makes_the_same_changes(timer, tmp_path):
    (tmp_path / "a.ll").write_text(module_of(functions(RULES, 60)))
    (tmp_path / "b.ll").write_text(module_of(functions(RULES, 10, OTHER_WIDTHS)))
    found = json.loads(run([timer, 1, tmp_path / "a.ll", tmp_path / "b.ll"]))
    assert {rule.name for rule in RULES} <= set(found["firings"])


def test_random_ir_from_llvm_stress_stays_valid(peephole):
    modules = (run([llvm_tool("llvm-stress"), f"-seed={n}", "-size=1500"]) for n in range(12))
    assert len({f.rule for module in modules for f in peephole(module).firings}) >= 10


def rewritten(plugin, case):
    """A case is `TYPE PARAMETERS: INSTRUCTION; ...`. Gives the instructions after the pass."""
    header, _, body = case.partition(": ")
    type_, _, parameters = header.partition(" (")
    lines = "\n".join([*body.split("; "), f"ret {type_} %r"])
    parameters, _, attributes = parameters.partition(")")
    text = f"@g = global i8 0\ndefine {type_} @f({parameters}){attributes} {{\n{lines}\n}}"
    after = plugin(text)
    found = re.findall(r"^  (.*)", after.text, re.MULTILINE)
    return after.firings and "; ".join(found).removesuffix(f"; ret {type_} %r")


@pytest.mark.parametrize(
    "case",
    [
        "i32 (i32 %a): %r = and i32 %a, undef",
        "i32 (i32 %a): %r = add i32 %a, poison",
        "i64 (i64 %a): %r = sub i64 %a, ptrtoint (i8* @g to i64)",
        "i64 (i64 %a): %r = sub i64 %a, sub (i64 0, i64 ptrtoint (i8* @g to i64))",
        "<2 x i8> (<2 x i8> %a): %r = add <2 x i8> %a, <i8 0, i8 1>",
        "<2 x i8> (<2 x i8> %a): %r = mul <2 x i8> %a, <i8 4, i8 undef>",
        "<2 x i8> (<2 x i8> %a): %r = sub <2 x i8> %a, <i8 poison, i8 4>",
        "<2 x i8> (i1 %c): %r = select i1 %c, <2 x i8> <i8 1, i8 1>, <2 x i8> zeroinitializer",
        "i128 (i128 %a): %r = add i128 %a, 18446744073709551616",
        "i1 (i8* %a): %r = icmp ugt i8* %a, null",
        "<2 x i1> (<2 x i8*> %a): %r = icmp ule <2 x i8*> %a, zeroinitializer",
        "float (i1 %c): %r = select i1 %c, float 0x36A0000000000000, float 0.0",
        "bfloat (bfloat %a): %r = fmul bfloat %a, 0xR3C00",  # the bits of a half's 1.0
        "x86_fp80 (x86_fp80 %a): %r = fsub x86_fp80 %a, 0xK00010000000000000000",
        'float (float %a) "denormal-fp-math"="preserve-sign": %r = fmul float %a, 1.0',
        "float (float %a): %r = fadd float %a, 0.0",
        "i1 (i1 %c, i1 %x): %r = select i1 %c, i1 %x, i1 false",
        "i32 (i32 %a): %r = freeze i32 %a",
        "i32 (i32 %a): %r = sdiv i32 %a, 8",
        "i8 (): ret i8 0; dead:; %r = add i8 %r, 0",
    ],
)
def test_it_leaves_alone(peephole, case):
    assert not rewritten(peephole, case)


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("i8 (i8 %a): %r = mul nsw i8 %a, 4", "%r = shl nsw i8 %a, 2"),
        ("i8 (i8 %a): %r = mul nsw i8 %a, -128", "%r = shl i8 %a, 7"),
        ("i8 (i8 %a): %r = sub nsw nuw i8 %a, 1", "%r = add nsw i8 %a, -1"),
        ("i8 (i8 %a): %x = add nsw i8 %a, 99; %r = add nsw i8 %x, 1", "%r = add nsw i8 %a, 100"),
        ("i8 (i8 %a): %x = add nsw i8 %a, 99; %r = add nsw i8 %x, 99", "%r = add i8 %a, -58"),
        ("i8 (i8 %a): %r = udiv exact i8 %a, 4", "%r = lshr exact i8 %a, 2"),
        ("i1 (i1 %c, i1 noundef %x): %r = select i1 %c, i1 %x, i1 false", "%r = and i1 %c, %x"),
        ("half (half %a): %r = fdiv fast half %a, 2.0", "%r = fmul half %a, 0xH3800"),
        (
            "<vscale x 2 x i8> (<vscale x 2 x i8> %a): "
            "%r = or <vscale x 2 x i8> %a, zeroinitializer",
            "ret <vscale x 2 x i8> %a",
        ),
    ],
)
def test_it_sets_the_flags_that_were_proved(peephole, case, expected):
    assert rewritten(peephole, case) == expected


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("i32 (i32 %a): %r = mul i32 %a, 1234", []),
        (
            "i32 (i32 noundef %a): %r = mul i32 %a, 1234",
            "%1 = mul i32 %a, 1233; %r = add i32 %1, %a",
        ),
        ("i32 (i32 %a): %x = or i32 %a, 1; %y = udiv i32 1234, %x; %r = freeze i32 %y", []),
        ("i32 (i32 %a): %r = add nsw i32 %a, 1234", []),
        ("i32 (i32 %a): %r = add nuw i32 %a, 1234", "%r = sub i32 %a, -1234"),
        (
            "float (float %a): %r = fsub fast float %a, 1234.0",
            "%r = fadd nnan ninf nsz float %a, -1.234000e+03",
        ),
        ("float (float %a): %x = fdiv arcp float %a, 1234.0; %r = fadd float %x, -0.0", []),
        (
            "float (float %a): %x = fdiv float %a, 1234.0; %r = fadd float %x, -0.0",
            "%x = fdiv float %a, 1.234000e+03; ret float %x",
        ),
        ("float (i1 %c): %r = uitofp i1 %c to float", []),
        ("float (float %a): %x = fadd float %a, 1234.0; %r = fneg float %x", []),
    ],
)
def test_it_declines_what_a_proof_does_not_cover(awkward, case, expected):
    assert rewritten(awkward, case) == expected


def test_rules_that_loop_stop_with_an_error(awkward):
    with pytest.raises(BuildError, match="the rules loop at"):
        rewritten(awkward, "i32 (i32 %a): %r = xor i32 %a, 4321")
