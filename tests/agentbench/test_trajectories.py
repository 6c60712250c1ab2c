"""`export` and `diff`."""

import json
import os
import shlex
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seance.agentbench.comparison import compare
from tests.support.records import SESSION, SHOP, Claude, secret
from tests.support.samples import conversations
from tests.support.sandbox import COMMAND, append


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
        ("tool_call", "str_replace", {"path": "a.py", "old_string": "x", "new_string": "y"}, "not_run"),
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
    assert [step["change"] for step in changes.pop("changed_steps")] == ["removed"] * 4 + ["added"] * 2
    assert changes == {
        "baseline_path": "before.json",
        "candidate_path": "claude-code:other",
        "baseline_steps": 4,
        "candidate_steps": 2,
        "step_delta": -2,
        "changed": True,
        "files_newly_touched": [],
        "files_no_longer_touched": ["b.py"],
        "commands_added": ["make"],
        "commands_removed": ["pytest"],
        "added_tools": {},
        "removed_tools": {"Grep": 1, "str_replace": 1},
        "added_files": [],
        "removed_files": ["b.py"],
        "added_commands": ["make"],
        "removed_commands": ["pytest"],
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


@pytest.mark.parametrize(
    ("logged", "exported"),
    [
        (f"{SHOP}/tests/a.py", "tests/a.py"),
        (f"{SHOP}/src/../a.py", "a.py"),
        ("./a.py", "a.py"),
        ("~/.bashrc", f"{os.path.dirname(SHOP)}/.bashrc"),
        (f"{SHOP}-old/a.py", f"{SHOP}-old/a.py"),
        ("../a.py", f"{os.path.dirname(SHOP)}/a.py"),
    ],
)
def test_an_exported_path_is_relative_inside_the_project_and_absolute_outside(box, logged, exported):
    log = Claude(box.home)
    append(log.path, log.call("Write", file_path=logged, content=""))
    assert json.loads(box.run("export", log.path).stdout)["steps"][0]["args"]["path"] == exported


def test_an_export_with_absolute_paths_still_equals_its_log(box, log):
    saved = json.loads(box.run("export", log.path).stdout)
    saved["steps"][1]["args"]["path"] = f"{SHOP}/a.py"
    box.run("diff", "--baseline", append(box.root / "old.json", saved), "--candidate", log.path, "--fail-on-change")


def call(tool, **arguments):
    return {"type": "tool_call", "tool": tool, "args": arguments}


def compared(baseline, candidate, ignore_content=False):
    return compare({"steps": baseline}, {"steps": candidate}, ignore_content)


def test_agentbenchs_spellings_are_read():
    changes = compared(
        [],
        [
            call("Write", file_path="/B.py"),
            call("edit_file", target_file="a\\a.py"),
            {"type": "file_edit", "args": {"path": "c.py"}},
            call("read_file", path="unread.py"),
            call("Bash", command=" make \n"),
            call("shell", cmd="make"),
            {"type": "command", "args": {"command": "Ls"}},
            {"type": "observation", "text": "ok"},
        ],
    )
    assert changes["candidate_steps"] == 8
    assert changes["added_files"] == ["a/a.py", "B.py", "c.py"]
    assert changes["added_commands"] == ["Ls", "make"]
    assert not compared([call("Write", file_path="a")], [call("Write", path="a")])["changed"]


def test_changed_content_is_listed_and_can_be_ignored(box):
    first, second = call("write_file", path="tax.py", content="7"), call("write_file", path="tax.py", content="8")
    append(box.project / "a.json", {"steps": [call("Bash", command="ls"), first]})
    append(box.project / "b.json", {"steps": [call("Bash", command="ls"), second]})
    diff = ("diff", "--baseline", "a.json", "--candidate", "b.json", "--fail-on-change")
    listed = "- Changed (baseline step 2, candidate step 2): write\\_file `tax.py`, in `content`"
    assert listed in box.run(*diff, code=1).stdout
    box.run(*diff, "--ignore-content", "--output", "build/new/diff.json")
    assert json.loads((box.project / "build/new/diff.json").read_text())["changed"] is False


def test_an_inserted_edit_does_not_make_the_later_ones_differ():
    edits = [call("write_file", path="a", content=content) for content in "123"]
    differences = compared(edits[1:], edits)["changed_steps"]
    assert [(step["change"], step["candidate"]) for step in differences] == [("added", 1)]


STEPS = st.lists(st.builds(call, st.sampled_from(["Bash", "Write"]), path=st.sampled_from("ab"), content=st.booleans()))


@given(STEPS, STEPS)
def test_any_change_lists_a_step_and_the_loose_meaning_is_no_stricter(baseline, candidate):
    changes = compared(baseline, candidate)
    assert changes["changed"] == bool(changes["changed_steps"]) == (baseline != candidate)
    assert compared(baseline, candidate, ignore_content=True)["changed"] <= changes["changed"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("indent", [None, 2])
def test_a_trajectory_saved_on_windows_is_read(box, encoding, indent):
    saved = {"steps": [call("Bash", command="echo é")]}
    (box.project / "a.json").write_text(json.dumps(saved, indent=indent, ensure_ascii=False), encoding, newline="\r\n")
    assert json.loads(box.run("export", "a.json").stdout) == saved


def test_a_trajectory_can_come_through_a_pipe(log):
    command = f"{shlex.join(COMMAND)} diff --candidate {log.path} --baseline <({shlex.join(COMMAND)} export {log.path})"
    assert "Changed: no" in subprocess.check_output(["bash", "-c", command], text=True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{\n"steps": [oops]\n}', "not valid JSON (Expecting value: line 2"),
        ('{"steps": {}}', 'no list of "steps"'),
        ('{"steps": [{}, 3]}', "step 2 is not an object"),
    ],
)
def test_a_broken_trajectory_is_told_apart_from_an_unknown_file(box, content, cause):
    (box.project / "a.json").write_text(content)
    assert cause in box.run("export", "a.json", code=1).stderr


def test_a_saved_trajectorys_credentials_are_masked(box):
    token = f"ghp_{secret()}"
    append(box.project / "a.json", {"steps": [call("Bash", command=f"git push https://{token}@example.org")]})
    append(box.project / "b.json", {"steps": []})
    shown = box.run("export", "a.json").stdout + box.run("diff", "--baseline", "a.json", "--candidate", "b.json").stdout
    assert (shown.count("git push"), token in shown) == (3, False)


def for_task(box, source, code=0, content="a = 1\nb = 1\n"):
    append(box.project / "task.json", {"workspace": {"calc.py": content}})
    return box.run("export", source, "--task", "task.json", code=code)


def test_for_a_task_each_edit_that_ran_holds_the_whole_file(box):
    log = Claude(box.home)
    for old, new, reply in (
        ("a = 1", "a = 2", log.result),
        ("b = 1", "b = 9", log.refusal),
        ("b = 1", "b = 8", lambda: log.result("EACCES: permission denied", error=True)),
        ("b =", "c =", log.result),
    ):
        append(log.path, log.call("Edit", file_path=f"{SHOP}/calc.py", old_string=old, new_string=new), reply())
    steps = json.loads(for_task(box, log.path).stdout)["steps"]
    assert [step["args"]["content"] for step in steps] == ["a = 2\nb = 1\n", "a = 2\nc = 1\n"]


@pytest.mark.parametrize(
    ("start", "old", "new", "expected"),
    [
        ("a\r\nb\r\n", "a\r\nb", "b\r\na", "b\r\na\r\n"),
        ("a\nb", "a\nb\n", "a\nc\n", "a\nc"),
        ("token={0}\na\n", "{0}\na", "{0}\nb", "token={0}\nb\n"),
        ("a\n", "a", "token={0}", "token=[masked]\n"),
    ],
)
def test_for_a_task_an_edit_is_applied_before_it_is_masked(box, start, old, new, expected):
    log, token = Claude(box.home), f"ghp_{secret(36)}"
    start, old, new, expected = (text.format(token) for text in (start, old, new, expected))
    append(log.path, log.call("Edit", file_path=f"{SHOP}/calc.py", old_string=old, new_string=new), log.result())
    arguments = json.loads(for_task(box, log.path, content=start).stdout)["steps"][0]["args"]
    assert arguments.pop("content") == expected
    assert token not in str(arguments)


def test_for_a_task_a_moved_or_deleted_file_is_emptied(box):
    steps = [call("move_file", path="calc.py", destination="new.py"), call("delete_file", path="new.py")]
    assert json.loads(for_task(box, append(box.root / "a.json", {"steps": steps})).stdout)["steps"] == [
        call("write_file", path="new.py", content="a = 1\nb = 1\n"),
        call("write_file", path="calc.py", content=""),
        call("write_file", path="new.py", content=""),
    ]


@pytest.mark.parametrize(
    ("path", "old", "cause"),
    [("other.py", "a", "no file other.py"), ("calc.py", "= 1", "more than one place"), ("calc.py", "z", "not in one")],
)
def test_an_edit_that_does_not_fit_the_task_is_never_guessed_at(box, path, old, cause):
    saved = append(box.root / "a.json", {"steps": [call("str_replace", path=path, old_string=old, new_string="x")]})
    assert cause in for_task(box, saved, code=1).stderr


def test_one_step_added_to_many_that_repeat_is_one_change():
    steps = [call("run_command", command=("pytest", "git status", "ls")[number % 3]) for number in range(210)]
    assert len(compared(steps, [call("run_command", command="pwd"), *steps])["changed_steps"]) == 1


def test_a_read_in_two_checkouts_is_the_same_step():
    baseline, candidate = (
        {"metadata": {"cwd": project}, "steps": [call("read", filePath=f"{project}/a.py")]} for project in ("/a", "/b")
    )
    assert not compare(baseline, candidate)["changed"]
