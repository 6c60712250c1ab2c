"""What a log says of an answer that has been typed."""

import pytest

from seance.agents.dialogs import Dialog, Subject
from seance.answering.confirming import log_agrees
from seance.answering.request import Action, AnswerError, Reply
from seance.events import Answer, Ending, Message, Option, Outcome, StepEnded, TurnEnded, Voice

CALL, PROMPT = Dialog(Subject.CALL), Dialog(Subject.PROMPT)
QUESTION = Dialog(Subject.QUESTION, options=((Option("Run tests"), ()), (Option("Run tests and lint…"), ())))
ALLOW, DENY, WORDS = Reply(Action.ALLOW), Reply(Action.DENY), Reply(Action.TEXT, text="Run tests later")
FIRST, SECOND = Reply(Action.OPTION, 1), Reply(Action.OPTION, 2)
RAN, STOPPED, REFUSED, UNKNOWN = (StepEnded("c", Outcome(name)) for name in ("done", "failed", "not_run", "unknown"))
ESC = TurnEnded(Ending.INTERRUPTED)


def chose(text, note=""):
    return Answer("q", "ask", (("What next?", text),), note)


@pytest.mark.parametrize(
    ("dialog", "call", "reply", "events", "expected"),
    [
        (CALL, "c", ALLOW, [STOPPED, ESC], True),
        (CALL, "c", ALLOW, [ESC], "interrupted"),
        (CALL, "c", ALLOW, [REFUSED._replace(id="other")], False),
        (CALL, "", ALLOW, [REFUSED], "denied instead"),
        (CALL, "", ALLOW, [RAN], False),
        (CALL, "c", DENY, [RAN._replace(id="other"), REFUSED, ESC], True),
        (CALL, "c", DENY, [STOPPED, ESC], "has run"),
        (CALL, "c", DENY, [UNKNOWN, REFUSED._replace(id="other"), ESC], False),
        (CALL, "", DENY, [STOPPED, REFUSED._replace(id="other")], "may have been allowed"),
        (CALL, "", DENY, [UNKNOWN, REFUSED._replace(id="other")], False),
        (CALL, "", DENY, [REFUSED], True),
        (CALL, "c", WORDS, [RAN], "has run"),
        (QUESTION, "", FIRST, [chose("User selected: Run `tests`")], True),
        (QUESTION, "", FIRST, [chose("Run tests and lint too")], "another choice"),
        (QUESTION, "", SECOND, [chose("Run tests and lint too")], True),
        (QUESTION, "", SECOND, [Answer("q", "ask", ()), ESC], "interrupted"),
        (QUESTION, "", DENY, [chose("Run tests")], "another choice"),
        (QUESTION, "", DENY, [Answer("q", "ask", ()), ESC], True),
        (QUESTION, "", WORDS, [chose("None of the above", note="Run tests later")], True),
        (QUESTION, "", WORDS, [chose("Run tests")], "another choice"),
        (PROMPT, "", WORDS, [Message(Voice.HUMAN, "Run tests later")], True),
        (PROMPT, "", WORDS, [Message(Voice.ASSISTANT, "Run tests later")], False),
    ],
)
def test_a_log_agrees_is_silent_or_shows_another_answer(dialog, call, reply, events, expected):
    if isinstance(expected, str):
        with pytest.raises(AnswerError, match=expected):
            log_agrees(events, dialog, call, reply)
    else:
        assert log_agrees(events, dialog, call, reply) is expected
