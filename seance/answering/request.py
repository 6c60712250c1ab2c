"""What an agent asks of the user, and what the user can reply."""

from enum import StrEnum
from typing import NamedTuple

from seance.errors import UserError
from seance.events import Option


class AnswerError(UserError):
    """The agent did not take an answer. The message says whether anything was typed."""


class StaleRequestError(AnswerError):
    """The request has been answered or replaced, or its agent has gone. Nothing was typed."""


class Kind(StrEnum):
    APPROVAL = "approval"  # of a command, an edit or another call
    PLAN = "plan"
    QUESTION = "question"  # a form that holds up the turn
    REPLY = "reply"  # a turn that ended on a question
    REFUSAL = "refusal"  # a call that the guard refused


class Labels(NamedTuple):
    """What the screens call each way to answer, since one key does a different thing for each kind of request."""

    allow: str = "Allow once"
    deny: str = "Deny"
    write: str = "Deny and say why"


LABELS = {
    Kind.APPROVAL: Labels(),
    Kind.PLAN: Labels("Approve", write="Say what to change"),
    Kind.QUESTION: Labels(deny="Decline to answer", write="Type an answer"),
    Kind.REPLY: Labels(write="Type a reply"),
    Kind.REFUSAL: Labels("Allow and retry", "Keep refusing", "Type a reply"),
}


class Request(NamedTuple):
    """All text here has been through `seance.text.clean`."""

    id: str  # It is spent by one answer, and changes with the dialog, the call or the process.
    kind: Kind
    title: str  # one line
    body: str = ""  # the whole command, diff, plan or message, in lines
    note: str = ""  # the dialog's other words, such as the agent's reason or the guard's objection
    is_diff: bool = False
    is_cut: bool = False
    is_masked: bool = False
    options: tuple[Option, ...] = ()  # those that can be chosen, numbered from 1
    can_allow: bool = False
    can_deny: bool = False
    takes_text: bool = False  # For an approval or a plan, words deny it and say what to do instead.
    obstacle: str = ""  # a sentence on why nothing can be answered from here

    @property
    def caveat(self) -> str:
        """What a screen must say beside the request, if it is not shown whole."""
        cut = "This is too long to show whole." if self.is_cut else ""
        masked = "A part that may be a secret is masked." if self.is_masked else ""
        return f"{cut} {masked}".strip()


class Action(StrEnum):
    ALLOW = "allow"  # once
    DENY = "deny"
    OPTION = "option"
    TEXT = "text"


class Reply(NamedTuple):
    action: Action
    option: int = 0
    text: str = ""


class Source(StrEnum):
    """Where an answer came from."""

    COMMAND = "the command line"
    TOP = "top"
    WEB = "web"
    REMOTE = "web, from another device"
