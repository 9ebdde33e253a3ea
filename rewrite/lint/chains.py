"""Looks for a few rules that lead from a rule's replacement back to its pattern.

A chain is only a guess, since an earlier rule may match first. The real matcher then runs it.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, product

from rewrite.lang.rules import Form
from rewrite.lang.terms import Call, Op, Ref, Swizzle, Term, Var, instructions, walk
from rewrite.lint.program import Definition, definitions
from rewrite.lint.seeds import Chain, Seed, Seeds

# For each rule that a search starts from. They keep the whole search linear in the rules.
MOST_TRIED = 256  # other rules, on one chain
MOST_DIRECT = 64  # chains whose second rule builds the first one's root
MOST_INDIRECT = 12  # other chains, of two or three rules
_MOST_SOLVED = 4
# Each commutative instruction of a pattern doubles the ways to fit it to a program of unknowns.
MOST_COMMUTATIVE = 8


class Chains:
    def __init__(self, forms: Sequence[Form], seeds: Seeds) -> None:
        self._seeds = seeds
        # By the opcode that they match, and one that they build or None.
        self._forms: dict[tuple[Op | None, Op | None], list[Form]] = defaultdict(list)
        self._positions = {form: position for position, form in enumerate(forms)}
        for form in filter(_is_small, forms):
            built = (term.op for term in walk(form.replacement) if isinstance(term, Call))
            for op in dict.fromkeys([*built, None]):
                self._forms[form.pattern.op, op].append(form)

    def seeds(self, form: Form, start: Chain) -> Iterator[Seed]:
        """Programs on which `form`, which made `start`, may fire again and again."""
        solved = 0
        for chain, path in self._extended(form, start) if _is_small(form) else ():
            # Going round twice shows that the guards do not just hold for one more step.
            closed = (
                next(self._followed(chain, [*path, form]), None) if solved < _MOST_SOLVED else None
            )
            seed = None
            if closed:
                solved += 1
                seed = next(self._seeds.of(closed), None)
            # Rules that the chain does not have may do the rest.
            is_back = len(path) == 2 and chain.term.definition.op is form.pattern.op
            if not seed and is_back and chain.program != start.program:
                seed = next(self._seeds.of(chain), None)
            if seed:
                yield seed

    def _extended(self, form: Form, start: Chain) -> Iterator[tuple[Chain, list[Form]]]:
        own = [*dict.fromkeys(term.op for term in walk(form.pattern) if isinstance(term, Call))]
        yield start, [form]
        direct = list(islice(self._longer(start, [form], own[:1]), MOST_DIRECT))
        yield from direct

        def indirect() -> Iterator[tuple[Chain, list[Form]]]:
            known = {chain for chain, _ in direct}
            pairs = []
            for chain, path in self._longer(start, [form], [*own[1:], None]):
                if chain not in known:
                    known.add(chain)
                    pairs.append((chain, path))
                    yield chain, path
            for chain, path in pairs + direct:
                yield from self._longer(chain, path, own)

        yield from islice(indirect(), MOST_INDIRECT)

    def _longer(
        self, chain: Chain, path: list[Form], built: Sequence[Op | None]
    ) -> Iterator[tuple[Chain, list[Form]]]:
        """The chain with one more rule, which builds one of these opcodes."""
        candidates = (
            (place, other)
            for op, place in product(built, _instructions(chain))
            for other in self._near(self._forms.get((place.op, op), []), path[0])
        )
        for place, other in islice(candidates, MOST_TRIED):
            for longer in islice(self._seeds.steps(chain, place, other), 2):
                yield longer, [*path, other]

    def _near(self, forms: list[Form], first: Form) -> list[Form]:
        """Of too many, those around `first` in the pass."""
        middle = bisect_left(forms, self._positions[first], key=self._positions.__getitem__)
        start = max(0, min(middle - MOST_TRIED // 2, len(forms) - MOST_TRIED))
        return forms[start : start + MOST_TRIED]

    def _followed(self, chain: Chain, forms: list[Form], narrows: bool = True) -> Iterator[Chain]:
        """Only the first step may ask more of the program: a loop cannot go on doing so."""
        if not forms:
            yield chain
            return
        for place in definitions(chain.term):
            if place.op is forms[0].pattern.op:
                for longer in islice(self._seeds.steps(chain, place, forms[0], narrows), 2):
                    yield from self._followed(longer, forms[1:], narrows=False)


def _is_small(form: Form) -> bool:
    return sum(call.op.commutative for call in instructions(form.pattern)) <= MOST_COMMUTATIVE


def shrinks(form: Form) -> bool:
    """It leaves fewer instructions in a term that is written out as a tree, whatever it matches."""
    old, new = _parts(form.pattern), _parts(form.replacement)
    return new <= old and new[None] < old[None]


def _parts(term: Term) -> Counter[str | None]:
    """How often each variable is read, and under None the instructions. Constants are folded."""
    if isinstance(term, Ref | Swizzle):
        return _parts(term.call if isinstance(term, Ref) else term.value)
    if not isinstance(term, Call):
        return Counter([term.name] if isinstance(term, Var) and not term.const else [])
    below = sum(map(_parts, term.args), Counter[str | None]())
    return below + Counter({None: int(bool(below))})


def _instructions(chain: Chain) -> list[Definition]:
    return [each for each in definitions(chain.term) if each.op and not each.is_constant]
