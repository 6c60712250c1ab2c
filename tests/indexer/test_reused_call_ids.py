"""A model that numbers its calls afresh uses one id for many calls."""

import pytest

from seance.alerts import AlertFilter
from seance.indexer.catch_up import catch_up
from seance.paths import Home
from seance.sessions.discovery import Discovery
from seance.settings import Settings
from seance.store import Store
from tests.support.records import Claude
from tests.support.sandbox import append

PUSH = "git push --force origin main"


def turn(log, minute, *endings):
    records = [log.user("Go on"), log.bash(PUSH, "Bash:0"), *(ending(log) for ending in endings)]
    return [record | {"timestamp": f"2026-12-01T09:{minute:02}:00.000Z"} for record in records]


def pushes():
    with Store.open() as store:
        catch_up(store, Discovery(Home.current(), {}).logs(), Settings(), pytest.fail)
        alerts = store.alerts(AlertFilter(rules=("destructive_command",)))
        return {alert.id: alert.outcome for alert in alerts}


@pytest.mark.parametrize("session", ["first", "second"])
@pytest.mark.parametrize("first_ending", [[Claude.refusal], []], ids=["refused", "no result"])
def test_a_second_call_has_its_own_alert_and_a_fork_repeats_neither(box, session, first_ending):
    first, second = Claude(box.home, "first"), Claude(box.home, session)
    append(first.path, *turn(first, 1, *first_ending))
    (first_id,) = pushes()
    append(second.path, *turn(second, 2, Claude.result))
    both = pushes()
    assert [(alert_id == first_id, outcome == "done") for alert_id, outcome in both.items()] == [
        (True, False),
        (False, True),
    ]
    Claude(box.home, "fork").path.write_text(second.path.read_text().replace(f'"{session}"', '"fork"'))
    assert pushes() == both
    with Store.open() as store:
        store._database.execute("UPDATE logs SET fingerprint = ''")
    assert pushes() == both


@pytest.mark.parametrize("timestamp", [None, "2026-12-01T09:00:00.000Z"])
def test_a_refused_call_that_then_runs_is_news_even_if_no_time_tells_them_apart(box, timestamp):
    log = Claude(box.home)
    append(log.path, *(record | {"timestamp": timestamp} for record in turn(log, 1, Claude.refusal)))
    refused = list(pushes())
    with Store.open() as store:
        store.acknowledge(refused)
    append(log.path, *(record | {"timestamp": timestamp} for record in turn(log, 1, Claude.result)))
    assert list(pushes().values()) == ["done"]
    with Store.open() as store:
        assert list(store.rows("SELECT id FROM acknowledged")) == []
        assert list(store.rows("SELECT ran FROM news WHERE id = ?", *refused)) == [(1,)]


def test_a_record_that_is_written_twice_is_one_call(box):
    log = Claude(box.home)
    append(log.path, *turn(log, 1, Claude.result), *turn(log, 2, Claude.result), *turn(log, 1, Claude.result))
    assert list(pushes().values()) == ["done", "done"]
