"""The pytest plug-in behind `make test-quick`, which runs the tests that start no process.

Nothing is marked, so nothing can go stale: a test is left out at the moment when it would start one.
"""

import os
import resource
import signal
import sys
import threading

import pytest

_STARTS_A_PROCESS = frozenset({"subprocess.Popen", "os.fork", "os.forkpty", "os.posix_spawn", "os.system"})
_LEFT_OUT = "needs a process"
_running = []  # the test in hand, if there is one


def _refuse_processes(event, _arguments):
    if event in _STARTS_A_PROCESS and _running:
        _running[0].add_marker("needs_a_process")  # This holds even if the skip is swallowed.
        if threading.current_thread() is not threading.main_thread():
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR2)
        pytest.skip(_LEFT_OUT)


def _trace_of_children():
    """This changes once a child has been started, by whatever means."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
    return "one has yet to be waited for"


def pytest_configure(config):
    config.addinivalue_line("markers", "needs_a_process: set on a test when it is left out")
    signal.signal(signal.SIGUSR2, signal.SIG_IGN)
    sys.addaudithook(_refuse_processes)


def pytest_collection_modifyitems(items):
    """Playwright cannot be stopped halfway through its start."""
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.skip(_LEFT_OUT))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    _running[:] = [item]
    try:
        return (yield)
    finally:
        _running.clear()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """A test would otherwise wait in vain for a thread that was stopped."""
    signal.signal(signal.SIGUSR2, lambda *_: pytest.skip(_LEFT_OUT))
    try:
        return (yield)
    finally:
        signal.signal(signal.SIGUSR2, signal.SIG_IGN)


@pytest.fixture(autouse=True)
def _no_process_slips_through():
    before = _trace_of_children()
    yield
    assert _trace_of_children() == before, "This test started a process in a way that the audit hook does not see."


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.when != "teardown" and item.get_closest_marker("needs_a_process"):
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, _LEFT_OUT)
    return report
