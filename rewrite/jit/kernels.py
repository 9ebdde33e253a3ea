"""Whole LLVM modules: loops that evaluate nodes on arrays, search for an input, or find maxima."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from rewrite.core.graph import Node, ordered
from rewrite.core.primitives import ON_FLOATS
from rewrite.core.vector_wide import MACHINE_BITS
from rewrite.errors import error
from rewrite.jit import floats, integers
from rewrite.jit.builder import LANES, Builder, Vector, constant, mangled, vector_type
from rewrite.lang.literals import QUIET_NAN, as_float


def inputs_of(roots: Iterable[Node]) -> list[Node]:
    return [node for node in ordered(roots) if node.op == "input"]


def can_compile(nodes: Iterable[Node]) -> bool:
    """Columns hold 64 bits, and wider division would need a runtime library."""
    return all(node.bits <= MACHINE_BITS for node in nodes)


def ir_text(roots: Sequence[Node], inputs: Sequence[Node] | None = None) -> str:
    """A module whose `evaluate(columns, count)` computes the roots from the inputs.

    `columns` points to arrays of `count` 64-bit integers: the inputs', then the roots'. `count`
    is a positive multiple of `LANES`. Any node may be named as an input.
    """
    inputs = inputs_of(roots) if inputs is None else inputs
    out, wide = Builder(), vector_type("i64")

    def address(column: int) -> str:
        out.lines.append(f"%at{column} = getelementptr i64, ptr %column{column}, i64 %index")
        return f"ptr %at{column}, align 8"

    values = {}
    for column, node in enumerate(inputs):
        loaded = out.resize(out.emit("i64", f"load {wide}, {address(column)}"), node.bits)
        values[node] = floats.from_bits(out, loaded) if node.is_float else loaded
    _compute(out, roots, values)
    for column, node in enumerate(roots, len(inputs)):
        value = values[node]
        if node.is_float:
            nan = constant(QUIET_NAN[node.bits], f"i{node.bits}")
            value = floats.primitive(out, "to_bits", node.bits, node.bits, [value, nan], "")
        out.lines.append(f"store {out.resize(value, 64)}, {address(column)}")

    labels = [f"input {node.detail or node.op!a}" for node in inputs]
    labels += [f"result {index}" for index in range(len(roots))]
    setup = []
    for column, label in enumerate(labels):
        setup.append(f"%slot{column} = getelementptr ptr, ptr %columns, i64 {column}")
        setup.append(f"%column{column} = load ptr, ptr %slot{column} ; {label}")
    return _module(
        out,
        "define void @evaluate(ptr %columns, i64 %count) {",
        "entry:",
        *_indented([*setup, "br label %loop"]),
        "loop:",
        "  %index = phi i64 [0, %entry], [%next, %loop]",
        *_indented(out.lines),
        f"  %next = add i64 %index, {LANES}",
        "  %more = icmp ult i64 %next, %count",
        "  br i1 %more, label %loop, label %done",
        "done:",
        "  ret void",
        "}",
    )


def search_text(goal: Node, inputs: Sequence[Node]) -> str:
    """A module whose `search(start, end)` gives the first number that makes `goal` true, or -1.

    A number holds all the inputs, the first in its lowest bits.
    """
    out, counter = Builder(), Vector("%counter", "i32")
    values, shift = {}, 0
    for node in inputs:
        values[node] = out.resize(out.binary("lshr", counter, shift), node.bits)
        shift += node.bits
    _compute(out, [goal], values)
    steps = ", ".join(f"i32 {lane}" for lane in range(LANES))
    mask = f"i{LANES}"
    out.declarations[f"declare {mask} @llvm.cttz.{mask}({mask}, i1)"] = None
    return _module(
        out,
        "define i64 @search(i64 %start, i64 %end) {",
        "entry:",
        "  %low = trunc i64 %start to i32",
        f"  %one = insertelement {counter.type} poison, i32 %low, i32 0",
        f"  %all = shufflevector {counter.type} %one, {counter.type} poison, "
        f"{counter.type} zeroinitializer",
        f"  %first = add {counter.type} %all, <{steps}>",
        "  br label %loop",
        "loop:",
        "  %index = phi i64 [%start, %entry], [%next, %miss]",
        f"  %counter = phi {counter.type} [%first, %entry], [%following, %miss]",
        *_indented(out.lines),
        f"  %hits = bitcast {values[goal]} to {mask}",
        f"  %none = icmp eq {mask} %hits, 0",
        "  br i1 %none, label %miss, label %hit",
        "miss:",
        f"  %following = add {counter}, {constant(LANES, 'i32').name}",
        f"  %next = add i64 %index, {LANES}",
        "  %more = icmp ult i64 %next, %end",
        "  br i1 %more, label %loop, label %done",
        "hit:",
        f"  %lane = call {mask} @llvm.cttz.{mask}({mask} %hits, i1 true)",
        f"  %offset = zext {mask} %lane to i64",
        "  %found = add i64 %index, %offset",
        "  ret i64 %found",
        "done:",
        "  ret i64 -1",
        "}",
    )


def row_maxima_text(out: Builder, fields: int, values: Sequence[Vector]) -> str:
    """A module whose `row_maxima(table, rows, maxima)` gives each value's largest, row by row.

    A row of the table is a count and then the fields, all of 64 bits. `out` computes the values,
    doubles whose NaNs are skipped, from each `%fieldN` and an `%offset` below the count.
    """
    doubles, words = vector_type("double"), vector_type("i32")

    def splat(name: str, element: str, scalar: str) -> list[str]:
        type_ = vector_type(element)
        return [
            f"%{name}.one = insertelement {type_} poison, {element} {scalar}, i32 0",
            f"%{name} = shufflevector {type_} %{name}.one, {type_} poison, {words} zeroinitializer",
        ]

    setup = [f"%at = getelementptr [{fields + 1} x i64], ptr %table, i64 %row"]
    setup += ["%count = load i64, ptr %at", "%short = trunc i64 %count to i32"]
    setup += ["%final = sub i32 %short, 1", *splat("last", "i32", "%final")]
    for index in range(fields):
        setup.append(f"%at{index} = getelementptr i64, ptr %at, i64 {index + 1}")
        setup.append(f"%word{index} = load i64, ptr %at{index}")
        setup += splat(f"field{index}", "i64", f"%word{index}")
    smaller, largest = (
        f"@llvm.umin.{mangled('i32')}",
        f"@llvm.vector.reduce.fmax.{mangled('double')}",
    )
    out.declarations[f"declare {words} {smaller}({words}, {words})"] = None
    out.declarations[f"declare double {largest}({doubles})"] = None
    steps = ", ".join(f"i32 {lane}" for lane in range(LANES))
    lowest, phis, updates, stores = constant(-math.inf, "double").name, [], [], []
    for n, value in enumerate(values):
        phis.append(f"%before{n} = phi {doubles} [{lowest}, %start], [%most{n}, %loop]")
        updates += [
            f"%is_more{n} = fcmp ogt {value}, %before{n}",
            f"%most{n} = select {vector_type('i1')} %is_more{n}, {value}, {doubles} %before{n}",
        ]
        stores += [
            f"%maximum{n} = call double {largest}({doubles} %most{n})",
            f"%slot{n} = getelementptr [{len(values)} x double], ptr %maxima, i64 %row, i64 {n}",
            f"store double %maximum{n}, ptr %slot{n}",
        ]
    return _module(
        out,
        "define void @row_maxima(ptr %table, i64 %rows, ptr %maxima) {",
        "entry:",
        "  br label %start",
        "start:",
        "  %row = phi i64 [0, %entry], [%next_row, %finish]",
        *_indented([*setup, "br label %loop"]),
        "loop:",
        "  %index = phi i64 [0, %start], [%next, %loop]",
        f"  %counter = phi {words} [<{steps}>, %start], [%following, %loop]",
        *_indented(phis),
        f"  %offset = call {words} {smaller}({words} %counter, {words} %last)",
        *_indented([*out.lines, *updates]),
        f"  %following = add {words} %counter, {constant(LANES, 'i32').name}",
        f"  %next = add i64 %index, {LANES}",
        "  %more = icmp ult i64 %next, %count",
        "  br i1 %more, label %loop, label %finish",
        "finish:",
        *_indented(stores),
        "  %next_row = add i64 %row, 1",
        "  %more_rows = icmp ult i64 %next_row, %rows",
        "  br i1 %more_rows, label %start, label %done",
        "done:",
        "  ret void",
        "}",
    )


def _compute(out: Builder, roots: Sequence[Node], values: dict[Node, Vector]) -> None:
    nodes = needed(roots, values)
    if not can_compile([*values, *nodes]):
        raise error(f"values of more than {MACHINE_BITS} bits cannot be compiled")
    for node in nodes:
        if node.op == "const" and node.is_float:
            values[node] = constant(as_float(node.value, node.bits), floats.ELEMENTS[node.bits])
        elif node.op == "const":
            values[node] = constant(node.value, f"i{node.bits}")
        elif node.op in ON_FLOATS:
            args, size = [values[arg] for arg in node.args], node.args[0].bits
            direction = str(node.detail or "rne")
            values[node] = floats.primitive(out, node.op, node.bits, size, args, direction)
        else:
            args = [values[arg] for arg in node.args]
            values[node] = integers.primitive(out, node.op, node.bits, args)


def needed(roots: Sequence[Node], given: Iterable[Node]) -> list[Node]:
    """The nodes between the given ones and the roots, operands first."""
    known, wanted = set(given), set(roots)
    for node in reversed(nodes := ordered(roots)):
        if node in wanted and node not in known:
            wanted.update(node.args)
    return [node for node in nodes if node in wanted and node not in known]


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def _module(out: Builder, *function: str) -> str:
    return "\n".join([*function, "", *out.declarations]).rstrip() + "\n"
