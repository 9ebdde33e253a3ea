import random

import pytest

from rewrite.dialects.nir.engine.builder import Builder
from rewrite.prove.prover import prove
from rewrite.prove.verdict import Settings
from rewrite.sources import load_text
from tests.rules.shaders import all_options, opcodes, optimiser, rule_set


def normalise(b, x, y, z):
    length = b.fsqrt(b.ffma(x, x, b.ffma(y, y, b.fmul(z, z))))
    return [b.fdiv(lane, length) for lane in (x, y, z)]


# A result made from three inputs, and the instructions that it should come down to.
EXAMPLES = {
    "constants meet": (lambda b, x, y, z: b.iadd(b.isub(b.iadd(x, 5), 2), -3), ""),
    "shared factor": (lambda b, x, y, z: b.iadd(b.imul(x, y), b.imul(z, x)), "iadd imul"),
    "powers of two": (lambda b, x, y, z: b.umod(b.udiv(x, 4), 8), "ubitfield_extract"),
    "known bits": (lambda b, x, y, z: b.iand(b.ushr(b.iand(x, 0xF0), 4), 0xF), "iand ushr"),
    "minimum": (lambda b, x, y, z: b.bcsel(b.inot(b.ult(x, y)), y, x), "umin"),
    "round trip": (lambda b, x, y, z: b.u2u32(b.i2i64(x)), ""),
    "repack": (lambda b, x, y, z: b.pack_32_4x8(b.unpack_32_4x8(x)), ""),
    "clamp": (lambda b, x, y, z: b.fmin(b.fmax(x, 0.0), 1.0), "fsat"),
    "fusion": (lambda b, x, y, z: b.fsub(z, b.fmul(x, y)), "fneg ffma"),
    "exact sum": (lambda b, x, y, z: b.fadd(b.fmul(x, y), z, flags=["exact"]), "fmul fadd"),
    "plus zero": (lambda b, x, y, z: b.fadd(x, 0.0), ""),
    "signed zero": (lambda b, x, y, z: b.fadd(x, 0.0, flags=["preserve_sz"]), "fadd"),
    "times zero": (lambda b, x, y, z: b.fmul(x, 0.0), ""),
    "times minus zero": (lambda b, x, y, z: b.ffma(x, -0.0, y), ""),
    "step": (lambda b, x, y, z: b.flrp(x, y, b.fsub(1.0, b.slt(z, 0.5))), "flt bcsel"),
    "all in range": (
        lambda b, x, y, z: b.b2i32(b.iand(b.ult(x, z), b.ult(y, z))),
        "umax ult b2i32",
    ),
    "not either": (
        lambda b, x, y, z: b.b2i32(b.inot(b.ior(b.ieq(x, y), b.ilt(y, z)))),
        "ige ine iand b2i32",
    ),
    "there and back": (
        lambda b, x, y, z: b.fsub(b.fmul(b.fadd(b.fmul(x, 0.5), 0.5), 2.0), 1.0),
        "",
    ),
    "one bound": (lambda b, x, y, z: b.fmax(b.fsub(1.0, b.fabs(x)), 0.0), "fabs fsub fsat"),
    "shared product": (
        lambda b, x, y, z: b.fmin(b.fmul(b.fmul(x, y), z), b.fmul(b.fmul(b.input(), y), z)),
        "fmul fmul fmul fmin",
    ),
    "exact products": (
        lambda b, x, y, z: b.fmin(
            *(b.fmul(b.fmul(v, y), z, flags=["exact"]) for v in (x, b.input()))
        ),
        "fmul fmul fmul fmul fmin",
    ),
    "normalised twice": (
        lambda b, x, y, z: normalise(b, *normalise(b, x, y, z))[0],
        "fmul ffma ffma frsq fmul",
    ),
    "kept NaN": (lambda b, x, y, z: b.fmul(x, 0.0, flags=["preserve_nan"]), "fmul"),
}


@pytest.fixture(scope="module")
def library():
    return optimiser(["fuse_ffma32"], ["algebraic"])


@pytest.mark.parametrize(("build", "expected"), EXAMPLES.values(), ids=EXAMPLES)
def test_simplifies(library, build, expected):
    b = Builder()
    b.output(build(b, b.input(), b.input(), b.input()))
    assert opcodes(library.apply(b.text(), verify=True).text) == expected.split()


def test_every_rule_has_a_name():
    assert [rule.label for rule in rule_set("algebraic", "lower").rules if not rule.name] == []


def random_shader(rng):
    """Few inputs and few constants, so that patterns often match."""
    b = Builder()
    values = {kind: [b.input(), b.input()] for kind in "if"}
    values["b"] = [b.ilt(*values["i"])]
    constants = {"i": [0, 1, -1, 2, 8, 255], "f": [0.0, 1.0, -1.0, 2.0, 0.5], "b": [True, False]}
    signatures = {
        "iii": "iadd isub imul iand ior ixor ishl ushr ishr imin imax umin umax udiv umod",
        "ii": "ineg inot iabs",
        "iib": "ieq ine ilt ige ult uge",
        "fff": "fadd fsub fmul fmin fmax slt",
        "ffff": "ffma flrp",
        "ff": "fneg fabs fsat ffloor ffract",
        "ffb": "flt fge feq fneu",
        "bbb": "iand ior ieq",
        "bb": "inot",
        "biii": "bcsel",
        "bfff": "bcsel",
        "bbbb": "bcsel",
        "bf": "b2f32",
        "bi": "b2i32",
    }
    choices = [(name, kinds) for kinds, names in signatures.items() for name in names.split()]
    for name, (*sources, result) in rng.choices(choices, k=60):
        operands = [
            rng.choice(constants[kind] if i and rng.random() < 0.4 else values[kind][-4:])
            for i, kind in enumerate(sources)
        ]
        if sources[0] == "b" and result != "b" and name == "bcsel":
            operands[1:] = [x if hasattr(x, "bits") else b.constant(x) for x in operands[1:]]
        values[result].append(getattr(b, name)(*operands))
        if rng.random() < 0.3:
            b.output(values[result][-1])
    return b.text()


@pytest.mark.parametrize("seed", range(6))
def test_settles_with_any_options(seed):
    """The driver raises if rules loop, and `verify` if a result changes."""
    rng = random.Random(seed)
    with_options = optimiser([name for name in all_options() if rng.random() < 0.5])
    results = [with_options.apply(random_shader(rng), verify=True) for _ in range(8)]
    assert sum(result.fired.total() for result in results) > 50


@pytest.mark.parametrize(
    "rule",
    [
        "fddx(#a) => 0.0",
        "fddx(a) => fddy(a)",
        "fddx(bcsel(c, a, b)) => bcsel(c, fddx(a), fddx(b))",
        "bcsel(ieq(a, b), fddx(a), c) => bcsel(ieq(a, b), fddx(b), c)",
        "fddx(fadd(a, b)) ~> fadd(fddx(a), fddx(b))",
        "fnoise1_2(a) => 0.0",
    ],
)
def test_nothing_false_is_proved_of_opaque_opcodes(rule):
    assert prove(load_text(rule).rules[0], Settings(timeout=1)).status != "proved"
