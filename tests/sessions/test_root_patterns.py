"""Patterns under [roots]."""

import pytest

from tests.support.records import Claude
from tests.support.sandbox import append, start_ticks


def session(box, folder, name="a"):
    log = Claude(box.home / folder, name)
    append(log.path, *log.ran(f"sudo {name}"))
    return log


def configure(box, *roots):
    box.configure(f"[roots]\nclaude-code = {list(roots)}")


@pytest.mark.parametrize(
    ("root", "found"),
    [
        ("~/tasks/*/.claude", ["sudo a", "sudo b"]),
        ("~/tasks/[0-9]/.claude", ["sudo a"]),
        ("~/tasks/**/.claude", ["sudo a", "sudo b", "sudo c"]),
        ("~/tasks/[old]/.claude", ["sudo b"]),
    ],
)
def test_a_pattern_finds_its_folders_and_a_real_name_is_no_pattern(box, root, found):
    for folder, name in (("1", "a"), ("[old]", "b"), ("deep/er", "c")):
        session(box, f"tasks/{folder}", name)
    configure(box, root)
    assert sorted(alert["command"] for alert in box.scan()) == found


def test_a_pattern_that_also_matches_the_usual_folder_doubles_nothing(box):
    session(box, ".")
    configure(box, "~/.claude*")
    assert len(box.scan()) == len(box.lines("recap", "--since", "9999d")) == 1
    assert "~/.claude*: 1 log\n" in box.run("doctor").stdout


def test_a_folder_that_appears_later_is_followed(box):
    configure(box, "~/tasks/*/.claude")
    assert "~/tasks/*/.claude: no folder matches yet" in box.run("doctor").stdout
    service = box.serve()
    session(box, "tasks/new", "late")
    assert "session late" in service.wait_for("sudo late")


def test_a_status_file_in_a_matched_folder_is_read(box):
    log, agent = session(box, "tasks/1"), box.launch("claude", wrapped=False)
    report = {"pid": agent.pid, "sessionId": "a", "cwd": log.cwd, "procStart": start_ticks(agent.pid)}
    append(box.home / f"tasks/1/.claude/sessions/{agent.pid}.json", report)
    configure(box, "~/tasks/*/.claude")
    assert [row["session_id"] for row in box.json("status") if row["pid"] == agent.pid] == ["a"]
