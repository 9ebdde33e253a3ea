"""Random rules that the prover accepts, and random shaders in which they fire one after another.

Random terms that agree on a few plain numbers are paired, and each pair is tried under a few
guards. A term is a string, or a tuple of an opcode and its operands.
"""

from collections import defaultdict
from itertools import product

from mesa_build import assembler as asm
from rewrite import sources
from rewrite.core.table import named
from rewrite.errors import InputError
from rewrite.lang.literals import encode
from rewrite.prove.prover import prove
from rewrite.prove.verdict import Settings
from tests.chains import outcomes
from tests.chains.outcomes import SIGN, Shader, Step

# What each opcode reads, by what it gives: f for a float, b for a boolean, i for plain bits.
_OPCODES = {
    "f": {
        **dict.fromkeys(["fneg", "fabs", "fsat"], "f"),
        **dict.fromkeys(["fadd", "fsub", "fmul", "fmin", "fmax"], "ff"),
        **{"ffma": "fff", "b2f32": "b", "bcsel": "bff", "iand": "fi", "ixor": "fi"},
    },
    "b": {**dict.fromkeys(["flt", "fge", "feq", "fneu"], "ff"), "inot": "b", "ior": "bb"},
}
_LEAVES = {
    "f": ["a", "a", "a", "b", "b", "0.0", "-0.0", "1.0", "-1.0", "2.0"],
    "b": ["c"],
    "i": ["0x80000000", "0x7fffffff"],
}
_VARIABLES = "abc"
_DECLARATIONS = """
import "predicates.rw"
use is_only_used_as_float(r: float) = flush(r)
use is_only_used_as_float_nsz(r: float) = fadd(r, 0.0)
"""
_GUARDS = [
    *("nsz", "nnan", "ninf", "nsz and nnan", "nnan and ninf", "nsz and nnan and ninf"),
    *("contract", "inexact", "is_a_number(a)", "is_finite(a)", "nsz and is_not_negative(a)"),
    *("is_only_used_as_float(r)", "is_only_used_as_float_nsz(r)"),
]
_PLAIN = [encode(number, 32) for number in (-1.5, 0.25, 3.0)]
INPUTS = [
    *(encode(number, 32) for number in (0.0, -0.0, 0.0, -0.0, 1.0, -1.0, 2.0, -0.5, 0.1, 3e38)),
    *(0x7F800000, 0xFF800000, 0x7FC00000, 0xFFC00123, 0xFF7FFFFF, 0x00000003, 0x80000003),
]


def proved_rules(rng, mode, count):
    """Pairs of terms, and their rule file. Rule n is in the pass `chain{n}`."""
    groups = defaultdict(list)
    for term in dict.fromkeys(_term(rng, rng.choice("ffb"), 2) for _ in range(1500)):
        groups[_fingerprint(term)].append(term)
    groups = [group for group in groups.values() if len(group) > 1]
    alike = {term: group for group in groups for term in group}
    pairs, lines = [], []
    while len(pairs) < count:
        # Half of the patterns are parts of what earlier rules build.
        built = [part for _, new in pairs for part in _calls(new) if part in alike]
        old = rng.choice(built if built and rng.random() < 0.5 else rng.choice(groups))
        new = rng.choice(alike[old])
        if not _ends(old, new) or not _names(new) <= _names(old) or (old, new) in pairs:
            continue
        if not all(map(_names, _calls(old))):  # `apply` folds constants before a rule sees them.
            continue
        rule = f"{_text(old)} as r => {_text(new)}"
        guarded = (f"{rule} if {guard}" for guard in rng.sample(_GUARDS, 4))
        if line := next((line for line in (rule, *guarded) if _is_proved(line, mode)), None):
            lines.append(f"pass chain{len(pairs)}\n{line}")
            pairs.append((old, new))
    return pairs, "\n".join([_DECLARATIONS, f"modes {mode}", *lines])


def _term(rng, kind, depth):
    if kind == "i" or not depth or rng.random() < 0.2:
        return rng.choice(_LEAVES[kind])
    opcode, reads = rng.choice(list(_OPCODES[kind].items()))
    return opcode, *(_term(rng, read, depth - 1) for read in reads)


def _fingerprint(term):
    steps = [Step("input", 32, value=0), Step("input", 32, value=1), Step("input", 1, value=2)]
    root = _add(steps, term, dict(zip(_VARIABLES, range(3), strict=True)), lambda: asm.STRICT)
    points = product(_PLAIN, _PLAIN[1:], (0, 1))
    values = (outcomes.allowed(Shader(steps, [root], "ieee"), point)[0] for point in points)
    return steps[root].bits, *(0 if value == {SIGN} else min(value) for value in values)


def _ends(old, new):
    """Each firing leaves fewer instructions with the pattern's opcode."""
    return isinstance(old, tuple) and all(call[0] != old[0] for call in _calls(new))


def _calls(term):
    return [] if isinstance(term, str) else [term, *(c for arg in term[1:] for c in _calls(arg))]


def _names(term):
    return {term} & {*_VARIABLES} if isinstance(term, str) else set().union(*map(_names, term[1:]))


def _text(term):
    if isinstance(term, str):
        return term if term == "c" else f"{term}@32"
    return f"{term[0]}({', '.join(map(_text, term[1:]))})"


def _is_proved(line, mode):
    try:
        (rule,) = sources.load_text(f"{_DECLARATIONS}modes {mode}\n{line}").rules
    except InputError:  # The guard names something that the pattern lacks.
        return False
    settings = Settings(timeout=0.5, explain=False, llvm=False)
    return prove(rule, settings).status == "proved"


def random_shader(rng, patterns, mode):
    """A few of the patterns, feeding each other. Half of the shaders have one set of flags."""
    steps = [Step("input", 32, value=number) for number in range(3)]
    steps.append(Step("ult", 1, (0, 2)))
    usual = _flags(rng)
    flags = rng.choice([lambda: usual, lambda: _flags(rng)])
    outputs = []
    for _ in range(4):
        floats = [n for n, step in enumerate(steps) if step.bits == 32 and step.opcode != "const"]
        tests = [n for n, step in enumerate(steps) if step.bits == 1]
        bound = {name: rng.choice(floats[: rng.choice([3, None])]) for name in "ab"}
        bound["c"] = rng.choice(tests)
        root = _add(steps, rng.choice(patterns), bound, flags)
        if steps[root].bits == 32 and rng.random() < 0.4:  # A reader, for the rules with a `use`.
            reader = rng.choice(["fadd", "fmul", "fmax", "ixor"])
            root = _add(steps, (reader, "a", "b"), {"a": root, "b": bound["b"]}, flags)
        outputs.append(root)
    return Shader(steps, outputs, mode)


def _flags(rng):
    flags = (asm.PRESERVE_SZ, asm.PRESERVE_INF, asm.PRESERVE_NAN, asm.EXACT)
    return sum(flag for flag in flags if rng.random() < 0.5)


def _add(steps, term, bound, flags):
    if term in bound:
        return bound[term]
    if isinstance(term, str):
        value = int(term, 16) if "x" in term else encode(float(term), 32)
        steps.append(Step("const", 32, value=value))
    else:
        opcode, *args = term
        operands = tuple(_add(steps, arg, bound, flags) for arg in args)
        bits = named(opcode).result.bits or steps[operands[-1]].bits
        steps.append(Step(opcode, bits, operands, flags() & outcomes.carried(opcode)))
    return len(steps) - 1
