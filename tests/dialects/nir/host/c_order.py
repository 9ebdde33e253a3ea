"""Drives the Python matcher the way that one call of a generated C pass drives its own.

`rewrite apply` goes first to last, and cleans up after each rewrite. The C pass goes last to first,
then revisits users, and leaves dead code and duplicates, whose uses still count. Where rules
overlap, that decides which one fires. See `runtime/run.h` and `nir_c_replace.h`.
"""

from rewrite.apply import read_dump
from rewrite.dialects.nir.engine import cleanup
from rewrite.dialects.nir.engine.backend import NirBackend
from rewrite.dialects.nir.engine.code import Kind
from rewrite.dialects.nir.engine.operands import pick
from rewrite.dialects.nir.host import Tree, names
from rewrite.match.planner import make_plans
from rewrite.match.shapes import ANY, CONSTANT, build_automaton
from rewrite.optimise.driver import Driver
from rewrite.optimise.shader import Target


class PythonPass:
    """The rules of pass `main`. It has what `NirBackend` reads of a `layer.Run`."""

    def __init__(self, rules):
        driver = Driver(rules, Target())
        self.matcher = driver.matcher.passes["nir", "main"]
        self.asked, self.ops, self.target = driver.matcher.facts, driver.ops, driver.target
        (plan,) = make_plans(rules, "nir")
        self.automaton = build_automaton(plan.entries, Tree().family)

    def call(self, text):
        """The shader after one call, and the rules that fired, in order."""
        dump = read_dump(text, "<shader>", self.target)
        (shader,) = dump.shaders
        fired = [rule for each in shader.functions for rule in _Call(each, shader.mode, self).run()]
        return dump.text(), fired


class _Call(NirBackend):
    def __init__(self, function, mode, owner):
        super().__init__(function, mode, owner.target, owner)
        self.automaton = owner.automaton
        self.states = {}  # They only decide what is revisited, not which rules are tried.
        self.revisits = []

    def used_once(self, value):
        """`uses` is no guide here: see `_adopt`."""
        return sum(value[0].users.values()) == 1

    def run(self):
        instrs = list(self._function.instructions())
        for instr in instrs:
            self._adopt(instr)
        for visits in (reversed(instrs), self.revisits):  # The second grows as it is read.
            for root in visits:
                if root.op and not root.removed and (label := self._visit(root)):
                    yield label

    def _visit(self, root):
        users = list(root.users)
        found = self.rewrite(root)
        if not found:
            return None
        made, result = found[1].made, root.successor
        at = root.block.instrs.index(root)
        root.block.instrs[at:at] = made
        copy = result if result in made and result.opcode == "mov" else None
        for instr in made:
            if instr is not copy:
                cleanup.fold(instr, self.float_mode)
            self._adopt(instr)
        if copy:
            _read_past(copy)
        self._review(users)
        return found[0]

    def _adopt(self, instr):
        instr.uses += 1  # so that it stays when nothing reads it
        self.states[instr] = self._state(instr)

    def _state(self, instr):
        if not instr.op:
            return CONSTANT if instr.kind is Kind.CONST else ANY
        stages, row = self.automaton.opcodes.get(names.family(instr.op.name), ()), 0
        for stage, (value, _) in zip(stages, instr.sources, strict=False):
            row = stage.rows[row][stage.classes[self.automaton.views[self.states[value]]]]
        return row

    def _review(self, users):
        """Queues the users whose state changed, then theirs, breadth first."""
        for user in users:
            if user.op and (state := self._state(user)) != self.states[user]:
                self.states[user] = state
                self.revisits.append(user)
                users += user.users


def _read_past(copy):
    """Mesa puts a swizzle into the ALU instructions that read it. Only others need the `mov`."""
    (source,) = copy.sources
    for user in [user for user in copy.users if user.op]:
        user.set_sources([pick(source, s[1]) if s[0] is copy else s for s in user.sources])
    if not copy.users:
        copy.remove()
