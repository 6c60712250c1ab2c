"""What a waiting agent asks. A row only says which process and log to look at, since it may be old, or forged."""

import re
from typing import NamedTuple

from seance.agents.dialogs import Dialog, Subject, squashed
from seance.alerts import Alert, make_id
from seance.answering.keyboard import Keyboard
from seance.answering.logged_turn import LoggedTurn, logged_turn
from seance.answering.request import AnswerError, Kind, Request
from seance.answering.showing import Shown, shown
from seance.events import Ending, Option, State
from seance.live.rows import AgentRow
from seance.reports.call_diff import SECRET_FILE
from seance.settings import Settings
from seance.store import Store
from seance.store.answers import answers_settled, standing_refusal
from seance.store.schema import StoreError
from seance.text import clean
from seance.text.places import MASK

_KINDS = {Subject.PLAN: Kind.PLAN, Subject.QUESTION: Kind.QUESTION, Subject.PROMPT: Kind.REPLY}
_LINE_BYTES = 2000
_CLOCKS_DIFFER = 1.0  # A log may round the time at which a turn began.
_UNKNOWN = "Its pane shows no dialog that can be answered safely from here."
_BEGUN = "An answer has been begun in its pane."


class Reading(NamedTuple):
    """A request, with what is needed to answer it."""

    request: Request
    keyboard: Keyboard
    dialog: Dialog
    turn: LoggedTurn
    call: str
    refusal: Alert | None


def request_of(row: AgentRow, settings: Settings) -> Request | None:
    """The result is None if there is nothing to answer. This reads the pane, so a screen calls it in the background."""
    if row.is_gone:
        return None
    try:
        keyboard = Keyboard.of(row, settings)
        if not (dialog := keyboard.look()):
            return _unanswerable(row, _UNKNOWN)
        with Store.existing() as store:
            reading = reading_of(dialog, keyboard, row, store)
    except (AnswerError, StoreError) as error:
        return _unanswerable(row, str(error))
    return reading and reading.request


def reading_of(dialog: Dialog, keyboard: Keyboard, row: AgentRow, store: Store) -> Reading | None:
    turn, refusal = logged_turn(row), None
    kind, title, content = _KINDS.get(dialog.subject, Kind.APPROVAL), dialog.title, shown(dialog, turn, keyboard.text)
    if kind is Kind.REPLY:
        if row.state is not State.IDLE or not turn.ending:
            return None
        if refusal := standing_refusal(store, row.agent, row.session_id, turn.started - _CLOCKS_DIFFER):
            kind, title, content = Kind.REFUSAL, f"The guard refused this call: {refusal.title}", _refused(refusal)
            dialog = dialog._replace(allow=dialog.write, deny=dialog.write)
        elif turn.ending is Ending.ASKED:
            title = row.message
        else:
            return None
        if not (keyboard.client.report_pattern or _shows_end_of(turn.message, keyboard.text)):
            raise AnswerError("Its pane does not show its last message, so another session may be open there.")
    options = tuple(Option(*(clean(text, _LINE_BYTES) for text in option)) for option, _ in dialog.options)
    title, note = clean(title, _LINE_BYTES), clean(refusal.detail if refusal else dialog.note, _LINE_BYTES)
    texts = " ".join([title, note, content.body, *(text for option in options for text in option)])
    can_answer = dialog.allow or dialog.options or dialog.write
    # How much of a long call is drawn changes with the pane, and the log has given all of it.
    whole = dialog._replace(rows=(content.body,)) if dialog.is_cut and content.call else dialog
    request = Request(
        _id_of(whole, keyboard, row, turn, refusal.id if refusal else content.call, store),
        kind,
        title,
        content.body,
        note,
        content.is_diff,
        content.is_cut or max(len(dialog.title), len(dialog.note)) > _LINE_BYTES,
        is_masked=MASK in texts or SECRET_FILE in texts,
        options=options,
        can_allow=bool(dialog.allow),
        can_deny=bool(dialog.deny and can_answer),
        takes_text=bool(dialog.write),
        obstacle="" if can_answer else _BEGUN if dialog.field is not None else _UNKNOWN,
    )
    return Reading(request, keyboard, dialog, turn, content.call, refusal)


def _shows_end_of(message: str, screen: str) -> bool:
    """Only a status file tells when the user turns to another session. A pane wraps a message, and drops its markup."""
    words, text = re.findall(r"\w+", message[-200:])[-12:], squashed(screen)
    return 2 * sum(word in text for word in words) > len(words) or not words


def _id_of(dialog: Dialog, keyboard: Keyboard, row: AgentRow, turn: LoggedTurn, call: str, store: Store) -> str:
    """Each answer moves the count on, so the same words in the next dialog make another request."""
    process = keyboard.process
    moment = (turn.started, call or turn.calls_made, answers_settled(store, process.pid))
    return make_id(ascii((process.pid, process.start_ticks, row.session_id, moment, dialog.wording)))


def _refused(alert: Alert) -> Shown:
    """The store holds a command up to a limit, and no file's content."""
    if alert.command:
        return Shown(alert.command, is_cut=alert.command.endswith("…"))
    from seance.reports.story import story_of  # It loads every rule, which would hold up each answer.

    diff = story_of(alert).diff
    return Shown(diff or alert.path or alert.evidence, is_cut=not diff or diff.endswith("…"), is_diff=bool(diff))


def _unanswerable(row: AgentRow, obstacle: str) -> Request | None:
    """All that is known of it is the row's own few words."""
    if row.state is not State.NEEDS_INPUT and row.ending is not Ending.ASKED:
        return None
    kind = Kind.REPLY if row.state is State.IDLE else Kind.APPROVAL if row.tool else Kind.QUESTION
    words, identity = row.message, ascii((row.pid, row.session_id, row.message))
    return Request(make_id(identity), kind, words, "", "", False, words.endswith("…"), MASK in words, obstacle=obstacle)
