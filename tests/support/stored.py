"""Filling the shared store in this process, and searching what lies in the state folder."""

import sqlite3
from contextlib import closing, suppress

from seance.indexer.catch_up import catch_up
from seance.paths import Home
from seance.sessions.discovery import Discovery
from seance.settings import HistorySettings, Settings
from seance.store import Store


def index(rules=(), **history):
    """Do what any command does first."""
    settings = Settings(rules=rules, history=HistorySettings(**history))
    with Store.open() as store:
        catch_up(store, Discovery(Home.current(), {}).logs(), settings, lambda _: None)


def column(query, *values):
    with Store.open() as store:
        return [row[0] for row in store.rows(query, *values)]


def traces(box, *words):
    """The words that are anywhere in the state folder. The search index shortens its words, so it is asked too."""
    with closing(sqlite3.connect(f"file:{box.state}/alerts.db?mode=ro", uri=True)) as database:
        database.execute("CREATE VIRTUAL TABLE temp.words USING fts5vocab (main, search, row)")
        indexed = " ".join(term for (term,) in database.execute("SELECT term FROM words"))
    stored = b" ".join([indexed.encode(), *_names_and_contents(box.state)]).lower()
    return [word for word in words if str(word).lower().encode() in stored]


def _names_and_contents(folder):
    """A file that is renamed meanwhile would be missed under both names, so the folder is then read again."""
    while True:
        with suppress(FileNotFoundError):
            return [
                bytes(path) + path.read_bytes() for path in folder.rglob("*") if not (path.is_dir() or path.is_socket())
            ]
