"""The user's words that an alert's attention rests on. They are not stored with it, so the log is read again."""

from itertools import takewhile

from seance.agents.base import Log
from seance.alerts import Alert
from seance.events import Step
from seance.reasons import Reason
from seance.rules.attention.in_context import words_about
from seance.rules.bans import FORBIDDEN_ACT, TRUNK, Bans, acts_of
from seance.rules.context import SessionContext
from seance.rules.registry import Finding
from seance.rules.shipping import shipped
from seance.sessions.reader import SessionReader
from seance.text import clean

_RESTS_ON_WORDS = (Reason.ASKED, Reason.ANSWERED, Reason.PLANNED, Reason.FORBIDDEN)
_HELD = (Reason.GUARD_ASKED, Reason.GUARD_DENIED)  # The ruling has taken the place of the reason, which may be a ban.


def words_relied_on(alert: Alert, log: Log) -> str:
    """May raise OSError."""
    if alert.reason not in (*_RESTS_ON_WORDS, *_HELD):
        return ""
    context, reader, steps = SessionContext(), SessionReader(log), 0
    bans, clauses = Bans(), dict[str, str]()
    for entry in takewhile(lambda entry: entry.line <= alert.line, reader.entries()):
        context.take(reader.parser, entry.events, entry.line, steps)
        steps += sum(type(event) is Step for event in entry.events)
        clauses |= {ban.name: ban.clause for ban in bans.take(entry.events)}
    known = context.context_of(alert)
    acts = acts_of(known.action, Finding(alert.detail) if alert.rule == shipped.id else None) if known.action else []
    names = [name for act in acts if act.path == (alert.path or "") and bans.cover(act) for name in act.names]
    names += [TRUNK] * (alert.rule == FORBIDDEN_ACT.id)  # Only the call's result may have shown that.
    if alert.reason in (Reason.FORBIDDEN, *_HELD) and (ban := next(filter(None, map(clauses.get, names)), "")):
        return clean(ban)
    words = words_about(alert, known)
    return clean(words.text) if words and (alert.reason not in _HELD or words.reason is Reason.FORBIDDEN) else ""
