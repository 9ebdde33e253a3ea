"""Random rules on random programs: the generated matcher does what the rules say."""

import random
import zlib

import pytest

from rewrite.core.evaluate import run_scalar
from rewrite.core.graph import Graph
from rewrite.core.lower import Lowering
from rewrite.emit import python
from rewrite.errors import InputError
from rewrite.lang import guards as g
from rewrite.lang.literals import encode
from rewrite.lang.terms import Call, Literal, Var, walk
from rewrite.match.planner import labels, make_plans
from rewrite.sources import load_text
from tests.match.toy import Toy, alu, const, show, var

HEADER = "option fast\nfact small(a) = ult(a, 16)\n"
OPS = {"iadd": 2, "imul": 2, "iand": 2, "isub": 2, "ineg": 1}
NUMBERS = [0, 1, -1, 2, 300]


def random_rule(rng):
    names, marked, named = [], [], []

    def pattern(depth):
        if depth < 3 and (depth == 0 or rng.random() < 0.4):
            op = rng.choice(list(OPS))
            size = rng.choice(["@16", "@32"]) if depth == 0 and rng.random() < 0.2 else ""
            text = f"{op}{size}({', '.join(pattern(depth + 1) for _ in range(OPS[op]))})"
            if rng.random() < 0.3:
                named.append(f"m{len(named)}")
                return f"{text} as {named[-1]}"
            return text
        if rng.random() < 0.15:
            return str(rng.choice(NUMBERS))
        names.append(rng.choice("abcdef"))
        if rng.random() < 0.2:
            marked.append(names[-1])
            return f"#{names[-1]}"
        return names[-1]

    def replacement(depth):
        if depth < 2 and rng.random() < 0.7:
            op = rng.choice(["ixor", "ior", "isub"])
            return f"{op}({replacement(depth + 1)}, {replacement(depth + 1)})"
        return rng.choice([*names, *names, "-1"])

    def guard(depth):
        if depth < 2 and rng.random() < 0.4:
            return f"({guard(depth + 1)} {rng.choice(['and', 'or'])} {guard(depth + 1)})"
        atoms = ["option.fast"]
        for name in names:
            atoms += [f"small({name})", f"is_const({name})", f"bits({name}) >= 32"]
        atoms += [f"ult({name}, {rng.choice([*marked, '2'])})" for name in marked] * 2
        atoms += [f"used_once({name})" for name in named] + [f"{name}.nuw" for name in named]
        return rng.choice(["", "", "not "]) + rng.choice(atoms)

    left = pattern(0)
    return f"{left} => {replacement(0)}" + (f" if {guard(0)}" if rng.random() < 0.6 else "")


def random_rules(rng, count):
    texts = []
    while len(texts) < count:
        text = random_rule(rng)
        try:
            load_text(HEADER + text)
        except InputError:
            continue
        texts.append(text)
    return load_text(HEADER + "\n".join(texts)).rules


def program_like(pattern, rng):
    """Something close to the pattern, with shuffled operands, lanes and flags."""
    bits, width = rng.choice([8, 16, 32, 64]), rng.choice([1, 1, 2])
    bound = {}

    def leaf(constant):
        if constant or rng.random() < 0.3:
            numbers = [rng.choice(NUMBERS) % (1 << bits) for _ in range(width)]
            return const(*(numbers if rng.random() < 0.4 else numbers[:1] * width), bits=bits)
        if rng.random() < 0.3:
            return alu(rng.choice(["iadd", "imul"]), leaf(False), leaf(False))
        facts = frozenset(["small"] * rng.randrange(2))
        return var(f"v{rng.getrandbits(24)}", bits, width, facts=facts)

    def build(term):
        if isinstance(term, Literal):
            value = const(*[encode(term.value, bits)] * width, bits=bits)
        elif isinstance(term, Var):
            value = bound.setdefault(term.name, leaf(term.const))
        else:
            args = [build(arg) for arg in term.args]
            if rng.random() < (0.5 if term.op.commutative else 0.05):
                args.reverse()
            flags = frozenset(["nuw"] * rng.randrange(2))
            value = alu(term.op.name, *args, flags=flags, once=rng.random() < 0.7)
        if term is pattern:
            return value
        if rng.random() < 0.05:
            return leaf(False)
        return value("yx") if width == 2 and rng.random() < 0.1 else value

    return build(pattern)


def readings(form, root, ir):
    """Every match, in Mesa's order: bit i of a counter swaps the i-th commutative instruction."""
    swappable = [t for t in walk(form.pattern) if isinstance(t, Call) and t.op.commutative]
    for counter in range(1 << len(swappable)):
        values, sizes = {}, set()

        def fits(term, value, counter=counter, values=values, sizes=sizes):
            sizes.add((term.size, ir.bits(value)))
            opcode = ir.opcode(value)
            if isinstance(term, Literal):
                wanted = {encode(term.value, ir.bits(value))}
                return opcode == "const" and set(ir.constant(value)) == wanted
            if isinstance(term, Var):
                repeats = values.setdefault(term.name, value) == value
                return repeats and (opcode == "const" or not term.const)
            values[term] = value
            swap = term in swappable and counter >> swappable.index(term) & 1
            return opcode == term.op.name and all(
                fits(arg, ir.operand(value, i ^ swap)) for i, arg in enumerate(term.args)
            )

        if fits(form.pattern, root):
            for sizing in form.sizings:
                fitting = all(sizing[size] == bits for size, bits in sizes)
                if fitting and holds(form.guard, values, sizing, ir):
                    yield instance(form.replacement, values, sizing, ir, constants_of(form))


def constants_of(form):
    names = {t.name for t in walk(form.pattern) if isinstance(t, Var) and t.const}
    for part in g.conjuncts(form.guard):
        if isinstance(part, g.IsConst) and not part.negated:
            names.add(part.var.name)
        names.update(t.name for t in walk(getattr(part, "term", None)) if isinstance(t, Var))
    return names


def computed(term, values, sizing, ir):
    graph = Graph()
    lowering = Lowering(graph, ir.float_mode)
    used = {t.name: sizing[t.size] for t in walk(term) if isinstance(t, Var)}
    inputs = {name: [lowering.defined(graph.input(name, n))] for name, n in used.items()}
    node = lowering.term(term, sizing, inputs)[0].node
    rows = list(zip(*(ir.constant(values[name]) for name in used), strict=True)) or [()]
    return [run_scalar([node], dict(zip(used, row, strict=True)))[node] for row in rows]


def holds(guard, values, sizing, ir):
    match guard:
        case g.AllOf(parts) | g.AnyOf(parts):
            join = all if isinstance(guard, g.AllOf) else any
            return join(holds(part, values, sizing, ir) for part in parts)
        case g.SizeIn(size, allowed):
            return sizing[size] in allowed
        case g.Holds(term):
            return all(computed(term, values, sizing, ir))
        case g.Flag(call, name):
            answer = ir.flag(values[call], name)
        case g.UsedOnce(call):
            answer = ir.used_once(values[call])
        case g.IsConst(variable):
            answer = ir.opcode(values[variable.name]) == "const"
        case g.OptionIs(option):
            answer = ir.option(option.name)
        case g.Asks(op, (variable,)):
            answer = ir.fact(op.name, values[variable.name])
    return answer != guard.negated


def instance(term, values, sizing, ir, constants):
    leaves = [t for t in walk(term) if isinstance(t, Var)]
    if isinstance(term, Call) and all(leaf.name in constants for leaf in leaves):
        return ir.vector(sizing[term.size], computed(term, values, sizing, ir))
    if isinstance(term, Call):
        args = [instance(arg, values, sizing, ir, constants) for arg in term.args]
        return ir.build(term.op.name, sizing[term.size], *args)
    if isinstance(term, Literal):
        return ir.literal(sizing[term.size], encode(term.value, sizing[term.size]))
    return values[term.name]


def first_accepted(rules, root, ir):
    for rule, label in labels(rules).items():
        for new in readings(rule.forms[0], root, ir):
            if ir.accepts(new):
                return label, show(new)
    return None


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("declining", [False, True])
def test_the_matcher_picks_the_same_rule_and_operand_order(seed, declining, monkeypatch):
    if not declining:  # as the C target plans, with more swaps skipped
        monkeypatch.setattr(python.module, "make_plans", lambda *a: make_plans(*a, False))
    rng = random.Random(seed)
    rules = random_rules(rng, 30)
    run = python.load(rules).passes["nir", "main"]
    fired = set()
    for _ in range(250):
        root = program_like(rng.choice(rules).forms[0].pattern, rng)
        ir = Toy(options=frozenset(["fast"] * rng.randrange(2)))
        if declining:
            ir.accepts = lambda new: zlib.crc32(show(new, sort=True).encode()) % 3 == 0
        label = run(ir, root)
        assert (label and (label, show(ir.offers[-1]))) == first_accepted(rules, root, ir)
        fired.add(label)
    assert None in fired and len(fired) > 6
