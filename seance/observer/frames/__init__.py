"""Digest schema 2, for Cursor, whose open turn may still be rewritten.

Two positions are kept. Delivery may stand inside an open turn; the verified prefix moves only through closed ones.
"""

import hashlib
import json
import os
import time
from io import BufferedReader
from typing import BinaryIO

from seance.agents import get_client
from seance.agents.fields import Record
from seance.observer.choice import Choice
from seance.observer.digest import AlertCollector, Reading, envelope, pointer, with_entries
from seance.observer.engagement import tally_of
from seance.observer.frames.continuity import Settled, blocked, identity_of, verify
from seance.observer.frames.projection import Projection, fingerprint
from seance.observer.frames.transcript import INDEX_BASE, Frame, hash_prefix, read_frames
from seance.observer.request import CONFIRMED_COMPLETION, Request
from seance.observer.trimming import POINTERS_KEPT, Trimmer
from seance.sessions.reader import Entry
from seance.tail.lines import open_regular

_FILTERS = (
    "toolCalls",
    "automaticControls",
    "emptyOrNoOp",
    "metadataFrames",
    "unstableContent",
    "supersededProgress",
    "withheldProse",
)


def read_frames_digest(choice: Choice, request: Request, mode: str, saved: Record | None) -> Reading:
    """`mode` "review" keeps no state. May raise OSError."""
    scan = _Scan(choice, request, saved)
    stable = {fingerprint(entry) for entry in scan.undelivered}
    quiet_for = time.time() - scan.modified
    if stable and request.projection != CONFIRMED_COMPLETION and quiet_for < request.debounce:
        time.sleep(request.debounce - max(0.0, quiet_for))
        scan = _Scan(choice, request, saved)
    if mode != "review" and scan.blocking and scan.blocking.state == "malformed":
        raise blocked(
            choice,
            request,
            "MALFORMED_FRAME",
            f"Frame {scan.blocking.number} is not a JSON object, so only `review` can show what precedes it",
        )
    return scan.reading(mode, stable)


class _Scan:
    def __init__(self, choice: Choice, request: Request, saved: Record | None) -> None:
        self._choice, self._request, self._saved = choice, request, saved
        self._trimmer, self._identity = Trimmer(request), identity_of(choice, request)
        self.blocking: Frame | None = None
        with BufferedReader(open_regular(choice.winner.log.path)) as file:
            self._status = status = os.fstat(file.fileno())
            self.modified = status.st_mtime
            self._stamp = [
                status.st_ino,
                status.st_size,
                status.st_mtime_ns,
                status.st_ctime_ns,
                request.projection,
                *self._identity,
            ]
            self._unchanged = saved is not None and saved.get("stamp") == self._stamp
            self._settled = verify(file, choice, request, saved) if saved and not self._unchanged else Settled()
            self._from = saved["lastRecordIndex"] if saved else 0
            if saved and not self._unchanged and self._settled.frame < saved["continuity"]["nextFrameIndex"]:
                self._from = self._settled.frame
            self._delivered = set(saved["delivered"]) if saved and request.projection != CONFIRMED_COMPLETION else set()
            identity = json.dumps(self._identity, separators=(",", ":"), ensure_ascii=False)
            prefix = f"cursor:{hashlib.sha256(os.fsencode(identity)).hexdigest()}"
            self._projection = Projection(prefix, self._settled.frame, self._from, self._delivered, self._keep)
            self._collector = (
                AlertCollector(choice.winner.log, request, self.modified) if request.include_alerts else None
            )
            self._total = saved["lastTotalRecords"] if saved and self._unchanged else self._read(file)
        self.undelivered = [
            entry for entry in self._projection.open_entries if fingerprint(entry) not in self._delivered
        ]

    def _keep(self, entry: Record) -> None:
        if self._request.projection != CONFIRMED_COMPLETION or entry["availability"] != "pending-lifecycle":
            self._trimmer.add(entry)

    def _read(self, file: BinaryIO) -> int:
        """Returns the number of frames."""
        log, total = self._choice.winner.log, self._settled.frame
        parser = get_client(log.client).parser(log)
        running = hash_prefix(file, self._settled.closing_offset)
        self._closing_hash = running.hexdigest()
        running.update(file.read(self._settled.offset - self._settled.closing_offset))
        self._prefix_hash = running.hexdigest()
        # A call's id counts the calls before it, so alerts need the whole transcript.
        start = Settled() if self._collector else self._settled
        for frame in read_frames(file, start.offset, start.frame, parser):
            total = frame.number + 1
            if self.blocking or frame.blocks:
                self.blocking = self.blocking or frame
                continue
            if self._collector:
                self._collector.examine(Entry(total, frame.record, frame.events), parser)
            if frame.number < self._settled.frame:
                continue
            self._projection.take(frame)
            before = running.hexdigest() if frame.ending else ""
            running.update(frame.raw)
            if frame.ending:
                self._settled = Settled(total, frame.start + len(frame.raw), frame.start)
                self._closing_hash, self._prefix_hash = before, running.hexdigest()
        return total

    def _release(self, stable: set[str]) -> tuple[int, str | None]:
        """Pass on the open turn's stable entries. Returns the first frame not delivered, and why it waits."""
        end = self.blocking.number if self.blocking else self._total
        reason = self.blocking.state if self.blocking else None
        if self._request.projection == CONFIRMED_COMPLETION and not self._unchanged:
            return self._projection.turn_start, reason or (
                "stability-wait" if self._projection.turn_start < end else None
            )
        unstable = next(
            (entry["sourceFrameIndex"] for entry in self.undelivered if fingerprint(entry) not in stable), end
        )
        for entry in self.undelivered:
            if entry["sourceFrameIndex"] < unstable:
                self._delivered.add(fingerprint(entry))
                self._trimmer.add(dict(entry))
            else:
                self._projection.filtered["unstableContent"] += 1
        return unstable, "stability-wait" if unstable < end else reason

    def reading(self, mode: str, stable: set[str]) -> Reading:
        choice, request, projection, total = self._choice, self._request, self._projection, self._total
        following, reason = self._release(stable)
        start, kept = min(self._from, following), self._trimmer.result()
        span = {
            "fromIndex": start,
            "toIndex": following - 1 if following > start else None,
            "nextIndex": following,
            "totalFrames": total,
        }
        engagement = tally_of(choice.winner.log).engagement(needs_assistant=True)
        status = {
            "engagement": engagement["status"],
            "activity": projection.activity,
            "content": "available" if kept.entries else self._why_empty(reason),
            "lifecycle": self._lifecycle(),
            "delivery": "reserved" if mode != "review" and kept.entries else "none",
            "health": "blocked" if reason == "malformed" else "healthy",
        }
        withheld = projection.withheld
        warnings = [f"{withheld} turn(s) did not end in success, so their prose is withheld."] if withheld else []
        frame = self.blocking
        digest = envelope(2, choice, request, mode, warnings) | {
            "engagement": engagement,
            "range": {"indexBase": INDEX_BASE, **span, "newFrames": following - start},
            "cursorEvidence": {
                "projection": request.projection,
                "continuity": "verified" if self._saved else "new",
                "status": status,
                "bufferedFromFrame": following if reason else None,
                "lifecycleEvents": projection.lifecycle_events[-POINTERS_KEPT:],
                "blockingFrame": frame
                and {
                    "frameIndex": frame.number,
                    "byteStart": frame.start,
                    "byteEnd": frame.start + len(frame.raw),
                    "parseState": frame.state,
                },
            },
        }
        prompts = [
            pointer(digest, prompt)
            for prompt in projection.user_frames[-POINTERS_KEPT:]
            if prompt["sourceFrameIndex"] < following
        ]
        digest["accounting"] = {
            "indexBase": INDEX_BASE,
            "raw": span | {"count": following - start},
            "filtered": {name: projection.filtered[name] for name in _FILTERS},
            "buffered": {"fromIndex": following if reason else None, "count": total - following, "reason": reason},
            "recovery": {"omittedUserMessages": prompts, "omittedAssistantEntries": []},
        }
        alerts = {"alerts": self._collector.alerts(start, following)} if self._collector else {}
        committed = status | {"delivery": "committed" if kept.entries else "none"}
        position = (self._unchanged and self._saved) or self._position(following, committed, is_drained=not reason)
        return Reading(with_entries(digest, kept) | alerts, position)

    def _why_empty(self, waits_for: str | None) -> str:
        if waits_for:
            return "buffered"
        return "suppressed" if self._projection.withheld else "none"

    def _lifecycle(self) -> str:
        """With no news, it stays as it was."""
        if self._saved and self._projection.lifecycle == "none":
            return str(self._saved["lastStatus"]["lifecycle"])
        return self._projection.lifecycle

    def _position(self, following: int, status: Record, is_drained: bool) -> Record:
        still_open = {fingerprint(entry) for entry in self._projection.open_entries}
        return self._choice.winner.identity() | {
            "lastRecordIndex": following,
            "lastTotalRecords": self._total,
            "indexBase": INDEX_BASE,
            "continuity": {
                "indexBase": INDEX_BASE,
                "nextFrameIndex": self._settled.frame,
                "prefixBytes": self._settled.offset,
                "prefixSha256": self._prefix_hash,
                "observedSize": self._status.st_size,
                "device": self._status.st_dev,
                "inode": self._status.st_ino,
            },
            "lastStatus": status,
            "identity": self._identity,
            "closingOffset": self._settled.closing_offset,
            "closingSha256": self._closing_hash,
            "delivered": sorted(self._delivered & still_open),
            "stamp": self._stamp if is_drained else None,  # while it holds, nothing need be read at all
        }
