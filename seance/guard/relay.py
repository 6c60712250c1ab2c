"""The hook's own process. It asks the service, or else the screen and then a child, and prints the answer.

An agent waits for this before every call, so at first it loads only what Python has built in. It always exits with 0.
Each installed launcher imports this module by name, so renaming it would turn the guard off at an upgrade.
"""

import _signal  # type: ignore[import-not-found]  # The `signal` module would take as long to load as all the rest.
import _socket
import gc
import marshal
import os
import sys
import time

from seance.guard import FAILED
from seance.paths import socket_address, state_folder

# The first release's service listens on guard.sock. Once upgraded on disk, it passes each call that it fails to judge.
SOCKET_NAME = "hooks.sock"
TAKEN = b"+"  # The service sends this as soon as a hook connects.
DEFAULT_TIMEOUT = 5  # A hook that does not name its client's timeout has this many seconds.
# These are shares of the timeout. The rest is for this process to start and exit on a busy machine.
_JUDGING_SHARE, _LAST_RESORT_SHARE = 0.7, 0.1
_SERVICE_GREETS_IN, _SERVICE_JUDGES_IN, _SERVICE_SENDS_IN = 0.35, 1.5, 0.5
_LARGEST_READ, _LARGEST_JUDGED = 64 << 20, 8 << 20
_LARGEST_FOR_THE_SERVICE = 256 << 10  # A longer command could take long enough to parse that notices would wait.
_GUARD_IS_OFF = b'{"systemMessage": "seance-monitor\'s guard is off. Run `seance-monitor doctor`."}\n'


class _NoVerdictError(Exception):
    pass


def main(client_id: str = "", *options: str) -> None:
    """The one option is `--timeout SECONDS`, after which the client would run the call without our answer."""
    seconds = "".join(options).removeprefix("--timeout").removeprefix("=")
    timeout = int(seconds) if seconds.isdecimal() and int(seconds) > 0 else DEFAULT_TIMEOUT
    payload, allowed = bytearray(), timeout * _JUDGING_SHARE

    def give_up(*_: object) -> None:
        raise _NoVerdictError(f"no verdict came within {allowed:g} s")

    gc.disable()  # Collecting would take a tenth of this short life.
    _signal.signal(_signal.SIGALRM, give_up)
    try:
        _signal.setitimer(_signal.ITIMER_REAL, allowed)
        deadline = time.monotonic() + allowed
        while len(payload) < _LARGEST_READ and (part := os.read(0, 1 << 20)):
            payload += part
        answer = _verdict(client_id, bytes(payload), deadline)
        _signal.setitimer(_signal.ITIMER_REAL, 0)
    except Exception as error:  # noqa: BLE001 - every failure gets an answer
        _signal.setitimer(_signal.ITIMER_REAL, 0)
        cause = str(error) if isinstance(error, _NoVerdictError) else f"the hook failed ({type(error).__name__})"
        answer = _last_resort(client_id, bytes(payload), cause, timeout * _LAST_RESORT_SHARE)
    if answer.strip():
        os.write(1, answer)


def _verdict(client_id: str, payload: bytes, deadline: float) -> bytes:
    """An answer is one line, which is empty if there is no objection."""
    service = _Service(client_id, payload)
    if answer := service.answer_within(_SERVICE_GREETS_IN):
        return answer
    if _passes_the_screen(client_id, payload):
        return b""
    if len(payload) > _LARGEST_JUDGED:
        raise _NoVerdictError(f"a payload was larger than {_LARGEST_JUDGED >> 20} MiB")
    return service.answer_within(_SERVICE_JUDGES_IN + _SERVICE_SENDS_IN) or _from_child(
        _request(client_id, payload, deadline)
    )


def _request(client_id: str, payload: bytes, deadline: float) -> bytes:
    try:
        cwd = os.getcwd()
    except FileNotFoundError:  # The agent has deleted the folder that it works in.
        cwd = ""
    return marshal.dumps((client_id, payload, cwd, dict(os.environ), deadline))


class _Service:
    """A request to the service, if one runs. It has a deadline of its own, which leaves time to do without it."""

    def __init__(self, client_id: str, payload: bytes) -> None:
        self._connection, self._began, self._received = _socket.socket(_socket.AF_UNIX), time.monotonic(), b""
        self._is_awaited = len(payload) <= _LARGEST_FOR_THE_SERVICE
        try:
            if self._is_awaited:
                self._connection.settimeout(_SERVICE_GREETS_IN)
                self._connection.connect(socket_address(os.open(state_folder(), os.O_PATH), SOCKET_NAME))
                self._connection.sendall(_request(client_id, payload, self._began + _SERVICE_JUDGES_IN))
                self._connection.shutdown(_socket.SHUT_WR)
        except OSError as error:
            self._hang_up(is_hung=isinstance(error, TimeoutError | BlockingIOError))

    def answer_within(self, seconds: float) -> bytes:
        """The seconds count from the request. The result is empty if the service has given no verdict by then."""
        try:
            while self._is_awaited and not self._received.endswith(b"\n"):
                self._connection.settimeout(max(self._began + seconds - time.monotonic(), 0.001))
                self._received += (part := self._connection.recv(65536))
                self._is_awaited = bool(part)
        except TimeoutError:
            if not self._received or seconds > _SERVICE_JUDGES_IN:
                self._hang_up(is_hung=True)
        except OSError:
            self._hang_up(is_hung=False)
        answer = self._received.removeprefix(TAKEN)
        return answer if answer.endswith(b"\n") and not answer.startswith(FAILED) else b""

    def _hang_up(self, is_hung: bool) -> None:
        self._is_awaited = False
        self._connection.close()
        if is_hung:
            _count("the service did not answer, so the hook judged alone")


def _passes_the_screen(client_id: str, payload: bytes) -> bool:
    from seance.guard.screen import Screen
    from seance.live.hook_notes import note_call, withdraw_request

    try:
        screen = Screen(client_id, payload)
        if (is_routine := screen.is_routine()) and screen.session_id:
            note_call(client_id, screen.session_id)
            withdraw_request(screen.session_id, screen.subject)
    except (KeyError, OSError, ValueError):  # The child names the trouble, or does without the screen.
        return False
    return is_routine


def _from_child(request: bytes) -> bytes:
    """A child can be killed when time is up, even in the middle of a long parse, and it cannot print by accident."""
    from_child, to_parent = os.pipe()
    if not (child := os.fork()):
        try:
            for descriptor in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
            _find_packages()
            from seance.guard.answering import answer_request

            os.write(to_parent, answer_request(request))
        finally:
            os._exit(0)
    os.close(to_parent)
    try:
        answer = os.read(from_child, 65536)
    finally:
        os.kill(child, _signal.SIGKILL)
    if not answer or answer.startswith(FAILED):
        cause = answer.removeprefix(FAILED).decode().strip()
        raise _NoVerdictError(cause or "the guard could not be loaded, or it crashed")
    return answer


def _find_packages() -> None:
    if sys.flags.no_site:  # The installed hook starts Python without its packages, which is quicker.
        import site

        site.main()


def _last_resort(client_id: str, payload: bytes, cause: str, seconds: float) -> bytes:
    """The timer cuts short any step that would take longer than `seconds`, and that step then takes its default."""
    _count(cause)
    try:
        _find_packages()
        from seance.guard.screen import Screen
        from seance.guard.unjudged import answer_unjudged

        screen = Screen(client_id, payload)
        _signal.setitimer(_signal.ITIMER_REAL, seconds, seconds)
        return answer_unjudged(screen, cause)
    except Exception:  # noqa: BLE001 - without the client's dialect there is no way to hold the call
        return _GUARD_IS_OFF
    finally:
        _signal.setitimer(_signal.ITIMER_REAL, 0)


def _count(cause: str) -> None:
    from seance.guard.failures import note_failure

    note_failure(cause)
