"""`export` and `diff`."""

import json

import pytest

from tests.support.records import SESSION, SHOP, Claude
from tests.support.samples import conversations
from tests.support.sandbox import append


@pytest.fixture
def log(box):
    log = Claude(box.home)
    append(log.path, *log.ran("pytest"))
    edit = log.call("Edit", file_path=f"{SHOP}/a.py", old_string="x", new_string="y")
    append(
        log.path,
        edit,
        log.refusal(),
        log.call("Write", file_path="b.py", content="z"),
        log.call("Grep", pattern="q"),
    )
    return log


def test_a_pin_exports_every_call(box, log):
    box.run("export", f"claude-code:{SESSION[:8]}", "--output", "run.json")
    trajectory = json.loads((box.project / "run.json").read_text())
    assert trajectory["metadata"]["session_id"] == SESSION
    assert [(step["type"], step["tool"], step["args"], step["outcome"]) for step in trajectory["steps"]] == [
        ("tool_call", "run_command", {"command": "pytest"}, "done"),
        ("tool_call", "str_replace", {"path": f"{SHOP}/a.py", "old_string": "x", "new_string": "y"}, "not_run"),
        ("tool_call", "write_file", {"path": "b.py", "content": "z"}, "pending"),
        ("tool_call", "Grep", {"pattern": "q"}, "pending"),
    ]


@pytest.mark.parametrize("client", ["claude-code", "codex", "cursor", "pool", "codebuff", "antigravity"])
def test_a_log_copied_elsewhere_is_known_by_its_records(box, client):
    trajectory = json.loads(
        box.run("export", append(box.root / "copy.jsonl", *conversations(box.home)[client][1])).stdout
    )
    assert trajectory["metadata"]["agent"] == client
    assert any("rm -rf src" in step["args"].get("command", "") for step in trajectory["steps"])


def test_diff_names_what_changed(box, log):
    box.run("export", log.path, "--output", "before.json")
    assert (
        "Changed: no"
        in box.run("diff", "--baseline", "before.json", "--candidate", log.path, "--fail-on-change").stdout
    )
    other = Claude(box.home, "other", "/srv/copy")
    append(other.path, other.bash("make"), other.call("Write", file_path="/srv/copy/a.py", content=""))
    box.run(
        "diff",
        "--baseline",
        "before.json",
        "--candidate",
        "claude-code:other",
        "--output",
        "d.json",
        "--fail-on-change",
        code=1,
    )
    changes = json.loads((box.project / "d.json").read_text())
    assert changes.pop("tools")["str_replace"] == {"baseline": 1, "candidate": 0}
    assert changes == {
        "baseline_steps": 4,
        "candidate_steps": 2,
        "step_delta": -2,
        "changed": True,
        "files_newly_touched": [],
        "files_no_longer_touched": ["b.py"],
        "commands_added": ["make"],
        "commands_removed": ["pytest"],
    }


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("nothing", "neither a file nor a pin"),
        ("codex:x", "No codex session"),
        ("/etc/passwd", "neither a trajectory"),
        ("/tmp", "Not a regular"),
    ],
)
def test_a_bad_source_is_named(box, source, cause):
    assert cause in box.run("export", source, code=1).stderr
