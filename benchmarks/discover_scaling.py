"""The CPU time and memory of `rewrite discover` on CORPUS/nir-late, and on ten times as much.

The rules are Mesa's table as RADV runs it, and there is no cache. Each further copy of a shader has
other float constants, so that its expressions are new ones.
"""

import argparse
import json
import os
import re
import resource
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

# Floats of an ordinary size, with some low bit set: not 1.0, 0.5 and the like.
_FLOAT = re.compile(r"(load_const \(0x[34bc][0-9a-f]{3})(?!0000)([0-9a-f]{4})")


def variant(text, number):
    changed = _FLOAT.sub(lambda found: f"{found[1]}{int(found[2], 16) ^ number:04x}", text)
    return changed + "\n" * number


def run(paths, copies, table, jobs):
    """CPU seconds, and the most megabytes that all its processes held at once."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        for path in paths:
            for number in range(copies):
                (folder / f"{path.stem}-{number}.nir").write_text(variant(path.read_text(), number))
        command = [sys.executable, "-m", "rewrite", "discover", folder, "--rules", table]
        command += [
            "--driver",
            "radv",
            "--mesa",
            "26.1",
            "-j",
            str(jobs),
            "-o",
            folder / "found.rw",
        ]
        start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        child = subprocess.Popen(command, env=os.environ | {"REWRITE_CACHE_DIR": f"{name}/cache"})
        peak = 0
        while child.poll() is None:
            with suppress(psutil.Error):
                family = [top := psutil.Process(child.pid), *top.children()]
                peak = max(peak, sum(each.memory_full_info().pss for each in family))
            time.sleep(0.5)
        if child.returncode:
            sys.exit(child.returncode)
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start
    print(f"{len(paths) * copies} dumps: {seconds:.0f} CPU seconds, {peak >> 20} MB", flush=True)
    return {"dumps": len(paths) * copies, "cpu_seconds": round(seconds), "megabytes": peak >> 20}


def measure(corpus, mesa_src, jobs, copies=(1, 10)):
    paths = sorted((corpus / "nir-late").glob("*.nir"))
    table = mesa_src / "src/compiler/nir/nir_opt_algebraic.py"
    return {"scaling": [run(paths, count, table, jobs) for count in copies if paths]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=os.environ.get("CORPUS"))
    parser.add_argument("--mesa-src", type=Path, default=os.environ.get("MESA_SRC"))
    parser.add_argument("--copies", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--jobs", type=int, default=0)
    arguments = parser.parse_args()
    if not arguments.corpus or not arguments.mesa_src:
        parser.error("set CORPUS and MESA_SRC")
    print(
        json.dumps(measure(arguments.corpus, arguments.mesa_src, arguments.jobs, arguments.copies))
    )


if __name__ == "__main__":
    main()
