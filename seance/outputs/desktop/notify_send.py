"""Showing notifications without PyGObject, by running notify-send."""

import atexit
import os
import re
import shutil
import signal
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress

from seance.outputs.desktop.notification import (
    APPLICATION,
    CLICK,
    CLICK_LABEL,
    IDS_KEPT,
    SERVER,
    SERVER_PATH,
    TIMEOUT,
    Notification,
)

_CLICKABLE_KEPT = 8  # Each clickable notification keeps a process and a thread.
_QUESTION_TIMEOUT = 1.0
_EXIT_TIMEOUT = 0.3
_REFUSED_OPTION = re.compile("Unknown option|--print-id")  # The words may be translated, but the option is not.


class _Run:
    """One notify-send. With an action, it lives until its notification closes, and prints the action on a click."""

    def __init__(self, arguments: list[str], address: str | None, on_click: Callable[[], None] | None) -> None:
        self.on_click = on_click
        self.printed_id: int | None = None
        self.refused_an_option = False
        self._answered = threading.Event()
        # The output is a terminal, because before 0.8.4 an id written to a pipe is held back until the exit.
        ours, theirs = os.openpty()
        try:
            self._process = subprocess.Popen(
                ["notify-send", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=theirs,
                stderr=theirs,
                env=os.environ | {"DBUS_SESSION_BUS_ADDRESS": address or "disabled:"},
                start_new_session=True,
            )
        except OSError:
            os.close(ours)
            raise
        finally:
            os.close(theirs)
        self._reader = threading.Thread(target=self._read, args=(ours,), name="notify-send", daemon=True)
        self._reader.start()

    @property
    def is_running(self) -> bool:
        return self._process.returncode is None

    def outcome(self, replaces: int) -> int | None:
        """The id, 0 if the notification was shown without one, or None."""
        if self._answered.wait(TIMEOUT):
            if self.printed_id and self.printed_id != replaces:
                return self.printed_id
            # A failed run prints the id that it was given, so only the exit code tells.
            self._reader.join(_EXIT_TIMEOUT)
            if self._process.returncode == 0 or (self.is_running and self.printed_id):
                return self.printed_id or 0
        self.stop()
        return None

    def close_notification(self) -> None:
        self._signal(signal.SIGINT)
        self._reader.join(_EXIT_TIMEOUT)

    def stop(self) -> None:
        """End the process. Its notification stays on the screen."""
        self.on_click = None
        self._signal(signal.SIGKILL)
        self._reader.join(_EXIT_TIMEOUT)

    def _signal(self, number: signal.Signals) -> None:
        if self.is_running:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, number)

    def _read(self, terminal: int) -> None:
        # A terminal reports its end as an error.
        with suppress(OSError), open(terminal, errors="replace") as output:
            for line in map(str.strip, output):
                if self.printed_id is None and re.fullmatch("[0-9]{1,10}", line):
                    self.printed_id = int(line)
                    self._answered.set()
                elif line == CLICK and (on_click := self.on_click):
                    self.on_click = None
                    threading.Thread(target=on_click, name="desktop-click", daemon=True).start()
                elif _REFUSED_OPTION.search(line):
                    self.refused_an_option = True
        self._process.wait()
        self.on_click = None
        self._answered.set()


_shown: dict[int, _Run] = {}


def reaches_server(address: str | None) -> bool:
    return bool(shutil.which("notify-send")) and _call(address, "GetCapabilities") is not None


def show(notification: Notification, address: str | None) -> int | None:
    if not shutil.which("notify-send"):
        return None
    capabilities = re.findall('"([^"]*)"', _call(address, "GetCapabilities") or "")
    since_0_8 = ["--print-id"]
    if notification.replaces:
        since_0_8.append(f"--replace-id={notification.replaces}")
    if notification.is_clickable_on(capabilities):
        since_0_8.append(f"--action={CLICK}={CLICK_LABEL}")
    # Notify-send reads backslash escapes in the body, which could spell markup.
    body = notification.body_for(capabilities).replace("\\", "\\\\")
    urgency = "critical" if notification.urgent else "normal"
    common = [f"--app-name={APPLICATION}", f"--urgency={urgency}", "--", notification.summary, body]
    _forget(notification.replaces)
    try:
        run = _Run([*since_0_8, *common], address, notification.on_click)
        shown = run.outcome(notification.replaces)
        if shown is None and run.refused_an_option:
            return _Run(common, address, None).outcome(0)
    except OSError:
        return None
    if shown:
        _remember(shown, run)
    return shown


def withdraw(notification_id: int, address: str | None) -> bool:
    """Returns whether the notification was shown by this route."""
    if not (run := _shown.pop(notification_id, None)):
        return False
    if _call(address, "CloseNotification", notification_id) is None:
        run.close_notification()  # A server may let only the sender close it.
    run.stop()
    return True


def _remember(notification_id: int, run: _Run) -> None:
    _forget(notification_id)
    _shown[notification_id] = run
    for oldest in list(_shown)[:-IDS_KEPT]:
        _forget(oldest)
    for waiting in [other for other in list(_shown.values()) if other.is_running][:-_CLICKABLE_KEPT]:
        waiting.stop()


def _forget(notification_id: int) -> None:
    if run := _shown.pop(notification_id, None):
        run.stop()


@atexit.register
def _stop_all() -> None:
    for notification_id in list(_shown):
        _forget(notification_id)


def _call(address: str | None, method: str, *numbers: int) -> str | None:
    """Ask the server what notify-send cannot, with D-Bus's own tool or else systemd's. None if nothing answers."""
    if not address:
        return None
    if shutil.which("dbus-send"):
        command = ["dbus-send", f"--bus={address}", "--print-reply", f"--dest={SERVER}", SERVER_PATH]
        command += [f"{SERVER}.{method}", *(f"uint32:{number}" for number in numbers)]
    else:
        command = ["busctl", f"--address={address}", "call", SERVER, SERVER_PATH, SERVER, method]
        command += ["u" * len(numbers), *map(str, numbers)]
    try:
        reply = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_QUESTION_TIMEOUT, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return reply.stdout.decode(errors="replace")
