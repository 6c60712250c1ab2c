"""The one loop that keeps the store current, for the service and for every screen that stays open.

A caller goes round `wait`, `renew` and `read`, and does its own work in between.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import Flag, auto
from typing import TYPE_CHECKING

from seance.agents.base import Log
from seance.agents.sources.document import Document
from seance.configuration import SETTLING_TIME, settings_in_force
from seance.indexer.background_scan import BackgroundScan
from seance.indexer.catch_up import Progress, catch_up, catch_up_jobs
from seance.indexer.follower import Follower
from seance.indexer.planning import due_jobs, plan_all
from seance.indexer.retention import keep_within_limits
from seance.linux.locks import folder_lock
from seance.paths import Home, abbreviate, config_file, state_folder
from seance.sessions.discovery import Discovery, Warn
from seance.settings import Settings
from seance.store.fallback import FallbackStore
from seance.store.jobs import Job
from seance.store.positions import not_understood
from seance.store.schema import StoreError, inode_of, store_path

if TYPE_CHECKING:
    from seance.indexer.replay import Replays

_SHORT_HISTORY = 8 * 1024 * 1024  # This much is read sooner than another process could start on it.
_COMMIT_TIME = 0.1  # inotify can report another process's write before its commit is visible.
_COMMITS_IN_HISTORY = 1.0  # While history is read, writes come in floods, and are reported only this often.
_OTHERS_READING = 0.25  # Another process gets this long to finish with the logs that it is reading.


class News(Flag):
    """What changed in one round of the loop."""

    NONE = 0
    SETTINGS = auto()  # They are different ones.
    STORE = auto()  # It is another one, since the file was removed, replaced or damaged.
    WRITE = auto()  # This process or another has written to the store.
    HISTORY = auto()  # It has been read to its end.


class Loop:
    """`store`, `settings` and `discovery` can be other objects after each `renew`."""

    def __init__(
        self,
        warn: Warn,
        open_store: Callable[[], FallbackStore],
        *,
        interval: float = 2.0,
        needs_store: bool = False,
        discover: Callable[[Settings], Discovery] | None = None,
        on_settings: Callable[[str], None] | None = None,
    ) -> None:
        """A damaged store raises StoreError if the caller `needs_store`. Otherwise one in memory takes its place.

        `on_settings` is called after each reading of config.toml, with its mistake or an empty string.
        """
        self._warn, self._open, self._interval, self._needs_store = warn, open_store, interval, needs_store
        self._discover = discover or (lambda settings: Discovery(Home.current(), settings.roots, warn))
        self._on_settings = on_settings or (lambda mistake: warn(mistake) if mistake else None)
        self.changed_paths: list[str] = []  # every watched file that changed during the last `wait`
        self.changed_logs: list[Log] = []
        self.listed_logs: list[Log] | None = None  # all that there are, while they have yet to be read as history
        self.history: BackgroundScan | None = None
        self._replays: Replays = {}
        self._known_gaps: set[tuple[str, str]] = set()
        self._reload_due: float | None = None
        self._write_due: float | None = None
        self._damaged_file: int | None = None  # its inode
        self._is_listed = self._was_written = False
        self.settings = self._load_settings()
        self.store = self._open_store()
        self._make_follower()

    def close(self) -> None:
        self._stop_history()
        self._follower.close()
        self.store.close()

    def wait(self, descriptors: Iterable[int], *timeouts: float | None) -> None:
        """Sleep until the loop or its caller has work. After a start or a renewal, list the logs instead."""
        if not self._is_listed:
            self._list_logs()
            return
        timeouts += tuple(due - time.monotonic() for due in (self._reload_due, self._write_due) if due is not None)
        descriptors = [*descriptors, *([self.history.descriptor] if self.history else [])]
        self.changed_logs = self._follower.wait(descriptors, *timeouts, self.store.retry_timeout())
        self.changed_paths = self._follower.changed_paths
        if any(not os.path.lexists(path) and self.discovery.client_of(path) for path in self.changed_paths):
            self.store.last_look = 0.0  # A log was deleted, so its `keep_days` start now.
        if config_file() in self.changed_paths:
            self._reload_due = time.monotonic() + SETTLING_TIME
        self._was_written = _is_due(self._write_due)
        if self._was_written:
            self._write_due = None
        if self._write_due is None and any(path.startswith(self.store.path) for path in self.changed_paths):
            self._write_due = time.monotonic() + (_COMMITS_IN_HISTORY if self.history else _COMMIT_TIME)
        with self._storing():
            if unstored := self.store.retry():
                self._run(unstored)

    def renew(self, rereads_settings: bool = False) -> News:
        """Take up changed settings or a replaced store. The history is then read again, as far as that needs."""
        news, before = News.STORE if self._has_lost_store() else News.NONE, self.settings
        if rereads_settings or _is_due(self._reload_due):
            self._reload_due, self.settings = None, self._load_settings()
            news |= News.SETTINGS if self.settings != before else News.NONE
        if news:
            self.list_again()
            self._replace_parts(news, (before.roots, before.poll) != (self.settings.roots, self.settings.poll))
        return news

    def list_again(self) -> None:
        """Have the next round go over every log."""
        self._stop_history()
        self._is_listed, self.listed_logs = False, None

    def read(self, progress: Progress | None = None) -> News:
        """Store what is new. A long history is left to another process, unless the caller shows its `progress`."""
        news = News.NONE
        with self._storing():
            keep_within_limits(self.store, self.settings)
        if self.history and self.history.has_ended():  # What it could not read is tried here, where warnings show.
            self._stop_history()
            news = self._read_history(list(self.discovery.logs()), progress)
        elif (logs := self.listed_logs) is not None:
            self.listed_logs = None
            news = News.NONE if not progress and self._read_in_background(logs) else self._read_history(logs, progress)
        if logs := self.changed_logs:
            self.changed_logs = []
            # A file's time moves in coarse ticks, so a write that inotify has just reported may not show in its stamp.
            self.read_logs(logs, trust_stamps=len(logs) > 100)
        return news | News.WRITE if self._was_written else news

    def read_logs(self, logs: Sequence[Log], trust_stamps: bool) -> None:
        # Of two processes that read a log at once, one must discard its work, and with it the session's context.
        with self._storing(), folder_lock(_reading_folder(), _OTHERS_READING):
            self._run(plan_all(logs, self._warn), trust_stamps)
            for key, counts in (gaps for log in logs for gaps in not_understood(self.store, log.key)):
                for what in (what for what in counts if (key, what) not in self._known_gaps):
                    self._known_gaps.add((key, what))
                    self._warn(f"Not understood in {abbreviate(key)}: {what}")

    def _run(self, jobs: list[Job], trust_stamps: bool = False) -> None:
        catch_up_jobs(self.store, jobs, self.settings, self._warn, None, trust_stamps, self._replays)

    def _list_logs(self) -> None:
        self.listed_logs, self.changed_paths, self._is_listed = self._follower.start(), [], True
        if self._settings_stamp != Document(config_file()).stamp():  # It was edited before it was watched.
            self._reload_due = time.monotonic() + SETTLING_TIME

    def _read_in_background(self, logs: list[Log]) -> bool:
        """Returns whether another process has begun on the history."""
        if self.store.is_shared and not self.store.problem:
            with self._storing(), suppress(OSError):
                jobs = due_jobs(self.store, plan_all(logs), self.settings)
                if sum(job.cost for job in jobs) > _SHORT_HISTORY:
                    self.history = BackgroundScan(jobs, self.settings)
        return self.history is not None

    def _read_history(self, logs: list[Log], progress: Progress | None) -> News:
        with self._storing():
            self._run(plan_all(log for log in logs if log.key in self._replays), trust_stamps=True)  # These are live.
            catch_up(self.store, logs, self.settings, self._warn, progress)
            self._known_gaps = {(key, what) for key, counts in not_understood(self.store) for what in counts}
            return News.HISTORY
        return News.NONE

    def _stop_history(self) -> None:
        if self.history:
            self.history.close()
            self.history = None

    def _load_settings(self) -> Settings:
        self._settings_stamp = Document(config_file()).stamp()
        settings, mistake = settings_in_force()
        self._on_settings(mistake)
        return settings

    def _make_follower(self) -> None:
        self.discovery = self._discover(self.settings)
        files = [config_file(), store_path(), f"{store_path()}-wal"]
        self._follower = Follower(self.discovery, files, self._warn, self._interval, self.settings.poll)

    def _replace_parts(self, news: News, has_moved: bool) -> None:
        if News.STORE in news:
            self.store.close()
            time.sleep(SETTLING_TIME)  # Whatever removes the folder may not have finished.
            is_damaged = self._damaged_file is not None and self._damaged_file == inode_of(store_path())
            self.store = FallbackStore.in_memory() if is_damaged else self._open_store()
        if has_moved:
            self._follower.close()
            self._make_follower()

    def _open_store(self) -> FallbackStore:
        self._damaged_file = None
        try:
            return self._open()
        except StoreError as error:
            self._do_without_store(error)
            return FallbackStore.in_memory()

    def _has_lost_store(self) -> bool:
        if self._damaged_file is None:
            return self.store.is_replaced
        return self.store.is_shared or self._damaged_file != inode_of(store_path())

    @contextmanager
    def _storing(self) -> Iterator[None]:
        """After a failure the next round comes at once, and renews the store."""
        try:
            yield
        except StoreError as error:
            if not self.store.is_replaced:
                self._do_without_store(error)
            self.list_again()

    def _do_without_store(self, error: StoreError) -> None:
        if self._needs_store or self._damaged_file is not None:
            raise error
        self._warn(error.as_warning)
        self._damaged_file = inode_of(store_path())


def _reading_folder() -> str:
    """An empty folder to lock. Locking the state folder itself would block everyone who opens the store."""
    folder = os.path.join(state_folder(), "reading")
    with suppress(OSError):
        os.mkdir(folder, 0o700)
    return folder


def _is_due(moment: float | None) -> bool:
    return moment is not None and moment <= time.monotonic()
