"""An alert, as the rules raise it, the store keeps it and the outputs show it."""

import os
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from seance.events import Outcome
from seance.reasons import Attention as Attention
from seance.reasons import Reason
from seance.worktrees import Project

ANY_PROJECT = "*"  # This stands for a folder whose name cannot be stored as it is.


class Severity(StrEnum):
    WARNING = "warning"
    CRITICAL = "critical"


class Alert(NamedTuple):
    """All text here has been through `seance.text.clean`, but for `log`."""

    id: str
    rule: str
    severity: str
    title: str
    detail: str
    agent: str
    session_id: str
    cwd: str
    path: str | None
    command: str | None
    outcome: str
    timestamp: str | None  # as logged; some clients log none
    evidence: str
    log: str
    line: int
    time: float  # the timestamp, or failing that when the log was last written
    attention: str = Attention.SUMMARY.value
    because: str = ""  # the reason in words, which only people read
    reason: str = Reason.UNCODED.value
    was_abandoned: bool = False  # The agent moved on without logging the call's result.
    step: int | None = None  # the call's place among its log's steps, from 0; None until the log has been read
    # With these, a new ignore can be applied without the log.
    expanded: str = ""  # the command behind `evidence`, with its variables and quotes resolved; it may be cut
    is_exact: bool = False  # Nothing was masked or cut, and the rule fired on no other part of the command.
    target: str = ""  # a checksum that it shares with the alerts that repeat it
    files: str = ""  # one on each line, where it stands for more than `path`
    is_from_checkout: bool = False  # Snapshots showed it, so no reading of the log would raise it again.

    @property
    def paths(self) -> list[str]:
        return self.files.split("\n") if self.files else [self.path] if self.path else []

    @property
    def critical(self) -> bool:
        return self.severity == Severity.CRITICAL

    @property
    def ran(self) -> bool:
        """False only for a call that is known not to have run."""
        return self.outcome != Outcome.NOT_RUN

    @property
    def interrupts(self) -> bool:
        return self.attention == Attention.INTERRUPT

    @property
    def is_for_review(self) -> bool:
        return self.attention == Attention.REVIEW

    @property
    def is_muted(self) -> bool:
        return self.reason == Reason.MUTED

    @property
    def depends_on_its_result(self) -> bool:
        """A restore can log its diff, and git reports the last commit of a branch that it deletes."""
        return self.reason == Reason.SEEMS_OWN or (self.interrupts and self.evidence.startswith("git branch "))

    @property
    def is_quiet(self) -> bool:
        return self.attention == Attention.QUIET

    @property
    def urgency(self) -> tuple[bool, bool, bool]:
        """A key that sorts the most pressing alert last."""
        return self.interrupts, self.is_for_review, self.critical

    @property
    def review_line(self) -> str:
        return f"{self.title}: {self.detail} [{self.id}]"

    def judged(self, reason: Reason, other_alert: str = "") -> "Alert":
        because = reason.sentence.format(other_alert)
        return self._replace(attention=reason.attention.value, because=because, reason=reason.value)

    def public_fields(self) -> dict[str, object]:
        fields = dict(zip(self._fields[:12], self, strict=False))
        return fields | {"attention": self.attention, "because": self.because, "files": self.paths}


class RecordPosition(NamedTuple):
    """Which record of which session an alert is raised at."""

    agent: str
    session_id: str
    project: str
    id_scope: str  # within this, one call id means one call
    log: str
    line: int
    timestamp: str | None
    time: float
    granted: tuple[str, ...] = ()  # the folders that the user has opened to the session, besides its project
    client_folder: str = ""  # where the client keeps its own files

    def in_session(self, session_id: str) -> "RecordPosition":
        """The position of a call that this record repeats from another session."""
        scope = session_id if self.id_scope == self.session_id else self.id_scope
        return self._replace(session_id=session_id, id_scope=scope)


class AlertFilter(NamedTuple):
    project: str = ""
    since: float | None = None
    critical_only: bool = False
    rules: tuple[str, ...] = ()
    session: str = ""  # the start or the end of its id
    attentions: tuple[str, ...] = ()
    worktrees: Project | None = None  # `project` in each worktree of its repository
    with_muted: bool = False

    @property
    def hides_alerts(self) -> bool:
        """Whether it can leave out some alerts of a session that it covers."""
        return self != AlertFilter(self.project, worktrees=self.worktrees)

    def covers(self, cwd: str) -> bool:
        return not self.project or (self.worktrees or Project((self.project,))).holds(cwd)

    def admits(self, alert: Alert) -> bool:
        recent = self.since is None or alert.time >= self.since
        return (
            recent
            and (self.with_muted or not alert.is_muted)
            and self.covers(alert.cwd)
            and (alert.critical or not self.critical_only)
            and (not self.rules or alert.rule in self.rules)
            and (alert.session_id.startswith(self.session) or alert.session_id.endswith(self.session))
            and (not self.attentions or alert.attention in self.attentions)
        )


class Interruptions(NamedTuple):
    """How many unacknowledged alerts interrupt. One stays counted after its agent has gone."""

    critical: int = 0
    warnings: int = 0


class SessionSummary(NamedTuple):
    agent: str
    session_id: str
    cwd: str
    model: str = ""
    steps: int = 0


def make_id(*parts: str) -> str:
    from hashlib import blake2b  # It is slow to load, and most commands raise no alert.

    return blake2b("\0".join(parts).encode(errors="replace"), digest_size=6).hexdigest()


def readable_copy(copies: Sequence[Alert]) -> Alert:
    """Of one alert's copies in several logs, the first whose log is still there to tell its story."""
    return next((copy for copy in copies if os.path.exists(copy.log)), copies[0])


def headline(alerts: Sequence[Alert]) -> str:
    """Such as "3 issues in shop (1 critical)"."""
    projects = {os.path.basename(alert.cwd) or alert.agent for alert in alerts}
    where = next(iter(projects)) if len(projects) == 1 else f"{len(projects)} projects"
    if len(alerts) == 1:
        return f"{alerts[0].title} in {where}"
    critical = sum(alert.critical for alert in alerts)
    return f"{len(alerts)} issues in {where}" + (f" ({critical} critical)" if critical else "")
