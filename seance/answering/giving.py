"""The one function that answers. The command, `top` and `web` all call it, and the service has no way to."""

import re
import time
from contextlib import suppress

from seance.agents import client_name
from seance.agents.dialogs import Dialog, Moves
from seance.answering.confirming import confirm
from seance.answering.keyboard import CHANGED, Keyboard
from seance.answering.reading import Reading, reading_of
from seance.answering.request import Action, AnswerError, Kind, Reply, Request, Source, StaleRequestError
from seance.errors import UserError
from seance.guard.allowing import allow
from seance.live.inside_agent import refuse_inside_agent
from seance.live.rows import AgentRow
from seance.settings import Settings
from seance.store import Store
from seance.store.answers import ASKED_BYTES, StoredAnswer, claim, settle
from seance.store.schema import READERS_TIMEOUT, StoreError
from seance.text import clean

LONGEST_TEXT = 700  # The clients fold a longer one away, and it could then not be checked on the screen.
_COMMAND_MARKS = "!/#?&$"  # At the start of a message, each is an order to one client or another.
_LEFT_OPEN = re.compile(r"(?:(?<!\S)[@$#/]\S*|\\)$")  # After these, Enter takes a completion or breaks the line.
_ABOUT_A_REFUSAL = {
    Action.ALLOW: "I have allowed the call that seance-monitor stopped. Make exactly the same call again.",
    Action.DENY: "I do not allow the call that seance-monitor stopped. Do not try it again, or look for another way.",
}


def answer(row: AgentRow, request_id: str, reply: Reply, source: Source, settings: Settings) -> str:
    """Returns what was done, in words, once the agent has taken it. Raises UserError otherwise."""
    refuse_inside_agent("answer a request")
    keyboard = Keyboard.of(row, settings)
    with Store.open(READERS_TIMEOUT) as store:
        reading = (seen := keyboard.look()) and reading_of(seen, keyboard, row, store)
        if not reading or reading.request.id != request_id:
            raise StaleRequestError(CHANGED)
        request, dialog = reading.request, reading.dialog
        moves, words = _moves_for(reply, request, dialog), _words_for(reply, request.kind)
        record = _record(row, reading, reply, source)
        if not claim(store, record):
            raise StaleRequestError("That request is being answered already.")
        outcome, lifted = "It was broken off.", ""
        try:
            if reading.refusal and reply.action is Action.ALLOW:
                allow(store, reading.refusal)
                lifted = " The call is allowed once all the same, so tell the agent to try again."
            keyboard.play(dialog, moves, words)
            confirm(reading, reply._replace(text=words), moves[-1].key)
            outcome = ""
        except UserError as error:
            outcome = f"{error}{lifted}"
            raise AnswerError(outcome) if lifted else error from None
        finally:
            with suppress(StoreError):  # The claim is stored, and lapses by itself.
                settle(store, request.id, outcome)
                if reading.refusal and not outcome:
                    store.acknowledge([reading.refusal.id])
    return f"{client_name(row.agent)} took your answer: {record.summary}"


def _moves_for(reply: Reply, request: Request, dialog: Dialog) -> Moves:
    if request.obstacle:
        raise AnswerError(request.obstacle)
    offered = {Action.ALLOW: dialog.allow, Action.DENY: dialog.deny, Action.TEXT: dialog.write}
    options = {number: moves for number, (_, moves) in enumerate(dialog.options, 1)}
    if moves := options.get(reply.option) if reply.action is Action.OPTION else offered[reply.action]:
        return moves
    ways = [action.value for action, moves in offered.items() if moves]
    ways += [f"an option from 1 to {len(options)}"] if options else []
    raise AnswerError(f"This {request.kind} cannot be answered so. It takes: {', '.join(ways)}.")


def _words_for(reply: Reply, kind: Kind) -> str:
    if reply.action is not Action.TEXT:
        return _ABOUT_A_REFUSAL[reply.action] if kind is Kind.REFUSAL else ""
    words = " ".join(reply.text.split())
    if not words or not words.replace("\N{ZERO WIDTH JOINER}", "").isprintable():
        raise AnswerError("The text must have some words, and no control characters.")
    if len(words) > LONGEST_TEXT:
        raise AnswerError(f"The text has {len(words)} characters, and at most {LONGEST_TEXT} are typed from here.")
    if kind in (Kind.REPLY, Kind.REFUSAL) and words[0] in _COMMAND_MARKS:
        raise AnswerError(f"A client may take a message that begins with {words[0]} for a command. Begin with a word.")
    return f"{words} " if _LEFT_OPEN.search(words) else words


def _record(row: AgentRow, reading: Reading, reply: Reply, source: Source) -> StoredAnswer:
    request, words = reading.request, ""
    match reply.action:
        case Action.ALLOW:
            verb = "approved the plan" if request.kind is Kind.PLAN else "allowed it once"
        case Action.DENY:
            verb = "dismissed the question" if request.kind is Kind.QUESTION else "denied it"
        case Action.OPTION:
            verb, words = "chose", request.options[reply.option - 1].label
        case Action.TEXT:
            verb = "denied it and wrote" if request.kind in (Kind.APPROVAL, Kind.PLAN) else "wrote"
            words = clean(reply.text)
    is_a_call = request.kind in (Kind.APPROVAL, Kind.REFUSAL) and not request.is_diff
    asked = clean(request.body if is_a_call and request.body else f"{request.title} {request.note}", ASKED_BYTES)
    call = reading.refusal.id if reading.refusal else reading.call
    name = (request.id, row.agent, row.session_id, row.cwd, row.pid or 0)
    return StoredAnswer(*name, time.time(), call, asked, verb, words, source.value)
