"""The stored history is the same however a log was read: at once, as it grew, or by a new process each time."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from seance.agents import CLIENT_IDS, get_client
from seance.alerts import AlertFilter
from seance.indexer import scan
from seance.indexer.catch_up import catch_up_jobs
from seance.indexer.planning import plan_all
from seance.settings import Settings
from seance.store import Store
from seance.store.turns import logs_with_keys, turns_in
from tests.support.reading import log_of
from tests.support.records import SHOP, Claude, Codex
from tests.support.samples import conversations
from tests.support.sandbox import append
from tests.support.turns import FAILED, PASSED, edited, ends, ran, receipts

TABLES = {
    "turns": "SELECT first_line, last_line, ending, work FROM turns ORDER BY first_line",
    "steps": "SELECT line, kind, text, path, number, outcome, approval, tests FROM steps ORDER BY line, kind, number",
    "phases": "SELECT line, started, phase FROM phases ORDER BY line",
    "sessions": "SELECT agent, session_id, parent, cwd, title, branch, model FROM sessions",
}


def index(store, client, path, replays=None):
    jobs = plan_all([log_of(client, path)], pytest.fail)
    catch_up_jobs(store, jobs, Settings(), pytest.fail, trust_stamps=False, replays=replays)


def history(store):
    alerts = sorted((alert._replace(time=0) for alert in store.alerts(AlertFilter())), key=lambda a: (a.line, a.id))
    return {table: list(store.rows(query)) for table, query in TABLES.items()} | {"alerts": alerts}


def found(store, word):
    query = "SELECT kind, steps.text FROM search JOIN steps ON steps.id = search.rowid WHERE search MATCH ?"
    return list(store.rows(query, word))


def read_three_ways(client, path, records):
    whole, cold, followed, replays = Store.in_memory(), Store.in_memory(), Store.in_memory(), {}
    for record in records:
        append(path, record)
        index(cold, client, path)
        index(followed, client, path, replays)
    index(whole, client, path)
    assert history(cold) == history(whole)
    assert history(followed) == history(whole)
    return whole


def bytes_read():
    return int(Path("/proc/thread-self/io").read_text().split()[1])


@pytest.mark.parametrize("client", [client for client in CLIENT_IDS if not get_client(client).shares_logs_with])
def test_every_clients_words_and_commands_are_stored_alike(box, client):
    store = read_three_ways(client, *conversations(box.home)[client])
    assert found(store, "tidied") == [("reply", "Tidied.")]
    assert ("command", "rm -rf src") in found(store, "rf")


def test_many_turns_are_stored_alike(box):
    log = Claude(box.home)
    records = [log.user("one"), *edited(log), *ran(log, "pytest", FAILED, 1), *ends(log, "All tests pass.")]
    records += [log.user("two"), log.says("Which file?"), log.user("three"), log.bash("make")]
    records += [log.user("delete src"), *ran(log, "rm -rf src"), *ran(log, "pytest", PASSED), *ends(log)]
    stored = history(read_three_ways("claude-code", log.path, records))
    assert [ending for _, _, ending, _ in stored["turns"]] == ["completed", "asked", "interrupted", "completed"]
    assert [(alert.rule, alert.step, alert.attention) for alert in stored["alerts"]] == [
        ("unsupported_claim", 1, "review"),
        ("destructive_command", 3, "summary"),
    ]
    assert [step[2:4] for step in stored["steps"] if step[1] == "change"] == [
        (path, f"{SHOP}/{path}") for path in ("src/calc.py", "src")
    ]


@pytest.mark.parametrize("said", ["It works.", "So é " * 900, "Set API_KEY=" + "k3" * 12, "A\x07 bell.", "\ud83d half"])
def test_a_receipts_message_is_the_same_from_the_store(box, said):
    log, store = Claude(box.home), Store.in_memory()
    index(store, "claude-code", append(log.path, log.user("go"), log.says("First."), *ends(log, said)))
    (stored,) = turns_in(store, *logs_with_keys(store, [str(log.path)]))
    assert [stored.work.receipt] == receipts("claude-code", log.path)


def test_a_closing_message_is_stored_once(box):
    log, store = Claude(box.home), Store.in_memory()
    index(store, "claude-code", append(log.path, log.user("go"), *ends(log, "It works.")))
    assert list(store.rows("SELECT instr(work, 'It works'), said_line FROM turns")) == [(0, 2)]


def test_no_output_or_file_body_is_stored(box):
    log = Claude(box.home)
    write = [log.call("Write", file_path=f"{SHOP}/a.py", content="bodyone"), log.result("outputone")]
    other = [log.call("mcp__notes__add", title="plan", text="bodytwo\nmore"), log.result("outputtwo")]
    append(log.path, log.user("go"), *write, *other, *ran(log, "cat > b.py <<'EOF'\nbodythree\nEOF\nls", "outputthree"))
    with Store.open() as store:
        index(store, "claude-code", log.path)
        assert found(store, "cat") == [("command", "cat > b.py <<…\nls")]
    stored = b"".join(path.read_bytes() for path in box.state.glob("alerts.db*"))
    assert [word for word in (b"body", b"output") if word in stored] == []


def test_a_replaced_log_leaves_nothing_of_the_old_one_in_the_index(box):
    log, store = Claude(box.home), Store.in_memory()
    for prompt in ("first thought", "second and longer thought"):
        log.path.unlink(missing_ok=True)
        index(store, "claude-code", append(log.path, log.user("hello"), *ends(log), log.user(prompt)))
    assert found(store, "thought") == [("prompt", "second and longer thought")]
    list(store.rows("INSERT INTO search (search, rank) VALUES ('integrity-check', 1)"))


def test_an_archived_log_is_stored_once(box):
    log, store = Codex(box.home), Store.in_memory()
    index(store, "codex", append(log.path, log.meta(), *log.ran("make tidy")))
    (archive := box.home / ".codex/archived_sessions").mkdir()
    index(store, "codex", log.path.rename(archive / log.path.name))
    assert found(store, "tidy") == [("command", "make tidy")]


@pytest.mark.parametrize(("replays", "command"), [({}, "rm -rf src"), (None, "ls")])
def test_a_long_log_is_not_read_again_for_a_new_call(box, replays, command):
    log, store = Claude(box.home), Store.in_memory()
    for _ in range(60):
        append(log.path, log.user("go"), *ran(log, "cat a.py", "x" * 100_000), *ends(log))
    for _ in range(2):  # The first round loads the modules that an alert needs.
        index(store, "claude-code", append(log.path, *ran(log, command)), replays)
        before = bytes_read()
    index(store, "claude-code", append(log.path, *ran(log, command)), replays)
    assert bytes_read() - before < (100_000 if replays else 3 * scan._STRIDE)


def test_a_position_that_another_parser_saved_is_rebuilt(box):
    log = Claude(box.home)
    with Store.open() as store:
        index(store, "claude-code", append(log.path, log.user("go"), *ran(log, "sudo ls")))
        with closing(sqlite3.connect(store.path)) as database, database:
            ((state,),) = database.execute("SELECT state FROM logs")
            database.execute("UPDATE logs SET state = ?", (json.dumps(json.loads(state.replace('"cwd"', '"dir"'))),))
        index(store, "claude-code", append(log.path, *ran(log, "sudo id")))
        assert [(alert.cwd, alert.step) for alert in store.alerts(AlertFilter())] == [(SHOP, 0), (SHOP, 1)]
