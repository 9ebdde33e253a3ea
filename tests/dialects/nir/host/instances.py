"""Builds shaders from a rule's pattern, with its guard true, or with one part of it false.

This reads the rule itself, not the plan, so it shares no mistakes with the matchers.
"""

import re
from dataclasses import dataclass

from mesa_build import assembler as asm
from rewrite.core.graph import Graph, ordered
from rewrite.core.licences import can_refuse
from rewrite.core.lower import Lowering, NoMeaning
from rewrite.core.modes import Mode
from rewrite.dialects.nir.engine.hints import PAIR_HINTS
from rewrite.lang import guards as g
from rewrite.lang.literals import encode
from rewrite.lang.terms import Call, Literal, Ref, Swizzle, Var, walk
from rewrite.solve import lemmas, samples, solvers
from rewrite.solve.search import model_point

_RESTRICTIONS = {
    "nsz": asm.PRESERVE_SZ,
    "ninf": asm.PRESERVE_INF,
    "nnan": asm.PRESERVE_NAN,
    "contract": asm.EXACT,
    "inexact": asm.EXACT & ~asm.NO_CONTRACT,
}
_WRAPS = {"nuw": asm.NUW, "nsw": asm.NSW}
_FIRST_MODE_BIT = {"ftz": 3, "rtz": 9}
_MAX_LANES = 16


@dataclass
class Instance:
    commands: list[str]
    options: list[str]  # those that are set, by their names in the rules


class _Impossible(Exception):
    pass


def make_instance(form, rng, broken=None, vector=False):
    """`broken` is the part of the guard to make false. None if these choices do not work out."""
    try:
        return _Maker(form, rng, broken, vector).instance()
    except (_Impossible, NoMeaning):
        return None


class _Maker:
    def __init__(self, form, rng, broken, vector):
        self.form, self.rng = form, rng
        self.sizing = rng.choice(form.sizings)
        self.lanes = rng.choice([2, 3, 4]) if vector else 1
        self.wishes = {}  # what each atom is about, and whether that is to be true
        for part in g.conjuncts(form.guard):
            self.wish(part, part is not broken)
        terms = [*walk(form.pattern)]
        self.variables = {t.name: t for t in terms if isinstance(t, Var)}
        self.shader, self.values, self.built = asm.Shader(), {}, {}

    def wish(self, guard, truth):
        if isinstance(guard, g.AllOf | g.AnyOf):
            needs_all = isinstance(guard, g.AllOf) == truth
            if not needs_all and not guard.parts:
                raise _Impossible
            for part in guard.parts if needs_all else [self.rng.choice(guard.parts)]:
                self.wish(part, truth)
        elif isinstance(guard, g.SizeIn):
            if (self.sizing[guard.size] in guard.allowed) != truth:
                raise _Impossible
        else:
            truth = truth != getattr(guard, "negated", False)
            if self.wishes.setdefault(self.subject(guard), truth) != truth:
                raise _Impossible

    def subject(self, atom):
        match atom:
            case g.Flag():
                return atom.name, atom.call
            case g.UsedOnce():
                return "used_once", atom.call
            case g.IsConst():
                return "const", atom.var.name
            case g.ModeIs():
                return "mode", (atom.name, self.sizing[atom.size])
            case g.OptionIs():
                return "option", atom.option
            case g.Asks(args=(Ref() as result,)):
                return "readers", result.call
            case g.Asks() if atom.op.name in PAIR_HINTS:
                return "elsewhere", (atom.op.name, atom.args)
            case g.Asks():
                return "fact", (atom.op, atom.args)
        return "holds", atom.term

    def wished(self, kind):
        return {what: truth for (name, what), truth in self.wishes.items() if name == kind}

    def instance(self):
        modes = [mode for mode, on in self.wished("mode").items() if on]
        self.constants = self.choose_constants(modes)
        root = self.build(self.form.pattern)
        if self.wished("readers").get(self.form.pattern):
            root = self.narrow_reader(root)
        self.shader.output(root)
        for (hint, args), truth in self.wished("elsewhere").items():
            if truth:
                is_float = self.form.pattern.op.result.base == "float"
                opcode = ("f" if is_float else "i") + ("mul" if "multiplied" in hint else "add")
                self.shader.output(self.shader.alu(opcode, *map(self.build, args)))

        commands = ["options none"]
        for option, on in self.wished("option").items():
            if option.condition.startswith("info->stage == "):  # The harness has compute shaders.
                if on:
                    raise _Impossible
                continue
            negated, name = re.fullmatch(
                r"(!?)options->(\w+)", option.condition or f"options->{option.name}"
            ).groups()
            commands.append(f"option {name} {int(on != bool(negated))}")
        controls = sum(1 << _FIRST_MODE_BIT[name] + bits // 32 for name, bits in modes)
        options = [option.name for option, on in self.wished("option").items() if on]
        return Instance([*commands, *self.shader.commands, f"mode {controls}"], options)

    def narrow_reader(self, root):
        uses = [
            a.op for a in g.atoms(self.form.guard) if isinstance(a, g.Asks) and a.op.kind == "use"
        ]
        if "float" in (self.form.pattern.op.result.base, *(use.sources[0].base for use in uses)):
            return self.shader.alu("fadd", root, self.shader.input(root.bits, len(root.lanes)))
        return self.shader.alu("u2u8", root, bits=8)

    def choose_constants(self, modes):
        """Lanes for the variables that have to be constant. A constant answers any fact."""
        graph = Graph()
        ftz, rtz = (frozenset(n for name, n in modes if name == kind) for kind in ("ftz", "rtz"))
        lowering = Lowering(graph, Mode(ftz, rtz))
        inputs = {
            name: [
                lowering.defined(graph.input(f"{name}.{lane}", self.sizing[var.size]))
                for lane in range(_MAX_LANES if var.lanes else 1)
            ]
            for name, var in self.variables.items()
        }
        names = {name for name, var in self.variables.items() if var.const}
        names |= {name for name, on in self.wished("const").items() if on}
        terms = dict(self.wished("holds"))
        for (op, args), truth in self.wished("fact").items():
            if truth or all(t.const for arg in args for t in walk(arg) if isinstance(t, Var)):
                terms[Call(op, args, self.sizing.index(1), args[0].lanes, op.span)] = truth
        conditions = []
        for term, truth in terms.items():
            names |= {t.name for t in walk(term) if isinstance(t, Var)}
            lanes = lowering.term(term, self.sizing, inputs)
            holds = graph.all(*(graph.all(v.node, graph.negate(v.undefined)) for v in lanes))
            conditions.append(holds if truth else graph.negate(holds))
        if any(name in names for name, on in self.wished("const").items() if not on):
            raise _Impossible
        if any(
            not truth and {t.name for a in args for t in walk(a) if isinstance(t, Var)} <= names
            for (op, args), truth in self.wished("fact").items()
            if all(term.op is not op for term in terms if isinstance(term, Call))
        ):
            raise _Impossible
        point = self.solve(graph.all(*conditions))
        return {
            name: [
                point.get(f"{name}.{lane}", self.rng.getrandbits(64)) for lane in range(_MAX_LANES)
            ]
            for name in sorted(names)
        }

    def solve(self, goal):
        if goal.op == "const":
            if not goal.value:
                raise _Impossible
            return {}
        nodes = ordered([goal])
        if points := list(samples.sample(nodes, 256)):
            return self.rng.choice(points)
        query = lemmas.query(nodes)
        answer = solvers.ask_z3(query, 10)
        if answer.status != "sat":
            raise _Impossible
        return model_point(query, answer)

    def build(self, term, width=0):
        """`width` is how many lanes a swizzle above the term reads."""
        bits, lanes = self.sizing[term.size], max(width, term.lanes) or self.lanes
        if isinstance(term, Swizzle):
            return self.build(term.value, max(term.indices) + 1).pick(*term.indices)
        if isinstance(term, Ref):
            return self.built[term.call]
        if isinstance(term, Literal):
            return self.shader.const(bits, encode(term.value, bits)).pick(*[0] * lanes)
        if isinstance(term, Var):
            if term.name not in self.values:
                self.values[term.name] = self.variable(term, bits)
            return self.values[term.name].pick(*range(lanes))

        operands = [self.build(arg) for arg in term.args]
        if term.op.name.startswith("ufind_msb") and operands[0].bits < 32:
            raise _Impossible  # Mesa's validator rejects it.
        if term.op.commutative and self.rng.random() < 0.5:
            operands[:2] = operands[1::-1]
        fp = wrap = 0
        # An opcode that cannot be marked exact refuses `inexact` with any flag.
        is_bare = self.wishes.get(("inexact", term)) and not can_refuse(term.op, "inexact")
        for name, restriction in _RESTRICTIONS.items():
            wanted = self.wishes.get((name, term))
            by_default = wanted is None and name[0] == "n" and not is_bare
            fp |= restriction if wanted is False or by_default else 0
        if fp & asm.EXACT and self.wishes.get(("inexact", term)):
            raise _Impossible
        for name, flag in _WRAPS.items():
            wrap |= flag * self.wishes.get((name, term), False)
        value = self.shader.alu(
            term.op.sized_name(bits), *operands, bits=bits, lanes=lanes, fp=fp, wrap=wrap
        )
        if False in (self.wishes.get(("used_once", term)), self.wishes.get(("readers", term))):
            self.shader.output(value)
        self.built[term] = value
        return value

    def variable(self, var, bits):
        if not var.lanes:
            if var.name in self.constants:
                return self.shader.const(bits, *self.constants[var.name][:1] * self.lanes)
            picks = self.rng.choices(range(4), k=self.lanes)
            return self.shader.input(bits, 4).pick(*picks)
        if var.name in self.constants:
            return self.shader.const(bits, *self.constants[var.name])
        return self.shader.input(bits, _MAX_LANES)
