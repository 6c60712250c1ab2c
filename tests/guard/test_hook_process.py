"""The hook as a process: beside the service and alone, when it fails, and feeding the live table."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, closing

import pytest

from seance.guard import server
from seance.guard.failures import note_failure, recent_failures
from seance.guard.relay import SOCKET_NAME, TAKEN
from seance.indexer import alert_stream
from seance.linux.sockets import listen_in_state_folder
from seance.live.approvals import requests_of
from seance.paths import Home, socket_address
from seance.rules.registry import COMMAND_CHECKS
from seance.sessions.discovery import Discovery
from seance.store.fallback import FallbackStore
from tests.support.hooks import about_to, decision, payload, reason, run_hook
from tests.support.records import Codex
from tests.support.sandbox import COMMAND, REPO, append, eventually


def causes():
    return [failure.cause for failure in recent_failures()]


def verdict(box, client, call):
    return decision(run_hook(box, client, call))


def test_with_no_service_it_judges_alone(box, claude):
    assert run_hook(box, "claude-code", about_to(claude, command="ls")) is None
    assert verdict(box, "claude-code", about_to(claude, command="rm -rf src")) == "ask"


@pytest.mark.parametrize(
    ("event", "command", "spared"),
    [
        ("UserPromptSubmit", "", "seance.rules"),
        ("PostToolUse", "rm -rf src", "seance.rules"),
        ("PreToolUse", "make test", "seance.store"),
        ("PreToolUse", "rm -rf src", "seance.guard.verify_done"),
    ],
)
def test_alone_it_loads_only_what_its_answer_needs(box, claude, event, command, spared):
    sent = json.dumps(about_to(claude, command=command) | {"hook_event_name": event}).encode()
    script = f"""import marshal, sys
from seance.guard.answering import answer_request
answer_request(marshal.dumps(("claude-code", {sent!r}, "", {{}}, float("inf"))))
print(*sys.modules)"""
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=REPO, text=True).split()
    assert (causes(), {spared, "psutil", "seance.agents.codex"} & set(loaded)) == ([], set())


def test_a_call_that_ran_after_it_was_told_as_stopped_is_announced_again(box, ask, codex):
    ask("codex", about_to(codex, command="rm -rf src"))
    with FallbackStore() as store:
        stream = alert_stream.AlertStream(store, 0, Discovery(Home.current(), {}))
        assert [update.alert.outcome for update in stream.take()] == ["not_run"]
        append(codex.path, codex.output())
        box.scan()
        assert [(update.alert.outcome, update.is_correction) for update in stream.take()] == [("done", False)]
        box.configure("[rules.network_command]\nenabled = false")
        box.scan()
        assert stream.take() == []


def test_with_the_service_it_needs_none_of_its_packages_and_the_stop_is_announced_once(box, codex):
    service = box.serve()
    call = about_to(codex, logged=False, command="rm -rf src")
    start = "import sys; sys.path.append(sys.argv[1]); from seance.guard.relay import main; main('codex')"
    command = [sys.executable, "-I", "-S", "-c", f"import site; site.main = None; {start}", REPO]
    answer = eventually(lambda: subprocess.run(command, input=json.dumps(call).encode(), capture_output=True).stdout)
    assert decision(json.loads(answer)) == "deny"
    assert "seance-monitor allow" in service.wait_for("Stopped an attempt")
    append(codex.path, codex.call("exec_command", codex.last, cmd="rm -rf src"))
    append(codex.path, codex.output("Command blocked by PreToolUse hook: no"), *codex.ran("sudo ls"))
    service.wait_for("sudo ls")
    assert sum("rm -rf src" in line for line in service.err) == 1


def test_a_call_that_is_logged_before_its_hook_runs_is_announced_as_stopped(box, ask, codex, monkeypatch):
    monkeypatch.setattr(alert_stream, "_HOLD", 600)
    ask("codex", payload(codex) | {"hook_event_name": "UserPromptSubmit"})
    call = about_to(codex, command="rm -rf src")
    assert len(box.scan()) == 1
    with FallbackStore() as store:
        stream = alert_stream.AlertStream(store, 0, Discovery(Home.current(), {}))
        assert stream.take() == []
        ask("codex", call)
        (update,) = stream.take()
    assert (update.alert.title, update.is_correction) == ("Stopped an attempt to run a destructive command", False)


def test_a_hook_that_waits_behind_others_is_told_that_the_service_is_there(box, monkeypatch):
    monkeypatch.setattr(server, "_TIMEOUT", 600)
    with closing(server.GuardServer()), ExitStack() as stack:
        hooks = [stack.enter_context(socket.socket(socket.AF_UNIX)) for _ in range(20)]
        for hook in hooks:  # None sends its request, so each holds up a clerk.
            hook.settimeout(20)
            hook.connect(socket_address(folder := os.open(box.state, os.O_PATH), SOCKET_NAME))
            os.close(folder)
            assert hook.recv(1) == TAKEN


def test_a_hung_service_is_counted_and_done_without(box, claude):
    box.serve().process.send_signal(signal.SIGSTOP)
    assert verdict(box, "claude-code", about_to(claude, command="rm -rf src")) == "ask"
    assert any("did not answer" in cause for cause in causes())


@pytest.mark.parametrize(
    ("client", "sent", "cause"),
    [
        ("claude-code", b"", "not a JSON object"),
        ("claude-code", b'{"hook_event_name": "PreTool', "not a JSON object"),
        ("codex", b"[1]", "not a JSON object"),
        ("codex", b'{"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": 3}', "could not read"),
        ("claude-code", b'{"hook_event_name": "PreToolUse"}', "a call with no tool"),
        ("--no-such-client", b"{}", "no client that can be guarded"),
        ("pool", b"{}", "no client that can be guarded"),
        pytest.param("codex", b" " * (8 * 2**20 + 1), "larger than 8 MiB", id="huge"),
    ],
)
def test_bad_input_holds_nothing_and_is_counted(box, client, sent, cause):
    answer = run_hook(box, client, sent)
    assert cause in causes()[-1]
    assert list(answer) == ["systemMessage"]


def test_input_that_never_ends_is_given_up_on_in_the_time_that_the_client_allows(box, claude):
    hook = box.spawn([*COMMAND, "hook", "claude-code", "--timeout", "1"])
    hook.process.stdin.write(json.dumps(about_to(claude, command="rm -rf src")))
    hook.process.stdin.flush()
    assert (hook.wait(), hook.err, causes()) == (0, [], ["no verdict came within 0.7 s"])
    assert "could not be judged (no verdict came within 0.7 s)" in reason(json.loads(hook.out[0]))


@pytest.mark.parametrize(("command", "expected"), [("rm -rf src", "deny"), ("make test", None)])
def test_a_broken_install_holds_only_what_may_be_dangerous(box, codex, command, expected):
    start = "import sys; sys.modules['tree_sitter'] = None; sys.argv[1:] = ['hook', 'codex']; import seance.__main__"
    sent = json.dumps(about_to(codex, command=command)).encode()
    answer = subprocess.check_output([sys.executable, "-c", start], input=sent, cwd=REPO, env=box.variables)
    assert decision(json.loads(answer or "null")) == expected
    assert causes() == ["the guard failed (ModuleNotFoundError)"] * bool(expected)


def test_a_verdict_that_the_hook_no_longer_waits_for_is_not_stored(box, ask, codex):
    assert "could not be judged" in reason(ask("codex", about_to(codex, command="rm -rf src"), deadline=0))
    assert [alert["outcome"] for alert in box.scan()] == ["pending"]


def test_a_call_on_which_a_rule_crashes_is_held(box, ask, codex, monkeypatch):
    monkeypatch.setitem(COMMAND_CHECKS, "rm", [(None, lambda command, place: 1 / 0)])
    assert "(ZeroDivisionError)" in reason(ask("codex", about_to(codex, command="rm -rf src")))


def test_a_call_that_is_too_large_to_judge_is_held(box, claude):
    sent = about_to(claude, logged=False, command="rm -rf src", description="x" * 2**23)
    assert "larger than 8 MiB" in reason(run_hook(box, "claude-code", sent))


@pytest.mark.parametrize("failure", [b"", b"!the guard failed (KeyError)\n"])
def test_a_service_that_takes_a_call_and_gives_no_verdict_is_done_without(box, claude, failure):
    def take_one():
        with listener.accept()[0] as hook, hook.makefile("rb") as request:
            hook.sendall(TAKEN + failure)
            request.read()
            is_over.wait()

    is_over = threading.Event()
    with closing(listen_in_state_folder(SOCKET_NAME)) as listener:
        threading.Thread(target=take_one, daemon=True).start()
        answer = run_hook(box, "claude-code", about_to(claude, command="rm -rf src"))
        is_over.set()
    assert "would run a destructive command" in reason(answer)


def test_a_routine_call_loads_neither_the_rules_nor_a_client(box, claude):
    start = (
        "from seance.guard.relay import main; import os, sys; os.fork = None; main('claude-code'); print(*sys.modules)"
    )
    sent = json.dumps(about_to(claude, command="git status && make test")).encode()
    loaded = subprocess.check_output([sys.executable, "-S", "-c", start], input=sent, cwd=REPO, env=box.variables)
    assert (causes(), {"seance.rules", "seance.agents", "typing"} & set(loaded.decode().split())) == ([], set())
    assert requests_of(claude.session) == set()


def test_neither_a_damaged_store_nor_bad_settings_switch_it_off(box, ask, claude):
    box.state.mkdir(parents=True)
    (box.state / "alerts.db").write_text("not a database " * 100)
    box.configure("[guard")
    assert decision(ask("claude-code", about_to(claude, command="rm -rf src"))) == "ask"
    assert [cause.split()[:2] for cause in causes()] == [["config.toml", "was"], ["the", "store"]]


def test_a_denial_that_could_not_be_stored_offers_no_allow(box, ask, codex):
    (box.state / "alerts.db").mkdir(parents=True)
    assert reason(ask("codex", about_to(codex, command="rm -rf src"))).endswith("but ask the user.")


def test_the_count_of_failures_stays_small(box):
    for number in range(2000):
        note_failure(f"{number} {'x' * 200}")
    assert (box.state / "guard-failures").stat().st_size < 300_000
    assert causes()[-1].startswith("1999 ")


class TestCodexApprovals:
    @pytest.fixture
    def waiting(self, box, ask):
        """A Codex in a terminal that cannot be read, whose hook has told of a request."""
        log, process = Codex(box.home, cwd=box.project), box.launch("codex", wrapped=False, surface=None)
        call = log.call("exec_command", cmd="make")
        process.log(
            log.path, *[record | {"timestamp": "$now"} for record in (log.meta(), log.event("task_started"), call)]
        )
        self.call = {"tool_name": "Bash", "tool_input": {"command": "make"}}
        ask("codex", payload(log, **self.call, tool_use_id=log.last))
        eventually(lambda: self.row(box) == ("Running", "Running make", ""))
        ask("codex", payload(log, "PermissionRequest", **self.call))
        assert self.row(box) == ("Needs input", "Wants to run make", "")
        return log, process

    @staticmethod
    def row(box):
        (row,) = box.json("status")
        return row["state"], row["tool"], row["note"] or ""

    def test_the_wait_ends_when_the_command_has_run(self, box, ask, waiting):
        ask("codex", payload(waiting[0], "PostToolUse", **self.call))
        assert self.row(box)[0] == "Running"

    def test_the_wait_ends_when_this_sessions_command_starts(self, box, waiting):
        log, process = waiting
        process.order("start", ["env", "CODEX_THREAD_ID=another", "sleep", "60"])
        assert self.row(box)[0] == "Needs input"
        process.order("start", ["env", f"CODEX_THREAD_ID={log.thread}", "sleep", "60"])
        assert self.row(box)[0] == "Running"

    def test_a_dismissed_request_does_not_outlive_its_call(self, box, waiting):
        log, process = waiting
        box.serve()
        eventually(lambda: self.row(box)[0] == "Needs input")
        process.log(log.path, log.output("rejected by user") | {"timestamp": "$now"})
        eventually(lambda: self.row(box)[0] == "Running")
