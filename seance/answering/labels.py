"""What the screens call each way to answer, since the same key does a different thing for each kind of request."""

from typing import NamedTuple

from seance.answering.request import Kind


class Labels(NamedTuple):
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
