"""Lowers a plan's tests and computed constants to calls of the C runtime.

NIR's pass has its own dispatch, and builds from tables, so it takes no tree or rule from here.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import cache, reduce

from rewrite.core.licences import FORBIDDEN_BY
from rewrite.dialects.nir.host import facts, names
from rewrite.dialects.nir.host.condition import c_condition
from rewrite.dialects.nir.host.pool import Pool
from rewrite.dialects.nir.host.printer import NirPrinter
from rewrite.dialects.nir.host.tree import Tree
from rewrite.errors import error
from rewrite.lang.guards import GfxIs, OptionIs
from rewrite.match import checks, code
from rewrite.match.checks import ROOT, Computed, Computes, Formula, Place, Test
from rewrite.match.code import Binary, Expression, Name, Number
from rewrite.match.emitter import MatchEmitter, value

_WRAP_FLAGS = {"nuw": "no_unsigned_wrap", "nsw": "no_signed_wrap"}


def packed(indices: tuple[int, ...]) -> int:
    """Lanes as `rw_value` holds them."""
    return sum(index << 4 * lane for lane, index in enumerate(indices))


def operand_of(place: Place) -> Place:
    """The operand, or the root, whose lanes the place picks."""
    while place.parent and place.step != "operand":
        place = place.parent
    return place


class NirEmitter(MatchEmitter):
    prefix = "rw_"

    def __init__(self, tree: Tree) -> None:
        super().__init__()
        self.tree = tree
        self.pool = Pool()
        self.printer = NirPrinter()
        self.is_drop_in = False  # of the entry being compiled
        self.conditions: list[Test] = []  # that entry's, on options
        self.start_pass(())
        self.answer = cache(lambda op: facts.find_answer(op, tree))
        self._fillers: dict[Formula, str] = {}
        self._constants: dict[tuple[code.Statement, ...], int] = {}

    def start_pass(self, parameters: Collection[str]) -> None:
        """Options may read the parameters of the pass's C function."""
        self._parameters = parameters
        self.settings = {"true": 0}  # conditions on options, evaluated once for each call

    def setting(self, test: Test) -> int:
        """Its index in `settings`."""
        condition = self.printer.expression(self.test(test))
        return self.settings.setdefault(condition, len(self.settings))

    def positive(self, test: Test) -> Expression:
        match test:
            case checks.IsKind(place, checks.CONSTANT):
                return self.host("is_constant", value(place))
            case checks.Equals(place):
                return self.host("is_literal", value(place), Number(self.pool.literal(test.value)))
            case checks.Reads(place, indices):
                return self.host("reads", value(place), Number(packed(indices), "word"))
            case checks.BitsIn(place, allowed):  # NIR's sizes are powers of two.
                return _has_any(self.size(place), Name(f"({'|'.join(map(str, allowed))})"))
            case checks.HasFlag(place, name) if name in FORBIDDEN_BY:
                flags = self.host("member", value(place), Name("fp_math_ctrl"))
                return code.negate(_has_any(flags, Name(names.FLAGS[FORBIDDEN_BY[name]])))
            case checks.HasFlag(place, name) if name in _WRAP_FLAGS:
                return self.host("member", value(place), Name(_WRAP_FLAGS[name]))
            case checks.HasFlag():  # NIR has no output modifiers.
                return code.FALSE
            case checks.Setting(inner):
                # The rule's other conditions may be what keeps this one off a null pointer.
                both = checks.And((*self.conditions, inner)) if self._parameters else inner
                return self.host("setting", Number(self.setting(both)))
            case OptionIs(option):
                return Name(c_condition(option, self._parameters, self.tree))
            case GfxIs():
                hint = "test an `option` instead, or keep the rule to vop3"
                raise error("NIR has no `gfx`", hint=hint)
        return super().positive(test)

    def lane_count(self, constants: Sequence[Expression]) -> Expression:
        """A scalar counts as one lane, however it is read."""
        counts = [self.host("lane_count", constant) for constant in constants]
        return reduce(lambda a, b: code.Call("rw_wider", (a, b)), counts) if counts else Number(1)

    def folded(self, constant: Computed, lane_by_lane: bool, slots: Mapping[Place, int]) -> int:
        """The number under which `rw_compute` gives a constant of a replacement."""
        like = ROOT if lane_by_lane else None
        read = dict.fromkeys([*checks.places(checks.And(constant.parts)), *filter(None, [like])])
        lets = (code.Let(place.name, "value", Number(slots[place])) for place in read)
        fill = code.Do(self._fill(constant, Name("lanes"), like))
        block: tuple[code.Statement, ...] = (*lets, fill)
        return self._constants.setdefault(block, len(self._constants))

    def screen(self, formula: Formula) -> str:
        """A function that tells whether the formula holds of one lane of a constant."""
        word = self.evaluate(formula, [Name("size")], [Name("bits")])
        parameters = ("host", "host"), ("size", "index"), ("bits", "word")
        holds = code.Return(Binary("!=", word, Number(0, "word")))
        return self.define("screen", parameters, "bool", [holds])

    def definitions(self) -> list[str]:
        """All that has been defined, and then `rw_compute`, which the runtime declares."""
        cases = [(Number(number), block) for block, number in self._constants.items()]
        parameters = ("host", "host"), ("number", "index"), ("lanes", "words")
        compute = code.Function("rw_compute", parameters, "", [code.Switch(Name("number"), cases)])
        return [*map(self.printer.function, [*self.functions, compute])]

    def _fill(self, constant: Computed, lanes: Expression, like: Place | None) -> Expression:
        """Writes the constant to the array `lanes`, and gives that.

        If the rule works lane by lane, it gets as many lanes as `like` has.
        """
        count = self.host("lanes_read", value(like)) if like else Number(1)
        for first, part in enumerate(constant.parts):
            arguments = (*self.arguments(part), lanes, Number(first), count)
            lanes = code.Call(self._filler(part), arguments)
        return lanes

    def _filler(self, part: Computes) -> str:
        if part.formula not in self._fillers:
            parameters, start, _, word = self.each_lane(part)
            more = ("lanes", "words"), ("first", "index"), ("count", "index")
            loop = code.For("i", Name("count"), [code.Assign("lanes[first + i]", word(Name("i")))])
            body = [*start, loop, code.Return(Name("lanes"))]
            self._fillers[part.formula] = self.define("fill", (*parameters, *more), "words", body)
        return self._fillers[part.formula]

    def fact(self, test: checks.Fact) -> Expression:
        answer = self.answer(test.op)
        if isinstance(answer, facts.Relation):
            args = map(self._argument, test.args[::-1] if answer.swapped else test.args)
            return self.host("relate", *args, Name(answer.function))
        (place,) = test.args
        assert isinstance(place, Place)
        holds = self._analysis(answer, place)
        if self.is_drop_in or test.op.kind != "use" or test.op.body is None:
            return holds
        definition = self.host("def", value(place))
        if test.op.sources[0].base == "float" and not isinstance(answer, facts.BitsUnused):
            return code.all_of(holds, code.Call("rw_readers_flush", (definition,)))
        return code.all_of(holds, code.Call("rw_readers_lack_promises", (definition, Number(2))))

    def _argument(self, arg: Place | Computed) -> Expression:
        """An `rw_argument`."""
        if isinstance(arg, Place):
            return self.host("matched_argument", value(arg))
        return code.Call("rw_computed_argument", (self._fill(arg, Name("RW_NEW_LANES"), arg.like),))

    def _analysis(self, answer: facts.Answer, place: Place) -> Expression:
        match answer:
            case facts.Classes(excluded):
                if missing := [name for name in excluded if not self.tree.declares(name)]:
                    raise error(f"this Mesa's analysis of floats has no `{missing[0]}`")
                return self.host("excludes", value(place), Name(" | ".join(excluded)))
            case facts.LowZeros(zeros):
                return self.host("has_low_zeros", value(place), Number(zeros))
            case facts.BitsClear(masks):
                return self.host("bits_clear", value(place), self._by_size(place, masks))
            case facts.BitsUnused(masks):
                used = code.Call("nir_def_bits_used", (self.host("def", value(place)),))
                return code.negate(_has_any(used, self._by_size(place, masks)))
            case facts.InstructionHelper(name):
                return self.host("ask", value(place), Name(name))
        assert isinstance(answer, facts.OperandHelper)
        if not (reader := operand_of(place).parent):
            raise error(f"Mesa answers `{answer.name}` only for an operand, not for the root")
        if not answer.is_released:
            return self.host("call_helper", value(operand_of(place)), Name(answer.name))
        return self.host("ask_operand", value(reader), value(place), Name(answer.name))

    def _by_size(self, place: Place, masks: facts.Masks) -> Expression:
        *others, (_, last) = masks
        result: Expression = Number(last, "word")
        for bits, mask in others:
            if mask != last:
                has_size = code.one_of(self.size(place), [bits])
                result = code.Select(has_size, Number(mask, "word"), result)
        return result


def _has_any(word: Expression, bits: Expression) -> Expression:
    return Binary("!=", Binary("&", word, bits), Number(0))
