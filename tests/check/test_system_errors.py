"""The operating system fails, or the user interrupts: a message and a status, and no traceback."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from rewrite import InputError, load

GOOD = "iadd(a, 0) => a\n"
LONG = "x" * 300


def run(*arguments, **keywords):
    keywords = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **keywords}
    return subprocess.run([sys.executable, "-m", "rewrite", *arguments], text=True, **keywords)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("command", ["--version", "ops", "check a.rw"])
def test_standard_output_on_a_full_disk(write, command):
    write("a.rw", GOOD)
    with open("/dev/full", "w") as full:
        done = run(*command.split(), stdout=full)
        assert done.stderr == "error: cannot write the output: No space left on device\n"
        assert done.returncode == run(*command.split(), stdout=full, stderr=full).returncode == 2


def test_a_closed_pipe_is_neither_an_error_nor_a_finding():
    reading, writing = os.pipe()
    os.close(reading)
    done = run("ops", stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, "")


def test_a_closed_standard_error(write):
    done = run("check", write("a.rw", GOOD), preexec_fn=lambda: os.close(2))
    assert (done.returncode, done.stdout) == (0, "1 rule: 1 proved\n")


def test_a_character_that_the_terminal_lacks(write):
    environment = {**os.environ, "PYTHONIOENCODING": "latin-1"}
    done = run("fmt", write("\u03c0.rw", "iadd(a,0)=>a"), env=environment)
    assert (done.returncode, done.stdout) == (0, "reformatted \\u03c0.rw\n")


def test_a_disk_that_fills_up_midway_loses_nothing(write):
    old = {write("out.py", "old"): "old", write("out.d", "old"): "old", write("a.rw", GOOD): GOOD}
    done = run(
        *("gen", "a.rw", "--target=python", "--no-check", "-o", "out.py", "--depfile", "out.d"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert (done.returncode, done.stderr) == (2, "error: cannot write out.py: File too large\n")
    assert {name: Path(name).read_text() for name in os.listdir()} == old


@pytest.mark.parametrize(("name", "cause"), [(LONG, "too long"), ("loop", "symbolic links")])
@pytest.mark.parametrize(
    "command",
    [
        *("check {}", "lint {}", "fmt {}", "gen {} --target=python", "import {}/t.py -o out"),
        *("check a.rw -o {}", "check a.rw --baseline {} --update-baseline", "import t.py -o {}"),
        *("gen a.rw --target=python -o {}/m.py", "gen a.rw --target=python -o m --depfile {}"),
        *("apply {} s.nir", "apply a.rw {}", "apply a.rw s.nir -o {}", "apply a.rw {}.rw s.nir"),
    ],
)
def test_a_name_that_no_file_can_have(cli, write, command, name, cause):
    write("a.rw", GOOD)
    write("t.py", "import nir_algebraic as n\nn.AlgebraicPass('p', [(('iadd', 'a', 0), 'a')])")
    write("s.nir", "32 %1 = iadd %0, %0")
    os.symlink("loop", "loop")
    os.symlink("loop.rw", "loop.rw")
    result = cli(*command.format(name).split())
    assert (result.exit_code, cause in result.stderr) == (2, True)


@pytest.mark.parametrize("mode", [0o000, 0o444, 0o111])
def test_an_unreadable_folder_is_not_skipped(write, tmp_path, mode):
    write("rules/a.rw", GOOD)
    write("rules/locked/b.rw", GOOD)
    load("rules")  # while the package's own files can be read
    tmp_path.chmod(0o755)
    os.chmod("rules/locked", mode)
    user = os.geteuid()
    try:
        os.seteuid(user or 65534)  # Nothing is locked to root.
        with pytest.raises(InputError, match=r"cannot read rules/locked.*: Permission denied"):
            load("rules")
    finally:
        os.seteuid(user)
        os.chmod("rules/locked", 0o700)


CTRL_C = "signal.raise_signal(signal.SIGINT)"


@pytest.mark.parametrize(
    ("module", "code"),
    [
        ("click", CTRL_C),
        ("click", f"try: {CTRL_C}\nexcept BaseException: raise ImportError from None"),
        ("lark", CTRL_C),
        ("lark", f"class Dying:\n def __del__(self): {CTRL_C}\nDying()"),
    ],
)
def test_ctrl_c_during_start_up(write, tmp_path, module, code):
    """A stand-in for a library sends the signal, so that it comes in the midst of the imports."""
    write(f"first/{module}.py", f"import signal\n{code}")
    path = os.pathsep.join([str(tmp_path / "first"), os.environ.get("PYTHONPATH", "")])
    done = run(
        "ops",
        env={**os.environ, "PYTHONPATH": path},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (done.returncode, done.stderr) == (130, "interrupted\n")
