"""The Python, C++ and Rust matchers make the same offers on the same random programs."""

import random
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest

from rewrite import sources
from rewrite.emit import python
from rewrite.emit.native import cpp, rust
from rewrite.emit.native.module import Module
from rewrite.lang.terms import Call, walk
from tests.emit import compilers, machine
from tests.emit.programs import Host, New, Program

HERE = Path(__file__).parent
WIDE = "1, 3, 7..9, 16, 31..33, 63..65, 100, 127, 128"
# More candidates than a mask has bits, most of which fail their guard; and swizzles.
CROWDED = """
    iadd(imul(a, #b), a) => imul(a, b + 1)
    iadd(iadd(iadd(#a, #b), iadd(#c, #d)), iadd(iadd(#e, #f), iadd(#g, h)))
        => isub(isub(isub(a, c), e), isub(h, g)) if a < b and d < c and f < e and a < c
    fdot2(vec2(#a, #b), v) => fdot2(vec2(fadd(a, b), a), v.yx)
    vec2(iadd(v.x, #c), iadd(v.y, #d)) => iadd(v.xy, vec2(c, d))
    fmul(fadd(a, b).yx, fadd(a, b).xy) => fmul(fsub(a, b).yy, a.xy)
"""


def load(name):
    if name == "library":
        return sources.load(HERE.parents[1] / "rules")
    if name == "crowded":
        return sources.load_text(CROWDED)
    if name == "wide":
        layer = (HERE.parent / "layers/machine.rw").read_text().replace("1, 7, 8, 16, 32", WIDE)
        rules = (HERE / "machine_rules.rw").read_text()
        return sources.load_text(layer + re.sub("import .*\nlayer machine", "", rules))
    return sources.load(HERE / f"{name}.rw")


class Run(NamedTuple):
    loaded: object
    passes: list
    hosts: list
    labels: list  # what fired on each host's program


@cache
def in_python(name, vector_constants, tries):
    loaded, rng = load(name), random.Random(1)
    matcher = python.load(loaded.rules)
    hosts = [
        Host(Program(form, rule.pass_name, rng, vector_constants))
        for rule in loaded.rules
        for form in rule.forms
        for _ in range(tries if form.sizings and form.fires else 0)
    ]
    labels = [matcher.passes[host.program.key](host, host.program.root) for host in hosts]
    return Run(loaded, list(matcher.passes), hosts, labels)


def own_methods(module, rules, target):
    """For each method that is named after something in the rules, its body over `p0`, `p1`, ..."""
    terms = (t for rule in rules for form in rule.forms for t in walk(form.pattern))
    ops = {t.op.instruction: t.op for t in terms if isinstance(t, Call)}
    is_cpp = target == "cpp"

    def shown(index, kind):
        if is_cpp or kind == "value":
            return f"{'' if is_cpp else 'self.'}show(p{index})"
        if kind == "Immediate":
            return f"constant_text(&[p{index}.word], p{index}.bits)"
        return f"constant_text(&[p{index} as Word], 8)"

    for method in module.methods:
        args = [shown(index, kind) for index, (_, kind) in enumerate(method.parameters)]
        quoted = re.findall("`(.*?)`", method.doc)
        if method.doc.startswith("The operand `"):
            call = f"field(p0, {ops[quoted[1]].params.index(quoted[0])})"
            body = f"RESULT({call})" if is_cpp else f"RESULT::ALL[self.{call}]"
        elif method.doc.startswith("A new `"):
            call = f'make("{quoted[0]}", p1, p2, '
            operands = ", ".join(args[3:])
            body = f"{call}{{{operands}}})" if is_cpp else f"self.{call}&[{operands}])"
        elif method.name.startswith(("fact_", "option_")):
            name, odds = method.name.partition("_with_")[0], 4 if args else 3
            text = "".join(f" + {'' if is_cpp else '&'}{arg}" for arg in args)
            body = f'chance(string("{name}"){text}, {odds})'
            body = body if is_cpp else f'self.chance(&(String::from("{name}"){text}), {odds})'
        else:
            continue
        yield method.name, body


def write_methods(folder, module, rules, target):
    bodies, lines = dict(own_methods(module, rules, target)), []
    printer = cpp._Printer(module, "matcher") if target == "cpp" else rust._Printer(module)
    for method in module.methods:
        names = [f"p{index}" for index in range(len(method.parameters))]
        kinds = [kind for _, kind in method.parameters]
        head = printer.declaration(method._replace(parameters=[*zip(names, kinds, strict=True)]))
        if target == "rust":
            body = bodies.get(method.name, f"Ir::{method.name}(self, {', '.join(names)})")
            lines.append(f"{head} {{ {body.replace('RESULT', head.split()[-1])} }}")
        elif body := bodies.get(method.name):
            result = printer.types[method.result].replace("typename Host::", "")
            parameters = (f"[[maybe_unused]] {printer.types[k]} p{i}" for i, k in enumerate(kinds))
            head = f"{result} {method.name}({', '.join(parameters)})"
            lines.append(f"{head} {{ return {body.replace('RESULT', result)}; }}")
    passes = "".join(f"run_{each.name}{'<Host>' * (target == 'cpp')}, " for each in module.passes)
    if target == "cpp":
        (folder / "methods.h").write_text("\n".join(lines))
        (folder / "passes.h").write_text(passes)
    else:
        lines = ["#[allow(unused_variables)] impl Host for Ir { type Value = Value;", *lines, "}"]
        lines.append(f"const PASSES: &[fn(&mut Ir, Value) -> Option<&'static str>] = &[{passes}];")
        (folder / "methods.rs").write_text("\n".join(lines))


@pytest.mark.parametrize("target", compilers.TARGETS)
@pytest.mark.parametrize(
    ("name", "vector_constants", "tries", "share"),
    [
        ("machine_rules", False, 100, 1),
        ("wide", True, 100, 1),
        ("names", False, 40, 1),
        ("crowded", True, 200, 1),
        pytest.param("library", True, 40, 0.9, marks=pytest.mark.library),
        pytest.param("library", False, 20, 0.85, marks=pytest.mark.library),
    ],
)
def test_the_targets_fire_alike(target, name, vector_constants, tries, share, tmp_path):
    loaded, passes, hosts, labels = in_python(name, vector_constants, tries)
    assert None in labels and len({*labels} - {None}) >= share * len(loaded.rules)

    render = cpp.render if target == "cpp" else rust.render
    source = render(loaded.rules, "matcher", loaded.scopes, vector_constants)
    (tmp_path / compilers.MATCHER[target]).write_text(source)
    module = Module(loaded.rules, loaded.scopes, vector_constants)
    write_methods(tmp_path, module, loaded.rules, target)
    programs = [host.program.text(passes.index(host.program.key)) for host in hosts]
    main = (HERE / compilers.MAIN[target].replace("main", "host")).read_text()
    lines = compilers.run(target, tmp_path, main, text="\n".join(programs)).stdout.splitlines()
    for program, host, label, line in zip(programs, hosts, labels, lines, strict=True):
        assert line == host.transcript(label), program


@pytest.mark.parametrize(("name", "vector_constants"), [("machine_rules", False), ("wide", True)])
def test_each_offer_on_a_users_layer_refines_its_program(name, vector_constants):
    loaded, _, hosts, labels = in_python(name, vector_constants, 100)
    sizes, rng, checked = loaded.rules[0].forms[0].ir.sizes, random.Random(2), set()
    for host, label in zip(hosts, labels, strict=True):
        for new, matched, text in host.offers:
            assert host.program.root.node.bits in sizes and opcodes(new) <= machine.OPCODES, text
            for _ in range(8):
                if (verdict := machine.refines(host, new, matched, rng)) is not None:
                    assert verdict, (host.program.text(0), text)
                    checked.add(label)
    assert checked >= {*labels} - {None, "fuse"}


def opcodes(new):
    if not isinstance(new, New):
        return set()
    return {new.op}.union(*map(opcodes, new.operands)) - {"#", "."}
