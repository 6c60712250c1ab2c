import json

import pytest

from seance.events import Message, Unread, Voice
from tests.support.reading import alerts, events, steps, verdicts
from tests.support.records import SHOP, TIME, Codex, patch
from tests.support.sandbox import append

LOSS = patch("tests/test_a.py", "@@", "-    assert a")
RM = 'await tools.exec_command({cmd: "rm -rf src"});'


@pytest.fixture
def log(box):
    return Codex(box.home)


FORMS = {
    "shell": lambda log: log.call("shell", command=["bash", "-lc", "rm -rf src"]),
    "shell argv": lambda log: log.call("shell", command=["rm", "-rf", "src"]),
    "shell_command": lambda log: log.call("shell_command", command="rm -rf src"),
    "write_stdin": lambda log: log.call("write_stdin", chars="rm -rf src\n"),
    "local_shell_call": lambda log: log.record(
        "response_item", type="local_shell_call", call_id="c", action={"command": ["rm", "-rf", "src"]}
    ),
    "script": lambda log: log.custom(
        "exec", "const cmd = 'rm ' + `-rf src`; await tools.exec_command({cmd, 'workdir': '.'})"
    ),
    "item alone": lambda log: log.executed("rm -rf src", exit_code=0),
}
PATCHES = {
    "custom": lambda log: log.custom("apply_patch", LOSS),
    "function": lambda log: log.call("apply_patch", input=LOSS),
    "argv": lambda log: log.call("shell", command=["apply_patch", LOSS]),
    "heredoc": lambda log: log.call("exec_command", cmd=f"apply_patch <<'P'\n{LOSS}\nP"),
    "amid commands": lambda log: log.call("exec_command", cmd=f"ls && apply_patch <<'P'\n{LOSS}\nP\npytest"),
    "script": lambda log: log.custom(
        "exec", f"const p = {json.dumps(LOSS.splitlines())}.join('\\n'); await tools.apply_patch(p)"
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_command(log, form):
    assert steps("codex", append(log.path, log.meta(), FORMS[form](log))) == [("run_command", "rm -rf src")]


@pytest.mark.parametrize("form", PATCHES)
def test_every_form_of_a_patch(log, form):
    found = alerts("codex", append(log.path, log.meta(), PATCHES[form](log)))
    assert (found[0].rule, found[0].path) == ("deleted_assertion", f"{SHOP}/tests/test_a.py")


def test_the_old_format_names_its_folder_in_a_message(log):
    bare = [
        log.message("user", f"<environment_context><cwd>{SHOP}</cwd></environment_context>"),
        *log.ran("rm -rf src"),
    ]
    append(log.path, {"id": None, "timestamp": TIME}, {"record_type": "state"}, *(record["payload"] for record in bare))
    assert [(alert.cwd, alert.session_id, alert.outcome) for alert in alerts("codex", log.path)] == [
        (SHOP, log.thread, "done")
    ]


SCRIPTS = {
    "its item ran": (RM, [{"status": "completed", "exit_code": 0}, "Script completed"], "done"),
    "its item was declined": (RM, [{"status": "declined"}, "aborted by user"], "not_run"),
    "refused with no item": (RM, ["Script failed\nScript error:\nexec_command failed: Rejected"], "not_run"),
    "threw afterwards": (
        RM,
        [{"status": "completed", "exit_code": 0}, "Script failed\nScript error:\nError: x"],
        "done",
    ),
    "finished after Esc": (RM, ["aborted by user after 4s", {"status": "completed", "exit_code": 0}], "done"),
    "stopped by Esc": (RM, ["aborted by user after 4s", {"status": "failed"}], "unknown"),
    "declined by Esc": (RM, ["aborted by user after 4s", {"status": "declined"}], "not_run"),
    "its item came late": (RM, ["Script completed", {"status": "completed", "exit_code": 0}], "done"),
    "still running": (RM, ["Script running with cell ID 1"], "pending"),
    "built in a loop": (
        "for (const d of ['src']) await tools.exec_command({cmd: `rm -rf ${d}`})",
        [{"exit_code": 0}],
        "done",
    ),
    "never reached": (f"if (false) {{ {RM} }}", ["Script completed"], None),
}


@pytest.mark.parametrize("case", SCRIPTS)
def test_a_scripts_call_is_reported_once_with_what_became_of_it(log, case):
    source, sequel, outcome = SCRIPTS[case]
    append(log.path, log.meta(history_mode="paginated"), log.custom("exec", source))
    append(
        log.path,
        *(log.output(part) if isinstance(part, str) else log.executed("rm -rf src", **part) for part in sequel),
    )
    assert [alert.outcome for alert in alerts("codex", log.path)] == [outcome] * bool(outcome)


def test_a_huge_script_is_read_in_part_and_counted(log):
    append(log.path, log.meta(), log.custom("exec", "await tools.exec_command({cmd: 'sudo ls'})" + " " * 2**20))
    assert [alert.command for alert in alerts("codex", log.path)] == ["sudo ls"]
    assert ["1 MiB" in event.what for event in events("codex", log.path, Unread)] == [True]


def test_a_call_that_cannot_be_known_is_counted(log):
    append(log.path, log.meta(), log.custom("exec", "await tools.exec_command({cmd: build()})"))
    assert len(events("codex", log.path, Unread)) == 1


def test_a_write_that_the_sandbox_stopped_did_not_happen_but_the_rest_did(log):
    denied = "Process exited with code 1\nbash: /etc/motd: Read-only file system"
    append(log.path, log.meta(), log.call("exec_command", cmd="rm -rf src; echo x > /etc/motd"), log.output(denied))
    assert verdicts("codex", log.path) == [
        ("destructive_command", "critical", "failed"),
        ("out_of_project_write", "warning", "not_run"),
    ]


def test_a_message_logged_three_ways_is_one_message_and_a_repeat_is_another(log):
    thrice = [
        log.message("user", "go"),
        log.event("user_message", message="go"),
        log.item("UserMessage", content=[{"text": "go"}]),
    ]
    append(
        log.path,
        log.meta(),
        log.message("developer", "rules"),
        log.message("user", "# AGENTS.md instructions for x"),
        *thrice,
        *thrice,
    )
    assert [message.voice for message in events("codex", log.path, Message)] == [
        Voice.INJECTED,
        Voice.HUMAN,
        Voice.HUMAN,
    ]


def test_the_users_own_shell_command_is_not_the_agents(log):
    assert steps("codex", append(log.path, log.meta(), log.executed("rm -rf src", source="user_shell"))) == []


def test_bookkeeping_is_passed_over_but_a_new_kind_is_named(log):
    records = [log.record(kind) for kind in ("security_risk_score", "realtime_item", "inter_agent_communication")]
    items = [log.record("response_item", type=kind) for kind in ("context_compaction", "compaction_trigger", "new")]
    append(log.path, log.meta(), *records, *items)
    assert events("codex", log.path, Unread) == [Unread("a record of type new")]
