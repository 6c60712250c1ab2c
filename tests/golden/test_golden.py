"""Every JSON output, alert ids included, against the files in `expected/`. `make golden` rewrites them."""

import json
import os
import re
import time
from itertools import count
from pathlib import Path

import pytest

from seance.agents import get_client
from seance.store.jobs import RULES_VERSION
from seance.text.times import format_time
from tests.rules.samples import FIRES, ONLY_WARNS, QUIET
from tests.support import opencode, pi, records
from tests.support.reading import alerts, sample_hits
from tests.support.records import SESSION, SHOP, THREAD, TIME, Claude
from tests.support.samples import conversations
from tests.support.sandbox import append, eventually
from tests.support.snapshotted import Snapshotted
from tests.support.turns import PASSED, ends, ran

EXPECTED = Path(__file__).with_name("expected")
UPDATING = bool(os.environ.get("UPDATE_GOLDEN"))
PINS = {
    "opencode": f"opencode:{opencode.SESSION}",
    "pi": f"pi:{pi.SESSION}",
    "claude-code": f"claude-code:{SESSION}",
    "codex": f"codex:{THREAD}",
    "cursor": "cursor:c4a70000",
    "pool": "pool:s1",
    "codebuff": "codebuff:2026-12-01T09-00-00.000Z",
    "antigravity": "antigravity:a9000000",
    "gemini": f"gemini:{SESSION}",
    "qwen": f"qwen:{SESSION}",
    "copilot": f"copilot:{SESSION}",
}
# These depend on the moment, the process or the file system, so only their type is compared.
VOLATILE = re.compile("ageSec|device|digestChars|duration|inode|mtime|ownerPid|pid|seconds|secondsSinceLastPoll")


@pytest.fixture
def logs(box, monkeypatch):
    monkeypatch.setattr(records, "_ids", count(1))
    samples = conversations(box.home)
    for path, sample in samples.values():
        append(path, *json.loads(json.dumps(sample).replace("$now", TIME).replace('"$pid"', "4321")))
    return {client: path for client, (path, _) in samples.items()}


def steady(box, value, key=""):
    if isinstance(value, dict):
        return {name: steady(box, item, name) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [steady(box, item) for item in value]
    if VOLATILE.fullmatch(key):
        return f"<{type(value).__name__}>"
    if not isinstance(value, str) or value == TIME:
        return value
    value = re.sub(r"\b[0-9a-f]{64}\b", "<sha256>", value.replace(str(box.home), "~"))
    return re.sub(r"^\d{4}-\d\d-\d\dT\d\d:\d\d:[\d.]+Z$", "<time>", value)


def stored(name):
    return json.loads((EXPECTED / f"{name}.json").read_text())


def check(box, name, output):
    output = steady(box, output)
    if UPDATING:
        (EXPECTED / f"{name}.json").write_text(json.dumps(output, indent=1) + "\n")
    assert output == stored(name)


def test_alerts_and_their_ids(box, logs):
    by_id = sorted(box.scan(), key=lambda alert: alert["id"])
    check(box, "alerts", by_id)
    assert sorted(box.lines("alerts"), key=lambda alert: alert["id"]) == by_id


def test_rules(box):
    check(box, "rules", box.json("rules"))


def test_status(box):
    log = Claude(box.home)
    append(log.path, log.user("go"), *log.ran("sudo ls"), log.bash("pytest -q"))
    agent = box.launch_claude(log, status="waiting", waitingFor="permission prompt", statusUpdatedAt=1796115600000)
    check(box, "status", [row for row in box.json("status") if row["pid"] == agent.pid])


def test_recap(box):
    agent, a_minute_ago = Snapshotted(box), {"timestamp": format_time(time.time() - 60)}
    log, commit = agent.log, ran(agent.log, "git commit -am 'Fix sums'", "[main 1a2b3c4] Fix sums")
    runs = (*ran(log, "ruff check", "Found 1 error.", 1), *ran(log, "pytest -q", PASSED))
    append(log.path, *(record | a_minute_ago for record in (log.user("Fix sums"), *runs, *commit, *ends(log))))
    with agent.turn(others=["README"]) as repo:
        repo.write({"src/calc.py": "new\n", "README": "more\n"})
    agent.write(log.user("Test it"), *ran(log, "pytest -q", PASSED), *ran(log, "sed -i s/a/b/ src/calc.py"))
    (session,) = box.lines("recap", log.path)
    assert session["log"] == str(log.path)
    check(box, "recap", session | {"log": "<path>"})


def test_changes_and_undo(box):
    agent = Snapshotted(box)
    with agent.turn(shared=["both"]) as repo:
        repo.write({"src/calc.py": "new\n", "README": None, "MANUAL": "read\n", "both": "1\n", ".env": "A=1"})
    check(box, "changes", box.json("changes"))
    check(box, "undo", box.json("undo", "--yes", code=1))


def test_export_and_diff(box, logs):
    check(box, "export", {client: json.loads(box.run("export", pin).stdout) for client, pin in PINS.items()})
    box.run("diff", "--baseline", PINS["claude-code"], "--candidate", PINS["codex"], "--output", "diff.json")
    check(box, "diff", json.loads((box.project / "diff.json").read_text()))


@pytest.mark.parametrize("client", PINS)
def test_digests(box, logs, client):
    flags = ("--session", PINS[client], "--cwd", SHOP, "--debug", "--include-alerts")
    digests = [box.json("observe", "catch-up", *flags) for _ in range(2)]
    check(box, f"observe-{client}", {"digests": digests, "state": box.json("observe", "state", "get")})


def test_the_observers_other_answers(box, logs):
    here, me = ("--cwd", SHOP), {"SESSION_OBSERVER_SELF": PINS["claude-code"]}
    answers = {
        "locate": box.json("observe", "locate", "--runtime", "claude-code", "--debug", "--snippet", "tidy", *here),
        "whoami": box.json("observe", "whoami", *here, **me),
        "no match": box.json("observe", "review", "--runtime", "pool", "--cwd", "/srv/none", code=2),
        "no watcher": box.json("observe", "watch-ctl", "status"),
        "reset": box.json("observe", "state", "reset", "--runtime", "codex"),
        "clear": box.json("observe", "state", "clear"),
    }
    check(box, "observe-answers", answers)


def test_a_watchs_events_and_status(box, logs):
    flags = ("--session", PINS["pool"], "--cwd", SHOP, "--json", "--poll-sec", "60")
    watch = box.start("observe", "catch-up-then-watch", *flags)
    watch.wait_for('"type":"delta"')
    status = eventually(
        lambda: (found := box.json("observe", "watch-ctl", "status"))["watcher"]["eventCount"] and found
    )
    watch.stop()
    status = json.loads(re.sub(r'("secondsSinceLastEmit": )[\d.]+', r"\g<1>0", json.dumps(status)))
    check(box, "observe-watch", {"events": watch.json(), "status": status})


def check_analysis(box, name, version, findings):
    """Stored results are kept until a version changes, so new findings under an old version would never be seen."""
    before = stored("analysis").get(name, {})
    after = steady(box, {"version": version, "findings": findings})
    assert after == before or version != before.get("version"), f"The findings changed: raise the version of {name}."
    check(box, "analysis", stored("analysis") | {name: after})


def test_the_rules_version_moves_with_their_findings(box):
    def found(sample):
        return " ".join(sorted(f"{hit.rule.id}:{hit.severity}" for hit in sample_hits(sample)))

    findings = {
        f"{rule} {kind}": list(map(found, samples))
        for kind, table in {"fires": FIRES, "warns": ONLY_WARNS, "quiet": QUIET}.items()
        for rule, samples in table.items()
    }
    check_analysis(box, "rules", RULES_VERSION, findings)


@pytest.mark.parametrize("client", PINS)
def test_a_clients_version_moves_with_its_findings(box, logs, client):
    found = [f"{alert.id} {alert.rule} {alert.outcome} line {alert.line}" for alert in alerts(client, logs[client])]
    check_analysis(box, client, get_client(client).analysis_version, found)
