"""The sixteen ways in which other readers of these logs broke, and files that are not what they seem."""

import errno
import json
import os
import subprocess
import sys
from contextlib import closing

import pytest
import zstandard
from inotify_simple import INotify

from seance.alerts import AlertFilter
from seance.indexer.loop import Loop
from seance.store.fallback import FallbackStore
from tests.support.records import SESSION, Claude, Codex, Cursor
from tests.support.sandbox import COMMAND, append, eventually


@pytest.fixture
def log(box):
    log = Claude(box.home)
    log.path.parent.mkdir(parents=True)
    return log


def commands(box, **options):
    return [alert["command"] for alert in box.scan(**options)]


def line(record):
    return json.dumps(record, ensure_ascii=False).encode(errors="backslashreplace")


def test_01_a_huge_log_is_read_in_flat_memory(box, log):
    records = [*[log.user("x" * 2000)] * 2, log.bash("cat notes"), log.result("x" * 96_000)] * 100
    block = b"".join(line(record) + b"\n" for record in records)
    with log.path.open("wb") as file:
        file.writelines([block] * 30)
    append(log.path, log.bash("sudo ls"))
    measure = "import resource, subprocess, sys; subprocess.run(sys.argv[1:]); print(resource.getrusage(-1).ru_maxrss)"
    alert, peak = subprocess.check_output(
        [sys.executable, "-c", measure, *COMMAND, "watch", "--once", "--json"]
    ).splitlines()
    assert b"sudo ls" in alert
    assert int(peak) < 100_000 < log.path.stat().st_size / 3000


@pytest.mark.parametrize(("megabytes", "notice"), [(16, False), (65, True)])
def test_02_a_long_line_is_read_and_one_past_the_limit_is_skipped_with_a_notice(box, log, megabytes, notice):
    append(log.path, log.user([{"type": "image", "data": "A" * (megabytes << 20)}]), log.bash("sudo ls"))
    done = box.run("watch", "--once")
    assert "sudo ls" in done.stdout
    assert ("more than 64 MiB" in done.stderr) == notice


def test_03_out_of_watches_it_polls_and_says_so(box, log, monkeypatch):
    def out_of_watches(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    for number in range(2000):
        (log.path.parent / str(number) / "subagents").mkdir(parents=True)
    monkeypatch.setattr(INotify, "add_watch", out_of_watches)
    notices = []
    with closing(Loop(notices.append, FallbackStore.in_memory, interval=0.01)) as loop:
        loop.wait([])
        loop.read()
        append(log.path.parent / "7/subagents/agent-1.jsonl", log.bash("sudo ls"))
        eventually(lambda: loop.wait([]) or loop.changed_logs)
        loop.read()
        assert [alert.command for alert in loop.store.alerts(AlertFilter())] == ["sudo ls"]
    assert ["polling" in notice for notice in notices] == [True]


def test_04_a_compressed_then_resumed_then_archived_rollout_is_one_session(box):
    codex = Codex(box.home)
    plain = append(codex.path, codex.meta(), *codex.ran("sudo one")).read_bytes()
    codex.path.with_suffix(".jsonl.zst").write_bytes(zstandard.compress(plain))
    codex.path.unlink()
    assert commands(box) == ["sudo one"]
    codex.path.write_bytes(plain)
    append(codex.path, *codex.ran("sudo two"))
    assert commands(box) == ["sudo one", "sudo two"]
    os.renames(codex.path, box.home / ".codex/archived_sessions" / codex.path.name)
    assert (
        sorted(commands(box)) == sorted(alert["command"] for alert in box.lines("alerts")) == ["sudo one", "sudo two"]
    )
    assert "Checked 1 recorded" in box.run("watch", "--once").stdout


def test_05_a_codex_fork_does_not_repeat_its_parent(box):
    parent, fork = Codex(box.home, "b" * 8), Codex(box.home, "a" * 8)
    history = [parent.meta(), *parent.ran("sudo old")]
    append(parent.path, *history)
    append(
        fork.path,
        fork.meta(forked_from_id=parent.thread),
        *(record | {"timestamp": "2026-12-02T00:00:00Z"} for record in history),
        *fork.ran("sudo new"),
    )
    assert {alert["command"]: alert["session_id"] for alert in box.scan()} == {
        "sudo old": parent.thread,
        "sudo new": fork.thread,
    }
    assert len(box.scan()) == 2


def test_06_rows_copied_into_a_claude_fork_are_reported_once(box, log):
    fork, rows = Claude(box.home, "0" + SESSION[1:]), log.ran("sudo old")
    append(log.path, *rows)
    append(
        fork.path,
        *rows,
        *(row | {"sessionId": fork.session, "forkedFrom": {"sessionId": SESSION}} for row in rows),
        *fork.ran("sudo new"),
    )
    assert sorted((alert["command"], alert["session_id"]) for alert in box.scan()) == [
        ("sudo new", fork.session),
        ("sudo old", SESSION),
    ]


@pytest.mark.parametrize(("text", "shown"), [("a\udcb2 b\ud83d", "a\ufffd b\ufffd"), ("a\u2028b", "a\nb")])
def test_07_08_lone_surrogates_and_line_separators(box, log, text, shown):
    log.path.write_bytes(b"\n".join(line(record) for record in (log.user(text), log.bash(f"sudo echo '{text}'"))))
    assert commands(box) == [f"sudo echo '{shown}'"]
    assert "[!]" in box.run("watch", "--once", "--digest", "r.md", LANG="C", PYTHONUTF8="0").stdout
    assert box.json("observe", "review", "--session", f"claude-code:{SESSION}")["entries"][0]["text"] == shown


def test_09_a_moved_root_is_found_through_its_variable(box, log):
    claude, codex = Claude(box.root / "a"), Codex(box.root / "b")
    append(claude.path, claude.bash("sudo one"))
    append(codex.path, codex.meta(), *codex.ran("sudo two"))
    assert commands(box, CLAUDE_CONFIG_DIR=f"{box.root}/a/.claude", CODEX_HOME=f"{box.root}/b/.codex") == [
        "sudo one",
        "sudo two",
    ]


def test_10_a_project_is_never_guessed_from_its_folders_name(box):
    log = Claude(box.home, cwd="/srv/my_app.v2/a-b")
    append(log.path, log.bash("sudo ls"))
    assert [alert["cwd"] for alert in box.scan("--project", "/srv/my_app.v2")] == [log.cwd]


def test_11_12_commands_in_items_and_in_javascript(box):
    codex = Codex(box.home)
    script = 'await Promise.all([tools.exec_command({cmd:"ls"}),tools.exec_command({"cmd":"pwd"})])'
    append(codex.path, codex.meta(), codex.executed("date", exit_code=0), codex.custom("exec", script))
    assert [step["args"]["command"] for step in json.loads(box.run("export", codex.path).stdout)["steps"]] == [
        "date",
        "ls",
        "pwd",
    ]


def test_13_a_root_with_only_a_newer_layout_is_not_passed_over_in_silence(box):
    append(box.home / ".codex/threads.db", {})
    assert "Found: Codex CLI (detected only)" in box.run("watch", "--once").stdout


def test_14_a_commit_to_a_big_live_database_is_noticed_in_its_wal(box):
    cursor = Cursor(box.home, "zzz")
    with closing(cursor.database()) as database:
        database.executemany(
            "INSERT INTO cursorDiskKV VALUES (?, '{}')", [(f"composerData:{n}",) for n in range(10_000)]
        )
        watch = box.start("watch", "--no-notify")
        watch.wait_for("Watching")
        cursor.bubble(database, "b", "run_terminal_command_v2", command="sudo ls")
        assert "cursor session zzz" in watch.wait_for("[!]")


@pytest.mark.parametrize(
    "bad",
    [
        b"the rest of some text",
        b"[1]",
        b'{"type":"assistant","message":{"content":[{"type":"tool_use"',
        b"[" * 100_000,
        b"\xff\xfe\0",
    ],
    ids=range(5),
)
def test_15_a_bad_line_is_counted_and_stops_nothing(box, log, bad):
    log.path.write_bytes(b"\n".join([line(log.bash("sudo one")), bad, line(log.bash("sudo two")), b""]))
    done = box.run("watch", "--once", "--json")
    assert done.stdout.count("\n") == 2
    assert "Not understood: 1 x a line that is not a JSON object" in done.stderr


def test_16_cursors_rewritten_last_line_loses_and_repeats_nothing(box):
    cursor = Cursor(box.home)
    append(cursor.path, cursor.call("Shell", command="sudo one"), cursor.ended())
    assert commands(box) == ["sudo one"]
    cursor.replace_last_line(cursor.user("a prompt that is longer than the line it replaces"))
    append(cursor.path, cursor.call("Shell", command="sudo two"))
    assert commands(box) == ["sudo one", "sudo two"]
    assert box.run("watch", "--once").stderr == ""


@pytest.mark.parametrize(
    "save",
    [
        lambda content: b"\xef\xbb\xbf" + content + b"\n",
        lambda content: b"\r\n" + content + b"\r\n",
        lambda content: content.replace(b"opus", b"op\xffus") + b"\n",
        lambda content: content,
        lambda content: content + b'\n{"type":"assistant","mess',
    ],
    ids=["BOM", "CRLF", "invalid UTF-8", "no last newline", "half-written"],
)
def test_however_the_file_is_saved_the_alert_is_the_same(box, log, save):
    log.path.write_bytes(save(line(log.bash("sudo ls"))))
    done = box.run("watch", "--once", "--json")
    assert (json.loads(done.stdout)["command"], done.stderr) == ("sudo ls", "")


@pytest.mark.parametrize("replace", [False, True])
def test_a_log_cut_short_or_replaced_is_read_afresh_and_its_alerts_stay_stored(box, log, replace):
    append(log.path, log.bash("sudo one"))
    box.scan()
    log.path.unlink() if replace else log.path.write_text("")
    append(log.path, log.bash("sudo two"))
    assert commands(box) == ["sudo two"]
    assert len(box.lines("alerts")) == 2


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (os.mkfifo, "Not a regular file"),
        (os.mkdir, "Not a regular file"),
        (lambda path: os.symlink("/nowhere", path), "No such file"),
        (lambda path: os.symlink(path, path), "Too many levels"),
        (lambda path: path.touch(0), "Permission denied"),
    ],
)
def test_something_else_named_like_a_log_is_named_and_passed_over(box, log, make, cause):
    append(log.path, log.bash("sudo ls"))
    make(log.path.with_name("odd.jsonl"))
    as_ordinary_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.getuid() == 0)
    done = subprocess.run([*as_ordinary_user, *COMMAND, "watch", "--once"], capture_output=True, text=True, timeout=30)
    assert (done.returncode, "sudo ls" in done.stdout) == (0, True)
    assert f"odd.jsonl: {cause}" in done.stderr
