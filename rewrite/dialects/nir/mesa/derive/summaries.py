"""Functions of Mesa's `util/` that are one IEEE operation, done with integers.

Each is read as that operation, so that a proof sees floats. That needs its C to be a release's, or
to be proved equal to the operation. Otherwise its C is run like any other.
"""

from __future__ import annotations

from collections.abc import Container, Sequence

from rewrite.core.conditions import same_value
from rewrite.dialects.nir.mesa.c.expressions import number
from rewrite.dialects.nir.mesa.c.library import LIBRARY, primitive
from rewrite.dialects.nir.mesa.c.machine import Machine, Model
from rewrite.dialects.nir.mesa.c.memory import Value
from rewrite.dialects.nir.mesa.c.syntax import Type, Unreadable
from rewrite.dialects.nir.mesa.c.terms import Terms, satisfy
from rewrite.dialects.nir.mesa.c.unit import Unit
from rewrite.dialects.nir.mesa.digests import short

_SECONDS = 20.0


def _difference(machine: Machine, args: Sequence[Value], result: Type) -> Value:
    negated = machine.negated(number(args[1]), result)
    return machine.graph.apply("ieee_add", result.bits, number(args[0]), negated, detail="rtz")


# With the sizes of the operands and the result.
SUMMARIES: dict[str, tuple[Model, list[int]]] = {
    "_mesa_half_to_float": (primitive("ieee_convert", "rne"), [16, 32]),
    "_mesa_float_to_half": (primitive("ieee_convert", "rne"), [32, 16]),
    "_mesa_float_to_float16_rtz": (primitive("ieee_convert", "rtz"), [32, 16]),
    "_mesa_double_to_float_rtz": (primitive("ieee_convert", "rtz"), [64, 32]),
    "_mesa_double_add_rtz": (primitive("ieee_add", "rtz"), [64] * 3),
    "_mesa_double_sub_rtz": (_difference, [64] * 3),
    "_mesa_double_mul_rtz": (primitive("ieee_mul", "rtz"), [64] * 3),
    "_mesa_double_fma_rtz": (primitive("ieee_fma", "rtz"), [64] * 4),
    "_mesa_float_fma_rtz": (primitive("ieee_fma", "rtz"), [32] * 4),
}


class Models:
    """What stands in for each function that a unit calls. `known` has the releases' digests."""

    def __init__(self, unit: Unit, known: Container[str]) -> None:
        self._unit = unit
        self._known = known
        self._holds: dict[str, bool] = {}

    def __call__(self, name: str) -> Model | None:
        if name not in SUMMARIES:
            return LIBRARY.get(name)
        if name not in self._holds:
            try:
                is_known = summary_digest(self._unit, name) in self._known
                self._holds[name] = is_known or is_proved(self._unit, name)
            except Unreadable:
                self._holds[name] = False
        return SUMMARIES[name][0] if self._holds[name] else None


def summary_digest(unit: Unit, name: str) -> str:
    return short(unit.digest(name))


def is_proved(unit: Unit, name: str) -> bool:
    """The C is defined for every input, and gives the operation's result."""
    if (function := unit.function(name)) is None:
        return False
    graph = Terms()
    machine = Machine(graph, LIBRARY.get)
    args = [graph.input(str(i), param.type.bits) for i, param in enumerate(function.params)]
    model, sizes = SUMMARIES[name]
    if sizes != [*(arg.bits for arg in args), function.result.bits]:
        return False
    results = machine.call(function, args), model(machine, args, function.result)
    same = same_value(graph, *(graph.to_float(number(each)) for each in results))
    return satisfy(graph.any(graph.negate(same), *machine.undefined), _SECONDS).unsat
