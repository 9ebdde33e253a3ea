"""Each rewrite of the simplifier keeps values, and these tests would notice if it did not.

The rewrites are found in the source, so a new one fails here until `terms.py` has a term for it.
"""

import ast
from collections import defaultdict
from contextlib import ExitStack, suppress

import pytest

from rewrite.core.graph import Node
from rewrite.solve.simplify import NormalGraph
from tests.solve import source
from tests.solve.oracle import differs, simplified
from tests.solve.terms import FAMILIES, terms_of


@pytest.mark.parametrize("family", FAMILIES)
def test_rewrites_keep_values(family):
    pairs = ((term, simplified(term)) for term in terms_of(family))
    assert [f"{term} became {new}" for term, new in pairs if differs(family, term, new)] == []


class Probes(ast.NodeTransformer):
    """Watches each result that a function can return, and each name in `x in ("a", "b")`."""

    def __init__(self):
        self.expected = set()
        self.reached = defaultdict(dict)  # for each site, the terms that got there
        self.spoilable = set()
        self.module = self.term = self.graph = self.spoiled = None

    def visit_Return(self, node):
        self.generic_visit(node)
        return ast.Return(node.value and self._arms(node.value))

    def _arms(self, node):
        if isinstance(node, ast.IfExp):
            return ast.IfExp(node.test, self._arms(node.body), self._arms(node.orelse))
        if isinstance(node, ast.Constant) and not node.value:
            return node
        site = f"{source.place(self.module, node)}:{node.col_offset + 1}"
        self.expected.add(site)
        return _call("result", site, node)

    def visit_Compare(self, node):
        self.generic_visit(node)
        listed = node.comparators[0]
        if isinstance(node.ops[0], ast.In) and isinstance(listed, ast.Tuple):
            site = f"{source.place(self.module, node)}:{node.col_offset + 1}"
            names = [each.value for each in listed.elts if isinstance(each, ast.Constant)]
            self.expected |= {f"{site} {name}" for name in names}
            node.left = ast.copy_location(_call("member", site, node.left), node.left)
        return node

    def member(self, site, name):
        self.reached[f"{site} {name}"][self.term] = None
        return name

    def result(self, site, value):
        if value is not None and value is not False:
            self.reached[site][self.term] = None
        if isinstance(value, Node | dict | tuple):
            self.spoilable.add(site)
            if site == self.spoiled:
                self.spoiled = None  # Once, so that two wrongs cannot cancel.
                return self._wrong(value)
        return value

    def _wrong(self, value):
        if isinstance(value, tuple):
            return (self._wrong(value[0]), *value[1:])
        if isinstance(value, dict):  # a polynomial
            changed = {**value, (): value.get((), 0) ^ 1}
            return {monomial: factor for monomial, factor in changed.items() if factor}
        op, way = ("ieee_sqrt", "rne") if value.is_float else ("inot", "")
        return self.graph.intern(op, value.bits, value.is_float, (value,), way)

    def simplified(self, family, term, spoiled=None):
        self.term, self.graph, self.spoiled = (family, term), NormalGraph(), spoiled
        return simplified(term, self.graph)

    def is_noticed(self, site):
        for family, term in list(self.reached[site]):
            # Only a wrong value counts: a crash says nothing about what the tests compare.
            with suppress(RecursionError, AssertionError):
                if differs(family, term, self.simplified(family, term, site)):
                    return True
        return False


def _call(method, site, value):
    function = ast.Attribute(ast.Name("probes", ast.Load()), method, ast.Load())
    return ast.copy_location(ast.Call(function, [ast.Constant(site), value], []), value)


def test_each_rewrite_is_reached_and_noticed_when_wrong():
    probes = Probes()
    with ExitStack() as stack:
        for probes.module in source.MODULES:
            tree = probes.visit(source.tree_of(probes.module))
            stack.enter_context(source.edited(probes.module, tree, probes=probes))
        for family in FAMILIES:
            for term in terms_of(family):
                probes.simplified(family, term)
        assert len(probes.spoilable) > 100
        unreached = sorted(probes.expected - probes.reached.keys())
        assert not unreached, f"no term gets to {unreached}"
        unnoticed = [site for site in sorted(probes.spoilable) if not probes.is_noticed(site)]
        assert not unnoticed, f"a wrong result changes no term's value at {unnoticed}"
