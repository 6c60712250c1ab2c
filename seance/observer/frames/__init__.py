"""Digest schema 2, for a transcript whose open turn may still be rewritten.

Two positions are kept. Delivery may stand inside an open turn; the verified prefix moves only through closed ones.
"""

import hashlib
import json
import os
import time
from io import BufferedReader
from typing import BinaryIO

from seance.agents import get_client
from seance.observer.choice import Choice
from seance.observer.digest import FRAME_INDEX, POINTERS_KEPT, DigestBuilder, Reading
from seance.observer.engagement import count_messages
from seance.observer.frames.projection import Projection, fingerprint
from seance.observer.frames.transcript import Frame, Settled, hash_prefix, identity_of, read_frames, verify
from seance.observer.request import CONFIRMED_COMPLETION, DigestRequest, blocked
from seance.observer.schema import DigestEntry, FramesStatus, Mode, Pointer, Progress, ReadPosition, Span
from seance.tail.lines import open_regular

_MOST_SCANS = 3  # A transcript that never rests is being appended to, which harms no scan.


def read_frames_digest(choice: Choice, request: DigestRequest, mode: Mode, saved: ReadPosition | None) -> Reading:
    """An open turn's text is shown only if it is still the same after the stability wait. May raise OSError."""
    scan = _steady_scan(choice, request, saved)
    stable = set(map(fingerprint, scan.undelivered))
    quiet_for = time.time() - scan.stat.st_mtime
    if stable and request.projection != CONFIRMED_COMPLETION and quiet_for < request.debounce_sec:
        time.sleep(request.debounce_sec - max(0.0, quiet_for))
        scan = _steady_scan(choice, request, saved)
    if mode != "review" and scan.blocking and scan.blocking.state == "malformed":
        why = f"Frame {scan.blocking.number} is not a JSON object, so only `review` can show what precedes it"
        raise blocked(choice.winner.pin, request, "MALFORMED_FRAME", why)
    return scan.reading(mode, stable)


def _steady_scan(choice: Choice, request: DigestRequest, saved: ReadPosition | None) -> "_Scan":
    """A scan checks the closed turns, then reads on. It would misread a prompt written between the two."""
    for _ in range(_MOST_SCANS):
        if not (scan := _Scan(choice, request, saved)).was_disturbed:
            break
    return scan


class _Scan:
    """One pass over the transcript, from the end of its last closed turn."""

    def __init__(self, choice: Choice, request: DigestRequest, saved: ReadPosition | None) -> None:
        self._choice, self._request, self._saved = choice, request, saved
        self._builder, self._identity = DigestBuilder(choice, request), identity_of(choice, request)
        self._shows_open_turn = request.projection != CONFIRMED_COMPLETION
        self._delivered = set(saved["delivered"] if saved and self._shows_open_turn else ())
        self._settled, self._from = Settled(), saved["lastRecordIndex"] if saved else 0
        self.blocking: Frame | None = None
        with BufferedReader(open_regular(choice.winner.log.path)) as file:
            self.stat = stat = os.fstat(file.fileno())
            # A match skips the SHA-256, so unlike a `Stamp` this holds the ctime, which no writer can set back.
            times = (stat.st_mtime_ns, stat.st_ctime_ns)
            self._stamp: list[int | str] = [stat.st_ino, stat.st_size, *times, request.projection, *self._identity]
            self._unchanged = saved is not None and saved.get("stamp") == self._stamp
            if saved and not self._unchanged:
                self._settled = verify(file, choice, request, saved)
                if self._settled.frame < saved["continuity"]["nextFrameIndex"]:
                    self._from = self._settled.frame
            identity = json.dumps(self._identity, separators=(",", ":"), ensure_ascii=False)
            prefix = f"{choice.winner.runtime}:{hashlib.sha256(os.fsencode(identity)).hexdigest()}"
            self._projection = Projection(prefix, self._settled.frame, self._from, self._delivered, self._keep)
            self._total = saved["lastTotalRecords"] if saved and self._unchanged else self._read(file)
            after = os.fstat(file.fileno())
            self.was_disturbed = (after.st_size, after.st_ctime_ns) != (stat.st_size, stat.st_ctime_ns)
        self.undelivered = [e for e in self._projection.open_entries if fingerprint(e) not in self._delivered]

    def _keep(self, entry: DigestEntry) -> None:
        if self._shows_open_turn or entry["availability"] != "pending-lifecycle":
            self._builder.add(entry)

    def _read(self, file: BinaryIO) -> int:
        """Returns the number of frames."""
        log, total = self._choice.winner.log, self._settled.frame
        parser = get_client(log.client).parser(log)
        running = hash_prefix(file, self._settled.closing_offset)
        self._closing_hash = running.hexdigest()
        running.update(file.read(self._settled.offset - self._settled.closing_offset))
        self._prefix_hash = running.hexdigest()
        start = self._settled
        for frame in read_frames(file, start.offset, start.frame, parser):
            total = frame.number + 1
            if self.blocking or frame.blocks:
                self.blocking = self.blocking or frame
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
        end, reason = (self.blocking.number, self.blocking.state) if self.blocking else (self._total, None)
        if not self._shows_open_turn and not self._unchanged:
            start = self._projection.turn_start
            return start, reason or ("stability-wait" if start < end else None)
        unstable = next((e["sourceFrameIndex"] for e in self.undelivered if fingerprint(e) not in stable), end)
        for entry in self.undelivered:
            if entry["sourceFrameIndex"] < unstable:
                self._delivered.add(fingerprint(entry))
                self._builder.add(entry)
            else:
                self._projection.filtered["unstableContent"] += 1
        return unstable, "stability-wait" if unstable < end else reason

    def reading(self, mode: Mode, stable: set[str]) -> Reading:
        projection, saved, total = self._projection, self._saved, self._total
        following, reason = self._release(stable)
        start, buffered_from = min(self._from, following), following if reason else None
        last = following - 1 if following > start else None
        span = Span(fromIndex=start, toIndex=last, nextIndex=following, totalFrames=total)
        engagement = count_messages(self._choice.winner.log).engagement(needs_assistant=True)
        withheld = projection.withheld
        warnings = [f"{withheld} turn(s) did not end in success, so their prose is withheld."] if withheld else []
        digest = self._builder.finish(mode, span, engagement, projection.filtered, warnings)
        shown, has_news = digest["entries"], projection.lifecycle != "none"
        status: FramesStatus = {
            "engagement": engagement["status"],
            "activity": projection.activity,
            "content": "available" if shown else "buffered" if reason else "suppressed" if withheld else "none",
            "lifecycle": saved["lastStatus"]["lifecycle"] if saved and not has_news else projection.lifecycle,
            "delivery": "reserved" if mode != "review" and shown else "none",
            "health": "blocked" if reason == "malformed" else "healthy",
        }
        digest["cursorEvidence"] = {
            "projection": self._request.projection,
            "continuity": "verified" if saved else "new",
            "status": status,
            "bufferedFromFrame": buffered_from,
            "lifecycleEvents": projection.lifecycle_events[-POINTERS_KEPT:],
            "blockingFrame": self.blocking.describe() if self.blocking else None,
        }
        digest["accounting"]["buffered"] = {"fromIndex": buffered_from, "count": total - following, "reason": reason}
        digest["accounting"]["recovery"]["omittedUserMessages"] = [
            Pointer(transcriptPath=digest["transcriptPath"], indexBase=FRAME_INDEX, frameIndex=number, entryKey=key)
            for number, key in projection.prompts[-POINTERS_KEPT:]
            if number < following
        ]
        if saved and self._unchanged:
            return Reading(digest, saved)
        committed: FramesStatus = {**status, "delivery": "committed" if shown else "none"}
        return Reading(digest, self._choice.winner.position(following, total, self._progress(committed, not reason)))

    def _progress(self, status: FramesStatus, is_drained: bool) -> Progress:
        return {
            "indexBase": FRAME_INDEX,
            "continuity": {
                "indexBase": FRAME_INDEX,
                "nextFrameIndex": self._settled.frame,
                "prefixBytes": self._settled.offset,
                "prefixSha256": self._prefix_hash,
                "observedSize": self.stat.st_size,
                "device": self.stat.st_dev,
                "inode": self.stat.st_ino,
            },
            "lastStatus": status,
            "identity": self._identity,
            "closingOffset": self._settled.closing_offset,
            "closingSha256": self._closing_hash,
            "delivered": sorted(self._delivered.intersection(map(fingerprint, self._projection.open_entries))),
            "stamp": self._stamp if is_drained else None,
        }
