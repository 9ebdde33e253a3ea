"""Which licences the instructions of a replacement may inherit.

A proof is about a replacement with no licences. An engine gives a new instruction those that all
matched instructions have. That is sound only where the new freedom lets the result be nothing that
the pattern could not be. Wherever the arguments here do not show that, the licence is withheld: the
plan puts the flag against it on the new instruction.

No licence is inherited unless a matched instruction could have refused it. Beyond that:

- `nnan` and `ninf` stay if, wherever the instruction meets such a value, the pattern is undefined.
- `nsz` stays if changing a zero's sign there does nothing, or only what the pattern's `nsz` does.
- `contract` and `inexact` stay if the pattern's result comes from a float instruction, and the
  replacement does not rely on its own roundings.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache

from rewrite.core.dialect import Withheld
from rewrite.core.licences import BY_NAME, FORBIDDEN_BY, can_refuse
from rewrite.dialects.float_flags import special_values
from rewrite.dialects.float_flags.roundings import relies_on_rounding
from rewrite.dialects.float_flags.special_values import IS_SPECIAL, Effect, Signature
from rewrite.lang import guards as g
from rewrite.lang.literals import as_float, encode
from rewrite.lang.rules import Form
from rewrite.lang.terms import FLOAT_SIZES, Call, Literal, Ref, Swizzle, Term, Var, walk
from rewrite.spec.floats import holds_floats

_Lane = tuple[Term, int]
_SIGN_MODIFIERS = ("neg", "abs", "pk_neg", "neg_lo", "neg_hi")
_SELECTS = {"bcsel": (1, 2), "v_cndmask_b32": (0, 1)}  # with their arms
_LOGIC = ("inot", "iand", "ior", "s_not_b64", "s_and_b64", "s_or_b64")
_FLAG_AGAINST = {
    licence: flag
    for licence, bits in FORBIDDEN_BY.items()
    for flag in BY_NAME
    if BY_NAME[flag] == bits
}


@lru_cache(maxsize=1 << 13)  # Several lints ask about each form.
def withheld(form: Form) -> Withheld:
    flags: dict[Call, set[str]] = defaultdict(set)
    need_nnan: set[Call] = set()
    for licence, flag in _FLAG_AGAINST.items():
        losers = {
            call
            for call in _calls(form.replacement)
            if can_refuse(call.op, licence) and flag not in call.flags
        }
        if losers and _is_offered(form, licence):
            losers &= {*_Inheritance(form, licence).unsafe()}
            if losers and licence == "ninf" and _is_offered(form, "nnan"):
                need_nnan = losers - {*_Inheritance(form, licence, with_nnan=True).unsafe()}
                losers -= need_nnan
        for call in losers:
            flags[call].add(flag)
    # Where nothing is rounded, `inexact` adds nothing to the other licences.
    needed = {
        call: frozenset(names)
        for call, names in flags.items()
        if names != {"exact"}
        or call.flags.difference(*((m.keep, *m.flags) for m in call.op.modifiers))
        or _rounds(form, call)
    }
    return Withheld(needed, frozenset(need_nnan))


def _rounds(form: Form, call: Call) -> bool:
    is_product = call.op.is_builtin and call.op.attributes.get("nir", call.op.name) == "fmul"
    by_one = any(isinstance(arg, Literal) and repr(abs(arg.value)) == "1.0" for arg in call.args)
    if is_product and by_one and not _scales(call.flags):
        return False
    return any(map(special_values.rounds, _signatures(form, call)))


def _is_offered(form: Form, licence: str) -> bool:
    calls = [*_calls(form.pattern), *_calls(form.replacement)]
    # A lane of packed instructions stands for either half, as long as nothing moves the halves.
    packed = [call.op.attributes.get("packed") == "float" for call in calls]
    pairs = zip(calls, packed, strict=True)
    in_place = (is_packed or _is_builtin(call, *_SIGN_MODIFIERS[2:]) for call, is_packed in pairs)
    if any(packed) and not all(in_place) and licence != "inexact":
        return False
    return any(can_refuse(call.op, licence) for call in _calls(form.pattern))


class _Inheritance:
    """One licence, which every matched instruction has."""

    def __init__(self, form: Form, licence: str, with_nnan: bool = False) -> None:
        self._form, self._licence = form, licence
        atoms = list(g.atoms(form.guard))
        # With a `use`, the two results need not be equal.
        self._same_result = not any(isinstance(a, g.Asks) and a.op.kind == "use" for a in atoms)
        self._special = licence
        inexact = g.Flag(form.pattern, "inexact") in g.conjuncts(form.guard)
        self._is_over_reals = (form.approximate or inexact) and not form.accuracy
        # Over the reals, neither NaN nor infinity is a result.
        if licence == "ninf" and (with_nnan or self._is_over_reals):
            self._special = "not finite"
        self._excused: set[Hashable] = set()

    def unsafe(self) -> Iterator[Call]:
        form = self._form
        lanes = [self._gives_freely(form.pattern, lane) for lane in range(form.pattern.lanes or 1)]
        if self._licence == "inexact":
            calls = _calls(form.replacement)
            may_rely = not self._is_over_reals and any(_rounds(form, call) for call in calls)
            if not all(lanes) or (may_rely and relies_on_rounding(form)):
                yield from calls
            return
        for lane, is_free in enumerate(lanes):
            if self._licence == "nsz":
                yield from self._showing_zeros(
                    form.replacement, lane, is_free and self._same_result
                )
            else:
                self._excused = self._undefining(form.pattern, lane, is_read=False)
                yield from self._meeting(form.replacement, lane, is_free and self._same_result)

    # The pattern

    def _gives_freely(self, term: Term, lane: int) -> bool:
        """If the value is one that the licence is about, the pattern takes the same freedom."""
        term, lane = _unswizzled(term, lane)
        if isinstance(term, Literal):
            return self._licence != "inexact" and not self._is_special(term, self._special)
        if not isinstance(term, Call):
            return False
        if arms := _moved(term, lane):
            return all(self._gives_freely(*arm) for arm in arms)
        if self._licence == "inexact":
            return term.op.is_float
        return term.op.gives_float and can_refuse(term.op, self._licence)

    def _undefining(self, term: Term, lane: int, is_read: bool) -> set[Hashable]:
        """The values that let the pattern be anything if they are NaN, or infinite.

        `is_read` says that this one does. An undefined operand may be such a value, so what a
        broken promise allows reaches the root through every instruction that makes it too.
        """
        term, lane = _unswizzled(term, lane)
        found = {self._key(term, lane)} if is_read else set()
        if not isinstance(term, Call):
            return found
        if arms := _moved(term, lane):
            return found | set.intersection(*(self._undefining(*arm, is_read) for arm in arms))
        if not is_read and (parts := _logic_operands(term)):
            return set.intersection(*(self._undefining(part, lane, False) for part in parts))
        if can_refuse(term.op, self._licence) and term.op.result.lanes < 2:
            for index, operand in _operands(term, lane):
                if _reads_float(term, index):
                    found |= self._undefining(*operand, is_read=True)
        return found

    # The replacement

    def _meeting(self, term: Term, lane: int, spreads: bool) -> Iterator[Call]:
        """Those that may meet a NaN, or an infinity, where the pattern is defined.

        `spreads`: if this value is one, then either no select takes it, or the result is one too
        and the pattern is undefined.
        """
        term, lane = _unswizzled(term, lane)
        if not isinstance(term, Call):
            return
        if term.op.gives_float and not spreads and self._may_be_special(term, lane):
            yield term
        for index, operand in _operands(term, lane):
            inner = spreads and not term.flags & {"clamp", "keep_clamp"}
            signatures = _signatures(self._form, term)
            inner = inner and (
                index in _moved_operands(term)
                or all(special_values.spreads(s, index, self._special) for s in signatures)
            )
            if _reads_float(term, index) and not inner and self._may_be_special(*operand):
                yield term
            yield from self._meeting(*operand, inner)

    def _may_be_special(self, term: Term, lane: int) -> bool:
        term, lane = _unswizzled(term, lane)
        if self._key(term, lane) in self._excused:
            return False
        if not isinstance(term, Call):
            return not isinstance(term, Literal) or self._is_special(term)
        if self._licence == "ninf" and (_scales(term.flags) or "keep_omod" in term.flags):
            return True
        origins = [special_values.origins(s, self._licence) for s in _signatures(self._form, term)]
        return None in origins or any(
            self._may_be_special(*operand)
            for index, operand in _operands(term, lane)
            if any(index in (each or ()) for each in origins)
        )

    def _showing_zeros(self, term: Term, lane: int, is_hidden: bool) -> Iterator[Call]:
        """Those at which the sign of a zero may matter. `is_hidden`: at this value it does not."""
        term, lane = _unswizzled(term, lane)
        if not isinstance(term, Call):
            return
        if term.op.gives_float and not is_hidden:
            yield term
        for index, operand in _operands(term, lane):
            effect = max(
                special_values.zero_sign_effect(s, index) for s in _signatures(self._form, term)
            )
            if index in _moved_operands(term):
                effect = Effect.ZERO_SIGN
            hidden = effect is Effect.NONE or (effect is Effect.ZERO_SIGN and is_hidden)
            if _reads_float(term, index) and not hidden and not self._is_either_zero(operand[0]):
                yield term
            yield from self._showing_zeros(*operand, hidden)

    def _is_either_zero(self, term: Term) -> bool:
        """A literal that is no zero, or a variable that is read here alone, and that the pattern
        may read with either sign. Changing that sign only makes another instance of the rule."""
        if not isinstance(term, Var):
            return isinstance(term, Literal) and not self._is_special(term)
        form = self._form
        terms = [form.replacement, *g.terms(form.guard)]
        if any(isinstance(each, Ref) for top in terms for each in walk(top)):
            return False
        reads = Counter(each.name for top in terms for each in walk(top) if isinstance(each, Var))
        return reads[term.name] == 1 and all(
            _reads_float(call, index) and can_refuse(call.op, "nsz")
            for call in _calls(form.pattern)
            for index, arg in enumerate(call.args)
            if getattr(_unswizzled(arg, 0)[0], "name", None) == term.name
        )

    def _is_special(self, literal: Literal, special: str = "") -> bool:
        test = IS_SPECIAL[special or self._licence]
        sizes = {sizing[literal.size] for sizing in self._form.sizings}
        if any(call.op.attributes.get("packed") for call in _calls(self._form.replacement)):
            both = encode(literal.value, 32)
            return any(test(as_float(half, 16)) for half in divmod(both, 1 << 16))
        numbers = (as_float(encode(literal.value, n), n) for n in sizes & FLOAT_SIZES)
        return any(map(test, numbers))

    def _key(self, term: Term, lane: int) -> Hashable:
        """Equal for terms with equal values. On VOP3, open modifiers set instructions apart."""
        term, lane = _unswizzled(term, lane)
        term = term.call if isinstance(term, Ref) else term
        sizes = tuple(sizing[term.size] for sizing in self._form.sizings)
        if isinstance(term, Call) and (self._form.layer == "nir" or _moved(term, lane)):
            operands = (self._key(*operand) for _, operand in _operands(term, lane))
            return term.op, sizes, lane if term.op.result.lanes else 0, *operands
        if isinstance(term, Literal):
            return repr(term.value), sizes
        return term.name if isinstance(term, Var) else term, lane


def _calls(term: Term) -> list[Call]:
    return [each for each in walk(term) if isinstance(each, Call)]


def _signatures(form: Form, call: Call) -> set[Signature]:
    terms = (*call.args, call)
    return {Signature(call.op, tuple(s[t.size] for t in terms)) for s in form.sizings}


def _is_builtin(call: Call, *names: str) -> bool:
    return call.op.is_builtin and call.op.name in names


def _unswizzled(term: Term, lane: int) -> _Lane:
    while isinstance(term, Swizzle):
        lane = term.indices[lane]
        term = term.value
    return term, lane


def _operands(call: Call, lane: int) -> Iterator[tuple[int, _Lane]]:
    """The lanes that one lane of the result reads, each with its operand's index."""
    if "primitive" in call.op.attributes and call.op.result.lanes:  # vecN
        yield lane, (call.args[lane], 0)
        return
    for index, (arg, source) in enumerate(zip(call.args, call.op.sources, strict=True)):
        yield from ((index, (arg, each)) for each in range(source.lanes) or [lane])


def _moved(call: Call, lane: int) -> list[_Lane]:
    """The lanes of which the result is one, up to sign, if the call has no flags of its own."""
    return [operand for index, operand in _operands(call, lane) if index in _moved_operands(call)]


def _moved_operands(call: Call) -> Sequence[int]:
    if _is_builtin(call, *_SELECTS):
        return _SELECTS[call.op.name]
    is_vector = "primitive" in call.op.attributes and call.op.result.lanes
    return range(len(call.args)) if is_vector or _is_builtin(call, "mov", *_SIGN_MODIFIERS) else ()


def _logic_operands(call: Call) -> Sequence[Term]:
    """If all of these may be anything, so may the result."""
    if _is_builtin(call, "s_andn2_b64") and getattr(call.args[0], "value", None) == -1:
        return call.args[1:]
    return call.args if _is_builtin(call, *_LOGIC) else ()


def _reads_float(call: Call, index: int) -> bool:
    return holds_floats(call.op, call.op.sources[index])


def _scales(flags: frozenset[str]) -> bool:
    return any(flag.startswith("omod=") for flag in flags)
