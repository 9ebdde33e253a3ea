"""The syntax files for editors."""

import json
import re
import shutil
import subprocess

import pytest

from tests.conftest import ROOT

LINE = (
    'fuse: fadd@32[nsz](#a, 1.5) => a if ftz32 import "x" sizes 8..16 enum c = x, flag, poison,'
    " and(?, trap) or y flag exact promises y invalid if y where y // if 2"
)
# A piece of the line, its group in Vim, and its TextMate scope.
PIECES = [
    ("fuse", "Name", "entity.name.section"),
    ("fadd", "Opcode", "entity.name.function"),
    ("@32", "Size", "support.type"),
    ("nsz", "Condition", "support.constant"),
    ("#a", "Constant", "variable.other.constant"),
    ("1.5", "Literal", "constant.numeric"),
    ("=>", "Arrow", "keyword.operator"),
    ("if", "Keyword", "keyword.control"),
    ("ftz32", "Condition", "support.constant"),
    ("import", "Declaration", "storage.type"),
    ('"x"', "String", "string.quoted.double"),
    ("sizes", "Declaration", "storage.type"),
    ("8..16", "Literal", "constant.numeric"),
    ("enum", "Declaration", "storage.type"),
    ("and", "Opcode", "entity.name.function"),
    ("?", "Constant", "variable.other.constant"),
    ("or", "Keyword", "keyword.control"),
    ("flag", "Keyword", "keyword.control"),
    ("promises", "Keyword", "keyword.control"),
    ("invalid", "Keyword", "keyword.control"),
    ("if", "Keyword", "keyword.control"),
    ("where", "Keyword", "keyword.control"),
    ("// if 2", "Comment", "comment.line.double-slash"),
]


def test_the_textmate_grammar():
    folder = ROOT / "editors" / "vscode"
    (entry,) = json.loads((folder / "package.json").read_text())["contributes"]["grammars"]
    patterns = json.loads((folder / entry["path"]).read_text())["patterns"]
    # As in TextMate: the leftmost match wins, and then the first pattern.
    scanner = "|".join(f"({pattern['match']})" for pattern in patterns)
    found = [(m[0], patterns[m.lastindex - 1]["name"]) for m in re.finditer(scanner, LINE)]
    assert found == [(piece, f"{scope}.rewrite") for piece, _, scope in PIECES]


@pytest.mark.skipif(not shutil.which("vim"), reason="needs Vim")
def test_vim(tmp_path):
    (tmp_path / "a.rw").write_text(LINE)
    ends = [0]
    for piece, _, _ in PIECES:
        ends.append(re.compile(re.escape(piece) + "(?!, poison)").search(LINE, ends[-1]).end())
    del ends[0]
    setup = f"set runtimepath^={ROOT / 'editors' / 'vim'} | filetype plugin on | syntax on"
    probe = f"call writefile(map({ends}, 'synIDattr(synID(1, v:val, 1), \"name\")'), 'out')"
    command = ["vim", "-Nu", "NONE", "-i", "NONE", "-nes", "--cmd", setup, "-c", probe, "-c", "q"]
    subprocess.run([*command, "a.rw"], cwd=tmp_path, stdin=subprocess.DEVNULL, check=True)
    assert (tmp_path / "out").read_text().split() == [f"rewrite{group}" for _, group, _ in PIECES]
