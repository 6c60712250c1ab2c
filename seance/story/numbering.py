"""Which of a log's steps an alert is about. The store does not keep that, so it is read from the log."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from seance.alerts import Alert
from seance.events import Step
from seance.sessions.pins import stored_log
from seance.sessions.reader import SessionReader, Wants
from seance.story import is_about


def step_indexes(alerts: Sequence[Alert]) -> dict[str, int]:
    """The step of each of one log's alerts, counted from 0, by the alert's id. It is empty if the log has gone.

    An alert that no step raised, such as one for a false claim, gets the last step before it.
    """
    by_line: dict[int, list[Alert]] = defaultdict(list)
    for alert in alerts:
        by_line[alert.line].append(alert)
    lines, indexes, passed = sorted(by_line, reverse=True), {}, 0
    with suppress(OSError):
        if not (log := stored_log(alerts[0].agent, alerts[0].session_id, alerts[0].log)):
            return {}
        reader = SessionReader(log)
        reader.wants = Wants.STEPS
        for entry in reader.entries():
            steps = [event for event in entry.events if type(event) is Step]
            while lines and lines[-1] <= entry.line:
                for alert in by_line[lines.pop()]:
                    indexes[alert.id] = max(passed + _place(alert, steps if alert.line == entry.line else []), 0)
            passed += len(steps)
            if not lines:
                break
        indexes |= {alert.id: max(passed - 1, 0) for line in lines for alert in by_line[line]}
    return indexes


def _place(alert: Alert, steps: list[Step]) -> int:
    """Which of its record's steps the alert is about, or -1 if the record has none."""
    if len(steps) < 2:  # Comparing is slow, since it masks both commands.
        return len(steps) - 1
    return next((index for index, step in enumerate(steps) if is_about(alert, step)), 0)
