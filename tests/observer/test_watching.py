"""`observe watch` and `watch-ctl`. The fall-back period is a minute, so whatever arrives came by inotify."""

import json
import signal

import pytest

from tests.support.observing import start, told
from tests.support.records import Claude, Codex, Cursor
from tests.support.sandbox import append, eventually


@pytest.mark.parametrize(("verb", "backlog"), [("watch", []), ("catch-up-then-watch", ["first", "reply"])])
def test_it_tells_what_comes_and_shares_its_position_with_catch_up(box, log, verb, backlog):
    watch = start(box, "--event-log", "logs/events.jsonl", "--quiet-empty", verb=verb)
    eventually(lambda: told(watch) == backlog)
    append(log.path, *log.ran("ls"))
    append(log.path, log.says("news"))
    eventually(lambda: told(watch) == [*backlog, "news"])
    assert "already watching" in box.run("observe", "watch", code=1).stderr
    assert watch.stop() == 0
    assert watch.json()[-1].items() >= {"type": "stopped", "reason": "signal", "eventCount": 1 + bool(backlog)}.items()
    assert box.json("observe", "catch-up")["entries"] == []
    assert "digest" not in json.loads((box.state / "observer/logs/events.jsonl").read_text().splitlines()[-1])


def test_a_skipped_backlog_is_a_gap_and_strictly_an_error(box, log):
    box.run("observe", "catch-up")
    append(log.path, log.says("unread"))
    assert [event["type"] for event in box.lines("observe", "watch", "--strict-baseline", code=1)] == [
        "baseline-gap",
        "error",
    ]
    gap, baseline = start(box).json()
    assert (gap["skippedFromIndex"], gap["skippedToIndex"], baseline["baselineRecordIndex"]) == (2, 2, 3)


def test_continuous_writing_is_told_after_the_longest_wait(box, log):
    watch = start(box, "--debounce-sec", "60", "--max-pending-sec", "0.2")
    assert eventually(lambda: append(log.path, log.says("more")) and told(watch))


def test_a_newer_session_is_named_once_and_never_switched_to(box, log):
    watch, newer = start(box, "--heartbeat-sec", "0.1"), Claude(box.home, "newer", box.project)
    append(newer.path, newer.user("elsewhere"))
    watch.wait_for("newer-session-candidate")
    append(newer.path, newer.says("still elsewhere"))
    append(log.path, log.says("here"))
    eventually(lambda: told(watch) and watch.json("heartbeat"))
    assert (told(watch), len(watch.json("newer-session-candidate"))) == (["here"], 1)


def test_both_finds_a_session_that_starts_later(box, log):
    watch, codex = start(box, "--runtime", "both"), Codex(box.home, cwd=box.project)
    append(codex.path, codex.meta(), codex.message("user", "late"))
    eventually(lambda: "late" in told(watch))
    assert [baseline["runtime"] for baseline in watch.json("baseline")] == ["claude-code", "codex"]


def test_pause_holds_flush_tells_and_stop_ends(box, log):
    watch = start(box)
    box.run("observe", "watch-ctl", "pause")
    append(log.path, log.says("held"))
    eventually(lambda: box.json("observe", "watch-ctl", "status")["targets"][0]["recordsBehind"] == 1)
    assert told(watch) == []
    box.run("observe", "watch-ctl", "flush")
    eventually(lambda: told(watch) == ["held"])
    box.run("observe", "watch-ctl", "resume")
    append(log.path, log.says("free"))
    eventually(lambda: told(watch) == ["held", "free"])
    assert box.json("observe", "watch-ctl", "stop", "--pid", "1", code=3)["noMatchingWatcher"]
    assert box.json("observe", "watch-ctl", "stop")["watcher"]["pid"] == watch.pid
    assert (watch.wait(), watch.json()[-1]["reason"]) == (0, "control-stop")


def test_a_dead_watchers_pid_is_never_signalled(box, log):
    watch = start(box)
    watch.stop(signal.SIGKILL)
    stranger = box.spawn(["sleep", "100"])
    for path in list((box.state / "observer/watchers").iterdir()):
        path.with_stem(str(stranger.pid)).write_text(path.read_text().replace(str(watch.pid), str(stranger.pid)))
    assert box.json("observe", "watch-ctl", "stop", "--pid", stranger.pid)["noActiveWatcher"]
    assert stranger.process.poll() is None


def test_the_runtime_limit_stops_it(box, log):
    assert box.lines("observe", "--watch", "--max-runtime-min", "0.002")[-1]["reason"] == "max-runtime"


@pytest.mark.parametrize("name", ["../x", "/tmp/x", "readers/default/x", "x.lock"])
def test_the_event_log_stays_in_its_place(box, log, name):
    assert "--event-log" in box.run("observe", "watch", "--event-log", name, code=1).stderr


def test_a_blocked_cursor_session_leaves_the_watcher_running_but_unhealthy(box):
    cursor = Cursor(box.home, cwd=box.project)
    append(cursor.path, cursor.user("go"), cursor.says("one"), cursor.ended())
    watch = start(box, "--session", f"cursor:{cursor.chat}")
    cursor.replace_last_line(cursor.user("again"))
    append(cursor.path, cursor.says("two"))
    eventually(lambda: told(watch) == ["two"])
    cursor.path.write_text("")
    eventually(lambda: box.json("observe", "watch-ctl", "status")["health"]["reasons"] == ["cursor-continuity-blocked"])
    append(cursor.path, cursor.user("go"), cursor.says("replayed"), cursor.ended())
    watch.wait_for("PREFIX_MISMATCH")  # the log is quiet now, so only the reset can wake it
    box.run("observe", "state", "reset", "--session", f"cursor:{cursor.chat}")
    eventually(lambda: told(watch) == ["two", "replayed"])


@pytest.mark.parametrize(
    "words",
    [
        ["watch", "--runtime", "codx"],
        ["--watch", "--nope"],
        ["catch-up-then-watch", "stray"],
        ["watch", "--session", "x"],
    ],
)
def test_any_failure_of_a_json_watch_is_one_error_event(box, words):
    done = box.run("observe", *words, "--json", code=1)
    event = json.loads(done.stdout)
    assert (event["type"], done.stderr) == ("error", f"[session-observer] {event['message']}\n")


def test_a_flags_value_is_not_taken_for_the_verb(box):
    assert box.run("observe", "--snippet", "watch", "review", "--json", "--nope", code=1).stdout == ""
