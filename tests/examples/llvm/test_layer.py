"""The layer's opcodes beside LLVM's constant folder, on edge cases, random values and poison.

The folder ignores flags. So each flag's promise is stated again here in IR, as the Language
Reference gives it, and LLVM folds that too.
"""

import math
import random
import re
from itertools import product

import numpy as np
import pytest

from mesa_build import run
from mesa_build.llvm_ir import llvm_tool
from rewrite import load_text
from rewrite.core import vector
from rewrite.core.graph import Graph
from rewrite.core.modes import Mode
from rewrite.lang.guards import ALWAYS
from rewrite.lang.literals import as_float, as_signed, encode
from rewrite.spec.claim import Claim
from rewrite.spec.instances import Case, Instance
from tests.conftest import ROOT
from tests.examples.llvm.programs import CONDITIONS, FLOATS

pytestmark = pytest.mark.llvm

LAYER = (ROOT / "examples/llvm/llvm.rw").read_text()
OPS = {
    op.name.removeprefix("llvm."): op
    for op in load_text(LAYER).scopes["<text>"].ops.values()
    if op.layer == "llvm" and op.is_instruction
}
POISON = None


def exact_when_wide(extend):
    wide = f"x = {extend} {{T}} %a to i128; y = {extend} {{T}} %b to i128; z = {{op}} i128 %x, %y"
    return f"{wide}; w = {extend} {{T}} %r to i128; ok = icmp eq i128 %z, %w"


def undone_by(inverse):
    return f"x = {inverse}; ok = icmp eq {{T}} %x, %a"


# How to compute %ok from the operands %a and %b, of type T, and the result %r, of type R.
PROMISES = {
    **{(op, "nuw"): exact_when_wide("zext") for op in ("add", "sub", "mul")},
    **{(op, "nsw"): exact_when_wide("sext") for op in ("add", "sub", "mul")},
    ("udiv", "exact"): undone_by("mul {T} %r, %b"),
    ("sdiv", "exact"): undone_by("mul {T} %r, %b"),
    ("shl", "nuw"): undone_by("lshr {T} %r, %b"),
    ("shl", "nsw"): undone_by("ashr {T} %r, %b"),
    ("lshr", "exact"): undone_by("shl {T} %r, %b"),
    ("ashr", "exact"): undone_by("shl {T} %r, %b"),
    ("trunc", "nuw"): undone_by("zext {R} %r to {T}"),
    ("trunc", "nsw"): undone_by("sext {R} %r to {T}"),
    ("or", "disjoint"): "x = xor {T} %a, %b; ok = icmp eq {T} %x, %r",
    ("zext", "nneg"): "ok = icmp sge {T} %a, 0",
    ("uitofp", "nneg"): "ok = icmp sge {T} %a, 0",
    ("icmp", "samesign"): "x = xor {T} %a, %b; ok = icmp sge {T} %x, 0",
}
ALLOWED = {"nnan": "fcmp ord {} {}, 0.0", "ninf": "fcmp une {} {}, 0x7FF0000000000000"}


def promise(name, flag, types):
    """`types` are those of the operands and the result, by name."""
    if flag not in ALLOWED:
        return PROMISES[name, flag].format(op=name, T=types["a"], R=types["r"]).split("; ")
    lines, last = [], "true"
    for v, type_ in types.items():
        if type_ in FLOATS.values():
            lines += [f"n{v} = fneg {type_} %{v}"]
            for each in (v, f"n{v}"):
                lines += [f"t{each} = {ALLOWED[flag].format(type_, f'%{each}')}"]
                lines += [f"s{each} = and i1 {last}, %t{each}"]
                last = f"%s{each}"
    return [*lines, f"ok = and i1 {last}, true"]


def edges(type_, bits):
    if type_.enumeration:
        return list(range(len(type_.enumeration.values)))
    sign = 1 << bits - 1
    if type_.base != "float":
        numbers = [0, 1, 2, 3, bits - 1, bits, sign // 2, sign - 1, sign, sign + 1, -2, -1]
        return [*sorted({n % (2 * sign) for n in numbers}), POISON]
    inf = encode(math.inf, bits)
    plain = [encode(x, bits) for x in (0.0, 0.5, 1.0, 1.5, 3.0)]
    return [*(x | s for x in (*plain, 1, inf - 1, inf) for s in (0, sign)), inf * 3 // 2, POISON]


def limits(bits):
    """The floats at and around the ends of each range of integers."""
    ends = [
        encode(2.0**n, bits) for n in (1, 7, 8, 15, 16, 31, 32, 63, 64) if n < bits or bits > 16
    ]
    return [x + step | sign for x in ends for step in (-1, 0, 1) for sign in (0, 1 << bits - 1)]


def inputs(op, sizes):
    rng = random.Random(0)
    choices = [edges(*pair) for pair in zip(op.sources, sizes, strict=True)]
    rows = list(product(*choices))
    rows = rng.sample(rows, min(len(rows), 1200))
    if len(sizes) == 1 and op.sources[0].base == "float":
        rows += [(x,) for x in limits(sizes[0])]
    for _ in range(40):
        picks = zip(op.sources, sizes, choices, strict=True)
        rows.append([rng.choice(c) if t.enumeration else rng.getrandbits(n) for t, n, c in picks])
    return rows


def in_layer(form, sizing, rows):
    """For each row: the bits of the replacement, "poison" or "invalid"."""
    graph, case = Graph(), Case({}, frozenset(), frozenset(), (), ALWAYS)
    claim = Claim(graph, Instance(form, sizing, Mode.parse("ieee"), case))
    effects, arrays = claim.new.effects, {}
    for var, column in zip(form.pattern.args, zip(*rows, strict=True), strict=True):
        arrays[f"{var.name}.0"] = np.array([x or 0 for x in column], np.uint64)
        arrays[f"{var.name}.poison.0"] = np.array([x is POISON for x in column], np.uint64)
    nodes = claim.replacement[0].node, effects.poison(form.replacement)[0], effects.invalid
    values = vector.run(nodes, arrays)
    columns = (np.broadcast_to(values[node], len(rows)).tolist() for node in nodes)
    return ["invalid" if i else "poison" if p else x for x, p, i in zip(*columns, strict=True)]


def in_llvm(name, flag, sizes, rows):
    """For each row: the bits of the result, or "poison". `sizes` ends with the result's."""
    op, body = OPS[name], []
    spelled = [
        FLOATS[n] if t.base == "float" else f"i{n}"
        for t, n in zip((*op.sources, op.result), sizes, strict=True)
    ]
    types = dict(zip((*op.params, "r"), spelled, strict=True))
    for number, row in enumerate(rows):
        lines, text, operands = [], name, []
        for v, type_, n, x in zip(op.params, op.sources, sizes, row, strict=False):
            if type_.enumeration:
                condition = type_.enumeration.values[x]
                text += " " + CONDITIONS.get(condition, condition)
                continue
            lines.append(f"{v} = bitcast i{n} {'poison' if x is POISON else x} to {types[v]}")
            operands.append(f"%{v}" if operands and name != "select" else f"{types[v]} %{v}")
        target = f" to {types['r']}" * ("convert" in op.attributes)
        lines.append(f"r = {text} {', '.join(operands)}{target}")
        lines.append(f"bits = bitcast {types['r']} %r to i{sizes[-1]}")
        lines += promise(name, flag, types) if flag else ["ok = and i1 true, true"]
        lines = [*(f"%{line}" for line in lines), f"call void @out(i{sizes[-1]} %bits, i1 %ok)"]
        body += [re.sub(r"%\w+", rf"\g<0>.{number}", line) for line in lines]
    module = [f"declare void @out(i{sizes[-1]}, i1)", "define void @f() {", *body, "ret void }"]
    folded = run([llvm_tool("opt"), "-S", "-passes=instsimplify"], input="\n".join(module))
    return [
        "poison"
        if x == "poison" or ok != "true"
        else int({"true": 1, "false": 0}.get(x, x)) % (1 << sizes[-1])
        for x, ok in re.findall(r"call void @out\(i\d+ (\S+), i1 (\S+)\)", folded)
    ]


def is_undefined(name, bits, row):
    """The folder gives poison for these, where the Language Reference allows anything."""
    if name not in ("udiv", "urem", "sdiv", "srem"):
        return False
    a, b = row
    may_overflow = name[0] == "s" and a in (POISON, 1 << bits - 1)
    return b in (POISON, 0) or (may_overflow and as_signed(b, bits) == -1)


@pytest.mark.parametrize(
    ("name", "flag"),
    [
        (name, flag)
        for name, op in OPS.items()
        for flag in ("", *op.flags)
        if name != "freeze" and flag != "nsz"  # These have no one value to compare.
    ],
)
def test_llvm_agrees(name, flag):
    op = OPS[name]
    arguments = ", ".join(op.params)
    pattern = f"{name}({arguments.replace('cc', '#cc')})"
    rule = f"{pattern} => {name}{f'[{flag}]' * bool(flag)}({arguments})"
    (form,) = load_text(f"{LAYER}\n{rule}").rules[0].forms
    assert len(form.sizings) >= 3
    for sizing in form.sizings:
        sizes = [sizing[term.size] for term in (*form.pattern.args, form.pattern)]
        rows = inputs(op, sizes[:-1])
        results = in_layer(form, sizing, rows), in_llvm(name, flag, sizes, rows)
        for row, ours, theirs in zip(rows, *results, strict=True):
            if is_undefined(name, sizes[0], row):
                theirs = "invalid"
            elif name == "fcmp" and row[0] in (0, 15) and POISON in row:
                theirs = "poison"  # The folder answers without looking at the operands.
            elif op.gives_float and "poison" not in (ours, theirs):
                ours, theirs = (repr(as_float(x, sizes[-1])) for x in (ours, theirs))
            assert ours == theirs, (sizes, row)
