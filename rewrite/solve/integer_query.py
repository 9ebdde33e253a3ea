"""What is known in a ring, as a query for z3."""

from __future__ import annotations

import random
from collections.abc import Iterator, Mapping

from rewrite.core.graph import Node
from rewrite.solve.integer_ring import Monomial, Poly, Ring, name, number
from rewrite.solve.smt import Query

_MOST_DIMENSIONS = 24


def query(ring: Ring, inputs: Mapping[Node, Poly], multiplies: bool, attempt: int = 0) -> Query:
    """Unless it `multiplies`, each monomial is an unknown of its own, which leaves it linear.

    z3's time on one problem varies wildly with how it is written, so each attempt differs.
    """
    facts = [*dict.fromkeys(ring.facts)]
    integers = [i for i in range(len(ring.ranges)) if i not in ring.bits]
    limits = [(f"x{i}", ring.ranges[i]) for i in integers]
    limits += [(str(Poly(ring, terms, 0)), ring.bounds(terms)) for terms in ring.products]
    facts += [f"(<= {number(low)} {x} {number(high)})" for x, (low, high) in limits]
    monomials = sorted(ring.monomials)
    if not multiplies or attempt % 2:
        facts += _magnitudes(monomials)
    if multiplies:
        facts += [f"(= {name(m)} (* {' '.join(f'x{i}' for i in m)}))" for m in monomials]
    if attempt:
        random.Random(attempt).shuffle(facts)

    lines = [f"(declare-const x{i} Bool)" for i in sorted(ring.bits)]
    lines += [f"(declare-const {name(m)} Int)" for m in monomials]
    if attempt % 2 and not monomials and 1 < len(integers) <= _MOST_DIMENSIONS:
        lines += _in_a_reduced_basis(ring, integers)
    else:
        lines += [f"(declare-const x{i} Int)" for i in integers]
    # An answer holds the values of reals.
    lines += [f"(declare-const r{node.number} Real)" for node in inputs]
    facts += [f"(= r{node.number} (to_real {x}))" for node, x in inputs.items()]
    text = "".join([*lines, *(f"(assert {fact})" for fact in facts)])
    return Query(text, {f"r{node.number}": node for node in inputs}, "ALL")


def _magnitudes(monomials: list[Monomial]) -> Iterator[str]:
    """A factor that is not 0 cannot make a product smaller. Proofs of no overflow rest on that."""
    for monomial in monomials:
        for place, i in enumerate(monomial):
            rest = monomial[:place] + monomial[place + 1 :]
            if len(rest) == 1 or rest in monomials:
                m, r = name(monomial), name(rest)
                yield f"(= (= {m} 0) (or (= x{i} 0) (= {r} 0)))"
                for sign, same in ((">", m), ("<", f"(- {m})")):
                    yield f"(=> ({sign} x{i} 0) (ite (< {r} 0) (<= {same} {r}) (>= {same} {r})))"
                yield f"(=> (= {r} (- 1)) (= {m} (- x{i})))"


def _in_a_reduced_basis(ring: Ring, integers: list[int]) -> list[str]:
    """A product modulo 2^n confines the unknowns to a thin, slanting strip.

    Branching on them then takes for ever. As in Lenstra's algorithm, LLL finds the directions in
    which the strip is thin. Its matrix is unimodular, so no integer point is lost.
    """
    from flint import fmpz_mat

    strips = [(dict(terms), ends) for terms, ends in ring.known.items()]
    strips += [({(i,): 1}, ring.ranges[i]) for i in integers]
    scale = max(high - low + 1 for _, (low, high) in strips) << 8
    rows = [
        [terms.get((i,), 0) * (scale // (high - low + 1)) for terms, (low, high) in strips]
        for i in integers
    ]
    _, change = fmpz_mat(rows).lll(True)
    assert abs(change.det()) == 1
    lines = [f"(declare-const y{j} Int)" for j in range(len(integers))]
    for i, column in zip(integers, change.transpose().tolist(), strict=True):
        parts = (f"(* {number(int(c))} y{j})" for j, c in enumerate(column))
        lines.append(f"(define-fun x{i} () Int (+ {' '.join(parts)}))")
    return lines
