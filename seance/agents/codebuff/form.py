"""Recognising Codebuff's question form on the screen. It takes the prompt box's place, at the very bottom."""

import re
from itertools import takewhile

_TOP = re.compile(r"[╭┌]─+ Some questions for you ─*[╮┐]?")
_FOOTER = re.compile(r"│.*Submit.*↑↓ navigate")
_QUESTION = re.compile(r"[▼▶] (?:\d+\. )?(.*)")
_CHOICE_MARKS = tuple("○●☐☑▶▼↳╭┌")


def open_question(screen: str) -> str | None:
    """The question, which is empty if it has scrolled out of view. None unless the form is open."""
    rows = [row.strip() for row in screen.splitlines() if row.strip()]
    # A reply can quote the form, but the prompt box then stands below it.
    above_bottom = rows[:-1] if rows and rows[-1].startswith(("╰", "└")) else rows
    inside = list(takewhile(lambda row: row.startswith("│"), reversed(above_bottom)))[::-1]
    top = above_bottom[: len(above_bottom) - len(inside)][-1:]
    if not (inside and (_TOP.fullmatch(top[0]) if top else any(map(_FOOTER.match, inside)))):
        return None
    lines = [row.strip("│█▀▄ ") for row in inside]
    heads = sorted((line[0] != "▼", index) for index, line in enumerate(lines) if _QUESTION.match(line))
    if not heads:
        return ""
    first, *rest = lines[heads[0][1] :]
    wrapped = takewhile(lambda line: line and not line.startswith(_CHOICE_MARKS), rest)
    return " ".join([_QUESTION.sub(r"\1", first), *wrapped])
