"""What a client asks at the bottom of its pane, and the keys that answer it. Each client's folder reads its own."""

import re
from collections.abc import Callable, Sequence
from enum import Enum, auto
from itertools import takewhile
from typing import NamedTuple, Self

from seance.events import Option, Screen

WORDS = "words"  # In place of a key, this stands for what the user has written.
_MARKS = "\u276f\u203a\u25cf\u2192>"
_NUMBERED = re.compile(rf"( *(?:([{_MARKS}]) +)?)([1-9])\. +(.*)")
_HIGHLIGHTED = re.compile(rf"( *[{_MARKS}] +)(\S.*)")
_RULE = re.compile(r"[╭╰]?[─▄▀]{3,}.*")
_SCROLL_BAR = re.compile(r"(?:^| +)[│┃█▲▼]$")
_MOST_ROWS_BELOW = 10  # for a footer, a status line and a list of background work


class Subject(Enum):
    CALL = auto()
    EDIT = auto()
    PLAN = auto()
    QUESTION = auto()
    PROMPT = auto()  # the box in which the user writes the next message


class Move(NamedTuple):
    """One key. Unless it is an answer's last, the next waits until the dialog shows its effect."""

    key: str
    until: Callable[["Dialog"], bool] = lambda _: True


Moves = tuple[Move, ...]
ESCAPE, SEND_WORDS = (Move("escape"),), (Move(WORDS), Move("enter"))


class Dialog(NamedTuple):
    """An answer that has no moves cannot be given safely. None may choose "always" or change a permission mode."""

    subject: Subject
    title: str = ""
    rows: tuple[str, ...] = ()  # the command, diff or plan as it is drawn; no move but the last changes these
    note: str = ""  # its other words, such as the agent's reason
    is_cut: bool = False  # `rows` may be only a part
    allow: Moves = ()
    deny: Moves = ()
    options: tuple[tuple[Option, Moves], ...] = ()
    write: Moves = ()
    highlighted: int | None = None
    field: str | None = None  # what an open text field holds, without its placeholder
    is_blind: bool = False  # Only a colour tells what `allow` will choose, and the terminal gives none.
    is_follow_up: bool = False  # It asks more about the same call, which still waits.

    @property
    def wording(self) -> str:
        """What it asks, wherever its highlight is and however wide the pane."""
        return squashed("\0".join([self.title, self.note, "".join(self.rows), *(one.label for one, _ in self.options)]))

    def is_form_of(self, other: "Dialog") -> bool:
        """Whether the two differ by no more than an answer's first moves can do."""
        return (self.subject, self.rows or self.title) == (other.subject, other.rows or other.title)


class Menu(NamedTuple):
    """A list of choices, with the lines above and below it."""

    above: list[str]
    choices: list[Option]  # The description holds the further rows of each.
    highlighted: int | None
    footer: str
    is_numbered: bool

    @classmethod
    def ending(cls, lines: Sequence[str]) -> Self | None:
        """The last numbered menu. A choice's own text is indented further, so it cannot pass for a choice."""
        found = {index: match for index, line in enumerate(lines) if (match := _NUMBERED.fullmatch(line))}
        marked = [len(match[1]) for match in found.values() if match[2]]
        column = marked[-1] if marked else min((len(match[1]) for match in found.values()), default=0)
        heads = [index for index, match in found.items() if len(match[1]) == column]
        heads = heads[-int(found[heads[-1]][3]) :] if heads else []
        if len(heads) < 2 or [int(found[head][3]) for head in heads] != list(range(1, len(heads) + 1)):
            return None
        highlighted = next((number for number, head in enumerate(heads) if found[head][2]), None)
        return cls._at(lines, {head: found[head][4] for head in heads}, column, highlighted, is_numbered=True)

    @classmethod
    def unnumbered(cls, lines: Sequence[str]) -> Self | None:
        """The block of rows around the last one that is highlighted."""
        found = [(index, match) for index, line in enumerate(lines) if (match := _HIGHLIGHTED.fullmatch(line))]
        if not found or _NUMBERED.fullmatch(lines[current := found[-1][0]]):
            return None
        column = len(found[-1][1][1])
        sides = (range(current - 1, -1, -1), range(current + 1, len(lines)))
        before, after = (list(takewhile(lambda index: _indent(lines[index]) == column, side)) for side in sides)
        labels = {index: lines[index][column:] for index in (*reversed(before), current, *after)}
        return cls._at(lines, labels, column, len(before), is_numbered=False)

    @classmethod
    def _at(
        cls, lines: Sequence[str], labels: dict[int, str], column: int, highlighted: int | None, is_numbered: bool
    ) -> Self | None:
        choices, end = [], min(labels)
        for head, label in labels.items():
            if any(lines[end:head]):
                return None
            # One client wraps a choice under its number. A footer stands there only if no blank line sets it off.
            least = max(column if is_numbered and "" in lines[head:] else column + 1, 1)
            rest = lines[head + 1 : min((other for other in labels if other > head), default=None)]
            further = rest[: next((index for index, line in enumerate(rest) if _indent(line) < least), None)]
            choices.append(Option(label, joined(further)))
            end = head + 1 + len(further)
        if len(below := list(filter(None, lines[end:]))) > _MOST_ROWS_BELOW:
            return None
        return cls(list(lines[: min(labels)]), choices, highlighted, joined(below), is_numbered)

    def find(self, words: str) -> int | None:
        """The one choice whose whole text fits a pattern. Its number varies from dialog to dialog."""
        found = [index for index, choice in enumerate(self.choices) if re.fullmatch(words, joined(choice))]
        return found[0] if len(found) == 1 else None

    def pick(self, index: int | None) -> Moves:
        if index is None:
            return ()
        return (Move(str(index + 1)),) if self.is_numbered else (*self.move_to(index), Move("enter"))

    def move_to(self, index: int) -> Moves:
        start = self.highlighted or 0
        key, step = ("down", 1) if index > start else ("up", -1)
        return tuple(Move(key, highlights(place)) for place in range(start + step, index + step, step))

    def with_field(self, dialog: Dialog, placeholder: str) -> Dialog:
        """For a menu in which one choice is a text field. While that is highlighted, a digit is only text."""
        empty = next((index for index, one in enumerate(self.choices) if re.fullmatch(placeholder, one.label)), None)
        if self.highlighted != (index := len(self.choices) - 1 if empty is None else empty):
            reach = () if empty is None else (Move(str(index + 1), has_empty_field), *SEND_WORDS)
            return dialog._replace(write=reach, highlighted=self.highlighted)
        field = joined(self.choices[index]) if empty is None else ""
        return dialog._replace(allow=(), options=(), write=() if field else SEND_WORDS, field=field)

    def as_question(self, rows: Sequence[str], placeholder: str) -> Dialog:
        """One page of a form, whose last choice takes the user's own words. A digit picks, and goes on."""
        if any(choice.label.startswith("[") and choice.label[2:3] == "]" for choice in self.choices):
            return Dialog(Subject.QUESTION, joined(rows))  # Several can be ticked.
        if self.choices[0].label == "Submit answers":
            return review(rows, (*self.move_to(0), Move("enter")))._replace(highlighted=self.highlighted)
        offered = takewhile(lambda choice: not re.fullmatch(placeholder, choice.label), self.choices[:-1])
        options = tuple((choice, self.pick(index)) for index, choice in enumerate(offered))
        return self.with_field(Dialog(Subject.QUESTION, joined(rows), deny=ESCAPE, options=options), placeholder)


def review(rows: Sequence[str], submit: Moves) -> Dialog:
    """The last page of a form that had several questions."""
    options = ((Option("Submit answers"), submit),)
    return Dialog(Subject.QUESTION, "Submit these answers?", trimmed(rows), deny=ESCAPE, options=options)


def prompt(text: str, placeholder: str = "") -> Dialog:
    """Nothing is added to a message that the user has begun."""
    field = "" if re.fullmatch(placeholder, text) else text
    return Dialog(Subject.PROMPT, write=() if field else SEND_WORDS, field=field)


def prompt_text(lines: Sequence[str], mark: str) -> str | None:
    """What stands after `mark` between the last two rules. A dialog takes the place of that box."""
    rules = [index for index, line in enumerate(lines) if _RULE.fullmatch(line)]
    if len(rules) < 2 or sum(map(bool, lines[rules[-1] + 1 :])) > _MOST_ROWS_BELOW:
        return None
    found = re.fullmatch(rf"{mark}(?!\s*\d\. .* \d\. )\s*(.*)", joined(unframed(lines[rules[-2] + 1 : rules[-1]])))
    return found[1].rstrip(" \u200b") if found else None


def highlights(index: int) -> Callable[[Dialog], bool]:
    return lambda dialog: dialog.highlighted == index


def has_empty_field(dialog: Dialog) -> bool:
    return dialog.field == ""


def lines_of(screen: Screen, has_scroll_bar: bool = False) -> list[str]:
    lines = [line.rstrip() for line in screen.text.rstrip().splitlines()]
    return [_SCROLL_BAR.sub("", line) for line in lines] if has_scroll_bar else lines


def last_box(lines: Sequence[str]) -> tuple[list[str], bool]:
    """The inside of the frame that ends the screen, if one does, and whether its top is out of sight."""
    lines = lines[:-1] if lines and lines[-1].startswith("╰") else lines
    inside = list(takewhile(lambda line: line.startswith("│"), reversed(lines)))[::-1]
    above = lines[: len(lines) - len(inside)]
    return unframed(inside), not (above and above[-1].startswith("╭"))


def unframed(lines: Sequence[str]) -> list[str]:
    return [re.sub(r"^ *│ ?(.*?) *│?$", r"\1", line) for line in lines]


def between(lines: Sequence[str], edge: str) -> tuple[list[str], list[str]]:
    """The lines between the first and last that match `edge`, and the others. The first edge may be out of sight."""
    edges = [index for index, line in enumerate(lines) if re.fullmatch(edge, line)]
    if not edges:
        return list(lines), []
    top = edges[0] if edges[1:] else -1
    return list(lines[top + 1 : edges[-1]]), [*lines[: max(top, 0)], *lines[edges[-1] + 1 :]]


def after_last(lines: Sequence[str], pattern: str) -> list[str] | None:
    """The lines below the last one that begins so."""
    found = [index for index, line in enumerate(lines) if re.match(pattern, line)]
    return list(lines[found[-1] + 1 :]) if found else None


def split_title(lines: Sequence[str], opening: str) -> tuple[list[str], str]:
    """The lines before the question that ends them, and that question. A narrow pane wraps it."""
    starts = [index for index, line in enumerate(lines) if re.match(opening, line.strip())]
    title = joined(lines[starts[-1] :]) if starts else ""
    return (list(lines[: starts[-1]]), title) if title.endswith("?") else (list(lines), "")


def without(lines: Sequence[str], notice: str) -> tuple[list[str], bool]:
    """The lines without a client's notice that some are hidden, and whether it was there."""
    kept = [line for line in lines if not re.fullmatch(notice, line.strip())]
    return kept, len(kept) < len(lines)


def trimmed(lines: Sequence[str]) -> tuple[str, ...]:
    """Without the blank lines at either end, or the indentation that all share."""
    indent = min((_indent(line) for line in lines if line), default=0)
    return tuple("\n".join(line[indent:] for line in lines).strip("\n").splitlines())


def joined(lines: Sequence[str]) -> str:
    return " ".join(" ".join(lines).split())


def squashed(text: str) -> str:
    """What is left of a text however a pane wraps it."""
    return "".join(text.split())


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
