"""Keeping the feed true. It follows the agents through the same query layer as `top`, so it needs no service."""

import os
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from seance.agents.base import Log
from seance.agents.sources import Stamp
from seance.agents.sources.document import Document
from seance.bounded import remember
from seance.configuration import SETTLING_TIME, settings_in_force
from seance.errors import PathProblem, UserError, reason
from seance.indexer.background_scan import BackgroundScan
from seance.indexer.catch_up import unread_jobs
from seance.indexer.settings_changes import settings_layout
from seance.linux.waiting import wait
from seance.paths import Home, config_file
from seance.service.queries import Following
from seance.sessions.discovery import Discovery
from seance.settings import Settings
from seance.store.browsing import BrowsableStore
from seance.store.schema import StoreError
from seance.tail.layout import Layout
from seance.text import clean
from seance.web.feed import Feed

_REFRESH = 4.0  # An agent that has started but written no file is sought this often.
_PAUSE = 2.0  # A watch that has failed is begun again after this long.
_STORE_RETRY = 15.0  # After a write to the store has failed, a new watch reads what was missed.
_COMMIT_TIME = 0.05  # Another process's write to the store can be heard of before it can be read.
_HISTORY_REFRESH = 1.0  # While history is read, alerts come in floods, and tabs hear of them only this often.
_QUICK_READS = 20  # Up to this many logs, of `_QUICK_BYTES` in all, are read sooner than another process could start.
_QUICK_BYTES = 1024 * 1024
_PROBLEMS_SHOWN = 5


class _Problems:
    """The page's banner. Any thread may add to it."""

    def __init__(self, feed: Feed) -> None:
        self._feed, self._lock = feed, threading.Lock()
        self._shown: dict[str, tuple[str, int | None]] = {}  # each with the path at fault, and when that last changed

    def __call__(self, message: str) -> None:
        path = message.path if isinstance(message, PathProblem) else ""
        with self._lock:
            remember(self._shown, clean(message, 400), (path, _changed_at(path)), _PROBLEMS_SHOWN)
            self._feed.publish(problems=tuple(self._shown))

    def clear(self) -> None:
        with self._lock:
            self._shown = {}
            self._feed.publish(problems=())

    def withdraw_changed(self) -> list[str]:
        """Returns the paths that may have been mended. Reading one again brings its problem back if it was not."""
        with self._lock:
            changed = [message for message, (path, then) in self._shown.items() if _changed_at(path) != then]
            paths = [self._shown.pop(message)[0] for message in changed]
            self._feed.publish(problems=tuple(self._shown))
        return paths


class Lookout:
    """A thread that begins a new watch whenever the settings or the store change, and after any failure."""

    def __init__(self, settings: Settings, feed: Feed) -> None:
        self.settings, self._feed = settings, feed
        self.warn = _Problems(feed)
        self._stop = os.eventfd(0, os.EFD_CLOEXEC)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        os.eventfd_write(self._stop, 1)
        self._thread.join(_PAUSE)

    def discovery(self) -> Discovery:
        return Discovery(Home.current(), self.settings.roots, self.warn)

    def _run(self) -> None:
        while not wait([self._stop], 0):
            try:
                with BrowsableStore.open() as store, ExitStack() as stack:
                    self.warn.clear()
                    settings_stamp = _settings_stamp()
                    self._reload_settings()
                    watch = _Watch(stack, store, self.discovery(), self.settings, self.warn, self._feed)
                    watch.run(self._stop, settings_stamp)
            except Exception as error:  # noqa: BLE001 - the page must say so, and must not go on showing old rows
                self._feed.publish(agents=None, problems=(clean(f"Cannot follow the agents: {reason(error)}", 400),))
                if not isinstance(error, UserError | OSError):
                    traceback.print_exc()
                wait([self._stop], _PAUSE)

    def _reload_settings(self) -> None:
        self.settings, mistake = settings_in_force()
        if mistake:
            self.warn(mistake)


class _Watch:
    """The work under one set of settings, on one store."""

    def __init__(
        self,
        stack: ExitStack,
        store: BrowsableStore,
        discovery: Discovery,
        settings: Settings,
        warn: _Problems,
        feed: Feed,
    ) -> None:
        self._stack, self._store, self._settings, self._feed = stack, store, settings, feed
        self._following = stack.enter_context(closing(Following(store, discovery, settings, warn, _REFRESH)))
        self._follower, self._board, self._warn = self._following.follower, self._following.board, warn
        self._discovery = discovery
        self._history: BackgroundScan | None = None
        self._unread: list[Log] = []
        self._mark: tuple[int, ...] = ()
        self._check_due: float | None = None
        self._restart_due: float | None = None

    def run(self, stop: int, settings_stamp: Stamp) -> None:
        """Return when `stop` is readable, the settings were edited, or the store has gone or refused a write."""
        self._begin()
        if _settings_stamp() != settings_stamp:  # They were edited after they were read, but before they were watched.
            return
        while not (wait([stop], 0) or self._store.is_replaced or _is_due(self._restart_due)):
            descriptors = [stop, self._history.descriptor] if self._history else [stop]
            logs = self._following.wait(descriptors, self._check_due, self._restart_due)
            paths = self._follower.changed_paths
            if config_file() in paths:
                self._restart_due = time.monotonic() + SETTLING_TIME
            self._show_agents(paths)
            mended = self._warn.withdraw_changed()
            if any(map(os.path.isdir, mended)):  # A new watch finds what is in the folder.
                return
            self._read(list(dict.fromkeys([*logs, *self._discovery.logs_at(filter(os.path.exists, mended))])))
            self._show_alerts(any(path.startswith(self._store.path) for path in paths))

    def _begin(self) -> None:
        folder, name = os.path.split(self._store.path)
        self._follower.include(Layout(folder, [name, f"{name}-wal"]))
        self._follower.include(settings_layout())
        self._show_agents([])  # Who needs the user is known long before every log has been listed.
        logs = self._follower.start()
        self._board.table.survey_soon()  # Until now, nothing was listening for what the agents wrote.
        self._show_agents([path for agent in self._board.table.agents for path in agent.sessions])
        self._feed.publish(logs_changed=True)
        jobs = unread_jobs(self._store, logs, self._settings)
        self._unread = [job.log for job in jobs]
        if len(jobs) > _QUICK_READS or sum(job.unread_bytes for job in jobs) > _QUICK_BYTES:
            self._history = self._stack.enter_context(closing(BackgroundScan(jobs, self._settings)))
            self._feed.publish(is_reading_history=True)
        else:
            self._finish_history()

    def _finish_history(self) -> None:
        """Whatever the other process could not read is tried again here, where the reason can be shown."""
        self._history = None
        with self._storing():
            self._follower.read_history(logs=self._unread)
        self._mark = self._store.alerts_mark()
        self._feed.publish(is_reading_history=False, alerts_changed=True)

    def _show_agents(self, paths: list[str]) -> None:
        self._following.advance(paths)
        self._feed.publish(agents=self._board.uncounted_rows())

    def _read(self, logs: list[Log]) -> None:
        with self._storing():
            self._follower.read(logs)
        self._feed.publish(logs_changed=bool(logs))

    @contextmanager
    def _storing(self) -> Iterator[None]:
        """A store that takes no writes costs the new alerts, but the agents can still be shown."""
        try:
            yield
        except StoreError as error:
            self._warn(f"{error} New alerts may be missing.")
            self._restart_due = self._restart_due or time.monotonic() + _STORE_RETRY

    def _show_alerts(self, was_store_written: bool) -> None:
        if self._history and self._history.has_ended:
            self._finish_history()
        if _is_due(self._check_due) or (was_store_written and not self._history):
            mark, self._mark, self._check_due = self._mark, self._store.alerts_mark(), None
            self._feed.publish(alerts_changed=mark != self._mark)
        if was_store_written and self._check_due is None:
            self._check_due = time.monotonic() + (_HISTORY_REFRESH if self._history else _COMMIT_TIME)


def _settings_stamp() -> Stamp:
    return Document(config_file()).stamp()


def _changed_at(path: str) -> int | None:
    """This also moves with a file's mode and owner."""
    try:
        return os.stat(path).st_ctime_ns
    except OSError:
        return None


def _is_due(moment: float | None) -> bool:
    return moment is not None and moment <= time.monotonic()
