"""The functions of the C library and of the compiler that are primitives. `libc.h` has the rest."""

from __future__ import annotations

from collections.abc import Sequence

from rewrite.core.graph import Node
from rewrite.dialects.nir.mesa.c.expressions import number, pointer
from rewrite.dialects.nir.mesa.c.machine import Machine, Model
from rewrite.dialects.nir.mesa.c.memory import Value
from rewrite.dialects.nir.mesa.c.syntax import Function, Type, Unreadable

_LIBM = {
    "fabs": ("ieee_abs", ""),
    "sqrt": ("ieee_sqrt", "rne"),
    "fma": ("ieee_fma", "rne"),
    "floor": ("ieee_round", "rd"),
    "ceil": ("ieee_round", "ru"),
    "trunc": ("ieee_round", "rtz"),
    "rint": ("ieee_round", "rne"),
    "nearbyint": ("ieee_round", "rne"),
    "fmin": ("ieee_min", ""),
    "fmax": ("ieee_max", ""),
    **{name: (f"ieee_{name}", "") for name in ("exp2", "log2", "sin", "cos", "pow")},
}
_MOST_BYTES = 4096


def primitive(name: str, direction: str = "") -> Model:
    def model(machine: Machine, args: Sequence[Value], result: Type) -> Value:
        return machine.graph.apply(name, result.bits, *map(number, args), detail=direction)

    return model


def _is_nan(machine: Machine, args: Sequence[Value], result: Type) -> Value:
    return machine.graph.resized(machine.graph.apply("ieee_is_nan", 1, number(args[0])), 32)


def _sign_bit(machine: Machine, args: Sequence[Value], result: Type) -> Value:
    graph, value = machine.graph, number(args[0])
    while value.op == "ieee_convert":  # which keeps the sign of a NaN too
        value = value.args[0]
    return graph.resized(graph.apply("ilt", 1, value, graph.const(0, value.bits)), 32)


def _first_set(machine: Machine, args: Sequence[Value], result: Type) -> Value:
    graph = machine.graph
    return graph.apply("iadd", 32, graph.apply("find_lsb", 32, number(args[0])), graph.const(1, 32))


def _zeros(leading: bool) -> Model:
    def model(machine: Machine, args: Sequence[Value], result: Type) -> Value:
        graph, value = machine.graph, number(args[0])
        machine.undefined_if(graph.equals(value, 0))
        if not leading:
            return graph.apply("find_lsb", 32, value)
        highest = graph.apply("ufind_msb", 32, value)
        return graph.apply("isub", 32, graph.const(value.bits - 1, 32), highest)

    return model


def _unreachable(machine: Machine, args: Sequence[Value], result: Type) -> Value:
    machine.undefined_if(machine.graph.true)
    return None


def _bits(size: Value) -> int:
    if not isinstance(size, Node) or size.op != "const" or size.value > _MOST_BYTES:
        raise Unreadable("it copies or fills a number of bytes that is not constant, or large")
    return 8 * size.value


def _copy(machine: Machine, args: Sequence[Value], result: Type) -> Value:
    bits = _bits(args[2])
    machine.store(pointer(args[0]), machine.load(pointer(args[1]), Type("array", bits)), bits)
    return args[0]


def _fill(machine: Machine, args: Sequence[Value], result: Type) -> Value:
    if args[1] is not machine.graph.const(0, 32):
        raise Unreadable("it fills memory with something other than zeros")
    machine.store(pointer(args[0]), machine.zeros(_bits(args[2])), _bits(args[2]))
    return args[0]


def _sized(name: str, model: Model) -> dict[str, Model]:
    return dict.fromkeys((name, f"{name}l", f"{name}ll"), model)


_LIBRARY: dict[str, Model] = {
    **{name + f: primitive(*how) for name, how in _LIBM.items() for f in ("", "f")},
    **dict.fromkeys(("__isnan", "__isnanf"), _is_nan),
    **dict.fromkeys(("__signbit", "__signbitf"), _sign_bit),
    **_sized("ffs", _first_set),
    **_sized("__builtin_ffs", _first_set),
    **_sized("__builtin_clz", _zeros(leading=True)),
    **_sized("__builtin_ctz", _zeros(leading=False)),
    **_sized("__builtin_popcount", primitive("bit_count")),
    "__builtin_expect": lambda machine, args, result: args[0],
    # Either answer is allowed, and code that asks must be right for both.
    "__builtin_constant_p": lambda machine, args, result: machine.number(0, result),
    "__builtin_unreachable": _unreachable,
    "memcpy": _copy,
    "memset": _fill,
}


def library(name: str, function: Function | None) -> Model | None:
    """A function with a body is the program's own, whatever its name."""
    return None if function else _LIBRARY.get(name)
