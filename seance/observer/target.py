"""One session under a watch."""

import os
import time
from contextlib import suppress

from seance.agents import get_client
from seance.agents.sources import Source, Stamp
from seance.observer.candidates import Candidate
from seance.observer.choice import Choice
from seance.observer.engagement import count_messages
from seance.observer.positions import CorruptStateError, ReadPositions
from seance.observer.request import DigestRequest
from seance.observer.schema import Digest, ReadPosition, Reply, TargetExtras, TargetStatus
from seance.text.times import now


class Target:
    """A session that is being watched: when it changed, and when that change is due to be printed."""

    def __init__(self, choice: Choice, request: DigestRequest) -> None:
        self.choice, self.session, self._request = choice, choice.winner, request
        self.baseline = 0
        self.last_digest: Digest | None = None
        self.problem: tuple[str, str] | None = None  # A health reason and its message.
        self.passed_over: set[str] = set()  # Other sessions' pins and logs' keys that need no second look.
        self.may_have_moved = False
        self._positions = ReadPositions(request.reader)
        self._claim = self._positions.claim_for_watching(self.session.pin)
        self._locked_at, self._stamps = now(), self._current_stamps()
        self._first_change: float | None = None
        self._last_change = 0.0
        self._later_looks: list[float] = []  # A write to a database can show some time after inotify reports it.
        self._behind_since: str | None = None

    @property
    def source(self) -> Source:
        return get_client(self.session.log.client).source(self.session.log)

    def move_to(self, session: Candidate) -> None:
        """The same session has carried on in another log."""
        self.choice, self.session = self.choice._replace(winner=session), session
        self._stamps = self._current_stamps()
        self.mark_changed()

    def notice_changes(self) -> None:
        """A session that has a problem is tried again even if its files have not changed."""
        before, self._stamps = self._stamps, self._current_stamps()
        if before != self._stamps or (self.problem and self._first_change is None):
            self.mark_changed()
        if before != self._stamps:
            delays = get_client(self.session.log.client).read_delays(self.session.log.path)
            self._later_looks = [self._last_change + delay for delay in delays if delay > self._request.debounce_sec]

    def mark_changed(self) -> None:
        self._last_change = time.monotonic()
        self._first_change = self._first_change or self._last_change
        self._behind_since = self._behind_since or now()

    def mark_printed(self) -> None:
        self._first_change = self._behind_since = None
        self._later_looks = [look for look in self._later_looks if look > time.monotonic()]

    def due(self) -> float | None:
        """A change is due once the log has been quiet for long enough, or once it has waited for too long."""
        if self._first_change is None:
            return min(self._later_looks, default=None)
        return min(self._last_change + self._request.debounce_sec, self._first_change + self._request.max_pending_sec)

    def saved(self) -> ReadPosition | None:
        with suppress(CorruptStateError):
            return self._positions.load(self.session.pin)
        return None

    def status(self) -> TargetStatus:
        session, digest, saved = self.session, self.last_digest, self.saved() or self.session.position()
        read, total = saved["lastRecordIndex"], saved["lastTotalRecords"]
        with suppress(OSError):
            total = max(total, count_messages(session.log).records) if self._first_change else total
        return {
            **session.identity(),
            "key": session.pin,
            "cwd": session.cwd,
            "transcriptRecords": total,
            "recordCount": total,
            "lastRecordIndex": read,
            "consumedThrough": read - 1 if read else None,
            "recordsBehind": max(0, total - read),
            "baselineRecordIndex": self.baseline,
            "engagementStatus": digest["engagement"]["status"] if digest else "unknown",
            "lockedAt": self._locked_at,
            "behindSince": self._behind_since,
            "healthy": not self.problem,
            "healthReasons": [self.problem[0]] if self.problem else [],
            "error": self.problem[1] if self.problem else None,
            **(self._frames_status(saved) if session.has_frames else TargetExtras()),
        }

    def _frames_status(self, saved: ReadPosition) -> TargetExtras:
        digest = self.last_digest
        facets: Reply = {**saved.get("lastStatus", {}), **({"health": "blocked"} if self.problem else {})}
        return {
            "indexBase": saved.get("indexBase"),
            "canonicalTranscriptPath": os.path.realpath(self.session.log.path),
            "observationCursor": saved["lastRecordIndex"],
            "bufferedFromFrame": digest["cursorEvidence"]["bufferedFromFrame"] if digest else None,
            "continuity": saved.get("continuity"),
            "continuityState": "blocked" if self.problem else "verified",
            "pendingCandidateDeadline": None,  # The stability wait is over before anything is reported.
            "status": facets,
            "lastStatus": facets,
            "ownerPid": os.getpid(),
        }

    def _current_stamps(self) -> list[Stamp]:
        stamps = []
        with suppress(OSError):
            stamps.append(self.source.stamp())
        for path in self.source.files:
            with suppress(OSError):
                stamps.append(Stamp.of_file(path))
        return stamps
