"""The vocabulary that every other part speaks. Only `seance.agents` knows how a client spells these."""

from enum import StrEnum
from typing import Literal, NamedTuple

RUN_COMMAND = "run_command"
WRITE_FILE = "write_file"
STR_REPLACE = "str_replace"
DELETE_FILE = "delete_file"
MOVE_FILE = "move_file"
READ_FILE = "read_file"
PROPOSE_PLAN = "propose_plan"
FILE_TOOLS = frozenset({WRITE_FILE, STR_REPLACE, DELETE_FILE, MOVE_FILE})  # These change a file.
ChangeKind = Literal["added", "modified", "deleted", "renamed"]

COMMAND_STILL_RUNS = "a background command still runs"
APPROVAL_GRACE = 0.25  # A call that is allowed automatically may log a request too, and its answer within this time.


class State(StrEnum):
    IDLE = "Idle"
    RUNNING = "Running"
    NEEDS_INPUT = "Needs input"


class Ending(StrEnum):
    COMPLETED = "completed"
    ASKED = "asked"  # on a question, or on a plan that awaits approval
    INTERRUPTED = "interrupted"
    FAILED = "failed"
    DIED = "died"  # its process went in mid-turn


class Outcome(StrEnum):
    PENDING = "pending"  # called, and no result is logged yet
    DONE = "done"
    FAILED = "failed"  # ran, and reported an error
    NOT_RUN = "not_run"  # refused, invalid, or a patch that did not match
    UNKNOWN = "unknown"  # the log does not say


class Voice(StrEnum):
    HUMAN = "human"
    QUEUED = "queued"  # the human, typing in the middle of a turn
    COMMAND = "command"  # a slash command or shell escape
    INJECTED = "injected"  # put in the human's place by the client
    ASSISTANT = "assistant"


class TurnStarted(NamedTuple):
    kind: str = "turn_started"  # tuples compare by value, so an event needs at least one field


class TurnEnded(NamedTuple):
    ending: Ending
    message: str = ""
    tentative: bool = False  # the evidence may be left over from an earlier turn
    label: str = ""  # the client's own word for the ending
    # A log that marks no ending only suggests one. It is believed after this many seconds, and `WentOn` undoes it.
    grace: float = 0.0


class WentOn(NamedTuple):
    """The agent is still in its turn, so any ending that had a grace was none."""

    kind: str = "went_on"


class Message(NamedTuple):
    voice: Voice
    text: str
    typed: str = ""  # for a slash command that is logged as markup: what the human typed


class Option(NamedTuple):
    label: str
    description: str = ""


class Ask(NamedTuple):
    prompt: str
    header: str = ""
    options: tuple[Option, ...] = ()


class Question(NamedTuple):
    id: str
    name: str
    asks: tuple[Ask, ...]
    blocking: bool = True
    note: str = ""

    @property
    def prompt(self) -> str:
        return self.asks[0].prompt if self.asks else ""


class LeftOpen(NamedTuple):
    """A question or a plan that the turn does not wait for. The answer comes as the next prompt."""

    text: str


class Answer(NamedTuple):
    id: str
    name: str
    choices: tuple[tuple[str, str], ...]  # (what was asked, the reply); empty when there was no reply
    note: str = ""
    certainly_human: bool = True
    choice_notes: tuple[str, ...] = ()  # what the user added to each of `choices`, in the same order


class Step(NamedTuple):
    """One thing that a tool call does. A call that touches several files is several steps with one id."""

    id: str
    tool: str  # one of the names above, or the client's own for any other tool
    name: str = ""  # always the client's own
    arguments: object = None  # as logged, for display only
    command: str = ""
    path: str = ""
    old: str | None = None  # the text replaced, where the log holds it
    new: str = ""
    destination: str = ""
    cwd: str = ""
    existed: bool | None = None
    powershell: bool = False
    outcome: Outcome = Outcome.PENDING
    session_id: str = ""  # set where the call is a copy of another session's
    is_stray: bool = False  # that session's log lacks it, and it is no part of any turn in this one
    repeats: str = ""  # for a call that runs an earlier command again without quoting it: that one's alias
    # A parser sets neither of these.
    scripts: tuple[tuple[str, str], ...] = ()  # the path and text of each file that the command runs
    seen: tuple[tuple[int | str, str], ...] = ()  # by a command's index or a path, the checkout's `Reason`

    @property
    def subject(self) -> str:
        """What tells a call from the others that are open, where a hook gives it no id."""
        return self.command or self.path.rpartition("/")[2] or self.tool


class Printed(NamedTuple):
    """A command's own output, without the client's wrapping. As an event, it is more from an earlier call."""

    id: str
    text: str
    exit_code: int | None = None  # None where the log does not show one
    is_running: bool = False
    file: str = ""  # where the client keeps the rest
    is_cut: bool = False  # the client left out its end
    alias: str = ""  # the name by which a later call can repeat the command


class StepEnded(NamedTuple):
    id: str
    outcome: Outcome
    output: str = ""
    changes: tuple[Step, ...] = ()  # what really changed on disk, where the log tells
    printed: Printed | None = None  # set where the log tells more of a command than `outcome` and `output` do
    was_approved: bool = False  # The log says that the user approved this very call at a prompt.
    original: str | None = None  # the whole text of the call's file as the call found it, where the log holds that


class Usage(NamedTuple):
    """What one request to the model took. A log can tell of the same request several times in a row."""

    id: str
    tokens: int = 0  # input and output, less the input that was read from the cache
    context: int = 0  # how many tokens the conversation holds; 0 for a sub-agent's request in its parent's log
    window: int = 0  # how many it can hold; 0 where the log does not say


class Limit(NamedTuple):
    """How much of an account's allowance is used, until it resets."""

    name: str  # tells it from the account's other limits
    window: int  # how many seconds it spans; 0 where the log does not say
    used: float  # in percent
    resets: float


class Working(NamedTuple):
    """The agent has moved on: nothing earlier in the turn is still running or waiting."""

    step: Step | None = None


class ApprovalAsked(NamedTuple):
    id: str


class ApprovalAnswered(NamedTuple):
    id: str


class StartAwaited(NamedTuple):
    """The log will tell when this call starts. A long delay hints at a request for approval, but proves none."""

    id: str


class StepStarted(NamedTuple):
    id: str


class Delegated(NamedTuple):
    """A sub-agent has begun or stopped working in the background. Its id is in its log's path, if it has a log."""

    id: str
    is_working: bool = True


class LogMoved(NamedTuple):
    """The process goes on in another, older log."""

    path: str


class Activity(NamedTuple):
    """A log changed, and that is all we know."""

    kind: str = "activity"


class Described(NamedTuple):
    """Facts about the session as a whole. An empty field leaves the earlier value standing."""

    title: str = ""
    branch: str = ""
    opened: str = ""  # a time, from a client that opens its session at launch and its log only later
    asks_approval: bool | None = None
    commands_running: int | None = None  # those that outlive their call

    def updated(self, newer: "Described") -> "Described":
        return self._replace(**{name: value for name, value in newer._asdict().items() if value not in ("", None)})


class Reported(NamedTuple):
    """What a client's status file says. A state of None leaves it to the log."""

    state: State | None = None
    note: str = ""


class Screen(NamedTuple):
    text: str
    title: str = ""
    is_cut: bool = False  # the bottom is missing, and that is where clients ask
    styled: str = ""  # the text with the sequences that colour it


class Seen(NamedTuple):
    """What a look at the agent's pane and processes showed."""

    waits: bool = False
    question: str | None = None  # None when it waits for an approval
    command: str = ""
    note: str = ""
    is_busy: bool = False  # the pane says that the agent is at work
    dialog: str = ""  # the title of one that holds up the launch
    is_cut: bool = False  # the bottom of the pane was not to be seen, so the agent may wait all the same


class Unread(NamedTuple):
    """Something was not understood. It is counted and shown, never dropped in silence."""

    what: str


Event = (
    TurnStarted
    | TurnEnded
    | WentOn
    | Message
    | Question
    | LeftOpen
    | Answer
    | Step
    | StepEnded
    | Printed
    | Working
    | ApprovalAsked
    | ApprovalAnswered
    | StartAwaited
    | StepStarted
    | Delegated
    | LogMoved
    | Activity
    | Described
    | Reported
    | Seen
    | Unread
)
