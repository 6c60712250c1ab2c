"""How running watchers are listed and told what to do.

A watcher holds a lock for as long as it lives. So a pid that now belongs to another process is never
taken for one. Files are used, not sockets, because agents' sandboxes often forbid those.
"""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from glob import escape, glob

from seance.errors import UserError
from seance.linux.locks import lock_holder, try_lock
from seance.linux.pidfds import pidfd_open, pidfd_send_signal
from seance.observer.positions import CorruptStateError, observer_folder, read_state, write_state
from seance.observer.request import AMBIGUOUS, DeclinedError, DigestRequest
from seance.observer.schema import Reply, WatcherStatus
from seance.paths import make_state_folder, remove_file
from seance.text.times import now, parse_time

DIRECTIVES = ("pause", "resume", "flush", "stop")
_SUMMARY_FIELDS = ("pid", "runtime", "requestedRuntime", "resolvedRuntime", "cwd", "session", "targets")
NO_WATCHER = "No watcher is active."
_NONE_ACTIVE: Reply = {"active": False, "noActiveWatcher": True, "watcher": None, "message": NO_WATCHER}
_TAKE_UP_TIME = 1.0


def control_path(pid: int) -> str:
    return observer_folder("control", f"watch.control.{pid}.json")


def _status_path(pid: int) -> str:
    return observer_folder("watchers", f"{pid}.json")


def _lock_path(pid: int) -> str:
    return observer_folder("watchers", f"{pid}.lock")


@contextmanager
def registered() -> Iterator[None]:
    pid = os.getpid()
    make_state_folder("observer", "control")
    make_state_folder("observer", "watchers")
    if not (lock := try_lock(_lock_path(pid))):
        raise UserError(f"A watcher in another container shares this state folder and the pid {pid}.")
    with lock:
        try:
            remove_file(control_path(pid))
            yield
        finally:
            for path in (_status_path(pid), control_path(pid), _lock_path(pid)):
                remove_file(path)


def publish(status: WatcherStatus) -> None:
    write_state(_status_path(os.getpid()), status, durable=False)


def take_directive() -> str | None:
    path, taken = control_path(os.getpid()), f"{control_path(os.getpid())}.taken"
    with suppress(FileNotFoundError, CorruptStateError):
        os.replace(path, taken)
        try:
            return (read_state(taken, dict[str, str]) or {}).get("directive")
        finally:
            remove_file(taken)
    return None


def watchers() -> list[WatcherStatus]:
    """The running watchers, the oldest first."""
    running = []
    for path in glob(os.path.join(escape(observer_folder("watchers")), "*.json")):
        with suppress(CorruptStateError):
            if (watcher := read_state(path, WatcherStatus)) and lock_holder(_lock_path(watcher["pid"])) is not None:
                running.append(_with_health(watcher))
    return sorted(running, key=lambda watcher: watcher["startedAt"])


def status(running: list[WatcherStatus]) -> Reply:
    reasons = sorted({reason for watcher in running for reason in watcher["healthReasons"]})
    first, healthy = running[0] if running else None, bool(running) and not reasons
    copied = ("requestedRuntime", "resolvedRuntime", "sessionId", "transcriptPath")
    return {
        "active": bool(running),
        "noActiveWatcher": not running,
        "healthy": healthy,
        "health": {"healthy": healthy, "reasons": reasons},
        "watcher": first,
        "watchers": running,
        "watcherCount": len(running),
        "targets": first["targets"] if first else [],
        **{name: first and first.get(name) for name in copied},
        "secondsSinceLastEmit": first and _seconds_since(first["lastEventAt"]),
        "secondsSinceLastPoll": first and _seconds_since(first["lastPollAt"]),
        **({} if running else _NONE_ACTIVE),
    }


def direct(directive: str, request: DigestRequest) -> tuple[Reply, str]:
    """Send a directive to the watcher that is meant. Returns the answer as JSON and as a sentence."""
    if not (running := watchers()):
        return {**_NONE_ACTIVE, "directive": directive, "control": None}, NO_WATCHER
    watcher = _select(running, request)
    pid, control = watcher["pid"], {"directive": directive, "issuedAt": now(), "pid": watcher["pid"]}
    write_state(path := control_path(pid), control, durable=False)
    reply: Reply = {"directive": directive, "control": control, "watcher": _summary(watcher)}
    message = f"Asked watcher {pid} to stop." if directive == "stop" else f"Sent {directive} to watcher {pid}."
    if directive == "stop":
        reply = {**reply, "signaled": _terminate(pid), "message": message}
    give_up = time.monotonic() + _TAKE_UP_TIME  # The wait keeps the next directive from overwriting this one.
    while os.path.exists(path) and time.monotonic() < give_up:
        time.sleep(0.005)
    return reply, message


def _terminate(pid: int) -> bool:
    """The pidfd is taken first, so the process that is checked is the one that is signalled."""
    with suppress(OSError), open(pidfd_open(pid), "rb", buffering=0) as process:
        if lock_holder(_lock_path(pid)) == pid:
            pidfd_send_signal(process.fileno(), signal.SIGTERM)
            return True
    return False


def _select(running: list[WatcherStatus], request: DigestRequest) -> WatcherStatus:
    def fits(watcher: WatcherStatus) -> bool:
        runtimes = {"auto", watcher["requestedRuntime"], *(target["runtime"] for target in watcher["targets"])}
        sessions = {None, watcher["session"], *(target["key"] for target in watcher["targets"])}
        return request.runtime in runtimes and request.session in sessions

    if request.pid is not None:
        matches = [watcher for watcher in running if watcher["pid"] == request.pid]
    else:
        matches = list(filter(fits, running))
        here = [watcher for watcher in matches if os.path.realpath(watcher["cwd"]) == os.path.realpath(request.cwd)]
        matches = here if here or request.cwd_given else matches
    if len(matches) == 1:
        return matches[0]
    message = "Several watchers match. Choose with --pid." if matches else "No active watcher matches."
    why: Reply = {"ambiguousWatcher": True} if matches else {"noMatchingWatcher": True, "active": True, "watcher": None}
    details = [f"  watcher {watcher['pid']} in {watcher['cwd']}" for watcher in matches or running]
    raise DeclinedError(AMBIGUOUS, message, details, **why, watchers=list(map(_summary, matches or running)))


def _summary(watcher: WatcherStatus) -> Reply:
    return {name: watcher.get(name) for name in _SUMMARY_FIELDS}


def _with_health(watcher: WatcherStatus) -> WatcherStatus:
    stale_after, targets = watcher["staleAfterSec"], watcher["targets"]
    since_poll, since_emit = _seconds_since(watcher["lastPollAt"]), _seconds_since(watcher["lastEventAt"])
    shared = ["poll-heartbeat-stale"] if (since_poll or 0) > max(stale_after, 3 * watcher["pollSec"]) else []
    for target in targets:
        reasons = [*shared, *target["healthReasons"]]
        if (_seconds_since(target.pop("behindSince")) or 0) > stale_after and target["recordsBehind"] > 0:
            reasons.append("records-behind-stale")
        target.update({"secondsSinceLastEmit": since_emit, "secondsSinceLastPoll": since_poll})
        target.update({"staleAfterSec": stale_after, "healthy": not reasons, "healthReasons": reasons})
    reasons = sorted({*shared, *(reason for target in targets for reason in target["healthReasons"])})
    return {**watcher, "healthy": not reasons, "healthReasons": reasons}


def _seconds_since(stamp: str | None) -> float | None:
    return round(max(0.0, time.time() - moment), 3) if (moment := parse_time(stamp or "")) else None
