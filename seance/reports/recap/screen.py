"""The recap for a person at a terminal."""

import os
import time
from collections.abc import Iterator, Sequence

from seance.reports.recap import SessionRecap
from seance.reports.recap.needs import Ranked, latest_tests
from seance.reports.terminal import DIM, RED, Paint, short_id
from seance.text import count
from seance.text.times import format_duration
from seance.turns.receipt import ChangedFile, Receipt, headline, receipt_lines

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
        for receipt in one.session.turns:
            yield ""
            yield from (f"  {line}" for line in receipt_lines(receipt))
        yield ""


def _entry(one: Ranked, paint: Paint, width: int) -> Iterator[str]:
    session, last = one.session, one.session.turns[-1]
    age = format_duration(time.time() - session.active)
    outcome = ", ".join(filter(None, [last.ending or "open", f"{age} ago"]))
    name = f"{'!' if one.needs else ' '} {os.path.basename(session.cwd) or session.agent}"
    yield paint(
        _fit(f"{name}: {headline(_total(session)) or 'no changes'} ({outcome})", width), RED if one.needs else ""
    )
    yield from (_fit(f"    {need.text}", width) for need in one.needs[:_NEEDS_SHOWN])
    if len(one.needs) > _NEEDS_SHOWN:
        yield f"    and {len(one.needs) - _NEEDS_SHOWN} more"
    facts = [f"{session.agent}:{short_id(session.session_id)}", count(len(session.turns), "turn")]
    facts += [count(len(session.alerts), "alert")] if session.alerts else []
    yield paint(_fit(f"    {', '.join(facts)}: {session.title or last.prompt}".removesuffix(": "), width), DIM)


def _total(session: SessionRecap) -> Receipt:
    files: dict[str, ChangedFile] = {}
    for file in (file for turn in session.turns for file in turn.files):
        earlier = files.get(file.path) or ChangedFile(file.path, 0, 0)
        files[file.path] = ChangedFile(file.path, earlier.added + file.added, earlier.removed + file.removed)
    commits = tuple(commit for turn in session.turns for commit in turn.commits)
    return Receipt(files=tuple(files.values()), commits=commits, tests=latest_tests(session))


def _fit(text: str, width: int) -> str:
    line = text.replace("\n", " ").replace("\t", " ")
    return line if len(line) <= width else f"{line[: width - 1]}…"
