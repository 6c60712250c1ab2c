"""`alerts`, and what attention changes in its lists and reports."""

import pytest

from seance.store import Store
from tests.support.records import Claude
from tests.support.sandbox import append


@pytest.fixture
def log(box):
    log = Claude(box.home)
    append(log.path, log.user("force push it"))
    return log


def test_alerts_lists_shows_acknowledges_and_reports(box, log):
    append(log.path, *log.ran("sudo ls"), *log.ran("curl example.org"))
    critical, warning = scanned = box.scan()
    assert box.lines("alerts") == scanned
    assert box.lines("alerts", "--severity", "critical") == [critical]
    assert f"{log.path}:2" in box.run("alerts", "show", critical["id"][:6]).stdout
    box.run("alerts", "ack", warning["id"], "nothing", code=1)
    box.run("alerts", "ack", critical["id"])
    assert (box.lines("alerts"), box.lines("alerts", "--all")) == ([warning], scanned)
    assert box.run("alerts", "ack", "--all").stdout == "Acknowledged 1 alert.\n"
    box.run("alerts", "report", "r.md")
    assert "1 session, 1 critical, 1 warning." in (box.project / "r.md").read_text()
    assert {path.stat().st_mode & 0o777 for path in (box.state, *box.state.iterdir())} == {0o700, 0o600}


def test_lists_lead_with_interruptions_hide_quiet_alerts_and_can_be_narrowed(box, log):
    append(log.path, *log.ran("rm -rf node_modules"), *log.ran("git push -f"), *log.ran("sudo ls"))
    assert [alert["attention"] for alert in box.scan()] == ["quiet", "summary", "interrupt"]
    listed = box.run("alerts").stdout
    assert listed.index("sudo ls") < listed.index("git push -f") < listed.index("Not shown: 1 quiet alert.")
    assert "node_modules" not in listed
    assert "node_modules" in box.run("alerts", "--all").stdout
    narrowing = "--rule", "destructive_command", "--attention", "summary", "--session", log.session[:8]
    assert [alert["command"] for alert in box.lines("alerts", *narrowing)] == ["git push -f"]
    assert box.lines("alerts", "--session", "another") == []
    with Store.open() as store:
        assert (store.open_counts([log.session])["critical"], store.interruptions().critical) == (2, 1)
    box.configure("[attention]\ncontext = false")
    assert [alert["attention"] for alert in box.scan()] == ["summary", "interrupt", "interrupt"]


def test_a_report_leads_with_interruptions_and_never_calls_a_filtered_session_clean(box, log):
    other = Claude(box.home, "other")
    append(log.path, *log.ran("git push -f"), *log.ran("sudo ls"))
    append(other.path, *other.ran("git commit --no-verify"))
    box.run("alerts", "report", "all.md")
    box.run("alerts", "--rule", "hook_bypass", "report", "some.md")
    whole, filtered = ((box.project / name).read_text() for name in ("all.md", "some.md"))
    assert whole.index("sudo ls") < whole.index("git push -f") < whole.index("*Summary:* You asked")
    assert ("A filter was given" in whole, "A filter was given" in filtered) == (False, True)
    assert (log.session in filtered, "--no-verify" in filtered) == (False, True)


def test_a_long_history_ends_with_what_matters_and_a_count_of_the_rest(box, log):
    turns = [(log.user("Force push"), *log.ran(f"sudo ls {n}")) for n in range(40)]
    append(log.path, *(record for turn in turns for record in turn), *log.ran("git push -f"))
    shown = box.run("watch", "--once").stdout
    assert shown.count("[!]") == 10
    assert "Not shown: 30 older that interrupt, 1 that can wait." in shown


def test_an_alert_acknowledged_while_pending_reopens_only_if_it_runs(box, log):
    append(log.path, log.bash("sudo ls", "ran"), log.bash("sudo id", "refused"))
    box.scan()
    box.run("alerts", "ack", "--all")
    append(log.path, log.refusal())
    log.last = "ran"
    append(log.path, log.result())
    box.scan()
    assert [alert["command"] for alert in box.lines("alerts")] == ["sudo ls"]
    box.run("alerts", "ack", "--all")
    box.configure("[rules.hook_bypass]\nenabled = false")
    box.scan()
    assert box.lines("alerts") == []
