"""Runs the examples of a Markdown page, in order, in one scratch folder.

The words after a fence say what a block is. Other blocks are not run.

- ```` ```rw file=NAME ```` (any language) is written to the file NAME.
- ```` ```console ```` holds `$ command` lines, each followed by all that it prints. `...` stands
  for any text, or on a line of its own for any lines. Every command must succeed; with
  `status=N` the last one must exit with N. With `skip` the block is not run.
- ```` ```python run ```` is run as a program, which must succeed.
"""

import os
import re
import shlex
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

from click.testing import CliRunner

from rewrite.cli.main import main

_BLOCK = re.compile(r"^```(\w+)([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def run_examples(page: Path, folder: Path) -> int:
    """Fails on the first example that is not true. Returns the number of commands and programs."""
    count = 0
    with chdir(folder):
        for language, words, body in _BLOCK.findall(page.read_text(encoding="utf-8")):
            options = dict(word.partition("=")[::2] for word in words.split())
            if "file" in options:
                Path(options["file"]).parent.mkdir(parents=True, exist_ok=True)
                Path(options["file"]).write_text(body, encoding="utf-8")
            elif language == "console" and "skip" not in options:
                count += _run_session(body, int(options.get("status", 0)))
            elif language == "python" and "run" in options:
                subprocess.run([sys.executable, "-c", body], check=True)
                count += 1
    return count


def _run_session(body, last_status):
    before, *steps = re.split(r"^\$ ", body, flags=re.MULTILINE)
    assert not before, f"a console block must start with a command:\n{body}"
    for number, step in enumerate(steps, 1):
        command, _, expected = step.partition("\n")
        status, output = _run(command)
        wanted = last_status if number == len(steps) else 0
        assert status == wanted, f"$ {command}\nexited with {status}:\n{output}"
        assert _matches(expected, output), f"$ {command}\nprinted:\n{output}\nnot:\n{expected}"
    return len(steps)


def _run(command):
    unquoted = re.sub(r"'[^']*'", "", command)
    if command.startswith("rewrite ") and not re.search(r"[|&;<>*$]", unquoted):
        # In this process, which saves loading the solver for each command.
        arguments = shlex.split(command, comments=True)[1:]
        result = CliRunner().invoke(main, arguments, prog_name="rewrite", catch_exceptions=False)
        return result.exit_code, result.output
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        command,
        shell=True,
        env={**os.environ, "PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    return done.returncode, done.stdout


def _matches(expected, output):
    pattern = "".join(
        r"(?:.*\n)*"
        if line.strip() == "..."
        else ".*".join(map(re.escape, line.split("..."))) + "\n"
        for line in _lines(expected)
    )
    return re.fullmatch(pattern, "".join(f"{line}\n" for line in _lines(output)))


def _lines(text):
    return [line.rstrip() for line in text.rstrip().splitlines()]
