"""Why a session needs the user, and in what order."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from enum import IntEnum, auto
from typing import NamedTuple

from seance.events import Ending, State
from seance.reports.recap import SessionRecap
from seance.sessions.discovery import Discovery
from seance.settings import Settings
from seance.store import Store
from seance.store.schema import StoreError
from seance.text.prose import is_offer
from seance.turns.receipt import Tests
from seance.turns.runs import Verdict


class Urgency(IntEnum):
    BLOCKED = auto()
    ALERT = auto()
    TURN_FAILED = auto()
    TESTS_FAILED = auto()
    ASKED = auto()
    OFFERED = auto()


class Need(NamedTuple):
    urgency: Urgency
    text: str


class Ranked(NamedTuple):
    session: SessionRecap
    needs: list[Need]


def in_order(sessions: list[SessionRecap], discovery: Discovery, settings: Settings) -> list[Ranked]:
    """Those that need the user come first, the most urgent at the top. Among equals, the latest comes first."""
    waiting = _waiting(discovery, settings) if any(not session.turns[-1].ending for session in sessions) else {}
    acknowledged = _acknowledged(alert.id for session in sessions for alert in session.alerts)
    ranked = [Ranked(session, _needs(session, waiting, acknowledged)) for session in sessions]
    return sorted(
        ranked, key=lambda one: (not one.needs, one.needs[0].urgency if one.needs else 0, -one.session.active)
    )


def latest_tests(session: SessionRecap) -> Tests | None:
    return next((turn.tests for turn in reversed(session.turns) if turn.tests), None)


def _needs(session: SessionRecap, waiting: Mapping[str, str], acknowledged: set[str]) -> list[Need]:
    last, tests, needs = session.turns[-1], latest_tests(session), []
    if not last.ending and session.log in waiting:
        needs.append(Need(Urgency.BLOCKED, f"Waits for you: {waiting[session.log]}"))
    needs += (
        Need(Urgency.ALERT, f"{alert.title} [{alert.id}]")
        for alert in sorted(session.alerts, key=lambda alert: (alert.critical, alert.time), reverse=True)
        if alert.id not in acknowledged and alert.interrupts
    )
    if last.ending in (Ending.FAILED, Ending.DIED):
        needs.append(Need(Urgency.TURN_FAILED, f"The turn failed: {last.message or 'the log gives no reason'}"))
    if tests and tests.verdict is Verdict.FAILED:
        needs.append(Need(Urgency.TESTS_FAILED, f"Tests failed: {tests.command}"))
    if last.ending is Ending.ASKED:
        needs.append(Need(Urgency.OFFERED if is_offer(last.message) else Urgency.ASKED, f"Asks: {last.message}"))
    return needs


def _waiting(discovery: Discovery, settings: Settings) -> dict[str, str]:
    """What each blocked agent waits for, by its log. Most logs cannot show that, so the live agents are asked."""
    from seance.live.rows import live_agents

    return {row.log: row.message for row in live_agents(discovery, settings) if row.state is State.NEEDS_INPUT}


def _acknowledged(ids: Iterable[str]) -> set[str]:
    with suppress(StoreError), Store.existing() as store:  # Without the store, every alert is shown as open.
        return set(filter(store.is_acknowledged, ids))
    return set()
