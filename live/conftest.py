"""The service, tmux and a client in the middle of a turn."""

import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from clients import CLIENTS
from driving import PRODUCT, Agent, output, tmux, until
from model import Model


def pytest_configure():
    if Path.home() != Path("/home/live") or Path(__file__).parent != Path("/mnt/live"):
        raise pytest.UsageError("These tests overwrite the clients' settings, so only `make live` may run them.")


@pytest.fixture
def settings():
    """The product's config.toml. A test overrides it by a parameter of this name."""
    return ""


@pytest.fixture(autouse=True)
def config(settings):
    path = Path.home() / ".config/seance-monitor/config.toml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    if settings:  # An empty file counts as a mistake.
        path.write_text(settings)


@pytest.fixture
def service(config):
    log = Path.home() / "serve.log"
    with log.open("w") as stream:
        process = subprocess.Popen([*PRODUCT, "serve"], stdout=stream, stderr=stream)
    until(log.read_text, lambda text: "Watching" in text)
    yield
    has_survived = process.poll() is None
    process.terminate()
    process.wait(30)
    assert has_survived, log.read_text()
    assert "Traceback" not in log.read_text(), log.read_text()


@pytest.fixture(scope="session", autouse=True)
def desk():
    """The pane that the user looks at. Its client runs in a pane of a second tmux server."""
    pane = tmux("-f", "/dev/null", "new-session", "-dPF#{pane_id}", "cat")
    tmux("set-option", "-g", "detach-on-destroy", "off")
    tmux("-f", "/dev/null", "-L", "terminal", "new-session", "-d", "-x120", "-y41", "env -u TMUX tmux attach")
    until(lambda: tmux("list-clients"))
    return pane


@pytest.fixture
def model():
    with Model() as server:
        yield server
        server.shutdown()


@pytest.fixture(params=CLIENTS, ids=lambda client: client.id)
def client(request):
    return request.param


@pytest.fixture
def pane(client, model, desk):
    """A shell in a new project, with the client configured but not yet started."""
    project = Path(tempfile.mkdtemp(prefix="shop-", dir=Path.home()))
    output("git", "init", "--initial-branch=trunk", project)
    # Codex logs no branch until the repository has a commit.
    output("git", "-C", project, "-c", "user.name=Live", "-c", "user.email=", "commit", "--allow-empty", "-mStart")
    tmux("switch-client", "-t", desk)
    with closing(Agent(client, project, model, client.configure(project, model.url))) as agent:
        yield agent


@pytest.fixture
def agent(pane):
    """A client whose first request the model holds, and which `status` shows as running."""
    pane.launch(pane.client.command)
    pane.start_turn()
    pane.expect(state="Running", ending=None)
    return pane
