"""Mesa's src/util, compiled by clang, computes the same before and after the pass."""

import re
import subprocess
from pathlib import Path

import pytest

import mesa_build
from mesa_build import run
from mesa_build.llvm_ir import bitcode, folder_as_bitcode, llvm_tool

pytestmark = [pytest.mark.llvm, pytest.mark.mesa]


@pytest.fixture(scope="module")
def program(mesa_src, tmp_path_factory):
    """All of src/util and exercise.c, as one module in which every instruction has a name."""
    build, folder = mesa_build.checked(mesa_src), tmp_path_factory.mktemp("util")
    main = bitcode(build, Path(__file__).with_name("exercise.c"), "u_format.c", folder)
    parts = folder_as_bitcode(build, "src/util", generated=True)
    run([llvm_tool("llvm-link"), main, *parts, "-o", folder / "all.bc"])
    return run([llvm_tool("opt"), "-S", "-passes=instnamer", folder / "all.bc"])


def execute(module, folder):
    """Its lines of output. Nothing optimises it further, which might hide a change."""
    keep = ["-passes=internalize,globaldce", "-internalize-public-api-list=main"]
    run([llvm_tool("opt"), *keep, "-o", folder / "p.bc"], input=module)
    run([llvm_tool("clang"), "-O0", folder / "p.bc", "-lm", "-pthread", "-o", folder / "p"])
    done = subprocess.run([folder / "p"], capture_output=True, text=True, timeout=120, check=True)
    return done.stdout.splitlines()


def marked(module, firings):
    """The module, in which the root of each firing prints `reached RULE` when it first runs."""
    rules = {(f.function, f.root): f.rule for f in firings if f.rule != "(folded)"}
    lines, tail, function = [], [], None
    for line in module.splitlines():
        if line.startswith("define"):
            function = re.search(r"@([\w.]+)", line)[1]
        root = re.match(r"  %([\w.]+) = ", line)
        if rule := root and rules.get((function, root[1])):
            n, text = len(tail), f"[{len(rule) + 9} x i8]"
            tail.append(f'@rule.{n} = global {text} c"reached {rule}\\00"')
            lines.append(f"  call void @reach(i8* bitcast ({text}* @rule.{n} to i8*))")
        lines.append(line)
    reach = """define void @reach(i8* %text) {
          %first = load i8, i8* %text
          %again = icmp eq i8 %first, 0
          br i1 %again, label %done, label %print
        print:
          call i32 @puts(i8* %text)
          store i8 0, i8* %text
          br label %done
        done:
          ret void
        }"""
    puts = "" if "@puts(" in module else "declare i32 @puts(i8*)"
    return "\n".join([*lines, *tail, puts, reach])


@pytest.fixture(scope="module")
def optimised(program, peephole):
    return peephole(program)


@pytest.fixture(scope="module")
def before(program, optimised, tmp_path_factory):
    """What the program prints, and the rule of each firing whose root it runs."""
    lines = execute(marked(program, optimised.firings), tmp_path_factory.mktemp("before"))
    reached = [line.split()[1] for line in lines if line.startswith("reached ")]
    return [line for line in lines if not line.startswith("reached ")], reached


def test_the_values_are_the_same(before, optimised, tmp_path):
    printed, reached = before
    print(f"{len(optimised.firings)} firings; {len(reached)} run, of {len(set(reached))} rules")
    assert len(printed) > 300
    assert len(reached) > 2000 and len(set(reached)) >= 35
    assert execute(optimised.text, tmp_path) == printed


def test_a_wrong_rule_changes_them(program, before, awkward, tmp_path):
    printed, _ = before
    after = execute(awkward(program).text, tmp_path)
    assert len(after) == len(printed)
    assert after != printed
