"""Codebuff's prompt box, and the question form that takes its place at the very bottom.

An open question is read from the screen, because it is saved to disk only if the model asked it within about 5 s.
"""

import re
from itertools import takewhile
from typing import NamedTuple

from seance.agents.dialogs import (
    ESCAPE,
    WORDS,
    Dialog,
    Move,
    Moves,
    Subject,
    has_empty_field,
    joined,
    last_box,
    prompt,
    squashed,
)
from seance.events import Option

_TOP = re.compile(r"[╭┌]─+ Some questions for you ─*[╮┐]?")
_FOOTER = re.compile(r"│.*Submit.*↑↓ navigate")
_QUESTION = re.compile(r"[▼▶] (?:\d+\. )?(.*)")
_CHOICE_MARKS = tuple("○●☐☑▶▼↳╭┌")
_MODE_BUTTON = re.compile(r"(?:╭─+╮|│ < \w+ │|╰─+╯)$")
_UNANSWERED = "(click to answer)"


class _Question(NamedTuple):
    text: str
    is_open: bool
    rest: list[str]  # its choices while it is open, and otherwise its answer

    @property
    def answer(self) -> str:
        return next((line[1:].strip().strip('"') for line in self.rest if line.startswith("↳")), "")


def open_question(screen: str) -> str | None:
    """The question, which is empty if it has scrolled out of view. None unless the form is open."""
    if (questions := _questions(screen)) is None:
        return None
    return min(questions, key=lambda question: not question.is_open).text if questions else ""


def read_form(screen: str) -> Dialog | None:
    """Only a colour shows the focus, so each answer first shuts and opens its question, which resets that.

    A choice leads on to the next question. After the last, the form shows every answer, and Enter submits them.
    """
    if not (questions := _questions(screen)):
        return _prompt(screen) if questions is None else None
    dialog = Dialog(Subject.QUESTION, questions[-1].text, tuple(one.text for one in questions), deny=ESCAPE)
    answers = " · ".join(one.answer for one in questions if one.answer not in ("", _UNANSWERED))
    if not (current := next((one for one in questions if one.is_open), None)):
        return dialog._replace(note=answers)
    labels = [line[2:] for line in current.rest if line.startswith(("○ ", "● "))]
    dialog = dialog._replace(title=current.text, note=answers, highlighted=questions.index(current))
    if "● Custom" in current.rest:
        box = takewhile(lambda line: not line.startswith(("╰", "└")), current.rest[current.rest.index("● Custom") :])
        field = joined([line.strip("│▍ ") for line in box if line.startswith("│")])
        return dialog._replace(field="" if field == "Type your answer..." else field)
    if labels[-1:] != ["Custom"]:  # Several can be ticked, or some are out of sight.
        return dialog
    is_last = current is questions[-1]
    options = tuple(
        (Option(label), (*_focus(index, dialog), *_choose(label, is_last))) for index, label in enumerate(labels[:-1])
    )
    open_field = (*_focus(len(options), dialog), Move("enter", has_empty_field))
    return dialog._replace(options=options, write=(*open_field, Move(WORDS), *(Move("enter"),) * (1 + is_last)))


def _prompt(screen: str) -> Dialog | None:
    """Nothing is typed into an unknown box: it is treated as a prompt that holds a draft."""
    inside, is_cut = last_box(screen.rstrip().splitlines())
    text = joined([_MODE_BUTTON.sub("", line) for line in inside]).replace("▍", "").strip()
    return prompt(text, "Enter a coding task.*") if text and not is_cut else None


def _focus(index: int, form: Dialog) -> Moves:
    shut = Move("left", lambda dialog: dialog.highlighted is None)
    return shut, Move("right", lambda dialog: dialog.highlighted == form.highlighted), *(Move("down"),) * index


def _choose(label: str, is_last: bool) -> Moves:
    def shows_it(dialog: Dialog) -> bool:
        shown = squashed(dialog.note.rpartition(" · ")[2]).rstrip("…")
        return bool(shown) and (shown.startswith(squashed(label)) or squashed(label).startswith(shown))

    return (Move("enter", shows_it), Move("enter")) if is_last else (Move("enter"),)


def _questions(screen: str) -> list[_Question] | None:
    rows = [row.strip() for row in screen.splitlines() if row.strip()]
    # A reply can quote the form, but the prompt box then stands below it.
    above_bottom = rows[:-1] if rows and rows[-1].startswith(("╰", "└")) else rows
    inside = list(takewhile(lambda row: row.startswith("│"), reversed(above_bottom)))[::-1]
    top = above_bottom[: len(above_bottom) - len(inside)][-1:]
    if not (inside and (_TOP.fullmatch(top[0]) if top else any(map(_FOOTER.match, inside)))):
        return None
    lines = [row[1:].removesuffix("│").strip("█▀▄ ") for row in inside]
    questions = []
    for index, head in ((index, head) for index, line in enumerate(lines) if (head := _QUESTION.match(line))):
        rest = list(takewhile(lambda line: not _QUESTION.match(line), lines[index + 1 :]))
        wrapped = list(takewhile(lambda line: line and not line.startswith(_CHOICE_MARKS), rest))
        questions.append(_Question(" ".join([head[1], *wrapped]), head[0].startswith("▼"), rest[len(wrapped) :]))
    return questions
