import socket
import subprocess
import sys
import time
from urllib.parse import urlsplit

import pytest

FAILING = """
import pytest

@pytest.mark.kafka(topics=["orders"])
def test_blocked(kafka):
    kafka.hang_transaction("orders:0")
    assert False

def test_unfired(kafka):
    kafka.fault_add("lost-commit", api="EndTxn", disconnect=True)

@pytest.mark.kafka(settings={"num.partition": 2})
def test_misspelt(kafka):
    pass

def test_passing(kafka):
    pass
"""


@pytest.mark.parametrize("workers", ["0", "2"])
def test_failures_are_explained_with_and_without_xdist(pytester, workers):
    pytester.makepyfile(FAILING)
    result = pytester.runpytest_subprocess("-n", workers, "--strict-markers")
    result.assert_outcomes(passed=1, failed=2, errors=1)
    result.stdout.fnmatch_lines(
        [
            "*fencepost: explanation*",
            "orders*",
            "*fencepost: last events*",
            "??:??:??.???  *orders*",
        ]
    )
    result.stdout.fnmatch_lines(["fault 'lost-commit' never fired: *EndTxn*"])
    result.stdout.fnmatch_lines(["the cluster did not start: *num.partitions*"])


@pytest.mark.kafka(brokers=2, topics=["outer"], settings={"num.partitions": 4})
class TestMarkers:
    @pytest.mark.kafka(topics={"inner": 2}, settings={"auto.create.topics.enable": False})
    def test_the_nearest_marker_wins(self, kafka):
        state = kafka.state()
        assert len(state["nodes"]) == 2
        assert [each["partition"] for each in state["partitions"]] == ["inner:0", "inner:1"]


def test_the_cluster_ends_when_the_run_is_killed(pytester):
    pytester.makepyfile("""
        import signal

        def test_forever(kafka):
            print(f"\\n{kafka.control_url}", flush=True)
            signal.pause()
    """)
    with subprocess.Popen([sys.executable, "-m", "pytest", "-s"], stdout=subprocess.PIPE) as run:
        try:
            control = next(line for line in run.stdout if line.startswith(b"http")).decode().strip()
            address = ("127.0.0.1", urlsplit(control).port)
            socket.create_connection(address).close()
        finally:
            run.kill()
    deadline = time.monotonic() + 60
    with pytest.raises(ConnectionError):
        while time.monotonic() < deadline:
            socket.create_connection(address).close()
            time.sleep(0.01)
