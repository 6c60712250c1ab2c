"""The sessions that a search has found, for a terminal and as JSON."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from seance.reports.terminal import DIM, YELLOW, Paint, short_id, table
from seance.sessions.ids import SHORT_ID
from seance.store.rows import SessionRow
from seance.store.search import Hit
from seance.text.projects import project_names
from seance.text.times import format_duration, format_time

_LEAD = 20  # the characters that are kept before a passage's first match
_TITLE_WIDTH, _LEAST_ROOM = 28, 30


def public_fields(hit: Hit) -> dict[str, object]:
    session, passage = hit
    return {
        "agent": session.agent,
        "session_id": session.session_id,
        "pin": f"{session.agent}:{session.session_id}",
        "cwd": session.cwd,
        "title": session.title,
        "last_active": format_time(session.last_active) if session.last_active else None,
        "kind": passage and passage.kind,
        "snippet": "".join(passage.pieces if passage else ()),
    }


def from_first_match(hit: Hit) -> list[str]:
    """The passage's pieces, of which every second one matches. Its start is cut, so that a short line shows a match."""
    lead, *rest = hit.passage.pieces if hit.passage else ("",)
    return [lead if len(lead) <= _LEAD else f"…{lead[-_LEAD:].split(' ', 1)[-1]}", *rest]


def hit_lines(hits: Sequence[Hit], known_ids: Iterable[str], paint: Paint, width: int) -> Iterator[str]:
    """A pin is shortened only if it still names one session. The title is left out where room is short."""
    projects = project_names(hit.session.cwd for hit in hits)
    ends = Counter(end for known in known_ids for end in {known[:SHORT_ID], known[-SHORT_ID:]})

    def pin(session: SessionRow) -> str:
        short = short_id(session.session_id)
        return f"{session.agent}:{short if ends[short] == 1 and not session.parent else session.session_id}"

    facts = [[pin(session), _age(session.last_active), projects[session.cwd]] for session, _ in hits]
    titled = table([[*row, _fit(one.title, _TITLE_WIDTH), "|"] for row, (one, _) in zip(facts, hits, strict=True)])
    fits = any(one.title for one, _ in hits) and len(titled[0]) + 2 * _LEAST_ROOM <= width
    for start, hit in zip(titled if fits else table([[*row, "|"] for row in facts]), hits, strict=True):
        line, room = paint(start.removesuffix("|"), DIM), max(width - len(start), _LEAST_ROOM)
        for index, piece in enumerate(from_first_match(hit)):
            line += paint(_fit(piece, room), YELLOW if index % 2 else "") if room > 0 else ""
            room -= len(piece)
        yield line


def _age(moment: float) -> str:
    return f"{format_duration(time.time() - moment)} ago" if moment else ""


def _fit(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"
