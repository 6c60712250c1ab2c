"""The one loop, in this process."""

import os
import shutil
import signal
from contextlib import ExitStack, closing
from threading import Thread

import psutil
import pytest

from seance.alerts import AlertFilter
from seance.indexer import loop as loop_module
from seance.indexer import workers
from seance.indexer.live_loop import LiveLoop
from seance.indexer.loop import News
from seance.linux.locks import try_lock
from seance.paths import make_state_folder
from seance.store.fallback import FallbackStore
from tests.support.records import Claude
from tests.support.sandbox import append, eventually


@pytest.fixture
def start(box, monkeypatch):
    monkeypatch.setattr(loop_module, "SETTLING_TIME", 0.01)
    with ExitStack() as stack:
        yield lambda warn=pytest.fail: stack.enter_context(closing(LiveLoop(warn, FallbackStore)))


def go_round(loop):
    loop.wait([], 0.01)
    news = loop.renew()
    loop.read_last_of_dead(loop.advance())
    return news | loop.read()


def outcomes(loop):
    go_round(loop)
    return {alert.command: alert.outcome for alert in loop.store.alerts(AlertFilter())}


@pytest.fixture
def bytes_scanned(monkeypatch):
    """What each scan has read, as the kernel counts it."""
    counts, scan_log = [], workers.scan_log

    def counted(*arguments):
        before, scan = psutil.Process().io_counters().read_chars, scan_log(*arguments)
        counts.append(psutil.Process().io_counters().read_chars - before)
        return scan

    monkeypatch.setattr(workers, "scan_log", counted)
    return counts


def test_a_long_log_is_not_read_again_for_a_second_loop_a_mute_or_a_death(box, start, bytes_scanned):
    log = Claude(box.home, cwd=box.project)
    for number in range(30):
        append(log.path, log.user("Go"), log.bash(f"cat {number}"), log.result("x = 1\n" * 20_000))
    agent, loops = box.launch_claude(log, status="busy"), [start(), start()]

    def raise_alert(command):
        append(log.path, log.user("Go"), *log.ran(command))
        loops.reverse()
        eventually(lambda: all(command in seen for seen in list(map(outcomes, loops))))

    for number in range(3):  # Each loop reads the session's context once.
        raise_alert(f"rm -rf src/first{number}")
    bytes_scanned.clear()
    raise_alert("rm -rf src/a")
    box.configure('[ignore]\ncommands = ["rm -rf src/a"]')
    for loop in loops:
        eventually(lambda loop=loop: News.SETTINGS in go_round(loop))
    assert "rm -rf src/a" not in outcomes(loops[0])
    raise_alert("rm -rf src/b")
    append(log.path, log.bash("rm -rf src/c"))
    eventually(lambda: "rm -rf src/c" in outcomes(loops[0]))
    os.kill(agent.pid, signal.SIGKILL)
    eventually(lambda: outcomes(loops[0])["rm -rf src/c"] == "unknown")
    assert 0 < sum(bytes_scanned) < log.path.stat().st_size / 4


def test_a_long_history_is_read_by_another_process_and_a_live_alert_does_not_wait(box, start, monkeypatch):
    monkeypatch.setattr(loop_module, "_SHORT_HISTORY", 0)
    old, live = Claude(box.home, "old"), Claude(box.home, "live")
    append(old.path, *old.ran("sudo old"))
    with try_lock(f"{make_state_folder()}/history.lock"):  # Another scan seems to be under way.
        loop = start()
        go_round(loop)
        append(live.path, *live.ran("sudo live"))
        assert list(eventually(lambda: outcomes(loop))) == ["sudo live"]
    eventually(lambda: News.HISTORY in go_round(loop))
    assert sorted(outcomes(loop)) == ["sudo live", "sudo old"]


def test_it_works_in_memory_beside_a_newer_store_until_that_is_moved_away(box, start):
    log, warnings = Claude(box.home), []
    append(log.path, *log.ran("sudo ls"))
    with FallbackStore() as store:
        list(store.rows("PRAGMA user_version = 99"))
    loop = start(warnings.append)
    assert (list(outcomes(loop)), loop.store.is_shared) == (["sudo ls"], False)
    shutil.rmtree(box.state)
    eventually(lambda: outcomes(loop) and loop.store.is_shared)
    assert ["newer version" in warning for warning in warnings] == [True]


def test_watch_tells_only_what_is_new_after_its_store_is_removed(box):
    log = Claude(box.home)
    append(log.path, *log.ran("sudo one"))
    watch = box.start("watch", "--no-notify")
    watch.wait_for("Watching")
    shutil.rmtree(box.state)
    append(log.path, *log.ran("sudo two"))
    watch.wait_for("sudo two")
    assert "".join(watch.out).count("sudo one") == 1
    assert (box.state / "alerts.db").exists()


def test_a_loop_that_is_reading_a_log_keeps_nobody_from_opening_the_store(box, start, monkeypatch):
    """Repairing a damaged store opens one too, and would otherwise wait for its own process for ever."""
    log, loop, scan_log, opened = Claude(box.home, cwd=box.project), start(), workers.scan_log, []
    go_round(loop)

    def scan_while_another_opens(*arguments):
        (opener := Thread(target=lambda: FallbackStore().close())).start()
        opener.join(5)
        opened.append(not opener.is_alive())
        return scan_log(*arguments)

    monkeypatch.setattr(workers, "scan_log", scan_while_another_opens)
    append(log.path, log.user("Go"))
    loop.read_logs(list(loop.discovery.logs()), trust_stamps=False)
    assert opened == [True]
