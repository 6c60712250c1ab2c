"""What each session did, turn by turn. It is a query of the store, so it needs no log."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from seance.alerts import Alert, AlertFilter
from seance.reports.recap.copies import best_logs, without_copies
from seance.store import Store
from seance.store.answers import StoredAnswer, answers_in
from seance.store.rows import SessionRow
from seance.store.sessions import topmost
from seance.store.turns import StoredLog, StoredTurn, active_logs, turns_in
from seance.store.usual_checks import UsualChecks
from seance.turns.files import total_files
from seance.turns.receipt import Receipt, Work, evidence_of, receipt_of, with_standing
from seance.turns.standing import Tree, Usual

_Name = tuple[str, str]  # a client and a session's id
_EVERYTHING = AlertFilter()


class RecapTurn(NamedTuple):
    own: StoredTurn
    helpers: list[StoredTurn]  # the turns that sub-agents began during it
    answers: Sequence[StoredAnswer] = ()  # those that the user gave from here, before the next turn began
    usual: Usual = ()
    now: Tree | None = None  # the checkout as it is, which only a session's last turn is held against
    number: int = 0  # in its session, from 1

    @property
    def parts(self) -> list[StoredTurn]:
        return [self.own, *self.helpers]

    @property
    def alerts(self) -> list[Alert]:
        return [alert for turn in self.parts for alert in turn.alerts]

    @property
    def active(self) -> float:
        """When it last did something. For a log with no times, that is when the log was written."""
        return max(turn.latest or turn.log.written for turn in self.parts)

    def receipt(self) -> Receipt:
        helpers, alerts = [turn.work for turn in self.helpers], [alert.id for alert in self.alerts]
        receipt = receipt_of(self.own.work, helpers, alerts, self.own.facts, self.usual, self.now)
        return replace(receipt, review=tuple(alert.review_line for alert in self.alerts if alert.is_for_review))


class SessionRecap(NamedTuple):
    session: SessionRow
    turns: list[RecapTurn]  # never empty

    @property
    def works(self) -> list[Work]:
        """Those of every turn, its sub-agents' included."""
        return [part.work for turn in self.turns for part in turn.parts]

    def held_against(self, now: Tree) -> "SessionRecap":
        return self._replace(turns=[*self.turns[:-1], self.turns[-1]._replace(now=now)])

    def total(self, receipts: Sequence[Receipt]) -> Receipt:
        """The turns' receipts as one, with the checks as they stand after the last."""
        files = total_files(file for receipt in receipts for file in receipt.files)
        commits, last = tuple(commit for receipt in receipts for commit in receipt.commits), self.turns[-1]
        evidence = [evidence_of([part.work for part in turn.parts], turn.own.facts) for turn in self.turns]
        return with_standing(
            Receipt(files=files, commits=commits), last.own.work.project, evidence, last.now, last.usual
        )


def recap_of_active(store: Store, since: float, wanted: AlertFilter) -> list[SessionRecap]:
    """The wanted turns of the sessions that have been written to since a time."""
    with store.read_transaction():
        return recap(store, active_logs(store, since), wanted, keeps_inherited=False)


def recap(
    store: Store, logs: Sequence[StoredLog], wanted: AlertFilter = _EVERYTHING, keeps_inherited: bool = True
) -> list[SessionRecap]:
    """The sessions in these logs that have a wanted turn. A sub-agent stands alone only if its parent is missing."""
    turns = without_copies([turn for log in best_logs(logs) for turn in turns_in(store, log)], keeps_inherited)
    since, recaps = wanted.since or 0.0, []
    usual = UsualChecks(store, max(since, min((turn.started for turn in turns if turn.started), default=0.0)))
    for found in _by_session(turns):
        session = found[0].own.log.session
        numbered = [turn._replace(number=number) for number, turn in enumerate(found, 1)]
        team = _with_answers(numbered, answers_in(store, session.agent, session.session_id))
        if (chosen := [turn for turn in team if turn.active >= since]) and wanted.covers(session.cwd):
            chosen = [turn._replace(usual=usual.before(session.cwd, turn.own.started)) for turn in chosen]
            recaps.append(SessionRecap(session, chosen))
    return recaps


def _with_answers(turns: list[RecapTurn], answers: list[StoredAnswer]) -> list[RecapTurn]:
    for answer in answers:
        index = max(bisect_right(turns, answer.seen, key=lambda turn: turn.own.started) - 1, 0)
        turns[index] = turns[index]._replace(answers=[*turns[index].answers, answer])
    return turns


def turn_holding(turns: Sequence[RecapTurn], log: str, line: int) -> tuple[int, StoredTurn] | None:
    """The turn's number, from 1, and the part of it that holds this line. `log` is a key, and may be a sub-agent's."""
    parts = ((number, part) for number, turn in enumerate(turns, 1) for part in turn.parts)
    return next(((number, part) for number, part in parts if part.log.key == log and line in part.lines), None)


def _by_session(turns: list[StoredTurn]) -> Iterator[list[RecapTurn]]:
    """A sub-agent's work counts in the turn during which it began, which only logs that have times can tell."""
    own: dict[_Name, list[RecapTurn]] = defaultdict(list)
    parents: dict[_Name, _Name] = {}
    for turn in turns:
        session = turn.log.session
        if session.parent:
            parents[session.agent, session.session_id] = session.agent, session.parent
        if not turn.log.is_helper:
            own[session.agent, session.session_id].append(RecapTurn(turn, []))
    alone: dict[int, list[RecapTurn]] = defaultdict(list)
    for turn in (turn for turn in turns if turn.log.is_helper):
        leads = own.get(topmost(turn.log.session[:2], parents.get), [])
        if not (leads and leads[0].own.started):
            alone[turn.log.id].append(RecapTurn(turn, []))
        elif during := bisect_right(leads, turn.started, key=lambda lead: lead.own.started):
            leads[during - 1].helpers.append(turn)
    yield from (*own.values(), *alone.values())
