"""Spells the plan's tests as C expressions."""

from __future__ import annotations

from rewrite.core.licences import FORBIDDEN_BY
from rewrite.dialects.nir.host import facts, names
from rewrite.dialects.nir.host.pool import Pool, mode_test
from rewrite.dialects.nir.host.settings import Settings
from rewrite.errors import error
from rewrite.match import checks
from rewrite.match.checks import Place, Size, Test

_WRAP_FLAGS = {"nuw": "no_unsigned_wrap", "nsw": "no_signed_wrap"}


def packed(indices: tuple[int, ...]) -> int:
    """Lanes as `rw_value` holds them."""
    return sum(index << 4 * lane for lane, index in enumerate(indices))


def operand_of(place: Place) -> Place:
    """The operand, or the root, whose lanes the place picks."""
    while place.parent and place.step != "operand":
        place = place.parent
    return place


def negate(expression: str) -> str:
    return expression[1:] if expression.startswith("!") else f"!{expression}"


class Questions:
    """In C, a place's name is the index of its value."""

    def __init__(self, pool: Pool, settings: Settings, like_mesa: bool) -> None:
        self._like_mesa = like_mesa
        self._pool = pool
        self._settings = settings

    def spell(self, test: Test) -> str:
        """An expression that `!` can be put before. The test is not one of an opcode."""
        if isinstance(test, checks.And | checks.Or):
            joint, empty = (" && ", "true") if isinstance(test, checks.And) else (" || ", "false")
            return f"({joint.join(map(self.spell, test.parts)) or empty})"
        text = self._positive(test)
        return negate(text) if getattr(test, "negated", False) else text

    def _positive(self, test: Test) -> str:
        match test:
            case checks.IsKind(place, checks.CONSTANT):
                return f"rw_is_constant(m, {place.name})"
            case checks.Equals(place):
                return f"rw_is_literal(m, {place.name}, {self._pool.literal(test.value)})"
            case checks.Same(place, other):
                return f"rw_same(m, {place.name}, {other.name})"
            case checks.Reads(place, indices):
                return f"rw_reads(m, {place.name}, {packed(indices):#x})"
            case checks.HasLanes(place, lanes, or_more):
                return f"(RW_DEF({place.name})->num_components {'>=' if or_more else '=='} {lanes})"
            case checks.BitsIn(place, allowed):
                return f"({_size(place)} & ({'|'.join(map(str, allowed))}))"
            case checks.HasFlag(place, name) if name in FORBIDDEN_BY:
                return (
                    f"!(RW_INSTR({place.name})->fp_math_ctrl & {names.FLAGS[FORBIDDEN_BY[name]]})"
                )
            case checks.HasFlag(place, name) if name in _WRAP_FLAGS:
                return f"RW_INSTR({place.name})->{_WRAP_FLAGS[name]}"
            case checks.HasFlag():
                return "false"  # NIR has no output modifiers.
            case checks.SingleUse(place):
                return f"rw_used_once(m, {place.name})"
            case checks.InMode(name, size):
                return mode_test(name, _size(size))
            case checks.Setting(inner):
                return f"m->settings[{self._settings.number(inner)}]"
            case checks.Computes(formula):
                return f"{self._pool.guard(formula)}({_inputs(test)})"
        assert isinstance(test, checks.Fact)
        answer = self._pool.answer(test.op)
        if isinstance(answer, facts.Relation):
            a, b = map(self._argument, test.args[::-1] if answer.swapped else test.args)
            return f"rw_relate(m, {a}, {b}, {answer.function})"
        (value,) = test.args
        assert isinstance(value, Place)
        text = _fact(answer, value)
        if self._like_mesa or test.op.kind != "use" or test.op.body is None:
            return text
        if test.op.sources[0].base == "float" and not isinstance(answer, facts.BitsUnused):
            return f"({text} && rw_readers_flush(RW_DEF({value.name})))"
        return f"({text} && rw_readers_lack_promises(RW_DEF({value.name}), 2))"

    def _argument(self, arg: Place | checks.Computed) -> str:
        """An `rw_argument`."""
        if isinstance(arg, Place):
            return f"rw_matched_argument(m, {arg.name})"
        count = f"rw_value_at(m, {arg.like.name}).count" if arg.like else "1"
        lanes = "RW_NEW_LANES"
        for first, part in enumerate(arg.parts):
            lanes = f"{self._pool.value(part.formula)}({_inputs(part)}, {lanes}, {first}, {count})"
        return f"rw_computed_argument({lanes})"


def _inputs(test: checks.Computes) -> str:
    return ", ".join(["m", *map(_size, test.sizes), *(place.name for place in test.constants)])


def _fact(answer: facts.Answer, place: Place) -> str:
    value = place.name
    match answer:
        case facts.Classes(excluded):
            return f"rw_excludes(m, {value}, {' | '.join(excluded)})"
        case facts.LowZeros(zeros):
            return f"rw_has_low_zeros(m, {value}, {zeros})"
        case facts.BitsClear(masks):
            return f"rw_bits_clear(m, {value}, {_by_size(place, masks)})"
        case facts.BitsUnused(masks):
            return f"!(nir_def_bits_used(RW_DEF({value})) & {_by_size(place, masks)})"
        case facts.InstructionHelper(name):
            return f"rw_ask(m, {value}, {name})"
    assert isinstance(answer, facts.OperandHelper)
    place = operand_of(place)
    if not place.parent:
        raise error(f"Mesa answers `{answer.name}` only for an operand, not for the root")
    return f"rw_ask_operand(m, {place.parent.name}, {value}, {answer.name})"


def _size(size: Size) -> str:
    return f"RW_DEF({size.name})->bit_size" if isinstance(size, Place) else str(size)


def _by_size(place: Place, masks: facts.Masks) -> str:
    *others, (_, last) = masks
    cases = [
        f"{_size(place)} == {n} ? UINT64_C({mask:#x}) : " for n, mask in others if mask != last
    ]
    return f"({''.join(cases)}UINT64_C({last:#x}))"
