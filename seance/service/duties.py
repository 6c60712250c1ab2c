"""What the service does in each round of the loop: tell the user, and answer commands."""

import json
import time
from collections.abc import Callable
from contextlib import ExitStack, closing

from seance.indexer.live_loop import Changes, LiveLoop
from seance.indexer.loop import News
from seance.indexer.warnings import Warnings
from seance.live import headlines
from seance.live.overview import LiveOverview
from seance.live.saved_rows import dead_rows, rows_to_text
from seance.notify.agent_policy import AgentPolicy
from seance.notify.alert_policy import AlertPolicy
from seance.notify.alert_sender import AlertSender
from seance.notify.channels import Channels
from seance.notify.limit_policy import LimitPolicy
from seance.notify.review_policy import ReviewPolicy
from seance.notify.sidebar_pills import ServicePills
from seance.reports.row_formats import rows_as_line, rows_for_waybar


class Duties:
    """It lasts as long as the loop's settings and store."""

    def __init__(self, loop: LiveLoop, warn: Warnings, is_rebuilding: bool) -> None:
        store, settings, overview = loop.store, loop.settings, loop.overview
        self._loop, self._warn, self._table = loop, warn, overview.table
        self._stack = stack = ExitStack()
        channels = Channels(settings.notifications.command, warn, settings.web_origin)
        self.channels = stack.enter_context(closing(channels))
        self._sender = stack.enter_context(
            closing(AlertSender(lambda _: self._table.agents, settings.notify_warnings, channels))
        )
        self._pills = stack.enter_context(closing(ServicePills(channels)))
        self._alerts = AlertPolicy(store, loop.discovery, settings, self._sender, self._seek_agents_of)
        self._reviews = ReviewPolicy(store, self._alerts.is_news)
        self._notices = AgentPolicy(channels, self._sender.sidebar, self._reviews, settings.notifications, time.time())
        self._limit_notices = LimitPolicy(channels, store, settings.notifications)
        self._alerts.begin_history(is_rebuilding)
        self.replies: dict[str, Callable[[], str]] = {
            "ping": self._activity,
            "rows": self._rows,
            headlines.QUESTION: self._headlines,
            "short": lambda: rows_as_line(self._fresh().uncounted_rows(), overview.interruptions()),
            "waybar": lambda: json.dumps(rows_for_waybar(self._fresh().uncounted_rows(), overview.interruptions())),
        }

    def close(self) -> None:
        self._stack.close()

    def timeouts(self) -> tuple[float | None, ...]:
        notice_due = self._notices.deadline or self._reviews.deadline  # A review may wait for that notice.
        return self._alerts.timeout(), notice_due and notice_due - time.time()

    def work(self) -> None:
        loop, store = self._loop, self._loop.store
        changes = self._follow_agents()
        news = loop.read()  # A turn's notice tells of its alerts for review, so they are stored first.
        self._tell(changes)
        if News.HISTORY in news:
            self._warn.not_understood(store)
            loop.discovery.name_unread_logs()
            self._reviews.pass_over_history(time.time(), self._table.agents)
            self._alerts.end_history()
        self._alerts.announce()
        self._sender.tell_reviews(self._reviews.take_due(time.time(), self._table.agents, but=self._notices.awaited))
        if News.WRITE in news:
            self._sender.sidebar.clear_acknowledged(store.is_acknowledged)
            self.channels.withdraw_acknowledged(store.is_acknowledged)
            self._notices.withdraw_dismissed(dead_rows(store))

    def _activity(self) -> str:
        """Only "watching" tells a command that the store is current."""
        return "reading history" if self._loop.history else "not storing" if self._loop.store.problem else "watching"

    def _advance(self) -> None:
        self._tell(self._follow_agents())

    def _follow_agents(self) -> Changes:
        changes = self._loop.advance()
        self._loop.read_last_of_dead(changes)
        self._pills.show(self._table.agents)
        return changes

    def _tell(self, changes: Changes) -> None:
        self._notices.advance(changes, self._table.agents, time.time())
        self._limit_notices.advance(self._table.agents, time.time())

    def _seek_agents_of(self, sessions: set[str]) -> None:
        """A session's first records can raise an alert before it is matched to its process and pane."""
        if sessions.difference(*(agent.session_ids for agent in self._table.agents)):
            self._table.survey_soon()
            self._advance()

    def _headlines(self) -> str:
        """It does a round first, since the monitor may have seen a write that came after the last round began."""
        self._loop.wait([], 0)
        self._table.files_changed(path for agent in self._table.agents if agent.has_monitor for path in agent.sessions)
        self.work()
        # With the logs read, only a timer can end a turn sooner for the monitor than here.
        ending = (agent for agent in self._table.agents if agent.has_monitor and agent.session.tracker.deadline)
        return headlines.answer(self._notices.completed, [*ending, *self._loop.held_agents])

    def _rows(self) -> str:
        return rows_to_text(self._fresh().rows(looks_at_checkouts=True))

    def _fresh(self) -> LiveOverview:
        overview, known = self._loop.overview, self._table.agents
        overview.seek_new_agents()
        self._advance()
        if self._table.agents != known:  # One that was found just now may wait at a dialog that only its pane shows.
            overview.await_looks(but=known)
            self._advance()
        return overview
