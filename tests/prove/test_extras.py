"""The steps that need an optional extra, each alone on a true rule and a wrong one."""

import pytest

from rewrite.core.graph import OpenNans
from rewrite.core.modes import IEEE
from rewrite.solve import solvers, tactics
from rewrite.solve.search import Budget, Search
from rewrite.solve.simplify import NormalGraph
from rewrite.sources import load_text
from rewrite.spec.claim import Claim
from rewrite.spec.instances import Instance, cases


def run(text, step):
    (form,) = load_text(text).rules[0].forms
    graph = NormalGraph()
    claim = Claim(OpenNans(), Instance(form, form.sizings[0], IEEE, next(cases(form, form.guard))))
    goal = graph.simplified(claim.violation())
    return Search(graph, goal, Budget(60, bitwuzla=True, llvm=True)).run([step])


@pytest.mark.parametrize(
    ("module", "step"),
    [("bitwuzla", tactics.with_bitwuzla), ("llvmlite", tactics.every_input_compiled)],
)
def test_step(module, step, monkeypatch):
    pytest.importorskip(module)
    monkeypatch.setattr(solvers, "ask_z3", lambda *_: solvers.UNKNOWN)
    assert run("flt(fmul(a@32, a), 0.0) => false", step).unsat
    assert run("feq(fadd(a@16, 1.0), 1.0) => feq(a, 0.0)", step).point
    needle = run("ieq(ixor(a@32, ushr(a, 1)), 0x80000001) => false", step)
    assert needle.point == {"a.0": 0xFFFFFFFE}
