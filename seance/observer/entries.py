"""Events as the entries of a digest."""

import json
import re
from itertools import chain, repeat

from seance.agents.fields import mapping, parse_json
from seance.events import Answer, Ask, Message, Question, Step, StepEnded, Voice
from seance.observer.schema import Content, DigestEntry, Kind, Reply, Role
from seance.text import clean, clean_json
from seance.text.secret_files import hide_lines

_WAKE = "session_observer_wake"
_WAKE_ELEMENT = re.compile(rf"\s*<{_WAKE}\b([^>]{{0,2000}})>(?:.*</{_WAKE}>)?\s*", re.DOTALL)


def _cut(text: str, limit: int, lines: bool = False) -> str:
    cleaned = clean(text, limit * 4 + 8, lines=lines)
    return cleaned if len(cleaned) <= limit else cleaned[:limit] + "..."


def is_human(entry: Content) -> bool:
    is_message = entry["role"] == "user" and entry["kind"] == "message" and "automaticControl" not in entry
    return is_message or entry.get("origin") == "human"


def group_of(entry: DigestEntry) -> str:
    return entry.get("renderTurnId") or entry.get("displayRole") or entry["role"]


def message_entry(message: Message) -> Content:
    """The text is cleaned later, and only if the entry is kept."""
    if message.voice is Voice.ASSISTANT:
        return {"role": "assistant", "text": message.text, "kind": "message"}
    kind: Kind = "command_message" if message.voice is Voice.COMMAND else "message"
    entry = Content(role="user", text=message.text, kind=kind)
    if control := automatic_control(message.text):
        return {**entry, "displayRole": "automatic-control", "origin": "automatic-control", "automaticControl": control}
    return {**entry, "displayRole": "queued-user"} if message.voice is Voice.QUEUED else entry


def automatic_control(text: str) -> Reply | None:
    """The fields of a wake-up that a program typed in the human's place."""
    if _WAKE not in text[:200]:
        return None
    if element := _WAKE_ELEMENT.fullmatch(text):
        given = dict(re.findall(r'(\w{1,40})="([^"]*)"', element[1]))
        span = re.fullmatch(r"([0-9]{1,15})-([0-9]{1,15})", given.get("records", ""))
        fields: Reply = {
            "automatic": given.get("automatic") == "true",
            "runtime": given.get("runtime"),
            "leaseId": given.get("lease_id"),
            "pinnedPeer": given.get("peer"),
            "range": span and {"fromIndex": int(span[1]), "toIndex": int(span[2])},
        }
    else:
        envelope = mapping(parse_json(text))
        fields = mapping(envelope.get(_WAKE)) or envelope
    if fields.get("automatic") is not True:
        return None
    names = {name: clean(str(fields.get(name)), 200) for name in ("runtime", "leaseId", "pinnedPeer")}
    given_range = mapping(fields.get("range"))
    bounds = {name: given_range[name] for name in ("fromIndex", "toIndex") if isinstance(given_range.get(name), int)}
    return {"automatic": True, **names, "range": bounds}


def call_entry(step: Step) -> Content:
    # Each string is cleaned before it is quoted, since escapes would hide its lines from masking.
    arguments = json.dumps(clean_json(step.arguments), ensure_ascii=False, separators=(",", ":"))
    return _tool_entry("assistant", "tool_call", step.name, f"[{_cut(step.name, 80)}] {_cut(arguments, 200)}")


def result_entry(ended: StepEnded, name: str, is_secret: bool) -> Content:
    """`is_secret` says that the call named a secrets file, whose lines the result may hold."""
    text = (
        f"[{_cut(name, 80)} → result] {_cut(hide_lines(ended.output) if is_secret else ended.output, 500, lines=True)}"
    )
    return _tool_entry("user", "tool_result", name, text)


def question_entry(question: Question, descriptions: bool) -> Content:
    name, asks = _cut(question.name, 80), [_ask(ask, descriptions) for ask in question.asks]
    numbered = "".join(f"\n{number}. {ask}" for number, ask in enumerate(asks, 1))
    body = f"[{name}] {asks[0]}" if len(asks) == 1 else f"[{name}] {len(asks)} questions:{numbered}"
    return _tool_entry("assistant", "ask_user", name, body + (f"\n   ({question.note})" if question.note else ""))


def answer_entry(answer: Answer) -> Content:
    replies = [
        f'{_cut(asked, 200) or "answer"}: "{_cut(reply, 500)}"{_note(note)}'
        for (asked, reply), note in zip(answer.choices, chain(answer.choice_notes, repeat("")), strict=False)
    ]
    numbered = "".join(f"\n{number}. {reply}" for number, reply in enumerate(replies, 1))
    verdict = "answered" if replies else "not answered"
    body = f"[{answer.name} → {verdict}]" + (f" {replies[0]}" if len(replies) == 1 else numbered)
    note = _note(answer.note, "note" if len(replies) < 2 else "general note")
    entry = _tool_entry("user", "ask_user", answer.name, body + note)
    return {**entry, "origin": "human"} if replies and answer.certainly_human else entry


def _note(note: str, label: str = "note") -> str:
    return f"\n   {label}: {_cut(note, 500)}" if note else ""


def _ask(ask: Ask, descriptions: bool) -> str:
    options = [
        _cut(option.label, 120) + (f" — {_cut(option.description, 300)}" if descriptions and option.description else "")
        for option in ask.options
    ]
    header = f"{_cut(ask.header, 120)} — " if ask.header else ""
    return header + _cut(ask.prompt, 500) + (f"\n   options: {' | '.join(options)}" if options else "")


def _tool_entry(role: Role, kind: Kind, name: str, text: str) -> Content:
    return {"role": role, "text": text, "kind": kind, "toolName": clean(name, 80)}
