"""The alerts that a listener has not received yet, whichever process read them."""

import time
from collections import deque
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from seance.alerts import Alert
from seance.events import Outcome
from seance.live import approvals
from seance.sessions.discovery import Discovery
from seance.store import AlertChange
from seance.store.fallback import FallbackStore

_PAGE = 500
# A result, which takes a moment, can show that a call was harmless: that a file was new, for one.
# A client also logs a call before its hook has ruled on it, and the guard may take as long.
_HOLD = 1.0
_LOOK_AGAIN = 0.05


class Update(NamedTuple):
    alert: Alert
    is_correction: bool  # it was reported before, and has since turned out not to have run


class AlertStream:
    def __init__(self, store: FallbackStore, cursor: int, discovery: Discovery) -> None:
        self._store, self._read, self._discovery = store, cursor, discovery
        self._held: dict[str, tuple[int, float]] = {}

    @property
    def cursor(self) -> int:
        """Everything up to this number has been handed out."""
        return min([self._read, *(number - 1 for number, _ in self._held.values())])

    def timeout(self) -> float | None:
        return _LOOK_AGAIN if self._held else None

    def skip_to_end(self) -> None:
        if not self._store.problem:
            self._read = self._store.latest_sequence()
        deque(self._unheard(), maxlen=0)

    def take(self) -> list[Update]:
        """At most a page. Call until it is empty."""
        now = time.monotonic()
        released = [
            alert_id
            for alert_id, (_, due) in self._held.items()
            if due <= now or not self._is_unsettled(self._alert(alert_id))
        ]
        self._held = {alert_id: held for alert_id, held in self._held.items() if alert_id not in released}
        updates = {alert.id: Update(alert, False) for alert in map(self._alert, released) if alert}
        for change in self._unheard():
            if change.id in updates or change.id in self._held or not (alert := self._alert(change.id)):
                continue
            if self._is_unsettled(alert):
                self._held[alert.id] = (change.number, now + _HOLD)
            else:
                updates[alert.id] = Update(alert, change.is_correction)
            if len(updates) >= _PAGE:
                break
        return list(updates.values())

    def _unheard(self) -> Iterator[AlertChange]:
        after = self._read
        while page := self._store.changes_after(after, _PAGE):
            for change in page:
                after = change.number
                if self._store.is_stored(change):
                    self._read = after
                if self._store.claim(change):
                    yield change

    def _is_unsettled(self, alert: Alert | None) -> bool:
        if not alert or alert.outcome != Outcome.PENDING:
            return False
        may_be_held = alert.interrupts or alert.is_for_review or (alert.critical and not alert.is_quiet)
        is_guarded = may_be_held and approvals.requests_of(alert.session_id) is not None
        awaits_result = alert.depends_on_its_result or _assumes_file_existed(alert)
        return awaits_result or (is_guarded and not self._store.is_ruled_on(alert.id))

    def _alert(self, alert_id: str) -> Alert | None:
        """Any log in our folders counts, since another process may store its alert before we see the write."""
        store = self._store
        ours = (a for a in store.copies(alert_id) if self._discovery.client_of(a.log) or store.is_ruled_on(a.id))
        return next(chain(store.copies(alert_id, scoped=True), ours), None)


def _assumes_file_existed(alert: Alert) -> bool:
    from seance.rules import RULES  # The rules are slow to load, and only a pending alert needs them.

    return alert.rule in RULES and RULES[alert.rule].assumes_file_existed
