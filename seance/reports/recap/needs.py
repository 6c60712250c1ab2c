"""Why a session needs the user, and in what order."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from enum import IntEnum, auto
from typing import NamedTuple

from seance.alerts import Alert
from seance.events import Ending, State
from seance.live.rows import AgentRow
from seance.reports.recap import SessionRecap
from seance.store import Store
from seance.store.rows import SessionRow
from seance.store.schema import StoreError
from seance.text.prose import is_offer
from seance.turns.checks import Verdict
from seance.turns.receipt import Receipt


class Urgency(IntEnum):
    BLOCKED = auto()
    ALERT = auto()
    TURN_FAILED = auto()
    CHECK_FAILED = auto()
    ASKED = auto()
    REVIEW = auto()
    OFFERED = auto()


class Need(NamedTuple):
    urgency: Urgency
    text: str


class Ranked(NamedTuple):
    recap: SessionRecap
    receipts: list[Receipt]
    total: Receipt
    needs: list[Need]
    is_closed: bool  # No agent is there to go on with it.
    is_at_work: bool = False  # It may be, after its turn's end, while a sub-agent works on.

    @property
    def active(self) -> float:
        return max(turn.active for turn in self.recap.turns)

    def public_fields(self) -> dict[str, object]:
        session, turns = self.recap
        names = {name: getattr(session, name) for name in ("agent", "session_id", "cwd", "title", "branch")}
        standing = {name: getattr(self.total, name) for name in ("checks", "not_run", "unchecked", "git")}
        return names | {"log": turns[-1].own.log.key, "turns": self.receipts} | standing


def in_order(recaps: Sequence[SessionRecap], agents: Sequence[AgentRow]) -> list[Ranked]:
    """Those that need the user come first, the most urgent at the top. Among equals, the latest comes first.

    An alert that interrupts or is for review needs the user until it is acknowledged, and a death until it is
    dismissed. Anything else does so only while the agent is there to be answered.
    """
    acknowledged = _acknowledged(alert.id for recap in recaps for alert in _pressing_alerts(recap))
    ranked = []
    for recap in recaps:
        receipts, agent = [turn.receipt() for turn in recap.turns], _agent_of(recap.session, agents)
        total = recap.total(receipts)
        needs = [
            Need(Urgency.ALERT, f"{alert.title} [{alert.id}]")
            if alert.interrupts
            else Need(Urgency.REVIEW, f"Review: {alert.title} [{alert.id}]")
            for alert in sorted(_pressing_alerts(recap), key=lambda alert: (alert.critical, alert.time), reverse=True)
            if alert.id not in acknowledged
        ]
        needs += _needs_of(agent, recap.session, receipts[-1], total) if agent else ()
        needs.sort(key=lambda need: need.urgency)
        is_at_work = bool(agent and agent.session_id and agent.state is State.RUNNING)
        ranked.append(Ranked(recap, receipts, total, needs, not agent or agent.is_gone, is_at_work))
    return sorted(ranked, key=lambda one: (not one.needs, one.needs[0].urgency if one.needs else 0, -one.active))


def _pressing_alerts(recap: SessionRecap) -> Iterator[Alert]:
    return (alert for turn in recap.turns for alert in turn.alerts if alert.interrupts or alert.is_for_review)


def _acknowledged(ids: Iterable[str]) -> set[str]:
    with suppress(StoreError), Store.existing() as store:  # Without the store, every alert is shown as open.
        return set(filter(store.is_acknowledged, ids))
    return set()


def _agent_of(session: SessionRow, agents: Sequence[AgentRow]) -> AgentRow | None:
    """An agent in its folder whose session is not known may be its own."""
    ours = [row for row in agents if row.agent == session.agent]
    unknown = (row for row in ours if not (row.session_id or row.is_gone) and row.cwd == session.cwd)
    return next((row for row in ours if row.session_id == session.session_id), None) or next(unknown, None)


def _needs_of(agent: AgentRow, session: SessionRow, last: Receipt, total: Receipt) -> Iterator[Need]:
    if agent.is_gone:
        yield Need(Urgency.TURN_FAILED, f"Died: {agent.message or 'its process ended in mid-turn'}")
        return
    if not last.ending and agent.state is State.NEEDS_INPUT and agent.session_id == session.session_id:
        yield Need(Urgency.BLOCKED, f"Waits for you: {agent.message}")
    if last.ending in (Ending.FAILED, Ending.DIED):
        yield Need(Urgency.TURN_FAILED, f"The turn failed: {last.message or 'the log gives no reason'}")
    for check in total.checks:
        if check.verdict is Verdict.FAILED:
            yield Need(Urgency.CHECK_FAILED, f"{check.kind.capitalize()} failed: {check.command}")
    if last.ending is Ending.ASKED:
        yield Need(Urgency.OFFERED if is_offer(last.message) else Urgency.ASKED, f"Asks: {last.message}")
