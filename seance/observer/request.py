"""What the caller asked for, and the ways in which that can be declined."""

from collections.abc import Sequence
from typing import NamedTuple

from seance.sessions.discovery import Discovery
from seance.settings import Settings

NO_MATCH, AMBIGUOUS, BLOCKED = 2, 3, 4
OBSERVATION, CONFIRMED_COMPLETION = "observation", "confirmed-completion"
DEFAULT_DEBOUNCE = 2.0


class DigestRequest(NamedTuple):
    """What the settings decide, and then one field for each flag."""

    discovery: Discovery
    settings: Settings
    cwd: str
    cwd_given: bool
    runtime: str
    session: str | None
    snippet: str | None
    reader: str
    as_json: bool
    include_tools: bool
    include_tool_results: bool
    include_command_messages: bool
    include_alerts: bool
    include_receipts: bool
    debug: bool
    max_turns: int | None
    max_bytes: int | None
    mark_read: bool
    projection: str
    poll_sec: float
    debounce_sec: float
    max_pending_sec: float
    max_runtime_min: float | None
    heartbeat_sec: float | None
    until_stopped: bool
    quiet_empty: bool
    strict_baseline: bool
    event_log: str | None
    pid: int | None


class DeclinedError(Exception):
    """An answer that has an exit code of its own. It is printed as its payload, or as its message and details."""

    def __init__(self, exit_code: int, message: str, details: Sequence[str] = (), /, **payload: object) -> None:
        super().__init__(message)
        self.exit_code, self.details, self.payload = exit_code, details, {**payload, "message": message}


def blocked(pin: str, request: DigestRequest, code: str, why: str) -> DeclinedError:
    """The answer when a position in frames can no longer be trusted."""
    reader = "" if request.reader == "default" else f" --reader {request.reader}"
    remedy = f"seance-monitor observe state reset --session {pin}{reader}"
    message = f"{why} ({code}). To replay it from the start: {remedy}"
    where = {"runtime": pin.partition(":")[0], "cwd": request.cwd}
    return DeclinedError(BLOCKED, message, continuityBlocked=True, code=code, **where, recovery=remedy)
