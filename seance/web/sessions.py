"""One session's page: its turns, and what was said in them."""

from collections.abc import Iterator
from contextlib import contextmanager
from heapq import merge
from typing import NamedTuple

from seance.errors import UserError
from seance.indexer.named import pinned_history
from seance.reports.recap import RecapTurn, recap, turn_holding
from seance.reports.recap.now import as_they_stand
from seance.sessions.discovery import Discovery
from seance.sessions.ids import split_pin
from seance.settings import Settings
from seance.store import Store
from seance.store.browsing import Page, Span
from seance.store.rows import SessionRow, StepKind, StepRow
from seance.store.sessions import fork_keys, sessions_named
from seance.store.turns import logs_with_keys, steps_in
from seance.text import clean

_SPEAKERS: dict[str, str] = {StepKind.PROMPT: "user", StepKind.ANSWER: "user", StepKind.REPLY: "agent"}


class SessionPage(NamedTuple):
    store: Store  # the one that holds its steps
    session: SessionRow
    turns: list[RecapTurn]
    problems: list[str]

    def turn_at(self, log: str, line: int) -> int | None:
        """The number of the turn that holds a line of this log, or of a sub-agent's. Turns count from 1."""
        found = turn_holding(self.turns, log, line)
        return found[0] if found else None

    def turn_with(self, alert_id: str) -> int | None:
        alerts = ((number, alert) for number, turn in enumerate(self.turns, 1) for alert in turn.alerts)
        return next((number for number, alert in alerts if alert.id == alert_id), None)


class Remark(NamedTuple):
    kind: str  # "user", "agent" or "call"
    text: str
    tool: str = ""
    outcome: str = ""


@contextmanager
def session_page(pin: str, shared: Store, discovery: Discovery, settings: Settings) -> Iterator[SessionPage]:
    """The pin is only ever compared with the ids of known logs, and never becomes part of a path. May raise OSError."""
    client, session_id = split_pin(pin)
    if not sessions_named(shared, client, session_id):
        if forks := logs_with_keys(shared, fork_keys(shared, client, session_id)):
            pin = f"{client}:{forks[0].session.session_id}"
        elif "/" in session_id:  # A command also takes a log's path in a pin, but a request may not.
            raise UserError(f"No {client} session has the id {session_id}.")
    problems: list[str] = []
    with pinned_history(pin, discovery, settings, problems.append) as (store, logs):
        if not logs:
            raise UserError(problems[0] if problems else f"No {client} session has the id {session_id}.")
        names = {log.session.session_id for log in logs}
        # A sub-agent's log stands in where it is a session of its own, or its parent's log has gone.
        own = min(logs, key=lambda log: (log.session.parent in names, log.is_helper)).session
        recaps = [one for one in recap(store, logs) if one.session == own]
        turns = as_they_stand(recaps, settings.snapshots)[0].turns if recaps else []
        yield SessionPage(store, own, turns, [clean(problem, 400) for problem in dict.fromkeys(problems)])


def conversation(page: SessionPage, turn: int, span: Span) -> Page[Remark]:
    """What was said and called in one turn."""
    if not 1 <= turn <= len(page.turns):
        raise UserError(f"This session has no turn {turn}.")
    own, _, answers, *_ = page.turns[turn - 1]
    given = [StepRow(0, answer.seen, StepKind.ANSWER, answer.account) for answer in answers]
    steps = list(merge(steps_in(page.store, own.log, own.lines), given, key=lambda step: step.time))
    return Page([_remark(step, page.session.cwd) for step in steps[span.offset :][: span.limit]], len(steps))


def _remark(step: StepRow, project: str) -> Remark:
    subject = step.text or step.path.removeprefix(f"{project}/")
    return Remark(_SPEAKERS.get(step.kind, "call"), subject, step.tool, step.outcome)
