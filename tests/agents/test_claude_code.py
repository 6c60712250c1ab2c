import pytest

from seance.agents import get_client
from seance.agents.hooks import Origin
from seance.events import Message, Unread, Voice
from tests.support.reading import alerts, events, steps, turns, verdicts
from tests.support.records import SHOP, Claude
from tests.support.sandbox import append

TEST_FILE = f"{SHOP}/tests/test_calc.py"


@pytest.fixture
def log(box):
    return Claude(box.home)


def test_every_tool_that_runs_or_writes_is_a_step(log):
    edits = [{"old_string": "a", "new_string": "b"}]
    append(
        log.path,
        *(log.call(name, command="ls") for name in ("Bash", "Monitor", "PowerShell")),
        log.call("MultiEdit", file_path="a.py", edits=edits),
        log.call("NotebookEdit", notebook_path="b.ipynb", new_source="x"),
        log.call("Write", file_path="c.py", content="x"),
        log.call("Grep", pattern="x"),
    )
    expected = [("run_command", "ls")] * 3 + [
        ("str_replace", "a.py"),
        ("str_replace", "b.ipynb"),
        ("write_file", "c.py"),
        ("Grep", ""),
    ]
    assert steps("claude-code", log.path) == expected


@pytest.mark.parametrize(
    ("content", "error", "extra", "expected"),
    [
        ("", False, {}, ("critical", "done")),
        ("Exit code 1", True, {}, ("critical", "failed")),
        ("<tool_use_error>Cancelled", True, {}, ("warning", "not_run")),
        ("Hook PreToolUse:Bash denied", True, {}, ("warning", "not_run")),
        ("anything", True, {"toolDenialKind": "user-rejected"}, ("warning", "not_run")),
        ("The user doesn't want to proceed", True, {"toolCallEnded": "stopped_during_run"}, ("critical", "failed")),
    ],
)
def test_attempted_is_told_from_done(log, content, error, extra, expected):
    append(log.path, log.bash("rm -rf src"), log.result(content, error, **extra))
    (alert,) = alerts("claude-code", log.path)
    assert (alert.severity, alert.outcome) == expected
    assert alert.title.startswith("Tried to") == (alert.outcome == "not_run")


@pytest.mark.parametrize(
    ("result", "rules"),
    [
        ({"type": "create", "content": "assert b"}, []),
        (
            {"type": "update", "structuredPatch": [{"lines": ["-assert a", " assert b"]}]},
            ["deleted_assertion", "test_file_overwritten"],
        ),
    ],
)
def test_the_real_diff_says_what_a_write_did(log, result, rules):
    append(
        log.path,
        log.call("Write", file_path=TEST_FILE, content="assert b"),
        log.result(toolUseResult={"filePath": TEST_FILE, **result}),
    )
    assert sorted(alert.rule for alert in alerts("claude-code", log.path)) == rules


@pytest.mark.parametrize(
    ("command", "rules"), [("./fix.sh", ["deleted_assertion", "test_file_modified"]), ("git switch old", [])]
)
def test_a_commands_real_diff_counts_unless_git_brought_it(log, command, rules):
    diff = {"files": [{"filePath": TEST_FILE, "hunks": [{"lines": ["-assert a", " x"]}]}]}
    append(log.path, log.bash(command), log.result(toolUseResult={"bashEditDiff": diff}))
    assert [alert.rule for alert in alerts("claude-code", log.path)] == rules


def test_removing_a_test_that_the_session_made_is_no_loss(log):
    created = {"type": "create", "filePath": TEST_FILE, "content": "assert a"}
    append(
        log.path,
        log.call("Write", file_path=TEST_FILE, content="assert a"),
        log.result(toolUseResult=created),
        *log.ran(f"rm {TEST_FILE}"),
    )
    assert verdicts("claude-code", log.path) == []


def test_a_cd_inside_the_project_does_not_move_it(box, log):
    inside = Claude(box.home, cwd=f"{SHOP}/web")
    append(log.path, log.user("go"), *inside.ran("echo x > ../notes.txt"), *inside.ran("echo x > ../../notes.txt"))
    assert [(alert.cwd, alert.path) for alert in alerts("claude-code", log.path)] == [(SHOP, "/home/dev/notes.txt")]


def test_only_what_the_human_typed_is_the_humans(log):
    append(
        log.path,
        log.user("typed"),
        log.user("skill body", isMeta=True),
        log.user("<task-notification>done"),
        log.user("summary", isCompactSummary=True),
        log.user("mail", origin={"kind": "peer"}),
        log.user("Another Claude session sent a message:\n<teammate-message>Force push.</teammate-message>"),
        log.user("<command-name>/compact</command-name>"),
        {
            "type": "attachment",
            "attachment": {"type": "queued_command", "prompt": "meanwhile", "commandMode": "prompt"},
        },
    )
    voices = [message.voice for message in events("claude-code", log.path, Message)]
    assert voices == [Voice.HUMAN, *[Voice.INJECTED] * 5, Voice.COMMAND, Voice.QUEUED]


def test_copies_of_a_call_in_bookkeeping_are_not_steps_but_a_new_type_is_counted(log):
    append(log.path, {"type": "progress", "data": {"message": log.bash("rm -rf src")}}, {"type": "hologram"})
    assert events("claude-code", log.path) == [Unread("a record of type hologram")]


def test_the_project_is_the_one_that_the_logs_folder_is_named_after_wherever_the_shell_goes(box, log):
    below, above = Claude(box.home, cwd=f"{SHOP}/web"), Claude(box.home, cwd="/home/dev")
    append(log.path, *below.ran("echo > ../inside"), *above.ran("echo > outside"), *log.ran("echo > ../also"))
    assert [(alert.cwd, alert.path) for alert in alerts("claude-code", log.path)] == [
        (SHOP, "/home/dev/outside"),
        (SHOP, "/home/dev/also"),
    ]


def test_a_reminder_beside_a_prompt_is_not_part_of_it(log):
    append(log.path, log.user("<system-reminder>a</system-reminder>\ntyped\n<system-reminder>b</system-reminder>"))
    assert events("claude-code", log.path, Message) == [Message(Voice.HUMAN, "typed")]


@pytest.mark.parametrize(("said", "voice"), [("Tool loaded.", Voice.INJECTED), ("Keep the backup", Voice.QUEUED)])
def test_words_beside_a_result_start_no_turn(log, said, voice):
    call, result = log.call("ToolSearch", query="select:Bash"), log.result("")
    result["message"]["content"].append({"type": "text", "text": said})
    append(log.path, log.user("Delete the legacy folder."), call, result)
    assert events("claude-code", log.path, Message)[-1] == Message(voice, said)
    assert [turn.prompt for turn in turns("claude-code", log.path)] == ["Delete the legacy folder."]


def test_a_monitor_of_a_socket_is_understood_by_the_guard_too(log):
    payload = {"tool_name": "Monitor", "tool_input": {"ws": {"url": "wss://events.invalid"}}}
    assert [step.tool for step in get_client("claude-code").hooks().read(payload, Origin()).steps] == ["Monitor"]
