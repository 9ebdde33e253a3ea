"""Objects and pointers. Memory is little-endian, and addressed in bits."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from rewrite.core.graph import Node
from rewrite.dialects.nir.mesa.c.syntax import Unreadable
from rewrite.dialects.nir.mesa.c.terms import Terms


@dataclass(frozen=True, eq=False)
class Object:
    bits: int
    # The name of one that the caller has filled in part. The rest is unknown, and not unset.
    given: str = ""


class Address(NamedTuple):
    object: Object | None  # None for the null pointer
    offset: int = 0


class Either(NamedTuple):
    condition: Node
    then: Pointer
    otherwise: Pointer


Pointer = Address | Either
NULL = Address(None)


class Cell(NamedTuple):
    bits: int
    value: Node | Pointer
    unset: Node  # one bit


Cells = dict[int, Cell]  # by offset; never changed once they are in a `Memory`
Memory = dict[Object, Cells]
Value = Node | Pointer | Cells | None


def moved(pointer: Pointer, bits: int) -> Pointer:
    if isinstance(pointer, Address):
        return Address(pointer.object, pointer.offset + bits)
    return Either(pointer.condition, moved(pointer.then, bits), moved(pointer.otherwise, bits))


def _piece(graph: Terms, cell: Cell, start: int, bits: int) -> Cell:
    if bits == cell.bits:
        return cell
    if not isinstance(cell.value, Node):
        raise Unreadable("it reads a part of a pointer")
    value = cell.value
    if start:
        value = graph.apply("ushr", cell.bits, value, graph.const(start, 32))
    return Cell(bits, graph.resized(value, bits), cell.unset)


def window(graph: Terms, cells: Cells, start: int, bits: int) -> Cells:
    """What is stored in this range, with offsets from its start."""
    found = {}
    for offset, cell in cells.items():
        low, high = max(offset, start), min(offset + cell.bits, start + bits)
        if low < high:
            found[low - start] = _piece(graph, cell, low - offset, high - low)
    return found


def overwritten(graph: Terms, cells: Cells, start: int, bits: int, new: Cells) -> Cells:
    end, kept = start + bits, {}
    for offset, cell in cells.items():
        if offset + cell.bits <= start or offset >= end:
            kept[offset] = cell
            continue
        if offset < start:
            kept[offset] = _piece(graph, cell, 0, start - offset)
        if offset + cell.bits > end:
            kept[end] = _piece(graph, cell, end - offset, offset + cell.bits - end)
    return kept | {start + offset: cell for offset, cell in new.items()}


def joined(graph: Terms, cells: Cells, bits: int) -> Cell:
    """A window as one scalar."""
    if sum(cell.bits for cell in cells.values()) < bits:
        return Cell(bits, graph.const(0, bits), graph.true)
    if len(cells) == 1:
        return cells[0]
    value = graph.const(0, bits)
    for offset, cell in sorted(cells.items()):
        if not isinstance(cell.value, Node):
            raise Unreadable("it reads a pointer as a number")
        part = graph.apply("ishl", bits, graph.resized(cell.value, bits), graph.const(offset, 32))
        value = graph.apply("ior", bits, value, part)
    return Cell(bits, value, graph.any(*(cell.unset for cell in cells.values())))


def select(graph: Terms, condition: Node, a: Value, b: Value) -> Value:
    if isinstance(a, dict) and isinstance(b, dict):
        return select_cells(graph, condition, a, b)
    if isinstance(a, Node) and isinstance(b, Node):
        return graph.select(condition, a, b)
    if isinstance(a, Pointer) and isinstance(b, Pointer):
        return a if a == b else Either(condition, a, b)
    if a is None or b is None:
        return None
    raise Unreadable("it mixes pointers and numbers")


def select_cells(graph: Terms, condition: Node, a: Cells, b: Cells) -> Cells:
    if a is b:
        return a
    spans = [(offset, offset + cell.bits) for each in (a, b) for offset, cell in each.items()]
    cells = {}
    for start, end in pairwise(sorted({edge for span in spans for edge in span})):
        x, y = (window(graph, each, start, end - start).get(0) for each in (a, b))
        if some := x or y:
            x, y = x or some._replace(unset=graph.true), y or some._replace(unset=graph.true)
            value = select(graph, condition, x.value, y.value)
            assert isinstance(value, Node | Pointer)
            cells[start] = Cell(some.bits, value, graph.select(condition, x.unset, y.unset))
    return cells


def select_memory(graph: Terms, condition: Node, a: Memory, b: Memory) -> Memory:
    """An object that only one side has is out of scope."""
    return {key: select_cells(graph, condition, a[key], b[key]) for key in a if key in b}
