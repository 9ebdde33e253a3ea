"""Runs a table in a child process, and returns what it built."""

from __future__ import annotations

import marshal
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from rewrite.errors import Diagnostic, InputError, Span, error
from rewrite.files import read_text

SIZE_LIMIT = 16 << 20
TIME_LIMIT = 120  # seconds
_MARK = re.compile(r"/\* rewrite: pass (\d+) \*/")  # See `recorder.py`.
_IMPORT = re.compile(r"^[ \t]*(?:from|import) (.*)", re.MULTILINE)


class Opcode(NamedTuple):
    """An opcode as the user's tree declares it. The result comes last."""

    types: tuple[str, ...]
    lanes: tuple[int, ...]
    commutative: bool
    folder_code: str


class Row(NamedTuple):
    """`(search, replace, condition, status)`, of which the last two are optional."""

    parts: tuple[Any, ...]
    span: Span
    source_line: str


class Pass(NamedTuple):
    name: str
    params: tuple[tuple[str, str], ...]
    rows: list[Row]
    has_tests: bool  # Mesa generates a test from each of its rules


class Recording(NamedTuple):
    passes: list[Pass]
    folder: Path | None  # the tree's `src/compiler/nir`, if there is a tree
    opcodes: dict[str, Opcode]
    output: tuple[str | int, ...] = ()  # the C that it prints; a number is an index in `passes`


def find_nir_folder(table: Path) -> Path | None:
    """Beside the table, else in the tree that holds it, else in `MESA_SRC`."""
    table = table.resolve()
    roots = [*table.parents, *map(Path, filter(None, [os.environ.get("MESA_SRC")]))]
    folders = [table.parent, *(root / "src/compiler/nir" for root in roots)]
    return next((f.resolve() for f in folders if os.path.isfile(f / "nir_opcodes.py")), None)


def imported_modules(table: Path) -> list[Path]:
    """The modules beside a table, or in its tree's NIR folder, that its `import` lines lead to."""
    folders = [table.resolve().parent, *filter(None, [find_nir_folder(table)])]
    found = [table]
    for file in found:
        lines = _IMPORT.findall(file.read_text("utf-8", errors="replace"))
        for name, folder in product(re.findall(r"\w+", " ".join(lines)), folders):
            if os.path.isfile(module := folder / f"{name}.py") and module not in found:
                found.append(module)
    return found[1:]


def source_folders(table: Path) -> list[Path]:
    """Where a table's modules and the C of its opcodes and helpers are. Some are single files."""
    if not (nir := find_nir_folder(table)):
        return [table.resolve().parent]
    folders = [
        nir / name for name in (".", "../../util", "../../c11", "../../gallium/include/pipe")
    ]
    headers = [
        h for name in ("..", "../glsl", "../../../include") for h in (nir / name).glob("*.h")
    ]
    return [table.resolve().parent, *(path.resolve() for path in (*folders, *headers))]


def run_table(path: Path, edited: str | None = None) -> Recording:
    """`edited` is run in place of the file's own text."""
    lines = ["", *(edited or read_text(path, SIZE_LIMIT)).split("\n")]
    folder = find_nir_folder(path)
    result = _record(path, folder, edited)

    def locate(line: int, start: int, end_line: int, end: int) -> tuple[Span, str]:
        first, last = (lines[n] if n < len(lines) else "" for n in (line, end_line))
        end_column = _column(last, end) if end else len(last) + 1
        return Span(str(path), line, line and _column(first, start), end_line, end_column), first

    if "failure" in result:
        message, line = result["failure"]
        span, text = locate(line, 0, line, 0)
        hint = "" if folder else "no Mesa tree was found for it: set MESA_SRC if it needs one"
        raise InputError(Diagnostic(f"the table failed with {message}", span, hint, text))
    if not result["passes"]:
        hint = "a Mesa table calls nir_algebraic.AlgebraicPass(name, rules)"
        raise error("the file builds no pass", Span(str(path)), hint)
    passes = [
        Pass(name, params, [Row(parts, *locate(*place)) for place, parts in rules], has_tests)
        for name, params, rules, has_tests in result["passes"]
    ]
    return Recording(passes, folder, _opcodes(result), result["output"])


def read_opcodes(folder: Path) -> dict[str, Opcode]:
    """`folder` is a tree's `src/compiler/nir`."""
    path = folder / "nir_opcodes.py"
    result = _record(path, folder, "pass")
    if "failure" in result:
        raise error(f"this failed with {result['failure'][0]}", Span(str(path)))
    return _opcodes(result)


def _opcodes(result: Any) -> dict[str, Opcode]:
    return {name: Opcode(*op) for name, op in result["opcodes"].items()}


def _output(scratch: Path) -> tuple[str | int, ...]:
    """The files that a table has written a pass to, and so also its standard output."""
    parts: list[str | int] = []
    for path in sorted(filter(Path.is_file, scratch.rglob("*"))):
        pieces = _MARK.split(path.read_text("utf-8", errors="surrogateescape"))
        if len(pieces) > 1:
            parts += [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)]
    return tuple(parts)


def _column(line: str, offset: int) -> int:
    """Python counts bytes from 0."""
    return len(line.encode()[:offset].decode(errors="ignore")) + 1


def _record(path: Path, folder: Path | None, edited: str | None) -> Any:
    recorder = Path(__file__).with_name("recorder.py")
    with TemporaryDirectory(prefix="rewrite-") as scratch, ExitStack() as files:
        (written := Path(scratch, "written")).mkdir()
        result, source = Path(scratch, "result"), path.resolve()
        if edited:
            (source := Path(scratch, "edited")).write_text(edited, encoding="utf-8")
        # -B writes no __pycache__, and -P keeps this package's modules from hiding the table's.
        command = [sys.executable, "-BP", recorder, path.resolve(), source, folder or "", result]
        try:
            done = subprocess.run(
                list(map(str, command)),
                cwd=written,
                # A loop over a set keeps one order.
                env={**os.environ, "PYTHONHASHSEED": "0", "PYTHONIOENCODING": "utf-8"},
                stdin=subprocess.DEVNULL,
                stdout=files.enter_context((written / "standard output").open("wb")),
                stderr=subprocess.PIPE,
                timeout=TIME_LIMIT,
            )
        except subprocess.TimeoutExpired:
            message = f"the table is still running after {TIME_LIMIT} seconds"
            raise error(message, Span(str(path))) from None
        if done.returncode or not result.exists():
            last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            message = f"the table stopped early, with exit status {done.returncode}"
            raise error(message, Span(str(path)), last_words)
        return {**marshal.loads(result.read_bytes()), "output": _output(written)}
