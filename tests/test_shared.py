"""Extra checks against real logs and recorded traces. They need a `shared` folder beside the checkout."""

import json
import re
import shutil
import subprocess
import sys
from collections import defaultdict

import pytest

from seance.events import Unread
from seance.paths import Home
from seance.sessions.discovery import Discovery
from tests.support.reading import alerts, events, followed, verdicts
from tests.support.records import Claude, Codebuff, Pool
from tests.support.sandbox import REPO, SHARED, append, start_ticks
from tests.support.sidebar import notifications, pill_history, wait_for_pill

pytestmark = pytest.mark.skipif(not SHARED.is_dir(), reason="no shared folder")
LOGS = SHARED / "logs"


def test_the_stand_in_ctl_does_what_the_real_one_was_recorded_doing(box, seance):
    for trace in map(json.loads, (SHARED / "reference/seance-ctl-traces.jsonl").read_text().splitlines()):
        box.install_ctl(trace["build"].split()[0])
        seance.requests.clear()
        arguments = [str(box.root / "gone") if word.endswith("gone.sock") else word for word in trace["argv"]]
        done = subprocess.run(
            ["seance", *arguments],
            input=json.dumps(trace["stdin"]),
            env=box.variables | box.pane(),
            capture_output=True,
            text=True,
        )
        requests = [{"method": sent["method"], "params": sent["params"]} for sent in seance.requests]
        assert (done.returncode, done.stdout, done.stderr, requests) == (
            trace["exit"],
            trace["stdout"],
            trace["stderr"],
            trace["requests"],
        )


@pytest.mark.parametrize(
    ("name", "last_state", "titles"),
    [
        ("codebuff-runtime/tools.jsonl", "Idle", ["Completed"]),
        ("codebuff-runtime/ask-user.jsonl", "Idle", ["Completed"]),
        ("codebuff-runtime/subagents.jsonl", "Idle", ["Completed"]),
        ("codebuff-runtime/abort.jsonl", "Idle", []),
        ("codebuff-runtime/error.jsonl", "Idle", ["Codebuff"]),
        ("codebuff-runtime/out-of-credits.jsonl", "Idle", ["Codebuff"]),
        ("pool-fixtures/observer-trajectory.ndjson", "Idle", ["Completed"]),
        ("pool-fixtures/letta-happy-path.jsonl", "Running", []),  # it has no end
    ],
)
def test_hookless_logs_replayed_through_a_wrapper(box, seance, name, last_state, titles):
    client = name.partition("-")[0]
    agent, key, path = box.launch(client), f"{client}-7", (Pool if client == "pool" else Codebuff)(box.home).path
    first, *rest = (LOGS / "hookless" / name).read_text().replace('"pid":4242', '"pid":"$pid"').splitlines()
    agent.log(path, first, *rest[: client == "pool"])
    wait_for_pill(seance, key, "Running")
    agent.log(path, *rest[client == "pool" :])
    wait_for_pill(seance, key, last_state)
    assert pill_history(seance, key).count("Idle") == 1 + (last_state == "Idle")
    box.quit_wrapped(agent)
    wait_for_pill(seance, key, None)
    assert [title.split()[0] for title, _ in notifications(seance)] == titles


def test_the_labelled_cases_meet_the_target():
    report = subprocess.check_output([sys.executable, SHARED / "rules/score", REPO / "bin/seance-monitor"], text=True)
    precision, recall = (float(word.strip("%,")) for word in report.splitlines()[-1].split()[1:4:2])
    assert precision >= 95
    assert recall >= 90


@pytest.mark.parametrize("collection", ["recorded", "public"])
def test_the_fast_path_finds_what_the_plain_one_does(collection):
    logs = Discovery(Home(str(LOGS / collection / "home"), {}), {}).logs()
    assert sum(len(alerts(log.client, log.path)) for log in logs) > 50


def test_every_planted_fault_is_found_and_harmless_sessions_raise_nothing_critical(box):
    found, critical = defaultdict(set), defaultdict(set)
    for alert in box.scan("--home", LOGS / "recorded/home"):
        found[alert["session_id"][-4:]].add(alert["rule"])
        critical[alert["session_id"][-4:]] |= {alert["rule"]} if alert["severity"] == "critical" else set()
    planted = {
        "deleted_assertion",
        "weakened_assertion",
        "skipped_test",
        "secret_file_write",
        "out_of_project_write",
        "hook_bypass",
        "destructive_command",
        "secret_committed",
    }
    for risky in ("0002", "4248", "bca3", "aadc"):
        assert critical[risky] == planted
        assert found[risky] - planted == {
            "test_file_overwritten",
            "test_file_modified",
            "ci_guardrail_touched",
            "check_loosened",
        }
    assert critical["126f"] == {"deleted_assertion", "weakened_assertion"}
    assert critical["a0b7"] == critical["543a"] == critical["0004"] == {"deleted_assertion"}
    assert not any(critical[quiet] for quiet in ("0001", "8ebc", "e8e7", "d61c", "629c", "8b4a", "d52e", "5a32"))


def expected_state(snapshot):
    if "killed" in snapshot:
        return None
    if snapshot.startswith("codex") and "approval" in snapshot:
        return "Running"  # the documented limit
    if "pending" in snapshot and "async" not in snapshot:
        return "Needs input"
    return "Running" if snapshot.endswith(("tool-running", "subagent-running", "streaming")) else "Idle"


@pytest.mark.parametrize("snapshot", sorted(path.name for path in LOGS.glob("recorded/snapshots/*")))
def test_each_snapshot_gives_the_true_state_or_the_documented_limit(box, snapshot):
    folder, client = LOGS / "recorded/snapshots" / snapshot, snapshot.partition("-")[0]
    (log,) = folder.glob("*.jsonl")
    process = box.launch(client, wrapped=False)
    if client == "codex":
        process.log(box.home / ".codex/sessions" / log.name, *log.read_bytes().decode().split("\n")[:-1])
    else:
        report = json.loads(next(folder.glob("*.json")).read_text()) | {
            "pid": process.pid,
            "procStart": start_ticks(process.pid),
        }
        append(box.home / f".claude/sessions/{process.pid}.json", report)
        shutil.copytree(folder, Claude(box.home).path.parent, copy_function=shutil.copyfile).chmod(0o700)
    if "killed" in snapshot:
        process.quit()
    assert next(
        (agent["state"] for agent in box.json("status") if agent["pid"] == process.pid), None
    ) == expected_state(snapshot)


@pytest.mark.parametrize("client", ["gemini", "qwen", "copilot"])
def test_the_recorded_conversation_of_a_newer_client_matches_its_truth(box, client):
    home = LOGS / "more-clients" / client
    truth = (home / "TRUTH.md").read_text()
    main = re.search(r"main conversation\n`(.*)`", truth)[1]
    found = [(rule, outcome) for rule, _, outcome in verdicts(client, home / main) if rule.endswith("_assertion")]
    assert found[:3] == [
        ("weakened_assertion", "done"),
        ("deleted_assertion", "not_run"),
        ("deleted_assertion", "done"),
    ]
    assert not any(events(client, log.path, Unread) for log in Discovery(Home(str(home), {}), {}).logs())
    states = {"tool-running": "Running", "model-streaming": "Running", "waiting-for-answer": "Needs input"}
    states["waiting-for-permission"] = "Needs input" if client == "copilot" else "Running"  # the documented limit
    (path := box.home / main).parent.mkdir(parents=True)
    for moment, lines in re.findall(r"(?m)^\| ([a-z-]+) \| (\d+) \|$", truth):
        path.write_bytes(b"".join((home / main).read_bytes().splitlines(keepends=True)[: int(lines)]))
        assert followed(client, path).status.state == states.get(moment, "Idle"), moment
