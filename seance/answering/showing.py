"""What a card shows. The pane says which call waits, and the log gives that call whole."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from seance.agents.dialogs import Dialog, Subject, joined, squashed
from seance.answering.logged_turn import LoggedTurn
from seance.events import FILE_TOOLS, PROPOSE_PLAN, Step
from seance.reports.call_diff import diff_of_step
from seance.text import clean, cut
from seance.text.places import MASK
from seance.text.secret_files import names_secret_file

BODY_BYTES = 20_000
_NUMBERED_LINE = re.compile(r"^ *\d+(?: +([+-])| |$)")
_WRAP_MARGIN = 12  # A row that is this nearly as wide as the pane may go on in the next.


class Shown(NamedTuple):
    """Its text is clean."""

    body: str = ""
    is_cut: bool = False
    is_diff: bool = False
    call: str = ""  # its id, if the log has it

    @classmethod
    def of(cls, text: str, is_cut: bool = False, is_diff: bool = False, call: str = "") -> "Shown":
        whole = clean(text, 2 * BODY_BYTES, lines=True).strip("\n")
        body = cut(whole, BODY_BYTES)
        return cls(body, is_cut or body != whole or len(text) > 2 * BODY_BYTES, is_diff, call)


def shown(dialog: Dialog, turn: LoggedTurn, screen: str) -> Shown:
    drawn = _with_secrets_whole(dialog.rows, max(map(len, screen.splitlines()), default=0))
    match dialog.subject:
        case Subject.CALL:
            return _command(dialog, turn) or Shown.of(drawn, dialog.is_cut)
        case Subject.EDIT:
            return _edit(dialog, turn, drawn)
        case Subject.PLAN:
            for step in (call[0] for call in turn.open_calls if call[0].tool == PROPOSE_PLAN):
                if isinstance(step.arguments, dict) and isinstance(plan := step.arguments.get("plan"), str):
                    return Shown.of(plan, call=step.id)
            return Shown.of(drawn, dialog.is_cut) if drawn else Shown.of(turn.message, not turn.message)
        case Subject.PROMPT:
            return Shown.of(turn.message)
    return Shown.of("" if dialog.rows == (dialog.title,) else drawn)


def _command(dialog: Dialog, turn: LoggedTurn) -> Shown | None:
    """The one open command that the rows spell out, or can be a part of if they are cut.

    A dialog may draw other words among the rows. They stay, so that a longer command cannot pass for a shorter one.
    """
    rows, steps = dialog.rows, [step for call in turn.open_calls for step in call if step.command]
    if dialog.is_cut:
        found = [(step.command, step.id) for step in steps if _is_part(rows, step.command)]
    else:
        spans = [(span, step) for step in steps if (span := _rows_of(step.command, rows))]
        longest = max((len(span) for span, _ in spans), default=0)
        found = [
            ("\n".join([*rows[: span.start], step.command, *rows[span.stop :]]), step.id)
            for span, step in spans
            if len(span) == longest
        ]
    return Shown.of(found[0][0], call=found[0][1]) if len({text for text, _ in found}) == 1 else None


def _rows_of(command: str, rows: Sequence[str]) -> range | None:
    wanted, text = squashed(command), squashed("".join(rows))
    edges = list(accumulate((len(squashed(row)) for row in rows), initial=0))
    starts = (index for index, row in enumerate(rows) if row and text.startswith(wanted, edges[index]))
    spans = (range(start, edges.index(end)) for start in starts if (end := edges[start] + len(wanted)) in edges)
    return next((span for span in spans if _is_part(rows[span.start : span.stop], command)), None)


def _is_part(rows: Iterable[str], command: str) -> bool:
    """A space within a row counts, as in `rm -r / tmp`."""
    rest = joined([command])
    for part in filter(None, (joined([row]) for row in rows)):
        _, found, rest = rest.partition(part)
        if not found:
            return False
    return True


def _edit(dialog: Dialog, turn: LoggedTurn, drawn: str) -> Shown:
    """The pane's diff is made from the file itself, so it is believed before the log's while it is whole."""
    names = [word.rstrip("?") for word in f"{dialog.title} {dialog.note} {' '.join(dialog.rows[:1])}".split()]
    files = set(map(os.path.basename, names))
    calls = [call for call in turn.open_calls if any(_changed_file(step) in files for step in call)]
    call = calls[0][0].id if calls else ""
    if dialog.is_cut and len(calls) == 1:
        return Shown.of("\n".join(diff_of_step(step) or _in_words(step) for step in calls[0]), False, True, call)
    if any(map(names_secret_file, names)):
        return Shown(MASK, call=call)
    lines = (_NUMBERED_LINE.sub(lambda found: found[1] or " ", line) for line in drawn.splitlines())
    return Shown.of("\n".join(lines), dialog.is_cut, True, call)


def _changed_file(step: Step) -> str | None:
    return os.path.basename(step.path) if step.tool in FILE_TOOLS else None


def _in_words(step: Step) -> str:
    return " ".join(filter(None, (step.tool.replace("_", " "), step.path, step.destination, step.command)))


def _with_secrets_whole(rows: Sequence[str], width: int) -> str:
    """The second half of a secret that the pane has wrapped would not be known for one."""
    text = last = ""
    for row in rows:
        head = "".join(row.split()[:1])
        is_split = head and len(last) > width - _WRAP_MARGIN and head not in clean(text.rpartition("\n")[2] + head)
        text, last = text + (row.lstrip() if is_split else f"\n{row}"), row
    return text.removeprefix("\n")
