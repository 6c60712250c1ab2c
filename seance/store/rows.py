"""What the store remembers of a session: its turns, steps and phases. All text here has been masked and cut."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple


class StepKind(StrEnum):
    PROMPT = "prompt"
    ANSWER = "answer"  # the user's, to a question that the agent asked through its tool
    REPLY = "reply"  # what the agent said or asked
    COMMAND = "command"
    CALL = "call"  # of any other tool. This kind alone cannot be searched.
    # The last two are not records of the log. They are here so that one index serves every search.
    CHANGE = "change"  # a file that a turn changed, at the turn's first line
    TITLE = "title"


IS_A_RECORD = f"kind NOT IN ('{StepKind.CHANGE}', '{StepKind.TITLE}')"

# A step's id holds its log's id, then its order in that log, then its weight in a search. A search can therefore
# rank sessions from the index alone, where fetching each step that has a common word would take seconds.
LOG_SHIFT, WEIGHT_MASK = 32, 0b11
WEIGHTS: dict[str, int] = {StepKind.TITLE: 3, StepKind.PROMPT: 2, StepKind.CHANGE: 1}


class StepRow(NamedTuple):
    line: int
    time: float  # 0 for a log that has no times
    kind: str
    text: str
    path: str = ""
    tool: str = ""
    number: int | None = None  # a call's place among the log's steps, from 0, as `Alert.step` has it
    call: int | None = None  # a checksum of the call's id, by which its result finds it
    outcome: str = ""
    approval: str = ""  # an `Approval`, or a client's own sentence
    tests: str = ""  # the verdict of this one run


class Approval(StrEnum):
    AT_A_PROMPT = "prompt"
    TURNED_OFF = "off"


class CallResult(NamedTuple):
    """An update to a call that is stored already. An empty field keeps the stored value."""

    call: int
    outcome: str
    approval: str
    tests: str


class TurnRow(NamedTuple):
    first_line: int
    last_line: int
    started: float
    latest: float  # the time of its last record
    ending: str | None
    checks: str  # as JSON, the command of each kind of check that passed or failed; empty if none did
    work: str  # `Work`, as JSON
    said_line: int  # that of the reply whose start is the receipt's message, which `work` then leaves out; or else 0


class EditRow(NamedTuple):
    line: int  # the first of its turn
    path: str
    began: float
    ended: float
    sign: str


class PhaseRow(NamedTuple):
    line: int
    started: float
    phase: str


class SessionRow(NamedTuple):
    agent: str
    session_id: str
    parent: str  # the id of the session that a sub-agent works for, if that differs from its own
    cwd: str
    title: str
    branch: str
    model: str
    started: float
    last_active: float
    worktree: str = ""  # These two are a `Checkout`. They are kept because a worktree is often removed.
    repository: str = ""


class LogHistory(NamedTuple):
    """What one scan adds to a log's history, or corrects in it."""

    session: SessionRow
    is_helper: bool  # It is a sub-agent's log.
    turns_from: int  # The stored turns, changes, edits and phases are replaced from this line on.
    turns: list[TurnRow]
    changes: list[StepRow]
    phases: list[PhaseRow]
    steps_from: int | None  # The stored steps are replaced from this line on. With None, they are only added to.
    steps: list[StepRow]
    results: list[CallResult]
    edits: Sequence[EditRow] = ()
