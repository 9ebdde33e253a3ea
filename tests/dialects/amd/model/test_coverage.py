"""Each ALU opcode of the real shaders has a meaning, or a reason in `docs/vop3.md` to have none."""

import re
from fnmatch import fnmatchcase

import pytest

from rewrite.dialects.amd.engine.lift import spellings
from tests.conftest import ROOT

_OPCODE = re.compile(r"^\s*(?:[^=\n]*= )?((?:p_)?[vs]_\w+)", re.M)
_NOT_ALU = re.compile(r"s_((buffer_)?load_\w+|endpgm|sendmsg|setprio)")


def left_out():
    page = (ROOT / "docs/vop3.md").read_text()
    section = page.partition("### Opcodes that are left out")[2].partition("\n#")[0]
    cells = re.findall(r"^\|(.*?)\|", section, re.M)
    return re.findall(r"`([\w*]+)`", " ".join(cells))


def test_no_opcode_is_both_defined_and_left_out():
    patterns = left_out()
    assert patterns
    assert [n for n in spellings(frozenset()) if any(fnmatchcase(n, p) for p in patterns)] == []


@pytest.mark.shared
@pytest.mark.parametrize("folder", ["corpus", "engines"])
def test_every_opcode_of_the_dumps_is_defined_or_left_out(shared, folder):
    dumps = (shared / folder / "aco").glob("*.aco")
    names = {name for dump in dumps for name in _OPCODE.findall(dump.read_text())}
    assert len(names) > 100
    patterns = left_out()
    undefined = (name for name in names - spellings(frozenset()).keys() if not _NOT_ALU.match(name))
    assert sorted(n for n in undefined if not any(fnmatchcase(n, p) for p in patterns)) == []
