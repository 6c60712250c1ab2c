"""The user's words that an alert's attention rests on. They are not stored with it, so the log is read again."""

from itertools import takewhile

from seance.agents.base import Log
from seance.alerts import Alert, make_id
from seance.events import Step
from seance.reasons import Reason
from seance.rules.attention.in_context import words_about
from seance.rules.bans import Bans
from seance.rules.context import SessionContext
from seance.rules.engine import evaluate, forbiddable
from seance.sessions.reader import SessionReader
from seance.text import clean

_ASKED_FOR = (Reason.ASKED, Reason.ANSWERED, Reason.PLANNED)
_MAY_BE_BANNED = (Reason.FORBIDDEN, Reason.GUARD_ASKED, Reason.GUARD_DENIED)  # A ruling takes the reason's place.


def words_relied_on(alert: Alert, log: Log) -> str:
    """May raise OSError."""
    if alert.reason not in (*_ASKED_FOR, *_MAY_BE_BANNED):
        return ""
    context, reader, steps = SessionContext(), SessionReader(log), 0
    bans, clauses = Bans(), dict[str, str]()
    for entry in takewhile(lambda entry: entry.line <= alert.line, reader.entries()):
        context.take(reader.parser, entry.events, entry.line, steps)
        steps += sum(type(event) is Step for event in entry.events)
        clauses |= {ban.name: ban.clause for ban in bans.take(entry.events)}
    known = context.context_of(alert)
    if alert.reason in _ASKED_FOR:
        return clean(words.text) if (words := words_about(alert, known)) else ""
    acts = forbiddable(known.action, evaluate(known.action, "", ())) if known.action else []
    names = [name for act in acts if alert.path in (None, act.path) for name in act.names]
    return next((clean(clauses[name]) for name in names if make_id(name) in bans.standing), "")
