"""What a client's module provides for the guard: what its hooks are sent, how they answer, and where they are set."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from seance.agents.fields import Record, mapping, text
from seance.agents.tools import Steps, ToolTable, steps_of
from seance.events import Step, Unread
from seance.paths import Home

HOOK_TIMEOUT = 30  # A client gives up on the hook after this many seconds. Codex forgets its trust if this changes.
SENT_BACK = "seance-monitor sent you back:"  # The reason for not stopping begins so. A client may log it as a prompt.


class Moment(Enum):
    """The event for which a hook was run."""

    PROMPTED = auto()  # A turn begins. This tells that the session is guarded before its first call is logged.
    BEFORE_CALL = auto()
    APPROVAL_ASKED = auto()
    AFTER_CALL = auto()
    STOPPING = auto()  # The agent means to end its turn.
    OTHER = auto()


class HookEvent(NamedTuple):
    moment: Moment
    session_id: str = ""
    log_path: str = ""  # empty where the payload names no log, which is then sought by the session's id
    cwd: str = ""
    steps: Sequence[Step | Unread] = ()  # Their id is empty if it may not be the one that the log gives the call.
    project: str = ""  # where the session began, if that is known and is not `cwd`
    said: str = ""  # the message on which the agent is stopping
    was_sent_back: bool = False  # whether the payload says that a hook has already kept this turn from ending
    is_repeat: bool = False  # whether the client has already shown the hook this call, in another form


class Origin(NamedTuple):
    """What the hook's own process knows. A payload leaves some things out."""

    cwd: str = ""
    variables: Mapping[str, str] = {}


class CallForm(NamedTuple):
    """Where a payload has the parts of a call. `session` may hold several keys, with spaces between."""

    marks: tuple[str, ...]  # A payload comes before a call if one of these is among its own keys or values.
    session: str = "session_id"
    tool: str = "tool_name"
    arguments: str = "tool_input"


class SharedSettings(NamedTuple):
    """A JSON or TOML file of the user's. Each group is appended to the list at `hooks.<event>`."""

    path: str
    groups: Mapping[str, Record]


class OwnFile(NamedTuple):
    """A file that holds our hooks and nothing else."""

    path: str
    content: str


class Hooks(ABC):
    tools: ToolTable  # by the names in its payloads
    can_ask = True  # whether it can put the hook's question to the user, without setting its own rules aside
    next_step = ""  # what the user must still do once the hooks are installed
    after_move = ""  # what the user must do if hooks of their own change places when ours are removed
    is_default = False  # whether `install --hooks` sets it up on a machine where no client is found

    @abstractmethod
    def placement(self, home: Home, command: str) -> SharedSettings | OwnFile:
        """Where and how to make the client run `command`, a shell line that takes a payload on standard input."""

    @abstractmethod
    def read(self, payload: Record, origin: Origin) -> HookEvent: ...

    @abstractmethod
    def call_form(self) -> CallForm:
        """With this and `tools`, the hook passes a routine call without loading the client's modules."""

    @abstractmethod
    def shell_payload(self, command: str, cwd: str) -> Record:
        """What the client would send before it ran this command. `doctor` tests the installed hook with it."""

    @abstractmethod
    def objection(self, reason: str, ask: bool) -> Record:
        """The answer that refuses a call, or has the user asked about it."""

    def warning(self, reason: str) -> Record | None:
        """The answer that lets a call run but tells the user. It is None if the client has no such answer."""
        return None

    def sending_back(self, reason: str) -> Record | None:
        """The answer that keeps a turn from ending. It is None if the client has no such answer."""
        return None

    def has_sent_back(self, event: HookEvent) -> bool:
        """Whether a hook has already kept this turn from ending."""
        return event.was_sent_back

    def why_disabled(self, home: Home, command: str) -> list[str]:
        """Why the client would not run the hooks although they are installed, each as a sentence with its remedy."""
        return []


class CommonHooks(Hooks):
    """The dialect that Claude Code began, and that several clients follow with differences of their own."""

    shell_tool = "Bash"
    timeout = HOOK_TIMEOUT
    moments: Mapping[str, Moment] = {
        "UserPromptSubmit": Moment.PROMPTED,
        "PreToolUse": Moment.BEFORE_CALL,
        "PermissionRequest": Moment.APPROVAL_ASKED,
        "PostToolUse": Moment.AFTER_CALL,
        "PostToolUseFailure": Moment.AFTER_CALL,
        "Stop": Moment.STOPPING,
    }
    installed_events: tuple[str, ...]  # The first is the one that comes before a call.

    @abstractmethod
    def settings_file(self, home: Home) -> str: ...

    def placement(self, home: Home, command: str) -> SharedSettings | OwnFile:
        group = {"hooks": [{"type": "command", "command": command, "timeout": self.timeout}]}
        return SharedSettings(self.settings_file(home), dict.fromkeys(self.installed_events, group))

    def read(self, payload: Record, origin: Origin) -> HookEvent:
        return HookEvent(
            moment=self.moments.get(text(payload.get("hook_event_name")), Moment.OTHER),
            session_id=text(payload.get("session_id")),
            log_path=text(payload.get("transcript_path")),
            cwd=text(payload.get("cwd")),
            steps=self.steps_in(payload, origin) if "tool_name" in payload else (),
            said=text(payload.get("last_assistant_message")),
            was_sent_back=bool(payload.get("stop_hook_active")),
        )

    def call_form(self) -> CallForm:
        return CallForm(self.installed_events[:1])

    def steps_in(self, payload: Record, origin: Origin) -> Steps:
        call, name = text(payload.get("tool_use_id")), text(payload.get("tool_name"))
        return steps_of(self.tools, call, name, mapping(payload.get("tool_input")), text(payload.get("cwd")))

    def shell_payload(self, command: str, cwd: str) -> Record:
        call = {"tool_name": self.shell_tool, "tool_input": {"command": command}}
        return {"hook_event_name": self.installed_events[0], "cwd": cwd, **call}

    def objection(self, reason: str, ask: bool) -> Record:
        """Codex lets the call run if the answer has any other key."""
        decision = {"permissionDecision": "ask" if ask else "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}

    def warning(self, reason: str) -> Record | None:
        return {"systemMessage": reason}

    def sending_back(self, reason: str) -> Record | None:
        return {"decision": "block", "reason": reason}
