"""Mesa's approximate lowerings against Vulkan's limits. Arguments name the functions, as `fasin`.

Each is measured twice: with every step correctly rounded, and with each as far off as Vulkan lets
it be. An input at which a limit is exceeded is replayed through Mesa's constant folder.
"""

import json
import math
import os
import sys
import time
from collections import Counter
from pathlib import Path

from benchmarks.error_lowerings import from_spirv, from_tables
from benchmarks.error_replay import times_the_limit
from mesa_build import build
from mesa_build.harness import Harness
from rewrite.accuracy.search import Effort
from rewrite.prove.bounds import claims
from rewrite.prove.measure import compared, least_bound
from rewrite.prove.verdict import Settings
from rewrite.sources import load_text

EFFORT = Effort(seconds=1.0)
_CORRECTLY_ROUNDED = [
    f"limit {pattern} within 0.5 ulp"
    for pattern in (
        "fdiv(a, b)",
        *map("f{}(a)".format, ("rcp", "rsq", "sqrt", "exp2", "log2", "sin", "cos")),
    )
]


def sizes_of_inputs(function, bits, is_correctly_rounded):
    """The least and the greatest magnitude, unless every input counts."""
    least_normal = 2.0 ** (-14 if bits == 16 else -126)
    match function:
        case "fatan" | "fatan2" if not is_correctly_rounded:
            return least_normal, 1 / least_normal  # Elsewhere a reciprocal may be anything.
        case "fsinh" | "fcosh":  # Further out, Vulkan's own formula overflows too early.
            return 0.0, 8.0 if bits == 16 else 64.0
    return None


# Our table has no limit for these, so their error is given, for operands in a range.
_UNLIMITED = {
    **dict.fromkeys(("ffma", "flrp"), (0.5, 1.0, "ulp")),
    **dict.fromkeys(("fmod", "frem"), (1.0, 100.0, "abs")),
}


def claim_of(lowering, is_correctly_rounded):
    bits, lines, guard = lowering.result.bits, ["modes ieee"], ""
    sizes = sizes_of_inputs(lowering.function, bits, is_correctly_rounded)
    if ends := sizes or _UNLIMITED.get(lowering.function):
        x = "fabs(a)" if sizes else "a"
        lines.append(f"fact counts(a: float) = fge({x}, {ends[0]}) and fge({ends[1]}, {x})")
        guard = " if " + " and ".join(f"counts({arg.text()})" for arg in lowering.pattern.args)
    lines += _CORRECTLY_ROUNDED * is_correctly_rounded
    pattern = lowering.pattern.text().replace("(", f"@{bits}(", 1)
    rule = load_text("\n".join([*lines, f"{pattern} ~> {lowering.result.text()}{guard}"])).rules[0]
    claim = next(claims(rule, Settings(), lambda: None))
    assert not any(claim.instance.mode)
    return claim


def outcome(harness, lowering, is_correctly_rounded):
    """Its standing, and the cell of the table."""
    claim = claim_of(lowering, is_correctly_rounded)
    if lowering.function in _UNLIMITED:
        error = least_bound([claim], _UNLIMITED[lowering.function][2], EFFORT)[0]
        return "no limit", f"{error.found:.4g} seen, {error.proved} {error.unit} proved"
    found = compared([claim], EFFORT)
    if found.standing != "exceeds":
        return found.standing, f"{found.standing}, {found.times:.3f}"
    inputs = [int(each.hex, 16) for each in found.inputs]
    replayed = times_the_limit(harness, lowering, inputs, is_correctly_rounded)
    standing = "exceeds" if replayed > 1 else "NOT CONFIRMED"
    times = "without bound" if found.times == math.inf else f"{found.times:.5g}"
    at = ", ".join(each.text for each in found.inputs)
    return standing, f"{standing}, {times} at {at} (replayed: {replayed:.5g})"


def main():
    src = Path(os.environ["MESA_SRC"])
    harness, counts = Harness(build.release(src)), Counter()
    print("| Function | From | Bits | Steps correctly rounded | Steps at Vulkan's limits |")
    for lowering in (*from_spirv(harness), *from_tables(src)):
        if sys.argv[1:] and lowering.function not in sys.argv:
            continue
        standings, cells = zip(*(outcome(harness, lowering, x) for x in (True, False)), strict=True)
        counts[" / ".join(standings)] += 1
        row = lowering.function, lowering.origin, str(lowering.result.bits), *cells
        print(f"| {' | '.join(row)} |", flush=True)
    print(json.dumps({**counts, "seconds": round(time.process_time())}))
    return any("NOT CONFIRMED" in key for key in counts)


if __name__ == "__main__":
    sys.exit(main())
