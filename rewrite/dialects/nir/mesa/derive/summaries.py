"""Functions of Mesa's `util/` that are one IEEE operation, done with integers.

Each is read as that operation, so that a proof sees floats. That needs its C to be a release's, or
to be proved equal to the operation. Otherwise its C is run like any other.
"""

from __future__ import annotations

from collections.abc import Sequence

from rewrite.core.conditions import same_value
from rewrite.dialects.nir.mesa.c.expressions import number
from rewrite.dialects.nir.mesa.c.library import library, primitive
from rewrite.dialects.nir.mesa.c.machine import Machine, Model
from rewrite.dialects.nir.mesa.c.memory import Value
from rewrite.dialects.nir.mesa.c.syntax import Function, Type
from rewrite.dialects.nir.mesa.c.terms import Terms, satisfy
from rewrite.dialects.nir.mesa.digests import dependencies, short

_SECONDS = 20.0
_holds: dict[str, bool] = {}  # by the digest of a function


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


def models(name: str, function: Function | None) -> Model | None:
    if not function or name not in SUMMARIES:
        return library(name, function)
    if (digest := short(function.digest)) not in _holds:
        _holds[digest] = digest in dependencies().summaries or is_proved(function)
    return SUMMARIES[name][0] if _holds[digest] else None


def is_proved(function: Function) -> bool:
    """The C is defined for every input, and gives the operation's result."""
    graph = Terms()
    machine = Machine(graph, library)
    args = [graph.input(str(i), param.type.bits) for i, param in enumerate(function.params)]
    model, sizes = SUMMARIES[function.name]
    if sizes != [*(arg.bits for arg in args), function.result.bits]:
        return False
    results = machine.call(function, args), model(machine, args, function.result)
    same = same_value(graph, *(graph.to_float(number(each)) for each in results))
    return satisfy(graph.any(graph.negate(same), *machine.undefined), _SECONDS).unsat
