"""What a receipt holds, live and after the event."""

import pickle
import time

import msgspec
import pytest

from seance.agents import CLIENT_IDS, get_client
from seance.events import Ending
from seance.sessions.followed import FollowedSession, Owner
from seance.sessions.past import turns_of
from seance.settings import AgentSettings
from seance.turns.files import ChangedFile
from seance.turns.headline import headline
from seance.turns.receipt import Commit, Receipt
from seance.turns.receipt_lines import receipt_lines
from tests.support.reading import log_of
from tests.support.records import SHOP, TIME, Claude, Codex, Cursor, Pool, secret
from tests.support.samples import conversations
from tests.support.sandbox import append
from tests.support.turns import FAILED, PASSED, edited, ends, ran, receipts


@pytest.fixture
def log(box):
    return Claude(box.home)


def opened(client, path):
    session = FollowedSession(get_client(client), log_of(client, path), AgentSettings(), Owner())
    session.read(time.time())
    session.tick(time.time())
    return session


def test_a_receipt_holds_what_the_log_shows(log):
    def counted(record, reply, output):
        usage = {"input_tokens": 10, "cache_read_input_tokens": 5000, "output_tokens": output}
        return record | {"message": record["message"] | {"id": reply, "usage": usage}}

    records = [log.user("Fix mul"), counted(log.says("Looking."), "m1", 1), counted(log.says("Yes."), "m1", 90)]
    records += [*edited(log, old="a\nb\nc", new="b\na\nc\nd"), *ran(log, "cat >> NOTES.md <<'EOF'\nx\nEOF")]
    records += [*ran(log, "pytest", PASSED), *ran(log, "git commit -am Fix", "[main 1a2b3c4] Fix")]
    records += [*ran(log, "git commit -qm 'Say why'"), *ran(log, "git commit -m Again", "nothing to commit", 1)]
    last = counted(log.says("Fixed."), "m2", 40) | {"timestamp": "2026-12-01T09:02:00.000Z"}
    (receipt,) = receipts("claude-code", append(log.path, *records, last, ends(log)[1]))
    assert msgspec.json.decode(msgspec.json.encode(receipt), type=Receipt) == receipt
    assert (receipt.started, receipt.ended, receipt.duration) == (TIME, "2026-12-01T09:02:00.000Z", 120)
    assert receipt.commits == (Commit("1a2b3c4", "Fix"), Commit("", "Say why"))
    assert receipt_lines(receipt)[:6] == [
        "Prompt   Fix mul",
        "Turn     completed, 2m",
        "Tests    passed: pytest",
        "Changed  2 files +3 -1, by the log alone",
        "         src/calc.py +2 -1",
        "         NOTES.md +1 -0",
    ]
    assert receipt_lines(receipt)[-2:] == ["Used     5 commands, 150 tokens, context at 5k", "Said     Fixed."]
    assert headline(receipt) == "2 files +3 -1, 2 commits, tests passed"


def test_bad_news_comes_first_and_no_news_is_empty(log):
    append(log.path, log.user("a"), *edited(log), *ran(log, "pytest", FAILED, 1), *ends(log), log.user("b"), *ends(log))
    assert list(map(headline, receipts("claude-code", log.path))) == ["tests FAILED, 1 file", ""]


def test_the_real_diff_overrules_the_call(log):
    result = {"filePath": f"{SHOP}/a.py", "type": "update", "structuredPatch": [{"lines": [" a", "-b", "+c"]}]}
    write = log.call("Write", file_path=f"{SHOP}/a.py", content="a\nc")
    append(log.path, log.user("go"), write, log.result(toolUseResult=result))
    assert receipts("claude-code", log.path)[0].files == (ChangedFile("a.py", 1, 1, "modified"),)


def test_codex_counts_each_request_once_and_knows_its_window(box):
    log, last = Codex(box.home), {"input_tokens": 400, "cached_input_tokens": 300, "output_tokens": 20}
    counts = [
        log.event(
            "token_count", info={"last_token_usage": last, "total_token_usage": total, "model_context_window": 1000}
        )
        for total in ({"total_tokens": 420}, {"total_tokens": 420}, {"total_tokens": 840})
    ]
    (receipt,) = receipts("codex", append(log.path, log.meta(), log.event("task_started"), *counts))
    assert (receipt.tokens, str(receipt.context)) == (240, "42%")


def test_everything_in_a_receipt_is_masked(log):
    token = f"ghp_{secret()}"
    append(log.path, log.user(f"use {token}"), *edited(log, f"{token}.py"), *ran(log, f"T={token} pytest", PASSED))
    append(log.path, *ran(log, "git commit", f"[main 1a2b3c4] Add {token}"), *ends(log, f"\x1b[2JI used {token}"))
    written = msgspec.json.encode(receipts("claude-code", log.path)).decode()
    assert secret() not in written
    assert "\\u001b" not in written


def test_a_slash_command_begins_a_turn_only_if_the_model_is_asked(log):
    local = "<command-name>/theme</command-name>\n<command-message>theme</command-message>"
    asked = "<command-message>fix</command-message>\n<command-name>/fix</command-name>\n<command-args>7</command-args>"
    append(log.path, log.user(local), log.user(asked), *ends(log))
    assert [receipt.prompt for receipt in receipts("claude-code", log.path)] == ["/fix 7"]


def test_a_prompt_ends_a_turn_that_logged_no_end_unless_it_steers(box):
    cursor, pool = Cursor(box.home), Pool(box.home)
    append(cursor.path, cursor.user("a"), cursor.says("Which?"), cursor.user("b"), cursor.call("Shell", command="ls"))
    append(cursor.path, cursor.user("c"))
    assert [receipt.ending for receipt in receipts("cursor", cursor.path)] == ["asked", "interrupted", None]
    append(pool.path, pool.start(), pool.prompt("a"), pool.call("shell", cmd="ls"), pool.prompt("b"), pool.exit())
    assert [(receipt.prompt, receipt.ending) for receipt in receipts("pool", pool.path)] == [("a", "completed")]


@pytest.mark.parametrize("client", [client for client in CLIENT_IDS if not get_client(client).shares_logs_with])
def test_history_agrees_with_the_live_session_after_every_record(box, client):
    def timeless(receipt):
        return receipt and msgspec.structs.replace(receipt, started=None, ended=None, duration=None)

    path, records = conversations(box.home)[client]
    for record in records:
        session, last = opened(client, append(path, record)), [None, *receipts(client, path)][-1]
        assert timeless(session.receipt()) == timeless(last)
        assert (last and last.ending) == (session.tracker.ending and session.tracker.ending.ending)
    assert last.commands


def test_the_change_that_ends_a_turn_carries_its_receipt_with_the_sub_agents_work(log):
    session = opened("claude-code", append(log.path, log.user("go"), *ran(log, "pytest", PASSED)))
    assert (session.receipt().ending, session.receipt().tests.verdict) == (None, "passed")
    append(log.path, log.call("Agent", prompt="tidy"))
    work = [log.user("tidy"), *edited(log), *ran(log, "pytest", FAILED, 1)]
    later = {"isSidechain": True, "timestamp": "2026-12-01T09:00:05.000Z"}
    append(log.path.with_suffix("") / "subagents/agent-a1.jsonl", *(record | later for record in work))
    append(log.path, *ends(log))
    session.read(time.time())
    *others, ended = session.take_changes()
    assert headline(ended.receipt) == "tests FAILED, 1 file"
    assert [change.receipt for change in others] == [None]


def test_a_turn_whose_process_died_has_a_receipt(log):
    session = opened("claude-code", append(log.path, log.user("go"), log.bash("pytest")))
    session.end(Ending.DIED, time.time())
    receipt = session.take_changes()[-1].receipt
    assert (receipt.ending, receipt.tests.verdict) == ("died", "unknown")


def test_a_turn_keeps_the_times_that_were_logged_although_our_clock_is_behind(log):
    append(log.path, *(record | {"timestamp": "2099-01-01T09:00:00Z"} for record in (log.user("go"), *ends(log))))
    (turn,) = turns_of(log_of("claude-code", log.path))
    assert turn.receipt().started == turn.receipt().ended == "2099-01-01T09:00:00.000Z"


def test_a_long_turn_stops_growing_and_still_remembers_its_first_failure(log):
    append(log.path, log.user("go"), *ran(log, "pytest", FAILED, 1))
    sizes = []
    for numbers in (range(1050), range(1050, 1250)):
        for number in numbers:
            append(log.path, *edited(log, f"docs/{number}.md"), *ran(log, f"pytest -k t{number}", PASSED))
        (turn,) = turns_of(log_of("claude-code", log.path))
        sizes.append(len(pickle.dumps(turn)))
    assert sizes[1] < sizes[0] * 1.02
    assert (headline(turn.receipt()), turn.receipt().commands) == ("tests FAILED, over 1000 files", 1251)
