"""The guard and a model that gives many calls one id."""

import pytest

from tests.support.hooks import payload, reason
from tests.support.records import Claude
from tests.support.sandbox import append


@pytest.mark.parametrize("is_logged_first", [True, False])
def test_each_ruling_meets_its_own_record(box, ask, is_logged_first):
    box.configure('[guard]\naction = "deny"')
    ruled = []
    for minute, session in enumerate(["first", "first", "second"]):
        log, when = Claude(box.home, session, box.project), {"timestamp": f"2026-12-01T09:0{minute}:00.000Z"}
        call = log.bash("rm -rf src", "Bash:0") | when
        append(log.path, log.user("Go on") | when, *[call] * is_logged_first)
        hook = payload(log, tool_name="Bash", tool_input={"command": "rm -rf src"}, tool_use_id="Bash:0")
        ruled.append(reason(ask("claude-code", hook)).partition("allow ")[2][:12])
        append(log.path, *[call] * (not is_logged_first), log.refusal() | when)
    alerts = box.scan()
    assert [alert["id"] for alert in alerts] == ruled
    assert all(alert["title"].startswith("Stopped") for alert in alerts)
