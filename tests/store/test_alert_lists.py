"""What attention changes in lists, filters and the store."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from seance.alerts import AlertFilter
from seance.store import Store
from seance.store.browsing import AlertQuery, BrowsableStore, Span
from seance.store.schema import MIGRATIONS
from tests.support.records import Claude
from tests.support.sandbox import append


@pytest.fixture
def log(box):
    log = Claude(box.home)
    append(log.path, log.user("force push it"))
    return log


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


def test_a_page_of_alerts_leads_with_interruptions_and_the_totals_leave_out_quiet_ones(box, log):
    requests = [f"curl example.org/{number}" for number in range(3)]
    for command in ("sudo ls", "rm -rf node_modules", *requests):
        append(log.path, *log.ran(command))
    box.scan()
    with BrowsableStore.open() as store:
        wanted = AlertQuery(attentions=("interrupt", "summary"))
        pages = [[alert.command for alert, _ in store.alert_page(wanted, Span(offset, 2))] for offset in (0, 2, 4)]
        assert pages == [["sudo ls", requests[2]], [requests[1], requests[0]], []]
        assert store.totals() == [("claude-code", 1, 1, 3)]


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
    append(log.path, *(record for n in range(40) for record in log.ran(f"sudo ls {n}")), *log.ran("git push -f"))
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


def test_the_migration_from_format_1_keeps_every_row(tmp_path):
    path, tables = tmp_path / "alerts.db", ("alerts", "news", "acknowledged", "marks")
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript(Path(__file__).with_name("format-1.sql").read_text())
        database.execute("INSERT INTO marks VALUES ('news heard by the service', 2)")
        before = {table: database.execute(f"SELECT * FROM {table}").fetchall() for table in tables}
        logs = database.execute("SELECT id, key, agent, session_id, cwd FROM logs").fetchall()
    with Store(str(path)) as store:
        assert [alert.attention for alert in store.alerts(AlertFilter())] == ["interrupt", "summary"]
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (len(MIGRATIONS),)
        assert database.execute("SELECT id, key, agent, session_id, cwd FROM logs").fetchall() == logs
        for table, rows in before.items():
            assert [row[: len(rows[0])] for row in database.execute(f"SELECT * FROM {table}")] == rows
