"""Proving that a Cursor transcript is the one that was read before. When it is not, we stop rather than guess."""

import os
from typing import BinaryIO, NamedTuple

from seance.agents import get_client
from seance.agents.fields import Record
from seance.events import TurnStarted
from seance.observer.choice import Choice
from seance.observer.frames.transcript import INDEX_BASE, hash_prefix, read_frames
from seance.observer.request import BLOCKED, DeclinedError, Request
from seance.paths import is_under
from seance.sessions.discovery import Discovery


class Settled(NamedTuple):
    """The end of the last closed turn."""

    frame: int = 0
    offset: int = 0
    closing_offset: int = 0  # where that turn's closing frame starts


def blocked(choice: Choice, request: Request, code: str, why: str) -> DeclinedError:
    reader = "" if request.reader == "default" else f" --reader {request.reader}"
    remedy = f"seance-monitor observe state reset --session {choice.winner.pin}{reader}"
    message = f"{why} ({code}). To replay it from the start: {remedy}"
    return DeclinedError(
        BLOCKED, message, continuityBlocked=True, code=code, runtime="cursor", cwd=request.cwd, recovery=remedy
    )


def require_identity(choice: Choice, request: Request, discovery: Discovery) -> None:
    winner, client = choice.winner, get_client("cursor")
    signal = next(filter(None, map(os.environ.get, client.own_session_variables)), None)
    real = os.path.realpath(winner.log.path)
    checks = {
        "SESSION_SIGNAL_REQUIRED": not choice.pinned and signal is None,
        "HARNESS_SESSION_MISMATCH": not choice.pinned and signal not in (None, winner.log.session_id),
        "CANDIDATE_CWD_MISMATCH": not winner.slug and winner.tier != "A" and bool(winner.cwd),
        "WEAK_CWD_EVIDENCE": not winner.slug and winner.tier != "A",
        "DUPLICATE_SESSION_CANDIDATES": choice.copies > 1,
        "PATH_OUTSIDE_SUPPORTED_ROOT": not any(
            is_under(real, os.path.realpath(root.path)) for root in discovery.roots_of(client)
        ),
    }
    if reasons := [reason for reason, failed in checks.items() if failed]:
        message = (
            f"A Cursor position needs an exact identity ({', '.join(reasons)})."
            f" Give --session {winner.pin} and the project's own --cwd, or use review."
        )
        raise DeclinedError(BLOCKED, message, identityBlocked=True, reasons=reasons, runtime="cursor", cwd=request.cwd)


def verify(file: BinaryIO, choice: Choice, request: Request, saved: Record) -> Settled:
    """Where reading may safely resume."""
    continuity, status = saved["continuity"], os.fstat(file.fileno())
    settled = Settled(continuity["nextFrameIndex"], continuity["prefixBytes"], saved["closingOffset"])
    if not status.st_ino:
        raise blocked(choice, request, "FILE_IDENTITY_UNAVAILABLE", "The file system gives the transcript no inode")
    if continuity["indexBase"] != INDEX_BASE:
        raise blocked(choice, request, "INDEX_BASE_MISMATCH", "The saved position counts something other than frames")
    if saved["identity"] != identity_of(choice, request):
        raise blocked(choice, request, "ROTATION_UNSUPPORTED", "The session's folder or transcript has moved")
    intact = (
        status.st_size >= settled.offset and hash_prefix(file, settled.offset).hexdigest() == continuity["prefixSha256"]
    )
    reopened = not intact and _closing_frame_became_a_prompt(file, choice, settled, saved["closingSha256"])
    if status.st_size < settled.offset and not reopened:
        raise blocked(choice, request, "TRANSCRIPT_SHRANK", "The transcript is shorter than what was read")
    if (status.st_dev, status.st_ino) != (continuity["device"], continuity["inode"]):
        raise blocked(choice, request, "TRANSCRIPT_REPLACED", "The transcript was replaced by another file")
    if not intact and not reopened:
        raise blocked(choice, request, "PREFIX_MISMATCH", "Turns that were read have changed")
    return Settled(settled.frame - 1, settled.closing_offset, settled.closing_offset) if reopened else settled


def identity_of(choice: Choice, request: Request) -> list[str]:
    log = choice.winner.log
    return ["cursor", os.path.realpath(request.cwd), log.session_id, os.path.realpath(log.path)]


def _closing_frame_became_a_prompt(file: BinaryIO, choice: Choice, settled: Settled, before_closing: str) -> bool:
    """Cursor writes each new prompt over the last turn's closing frame."""
    if (
        settled.closing_offset == settled.offset
        or hash_prefix(file, settled.closing_offset).hexdigest() != before_closing
    ):
        return False
    parser = get_client("cursor").parser(choice.winner.log)
    frame = next(read_frames(file, settled.closing_offset, 0, parser), None)
    return frame is not None and (
        frame.state == "partial" or any(isinstance(event, TurnStarted) for event in frame.events)
    )
