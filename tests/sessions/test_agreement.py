"""The monitor, `status` and the service say the same, because one Session answers for all three."""

import json
import os
import re
import time

import pytest

from seance.agents import CLIENT_IDS, get_client
from seance.events import State
from seance.sessions.followed import FollowedSession, Owner
from seance.sessions.tracker import ENDING_GRACE
from seance.settings import AgentSettings
from seance.text.times import format_time
from tests.support.opencode import MILLISECONDS
from tests.support.reading import log_of
from tests.support.records import TIME, Codebuff
from tests.support.samples import conversations
from tests.support.sandbox import REPO, append, eventually
from tests.support.sidebar import pill

SAMPLED = [client for client in CLIENT_IDS if not get_client(client).shares_logs_with]


def session_of(client, path):
    return FollowedSession(get_client(client), log_of(client, path), AgentSettings(), Owner())


def settled(session, now):
    session.read(now)
    session.tick(now + 1)
    return session.status, session.tracker.ending


@pytest.mark.parametrize("client", SAMPLED)
def test_a_session_opened_after_any_record_agrees_with_one_followed_all_along(box, client):
    (path, records), followed, states = conversations(box.home)[client], None, set()
    for record in records:
        written = json.dumps(record).replace(str(MILLISECONDS), str(int(time.time() * 1000)))
        append(path, json.loads(re.sub(f"{TIME}|\\$now", format_time(time.time()), written)))
        followed = followed or session_of(client, path)
        assert settled(followed, time.time()) == settled(session_of(client, path), time.time()), record
        states.add(followed.status.state)
    assert State.RUNNING in states


def test_a_tentative_ending_in_a_sidecar_is_believed_by_a_late_reader_too(box):
    log, then = Codebuff(box.home), time.time() - 3 * ENDING_GRACE
    append(log.path, log.prompt() | {"timestamp": format_time(then)}, log.noise())
    log.save("chat-messages.json", [{"variant": "ai", "userError": "Out of credits"}])
    os.utime(log.path.with_name("chat-messages.json"), (then + 1, then + 1))
    status, ending = settled(session_of("codebuff", log.path), time.time())
    assert (status.state, ending.message) == (State.IDLE, "Out of credits")


@pytest.mark.parametrize("client", ["pool", "codebuff"])
def test_the_pill_and_status_agree_after_every_record_with_and_without_the_service(box, seance, client):
    path, records = conversations(box.home, box.project)[client]
    agent, served = box.launch(client), {"XDG_STATE_HOME": str(box.root / "served")}
    box.serve(**served)

    def answers():
        rows = [row for variables in ({}, served) for row in box.json("status", **variables) if row["pid"] == agent.pid]
        labels = [row["tool"] if row["state"] == "Running" and row["tool"] else row["state"] for row in rows]
        return [pill(seance, f"{client}-7"), *labels]

    for record in records:
        agent.log(path, record)
        eventually(lambda: len(found := answers()) == 3 and len(set(found)) == 1)


def test_only_the_clients_modules_know_how_a_log_is_stored():
    sources = [path for path in (REPO / "seance").rglob("*.py") if path.relative_to(REPO).parts[1] != "agents"]
    assert [path.name for path in sources if re.search(r"\.zst\b|vscdb|chat_stamp|is_database", path.read_text())] == []


def test_status_leaves_a_chat_that_was_saved_once_more_after_new(box):
    agent, old, new = box.launch("codebuff", wrapped=False), Codebuff(box.home, "old"), Codebuff(box.home, "new")
    agent.log(old.path, old.prompt(), old.step())
    agent.log(new.path, new.cancelled(), new.finished("error"))
    agent.order("save", str(old.path.with_name("chat-messages.json")), old.running("make", status="cancelled"))
    rows = [(row["session_id"], row["state"]) for row in box.json("status") if row["pid"] == agent.pid]
    assert rows == [("new", "Idle")]
