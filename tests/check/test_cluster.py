"""`--scheduler`, on a real cluster on the loopback interface."""

import json
import socket
import subprocess
import sys
import time

import psutil
import pytest

from tests.check.test_command import CLAMPED, GOOD, HARD, WRONG

pytest.importorskip("distributed")

# In a process of its own, so that Dask's threads stay out of the other tests.
CLUSTER = """
import sys
from distributed import LocalCluster
with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None,
                  scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
                  local_directory=sys.argv[1]) as cluster:
    print(cluster.scheduler_address, flush=True)
    sys.stdin.read()
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    command = [sys.executable, "-c", CLUSTER, str(tmp_path_factory.mktemp("dask"))]
    with psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().strip(), process


def start(address, *arguments):
    command = [sys.executable, "-m", "rewrite", "check", "--scheduler", address, "--format=json"]
    return psutil.Popen([*command, *arguments], stdout=subprocess.PIPE, text=True)


def finish(process):
    try:
        return process.communicate(timeout=60)
    finally:
        if process.poll() is None:
            process.kill()


def solvers(process):
    """The children of Dask's workers."""
    return [solver for worker in process.children() for solver in worker.children()]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.usefixtures("cache_dir")
def test_a_cluster_gives_the_same_verdicts(cli, write, cluster):
    arguments = (write("a.rw", GOOD + WRONG + CLAMPED), "--no-repairs")
    remote, _ = finish(start(cluster[0], *arguments))
    assert remote == cli("check", *arguments, "--no-cache", "--format=json").stdout


@pytest.mark.usefixtures("cache_dir")
def test_a_killed_solver_costs_one_unknown(write, cluster):
    address, process = cluster
    client = start(address, write("a.rw", HARD), "--timeout=600")
    wait_until(lambda: solvers(process))
    time.sleep(0.3)
    solvers(process)[0].kill()
    (entry,) = json.loads(finish(client)[0])["rules"]
    assert (entry["verdict"], entry["reason"]) == ("unknown", "the solver crashed (Killed)")


@pytest.mark.usefixtures("cache_dir")
def test_solvers_stop_when_the_client_goes(write, cluster):
    address, process = cluster
    client = start(address, write("a.rw", HARD), "--timeout=600")
    wait_until(lambda: solvers(process))
    client.kill()
    finish(client)
    wait_until(lambda: not solvers(process))


def test_a_missing_scheduler_is_bad_input(write):
    impatient = (
        "from rewrite.check import cluster; cluster._CONNECT_SECONDS = 0.2;"
        "from rewrite.cli.main import main; main()"
    )
    command = [sys.executable, "-c", impatient, "check", write("a.rw", GOOD), "--no-cache"]
    with socket.socket() as ours:  # bound, so that nobody else answers there, and not listening
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        done = subprocess.run([*command, "--scheduler", address], capture_output=True, text=True)
    assert (done.returncode, "cannot reach a Dask scheduler" in done.stderr) == (2, True)
