"""One session, read from its log when its page is opened: the turns, and what was said in them."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from seance.agents import get_client
from seance.agents.base import Log
from seance.agents.fields import mapping
from seance.alerts import Alert, AlertFilter
from seance.errors import UserError
from seance.events import Answer, Event, Message, Outcome, Question, Step, StepEnded, Voice
from seance.observer.entries import answer_entry, question_entry
from seance.reports.recap import SessionRecap, recap, with_helpers
from seance.sessions.continuations import current_first
from seance.sessions.discovery import Discovery
from seance.sessions.ids import find_pinned, split_pin, stored_log
from seance.sessions.reader import SessionReader, stamp_of
from seance.store.browsing import AlertQuery, BrowsableStore, Page, Span
from seance.text import clean, clean_json, clean_name

_MESSAGE_BYTES, _CALL_BYTES = 20_000, 600
_MOST_ALERTS = 5000


class Session(NamedTuple):
    log: Log
    recap: SessionRecap | None  # None until it has had a turn
    problems: list[str]


class Remark(NamedTuple):
    kind: str  # "user", "agent" or "call"
    text: str
    tool: str = ""
    outcome: str = ""


def read_session(pin: str, store: BrowsableStore, discovery: Discovery) -> Session:
    """The pin is only ever compared with the ids of known logs, and never becomes part of a path. May raise OSError."""
    client, session_id = split_pin(pin)
    stored = list(filter(None, (stored_log(client, session_id, key) for key in store.log_keys(client, session_id))))
    # A sub-agent's log stands in where it is a session of its own, or its parent's log has gone.
    own = get_client(client).best_copies([log for log in stored if not log.subagent] or stored)
    if not own and "/" in session_id:  # A command also takes a log's path in a pin, but a request may not.
        raise UserError(f"No {client} session has the id {session_id}.")
    log = (current_first(own) if own else find_pinned(pin, discovery))[0]
    logs = with_helpers([log])
    names = sorted({session_id, *(clean_name(one.session_id) for one in logs)})
    queries = (AlertQuery(session_id=name, is_acknowledged=None) for name in names)
    alerts = [alert for query in queries for alert, _ in store.alert_page(query, Span(0, _MOST_ALERTS))]
    return _read(tuple(logs), tuple(reversed(alerts)), tuple(stamp_of(log).mark for log in logs))


@lru_cache(maxsize=8)
def _read(logs: tuple[Log, ...], alerts: tuple[Alert, ...], stamps: tuple[str, ...]) -> Session:
    """`stamps` serves only to make the cache miss once a log has changed."""
    problems: list[str] = []
    recaps = recap(logs, alerts, AlertFilter(), problems.append)
    own = next((session for session in recaps if session.log == logs[0].key), None)
    return Session(logs[0], own, [clean(problem, 400) for problem in problems])


def conversation(session: Session, turn: int, span: Span) -> Page[Remark]:
    """What was said and called in one turn, counted from 1. May raise OSError."""
    if not (session.recap and 1 <= turn <= len(session.recap.lines)):
        raise UserError(f"This session has no turn {turn}.")
    shown: list[Event] = []
    outcomes: dict[str, Outcome] = {}
    total = 0
    for event in _events(session.log, session.recap.lines[turn - 1]):
        if isinstance(event, StepEnded):
            outcomes[event.id] = event.outcome
        elif isinstance(event, Step | Question | Answer) or _is_speech(event):
            shown += [event] if span.offset <= total < span.offset + span.limit else []
            total += 1
    return Page([_remark(event, outcomes, session.recap.cwd) for event in shown], total)


def _events(log: Log, lines: range) -> Iterator[Event]:
    for entry in SessionReader(log).entries():
        if entry.line >= lines.stop:
            return
        if entry.line in lines:
            yield from entry.events


def _is_speech(event: Event) -> bool:
    return isinstance(event, Message) and event.voice is not Voice.INJECTED and bool(event.text.strip())


def _remark(event: Event, outcomes: dict[str, Outcome], project: str) -> Remark:
    match event:
        case Message(voice, text, typed):
            said = clean(typed or text, _MESSAGE_BYTES, lines=True).strip()
            return Remark("agent" if voice is Voice.ASSISTANT else "user", said)
        case Question():
            return Remark("agent", clean(question_entry(event, descriptions=False)["text"], lines=True))
        case Answer():
            return Remark("user", clean(answer_entry(event)["text"], lines=True))
    assert isinstance(event, Step)
    subject = event.command or event.path.removeprefix(f"{project}/") or _arguments(event)
    outcome = outcomes.get(event.id, event.outcome)
    return Remark("call", clean(subject, _CALL_BYTES, lines=True), clean(event.name or event.tool, 80), outcome)


def _arguments(step: Step) -> str:
    """Only the plain ones, since a nested one would fill the line."""
    plain = {name: value for name, value in mapping(step.arguments).items() if isinstance(value, str | int)}
    return " ".join(f"{name}={value}" for name, value in clean_json(plain).items())
