"""Finding sessions by what was said, run and changed in them."""

import json
import math
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from seance.store import Store
from seance.store.browsing import Page, Span
from seance.store.rows import LOG_SHIFT, WEIGHT_MASK, WEIGHTS, SessionRow, StepKind
from seance.store.sessions import SESSION_COLUMNS, topmost
from seance.store.words import BOUNDARY, split_words
from seance.text import clean_name

_MOST_WORDS, _LONGEST_WORD = 32, 500
_MARK = "\x01"  # This stands on each side of a matching word. Stored text has no control characters.
_TITLE = WEIGHTS[StepKind.TITLE]


class SessionQuery(NamedTuple):
    """An empty field admits every session."""

    text: str = ""
    file: str = ""  # one that the session changed
    agent: str = ""
    since: float = 0.0
    covers: Callable[[str], bool] = lambda cwd: True
    is_filter: bool = False  # The last word may be unfinished, and the text may be part of a folder, model or id.


class Passage(NamedTuple):
    pieces: tuple[str, ...]  # Every second one matches.
    kind: str
    log: int
    line: int


class Hit(NamedTuple):
    session: SessionRow
    passage: Passage | None


class _Rank(NamedTuple):
    """The greater comes first."""

    closeness: int = 0  # The words stand in a row (3), in one step (2), or apart (1).
    weight: int = 0  # of the weightiest step that has them
    mentions: int = 0  # Only their order of magnitude counts, so that among equals the latest session wins.


class _Match(NamedTuple):
    rank: _Rank = _Rank()
    step: int = 0  # the one to show
    expression: str = ""  # what found it


def search(store: Store, wanted: SessionQuery, span: Span) -> Page[Hit]:
    """The best come first, and then the latest. What a sub-agent did counts as its parent's."""
    with store.read_transaction():
        owners = {log: session for log, session in _owners(store).items() if _admits(wanted, session)}
        matches = dict.fromkeys(owners.values(), _Match())
        if wanted.file:
            matches = _by_file(store, owners, clean_name(wanted.file))
        if text := wanted.text.strip().lower():
            named = [session for session in matches if wanted.is_filter and text in _names(session)]
            matches = dict.fromkeys(named, _Match()) | _by_words(store, owners, set(matches), wanted)
        ranked = sorted(matches, key=lambda one: (matches[one].rank, one.last_active, one.session_id), reverse=True)
        shown = {session: matches[session] for session in ranked[span.offset :][: span.limit]}
        passages = dict(_passages(store, list(shown.values())))
    return Page([Hit(session, passages.get(match.step)) for session, match in shown.items()], len(ranked))


def heading_of(store: Store, session: SessionRow) -> str:
    """Its title. Most sessions have none, and go by the start of their first prompt."""
    query = f"""
        SELECT substr(text, 1, 120) FROM logs CROSS JOIN steps ON steps.log = logs.id
        WHERE agent = ? AND session_id = ? AND NOT is_helper AND kind = '{StepKind.PROMPT}'
        ORDER BY logs.id, line LIMIT 1"""
    prompts = store.rows(query, session.agent, session.session_id)
    return session.title or " ".join(word for (text,) in prompts for word in text.split())


def _admits(wanted: SessionQuery, session: SessionRow) -> bool:
    return wanted.agent in ("", session.agent) and session.last_active >= wanted.since and wanted.covers(session.cwd)


def _names(session: SessionRow) -> str:
    return f"{session.agent}:{session.session_id} {session.cwd} {session.model}".lower()


def _owners(store: Store) -> dict[int, SessionRow]:
    """The session that each log works for. A sub-agent whose parent is unknown stands for itself."""
    rows = store.rows(f"SELECT logs.id, {SESSION_COLUMNS} FROM sessions s JOIN logs ON logs.session = s.id")
    owners = {row[0]: SessionRow._make(row[1:]) for row in rows}
    by_name = {(session.agent, session.session_id): session for session in owners.values()}
    return {log: topmost(own, lambda one: by_name.get((one.agent, one.parent))) for log, own in owners.items()}


def _by_words(
    store: Store, owners: dict[int, SessionRow], sessions: set[SessionRow], wanted: SessionQuery
) -> dict[SessionRow, _Match]:
    words = list(islice(filter(_can_be_found, wanted.text.replace("\0", " ").split()), _MOST_WORDS))
    if not words:
        return {}
    terms, in_a_row = [_with_plural(word) for word in words], _quoted(*words)
    if wanted.is_filter and len(words[-1]) > 1:
        terms[-1], in_a_row = f"{_quoted(words[-1])} *", f"{in_a_row} *"
    together = " AND ".join(dict.fromkeys(terms))
    matches = _matches(store, owners, together, closeness=2)
    if len(set(terms)) > 1:
        matches |= _matches(store, owners, in_a_row, closeness=3) if matches else {}
        apart = sessions - matches.keys()
        # A long word is mostly a rare one. It rules out the most sessions, and tells the most in a passage.
        longest, *others = sorted(dict.fromkeys(terms), key=len, reverse=True)
        found = _matches(store, owners, longest, closeness=1) if apart else {}
        apart &= found.keys()
        for term in others:
            query = f"SELECT DISTINCT rowid >> {LOG_SHIFT} FROM search WHERE search MATCH ?"
            apart = apart and apart & {owners.get(log) for (log,) in store.rows(query, term)}
        matches |= {session: found[session] for session in apart}
    return {session: match for session, match in matches.items() if session in sessions}


def _can_be_found(word: str) -> bool:
    """The index holds no punctuation."""
    return any(map(str.isalnum, word))


def _quoted(*words: str) -> str:
    """A phrase, in which nothing is syntax. Punctuation splits a word as it did in the index, as in `calc.py`."""
    text = " ".join(word[:_LONGEST_WORD] for word in words).encode(errors="replace").decode()
    return '"' + split_words(text).replace('"', " ") + '"'


def _with_plural(word: str) -> str:
    return f"({_quoted(word)} OR {_quoted(f'{word}s')})" if word.isalpha() and len(word) > 2 else _quoted(word)


def _matches(store: Store, owners: dict[int, SessionRow], expression: str, closeness: int) -> dict[SessionRow, _Match]:
    """A title is shown anyway and belongs to no turn, so any other step makes a better passage."""
    log_and_weight = -1 << LOG_SHIFT | WEIGHT_MASK
    query = f"SELECT min(rowid), count(*) FROM search WHERE search MATCH ? GROUP BY rowid & {log_and_weight}"
    firsts, mentions = defaultdict[SessionRow, dict[int, int]](dict), Counter[SessionRow]()
    for step, steps in store.rows(query, expression):
        if session := owners.get(step >> LOG_SHIFT):
            firsts[session].setdefault(step & WEIGHT_MASK, step)
            mentions[session] += steps
    return {
        session: _Match(
            _Rank(closeness, max(by_weight), int(math.log(mentions[session], 4))),
            by_weight[max(by_weight.keys() - {_TITLE}, default=_TITLE)],
            expression,
        )
        for session, by_weight in firsts.items()
    }


def _passages(store: Store, matches: Sequence[_Match]) -> Iterator[tuple[int, Passage]]:
    """The plus has SQLite run an expression once. It would otherwise run it again for each step."""
    query = """
        SELECT id, snippet(search, 0, ?3, ?3, '…', 32), kind, log, line
        FROM search CROSS JOIN steps ON id = search.rowid
        WHERE search MATCH ?1 AND +search.rowid IN (SELECT value FROM json_each(?2))"""
    for expression in {match.expression for match in matches if match.step}:
        steps = json.dumps([match.step for match in matches if match.expression == expression])
        for step, text, *place in store.rows(query, expression, steps, _MARK):
            yield step, Passage(tuple(" ".join(text.replace(BOUNDARY, "").split()).split(_MARK)), *place)


def _by_file(store: Store, owners: dict[int, SessionRow], given: str) -> dict[SessionRow, _Match]:
    """The file that the path leads to from here comes before its namesakes. Each passage is the latest change."""
    here = os.path.abspath(os.path.expanduser(given))
    places = {here, os.path.realpath(here)}
    ending = "" if given.startswith(("/", "~/", "./", "../")) else f"/{os.path.normpath(given)}"
    expression = " OR ".join(_quoted(os.path.basename(place)) for place in places)
    query = f"""
        SELECT id, path FROM search CROSS JOIN steps ON id = search.rowid
        WHERE search MATCH ? AND search.rowid & {WEIGHT_MASK} = {WEIGHTS[StepKind.CHANGE]}"""
    namesakes, exact = dict[SessionRow, _Match](), dict[SessionRow, _Match]()
    for step, path in store.rows(query, expression):
        if (session := owners.get(step >> LOG_SHIFT)) and path in places:
            exact[session] = _Match(_Rank(closeness=1), step, expression)
        elif session and ending and f"/{path}".endswith(ending):
            namesakes[session] = _Match(_Rank(), step, expression)
    return namesakes | exact
