"""The pool and the cache, with jobs that really crash, hang and allocate."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from rewrite.check import pool
from rewrite.check.cache import Cache
from rewrite.check.dispatch import run_task
from rewrite.check.jobs import Cancelled, Resources
from tests.check.faults import Faulty
from tests.conftest import ROOT

pytestmark = pytest.mark.usefixtures("cache_dir")


def run(items, patience=Faulty.patience, **resources):
    task = Faulty()
    task.patience = patience if threading.active_count() == 1 else max(patience, 2)
    return run_task(task, items, Resources(**{"jobs": 2, **resources}))


def texts(outcomes):
    return [outcome.text for outcome in outcomes]


def workers_of(process):
    return [c for c in process.children() if "resource_tracker" not in " ".join(c.cmdline())]


def cap_memory(monkeypatch, headroom):
    monkeypatch.setattr(pool, "MEMORY_CAP", psutil.Process().memory_info().rss + (headroom << 20))


def test_outcomes_keep_their_order_and_use_every_worker():
    items = [f"job:{i}" for i in range(500)]
    before = workers_of(psutil.Process())
    outcomes = run(items, jobs=3)
    assert texts(outcomes) == items
    assert len({outcome.pid for outcome in outcomes}) == 3
    assert workers_of(psutil.Process()) == before


def test_equal_jobs_run_once():
    totals = set()
    outcomes = run(["a", "b", "a"] * 9, cache=False, progress=lambda _, total: totals.add(total))
    assert texts(outcomes) == ["a", "b", "a"] * 9
    assert totals == {2}


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("segfault", "crash: the solver crashed (Segmentation fault"),
        ("killed", "crash: the solver crashed (Killed"),
        ("raise", "crash: the prover failed: ValueError('a bug')"),
        ("spin", "hang: "),
        ("deadlock", "stall: "),
        ("allocate", "memory: "),
    ],
)
def test_a_fault_costs_one_job(fault, expected, monkeypatch):
    cap_memory(monkeypatch, 60)
    healthy = [f"job:{i}" for i in range(100)]
    found = texts(run([*healthy[:3], fault, *healthy[3:]]))
    assert found.pop(3).startswith(expected)
    assert found == healthy


def test_a_long_job_that_ticks_has_not_hung():
    assert texts(run(["slow"])) == ["slow"]


def test_memory_left_by_earlier_jobs_costs_nothing(monkeypatch):
    cap_memory(monkeypatch, 150)
    items = [f"leak:{i}" for i in range(4)]
    assert texts(run(items, patience=10, jobs=1)) == items


def test_a_hang_is_remembered_and_a_crash_is_not():
    faults = ["spin", "deadlock", "killed", "raise"]
    run(faults)
    assert [fault for fault in faults if Cache("faulty").get(fault)] == ["spin"]


def test_a_solver_cannot_write_into_the_report(capfd):
    run(["noisy"])
    assert capfd.readouterr().out == ""


def test_it_runs_from_a_thread():
    with ThreadPoolExecutor(1) as thread:
        found = texts(thread.submit(run, ["a", "killed", "b"], jobs=1).result())
    assert (found[0], found[1][:5], found[2]) == ("a", "crash", "b")


def test_cancelling_ends_the_workers():
    before = workers_of(psutil.Process())
    deadline = time.monotonic() + 0.2
    with pytest.raises(Cancelled):
        run(["deadlock"], patience=600, cancelled=lambda: time.monotonic() > deadline)
    assert workers_of(psutil.Process()) == before


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere an orphan finishes its job")
@pytest.mark.parametrize(
    ("send", "number"),
    [(os.killpg, signal.SIGINT), (os.kill, signal.SIGINT), (os.kill, signal.SIGKILL)],
)
def test_stopping_the_parent_leaves_no_workers_and_keeps_results(send, number):
    command = [sys.executable, "-m", "tests.check.faults", "a", "b", "deadlock", "spin"]
    with subprocess.Popen(
        command,
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as parent:
        try:
            assert [parent.stdout.readline() for _ in "ab"] == [b"1\n", b"2\n"]
            assert len(workers_of(psutil.Process(parent.pid))) == 2
            send(parent.pid, number)
            # The workers share this pipe, so it closes only when the last of them is gone.
            _, errors = parent.communicate(timeout=20)
        finally:
            parent.kill()
    assert errors.count(b"Traceback") <= 1  # the parent's own, which the command line catches
    assert [Cache("faulty").get(key)["text"] for key in "ab"] == ["a", "b"]


def test_the_cache_answers_without_a_worker():
    first = run(["a", "b"])
    assert run(["b", "a"]) == first[::-1]
    assert run(["a"], cache=False) != first[:1]


@pytest.mark.parametrize(
    "damage",
    [
        lambda own, other: b"",
        lambda own, other: own[:-5],
        lambda own, other: b"\xff\x00" * 40,
        lambda own, other: own.replace(b'"text": "', b'"text": "edited '),
        lambda own, other: other,
    ],
)
def test_a_damaged_entry_is_replaced(cache_dir, damage):
    run(["a", "b"])
    one, two = (path for path in cache_dir.rglob("*") if path.is_file())
    first, second = one.read_bytes(), two.read_bytes()
    one.write_bytes(damage(first, second))
    two.write_bytes(damage(second, first))
    again = run(["a", "b"])
    assert texts(again) == ["a", "b"]
    assert run(["a", "b"]) == again


def test_a_cache_that_cannot_be_written_is_only_slower(cache_dir):
    cache_dir.write_text("a file where the folder should be")
    assert texts(run(["a"])) == ["a"]


def test_two_runs_share_a_cache():
    items = [f"job:{i}" for i in range(300)]
    command = [sys.executable, "-m", "tests.check.faults", *items]
    runs = [subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert texts(run(items)) == items
    assert [process.wait() for process in runs] == [0, 0]
    assert texts(run(items)) == items


def test_old_entries_are_swept_and_other_files_are_not(cache_dir):
    cache = Cache("faulty")
    cache.put("old", {"text": "old"})
    (entry,) = (path for path in cache_dir.rglob("*") if path.is_file())
    stranger = entry.with_name("notes.txt")
    stranger.write_text("")
    for path in (entry, stranger):
        os.utime(path, (0, 0))
    keys = map(str, range(10**6))
    sweeping = next(k for k in keys if cache._path(k).endswith("00") and _beside(cache, k, entry))
    cache.put(sweeping, {"text": "new"})
    assert (cache.get("old"), cache.get(sweeping)) == (None, {"text": "new"})
    assert stranger.exists()


def _beside(cache, key, entry):
    return os.path.dirname(cache._path(key)) == str(entry.parent)
