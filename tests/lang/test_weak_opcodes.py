"""Opcodes that are newer than some rule files change the meaning of none."""

import pytest

from rewrite.core.table import builtins
from rewrite.prove.prover import prove
from rewrite.sources import load_text

FUNCTIONS = ("asin", "acos", "atan", "atan2", "tan", "sinh", "cosh", "tanh", "exp", "log")
HELPERS = ("reaches", "in_int_bounds", "in_uint_bounds")
NAMES = [*(prefix + name for prefix in ("f", "ieee_") for name in FUNCTIONS), *HELPERS]


def status(text):
    return prove(load_text(text).rules[-1]).status


def test_these_are_the_weak_opcodes():
    ops = builtins().ops.items()
    assert {name for name, op in ops if op.is_weak and op.layer == "nir"} == {*NAMES}
    assert sum(op.layer == "vop3" and not op.is_weak for _, op in ops) == 356  # those of version 1


@pytest.mark.parametrize("name", [*NAMES, "v_perm_b32", "s_sub_u32", "dpp", "lds_address"])
@pytest.mark.parametrize(
    "text",
    [
        "op NAME(a: uint32): uint32 = inot(a)\nNAME(NAME(a)) => a",
        "alias NAME = inot\nNAME(NAME(a@32)) => a",
        "pred NAME(a) = a == 0\niadd(a@32, #c) => a if NAME(c)",
        "NAME: iadd(NAME@32, 0) => NAME",
        "layer mine sizes 32\nop NAME(a: uint): uint = inot(a)\n"
        "op twice(a: uint): uint = NAME(NAME(a))\ntwice(a) => a",
    ],
    ids=["op", "alias", "pred", "variable", "own layer"],
)
def test_a_file_may_take_the_name(name, text):
    assert status(text.replace("NAME", name)) == "proved"


def test_a_built_in_opcode_keeps_its_primitive():
    text = "op ieee_exp(a: float): float = a\nfexp(a@32) ~> a"
    assert status(text) == "refuted"


def test_an_import_may_take_the_name(cli, tmp_path):
    (tmp_path / "ops.rw").write_text("op ftan(a: uint32): uint32 = inot(a)")
    (tmp_path / "r.rw").write_text('import "ops.rw"\nftan(ftan(a)) => a')
    assert cli("check", tmp_path / "r.rw").exit_code == 0


def test_a_loop_lists_only_the_files_own_and_in_their_order():
    own = "op mine(a: float): float = a\nop ftan(a: float): float = a\n"
    rules = load_text(own + "for x in ops(float) {\n fneg(a) => a\n}").rules
    listed = [rule.bindings[0] for rule in rules]
    assert listed[-2:] == ["mine", "ftan"]
    assert "fsin" in listed
    assert {*listed} & {*NAMES} == {"ftan"}
