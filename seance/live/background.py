"""The sub-agents that a session waits for. One that fails may say so in its own log alone."""

from seance.events import Delegated
from seance.sessions.followed import FollowedSession, Owner
from seance.settings import AgentSettings

_INTERVAL = 3.0


class Background:
    def __init__(self) -> None:
        self._children: dict[str, FollowedSession] = {}
        self._last_check = 0.0

    def check_due(self, parent: FollowedSession) -> float | None:
        """A client that reports its own state counts its sub-agents itself."""
        is_needed = parent.tracker.awaits_helpers and not parent.tracker.reported.state
        return self._last_check + _INTERVAL if is_needed else None

    def check(self, parent: FollowedSession, now: float) -> None:
        """Tell the parent of each sub-agent whose turn has ended."""
        if self.check_due(parent) is None:
            self._children = {}
        elif not self._last_check <= now < self._last_check + _INTERVAL:
            self._last_check = now
            for helper in parent.tracker.helpers:
                if (child := self._read(parent, helper, now)) and child.tracker.ending:
                    parent.hear(Delegated(helper, is_working=False), max(child.last_event, parent.last_event))

    def _read(self, parent: FollowedSession, helper: str, now: float) -> FollowedSession | None:
        if helper not in self._children and (log := parent.client.log_of_helper(parent.log, helper)):
            self._children[helper] = FollowedSession(parent.client, log, AgentSettings(), Owner())
        if child := self._children.get(helper):
            child.read(now)
            child.tick(now)
        return child
