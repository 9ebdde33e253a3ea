"""What a guard says about values, as one bit. Its flags, sizes and modes are the instance's."""

from __future__ import annotations

from collections.abc import Hashable

from rewrite.core.graph import NAN_INPUT, Graph, Node, ordered
from rewrite.core.lower import GENERATION, READING, Lanes, Lowering, NoMeaning, Value
from rewrite.lang import guards as g
from rewrite.lang.terms import Call, Literal, Ref, Sizing, Swizzle, Term, Var, unswizzled
from rewrite.spec.relaxations import variables
from rewrite.spec.sides import Side


def admitted(guard: g.Guard, pattern: Side) -> Node:
    """`pattern` gives the matched values, each undefined if anything that it reads is."""
    # A switch says nothing about values. It matters only if it is asked for both ways.
    sizing = pattern.instance.sizing
    senses = [(_switch(atom, sizing), getattr(atom, "negated", False)) for atom in g.atoms(guard)]
    denied = {switch for switch, negated in senses if negated}
    contested = (each for each, negated in senses if each and not negated and each in denied)
    switches = {s: pattern.graph.input(f"switch:{i}", 1) for i, s in enumerate(contested)}
    return _holds(guard, pattern, switches)


def _holds(part: g.Guard, pattern: Side, switches: dict[Hashable, Node]) -> Node:
    graph = pattern.graph
    if isinstance(part, g.AllOf | g.AnyOf):
        join = graph.all if isinstance(part, g.AllOf) else graph.any
        return join(*[_holds(each, pattern, switches) for each in part.parts])
    if isinstance(part, g.Holds):
        lanes = _computed(part.term, pattern)
        return graph.all(*(graph.all(graph.negate(v.undefined), v.node) for v in lanes))
    if isinstance(part, g.GfxIs):
        return _generation(graph, part)
    negated = getattr(part, "negated", False)
    if isinstance(part, g.IsConst) and part.var.const and negated:
        return graph.false
    answer = graph.true
    if switch := switches.get(_switch(part, pattern.instance.sizing)):
        answer = graph.negate(switch) if negated else switch
    return graph.all(answer, _vouched(part, pattern)) if isinstance(part, g.Asks) else answer


def _computed(term: Term, pattern: Side) -> Lanes:
    """The matcher computes it, so its NaNs, readings and approximations are not the hardware's."""
    graph, instance = pattern.graph, pattern.instance
    lanes = Lowering(graph, instance.mode).term(term, instance.sizing, pattern.variables)
    lanes = [Value(graph.to_bits(lane.node), lane.undefined) for lane in lanes]
    nodes = [node for lane in lanes for node in lane.nodes]
    own = {
        node: graph.input(f"matcher's {node.detail}", node.bits)
        for node in ordered(nodes)
        if node.op == "input" and str(node.detail).startswith((NAN_INPUT, READING))
    }
    if not own:
        return lanes
    rebuilt = graph.rebuilt(nodes, own)
    return [Value(rebuilt[lane.node], rebuilt[lane.undefined]) for lane in lanes]


def _vouched(question: g.Asks, pattern: Side) -> Node:
    graph = pattern.graph
    if "undefined" in question.op.attributes:  # It gives the pattern a choice: see `Side`.
        return graph.true
    if question.op.body is None:
        raise NoMeaning(question.op)
    if question.op.kind != "fact" or question.negated:
        return graph.true
    if any(variables(arg) & {*pattern.instance.undefined_variables} for arg in question.args):
        return graph.true
    args = [
        _computed(arg, pattern) if isinstance(unswizzled(arg), Call) else pattern.lanes(arg)
        for arg in question.args
    ]
    undefined = [node for arg in args for value in arg for node in value.undefined_parts()]
    if pattern.effects:
        computed = (arg for arg in question.args if isinstance(unswizzled(arg), Call))
        for arg in computed:  # They are constants, but it has to be told of them.
            pattern.lanes(arg)
        return graph.any(*undefined, pattern.effects.fact(question.op, question.args, args))
    lanes = pattern.apply(question.op, args, 1)
    return graph.any(*undefined, graph.all(*(graph.any(v.undefined, v.node) for v in lanes)))


def _switch(atom: g.Atom, sizing: Sizing) -> Hashable:
    """Equal for two atoms only if a backend gives them one answer."""
    match atom:
        case g.OptionIs():
            return f"option.{atom.option.name}"
        case g.UsedOnce():
            return f"used_once({atom.call.name})"
        case g.IsConst():
            return f"is_const({atom.var.name})"
        case g.Asks():
            return atom.op, *(_operand(arg, sizing) for arg in atom.args)
    return None


def _operand(term: Term, sizing: Sizing) -> Hashable:
    """Its text would not do, since two declarations may share a name."""
    what: Hashable
    if isinstance(term, Call):
        what = term.op, term.flags, *(_operand(arg, sizing) for arg in term.args)
    elif isinstance(term, Swizzle):
        what = term.indices, _operand(term.value, sizing)
    elif isinstance(term, Var):
        what = term.name
    elif isinstance(term, Literal):
        what = term.text
    else:
        what = term.call if isinstance(term, Ref) else sizing[term.of]
    return what, sizing[term.size], term.lanes


def _generation(graph: Graph, test: g.GfxIs) -> Node:
    gfx, version = graph.input(GENERATION, 8), graph.const(test.version, 8)
    if test.comparison in ("==", "!="):
        holds = graph.apply("ieq", 1, gfx, version)
    else:
        order = (gfx, version) if test.comparison in ("<", ">=") else (version, gfx)
        holds = graph.apply("ult", 1, *order)
    return graph.negate(holds) if test.comparison in ("!=", ">=", "<=") else holds
