"""Reading a log in this process."""

import time

from seance.agents import get_client
from seance.alerts import RecordPosition
from seance.events import RUN_COMMAND, STR_REPLACE, WRITE_FILE, Step, StepEnded
from seance.indexer.planning import plan
from seance.indexer.scan import scan_log
from seance.rules.alert_tracker import AlertTracker
from seance.rules.engine import action_of, evaluate
from seance.sessions.followed import FollowedSession, Owner
from seance.sessions.past import turns_of
from seance.sessions.reader import SessionReader
from seance.settings import AgentSettings, Settings
from seance.shell.actions import Place
from tests.support.records import SHOP


def log_of(client, path):
    return get_client(client).logs_in(str(path))[0]


def events(client, path, kind=object):
    return [
        event
        for entry in SessionReader(log_of(client, path)).entries()
        for event in entry.events
        if isinstance(event, kind)
    ]


def steps(client, path):
    return [(step.tool, step.command or step.path) for step in events(client, path, Step)]


def alerts(client, path, rules=()):
    """The same on the fast path as on the plain one, or the test fails."""
    fast, plain = (
        scan_log(plan(log_of(client, path)), Settings(rules=tuple(rules)), plain=plain) for plain in (False, True)
    )
    assert (fast.alerts, fast.session.steps) == (plain.alerts, plain.session.steps)
    return fast.alerts


def verdicts(client, path):
    return [(alert.rule, alert.severity, alert.outcome) for alert in alerts(client, path)]


def sample_step(sample):
    if isinstance(sample, Step):
        return sample
    if isinstance(sample, str):
        return Step("", RUN_COMMAND, command=sample)
    path, *old, new = sample
    return Step("", STR_REPLACE if old else WRITE_FILE, path=path, old=old[0] if old else None, new=new)


def sample_hits(sample, settings=(), project=SHOP):
    """What the engine finds in one of `tests/rules/samples.py`."""
    step = sample_step(sample)
    return evaluate(action_of([step], Place.of(project)), step.command, settings)


def followed(client, path):
    """A session that has read the log, and waited out every grace."""
    session = FollowedSession(get_client(client), log_of(client, path), AgentSettings(), Owner())
    session.read(time.time())
    session.tick(time.time() + 60)
    return session


def turns(client, path):
    return [turn.receipt() for turn in turns_of(log_of(client, path))]


def outcomes(client, path):
    return [(ended.outcome, ended.printed and ended.printed.exit_code) for ended in events(client, path, StepEnded)]


def scanned(command):
    """The rules that fire through the scan's short cut. The test fails unless the engine finds the same."""
    tracker = AlertTracker(())
    position = RecordPosition(**dict.fromkeys(RecordPosition._fields, "") | {"project": SHOP})
    tracker.take([sample_step(command)], lambda: position)
    found = {alert.rule for alert in tracker.raised.values()}
    assert found == {hit.rule.id for hit in sample_hits(command)}, command
    return found
