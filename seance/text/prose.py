"""Picking the telling sentence out of an agent's last message."""

import re

_TAIL = 4000  # Only this much of a message's end is looked at.
_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_LIST_ITEM = re.compile(r"\s*(?:[-*•]|\(?\w{1,2}[.)])\s")
_EMPHASIS = re.compile(r"\*\*|^[#>\s]+")
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)\s+|(?<=[\u3002\uff01\uff1f])")
# Closing marks and an emoji may follow the question mark. A backtick may not: `git status ??` asks nothing.
_ENDS_IN_QUESTION = re.compile(r"[^\s?][?\uff1f\u061f]+[^\w`]{0,8}$")


def last_sentence(message: str) -> str:
    lines = _lines(message)
    return next(reversed(_sentences(lines[-1])), "") if lines else ""


def closing_question(message: str) -> str:
    """The question that a message ends on, perhaps above a list of choices. It is empty if there is none."""
    lines = _lines(message)
    while lines and _LIST_ITEM.match(lines[-1]) and not _ENDS_IN_QUESTION.search(lines[-1]):
        lines.pop()
    return _sentences(lines[-1])[-1] if lines and _ENDS_IN_QUESTION.search(lines[-1]) else ""


def _lines(message: str) -> list[str]:
    prose = _CODE_BLOCK.sub("", message)[-_TAIL:]
    return [line for raw in prose.splitlines() if _has_words(line := _EMPHASIS.sub("", raw).strip())]


def _sentences(line: str) -> list[str]:
    text = line[item.end() :] if (item := _LIST_ITEM.match(line)) else line
    return list(filter(_has_words, _SENTENCE_BREAK.split(text))) or [line]


def _has_words(text: str) -> bool:
    return any(map(str.isalnum, text))
