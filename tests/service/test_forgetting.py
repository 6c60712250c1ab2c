"""`forget` leaves no trace, and what it forgot stays forgotten."""

import os
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest

from seance.agents import CLIENT_IDS, get_client
from seance.checkouts.blobs import blob_id
from seance.checkouts.safe_git import content_in_use
from seance.live.rows import AgentRow
from seance.live.saved_rows import keep_dead
from seance.paths import Home
from seance.service import forgetting
from seance.sessions.discovery import Discovery
from seance.settings import RuleSettings
from seance.store import Store, snapshots
from seance.store.erasing import last_active_before, working_in
from seance.store.live import Stay, keep_stay
from tests.support.records import SESSION, SHOP, THREAD, Claude, Codex
from tests.support.samples import conversations
from tests.support.sandbox import COMMAND, append, eventually
from tests.support.snapshotted import Snapshotted
from tests.support.stored import column, index, traces

CLIENTS = [client for client in CLIENT_IDS if not get_client(client).shares_logs_with]
COMMANDS = "SELECT command FROM alerts ORDER BY command"
OTHER_RULES = (RuleSettings(rule="hook_bypass", enabled=False),)


def forget(choice):
    choice = forgetting.pinned(choice, Discovery(Home.current(), {})) if isinstance(choice, str) else choice
    return forgetting.forget(forgetting.chosen(choice))


@pytest.fixture
def log(box):
    log, other = Claude(box.home), Claude(box.home, "other", "/home/dev/blog")
    append(other.path, other.user("keptword"), *other.ran("sudo kept"))
    append(log.path, log.user("zebra"), *log.ran("sudo quokka"))
    append(log.path.with_suffix("") / "subagents/agent-a1.jsonl", log.user("wombat", isSidechain=True))
    index()
    return log


def test_every_clients_session_stays_forgotten(box):
    for client in CLIENTS:
        path, records = conversations(box.home)[client]
        append(path, *records)
    index()
    names = [*column("SELECT session_id FROM logs WHERE length(session_id) > 7"), *column("SELECT key FROM logs")]
    assert forget(partial(last_active_before, moment=9e9))
    for key in names:
        if os.path.isfile(key):
            os.utime(key)
    index(OTHER_RULES)
    assert traces(box, *names, "tidy", "rm -rf", SHOP) == []


def test_all_that_concerns_a_session_goes_while_others_hold_the_store(box, log):
    (alert,) = column("SELECT id FROM alerts WHERE command = 'sudo quokka'")
    box.run("observe", "catch-up", "--session", f"claude-code:{SESSION}")
    (box.state / "monitor.log").write_text(f"Reading {log.path}\nkeptline\n")
    log.path.unlink()
    with Store.open() as store:
        store.acknowledge([alert])
        keep_dead(store, AgentRow("claude-code", 1, SHOP, session_id=SESSION, message="lemur"))
        keep_stay(store, stay := Stay("claude-code", SESSION, SHOP, 1, 1, 1, 1))
        last_news = store.latest_sequence()
        assert forget(f"claude-code:{SESSION[:8]}")
        keep_stay(store, stay)
        assert store.latest_sequence() == last_news
        words = ["zebra", "quokka", "wombat", "lemur", SESSION, SHOP, alert, "keptword", "keptline"]
        assert traces(box, *words) == ["keptword", "keptline"]


def test_a_forgotten_session_that_goes_on_raises_only_new_alerts(box, log):
    forget(partial(working_in, folder=SHOP))
    append(log.path, log.user("laterword"), *log.ran("ls"))
    append(log.path.with_suffix("") / "subagents/agent-a2.jsonl", log.user("helperword", isSidechain=True))
    index()
    assert traces(box, SESSION, "zebra", "laterword", "helperword") == []
    append(log.path, *log.ran("sudo later"), *log.ran("sudo quokka"))
    for rules in ((), OTHER_RULES):
        index(rules)
        assert column("SELECT command FROM alerts WHERE attention != 'quiet' ORDER BY 1") == [
            "sudo kept",
            "sudo later",
            "sudo quokka",
        ]
        assert traces(box, "zebra", "laterword") == []
    forget(f"claude-code:{SESSION}")
    index()
    assert column(COMMANDS) == ["sudo kept"]


def test_an_archived_log_is_not_stored_again(box):
    log = Codex(box.home)
    append(log.path, log.meta(), *log.ran("sudo quokka"), *log.ran("make zebra"))
    index((RuleSettings(rule="privilege_escalation_command", enabled=False),))
    forget(f"codex:{THREAD}")
    os.renames(log.path, archived := box.home / ".codex/archived_sessions" / log.path.name)
    index()
    assert traces(box, THREAD, "quokka", "zebra") == []
    append(archived, *log.ran("sudo later"))
    index()
    assert column(COMMANDS) == ["sudo later"]


def test_a_reader_that_keeps_old_pages_alive_is_owned_up_to(box, log, monkeypatch):
    monkeypatch.setattr(forgetting, "_SCRUB_TIMEOUT", 0)
    with closing(sqlite3.connect(box.state / "alerts.db", isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM steps").fetchall()
        assert not forget(f"claude-code:{SESSION}")
        reader.execute("COMMIT")
        assert forget(f"claude-code:{SESSION}")
        assert traces(box, "zebra") == []


def test_the_command_asks_first_and_works_beside_the_service(box, log):
    service = box.serve()
    (box.state / "alerts.db.damaged-1").touch()
    terminal, keyboard = reversed(os.openpty())
    with open(keyboard, "wb", buffering=0) as keys, open(terminal) as stdin, open(os.devnull) as nothing:
        ask = partial(subprocess.run, [*COMMAND, "forget", "--project", SHOP], capture_output=True, text=True)
        assert "add --yes" in ask(stdin=nothing).stderr
        keys.write(b"n\ny\n")
        assert f"claude-code:{SESSION} {SHOP}" in ask(stdin=stdin).stdout
        assert column(COMMANDS) == ["sudo kept", "sudo quokka"]
        done = ask(stdin=stdin)
    assert "Forgot 1 session, with 1 turn and 1 alert." in done.stdout
    assert "alerts.db.damaged-1 was set aside" in done.stderr
    assert traces(box, SESSION, "zebra", "quokka") == []
    append(log.path, *log.ran("sudo later"))
    service.wait_for("sudo later")


def snapshot_files(box):
    return [path.name for path in (box.state / "snapshots").glob("*/*/*")]


def test_content_that_no_snapshot_names_goes_too(box):
    agent = Snapshotted(box)
    agent.repo.write({".gitattributes": "*.bat eol=crlf\n", "x.bat": "private\r\n"}).commit()
    with agent.turn() as repo:  # To compare, the committed file is copied with its line endings converted.
        repo.write({"x.bat": None})
    repo.write({"unstored": "as when a snapshot fails half-way"}).snapshot()
    (box.state / "snapshots/scratch/killed/own").mkdir(parents=True)
    index()
    assert (len(snapshot_files(box)), forget(agent.pin), snapshot_files(box)) == (3, True, [])


def test_forget_waits_for_a_snapshot_under_way_and_spares_another_sessions(box):
    agent = Snapshotted(box)
    agent.begin("Go")
    index()
    with ThreadPoolExecutor() as pool, Store.open() as store:
        with content_in_use():
            under_way = {name: agent.repo.write({"notes": name}).snapshot() for name in (agent.log.session, "another")}
            forgotten = pool.submit(forget, agent.pin)
            eventually(lambda: not snapshots.all_kept(store))
            for name, snapshot in under_way.items():
                snapshots.keep(store, ("claude-code", name), snapshots.Moment.END, snapshot)
        assert (forgotten.result(), [kept.session_id for kept in snapshots.all_kept(store)]) == (True, ["another"])
    assert snapshot_files(box) == [blob_id(b"another")[2:]]


def test_excluding_a_project_takes_its_snapshots_content_once_none_is_under_way(box):
    agent = Snapshotted(box)
    agent.repo.write({"notes": "private"})
    agent.begin("Go")
    index()
    box.configure('[history]\nexclude = ["~/shop"]')
    with content_in_use():
        box.scan()
        assert (column("SELECT id FROM snapshots"), len(snapshot_files(box))) == ([], 1)
    box.scan()
    assert snapshot_files(box) == []


def test_a_project_goes_from_the_snapshots_of_a_session_that_works_above_it(box):
    agent = Snapshotted(box)
    agent.begin("Before")
    agent.repo.write({"acme/quokka": "private"})
    agent.begin("After")
    assert "1 snapshot that other sessions have" in box.run("forget", "--project", "acme", code=1).stderr
    box.run("forget", "--project", "acme", "--yes")
    assert (snapshot_files(box), traces(box, "quokka"), column("SELECT count(*) FROM snapshots")) == ([], [], [1])
