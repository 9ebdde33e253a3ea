"""`rewrite lint` beside a cold `rewrite check`, on Mesa's main table, in CPU time."""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path


def cpu_seconds(command, table):
    """Workers count too. Both commands have findings on this table, and so exit with 1."""

    def used():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    arguments = [sys.executable, "-m", "rewrite", command, table, "--no-cache"]
    done = subprocess.run(arguments, capture_output=True, text=True)
    if done.returncode != 1 or "Traceback" in done.stderr:
        sys.exit(f"{command} failed:\n{done.stderr}")
    print(f"{command}: {done.stdout.splitlines()[-1]}", flush=True)
    return used() - before


def main():
    table = Path(os.environ["MESA_SRC"], "src/compiler/nir/nir_opt_algebraic.py")
    lint, check = (cpu_seconds(command, table) for command in ("lint", "check"))
    figures = {"ratio": check / lint, "lint_seconds": lint, "check_seconds": check}
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
