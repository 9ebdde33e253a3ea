"""What is unknown about a declaration is its own, whatever else has its name."""

import pytest

from rewrite.prove.fingerprint import fingerprint
from rewrite.prove.prover import prove
from rewrite.prove.verdict import Settings
from rewrite.sources import load, load_text

READING = "op quirk(): bool1 [reading]\n"
OPAQUE = "op slope(a: uint32): uint32 [opaque]\n"
SMALL = "fact small(a: uint32) = ult(a, 256)\n"


@pytest.mark.parametrize(
    ("declaration", "imported", "rest", "expected"),
    [
        (
            READING,
            "op theirs(a: uint32): uint32 = bcsel(quirk(), a, 0)",
            "op ours(a: uint32): uint32 = bcsel(quirk(), a, 0)\ntheirs(a) => ours(a)",
            "refuted",
        ),
        (OPAQUE, "alias theirs = slope", "theirs(a) => slope(a)", "unknown"),
        (
            "op inv(a: float16): float16 = frcp(a)\nlimit inv(a) within 4 ulp\n",
            "alias theirs = inv",
            "fmul(a, 0.0) ~> fsub(theirs(a), inv(a)) within 0 abs where a > 1 and a < 2",
            "refuted",
        ),
        (
            SMALL,
            "alias tiny = small",
            "iand(a, #k) => a if k == -1 or small(a) and not tiny(a)",
            "refuted",
        ),
        (
            "op step(a: uint32): uint32 = iadd(a, 1)\n",
            "alias next = step",
            "fact under(a: uint32, b: uint32) = ult(a, b)\n"
            "iand(a, #k) => a if k == -1 or under(a, next(k)) and not under(a, step(k))",
            "refuted",
        ),
    ],
)
def test_a_second_declaration_is_independent(tmp_path, declaration, imported, rest, expected):
    (tmp_path / "theirs.rw").write_text(declaration + imported)

    def rule(own):
        (tmp_path / "ours.rw").write_text(f'import "theirs.rw"\n{own}{rest}')
        return load([tmp_path / "ours.rw"]).rules[-1]

    shared, apart = rule(""), rule(declaration)
    assert (prove(shared).status, prove(apart).status) == ("proved", expected)
    assert fingerprint(shared, Settings()) != fingerprint(apart, Settings())


def test_a_declared_reading_is_not_the_built_in_one_of_its_name():
    text = (
        "layer vop3\nop scalar_max_is_strict(): bool1 [reading]\n"
        "op picks(a: uint32, b: uint32): bool1 = bcsel(scalar_max_is_strict(), b < a, a >= b)\n"
        "s_max_u32(a, b).scc => picks(a, b) if gfx < 11"
    )
    assert prove(load_text(text).rules[-1]).status == "refuted"
