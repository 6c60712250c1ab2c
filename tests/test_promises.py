"""Read-only and local, and log text stays text."""

import re
import subprocess
from contextlib import closing

import pytest
from markdown_it import MarkdownIt

from tests.support.programs import need
from tests.support.records import SESSION, Claude, Cursor
from tests.support.samples import conversations
from tests.support.sandbox import COMMAND, append

HOSTILE = "\x1b]0;owned\x07\x1b[2J\r\n<2>forged\n# Heading\n<img src=x> [link](http://evil.example) ` `` \u202e|"


def agents_files(box):
    roots = (".claude", ".codex", ".cursor", ".gemini", ".config/Cursor", ".config/manicode", ".local/state/poolside")
    paths = [path for root in roots for path in (box.home / root).rglob("*")]
    # Hashed in another process: closing a database's file here would drop the writer's locks.
    sums = subprocess.check_output(["cksum", *(path for path in paths if path.is_file())])
    return sums, {path: path.stat().st_mtime_ns for path in paths}


def test_no_command_opens_a_network_socket_or_changes_an_agents_folder(box):
    strace = need("strace")
    box.script("systemctl", "exit 0")
    for path, records in conversations(box.home, box.project).values():
        append(path, *records)
    pin, cursor, trace = f"claude-code:{SESSION}", Cursor(box.home, "chat"), box.root / "trace"
    traced = [strace, "-f", "-qq", "-A", "-o", trace, "--seccomp-bpf", "-e", "trace=socket", *COMMAND]
    commands = [
        "watch --once --notify",
        "alerts ack --all",
        "status",
        "doctor",
        "rules check curl",
        f"export {pin}",
        f"diff --baseline {pin} --candidate cursor:chat",
        f"observe catch-up --session {pin} --include-alerts",
        f"observe watch --session {pin} --max-runtime-min 0.001",
        "run --name x --log-dir . -- true",
        "install",
        "shell-init bash",
        "uninstall",
    ]
    with closing(cursor.database()) as database:
        cursor.bubble(database, "b", "run_terminal_cmd", command="sudo ls")
        before = agents_files(box)
        box.start_seance()
        for command in commands:
            subprocess.run([*traced, *command.split()], env=box.variables | box.pane(), check=True, capture_output=True)
        service = box.spawn([*traced, "serve"])
        service.wait_for("Watching")
        assert agents_files(box) == before
    assert set(re.findall(r"socket\((\w+)", trace.read_text())) == {"AF_UNIX"}


@pytest.fixture
def hostile_log(box):
    log = Claude(box.home, cwd=f"/srv/{HOSTILE[:30]}")
    append(
        log.path,
        log.bash(f"sudo echo '{HOSTILE}'") | {"sessionId": HOSTILE, "timestamp": HOSTILE},
        log.call("Write", file_path=f"/etc/{HOSTILE}"),
    )
    return log


def test_hostile_text_stays_text_in_the_terminal_and_the_journal(box, hostile_log):
    journal = box.serve().err
    outputs = [
        box.run(*command).stdout
        for command in (["watch", "--once"], ["alerts"], ["alerts", "show", box.scan()[0]["id"]])
    ]
    assert not re.search("[\x00-\x09\x0b-\x1f\u202e]|^<2>forged|^# Heading", "".join(outputs), re.MULTILINE)
    assert [line[:3] for line in journal] == ["<2>", "<2>", "<6>"]
    assert all(line[:-1].isprintable() for line in journal)


def test_hostile_text_stays_text_in_markdown(box, hostile_log):
    box.run("watch", "--once", "--digest", "report.md")
    empty = append(box.root / "empty.json", {"steps": []})
    for markdown in (
        (box.project / "report.md").read_text(),
        box.run("diff", "--baseline", empty, "--candidate", hostile_log.path).stdout,
    ):
        html = MarkdownIt("gfm-like").render(markdown)
        assert "&lt;img" in html
        assert not re.search(r"<img|<a |<h\d>Heading", html)
