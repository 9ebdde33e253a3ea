"""Runs a Mesa table, and records the passes that it builds and where each rule was written.

This is the child process of `script.py`: `python recorder.py TABLE SOURCE NIR_FOLDER RESULT`.
SOURCE is run as if it were at TABLE. The recorder imports nothing of this package, so that it
starts fast. It stands in for `nir_algebraic`, whose automaton takes many seconds to build, and it
answers the table's command line itself.
"""

from __future__ import annotations

import argparse
import ast
import enum
import gc
import io
import marshal
import os
import runpy
import sys
import traceback
import types
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

# Line, column, end line and end column, as `ast` counts them.
Place = tuple[int, int, int, int]

# How likely a position is to be the rule's own. A helper such as `variants((search, replace))`
# takes a tuple apart and builds new ones, which belong to the tuple that it was given.
_WRITTEN, _GIVEN, _CALLED = 3, 2, 1
_HOOK = "__rewrite_place__"
_MARK = "\n/* rewrite: pass {} */\n"  # stands for a pass in the C that the table prints
_OUTPUT_LIMIT = 256 << 20
_STATUS = enum.Enum("_STATUS", ["PASS", "XFAIL", "UNSUPPORTED"])


class Origins:
    """Knows where the table made each tuple, by its identity."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[int, Place, object]] = {}  # Holding it keeps its id unique.

    def note(self, value: Any, rank: int, place: Place) -> Any:
        if rank == _WRITTEN and type(value) is tuple:
            value = (*value,)  # Python shares equal constant tuples.
        made = value if rank != _WRITTEN and type(value) is list else [value]
        for item in made:
            if type(item) in (tuple, list) and self._rank(item) < rank:
                self._known[id(item)] = rank, place, item
        return value

    def find(self, rule: Any) -> Place | None:
        """`rule + (condition,)` is a new tuple, but its pattern may still have a place."""
        best = max((rule, rule[0]) if rule else (rule,), key=self._rank)
        return self._known[id(best)][1] if self._rank(best) else None

    def _rank(self, value: object) -> int:
        return self._known.get(id(value), (0,))[0]


def _is_term(node: ast.AST) -> bool:
    """A tuple that starts with a string is no rule and holds none. Most of a table is these."""
    if type(node) is not ast.Tuple or not node.elts:
        return False
    return type(node.elts[0]) in (ast.Constant, ast.JoinedStr)


def _hooked(node: ast.expr, rank: int, source: ast.expr) -> ast.expr:
    place: Any = (source.lineno, source.col_offset, source.end_lineno, source.end_col_offset)
    parts = [ast.Name(_HOOK, ast.Load()), ast.Constant(rank), ast.Constant(place)]
    name, *rest = (ast.copy_location(part, node) for part in parts)
    return ast.copy_location(ast.Call(name, [node, *rest], []), node)


def _instrument(node: Any) -> Any:
    """Passes every tuple that may be a rule, and every call's result, through `Origins.note`."""
    kind = type(node)
    if kind is ast.Constant or kind is ast.Name or not isinstance(node, ast.AST):
        return node
    if kind is ast.Tuple and isinstance(node.ctx, ast.Load):  # type: ignore[attr-defined]
        return _instrument_tuple(node)
    given = [a for a in getattr(node, "args", ()) if _is_rule(a)] if kind is ast.Call else []
    for field, child in ast.iter_fields(node):
        new = [_instrument(c) for c in child] if type(child) is list else _instrument(child)
        setattr(node, field, new)
    if isinstance(node, ast.Call):
        return _hooked(node, _GIVEN, given[0]) if given else _hooked(node, _CALLED, node)
    if isinstance(node, ast.List) and isinstance(node.ctx, ast.Load) and len(node.elts) > 1:
        return _hooked(node, _WRITTEN, node)
    return node


def _is_rule(node: ast.AST) -> bool:
    return type(node) is ast.Tuple and not _is_term(node)


def _instrument_tuple(node: Any) -> ast.expr:
    # Only the pattern of a rule needs a place, so terms below the first level are left alone.
    if not _is_term(node):
        node.elts[:1] = map(_instrument, node.elts[:1])
    node.elts[1:] = [e if _is_term(e) else _instrument(e) for e in node.elts[1:]]
    return _hooked(node, _WRITTEN, node)


class SearchExpression:
    """Before Mesa 26, a term that can be told to match exact instructions too."""

    def __init__(self, expr: tuple[Any, ...]) -> None:
        self.opcode, self.sources, self.ignore_exact = expr[0], expr[1:], False

    @staticmethod
    def create(expr: Any) -> SearchExpression:
        return expr if isinstance(expr, SearchExpression) else SearchExpression(expr)


def ignore_exact(*expr: Any) -> SearchExpression:
    term = SearchExpression(expr)
    term.ignore_exact = True
    return term


def _plain(value: Any) -> Any:
    """Data that `marshal` can write. A term that ignores exactness becomes a list."""
    if type(value) in (str, int, float, bool):
        return value
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    if isinstance(value, SearchExpression):
        term = _plain((value.opcode, *value.sources))
        return list(term) if value.ignore_exact else term
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, bytes):
        return value.decode()
    return next((t(value) for t in (str, int, float) if isinstance(value, t)), None)


def _answer_arguments(folder: str) -> None:
    """Tables ask where `nir_algebraic` is, and where to write their C and their tests."""

    def new_path(name: str) -> str:
        path = os.path.abspath(f"argument-{name}")
        if name.endswith(("dir", "directory")):
            os.makedirs(path, exist_ok=True)
        else:
            open(path, "a").close()
        return path

    def parse(parser: argparse.ArgumentParser, *_: object, **__: object) -> argparse.Namespace:
        values = {a.dest: new_path(a.dest) if a.required else a.default for a in parser._actions}
        values |= dict.fromkeys(values.keys() & {"out_tests"}, os.devnull)
        return argparse.Namespace(**{**values, "import_path": folder})

    argparse.ArgumentParser.parse_args = parse  # type: ignore[method-assign,assignment]


def _type_sizes(name: str) -> list[int]:
    base = name.rstrip("0123456789")
    if base != name:
        return [int(name[len(base) :])]
    return {"bool": [1, 8, 16, 32], "float": [16, 32, 64]}.get(base, [1, 8, 16, 32, 64])


def _opcodes(folder: str) -> dict[str, tuple[Any, ...]]:
    """For each of the tree's opcodes: types and lanes, the result's last, then what it means."""
    if not folder:
        module = sys.modules["nir_opcodes"] = types.ModuleType("nir_opcodes")
        vars(module).update(type_sizes=_type_sizes)
        return {}
    return {
        name: (
            (*op.input_types, op.output_type),
            (*op.input_sizes, op.output_size),
            "2src_commutative" in op.algebraic_properties,
            op.const_expr,
        )
        for name, op in __import__("nir_opcodes").opcodes.items()
    }


def _stand_in(table: str, folder: str, places: Origins, passes: list[Any]) -> types.ModuleType:
    class AlgebraicPass:
        def __init__(
            self,
            pass_name: str,
            transforms: Any,
            params: Any = (),
            build_tests: bool = False,
            *_: Any,
            **__: Any,
        ) -> None:
            line = _line_in(table, reversed(list(traceback.walk_stack(sys._getframe()))))
            rules = []
            for rule in transforms:
                listed = isinstance(rule, tuple | list)
                place = (listed and places.find(rule)) or (line, 0, line, 0)
                rules.append((place, _plain(tuple(rule)) if listed else ()))
            params = tuple((str(t), str(n)) for t, n in params)
            self._number = len(passes)
            passes.append((str(pass_name), params, rules, bool(build_tests)))

        def render(self) -> str:
            return _MARK.format(self._number)

        def render_tests(self) -> str:
            return ""

    def from_mesa(name: str) -> Any:
        path = os.path.join(folder, "nir_algebraic.py")
        real = runpy.run_path(path) if folder and not name.startswith("__") else {}
        if name not in real:
            raise AttributeError(f"module 'nir_algebraic' has no attribute '{name}'")
        return real[name]

    module = types.ModuleType("nir_algebraic")
    vars(module).update(
        AlgebraicPass=AlgebraicPass,
        TestStatus=_STATUS,
        SearchExpression=SearchExpression,
        ignore_exact=ignore_exact,
        __getattr__=from_mesa,
    )
    return module


def _line_in(table: str, frames: Iterable[tuple[types.FrameType, int]]) -> int:
    """The innermost line of the table, among frames listed from the outermost."""
    return [0, *(line for frame, line in frames if frame.f_code.co_filename == table)][-1]


def record(table: str, source_file: str, folder: str) -> dict[str, Any]:
    places = Origins()
    passes: list[Any] = []
    sys.path[:0] = filter(None, [os.path.dirname(table), folder])
    sys.argv = [table]
    sys.modules["nir_algebraic"] = _stand_in(table, folder, places, passes)
    _answer_arguments(folder)
    names = {"__name__": "__main__", "__file__": table, _HOOK: places.note}
    try:
        opcodes = _opcodes(folder)
        with open(source_file, "rb") as source:
            code = compile(_instrument(ast.parse(source.read(), table)), table, "exec")
        exec(code, names)
    except (Exception, SystemExit) as problem:
        if not isinstance(problem, SystemExit) or problem.code:
            line = _line_in(table, traceback.walk_tb(problem.__traceback__))
            text = str(problem)
            if isinstance(problem, SyntaxError) and problem.filename == table:
                line, text = problem.lineno or 0, problem.msg
            return {"failure": (f"{type(problem).__name__}: {text}", line)}
    for file in (sys.stdout, *names.values()):  # This process ends without closing them.
        if isinstance(file, io.IOBase) and not file.closed:
            file.flush()
    return {"passes": passes, "opcodes": opcodes}


if __name__ == "__main__":
    gc.disable()  # A table builds many small objects and frees none.
    with suppress(ImportError, ValueError):  # A table that prints for ever must not fill the disk.
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (_OUTPUT_LIMIT, _OUTPUT_LIMIT))
    _table, _source, _folder, _result = sys.argv[1:]
    _recorded = record(_table, _source, _folder)
    with open(_result, "wb") as _file:
        marshal.dump(_recorded, _file)
    os._exit(0)
