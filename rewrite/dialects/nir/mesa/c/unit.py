"""A C file as clang reads it, and a digest of all that one of its functions depends on.

The tree need not be built, so some headers are missing and clang reports errors. That is harmless
unless an error lies in a declaration that is needed, which is then `Unreadable`.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from clang import cindex
from clang.cindex import Cursor, CursorKind, TypeKind

from rewrite.dialects.nir.mesa.c.cursors import Converter, printed
from rewrite.dialects.nir.mesa.c.syntax import Function, Type, Unreadable

_LIBC = Path(__file__).with_name("libc.h")
_KEEP_GOING = 0x200  # past a header that is missing
_BUILTINS = "CLZ CLZLL CTZ EXPECT FFS FFSLL POPCOUNT POPCOUNTLL UNREACHABLE"
_FLAGS = (
    *("-xc", "-std=gnu11", "-nostdinc", "-fno-builtin", "-ferror-limit=0", "-fno-spell-checking"),
    # It has x86-64's sizes, and Mesa has no assembly for it.
    *("-target", "riscv64-linux-gnu", "-fsigned-char"),
    *("-Werror=unsequenced", "-include", str(_LIBC)),
    *("-DHAVE_PTHREAD", "-DUTIL_ARCH_LITTLE_ENDIAN=1", "-DUTIL_ARCH_BIG_ENDIAN=0"),
    *(f"-DHAVE___BUILTIN_{name}" for name in _BUILTINS.split()),
)
_WORD = re.compile(r"(?<![\w.])(?<!->)[A-Za-z_]\w*")
_PLACE = re.compile(r"\((?:unnamed|anonymous)[^()]* at [^()]*\)")
_RECORDS = (CursorKind.STRUCT_DECL, CursorKind.UNION_DECL)
_TYPED = (*_RECORDS, CursorKind.TYPEDEF_DECL, CursorKind.VAR_DECL)


class _Declaration(NamedTuple):
    text: str
    needs: frozenset[str]  # the words in it
    errors: list[str]


class Program:
    """Translation units that are linked together.

    A function that `linked` declares, which lists headers and folders, is looked for beside that.
    """

    def __init__(self, includes: Sequence[Path], linked: Sequence[Path], prelude: str) -> None:
        self.flags = [*_FLAGS, *(f"-I{folder}" for folder in includes)]
        self.files: set[Path] = set()  # all that have been read or looked for
        self._linked = linked
        self._prelude = prelude
        self._units: dict[Path, Unit] = {}

    def unit(self, path: Path, text: str = "") -> Unit:
        """With `text`, the file need not exist."""
        if path not in self._units:
            self.files |= set() if text else {path}
            source = self._prelude + (text or f'#include "{path.name}"\n')
            self._units[path] = Unit(self, path.with_name(f"{path.name}.unit.c"), source)
        return self._units[path]

    def home(self, name: str, header: Path) -> Unit | None:
        """The unit that defines a function which a header declares."""
        if not any(map(header.is_relative_to, self._linked)):
            return None
        sibling = header.with_suffix(".c")
        self.files.add(sibling)
        defines = re.compile(rf"^(\w[\w *]*[ *])?{name}\(".encode(), re.MULTILINE)
        for path in [sibling, *sorted(header.parent.glob("*.c"))]:
            if path.is_file() and defines.search(path.read_bytes()):
                unit = self.unit(path)
                if unit.defines(name):
                    return unit
        return None


class Unit:
    def __init__(self, program: Program, path: Path, source: str) -> None:
        self._program = program
        try:
            index = cindex.Index.create()
            self._parsed = index.parse(str(path), program.flags, [(str(path), source)], _KEEP_GOING)
        except (cindex.LibclangError, cindex.TranslationUnitLoadError) as problem:
            raise Unreadable(f"libclang failed: {problem}") from None
        included = {Path(each.include.name).resolve() for each in self._parsed.get_includes()}
        program.files |= included - {_LIBC.resolve()}
        self._errors: dict[str, list[tuple[int, str]]] = defaultdict(list)
        for each in self._parsed.diagnostics:
            if each.severity >= cindex.Diagnostic.Error and (at := each.location).file:
                self._errors[at.file.name].append((at.offset, each.spelling))
        self._cursors: dict[str, list[Cursor]] = defaultdict(list)
        self._index(self._parsed.cursor)
        self._converter = Converter(self.function)
        self._declarations: dict[str, _Declaration] = {}
        self._functions: dict[str, Function | None] = {}
        self._closures: dict[str, dict[tuple[Unit, str], str]] = {}
        self._enumerators: dict[str, dict[str, int]] = {}
        self._homes: dict[str, Unit | None] = {}

    def _index(self, parent: Cursor) -> None:
        for cursor in parent.get_children():
            kind = cursor.kind
            if kind.is_declaration() and kind != CursorKind.FIELD_DECL:
                self._cursors[cursor.spelling].append(cursor)
                if kind == CursorKind.ENUM_DECL or kind in _RECORDS:
                    self._index(cursor)

    def _definition(self, name: str, *kinds: CursorKind) -> Cursor | None:
        found = (c for c in self._cursors.get(name, ()) if c.kind in kinds and c.is_definition())
        return next(found, None)

    def defines(self, name: str) -> bool:
        return self._definition(name, CursorKind.FUNCTION_DECL) is not None

    def _home(self, name: str) -> Unit | None:
        if name not in self._homes:
            declared = [
                c for c in self._cursors.get(name, ()) if c.kind == CursorKind.FUNCTION_DECL
            ]
            home = self if self.defines(name) else None
            if declared and not home:
                home = self._program.home(name, Path(declared[0].location.file.name).resolve())
            self._homes[name] = home
        return self._homes[name]

    def function(self, name: str) -> Function | None:
        """None if it has no body, here or in the library."""
        if name not in self._functions:
            home = self._home(name)
            if home is self:
                cursor = self._definition(name, CursorKind.FUNCTION_DECL)
                self._functions[name] = self._converter.function(cursor, self.digest(name))
            else:
                self._functions[name] = home.function(name) if home else None
        return self._functions[name]

    def enumerators(self, prefix: str) -> dict[str, int]:
        """The values of those with this prefix, by the rest of their names."""
        if prefix not in self._enumerators:
            names = (name for name in self._cursors if name.startswith(prefix))
            found = ((n, self._definition(n, CursorKind.ENUM_CONSTANT_DECL)) for n in names)
            values = {n.removeprefix(prefix): c.enum_value for n, c in found if c is not None}
            self._enumerators[prefix] = values
        return self._enumerators[prefix]

    def type(self, name: str) -> Type:
        cursor = self._definition(name, CursorKind.TYPEDEF_DECL)
        if cursor is None or (type_ := self._converter.type(cursor.type)).kind == "other":
            raise Unreadable(f"the type `{name}` is not known")
        return type_

    def digest(self, name: str) -> str:
        """Covers the macros, functions, constants and types that it uses, transitively."""
        return sha256("\0".join(sorted(self._closure(name).values())).encode()).hexdigest()

    def layouts(self, name: str) -> str:
        """What `digest` may lack: the fields of a struct that has no name, or holds pointers."""
        types = (
            unit._converter.type(cursor.type)
            for unit, word in self._closure(name)
            for cursor in unit._cursors[word]
            if cursor.kind in _TYPED
        )
        return sha256(repr([each for each in types if each.is_aggregate]).encode()).hexdigest()

    def needs(self, name: str) -> set[str]:
        return {word for _, word in self._closure(name)}

    def _closure(self, name: str) -> dict[tuple[Unit, str], str]:
        if name not in self._closures:
            if (home := self._home(name)) is None:
                raise Unreadable(f"there is no function `{name}`")
            texts: dict[tuple[Unit, str], str] = {}
            waiting = [(home, name)]
            while waiting:
                unit, word = key = waiting.pop()
                if key not in texts:
                    texts[key], needs, errors = unit._declaration(word)
                    if errors:
                        raise Unreadable(f"clang says of `{word}`: {errors[0]}")
                    waiting += [(unit._home(each) or unit, each) for each in sorted(needs)]
            self._closures[name] = texts
        return self._closures[name]

    def _declaration(self, name: str) -> _Declaration:
        if name not in self._declarations:
            cursors = self._cursors[name]
            cursors = [each for each in cursors if each.is_definition()] or cursors[-1:]
            errors = [error for cursor in cursors for error in self._errors_in(cursor)]
            text = "\n".join(map(self._text, cursors))
            needs = frozenset(_WORD.findall(text)) & self._cursors.keys()
            self._declarations[name] = _Declaration(text, frozenset(needs), errors)
        return self._declarations[name]

    def _text(self, cursor: Cursor) -> str:
        if cursor.kind == CursorKind.ENUM_CONSTANT_DECL:
            return f"{cursor.spelling} = {cursor.enum_value}"
        if cursor.kind == CursorKind.ENUM_DECL:
            return f"enum {cursor.spelling}: {cursor.enum_type.spelling}"
        if cursor.kind in _RECORDS and _links(cursor.type):
            return ""  # One pointer of the IR leads to all of it.
        text = _PLACE.sub("", printed(cursor))
        if cursor.kind in _RECORDS:  # A `#pragma pack` is not printed.
            text += str([field.get_field_offsetof() for field in cursor.type.get_fields()])
        return text

    def _errors_in(self, cursor: Cursor) -> list[str]:
        start, end = cursor.extent.start, cursor.extent.end
        errors = self._errors.get(start.file.name, ()) if start.file else ()
        return [text for offset, text in errors if start.offset <= offset <= end.offset]


def _links(type_: cindex.Type) -> bool:
    type_ = type_.get_canonical()
    if type_.kind == TypeKind.RECORD:
        return any(_links(field.type) for field in type_.get_fields())
    return bool(type_.kind == TypeKind.POINTER)
