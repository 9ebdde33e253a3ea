"""Deciding wide products and quotients by integer arithmetic, where bit-blasting is hopeless."""

from __future__ import annotations

from rewrite.solve import smt, solvers
from rewrite.solve.search import UNKNOWN, Outcome, Search

_TERMS = {
    "umul_high": "(div (* {0} {1}) {size})",
    "udiv": "(ite (= {1} 0) 0 (div {0} {1}))",
    "ieq": "(ite (= {0} {1}) 1 0)",
    "inot": "(- {size} 1 {0})",
}


def over_integers(search: Search) -> Outcome:
    if not any(node.op == "umul_high" for node in search.nodes):
        return UNKNOWN
    lines, inputs = [], {}
    for node in search.nodes:
        name, size = f"n{node.number}", 1 << node.bits
        args = [f"n{arg.number}" for arg in node.args]
        lines.append(f"(declare-const {name} Int)(assert (<= 0 {name} {size - 1}))")
        if node.op == "input":
            inputs[name] = node
        elif node.op == "const":
            lines.append(f"(assert (= {name} {node.value}))")
        elif node.op == "ushr" and node.args[1].op == "const":
            lines.append(f"(assert (= {name} (div {args[0]} {1 << node.args[1].value})))")
        elif node.op in _TERMS:
            lines.append(f"(assert (= {name} {_TERMS[node.op].format(*args, size=size)}))")
        else:
            return UNKNOWN
    query = smt.Query(f"{''.join(lines)}(assert (= n{search.goal.number} 1))", inputs, "ALL")
    return search.answered(query, solvers.ask_z3(query, search.budget.left(1.0, 0.3)))
