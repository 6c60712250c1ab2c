"""One session that a watch has locked onto: when it changed, and when that is due to be told."""

import os
import time
from contextlib import suppress

from seance.agents import get_client
from seance.agents.fields import Record
from seance.observer.choice import Choice
from seance.observer.engagement import tally_of
from seance.observer.state import CorruptStateError, Positions
from seance.text.times import now


class Target:
    def __init__(self, choice: Choice, positions: Positions) -> None:
        self.choice = choice
        self.baseline = 0
        self.last_digest: Record = {}
        self.problem: tuple[str, str] | None = None  # (health reason, message)
        self.newer_seen: set[str] = set()
        self._positions = positions
        self._claim = positions.claim_for_watching(choice.winner.pin)
        self._locked_at = now()
        self._stamp = self._current_stamp()
        self._first_change: float | None = None
        self._last_change = 0.0
        self._behind_since: str | None = None

    def notice_changes(self) -> None:
        if (stamp := self._current_stamp()) != self._stamp:
            self._stamp = stamp
            self.mark_changed()

    def mark_changed(self) -> None:
        self._last_change = time.monotonic()
        self._first_change = self._first_change or self._last_change
        self._behind_since = self._behind_since or now()

    def mark_told(self) -> None:
        self._first_change = self._behind_since = None

    def due(self, debounce: float, max_pending: float) -> float | None:
        """When it has been quiet for long enough, or has waited for too long."""
        if self._first_change is None:
            return None
        return min(self._last_change + debounce, self._first_change + max_pending)

    def saved(self) -> Record:
        with suppress(CorruptStateError):
            return self._positions.load(self.choice.winner.pin) or {}
        return {}

    def status(self) -> Record:
        winner, saved = self.choice.winner, self.saved()
        read = saved.get("lastRecordIndex", 0)
        total = saved.get("lastTotalRecords", 0)
        with suppress(OSError):
            total = max(total, tally_of(winner.log).records) if self._first_change else total
        reasons = [self.problem[0]] if self.problem else []
        status = winner.identity() | {
            "key": winner.pin,
            "cwd": winner.cwd,
            "transcriptRecords": total,
            "recordCount": total,
            "lastRecordIndex": read,
            "consumedThrough": read - 1 if read else None,
            "recordsBehind": max(0, total - read),
            "baselineRecordIndex": self.baseline,
            "engagementStatus": self.last_digest.get("engagement", {}).get("status", "unknown"),
            "lockedAt": self._locked_at,
            "behindSince": self._behind_since,
            "healthy": not reasons,
            "healthReasons": reasons,
            "error": self.problem[1] if self.problem else None,
        }
        return status | self._cursor_status(saved) if winner.has_frames else status

    def _cursor_status(self, saved: Record) -> Record:
        evidence = self.last_digest.get("cursorEvidence", {})
        facets = saved.get("lastStatus", {}) | ({"health": "blocked"} if self.problem else {})
        return {
            "indexBase": saved.get("indexBase"),
            "canonicalTranscriptPath": os.path.realpath(self.choice.winner.log.path),
            "observationCursor": saved.get("lastRecordIndex", 0),
            "bufferedFromFrame": evidence.get("bufferedFromFrame"),
            "continuity": saved.get("continuity"),
            "continuityState": "blocked" if self.problem else "verified",
            "pendingCandidateDeadline": None,  # the stability wait is over before anything is reported
            "status": facets,
            "lastStatus": facets,
            "ownerPid": os.getpid(),
        }

    def _current_stamp(self) -> list[tuple[int, int, int]]:
        log, stamps = self.choice.winner.log, []
        for path in get_client(log.client).source(log).files:
            with suppress(OSError):
                status = os.stat(path)
                stamps.append((status.st_ino, status.st_size, status.st_mtime_ns))
        return stamps
