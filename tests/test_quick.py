"""`make test-quick` leaves out a test that would start a process, and fails one that starts it all the same."""

import subprocess
import sys

from tests.support.sandbox import REPO

TESTS = """
import ctypes, subprocess, threading, time

def test_pure():
    pass

def test_would_start_one():
    subprocess.run(["touch", "started"])

def test_waits_for_a_thread_that_would():
    threading.Thread(target=test_would_start_one).start()
    for _ in range(60_000):
        time.sleep(0.01)

def test_starts_one_unseen():
    ctypes.CDLL(None).system(b"true")
"""


def test_no_process_starts_unnoticed(box):
    (box.project / "test_some.py").write_text(TESTS)
    variables = box.variables | {"PYTHONPATH": str(REPO), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "tests.support.quick"]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=60)
    assert "2 passed, 2 skipped" in done.stdout
    assert "ERROR test_some.py::test_starts_one_unseen" in done.stdout
    assert not (box.project / "started").exists()
