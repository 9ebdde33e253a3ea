"""The Mesa that a file is generated for: its opcodes, options, helpers and headers.

Where there is no tree, or only a part of one, the rest is as in `mesa_names.toml`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path

from rewrite.core.table import find
from rewrite.dialects.nir.host import names
from rewrite.dialects.nir.host.headers import Headers
from rewrite.dialects.nir.mesa import digests
from rewrite.dialects.nir.mesa.context import FILE_NAME, PassContext, TableContext
from rewrite.dialects.nir.mesa.releases import NEWEST
from rewrite.dialects.nir.mesa.script import Opcode, Recording, find_nir_folder, read_opcodes
from rewrite.dialects.nir.mesa.vocabulary import Vocabulary
from rewrite.errors import did_you_mean, error
from rewrite.lang.rules import Rule, RuleSet, is_table
from rewrite.lang.terms import ALL_SIZES, Op, instructions
from rewrite.spec.equivalence import fits, means

NIR_HEADERS = ("nir.h", "nir_builder.h", "nir_range_analysis.h", "nir_search.h", digests.HELPERS)
INSTRUCTION_PARAMETERS, OPERAND_PARAMETERS = 1, 5  # of the two kinds of helper

_MESA_NAME = re.compile(r"nir_\w+|[A-Z][A-Z0-9_]+")
_RUNTIME_NEEDS = re.compile(r"\b(?:nir_(?!op_|num_opcodes)|util_|_mesa_|FP_CLASS_)\w+\b(?!\.h)")
_RENAMED = re.compile(r"(_unknown)?_*$")  # The importer adds these where a name is taken.
_BIT_READERS = ("f2bf", "fcopysign_pco")  # They take a float, and do not flush it.


def find_folder(paths: Sequence[Path]) -> Path | None:
    """The `src/compiler/nir` that these inputs are for. Raises `InputError` if it is unfit."""
    tables = [path for path in paths if is_table(path)]
    found = (find_nir_folder(path / "any" if path.is_dir() else path) for path in tables or paths)
    folder, *others = dict.fromkeys(filter(None, found)) or [None]
    if others and tables:
        raise error(f"these tables are of two Mesa trees: {folder} and {others[0]}")
    if folder and (root := _root(folder)):
        _require_runtime(folder, root)
    return folder


def _root(folder: Path | None) -> Path | None:
    """The top of a whole tree."""
    is_whole = folder and (folder / "nir.h").is_file() and (folder / "../../util").is_dir()
    return folder.parents[2] if folder and is_whole else None


def _require_runtime(folder: Path, root: Path) -> None:
    here = Path(__file__).parent
    code = "".join(path.read_text("ascii") for path in sorted(here.glob("runtime/*.h")))
    code = re.sub(r"/\*.*?\*/", "", code, flags=re.DOTALL) + " ".join(names.FLAGS.values())
    words = Headers(_includes(NIR_HEADERS), folder, root).words
    if missing := sorted({*_RUNTIME_NEEDS.findall(code)} - words):
        file = root / "VERSION"
        version = file.read_text("utf-8", errors="replace").strip() if file.is_file() else ""
        is_old = "nir_fp_math_control" not in words or re.match(r"(1\d|2[0-5]|26\.0)\.", version)
        more = f" and {len(missing) - 1} more of the names" if missing[1:] else ", a name"
        raise error(
            f"the Mesa {version and f'{version} '}in {root} is "
            + ("too old for `--target nir-c`, which needs 26.1" if is_old else "unlike 26.1"),
            hint=f"it lacks `{missing[0]}`{more} that the generated pass uses",
        )


def _includes(headers: Iterable[str]) -> str:
    return "".join(f'#include "{name}"\n' for name in headers)


class Tree:
    """`rules` were loaded for it. `includes` are headers that the user asks for."""

    def __init__(
        self, folder: Path | None = None, rules: RuleSet | None = None, includes: Sequence[str] = ()
    ) -> None:
        rules = rules or RuleSet()
        self.name = "this Mesa" if folder else "Mesa 26.1"
        self.includes = includes
        self.tables = {f: t for f, t in rules.tables.items() if isinstance(t, Recording)}
        self._folder, self._root = folder, _root(folder)
        self._home = Path(next(iter(self.tables or rules.scopes), "any")).resolve().parent
        self._table_ops = {op for file in self.tables for op in rules.scopes[file].ops.values()}
        self.difference = cache(self._difference)
        self.opcode_name = cache(self._opcode_name)
        self.is_released = cache(self._is_released)
        self.helper_parameters = cache(self._helper_parameters)

    # Opcodes

    @cached_property
    def _declared(self) -> dict[str, Opcode]:
        read = next((table.opcodes for table in self.tables.values() if table.opcodes), None)
        return read or (read_opcodes(self._folder) if self._folder else {})

    @cached_property
    def opcodes(self) -> frozenset[str]:
        return frozenset(self._declared) or names.mesa("opcodes")

    def _opcode_name(self, op: Op) -> str:
        is_plain = op.is_builtin or op.name in self.opcodes
        return op.name if is_plain else _RENAMED.sub("", op.name, count=1)

    def family(self, op: Op) -> str:
        """The opcode's name, without a conversion's size."""
        return names.family(self.opcode_name(op))

    def members(self, family: str) -> list[str]:
        sized = [f"{family}{n}" for n in sorted(ALL_SIZES)] if family in names.FAMILIES else []
        return [name for name in sized or [family] if name in self.opcodes]

    def conversions(self) -> list[tuple[str, list[int]]]:
        """Each family of conversions, with its sizes other than 32."""
        sizes = sorted(ALL_SIZES - {32})
        families = (name for name in names.FAMILIES if f"{name}32" in self.opcodes)
        return [(name, [n for n in sizes if f"{name}{n}" in self.opcodes]) for name in families]

    def bit_readers(self) -> list[str]:
        """The opcodes that may read a float's bits. Nothing says that a new one does not."""
        new = (n for n in self.opcodes - names.mesa("opcodes") if _reads_float(self._declared[n]))
        return [*(name for name in _BIT_READERS if name in self.opcodes), *sorted(new)]

    def never_matches(self, rule: Rule) -> bool:
        """Its pattern has a built-in opcode that this Mesa lacks, such as one of TGSI's."""
        patterns = (form.pattern for form in rule.forms if form.layer == "nir")
        ops = (call.op for pattern in patterns for call in instructions(pattern))
        return any(op is find(op.name) and not self.members(self.family(op)) for op in ops)

    def opcode(self, op: Op, sizes: Iterable[int]) -> str:
        """What follows `nir_op_` in C."""
        name = self.opcode_name(op)
        options = sorted({self.sized_name(op, bits) for bits in sizes})
        if missing := [each for each in options if each not in self.opcodes]:
            hint = "nir-c can match and build only Mesa's own opcodes; leave this rule out"
            hint = (op.body is None and did_you_mean(name, self.opcodes)) or hint
            raise error(f"{self.name} has no opcode `{missing[0]}`", hint=hint)
        if hint := self.difference(op):
            whose = "as it is built in" if op.is_builtin else f"as defined in {op.span}"
            raise error(f"`{name}`, {whose}, is not Mesa's `{name}`", hint=hint)
        return options[0] if len(options) == 1 else f"{name}32+RW_ANY_SIZE"

    def sized_name(self, op: Op, bits: int) -> str:
        name = self.opcode_name(op)
        return f"{name}{bits}" if name in names.FAMILIES else name

    def signature(self, op: Op, bits: int) -> Opcode | None:
        """Mesa's own, for a result of this size."""
        name = self.sized_name(op, bits)
        if self._declared or not (known := find(name)):
            return self._declared.get(name)
        types = (*known.sources, known.result)
        texts = tuple(f"{each.base}{each.bits or ''}" for each in types)
        return Opcode(texts, tuple(each.lanes for each in types), known.commutative, "")

    def is_stated(self, op: Op) -> bool:
        """`rewrite.rw` gives its meaning, which need not be that of Mesa's constant folder."""
        return op in self._table_ops and Path(op.span.file).name == FILE_NAME

    def _difference(self, op: Op) -> str:
        """Why a proof about `op` says nothing of Mesa's opcode. Empty if it does."""
        name = self.opcode_name(op)
        if not (members := self.members(self.family(op))):
            return "there is none"
        if op in self._table_ops and not op.is_builtin:
            theirs = self.signature(op, 32)
            lanes = tuple(each.lanes for each in (*op.sources, op.result))
            if (
                theirs
                and theirs.lanes == lanes
                and ("convert" in op.attributes) != (name in members)
            ):
                return ""
            return "it has other operands, or another result"
        known, doubt = self._meaning(name, len(op.sources))
        agrees = means if op.body or op.is_builtin else fits
        if known and (op is known or agrees(op, known)):
            return ""
        if doubt or not known or not known.is_builtin:
            return doubt or "this tree's C computes another; `rewrite import` writes that out"
        return (
            "a proof about this definition says nothing about Mesa's opcode; use the built-in one"
        )

    def _meaning(self, name: str, arity: int) -> tuple[Op | None, str]:
        """What a table of this tree would mean by the name, and why that has no definition."""
        if not self._folder:
            return find(name), ""
        self._vocabulary.problems.clear()
        return self._vocabulary.opcode(name, arity).op, "".join(self._vocabulary.problems)

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        recording = Recording([], self._folder, self._declared)
        context = TableContext({"": PassContext()}, [], {})
        return Vocabulary(recording, str(self._home / "any"), context)

    # Names in C

    @cached_property
    def _headers(self) -> Headers:
        printed = (part for t in self.tables.values() for part in t.output if isinstance(part, str))
        own = (f"{self._folder}/{name}" for name in NIR_HEADERS) if self._root else ()
        text = "\n".join([_includes([*own, *self.includes]), *printed])
        return Headers(text, self._home, self._root)

    def files(self) -> list[Path]:
        """Those that it has read."""
        scripts = ("nir_opcodes.py", "nir_constant_expressions.py")
        beside = [self._folder / name for name in scripts] if self._folder else []
        return [*filter(Path.is_file, beside), *self._headers.files]

    def require_headers(self) -> None:
        """Outside the tree, a header may be on a path that only the build knows."""
        if self._root and self._home.is_relative_to(self._root):
            for name in self._headers.missing:
                if not self._headers.is_generated(Path(name).name):
                    raise error(f"this Mesa has no header {name!r}, and its build writes none")

    @cached_property
    def options(self) -> frozenset[str]:
        found = self._headers.members("nir_shader_compiler_options") if self._root else None
        return found or names.mesa("options")

    def declares(self, name: str) -> bool:
        """Whether a condition can read a function, a constant or a global of that name."""
        if name.startswith("nir_op_") and name.removeprefix("nir_op_") in self.opcodes:
            return True
        if name in self._headers.declared:
            return True
        if not self._root:
            return bool(_MESA_NAME.fullmatch(name))
        return ("_" in name or name.isupper()) and self._headers.is_generated(name)

    def knows_word(self, name: str) -> bool:
        """Whether a type or a member can have that name."""
        return not self._root or name in self._headers.words or self._headers.is_generated(name)

    def _helper_parameters(self, name: str) -> int | None:
        """How many a helper takes. None if the generated file cannot call one of that name."""
        if count := self._headers.parameter_count(name) if name in self._headers.words else None:
            return count
        listed: Mapping[str, int] = {
            **dict.fromkeys(names.mesa("instruction_helpers"), INSTRUCTION_PARAMETERS),
            **dict.fromkeys(names.mesa("operand_helpers"), OPERAND_PARAMETERS),
        }
        return None if self._root else listed.get(name)

    def _is_released(self, helper: str) -> bool:
        """It is one that the runtime knows how to ask, and as it is in 26.1."""
        if helper not in names.mesa("instruction_helpers") | names.mesa("operand_helpers"):
            return False
        return not self._root or self._helpers.digest(helper) == digests.known()[NEWEST].get(helper)

    @cached_property
    def _helpers(self) -> digests.Helpers:
        return digests.Helpers(self._folder and self._folder / digests.HELPERS)


def _reads_float(opcode: Opcode) -> bool:
    return any(name.startswith("float") for name in opcode.types[:-1])
