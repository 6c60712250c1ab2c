"""Every test gets a throw-away home and an environment that names nothing of this machine's."""

import os
import shutil
import signal
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.forking import ForkServer
from tests.support.sandbox import Sandbox
from tests.support.tmux import Tmux

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("EXAMPLES", 100)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
_NO_SKIPS = bool(os.environ.get("NO_SKIPS"))
os.umask(0o022)
# Under `nohup` or `&` these are ignored, and every process that a test starts would inherit that.
for _number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
    if signal.getsignal(_number) is signal.SIG_IGN:
        signal.signal(_number, signal.SIG_DFL)


@pytest.fixture(scope="session")
def fork_server():
    with closing(ForkServer()) as server:
        yield server


@pytest.fixture(autouse=True)
def box(monkeypatch, fork_server):
    root = Path(tempfile.mkdtemp(prefix="sm-", dir="/tmp"))  # short, because a socket's path must be
    sandbox = Sandbox(root, fork_server)
    for name in list(os.environ):
        if not name.startswith("PYTEST"):
            monkeypatch.delenv(name)
    for name, value in sandbox.variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(sandbox.project)
    yield sandbox
    sandbox.close()
    shutil.rmtree(root, ignore_errors=True)


@pytest.fixture
def seance(box):
    return box.start_seance()


@pytest.fixture
def tmux(box):
    with Tmux(box) as server:
        yield server


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """In CI, a missing tool is a failure. Only the checks against the shared logs are optional."""
    report = yield
    if _NO_SKIPS and report.skipped and item.path.name != "test_shared.py":
        report.outcome, report.longrepr = "failed", f"CI allows no skip: {report.longrepr}"
    return report
