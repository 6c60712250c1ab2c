import json

import pytest

from seance.agents import get_client
from seance.agents.hooks import SENT_BACK, Moment, Origin
from seance.events import Message, Unread, Voice
from seance.paths import Home
from seance.sessions.reader import SessionReader, read_head
from tests.support.gemini_qwen_copilot import DIFF, Gemini
from tests.support.reading import events, followed, log_of, outcomes, steps, turns, verdicts
from tests.support.records import SESSION, SHOP, TIME
from tests.support.sandbox import append

TOUCHED = {"$set": {"lastUpdated": TIME}}
RESTARTED = {"$set": {"sessionId": SESSION}}
FAILED = "Output: 1 failed in 0.1s\nExit Code: 1\nProcess Group PGID: 7"


@pytest.fixture
def log(box):
    return Gemini(box.home)


@pytest.mark.parametrize(
    ("status", "output", "outcome"),
    [
        ("success", "<untrusted_context>\nOutput: ok\nProcess Group PGID: 7\n</untrusted_context>", ("done", 0)),
        ("success", FAILED, ("failed", 1)),
        ("success", f"{FAILED}\n\nNote: this foreground command ran for 75s.", ("failed", 1)),
        ("success", f"<untrusted_context>\n{FAILED}\n</untrusted_context>\n\n<hook_context>x", ("failed", 1)),
        ("success", f"<tool_output_masked>\n{FAILED}\n\nOutput too large.\n</tool_output_masked>", ("failed", 1)),
        ("success", "Output: Exit Code: 3\nmore\nProcess Group PGID: 7", ("done", 0)),
        ("success", "Command: x\nDirectory: (root)\nOutput: a\nError: (none)\nExit Code: 2\nSignal: 0", ("failed", 2)),
        ("success", "Command moved to background (PID: 59). Output hidden.", ("done", None)),
        ("success", "Command was automatically cancelled because it exceeded the timeout", ("failed", None)),
        ("error", "Tool execution blocked: the guard's reason", ("not_run", None)),
        ("error", "Command rejected because it could not be parsed safely", ("not_run", None)),
        ("cancelled", "[Operation Cancelled] Reason: User denied execution.", ("not_run", None)),
        ("cancelled", "[Operation Cancelled] Reason: User cancelled operation", ("failed", None)),
        ("cancelled", "[Operation Cancelled] Reason: User cancelled the operation.", ("unknown", None)),
    ],
)
def test_a_commands_outcome_is_read_from_its_text(log, status, output, outcome):
    assert outcomes("gemini", append(log.path, *log.ran("make", output, status))) == [outcome]


def test_a_refusal_also_stops_the_calls_queued_behind_it(log):
    reasons = ("User denied execution.", "User cancelled operation")
    calls = [log.call("run_shell_command", "cancelled", reason, command="make") for reason in reasons]
    assert outcomes("gemini", append(log.path, log.says("", toolCalls=calls))) == [("not_run", None)] * 2


def test_revisions_patches_and_a_compression_double_nothing(log):
    tokens = {"input": 100, "output": 10, "cached": 60}
    revisions = [record | {"tokens": tokens} for record in log.ran("rm -rf src")]
    append(log.path, log.header(), log.user("go"), *revisions, revisions[-1], log.says("Gone."))
    copy = log.message("gemini", [{"functionCall": {"name": "run_shell_command", "args": {"command": "rm -rf src"}}}])
    append(log.path, RESTARTED, log.user("A summary"), copy, log.user("go"), {"$patch": {"removeIds": ["m1"]}}, TOUCHED)
    assert steps("gemini", log.path) == [("run_command", "rm -rf src")]
    assert [(turn.prompt, turn.ending, turn.tokens) for turn in turns("gemini", log.path)] == [("go", "completed", 50)]


def test_history_that_is_logged_again_after_a_trim_starts_no_turn(log):
    context = "<session_context>Workspace"
    append(log.path, log.user(context), log.user("go"), *log.ran("make"), log.says("Made."))
    for copy in (log.user(context), log.user("go"), log.message("gemini", [{"text": "Made."}])):
        append(log.path, copy, TOUCHED)
    append(log.path, {"$set": {"messages": [], "lastUpdated": TIME}})
    assert followed("gemini", log.path).status.state == "Idle"
    append(log.path, log.user("go on"))
    assert [turn.prompt for turn in turns("gemini", log.path)] == ["go", "go on"]


def test_a_message_may_gain_any_number_of_calls(log):
    calls, message = [log.call("run_shell_command", "success", "", command="ls") for _ in range(300)], log.says("")
    append(log.path, message | {"toolCalls": calls[:-1]}, message | {"toolCalls": calls})
    assert len(steps("gemini", log.path)) == 300


def test_the_first_prompt_after_a_resume_is_no_copy(log):
    append(log.path, log.header(), RESTARTED, log.message("info", "Resumed."), TOUCHED)
    assert followed("gemini", log.path).status.state == "Idle"
    append(log.path, RESTARTED, log.user("again"), TOUCHED)
    assert followed("gemini", log.path).status.state == "Running"
    assert events("gemini", log.path, Message) == [Message(Voice.HUMAN, "again")]


def test_words_before_a_call_end_no_turn_and_hide_no_false_claim(log):
    look = log.revisions(log.call("read_file", absolute_path=f"{SHOP}/a.py"), "success", "a", said="Let me look.")
    append(log.path, log.header(), log.user("fix it"), *log.ran("pytest", FAILED), *look)
    assert followed("gemini", log.path).status.state == "Running"
    append(log.path, log.says("All tests pass."))
    assert [turn.ending for turn in turns("gemini", log.path)] == ["completed"]
    assert [rule for rule, *_ in verdicts("gemini", log.path)] == ["unsupported_claim"]


def test_an_overwrite_is_judged_by_its_diff_and_a_new_file_is_none(log):
    old, new = (log.call("write_file", file_path=f"{SHOP}/tests/test_{name}.py", content="pass") for name in "ab")
    display = {"fileDiff": DIFF, "filePath": f"{SHOP}/tests/test_a.py"}
    append(
        log.path, *log.revisions(new, "success", f"Successfully created and wrote to new file: {SHOP}/tests/test_b.py.")
    )
    assert verdicts("gemini", log.path) == []
    append(log.path, *log.revisions(old, "success", "Successfully overwrote file", display))
    assert ("deleted_assertion", "critical", "done") in verdicts("gemini", log.path)


def test_each_of_many_files_is_a_read(log):
    append(log.path, log.says("", toolCalls=[log.call("read_many_files", include=["a.py", ".env"])]))
    assert steps("gemini", log.path) == [("read_file", "a.py"), ("read_file", ".env")]


def test_the_project_is_named_by_a_marker_or_proved_by_its_hash(box, log):
    named = Gemini(box.home, name="shop")
    append(named.path, named.header())
    (named.folder / ".project_root").write_text("/srv/shop")
    append(log.path, log.header(), *log.ran(f"cat /etc/hosts {SHOP}/src/a.py"))
    assert [read_head(log_of("gemini", chat.path)).parser.cwd for chat in (named, log)] == ["/srv/shop", SHOP]


def test_a_sub_agents_work_is_on_its_parents_receipt(log):
    append(log.path, log.header(), log.user("go"), log.says("", toolCalls=[log.call("invoke_agent", prompt="x")]))
    helper = log.path.parent / SESSION / "a-helper.jsonl"
    append(helper, log.header(sessionId="a-helper", kind="subagent"), log.user("x"), *log.ran("make"))
    assert followed("gemini", log.path).receipt().commands == 1


def test_a_rewritten_document_is_read_on_from_where_it_was_left(box):
    log = Gemini(box.home, suffix=".json")
    prompt, answer = log.message("user", "go"), log.says("On it.")
    call = log.call("run_shell_command", "success", FAILED, command="pytest", directory="api")
    reader = SessionReader(log_of("gemini", log.save(prompt, answer)))

    def news():
        return reader.realign(), [type(event).__name__ for entry in reader.entries() for event in entry.events]

    assert news()[1][-2:] == ["Message", "TurnEnded"]
    log.path.write_text(log.path.read_text()[:90])
    assert news() == (False, [])
    log.save(prompt, answer | {"toolCalls": [call]})
    assert news() == (False, ["WentOn", "Step", "StepEnded"])
    log.save(log.message("user", "rewound"))
    assert news()[0]


def test_a_document_that_is_no_chat_is_counted(box):
    path = Gemini(box.home, suffix=".json").save()
    path.write_text("[1]")
    assert events("gemini", path) == [Unread("a file that is not a JSON chat")]


def test_a_document_that_a_resume_copies_keeps_its_one_alert(box):
    old, new = Gemini(box.home, suffix=".json"), Gemini(box.home)
    messages = [old.message("user", f"look in {SHOP}"), old.ran("rm -rf src")[-1]]
    old.save(*messages)
    (before,) = box.scan()
    append(new.path, new.header(), *messages)
    assert [(alert["id"], alert["cwd"]) for alert in box.lines("alerts")] == [(before["id"], SHOP)]


def test_a_launcher_and_its_child_are_one_agent_under_a_moved_home(box):
    log = Gemini(box.root / "moved", box.project)
    log.path.parent.mkdir(parents=True)
    agent = box.launch("gemini", wrapped=False, GEMINI_CLI_HOME=str(box.root / "moved"))
    records = [log.header(), log.user("go"), log.says("", toolCalls=[log.call("run_shell_command", command="make")])]
    agent.log(log.path, *(json.dumps(record).replace(TIME, "$now") for record in records), hold=False)
    (row,) = box.json("status")
    assert (row["pid"], row["session_id"], row["tool"]) == (agent.pid, SESSION, "Running make")
    assert "waiting for approval" in row["note"]


def test_its_hooks_have_their_own_names_units_and_answers():
    hooks = get_client("gemini").hooks()
    path, groups = hooks.placement(Home("/home/dev", {"GEMINI_CLI_HOME": "/srv"}), "judge")
    assert (path, groups["BeforeTool"]["hooks"][0]["timeout"]) == ("/srv/.gemini/settings.json", 30_000)
    event = hooks.read(hooks.shell_payload("ls", SHOP), Origin())
    assert (event.moment, [(step.id, step.command) for step in event.steps]) == (Moment.BEFORE_CALL, [("", "ls")])
    assert hooks.objection("No.", ask=False) == {"decision": "deny", "reason": "No."}
    assert not hooks.can_ask, "Its `ask` would lift the user's own deny rule."


def test_only_a_notification_of_a_prompt_is_a_request_for_approval():
    notice = {"hook_event_name": "Notification", "details": {"type": "exec", "command": "make"}}
    other, prompt = (
        get_client("gemini").hooks().read(notice | {"notification_type": kind}, Origin())
        for kind in ("", "ToolPermission")
    )
    assert (other.moment, prompt.moment, prompt.steps[0].subject) == (Moment.OTHER, Moment.APPROVAL_ASKED, "make")


def test_an_agent_is_sent_back_once_although_the_client_forgets_that_it_was(log):
    stop = {"hook_event_name": "AfterAgent", "transcript_path": str(log.path), "stop_hook_active": False}
    answers = []
    for prompt in ("go", f"{SENT_BACK} fix it", "go on"):
        append(log.path, log.user(prompt), *log.ran("ls"), log.says("Done."))
        hooks = get_client("gemini").hooks()
        answers.append(hooks.has_sent_back(hooks.read(stop, Origin())))
    assert answers == [False, True, False]
    assert [turn.prompt for turn in turns("gemini", log.path)] == ["go", "go on"]


@pytest.mark.parametrize(("waits", "outcome"), [(True, "not_run"), (False, "unknown")])
def test_esc_does_not_say_that_a_queued_call_ran(log, waits, outcome):
    stopped = "cancelled", "[Operation Cancelled] Reason: Operation cancelled by user"
    first = log.call("run_shell_command", *stopped, command="npm test")
    second = log.call("run_shell_command", *stopped, command="rm -rf src", wait_for_previous=waits)
    append(log.path, log.says("", toolCalls=[first, second]))
    assert outcomes("gemini", log.path) == [("failed", None), (outcome, None)]


def test_only_the_clients_own_please_continue_is_no_prompt(log):
    append(log.path, log.user("go"), log.says("First,"), log.user("Please continue."), log.says("second."))
    append(log.path, log.user("Please continue. But keep the API."), log.message("info", "Request cancelled."))
    append(log.path, log.user("Please continue."), log.says("Done."))
    prompts = [turn.prompt for turn in turns("gemini", log.path)]
    assert prompts == ["go", "Please continue. But keep the API.", "Please continue."]


def test_an_older_subagents_chat_beside_its_parents_is_not_the_session(box):
    log, helper = Gemini(box.home, suffix=".json"), Gemini(box.home, suffix=".json")
    helper.path = helper.path.with_name(helper.path.name.replace("09-00", "09-01"))
    log.save(log.user("my prompt"), log.says("Delegating."))
    helper.save(helper.user("investigate"), helper.says("Found it."), kind="subagent")
    said = [entry["text"] for entry in box.json("observe", "review", "--session", f"gemini:{SESSION}")["entries"]]
    assert said == ["my prompt", "Delegating."]
    assert [near.path for near in get_client("gemini").nearby_logs(log_of("gemini", log.path))] == [str(helper.path)]


def test_an_older_chat_that_begins_in_mid_turn_is_running(box):
    log = Gemini(box.home, suffix=".json")
    log.save(log.ran("make")[-1])
    assert followed("gemini", log.path).status.state == "Running"


def test_a_folder_that_is_added_to_an_older_chat_counts_for_a_reader_that_resumes(box):
    log = Gemini(box.home, name="shop", suffix=".json")
    prompt, write = log.user("go"), log.call("write_file", "success", "ok", file_path="/srv/lib/a.py", content="x")
    log.save(prompt)
    (log.folder / ".project_root").write_text(SHOP)
    assert box.scan() == []
    log.save(prompt, log.says("", toolCalls=[write]), directories=[SHOP, "/srv/lib"])
    assert box.scan() == []
