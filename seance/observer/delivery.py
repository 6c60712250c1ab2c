"""Reading a session for a reader. A position is saved only once its digest has been written out."""

import os
from functools import partial

from seance.agents import get_client
from seance.observer.choice import Choice, choose
from seance.observer.digest import Reading
from seance.observer.positions import BusyError, CorruptStateError, ReadPositions
from seance.observer.records import read_records_digest
from seance.observer.rendering import JSON, MARKDOWN, Renderer, Write
from seance.observer.request import BLOCKED, DeclinedError, DigestRequest, blocked
from seance.observer.schema import Digest, Mode, ReadPosition
from seance.observer.size_limit import render_within
from seance.paths import is_under


def write_digest(request: DigestRequest, mode: Mode, write: Write) -> Digest:
    """Choose a session and write its digest. Only a plain review leaves the position alone."""
    keeps_position = mode != "review" or request.mark_read
    choice = choose(request, keeps_position)
    render = partial(render_within, limit=request.max_bytes, renderers=JSON if request.as_json else MARKDOWN)
    if not keeps_position:
        write(render(digest := _read(choice, request, mode, None).digest))
        return digest
    if watcher := ReadPositions(request.reader).watcher_of(choice.winner.pin):
        message = f"Watcher {watcher} is on this session, and shares this reader's position."
        if choice.winner.has_frames:
            raise DeclinedError(BLOCKED, message, ownerConflict=True, runtime=choice.winner.runtime, cwd=request.cwd)
        choice = choice.with_warning(message)
    return deliver(choice, request, render, write, mode)


def deliver(choice: Choice, request: DigestRequest, render: Renderer, write: Write, mode: Mode = "catch-up") -> Digest:
    """Write a digest, and advance the position. If `render` or `write` raises, the position stays as it was."""
    if choice.winner.has_frames:
        return _deliver_frames(choice, request, render, write)
    positions, pin, saved = ReadPositions(request.reader), choice.winner.pin, None
    with positions.locked(pin):
        try:
            saved = None if mode == "review" else positions.load(pin)
        except CorruptStateError:
            warning = "The saved position was corrupt, so reading starts again."
            choice = choice.with_warning(f"{warning} It is kept as {positions.set_aside(pin)}.")
        digest, position = _read(choice, request, mode, saved)
        write(render(digest))
        positions.save(pin, position)
    return digest


def _deliver_frames(choice: Choice, request: DigestRequest, render: Renderer, write: Write) -> Digest:
    """Reserve, print, commit: a reservation that is left behind shows that a digest may have been lost."""
    require_exact_identity(choice, request)
    positions, winner = ReadPositions(request.reader), choice.winner
    try:
        with positions.locked(winner.pin):
            saved = positions.load(winner.pin) or winner.position()
            digest, position = _read(choice, request, "catch-up", saved if "continuity" in saved else None)
            if saved.get("reserved"):
                digest["cursorEvidence"]["status"]["delivery"] = "uncertain"
                digest["warnings"].append("The last digest may not have arrived, so its content is given again.")
            text = render(digest)
            if digest["entries"]:
                positions.save(winner.pin, saved | {"reserved": True})
            write(text)
            positions.save(winner.pin, position | {"reserved": False})
    except CorruptStateError as error:
        why = f"The saved position {error} is corrupt"
        raise blocked(winner.pin, request, "CURSOR_STATE_RECOVERY_REQUIRED", why) from error
    except BusyError as error:
        raise DeclinedError(BLOCKED, str(error), ownerConflict=True, runtime=winner.runtime, cwd=request.cwd) from error
    return digest


def _read(choice: Choice, request: DigestRequest, mode: Mode, saved: ReadPosition | None) -> Reading:
    if not choice.winner.has_frames:
        return read_records_digest(choice, request, mode, saved)
    from seance.observer.frames import read_frames_digest  # hashlib would add 4 MB and 7 ms to every catch-up.

    return read_frames_digest(choice, request, mode, saved)


def require_exact_identity(choice: Choice, request: DigestRequest) -> None:
    """A position in frames is kept only for a session that was named, not merely ranked first."""
    winner, client = choice.winner, get_client(choice.winner.log.client)
    signal = next(filter(None, map(os.environ.get, client.own_session_variables)), None)
    real, roots = os.path.realpath(winner.log.path), request.discovery.roots_of(client)
    checks = {
        "SESSION_SIGNAL_REQUIRED": not choice.pinned and signal is None,
        "HARNESS_SESSION_MISMATCH": not choice.pinned and signal not in (None, winner.log.session_id),
        "CANDIDATE_CWD_MISMATCH": not winner.slug and winner.tier != "A" and bool(winner.cwd),
        "WEAK_CWD_EVIDENCE": not winner.slug and winner.tier != "A",
        "DUPLICATE_SESSION_CANDIDATES": choice.copies > 1,
        "PATH_OUTSIDE_SUPPORTED_ROOT": not any(is_under(real, os.path.realpath(root.path)) for root in roots),
    }
    if reasons := [reason for reason, failed in checks.items() if failed]:
        message = (
            f"A {client.name} position needs an exact identity ({', '.join(reasons)})."
            f" Give --session {winner.pin} and the project's own --cwd, or use review."
        )
        raise DeclinedError(BLOCKED, message, identityBlocked=True, reasons=reasons, runtime=client.id, cwd=request.cwd)
