"""What the package learns about the built-in IRs through `core.dialect`."""

from rewrite.core.dialect import dialect_of, dialects
from rewrite.sources import load_text


def test_each_dialect_is_found_by_its_layer():
    assert sorted(dialects()) == ["nir", "vop3"]
    assert 103 in dialect_of("vop3").generations()
    assert not dialect_of("nir").generations() and not dialect_of("mine").generations()


def test_a_rule_file_can_import_from_a_dialects_library():
    text = 'import "defs/predicates.rw"\nr: iabs(#a) => a if is_pos_power_of_two(a)\n'
    assert [rule.name for rule in load_text(text).rules] == ["r"]
