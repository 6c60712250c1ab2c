"""The ways to reach the user: a pane, the desktop, and the user's own command. No call here waits."""

import time
from collections.abc import Callable, Mapping, Sequence
from urllib.parse import urlencode

from seance.bounded import remember
from seance.linux.serial_queues import SerialQueues
from seance.notify import desktop
from seance.notify.user_command import run_user_command
from seance.sessions.discovery import Warn
from seance.settings import WEB_PORT
from seance.terminals import Pane
from seance.text import clean

_HUNG_AFTER = 1.0  # A terminal that fails this slowly has hung, and is skipped for a while.
_SKIPPED_FOR = 10.0


class Channels:
    def __init__(self, command: Sequence[str] = (), warn: Warn = lambda _: None, web_origin: str = "") -> None:
        self._command, self._warn = command, warn
        self._web = web_origin or f"http://127.0.0.1:{WEB_PORT}"
        self._queues = SerialQueues()
        self._hung_until: dict[str, float] = {}
        self._flags: dict[Pane, str] = {}  # the alert that each pane's flag tells of; empty for a notice

    def close(self) -> None:
        self._queues.close()

    def to_pane(self, pane: Pane, send: Callable[[], object], otherwise: Callable[[], object] = lambda: None) -> None:
        """Call `otherwise` if `send` returns False, or if the terminal is known to hang."""

        def attempt() -> None:
            started = time.monotonic()
            if started < self._hung_until.get(pane.server, 0.0):
                otherwise()
            elif send() is False:
                if time.monotonic() - started > _HUNG_AFTER:
                    self._hung_until[pane.server] = time.monotonic() + _SKIPPED_FOR
                otherwise()

        self._queues.submit(pane.server, attempt)

    def flag(self, pane: Pane, send: Callable[[], object], alert_id: str = "") -> None:
        """As `to_pane`, for a notification that stays on the pane until it is withdrawn."""
        remember(self._flags, pane, alert_id)
        self.to_pane(pane, send)

    def withdraw_acknowledged(self, is_acknowledged: Callable[[str], bool]) -> None:
        for pane, alert_id in self._flags.copy().items():
            if alert_id and is_acknowledged(alert_id):
                del self._flags[pane]
                self.to_pane(pane, pane.withdraw)

    def report_problem(self, summary: str, body: str) -> None:
        """Report a problem of seance-monitor itself, which belongs to no pane."""
        self.to_command({"kind": "problem", "summary": summary, "body": clean(body, 1000)})
        self.to_desktop(lambda: desktop.show(summary, clean(body, 1000), False, see="doctor"))

    def to_desktop(self, send: Callable[[], object]) -> None:
        self._queues.submit("desktop", send)

    def to_command(self, payload: Mapping[str, object]) -> None:
        def run() -> None:
            if problem := run_user_command(self._command, {**payload, "link": link_to(payload, self._web)}):
                self._warn(f"The notification command failed: {problem}")

        if self._command:
            self._queues.submit("command", run)


def link_to(notice: Mapping[str, object], origin: str) -> str:
    """A notice's address in `web`. It holds no token, so only a browser with the cookie can open it."""
    if notice["kind"] == "alert":
        return f"{origin}/open/alerts?{urlencode({'alert': notice['id']})}"
    if agent := notice.get("agent"):
        # An agent that waits before its first prompt has no session yet.
        card = f"{agent}:{notice['session_id'] or notice['pid']}"
        return f"{origin}/open/?{urlencode({'card': card}, safe=':')}"
    return f"{origin}/open/"
