"""What the caller asked for, and the ways in which that can be declined."""

from typing import NamedTuple

from seance.settings import RuleSettings

NO_MATCH, AMBIGUOUS, BLOCKED = 2, 3, 4
OBSERVATION, CONFIRMED_COMPLETION = "observation", "confirmed-completion"


class Request(NamedTuple):
    cwd: str
    runtime: str = "auto"
    session: str | None = None
    snippet: str | None = None
    reader: str = "default"
    as_json: bool = False
    include_tools: bool = False
    include_tool_results: bool = False
    include_command_messages: bool = False
    include_alerts: bool = False
    max_turns: int | None = None
    max_bytes: int | None = None
    projection: str = OBSERVATION
    debounce: float = 2.0
    rules: tuple[RuleSettings, ...] = ()


class DeclinedError(Exception):
    """An answer with an exit code of its own, rather than a failure. It goes to standard output."""

    def __init__(self, exit_code: int, message: str, /, **payload: object) -> None:
        super().__init__(message)
        self.exit_code, self.payload = exit_code, {**payload, "message": message}
