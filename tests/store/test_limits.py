"""`[history]`: what is stored, what a change of the limits purges, and when a session's history ends."""

import json
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from seance.agents import CLIENT_IDS, get_client
from seance.configuration import settings_in_force
from seance.live.rows import AgentRow
from seance.live.saved_rows import dead_rows, keep_dead
from seance.store import Store
from seance.store.live import Stay, keep_stay
from tests.support.records import SHOP, Claude, Codex
from tests.support.samples import conversations
from tests.support.sandbox import append, eventually
from tests.support.stored import column, index, traces
from tests.support.turns import FAILED, edited, ends, ran

CLIENTS = [client for client in CLIENT_IDS if not get_client(client).shares_logs_with]
PROMPTS = "SELECT text FROM steps WHERE kind = 'prompt' ORDER BY text"
DAY = 86400


@pytest.fixture
def days_pass(monkeypatch):
    def advance(days):
        then = time.time
        monkeypatch.setattr(time, "time", lambda: then() + days * DAY)

    return advance


@pytest.mark.parametrize("was_stored", [False, True])
def test_without_messages_no_clients_words_are_stored(box, was_stored):
    for client in CLIENTS:
        path, records = conversations(box.home)[client]
        append(path, *records)
    words = ["tidy", "tidied", "which store"]
    if was_stored:
        index()
        assert traces(box, *words) == words
    index(messages=False)
    assert traces(box, *words) == []
    assert len(column("SELECT DISTINCT log FROM steps WHERE text = 'rm -rf src'")) == len(CLIENTS)
    index()
    assert column(PROMPTS).count("tidy up") == len(CLIENTS)
    index(exclude=("/",))
    assert (traces(box, *words), column("SELECT id FROM steps")) == ([], [])


@pytest.mark.parametrize("was_stored", [False, True])
def test_without_messages_nothing_else_quotes_one(box, was_stored):
    log = Claude(box.home)
    task = [log.call("Task", description="x", prompt="quokka hunt"), log.result()]
    title = {"type": "custom-title", "customTitle": "wombat", "sessionId": log.session}
    claim = ends(log, "All tests pass, zebra.")
    append(log.path, log.user("go"), title, *task, *edited(log), *ran(log, "pytest", FAILED, 1), *claim)
    words = ["quokka", "wombat", "zebra", "lemur"]
    index(messages=was_stored)
    with Store.open() as store:
        keep_dead(store, AgentRow("pi", 1, SHOP, message="lemur", title="lemur", note="lemur", receipt=("lemur",)))
    assert traces(box, *words) == words * was_stored
    log.path.unlink()
    index(messages=False)
    assert traces(box, *words) == []
    assert column("SELECT rule FROM alerts") == ["unsupported_claim"]
    with Store.open() as store:
        assert [row.agent for row in dead_rows(store)] == ["pi"]


@pytest.mark.parametrize("was_stored", [False, True])
def test_an_excluded_project_keeps_only_its_alerts(box, was_stored):
    project, worktree = box.project, box.home / "elsewhere"
    git = ["git", "-C", project, "-c", "user.name=a", "-c", "user.email=a@b"]
    for words in (["init"], ["commit", "--allow-empty", "-m", "x"], ["worktree", "add", worktree]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    folders = {"inside": project / "src", "linked": worktree, "mover": SHOP, "kept": f"{project}-two"}
    logs = {name: Claude(box.home, f"session-{number}", folders[name]) for number, name in enumerate(folders)}
    for name, log in logs.items():
        append(log.path, log.user(f"{name}word"), *log.ran("sudo ls"), *ends(log))
    parent, child = Codex(box.home, cwd=project), Codex(box.home, "01a2aba1-0000-7000-8000-000000000002")
    append(parent.path, parent.meta(), *parent.ran("make parentword"))
    source = {"subagent": {"thread_spawn": {"parent_thread_id": parent.thread}}}
    append(child.path, child.meta(source=source), *child.ran("make childword"))
    exclude = (str(project),)
    index(exclude=() if was_stored else exclude)
    assert traces(box, "moverword", "insideword") == ["moverword", "insideword"][: 1 + was_stored]
    append(logs["mover"].path, *(one | {"cwd": str(project)} for one in logs["mover"].ran("make movedword")))
    if was_stored:
        index()
        logs["linked"].path.unlink()
        shutil.rmtree(worktree)
    index(exclude=exclude)
    append(logs["mover"].path, logs["mover"].user("backword"), logs["mover"].bash("make pendingword"))
    index(exclude=exclude)
    with Store.open() as store:
        keep_stay(store, Stay("pi", "stayword", str(project), 1, 1, 1, 1))
    words = [f"{name}word" for name in (*folders, "parent", "child", "moved", "back", "stay", "pending")]
    assert traces(box, *words) == ["keptword"]
    assert len(column("SELECT DISTINCT session_id FROM alerts")) == 4
    index()
    assert {"insideword", "moverword", "backword"} < set(column(PROMPTS))


@pytest.mark.parametrize(
    "text",
    [
        "[history]\nmesages = false",
        "[history]\nmessages = 'no'",
        "[history]\nmessages = False",
        "[history]\nexclude = '/home/dev/shop'",
        "[history]\nexclude = ['shop']",
        "[history]\nexclude = ['/home/dev/*']",
        "[history]\nkeep_days = -1",
        "[history]\nkeep_days = nan",
        "[gaurd]\n[Histroy]\nmessages = false",
        "messages = false",
        "[snapshots]\nexclude = 'shop'",
        "[snapshot]\nenabled = false",
    ],
)
def test_a_mistake_in_the_limits_neither_adds_history_nor_deletes_it(box, text):
    old, new = Claude(box.home, "old"), Claude(box.home, "new")
    append(old.path, old.user("first"))
    index()
    old.path.unlink()
    append(new.path, new.user("second"), *new.ran("sudo ls"))
    box.configure(text)
    for _ in range(2):  # The second time, what was right in the file has been kept as its last good version.
        settings, mistake = settings_in_force()
        index(**settings.history._replace(keep_days=0)._asdict())
        assert "no history is stored" in mistake
    assert (column(PROMPTS), column("SELECT command FROM alerts")) == (["first"], ["sudo ls"])
    index()
    assert column(PROMPTS) == ["first", "second"]


def test_history_ends_keep_days_after_its_log_went_and_alerts_stay(box, days_pass):
    gone, plain, back, kept = logs = [Claude(box.home, f"{name}id") for name in ("gone", "plain", "back", "kept")]
    for log in logs:
        append(log.path, log.user(log.session.replace("id", "word")), *log.ran("ls" if log is plain else "sudo ls"))
    index()
    days_pass(500)
    gone.path.unlink()
    plain.path.unlink()
    away = back.path.rename(box.root / "away")
    index()
    days_pass(100)
    away.rename(back.path)
    index()
    back.path.rename(away)
    days_pass(79)
    index()
    assert len(column(PROMPTS)) == 4
    days_pass(2)
    index()
    assert traces(box, "goneword", "plainword", "plainid", "backword", "keptword") == ["backword", "keptword"]
    assert len(column("SELECT id FROM alerts")) == 3
    days_pass(180)
    index()
    assert column(PROMPTS) == ["keptword"]
    away.rename(back.path)
    index()
    assert column(PROMPTS) == ["backword", "keptword"]
    assert kept.path.exists()


@pytest.mark.parametrize("leaves_mount_point", [False, True])
def test_the_history_of_a_removed_client_expires_and_comes_back_with_its_logs(box, leaves_mount_point):
    log = Claude(box.home)
    append(log.path, log.user("hello"))
    index()
    (box.home / ".claude").rename(box.root / "unmounted")
    if leaves_mount_point:
        (box.home / ".claude").mkdir()
    index()
    assert column(PROMPTS) == ["hello"]
    index(keep_days=0)
    assert column(PROMPTS) == []
    (box.root / "unmounted").rename(box.home / ".claude")
    index(keep_days=0)
    assert column(PROMPTS) == ["hello"]


def test_a_chat_has_gone_when_its_database_can_be_read_and_lacks_it(box):
    path, records = conversations(box.home)["opencode"]
    append(path, *records)
    index()
    whole = path.read_bytes()
    path.write_text("junk" * 999)
    index(keep_days=0)
    assert column(PROMPTS) == ["tidy up"]
    path.write_bytes(whole)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("DELETE FROM session")
    index(keep_days=0)
    assert column(PROMPTS) == []


def test_no_saved_position_holds_a_secret_or_a_files_body(box):
    log, token = Claude(box.home), "ghp_" + "x7Kq" * 9
    calls = [f"curl -H 'Authorization: token {token}' x.org", "cat > b.py <<'EOF'\nbodyword\nEOF"]
    append(log.path, log.user(f"use {token}"), *ran(log, "make", "outputword", 1), *map(log.bash, calls))
    index()
    assert "checkpoint" in json.loads(*column("SELECT state FROM logs"))
    assert traces(box, token, "bodyword", "outputword") == []


def test_the_service_follows_the_limits_and_the_logs_that_go(box):
    gone, kept = Claude(box.home, "gone"), Claude(box.home, "kept")
    append(gone.path, gone.user("zebra"), *gone.ran("make quokka"))
    append(kept.path, kept.user("wombat"), *kept.ran("make lemur"))
    box.serve()
    eventually(lambda: len(column(PROMPTS)) == 2)
    box.configure("[history]\nmessages = false\nkeep_days = 0")
    eventually(lambda: traces(box, "zebra", "wombat", "quokka") == ["quokka"])
    gone.path.unlink()
    eventually(lambda: traces(box, "quokka", "lemur") == ["lemur"])
