"""`forget`: taking sessions out of each store, and out of our other files."""

import os
import re
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from seance.checkouts.safe_git import content_in_use
from seance.indexer.pinned import find_session
from seance.indexer.retention import delete_unnamed_content
from seance.paths import state_folder
from seance.sessions.discovery import Discovery
from seance.sessions.ids import names_session, only_session, split_pin
from seance.store import Store, erasing, snapshots
from seance.store.erasing import Holdings, Name
from seance.store.salvage import set_aside_copies
from seance.store.schema import other_homes_path, store_path
from seance.store.snapshots import Kept

Choice = Callable[[sqlite3.Connection], Iterable[Name]]

_SCRUB_TIMEOUT = 10.0  # Old pages stay in the WAL for as long as another process is in the middle of a read.
_FILES_OF_LINES = ("monitor.log*", "visited", "observer/**/*")


def stores() -> Iterator[Store]:
    for path in filter(os.path.lexists, (store_path(), other_homes_path())):
        with Store(path) as store:
            yield store


def pinned(pin: str, discovery: Discovery) -> Choice:
    """The session that a pin names, even if the stores have only its alerts and its log has gone."""
    agent, wanted = split_pin(pin)
    ids: set[str] = set()
    for store in stores():
        with store.connection() as database:
            ids |= erasing.ids_of(database, agent)
    matches = [wanted] if wanted in ids else [known for known in ids if names_session(wanted, known)]
    with Store.existing() as store:
        name = agent, only_session(matches, agent, wanted) or find_session(pin, store, discovery).session_id
    return lambda _: [name]


def chosen(choice: Choice) -> list[Holdings]:
    """What the stores hold of the chosen sessions and of their sub-agents."""
    found: list[Holdings] = []
    for store in stores():
        with store.connection() as database:
            names = erasing.with_subagents(database, choice(database))
            found += (erasing.holdings(database, name) for name in sorted(names))
    return list({held[:2]: held for held in sorted(found, key=lambda held: len(held.logs))}.values())


def snapshots_in(project: str) -> list[Kept]:
    """Those that hold any of its files. A session that works above it or beside it can have some."""
    with Store.existing() as store, store.connection() as database:
        holds, kept = erasing.in_folder(project, database), snapshots.all_kept(store)
    return [one for one in kept if any(holds(f"{one.snapshot.root}/{path}") for path in one.snapshot.files)]


def forget(sessions: list[Holdings], project: str = "") -> bool:
    """Returns whether no trace is left in the stores' files. With no sessions, it finishes an earlier try."""
    names, is_clean = [(held.agent, held.session_id) for held in sessions], True
    for store in stores():
        if names:
            store.change(partial(erasing.forget, names=names))
        if not store.is_for_other_homes:
            is_clean &= _delete_snapshots(store, names, project)
        give_up = time.monotonic() + _SCRUB_TIMEOUT
        while not (is_scrubbed := store.scrub()) and time.monotonic() < give_up:
            time.sleep(0.5)
        is_clean &= is_scrubbed
    if words := {word for held in sessions for word in (held.session_id, *held.logs) if word}:
        _remove_mentions(re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, words))})(?!\w)"))
    return is_clean


def copies_left() -> list[str]:
    return [*set_aside_copies(store_path()), *set_aside_copies(other_homes_path())]


def _delete_snapshots(store: Store, names: list[Name], project: str) -> bool:
    """A snapshot that was under way is stored once the lock is had, and then all content that none names can go."""
    with content_in_use(is_shared=False) as is_alone:
        late = [kept for name in names for kept in snapshots.taken_since(store, name, 0.0)]
        snapshots.drop(store, [kept.id for kept in late + (snapshots_in(project) if project else [])], scrubs=True)
        if is_alone:
            delete_unnamed_content(store)
    return is_alone


def _remove_mentions(mention: re.Pattern[str]) -> None:
    """A file that is about such a session goes, and any other loses the lines that name it."""
    for path in (path for pattern in _FILES_OF_LINES for path in Path(state_folder()).glob(pattern) if path.is_file()):
        with suppress(FileNotFoundError):
            lines = path.read_bytes().splitlines(keepends=True)
            kept = [line for line in lines if not mention.search(line.decode(errors="replace"))]
            if mention.search(unquote(path.name)) or (lines and not kept and path.suffix == ".json"):
                path.unlink()
            elif kept != lines:
                path.write_bytes(b"".join(kept))  # In place, since its writer may hold it open.
