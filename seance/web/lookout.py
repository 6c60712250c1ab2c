"""Keeping the feed true. It goes round the same loop as the service, so it needs none."""

import os
import threading
import traceback
from contextlib import closing

from seance.bounded import remember
from seance.errors import PathProblem, UserError, reason
from seance.indexer.live_loop import LiveLoop
from seance.indexer.loop import News
from seance.linux.waiting import wait
from seance.paths import Home
from seance.sessions.discovery import Discovery
from seance.settings import Settings
from seance.store.browsing import alerts_mark
from seance.store.fallback import FallbackStore
from seance.text import clean
from seance.web.feed import Feed

_REFRESH = 4.0  # An agent that has started but written no file is sought this often.
_PAUSE = 2.0  # A loop that has failed is begun again after this long.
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

    def withdraw_changed(self) -> bool:
        """Returns whether a path may have been mended. Reading it again brings its problem back if it was not."""
        with self._lock:
            changed = [message for message, (path, then) in self._shown.items() if _changed_at(path) != then]
            self._shown = {message: path for message, path in self._shown.items() if message not in changed}
            self._feed.publish(problems=tuple(self._shown))
        return bool(changed)


class Lookout:
    """A thread that goes round the loop, and begins a new one after any failure."""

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
                with closing(
                    LiveLoop(self.warn, FallbackStore, refresh=_REFRESH, on_settings=self._begin_anew)
                ) as loop:
                    self._follow(loop)
            except Exception as error:  # noqa: BLE001 - the page must say so, and must not go on showing old rows
                self._feed.publish(agents=None, problems=(clean(f"Cannot follow the agents: {reason(error)}", 400),))
                if not isinstance(error, UserError | OSError):
                    traceback.print_exc()
                wait([self._stop], _PAUSE)

    def _begin_anew(self, mistake: str) -> None:
        self.warn.clear()
        if mistake:
            self.warn(mistake)

    def _follow(self, loop: LiveLoop) -> None:
        """The first round comes before any wait, so who needs the user is known before every log has been listed."""
        outage, mark = "", alerts_mark(loop.store)
        while not wait([self._stop], 0):
            if News.STORE in loop.renew() and loop.store.is_shared:
                self.warn.clear()
            self.settings, changes = loop.settings, loop.advance()
            self._feed.publish(agents=loop.overview.uncounted_rows())
            if self.warn.withdraw_changed():
                loop.list_again()
            has_read = bool(loop.changed_logs) or loop.listed_logs is not None
            loop.read_last_of_dead(changes)
            news = loop.read()
            if loop.store.problem != outage:
                self._begin_anew((outage := loop.store.problem) and f"{outage} New alerts may be missing.")
            if news or (has_read and not loop.history):
                earlier, mark = mark, alerts_mark(loop.store)
                self._feed.publish(alerts_changed=mark != earlier or News.HISTORY in news)
            if loop.history or News.HISTORY in news:
                self._feed.publish(is_reading_history=loop.history is not None)
            self._feed.publish(logs_changed=has_read)
            loop.wait([self._stop])


def _changed_at(path: str) -> int | None:
    """This also moves with a file's mode and owner."""
    try:
        return os.stat(path).st_ctime_ns
    except OSError:
        return None
