"""The service while its store takes no writes, or its settings have a mistake."""

import json
import resource

import pytest

from seance.indexer.alert_stream import AlertStream
from seance.indexer.catch_up import catch_up, catch_up_jobs
from seance.paths import Home
from seance.sessions.discovery import Discovery
from seance.settings import Settings
from seance.store.fallback import FallbackStore
from tests.support.records import Claude
from tests.support.sandbox import AS_ORDINARY_USER, COMMAND, append, eventually

QUICK_SERVE = "import seance.store.fallback as store; store._RETRY_AFTER = 0.1; import seance.__main__"


@pytest.fixture
def log(box):
    log = Claude(box.home, cwd=box.project)
    append(log.path, log.user("Go"))
    return log


@pytest.fixture
def told(box):
    """What the user's command has heard: each problem's summary, and each alert's command."""
    (sent := box.root / "sent").touch()
    box.configure(f'[guard]\naction = "deny"\n[notifications]\ncommand = ["sh", "-c", "cat >> {sent}"]\n')
    return lambda: [
        news["summary"] if news["kind"] == "problem" else news["body"].split("`")[1]
        for news in map(json.loads, sent.read_text().splitlines())
    ]


def serve(box):
    service = box.spawn([*AS_ORDINARY_USER, COMMAND[0], "-c", QUICK_SERVE, "serve"])
    service.wait_for("Watching")
    return service


def stored(box):
    with FallbackStore() as store:
        return sorted(alert.command for alert in store.copies(""))


def test_alerts_go_on_while_no_file_can_grow_and_are_stored_afterwards_but_told_once(box, log, told):
    service = serve(box)
    resource.prlimit(service.pid, resource.RLIMIT_FSIZE, (2000, resource.RLIM_INFINITY))
    append(log.path, *log.ran("sudo one"))
    eventually(lambda: len(told()) == 2)
    assert stored(box) == []
    resource.prlimit(service.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    service.wait_for("has caught up")
    assert stored(box) == ["sudo one"]
    assert service.stop() == 0
    serve(box)
    append(log.path, *log.ran("sudo two"))
    eventually(lambda: "sudo two" in told())
    assert sorted(told()) == ["seance-monitor cannot store alerts", "sudo one", "sudo two"]


def test_it_starts_in_a_read_only_state_folder_and_takes_its_lock_later(box, log, told):
    box.state.mkdir(0o500, parents=True)
    service = serve(box)
    append(log.path, *log.ran("sudo one"))
    eventually(lambda: len(told()) == 2)
    box.state.chmod(0o700)
    service.wait_for("has caught up")
    append(log.path, *log.ran("sudo two"))
    eventually(lambda: "sudo two" in told())
    assert told() == ["seance-monitor cannot store alerts", "sudo one", "sudo two"]
    assert stored(box) == ["sudo one", "sudo two"]
    box.run("serve", code=75)


def test_news_that_another_process_stored_first_is_neither_lost_nor_repeated(box, log, monkeypatch):
    monkeypatch.setattr("seance.store.fallback._RETRY_AFTER", 0)
    discovery = Discovery(Home.current(), {})
    with FallbackStore(timeout=0) as store, FallbackStore() as other:
        stream = AlertStream(store, 0, discovery)
        append(log.path, *log.ran("sudo one"))
        other._database.execute("BEGIN IMMEDIATE")
        catch_up(store, discovery.logs(), Settings(), print)
        store.set_bookmark("kept", 1)
        assert "locked" in store.problem
        assert [update.alert.command for update in stream.take()] == ["sudo one"]
        assert (store.retry(), stream.take()) == ([], [])
        other._database.rollback()
        second = Claude(box.home, "second", box.home)
        append(second.path, *second.ran("sudo two"))
        catch_up(other, discovery.logs_at([str(second.path)]), Settings(), print)
        catch_up_jobs(store, store.retry(), Settings(), print, None, trust_stamps=False)
        assert [update.alert.command for update in stream.take()] == ["sudo two"]
        assert (stream.cursor, other.bookmark("kept")) == (2, 1)


def test_a_mistake_in_the_settings_is_told_once_and_weakens_nothing_after_a_restart(box, log, told):
    service = serve(box)
    box.configure("[guard")
    eventually(told)
    service.stop()
    serve(box)
    append(log.path, *log.ran("sudo one"))
    eventually(lambda: "sudo one" in told())
    assert told() == ["seance-monitor's settings have a mistake", "sudo one"]
