"""The recap for a person at a terminal."""

import os
import time
from collections.abc import Iterator, Sequence
from itertools import takewhile

from seance.reports.recap.needs import Ranked
from seance.reports.terminal import DIM, RED, Paint, short_id
from seance.text import count
from seance.text.times import format_duration
from seance.turns.files import ChangedFile
from seance.turns.headline import headline
from seance.turns.receipt_lines import receipt_lines

_NEEDS_SHOWN = 3
_MARGIN = 2  # lines, for the heading and the shell's prompt


def overview(ranked: Sequence[Ranked], paint: Paint, width: int, height: int | None) -> Iterator[str]:
    """A few lines for each session. To fit `height`, entries shrink, and then those that need nothing are left out."""
    entries = [(bool(one.needs), list(_entry(one, paint, width))) for one in ranked]
    waiting = sum(needs_user for needs_user, _ in entries)
    yield f"{count(len(ranked), 'session')}; {waiting or 'none'} {'need' if waiting > 1 else 'needs'} you."
    for most_if_needy, most_otherwise in ((None, None), (None, 1), (2, 1)):
        lines = [line for needy, entry in entries for line in entry[: most_if_needy if needy else most_otherwise]]
        if height is None or len(lines) <= height - _MARGIN:
            yield from lines
            return
    assert height is not None
    shown = max(height - _MARGIN - 1, 2 * waiting)
    yield from lines[:shown]
    if len(lines) > shown:
        yield f"Left out: {count(len(lines) - shown, 'session')} with no need of you. Pipe this to a pager to see all."


def in_full(ranked: Sequence[Ranked], paint: Paint, width: int) -> Iterator[str]:
    """Every turn's receipt."""
    for one in ranked:
        yield from _entry(one, paint, width)
        for turn, receipt in zip(one.recap.turns, one.receipts, strict=True):
            yield ""
            yield paint(f"  #{turn.number}", DIM)
            yield from (f"  {line}" for line in receipt_lines(receipt, in_full=True))
            yield from (f"  {answer.account}" for answer in turn.answers)
        yield ""


def _entry(one: Ranked, paint: Paint, width: int) -> Iterator[str]:
    session, last = one.recap.session, one.receipts[-1]
    age = format_duration(time.time() - one.active)
    ending = "open" if one.is_at_work else last.ending or ("unfinished" if one.is_closed else "open")
    outcome = f"{ending}, {age} ago"
    name = f"{'!' if one.needs else ' '} {os.path.basename(session.cwd) or session.agent}"
    yield paint(_fit(f"{name}: {headline(one.total) or 'no changes'} ({outcome})", width), RED if one.needs else "")
    yield from (_fit(f"    {need.text}", width) for need in one.needs[:_NEEDS_SHOWN])
    if len(one.needs) > _NEEDS_SHOWN:
        yield f"    and {len(one.needs) - _NEEDS_SHOWN} more"
    if overwritten := _overwritten(one):
        more = f" and {count(len(overwritten) - 1, 'more file')}" if overwritten[1:] else ""
        agent, _, session_id = overwritten[0].overwritten_by.partition(":")
        yield _fit(f"    {agent}:{short_id(session_id)} has since overwritten {overwritten[0].path}{more}", width)
    facts = [f"{session.agent}:{short_id(session.session_id)}", count(len(one.receipts), "turn")]
    alerts = sum(len(receipt.alerts) for receipt in one.receipts)
    facts += [count(alerts, "alert")] if alerts else []
    yield paint(_fit(f"    {', '.join(facts)}: {session.title or last.prompt}".removesuffix(": "), width), DIM)


def _overwritten(one: Ranked) -> list[ChangedFile]:
    """What the session went on to commit is safe."""
    uncommitted = takewhile(lambda receipt: not receipt.commits, reversed(one.receipts))
    return [file for receipt in uncommitted for file in receipt.files if file.overwritten_by]


def _fit(text: str, width: int) -> str:
    line = text.replace("\n", " ").replace("\t", " ")
    return line if len(line) <= width else f"{line[: width - 1]}…"
