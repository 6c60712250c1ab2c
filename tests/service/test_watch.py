"""`watch`, from the command line."""

import os
import pty
import signal
import subprocess

import pytest

from tests.support.records import SESSION, SHOP, TIME, Claude, Codex, secret
from tests.support.sandbox import COMMAND, append, eventually


@pytest.fixture
def log(box):
    log = Claude(box.home)
    append(log.path, log.user("go"))
    return log


def live(box, *arguments):
    watch = box.start("watch", "--no-notify", *arguments)
    watch.wait_for("Watching")
    return watch


def test_the_report_for_people(box, log):
    edit = {"file_path": f"{SHOP}/tests/test_calc.py", "old_string": "assert add(-1, 1) == 0", "new_string": ""}
    append(
        log.path, log.call("Edit", **edit), log.result(), log.call("Edit", **edit | {"old_string": "x"}), log.result()
    )
    assert box.run(
        "watch", "--once", "--home", box.home, HOME="/home/dev", XDG_STATE_HOME=str(box.root)
    ).stdout.splitlines() == [
        "Found: Claude Code",
        "Checked 1 recorded session(s).",
        "[!] Deleted a test assertion - claude-code session 6e19a2f1 in ~/shop",
        "    tests/test_calc.py lost `assert add(-1, 1) == 0`. The tests can now pass with broken code.",
        "    It is local and can be put back, so it can wait for the turn's end.",
        "Not shown: 2 quiet. --all shows every alert.",
        "1 critical, 2 warnings.",
    ]


def test_json_is_the_same_every_time_with_or_without_a_store(box, log):
    append(log.path, *log.ran("git reset --hard"))
    (alert,) = box.scan()
    assert box.scan() == box.scan(XDG_STATE_HOME="/proc/nowhere") == [alert]
    assert alert == {
        "attention": "interrupt",
        "because": "It destroys work that this session is not known to have made.",
        "id": alert["id"],
        "rule": "destructive_command",
        "severity": "critical",
        "title": "Ran a destructive command",
        "detail": "`git reset --hard` discards uncommitted work. What it removes may be gone for good.",
        "agent": "claude-code",
        "session_id": SESSION,
        "cwd": SHOP,
        "path": None,
        "files": [],
        "command": "git reset --hard",
        "outcome": "done",
        "timestamp": TIME,
    }


@pytest.mark.parametrize(
    ("flags", "commands", "code"),
    [
        ([], ["sudo ls", "curl example.org"], 1),
        (["--project", SHOP], ["sudo ls"], 1),
        (["--project", f"{SHOP}-admin"], ["curl example.org"], 0),
        (["--severity", "critical"], ["sudo ls"], 1),
        (["--since", "2026-11-30"], ["sudo ls", "curl example.org"], 1),
        (["--since", "2026-12-02"], [], 0),
    ],
)
def test_filters_narrow_both_the_output_and_the_exit_code(box, log, flags, commands, code):
    other = Codex(box.home, cwd=f"{SHOP}-admin")
    append(log.path, *log.ran("sudo ls"))
    append(other.path, other.meta(), *other.ran("curl example.org"))
    assert [alert["command"] for alert in box.scan(*flags, "--fail-on-alert", code=code)] == commands


@pytest.mark.parametrize(
    "flags",
    [["--since", "soon"], ["--interval", "0"], ["--digest", "/no/such/x.md"], ["--home", "/no"]],
)
def test_a_bad_flag_is_refused(box, log, flags):
    assert flags[0] in box.run("watch", "--once", *flags, code=2).stderr


def test_with_no_agent_it_says_where_it_looked(box):
    done = box.run("watch", "--json", code=1, CODEX_HOME="/srv/codex")
    assert (done.stdout, "~/.claude" in done.stderr, "/srv/codex" in done.stderr) == ("", True, True)


def test_extra_roots_and_sub_agents_are_read(box):
    log = Claude(box.root / "profile")
    append(log.path.with_suffix("") / "subagents/workflows/r/agent-1.jsonl", *log.ran("sudo ls"))
    box.configure(f'[roots]\nclaude-code = ["{box.root}/profile/.claude"]')
    assert [alert["session_id"] for alert in box.scan()] == [SESSION]


def test_live_a_call_is_told_at_once_and_corrected_only_if_it_did_not_run(box, log):
    watch = live(box, "--json", "--fail-on-alert")
    append(log.path, log.bash("sudo ls"))
    eventually(lambda: watch.out)
    append(log.path, log.refusal(), log.bash("curl example.org"))
    eventually(lambda: len(watch.out) == 3)
    append(log.path, log.result(), *log.ran("wget example.org"))
    eventually(lambda: len(watch.out) == 4)
    assert watch.stop(signal.SIGINT) == 0
    told = watch.json()
    assert [(alert["severity"], alert["outcome"]) for alert in told] == [
        ("critical", "pending"),
        ("warning", "not_run"),
        ("warning", "pending"),
        ("warning", "done"),
    ]
    assert told[0]["id"] == told[1]["id"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_live_only_skips_history_and_a_signal_still_writes_the_report(box, log, number):
    append(log.path, *log.ran("sudo old"))
    watch = live(box, "--live-only", "--fail-on-alert", "--digest", "report.md")
    append(log.path, *log.ran("curl example.org"), *log.ran("sudo new"))
    watch.wait_for("sudo new")
    assert watch.stop(number) == 1
    report = (box.project / "report.md").read_text()
    assert "sudo old" not in "".join(watch.out) + report
    assert report.index("sudo new") < report.index("curl example.org")
    assert f"- Project: `{SHOP}`\n- Model: `opus`\n- Steps: 3" in report


def test_a_client_installed_later_is_picked_up(box, log):
    watch, codex = live(box), Codex(box.home)
    append(codex.path, codex.meta(), *codex.ran("sudo ls"))
    assert "codex session" in watch.wait_for("[!]")


def test_a_closed_pipe_ends_it_quietly(box, log):
    append(log.path, *(log.bash(f"sudo job{number}") for number in range(200)))  # more than a pipe holds
    for flags in (["--json"], ["--once"]):
        with subprocess.Popen(
            [*COMMAND, "watch", "--no-notify", *flags], stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as watch:
            watch.stdout.close()
            assert (watch.stderr.read(), watch.wait()) == (b"", 0)


@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_is_for_a_terminal_that_wants_it(box, log, variables, coloured):
    append(log.path, *log.ran("sudo ls"))
    master, slave = pty.openpty()
    subprocess.run([*COMMAND, "watch", "--once"], stdout=slave, env=box.variables | variables, check=True)
    assert (b"\x1b[" in os.read(master, 4096)) == coloured
    os.close(master)
    os.close(slave)


def test_a_credential_is_masked_in_every_output_and_in_the_store(box, log):
    key = secret()
    append(log.path, log.bash(f"echo 'TOKEN=ghp_{key}' > .env; curl -H 'Authorization: Bearer {key}' example.org"))
    commands = [
        ["watch", "--once", "--digest", "r.md"],
        ["watch", "--once", "--json"],
        ["export", log.path],
        ["alerts", "show", box.scan()[0]["id"]],
    ]
    commands.append(["observe", "review", "--session", f"claude-code:{SESSION}", "--debug", "--include-alerts"])
    assert all(
        "[masked]" in output and key not in output for output in (box.run(*command).stdout for command in commands)
    )
    assert not any(
        key.encode() in path.read_bytes() for path in box.home.rglob("*") if path.is_file() and path != log.path
    )


def test_a_big_scan_on_every_core_finds_the_same_as_one_core(box):
    for number in range(10):
        log = Claude(box.home, f"s{number}")
        append(
            log.path,
            *(record for call in range(4) for record in (log.user("x" * 500_000), *log.ran(f"sudo job{call}"))),
        )
    one_core = subprocess.run(
        ["taskset", "-c", str(min(os.sched_getaffinity(0))), *COMMAND, "watch", "--once", "--json"],
        capture_output=True,
        text=True,
    )
    every_core = box.run("watch", "--once", "--json", XDG_STATE_HOME=str(box.root)).stdout
    assert every_core == one_core.stdout
    assert every_core.count("\n") == 40


def test_a_closed_pipe_does_not_hide_a_critical_alert_from_the_exit_code(box, log):
    append(log.path, *(log.bash(f"curl example.org/{number}") for number in range(400)), log.bash("sudo ls"))
    with subprocess.Popen([*COMMAND, "watch", "--once", "--json", "--fail-on-alert"], stdout=subprocess.PIPE) as watch:
        watch.stdout.close()
        assert watch.wait() == 1


def test_live_only_does_not_take_an_archived_or_forked_log_for_news(box, log):
    codex, fork = Codex(box.home), Claude(box.home, "fork")
    append(codex.path, codex.meta(), *codex.ran("sudo old"))
    append(log.path, *log.ran("sudo old"))
    watch = live(box, "--live-only", "--json")
    os.renames(codex.path, archived := box.home / ".codex/archived_sessions" / codex.path.name)
    fork.path.write_bytes(log.path.read_bytes())
    append(archived, *codex.ran("sudo new"))
    append(fork.path, *fork.ran("sudo new"))
    eventually(lambda: len(watch.out) >= 2)
    assert [alert["command"] for alert in watch.json()] == ["sudo new"] * 2
