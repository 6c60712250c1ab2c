"""Whether the agent took this very answer. A dialog also closes for a key that the user pressed a moment earlier.

A key is never sent again: a busy client may yet read the first, and the second would meet the next dialog.
"""

import math
import re
import time
from collections.abc import Sequence

from seance.agents.dialogs import Dialog, Subject, squashed
from seance.answering import keyboard as keys
from seance.answering.logged_turn import Sequel
from seance.answering.reading import Reading
from seance.answering.request import Action, AnswerError, Reply
from seance.events import Answer, Ending, Event, Message, Outcome, StepEnded, TurnEnded, Voice

LOG_LAG = 1.0  # Every client that was tried logs a denial within a quarter of this.
_MAY_HAVE_RUN = "The answer was typed, but its log shows no denial, so the call may have been allowed in its pane."
_OVERTAKEN = "The answer was typed, but another came first in its pane:"


def confirm(reading: Reading, reply: Reply, key: str) -> None:
    """Call this once `key`, the answer's last, has been pressed. Raises AnswerError unless the answer was taken.

    The log decides. If it stays silent, as while an allowed command runs, a dialog that stays closed is enough. A
    denial needs the log's word if the log has an open call, since a late Esc leaves the same screen.
    """
    _, keyboard, dialog, turn, call, _ = reading
    sequel, needs_log = Sequel(turn), bool(turn.open_calls) and _denies(dialog, reply)
    before, give_up, enough_at = keyboard.text, time.monotonic() + keys.PATIENCE, math.inf
    while True:
        moment, now, is_closed, doubt = time.monotonic(), None, False, "the agent has not taken it. Look at its pane."
        try:
            now = keyboard.look()
            is_closed = _replaces(now, dialog, reply.text) if now else _was_wiped(before, keyboard.text)
        except AnswerError as error:
            doubt = f"is not known to have been taken. {error}"
        if now and now.subject is Subject.PROMPT and now.field == key and is_closed:
            raise AnswerError(f"{_OVERTAKEN} our {key} is left in its prompt.")
        if log_agrees(sequel.events(), dialog, call, reply):
            return
        enough_at = min(enough_at, moment + LOG_LAG) if is_closed and not needs_log else math.inf
        if moment >= enough_at:
            return
        if moment > give_up and enough_at == math.inf:
            raise AnswerError(_MAY_HAVE_RUN if is_closed else f"The answer was typed, but {doubt}")
        time.sleep(keys.BETWEEN_LOOKS)


def log_agrees(events: Sequence[Event], dialog: Dialog, call: str, reply: Reply) -> bool:
    """By what the log has gained since the request was read. Raises AnswerError if that shows another answer."""
    if dialog.subject is Subject.PROMPT:
        said = (event.text for event in events if isinstance(event, Message) and event.voice is not Voice.ASSISTANT)
        return any(squashed(reply.text) in squashed(text) for text in said)
    if dialog.subject is Subject.QUESTION:
        agrees = _choice_agrees(events, dialog, reply)
    else:
        agrees = _outcome_agrees(events, dialog, call, reply)
    was_stopped = any(isinstance(event, TurnEnded) and event.ending is Ending.INTERRUPTED for event in events)
    if not agrees and was_stopped and reply.action is not Action.DENY:
        raise AnswerError("The answer was typed, but is not known to have been taken: the turn was interrupted.")
    return agrees


def _denies(dialog: Dialog, reply: Reply) -> bool:
    return dialog.subject not in (Subject.PROMPT, Subject.QUESTION) and reply.action is not Action.ALLOW


def _outcome_agrees(events: Sequence[Event], dialog: Dialog, call: str, reply: Reply) -> bool:
    """If the dialog could not be matched with a call, any that ends may be its own."""
    outcomes = {event.outcome for event in events if isinstance(event, StepEnded) and call in ("", event.id)}
    has_run, was_refused = not outcomes.isdisjoint((Outcome.DONE, Outcome.FAILED)), Outcome.NOT_RUN in outcomes
    if _denies(dialog, reply):
        if has_run:
            raise AnswerError(f"{_OVERTAKEN} its log shows that the call has run." if call else _MAY_HAVE_RUN)
        return was_refused and (bool(call) or Outcome.UNKNOWN not in outcomes)
    if was_refused and not has_run:
        why = "Reject was highlighted, which this terminal does not show" if dialog.is_blind else "its log says so"
        raise AnswerError(f"The call was denied instead: {why}.")
    return has_run and bool(call)


def _choice_agrees(events: Sequence[Event], dialog: Dialog, reply: Reply) -> bool:
    """A client wraps a choice in words of its own, so the longest label in each logged reply is the one chosen."""
    answers = [event for event in events if isinstance(event, Answer)]
    replies = [_letters(text) for answer in answers for _, text in answer.choices]
    notes = [_letters(text) for answer in answers for text in (answer.note, *answer.choice_notes)]
    if reply.action is Action.TEXT and any(_letters(reply.text) in text for text in (*replies, *notes)):
        return True
    labels = [_letters(option.label) for option, _ in dialog.options]
    chosen = {max((label for label in labels if label in text), key=len, default="") for text in replies} - {""}
    if chosen and not (reply.action is Action.OPTION and labels[reply.option - 1] in chosen):
        raise AnswerError(f"{_OVERTAKEN} its log shows another choice.")
    return bool(chosen) or (reply.action is Action.DENY and bool(answers))


def _letters(text: str) -> str:
    """A pane drops a label's markup, and may cut it short with an ellipsis."""
    return re.sub(r"[\s`*…]", "", text)


def _replaces(now: Dialog, dialog: Dialog, words: str) -> bool:
    if dialog.subject is Subject.PROMPT:
        return squashed(words) not in squashed(now.field or "")
    is_another = now.title != dialog.title or squashed("".join(now.rows)) != squashed("".join(dialog.rows))
    return is_another and not now.is_follow_up


def _was_wiped(before: str, now: str) -> bool:
    """For a screen of no known form. New output may only have pushed the dialog up, or off the top of a full pane."""
    has_room = now.replace(" ", "").endswith("\n\n\n")
    return has_room and bool(now.strip()) and squashed(before.strip().rpartition("\n")[2]) not in squashed(now)
