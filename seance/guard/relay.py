"""The hook's own process. It hands the payload to the service, or else to a child, and prints the answer.

An agent waits for this before every call, so it loads only what Python has built in. Whatever goes wrong, it prints
nothing and exits with 0.
"""

import _signal  # type: ignore[import-not-found]  # The `signal` module would take as long to load as all the rest.
import _socket
import gc
import marshal
import os
import sys
import time

from seance.paths import socket_address, state_folder

SOCKET_NAME = "guard.sock"
TAKEN = b"+"  # The service sends this as soon as a hook connects.
WORKING_TIME = 0.9  # With its start and exit, the hook is over within a second.
_PATIENCE = 0.35  # A service that has not sent it by then is hung, and there is still time to do without it.
_LARGEST_PAYLOAD = 8 * 1024 * 1024
_LARGEST_FOR_THE_SERVICE = 256 * 1024  # A longer command could take long enough to parse that notices would wait.


class _GaveUpError(Exception):
    pass


def main(client_id: str) -> None:
    try:
        _signal.signal(_signal.SIGALRM, _give_up)
        _signal.setitimer(_signal.ITIMER_REAL, WORKING_TIME)
        try:
            answer = _answer(client_id, time.monotonic() + WORKING_TIME)
        finally:
            _signal.setitimer(_signal.ITIMER_REAL, 0)
        if answer.strip():
            os.write(1, answer)
    except Exception as error:  # noqa: BLE001 - a guard that fails must let the call through
        _count(str(error) if isinstance(error, _GaveUpError) else f"the hook failed ({type(error).__name__})")


def _give_up(*_: object) -> None:
    raise _GaveUpError("no verdict came within 1 s")


def _count(cause: str) -> None:
    from seance.guard.failures import note_failure

    note_failure(cause)


def _answer(client_id: str, deadline: float) -> bytes:
    """An answer is one line, which is empty if there is no objection."""
    payload = sys.stdin.buffer.read(_LARGEST_PAYLOAD + 1)
    if len(payload) > _LARGEST_PAYLOAD:
        raise _GaveUpError(f"a payload was larger than {_LARGEST_PAYLOAD >> 20} MiB")
    try:
        cwd = os.getcwd()
    except FileNotFoundError:  # The agent has deleted the folder that it works in.
        cwd = ""
    request = marshal.dumps((client_id, payload, cwd, dict(os.environ), deadline))
    answer = _from_service(request) if len(payload) <= _LARGEST_FOR_THE_SERVICE else b""
    return answer if answer.endswith(b"\n") else _from_child(request)


def _from_service(request: bytes) -> bytes:
    connection, answer = _socket.socket(_socket.AF_UNIX), b""
    try:
        connection.settimeout(_PATIENCE)
        connection.connect(socket_address(os.open(state_folder(), os.O_PATH), SOCKET_NAME))
        connection.sendall(request)
        connection.shutdown(_socket.SHUT_WR)
        connection.recv(len(TAKEN))
        connection.settimeout(None)
        while part := connection.recv(65536):
            answer += part
    except (TimeoutError, BlockingIOError):
        _count("the service did not answer, so the hook judged alone")
    except OSError:
        pass  # No service runs.
    finally:
        connection.close()
    return answer


def _from_child(request: bytes) -> bytes:
    """A child can be killed when time is up, even in the middle of a long parse, and it cannot print by accident."""
    from_child, to_parent = os.pipe()
    if not (child := os.fork()):
        try:
            for descriptor in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
            os.write(to_parent, _judge_here(request))
        finally:
            os._exit(0)
    os.close(to_parent)
    try:
        answer = os.read(from_child, 65536)
    finally:
        os.kill(child, _signal.SIGKILL)
    if not answer:
        raise _GaveUpError("the guard could not be loaded, or it crashed")
    return answer


def _judge_here(request: bytes) -> bytes:
    gc.disable()  # Collecting would take a tenth of this short life.
    if sys.flags.no_site:  # The installed hook starts Python without its packages, which is quicker.
        import site

        site.main()
    from seance.guard.answering import answer_request

    return answer_request(request)
