"""Deciding when a change in an agent's state gets a notice, and when a notice is out of date."""

from seance.bounded import remember
from seance.events import Ending, State
from seance.linux.clock import ClockSteps
from seance.live.agent import LiveAgent
from seance.live.headlines import Headline, turn_name
from seance.live.rows import AgentRow
from seance.notify.channels import Channels
from seance.notify.message import Kind, Notice, done_title
from seance.notify.review_policy import ReviewPolicy
from seance.notify.sidebar_lines import SidebarLines
from seance.notify.sidebar_pills import seance_pane
from seance.sessions.followed import FollowedSession, StatusChange
from seance.sessions.tracker import Status, needs_user
from seance.settings import NotificationSettings
from seance.terminals import Pane
from seance.turns.headline import has_failed, headline

NEEDS_INPUT_DELAY = 3.0  # Someone who is at the pane answers within this time, and needs no notice.


class AgentPolicy:
    """Give it every change, and call it again by `deadline`."""

    def __init__(
        self,
        channels: Channels,
        sidebar: SidebarLines,
        reviews: ReviewPolicy,
        settings: NotificationSettings,
        news_since: float,
    ) -> None:
        self._channels, self._sidebar, self._settings, self._news_since = channels, sidebar, settings, news_since
        self._reviews, self._clock = reviews, ClockSteps()
        self._statuses: dict[LiveAgent, Status] = {}
        self._due: dict[LiveAgent, float] = {}
        self._shown: dict[LiveAgent, Notice] = {}
        self._sessions: dict[LiveAgent, FollowedSession] = {}  # the one that each agent's last status was of
        self._left_behind: dict[tuple[Pane, ...], Notice] = {}  # by the panes of an agent that has gone
        self.completed: dict[str, Headline] = {}  # the latest turns, by name, for their monitors

    @property
    def deadline(self) -> float | None:
        self._follow_clock()
        return min(self._due.values(), default=None)

    @property
    def awaited(self) -> list[LiveAgent]:
        """The agents whose notice is about to come. It is delayed, or awaits the turn's end or the launcher's exit."""
        unheard = (
            agent
            for agent, heard in self._statuses.items()
            if agent.session.status.state is State.IDLE
            and (heard.state is not State.IDLE or (heard.ended and heard.ended.ending is Ending.DIED))
        )
        return [*self._due, *unheard]

    def advance(self, changes: list[tuple[LiveAgent, StatusChange]], agents: list[LiveAgent], now: float) -> None:
        self._follow_clock()
        for agent, change in changes:
            self._consider(agent, change)
        for agent in self._statuses.keys() - set(agents):
            self._forget(agent)
        for agent in [agent for agent, due in self._due.items() if due <= now]:
            del self._due[agent]
            self._send(agent, Kind.NEEDS_INPUT)

    def withdraw_dismissed(self, dead: list[AgentRow]) -> None:
        """Withdraw the notice of each death whose row is no longer among `dead`."""
        for panes, notice in list(self._left_behind.items()):
            if notice.kind is Kind.DIED and all(row.session_id != notice.session_id for row in dead):
                self._left_behind.pop(panes).withdraw()

    def _follow_clock(self) -> None:
        if step := self._clock.take():
            self._news_since += step
            self._due = {agent: due + step for agent, due in self._due.items()}

    def _consider(self, agent: LiveAgent, change: StatusChange) -> None:
        status, before = change.status, self._statuses.get(agent, Status())
        has_left_session = self._sessions.get(agent, agent.session) is not agent.session
        self._statuses[agent], self._sessions[agent] = status, agent.session
        ending, starts_waiting = status.ended and status.ended.ending, status.starts_waiting(before)
        if (
            ending
            or starts_waiting
            or status.state is not before.state
            or (has_left_session and status.state is State.IDLE)
        ):
            self._withdraw(agent)
        if status.state is not State.IDLE and agent.panes in self._left_behind:
            self._left_behind.pop(agent.panes).withdraw()
        if change.time <= self._news_since:
            self._inherit(agent)
            return
        self._show_receipt(agent, change)
        if starts_waiting or ending is Ending.ASKED:
            self._due[agent] = change.time + NEEDS_INPUT_DELAY
        elif ending is Ending.FAILED:
            self._send(agent, Kind.FAILED)
        elif ending is Ending.COMPLETED and status.ended is agent.session.tracker.ending:  # No later turn has begun.
            is_short = change.worked_for < self._settings.finished_after
            has_reviews = self._send(agent, Kind.FINISHED, only_for_reviews=is_short)
            if receipt := change.receipt:
                remember(self.completed, turn_name(agent, receipt), Headline(headline(receipt), has_reviews))

    def _inherit(self, agent: LiveAgent) -> None:
        """Adopt the flag that an earlier service may have left on a waiting agent's pane, so an answer clears it."""
        ended = agent.session.tracker.ending
        if agent.panes and needs_user(agent.session.status.state, ended and ended.ending):
            self._shown.setdefault(agent, Notice(agent, Kind.NEEDS_INPUT, self._channels))

    def _show_receipt(self, agent: LiveAgent, change: StatusChange) -> None:
        if not (pane := seance_pane(agent)):
            return
        if change.status.state is not State.IDLE:
            self._sidebar.clear_receipt(pane)
        elif (receipt := change.receipt) and receipt.ending is Ending.COMPLETED and (work := headline(receipt)):
            self._sidebar.show_receipt(pane, done_title(agent.cwd, work), has_failed(receipt))

    def _send(self, agent: LiveAgent, kind: Kind, only_for_reviews: bool = False) -> bool:
        """Returns whether a notice has gone with alerts for review."""
        has_ended = agent.session.status.state is State.IDLE
        if kind in self._settings.silenced or not (has_ended or kind is Kind.NEEDS_INPUT):
            return False
        reviews = self._reviews.take_for(agent) if has_ended else []
        if reviews or not only_for_reviews:
            self._shown[agent] = Notice(agent, kind, self._channels, reviews)
            self._shown[agent].send()
        return bool(reviews)

    def _withdraw(self, agent: LiveAgent) -> None:
        self._due.pop(agent, None)
        if notice := self._shown.pop(agent, None):
            notice.withdraw()

    def _forget(self, agent: LiveAgent) -> None:
        """Withdraw an exited agent's request for input, but keep any notice of how its turn ended."""
        del self._statuses[agent], self._sessions[agent]
        if agent.has_died:
            self._send(agent, Kind.DIED)
        if agent in self._shown and self._shown[agent].kind is not Kind.NEEDS_INPUT:
            notice = self._shown.pop(agent)
            if agent.panes:
                remember(self._left_behind, agent.panes, notice)
        self._withdraw(agent)
