"""Reading a session for a reader. A position is saved only once its digest has been written out."""

from collections.abc import Callable
from functools import partial

from seance.agents.fields import Record
from seance.observer.choice import Choice
from seance.observer.digest import Reading
from seance.observer.fitting import within
from seance.observer.records import read_records
from seance.observer.rendering import as_json, as_json_line, as_markdown
from seance.observer.request import BLOCKED, DeclinedError, Request
from seance.observer.state import BusyError, CorruptStateError, Positions
from seance.sessions.discovery import Discovery

MARKDOWN = (as_markdown, partial(as_markdown, brief=True))
_UNCERTAIN = "The last digest may not have arrived, so its content is given again."

Prepare = Callable[[Record], str]
Write = Callable[[str], None]


def render(digest: Record, request: Request) -> str:
    return within(digest, request.max_bytes, (as_json, as_json_line) if request.as_json else MARKDOWN)


def review(choice: Choice, request: Request) -> Record:
    return _read(choice, request, "review", None).digest


def deliver(
    choice: Choice, request: Request, discovery: Discovery, prepare: Prepare, write: Write, from_start: bool = False
) -> Record:
    """Returns the digest that was written. Whatever `prepare` or `write` raises leaves the position as it was."""
    positions, pin = Positions(request.reader), choice.winner.pin
    if choice.winner.has_frames:
        return _deliver_frames(choice, request, discovery, prepare, write)
    with positions.locked(pin):
        try:
            saved = None if from_start else positions.load(pin)
        except CorruptStateError:
            warning = (
                f"The saved position was corrupt, so reading starts again. It is kept as {positions.set_aside(pin)}."
            )
            saved, choice = None, choice._replace(warnings=(*choice.warnings, warning))
        digest, position = _read(choice, request, "review" if from_start else "catch-up", saved)
        write(prepare(digest))
        positions.save(pin, position)
    return digest


def is_uncertain(digest: Record) -> bool:
    return "cursorEvidence" in digest and digest["cursorEvidence"]["status"]["delivery"] == "uncertain"


def _deliver_frames(choice: Choice, request: Request, discovery: Discovery, prepare: Prepare, write: Write) -> Record:
    """Reserve, print, commit: a reservation that is left behind shows that a digest may have been lost."""
    from seance.observer.frames.continuity import blocked, require_identity

    require_identity(choice, request, discovery)
    positions, pin = Positions(request.reader), choice.winner.pin
    try:
        with positions.locked(pin):
            saved = positions.load(pin) or {}
            digest, position = _read(choice, request, "catch-up", saved if "continuity" in saved else None)
            if saved.get("reserved"):
                digest["cursorEvidence"]["status"]["delivery"] = "uncertain"
                digest["warnings"] = [*digest["warnings"], _UNCERTAIN]
            text = prepare(digest)
            if digest["entries"]:
                blank = choice.winner.identity() | {"lastRecordIndex": 0, "lastTotalRecords": 0}
                positions.save(pin, (saved or blank) | {"reserved": True})
            write(text)
            positions.save(pin, position | {"reserved": False})
    except CorruptStateError as error:
        raise blocked(
            choice, request, "CURSOR_STATE_RECOVERY_REQUIRED", f"The saved position {error} is corrupt"
        ) from error
    except BusyError as error:
        raise DeclinedError(BLOCKED, str(error), ownerConflict=True, runtime="cursor", cwd=request.cwd) from error
    return digest


def _read(choice: Choice, request: Request, mode: str, saved: Record | None) -> Reading:
    if not choice.winner.has_frames:
        return read_records(choice, request, mode, saved)
    from seance.observer.frames import read_frames_digest  # hashlib is slow to load

    return read_frames_digest(choice, request, mode, saved)
