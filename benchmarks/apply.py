"""Time and memory of `apply`, up to ten times the corpus's largest shader, and on a deep chain.

"ratio" is the cost of one instruction at the smallest size over its cost at the largest,
for the worst of the series: 1 is linear, and quadratic would be 0.1.
"""

import argparse
import gc
import json
import os
import re
import time
import tracemalloc
from pathlib import Path

from rewrite.apply import Optimiser
from rewrite.dialects.nir.engine.builder import Builder

FACTORS = (1, 3, 10)


def repeated(text: str, times: int) -> str:
    """One function that runs a shader's body several times, with values and blocks of its own."""
    head, opening, rest = text.partition("impl main {\n")
    declarations, body = re.split(r"(?m)^(?=\s*block b0:)", rest, maxsplit=1)
    body = body[: body.rindex("    block b")]
    values = max(map(int, re.findall(r"%(\d+)", body))) + 1
    blocks = max(map(int, re.findall(r"\bb(\d+)\b", body)))
    copies = []
    for copy in range(times):
        part = re.sub(r"%(\d+)", lambda m, n=copy: f"%{int(m[1]) + n * values}", body)
        part = re.sub(r"\bb(\d+)\b", lambda m, n=copy: f"b{int(m[1]) + n * blocks}", part)
        # Other inputs for each copy, or value numbering would merge much of the work away.
        part = re.sub(r"(@load_\w+_id)\b", rf"\1 (copy={copy})", part)
        copies.append(part.replace("// preds:", f"// preds: b{copy * blocks - 1}", bool(copy)))
    return f"{head}{opening}{declarations}{''.join(copies)}    block b{times * blocks}:\n}}\n"


def chain(length: int) -> str:
    """Each instruction reads the one before. Rules fire all along it, and ask for facts."""
    b = Builder()
    x, y = b.input(), b.input()
    value = x
    for _ in range(length // 5):
        value = b.fabs(b.fmax(b.fadd(b.fmul(b.fneg(value), x), y), 0.0))
    b.output(value)
    return b.text()


def measure(optimiser: Optimiser, text: str, verify: bool) -> tuple[float, float, int]:
    """CPU seconds, peak memory in MB, and the number of rewrites."""
    start = time.process_time()
    rewrites = optimiser.apply(text, verify=verify).fired.total()
    seconds = time.process_time() - start
    gc.collect()
    tracemalloc.start()  # It slows the run down, so it gets one of its own.
    optimiser.apply(text, verify=verify)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    gc.collect()
    return seconds, peak / 2**20, rewrites


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=os.environ.get("CORPUS"))
    parser.add_argument("--rules", default="builtin:algebraic")
    parser.add_argument("--verify", action="store_true")
    arguments = parser.parse_args()
    if not arguments.corpus:
        parser.error("set CORPUS")
    largest = max((arguments.corpus / "nir").glob("*.nir"), key=lambda path: path.stat().st_size)
    series = {
        largest.stem: lambda factor: repeated(largest.read_text(), factor),
        "chain": lambda factor: chain(10_000 * factor),
    }
    growth = {}
    print(f"{'shader':<24}{'values':>9}{'rewrites':>10}{'CPU s':>8}{'us each':>9}{'MB':>7}")
    optimiser = Optimiser(arguments.rules, options=["fuse_ffma32"], check=False)
    for name, make in series.items():
        costs = []
        optimiser.apply(make(1), verify=arguments.verify)  # Loads what is loaded on first use.
        for factor in FACTORS:
            text = make(factor)
            size = len(re.findall(r"%\d+ = ", text))
            seconds, megabytes, rewrites = measure(optimiser, text, arguments.verify)
            costs.append((seconds / size, megabytes / size))
            print(
                f"{name:<24}{size:>9}{rewrites:>10}{seconds:>8.2f}"
                f"{seconds / size * 1e6:>9.1f}{megabytes:>7.0f}"
            )
        for what, small, large in zip(("time", "memory"), costs[0], costs[-1], strict=True):
            growth[f"{name} {what}"] = round(small / large, 2)
    print(json.dumps({"ratio": min(growth.values()), **growth}))


if __name__ == "__main__":
    main()
