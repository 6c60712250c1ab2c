"""The store's file: its tables, its version, and opening it without harming one that we cannot use."""

import fcntl
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from json import JSONDecodeError
from urllib.parse import quote

from seance.errors import OutputError, TryAgainError, UserError, reason
from seance.linux.locks import other_holder
from seance.paths import make_state_folder, open_private, service_lock, state_folder
from seance.store.scrubbing import request_scrub, scrub_if_requested
from seance.store.words import split_words

_APPLICATION_ID = 0x53454D4F
# These are the seconds to wait for another process's write lock. A reader has a person or a status bar waiting.
WRITERS_TIMEOUT, READERS_TIMEOUT = 15.0, 1.0


def _mask_again(database: sqlite3.Connection) -> None:
    if database.execute("PRAGMA user_version").fetchone()[0]:  # A new store has nothing to hide.
        from seance.store.remasking import mask_stored_text  # It is slow to load, and needed once.

        mask_stored_text(database)
        request_scrub(database)


# Step N takes a store from version N to N + 1. A step that has been released is never edited.
MIGRATIONS: tuple[tuple[str | Callable[[sqlite3.Connection], None], ...], ...] = (
    (
        """CREATE TABLE logs (
            id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, revision INTEGER NOT NULL,
            stamp TEXT NOT NULL, fingerprint TEXT NOT NULL,
            agent TEXT NOT NULL, session_id TEXT NOT NULL, cwd TEXT NOT NULL, model TEXT NOT NULL,
            steps INTEGER NOT NULL, not_understood TEXT NOT NULL, state TEXT NOT NULL
        )""",
        "CREATE INDEX logs_by_session ON logs (session_id)",
        # One row for each copy of a call. `in_log` is 0 once the log no longer holds it.
        """CREATE TABLE alerts (
            id TEXT NOT NULL, rule TEXT NOT NULL, severity TEXT NOT NULL, title TEXT NOT NULL, detail TEXT NOT NULL,
            agent TEXT NOT NULL, session_id TEXT NOT NULL, cwd TEXT NOT NULL, path TEXT, command TEXT,
            outcome TEXT NOT NULL, timestamp TEXT, evidence TEXT NOT NULL, line INTEGER NOT NULL, time REAL NOT NULL,
            log_id INTEGER NOT NULL REFERENCES logs, in_log INTEGER NOT NULL, UNIQUE (id, log_id)
        )""",
        "CREATE INDEX alerts_by_log ON alerts (log_id)",
        "CREATE INDEX alerts_by_session ON alerts (session_id, severity, id)",
        # What listeners are told: that an alert was raised, and later that it did not run.
        "CREATE TABLE news (number INTEGER PRIMARY KEY, id TEXT NOT NULL, ran INTEGER NOT NULL, UNIQUE (id, ran))",
        "CREATE TABLE acknowledged (id TEXT PRIMARY KEY) WITHOUT ROWID",
        "CREATE TABLE marks (name TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID",
    ),
    (
        "ALTER TABLE alerts ADD COLUMN attention TEXT NOT NULL DEFAULT 'summary'",
        "ALTER TABLE alerts ADD COLUMN because TEXT NOT NULL DEFAULT 'It was stored before context was weighed.'",
        # The next scan judges these afresh, but for those whose log is gone.
        """UPDATE alerts SET attention = 'interrupt'
            WHERE severity = 'critical' OR rule IN ('unsupported_claim', 'stuck_in_loop')""",
        # An acknowledgement that was given while the call was pending ends if the call then runs.
        "ALTER TABLE acknowledged ADD COLUMN while_pending INTEGER NOT NULL DEFAULT 0",
    ),
    (
        # What the guard did about an alert. `call` is a fingerprint, and `allowed` is when the user allowed it.
        # `logged_id` is set only where the guard had to make up the alert's id. It is empty until the call is logged.
        """CREATE TABLE rulings (
            id TEXT PRIMARY KEY, call TEXT NOT NULL, action TEXT NOT NULL, allowed REAL, logged_id TEXT
        ) WITHOUT ROWID""",
        "CREATE INDEX rulings_by_logged_id ON rulings (logged_id)",
        # With these, a screen gets the latest alerts and the totals without reading every row.
        "CREATE INDEX alerts_by_time ON alerts (time, line)",
        "CREATE INDEX alerts_by_kind ON alerts (agent, severity, attention, id)",
        "CREATE INDEX logs_by_client ON logs (agent, session_id)",
    ),
    (
        "ALTER TABLE alerts ADD COLUMN reason TEXT NOT NULL DEFAULT 'uncoded'",
        "ALTER TABLE alerts ADD COLUMN was_abandoned INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE alerts ADD COLUMN step INTEGER",
        "ALTER TABLE alerts ADD COLUMN expanded TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE alerts ADD COLUMN is_exact INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE alerts ADD COLUMN target TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE alerts ADD COLUMN files TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE alerts ADD COLUMN is_from_checkout INTEGER NOT NULL DEFAULT 0",
        "CREATE INDEX reviews ON alerts (attention, time) WHERE attention = 'review'",
        # `files` is how many the alert listed when it was told, after the first.
        "CREATE TABLE told_reviews (id TEXT PRIMARY KEY, files INTEGER NOT NULL) WITHOUT ROWID",
        # What the snapshots showed of an alert from the log. It holds when the log is read again.
        "CREATE TABLE overruled (id TEXT PRIMARY KEY, reason TEXT NOT NULL, other_alert TEXT NOT NULL) WITHOUT ROWID",
        """CREATE TABLE sightings (
            id TEXT PRIMARY KEY, call INTEGER NOT NULL, reason TEXT NOT NULL, detail TEXT NOT NULL, files TEXT NOT NULL
        ) WITHOUT ROWID""",
        # A session's history is a cache while its logs last, and all that is left of it once they have gone.
        """CREATE TABLE sessions (
            id INTEGER PRIMARY KEY, agent TEXT NOT NULL, session_id TEXT NOT NULL, parent TEXT NOT NULL,
            cwd TEXT NOT NULL, title TEXT NOT NULL, branch TEXT NOT NULL, model TEXT NOT NULL,
            started REAL NOT NULL, last_active REAL NOT NULL,
            worktree TEXT NOT NULL DEFAULT '', repository TEXT NOT NULL DEFAULT '', UNIQUE (agent, session_id)
        )""",
        "CREATE INDEX sessions_by_time ON sessions (last_active)",
        "CREATE INDEX sessions_by_parent ON sessions (parent)",
        "CREATE INDEX sessions_by_folder ON sessions (cwd)",
        "CREATE INDEX sessions_by_repository ON sessions (repository)",
        "ALTER TABLE logs ADD COLUMN session INTEGER REFERENCES sessions",
        "ALTER TABLE logs ADD COLUMN is_helper INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE logs ADD COLUMN written REAL NOT NULL DEFAULT 0",
        # A session whose logs have gone will never be read again, so what is known of it is carried over.
        """INSERT INTO sessions (agent, session_id, parent, cwd, title, branch, model, started, last_active)
            SELECT agent, session_id, '', max(cwd), '', '', max(model), 0, 0 FROM logs GROUP BY agent, session_id""",
        """UPDATE logs SET session = (
            SELECT id FROM sessions WHERE agent = logs.agent AND session_id = logs.session_id
        )""",
        "CREATE INDEX logs_by_history ON logs (session)",
        "CREATE INDEX logs_by_time ON logs (written, session)",
        # A checksum of each turn that `recap --new` has shown, as the turn stood then.
        "CREATE TABLE recapped (turn INTEGER PRIMARY KEY)",
        # A step, a phase or an alert belongs to the turn whose lines hold its own. `rows.py` explains the columns.
        """CREATE TABLE turns (
            id INTEGER PRIMARY KEY, log INTEGER NOT NULL REFERENCES logs, first_line INTEGER NOT NULL,
            last_line INTEGER NOT NULL, started REAL NOT NULL, latest REAL NOT NULL, ending TEXT,
            checks TEXT NOT NULL, work TEXT NOT NULL, said_line INTEGER NOT NULL
        )""",
        "CREATE INDEX turns_by_line ON turns (log, first_line)",
        """CREATE TABLE steps (
            id INTEGER PRIMARY KEY, log INTEGER NOT NULL REFERENCES logs, line INTEGER NOT NULL, time REAL NOT NULL,
            kind TEXT NOT NULL, text TEXT NOT NULL, path TEXT NOT NULL, tool TEXT NOT NULL, number INTEGER,
            call INTEGER, outcome TEXT NOT NULL, approval TEXT NOT NULL, tests TEXT NOT NULL
        )""",
        "CREATE INDEX steps_by_line ON steps (log, line)",
        "CREATE INDEX changes_by_line ON steps (log, line) WHERE kind = 'change'",
        """CREATE TABLE phases (
            log INTEGER NOT NULL REFERENCES logs, line INTEGER NOT NULL, started REAL NOT NULL, phase TEXT NOT NULL
        )""",
        "CREATE INDEX phases_by_line ON phases (log, line)",
        # Each call's change of each file. `line` is the first of its turn.
        """CREATE TABLE edits (
            log INTEGER NOT NULL REFERENCES logs, line INTEGER NOT NULL, path TEXT NOT NULL, began REAL NOT NULL,
            ended REAL NOT NULL, sign TEXT NOT NULL
        )""",
        "CREATE INDEX edits_by_line ON edits (log, line)",
        "CREATE INDEX edits_by_time ON edits (began)",
        "CREATE INDEX overwrites ON edits (path, began) WHERE sign = 'replaced'",
        # `snapshots.py` explains these two. An id is never given twice, since a turn may name a pruned snapshot.
        """CREATE TABLE snapshots (
            id INTEGER PRIMARY KEY AUTOINCREMENT, agent TEXT NOT NULL, session_id TEXT NOT NULL, moment TEXT NOT NULL,
            due REAL NOT NULL, last_write REAL NOT NULL, began REAL NOT NULL, snapshot TEXT NOT NULL
        )""",
        "CREATE INDEX snapshots_by_session ON snapshots (agent, session_id, began)",
        """CREATE TABLE settled_turns (
            agent TEXT NOT NULL, session_id TEXT NOT NULL, started REAL NOT NULL, due REAL NOT NULL,
            before INTEGER, after INTEGER, facts TEXT NOT NULL, UNIQUE (agent, session_id, started)
        )""",
        "CREATE VIEW searchable AS SELECT id, split_words(text) AS text FROM steps WHERE kind != 'call'",
        """CREATE VIRTUAL TABLE search USING fts5 (
            text, content = searchable, content_rowid = id, columnsize = 0, tokenize = 'unicode61 remove_diacritics 2'
        )""",
        "CREATE INDEX interruptions ON alerts (attention, id, severity) WHERE attention = 'interrupt'",
        # `live.py` explains these three.
        """CREATE TABLE live_phases (
            agent TEXT NOT NULL, session_id TEXT NOT NULL, cwd TEXT NOT NULL, pid INTEGER NOT NULL, phase TEXT NOT NULL,
            started REAL NOT NULL, seen REAL NOT NULL, ended REAL, UNIQUE (pid, session_id, phase, started)
        )""",
        """CREATE TABLE stays (
            agent TEXT NOT NULL, session_id TEXT NOT NULL, cwd TEXT NOT NULL, pid INTEGER NOT NULL,
            launched REAL NOT NULL, joined REAL NOT NULL, seen REAL NOT NULL, UNIQUE (pid, session_id)
        )""",
        "CREATE INDEX stays_by_session ON stays (session_id)",
        """CREATE TABLE dead_agents (
            agent TEXT NOT NULL, session_id TEXT NOT NULL, cwd TEXT NOT NULL, pid INTEGER NOT NULL,
            seen REAL NOT NULL, row TEXT NOT NULL, UNIQUE (agent, session_id, pid)
        )""",
        # A session whose history is withheld has no row in `sessions`, so its logs name its parent too.
        "ALTER TABLE logs ADD COLUMN parent TEXT NOT NULL DEFAULT ''",
        "CREATE INDEX logs_by_parent ON logs (parent, agent)",
        "ALTER TABLE logs ADD COLUMN withheld TEXT NOT NULL DEFAULT ''",  # `limits.py` explains it.
        "ALTER TABLE logs ADD COLUMN gone_at REAL",  # when it was first missed, or 0 once its history has expired
        """CREATE TABLE forgotten (
            hash TEXT PRIMARY KEY, line INTEGER NOT NULL, time REAL NOT NULL, stamp TEXT NOT NULL
        ) WITHOUT ROWID""",
        # `answers.py` explains it.
        """CREATE TABLE answers (
            request TEXT PRIMARY KEY, agent TEXT NOT NULL, session_id TEXT NOT NULL, cwd TEXT NOT NULL,
            pid INTEGER NOT NULL, seen REAL NOT NULL, call TEXT NOT NULL, asked TEXT NOT NULL, verb TEXT NOT NULL,
            words TEXT NOT NULL, source TEXT NOT NULL, failure TEXT
        )""",
        "CREATE INDEX answers_by_process ON answers (pid)",
        "CREATE INDEX answers_by_session ON answers (session_id)",
        _mask_again,
    ),
)


class StoreError(UserError):
    def __init__(self, message: str, is_transient: bool = False) -> None:
        super().__init__(message)
        self.is_transient = is_transient  # trying again later may work

    @property
    def as_warning(self) -> str:
        """What the user is told when work goes on with a store in memory."""
        return f"{self} Carrying on without it."


class DamagedStoreError(StoreError):
    def __init__(self, path: str, symptom: str) -> None:
        super().__init__(f"The alert store {path} is corrupt ({symptom}). It was left as it is.")
        self.symptom = symptom


class ReplacedStoreError(StoreError, TryAgainError):
    """The store proved to be damaged while it was in use. A repaired one has replaced it."""


def store_path() -> str:
    return os.path.join(state_folder(), "alerts.db")


def other_homes_path() -> str:
    """The store for logs that are not the user's own. It keeps their alerts and read positions, and no history."""
    return os.path.join(state_folder(), "other-homes.db")


def inode_of(path: str) -> int | None:
    try:
        return os.stat(path).st_ino
    except OSError:
        return None


@contextmanager
def rename_lock(path: str, to_rename: bool = False) -> Iterator[None]:
    """A store is three files. Nobody may open one while they are renamed, or it could get another's WAL."""
    with ExitStack() as stack:
        with suppress(*(() if to_rename else (OSError,))):  # Opening the store will say what is wrong.
            stack.callback(os.close, folder := os.open(os.path.dirname(os.path.realpath(path)), os.O_RDONLY))
            fcntl.flock(folder, fcntl.LOCK_EX if to_rename else fcntl.LOCK_SH)
        yield


def store_is_absent() -> bool:
    """False if it may be there but out of reach, since opening it will then say why."""
    try:
        os.lstat(store_path())
    except OSError as error:
        return not isinstance(error, PermissionError)
    return False


@contextmanager
def explained(path: str) -> Iterator[None]:
    """Turn SQLite's and the disk's errors into a message with a remedy."""
    try:
        yield
    except (BrokenPipeError, OutputError):  # The caller's output failed, not our disk.
        raise
    except OSError as error:
        raise StoreError(f"Cannot use the alert store {path}: {reason(error)}.", is_transient=True) from error
    except JSONDecodeError as error:
        raise DamagedStoreError(path, "malformed JSON") from error
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise DamagedStoreError(path, str(error)) from error
        is_transient = not name.startswith("SQLITE_ERROR")
        raise StoreError(f"Cannot use the alert store {path}: {_cause(path, error)}.", is_transient) from error


def _cause(path: str, error: sqlite3.DatabaseError) -> str:
    """SQLite says "unable to open" or "disk I/O error" of several things that the user could put right."""
    if _is_about_writing(error):
        with suppress(OSError):
            if os.path.isdir(path):
                return "it is a folder"
            if not os.statvfs(path).f_bavail:
                return "its disk is full"
            if not os.access(path, os.R_OK):
                return "you may not read it"
            if not (os.access(path, os.W_OK) and os.access(os.path.dirname(path), os.W_OK)):
                return "it is read-only"
    return str(error)


def _is_about_writing(error: sqlite3.DatabaseError) -> bool:
    name: str = getattr(error, "sqlite_errorname", "")
    return name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_IOERR", "SQLITE_FULL"))


def verify(path: str) -> None:
    """Raises StoreError unless every page is sound and a writer could get in. It changes no row."""
    with explained(path), closing(connect(path, READERS_TIMEOUT)) as database:
        (verdict,) = database.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise DamagedStoreError(path, verdict.splitlines()[-1])
        database.execute("BEGIN IMMEDIATE")
        database.execute("INSERT INTO marks VALUES ('a trial write', 0)")
        database.rollback()


def connect(path: str, timeout: float = WRITERS_TIMEOUT) -> sqlite3.Connection:
    """A store that cannot be written is opened for reading, and then refuses each write."""
    if path == ":memory:":
        return _connect_for_writing(path, timeout)
    with rename_lock(path):
        return _connect_to_file(path, timeout)


def _open(address: str, timeout: float) -> sqlite3.Connection:
    is_uri = address == ":memory:" or address.startswith("file:")
    database = sqlite3.connect(address, timeout=timeout, isolation_level=None, check_same_thread=False, uri=is_uri)
    database.create_function("split_words", 1, split_words, deterministic=True)
    return database


def _connect_to_file(path: str, timeout: float) -> sqlite3.Connection:
    if not os.path.exists(path):
        make_state_folder()
        open(path, "ab", opener=open_private).close()
    try:
        if os.access(path, os.W_OK):
            return _connect_for_writing(path, timeout)
    except sqlite3.OperationalError as error:
        if not _is_about_writing(error):
            raise
    return _connect_for_reading(path, timeout)


def reading_address(path: str, is_immutable: bool = False) -> str:
    return f"file:{quote(os.fsencode(path))}?{'immutable=1' if is_immutable else 'mode=ro'}"


def _connect_for_reading(path: str, timeout: float) -> sqlite3.Connection:
    # With no WAL to miss, `immutable` is safe, and it is the only way to read without making files beside the store.
    has_wal = os.path.exists(f"{path}-wal") and os.path.getsize(f"{path}-wal") > 0
    with ExitStack() as stack:
        database = stack.enter_context(closing(_open(reading_address(path, is_immutable=not has_wal), timeout)))
        if _version(database, path) < len(MIGRATIONS):
            cause = "it is from an earlier release, and cannot be upgraded while it is read-only or its disk is full"
            raise StoreError(f"Cannot use the alert store {path}: {cause}.", is_transient=True)
        stack.pop_all()
    return database


def _connect_for_writing(path: str, timeout: float) -> sqlite3.Connection:
    database = _open(path, timeout)
    try:
        if (version := _version(database, path)) < len(MIGRATIONS):
            if version and path == store_path():
                _refuse_under_older_service()
            _migrate(database, path)
        database.execute("PRAGMA synchronous = NORMAL")  # a power cut may undo a commit, but only whole
        scrub_if_requested(database)
    except BaseException:
        database.close()
        raise
    return database


def older_service() -> int | None:
    """The pid of a running service that reads only an older format. A service's lock has its format as the version."""
    holder = other_holder(service_lock())
    return holder.pid if holder and holder.version < len(MIGRATIONS) else None


def _refuse_under_older_service() -> None:
    """That service would take the upgraded store for a corrupt one, and stop watching."""
    if (pid := older_service()) is not None:
        raise StoreError(
            f"The alert store cannot be upgraded while an earlier release's service (process {pid or '?'}) uses it."
            " To replace that, run `make install` or this version's `seance-monitor install`.",
            is_transient=True,
        )


def _version(database: sqlite3.Connection, path: str) -> int:
    version, application, tables = database.execute(
        "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    refuse_unless_ours(path, version, application if tables else _APPLICATION_ID)
    return int(version)


def refuse_unless_ours(path: str, version: int, application: int) -> None:
    if version > len(MIGRATIONS):
        raise StoreError(
            f"The alert store {path} is from a newer version of seance-monitor (format {version}; this one reads"
            f" up to {len(MIGRATIONS)}). It was left as it is. Upgrade, or move it away."
        )
    if application != _APPLICATION_ID:
        raise StoreError(f"{path} is some other program's database. It was left as it is. Move it away.")


def _migrate(database: sqlite3.Connection, path: str) -> None:
    for attempts_left in reversed(range(50)):
        try:
            database.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:  # this one statement does not wait for a lock by itself
            if error.sqlite_errorname != "SQLITE_BUSY" or not attempts_left:
                raise
            time.sleep(0.02)
    with transaction(database):
        for statements in MIGRATIONS[_version(database, path) :]:
            for statement in statements:
                if isinstance(statement, str):
                    database.execute(statement)
                else:
                    statement(database)
        database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        database.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    database.execute("BEGIN IMMEDIATE")
    with database:
        yield database
