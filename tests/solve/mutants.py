"""Makes small edits to the simplifier, and lists those that `terms.py` does not expose.

Run it with `python -m tests.solve.mutants` after changing a rewrite. An edit that survives either
keeps every value, or shows that a term is missing.
"""

import ast
import signal
import sys
from collections import Counter, defaultdict
from functools import cache

from tests.solve import source
from tests.solve.oracle import differs, simplified
from tests.solve.terms import FAMILIES, terms_of

_RELATIVES = (
    "iand ior ixor|iadd isub imul|ishl ushr ishr|u2u i2i|udiv idiv|umod irem|ult ilt|"
    "umul_high imul_high|ieee_neg ieee_abs|ieee_min ieee_max|ieee_lt ieee_le ieee_eq|"
    "ieee_add ieee_mul ieee_div|ieee_from_int ieee_from_uint|ieee_to_int ieee_to_uint|"
    "rne rtz ru rd|all any|true false|a b|x y|low high|x_negative y_negative"
)
_NEXT = {
    name: family[(i + 1) % len(family)]
    for family in map(str.split, _RELATIVES.split("|"))
    for i, name in enumerate(family)
}
_OPERATORS = {
    **{ast.Eq: ast.NotEq, ast.NotEq: ast.Eq, ast.Is: ast.IsNot, ast.IsNot: ast.Is},
    **{ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt},
    **{ast.In: ast.NotIn, ast.NotIn: ast.In, ast.Add: ast.Sub, ast.Sub: ast.Add},
    **{ast.LShift: ast.RShift, ast.RShift: ast.LShift, ast.BitAnd: ast.BitOr, ast.Mult: ast.Add},
}
_SECONDS = 20


def edits(node, names):
    """Each is a field of the node and another value for it. `names` are in scope."""
    match node:
        case ast.Constant(bool() as value):
            yield "value", not value
        case ast.Constant(int() | float() as value):
            yield "value", value ^ 1 if value in (0, 1) and isinstance(value, int) else value + 1
        case ast.Constant(str() as name) if name in _NEXT:
            yield "value", _NEXT[name]
        case ast.Name(name, ast.Load()) if _NEXT.get(name) in names:
            yield "id", _NEXT[name]
        case ast.Attribute(_, name) if name in _NEXT:
            yield "attr", _NEXT[name]
        case ast.Compare(_, [operator, *rest]) if type(operator) in _OPERATORS:
            yield "ops", [_OPERATORS[type(operator)](), *rest]
        case ast.BinOp(_, operator) | ast.AugAssign(_, operator) if type(operator) in _OPERATORS:
            yield "op", _OPERATORS[type(operator)]()
        case ast.UnaryOp(ast.USub()):
            yield "op", ast.UAdd()
        case ast.UnaryOp(ast.Not(), operand):
            yield "operand", ast.UnaryOp(ast.Not(), operand)
        case ast.BoolOp(ast.And(), parts):
            for i in range(len(parts)):  # The rewrite forgets one of its conditions.
                yield "values", [ast.Constant(True), *parts[:i], *parts[i + 1 :]]
        case ast.If() | ast.IfExp():
            yield "test", ast.Constant(True)


def nodes_in_functions(tree):
    for function in [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]:
        nodes = [node for statement in function.body for node in ast.walk(statement)]
        names = {node.id for node in nodes if isinstance(node, ast.Name)}
        yield from ((node, names | {arg.arg for arg in function.args.args}) for node in nodes)


def terms_by_line():
    reached, files = defaultdict(dict), {module.__file__ for module in source.MODULES}

    def trace(frame, event, _):
        if frame.f_code.co_filename in files:
            reached[frame.f_code.co_filename, frame.f_lineno][case] = None
            return trace

    cases = [(family, term) for family in FAMILIES for term in terms_of(family)]
    sys.settrace(trace)
    for case in cases:
        simplified(case[1])
    sys.settrace(None)
    return reached


_differs = cache(differs)


def fate(cases):
    signal.setitimer(signal.ITIMER_VIRTUAL, _SECONDS)
    try:
        wrong = any(_differs(family, term, simplified(term)) for family, term in cases)
    except Exception:
        return "crashed"
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return "wrong value" if wrong else "survived"


def _out_of_time(*_):
    raise TimeoutError


def main():
    signal.signal(signal.SIGVTALRM, _out_of_time)
    reached, counts = terms_by_line(), Counter()
    for module in source.MODULES:
        tree = source.tree_of(module)
        for node, names in nodes_in_functions(tree):
            for field, value in edits(node, names):
                cases = reached[module.__file__, node.lineno]
                before, old = ast.unparse(node), getattr(node, field)
                setattr(node, field, value)
                with source.edited(module, tree):
                    counts[outcome := fate(cases)] += 1
                if outcome == "survived":
                    change = [text.partition("\n")[0] for text in (before, ast.unparse(node))]
                    print(f"{source.place(module, node)}:{node.col_offset + 1}", *change, sep=" | ")
                setattr(node, field, old)
    print(dict(counts))


if __name__ == "__main__":
    main()
