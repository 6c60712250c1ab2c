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

from seance.agents.fields import Record
from seance.errors import UserError
from seance.linux.locks import lock_holder, try_lock
from seance.linux.pidfds import pidfd_open, pidfd_send_signal
from seance.observer.request import AMBIGUOUS, DeclinedError, Request
from seance.observer.state import CorruptStateError, observer_folder, read_state, write_state
from seance.paths import is_under, make_state_folder, remove_file
from seance.text.times import now, parse_time

DIRECTIVES = ("pause", "resume", "flush", "stop")
_SUMMARY_FIELDS = ("pid", "runtime", "requestedRuntime", "resolvedRuntime", "cwd", "session", "targets")
_NONE_ACTIVE: Record = {"active": False, "noActiveWatcher": True, "watcher": None, "message": "No watcher is active."}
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


def publish(status: Record) -> None:
    write_state(_status_path(os.getpid()), status, durable=False)


def take_directive() -> str | None:
    path, taken = control_path(os.getpid()), f"{control_path(os.getpid())}.taken"
    with suppress(FileNotFoundError, CorruptStateError):
        os.replace(path, taken)
        try:
            return (read_state(taken) or {}).get("directive")
        finally:
            remove_file(taken)
    return None


def event_log_path(name: str) -> str:
    folder = os.path.realpath(make_state_folder("observer"))
    path = os.path.realpath(os.path.join(folder, name))
    ours = any(is_under(path, os.path.join(folder, own)) for own in ("readers", "tallies", "watchers", "control"))
    reserved = os.path.basename(path).startswith(("state.json", "cursor-state.json", "watch.json", "watch.control."))
    if path == folder or not is_under(path, folder) or ours or reserved or path.endswith((".lock", ".tmp", ".bak")):
        raise UserError(f"--event-log must name a file of its own inside {folder}.")
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    return path


def status() -> Record:
    watchers = _watchers()
    reasons = sorted({reason for watcher in watchers for reason in watcher["healthReasons"]})
    healthy = bool(watchers) and not reasons
    first: Record = watchers[0] if watchers else {}
    return {
        "active": bool(watchers),
        "noActiveWatcher": not watchers,
        "healthy": healthy,
        "health": {"healthy": healthy, "reasons": reasons},
        "watcher": first or None,
        "watchers": watchers,
        "watcherCount": len(watchers),
        "targets": first.get("targets", []),
        **{name: first.get(name) for name in ("requestedRuntime", "resolvedRuntime", "sessionId", "transcriptPath")},
        "secondsSinceLastEmit": _seconds_since(first.get("lastEventAt")),
        "secondsSinceLastPoll": _seconds_since(first.get("lastPollAt")),
    } | ({} if watchers else _NONE_ACTIVE)


def direct(directive: str, request: Request, pid: int | None, cwd_given: bool) -> Record:
    if not (watchers := _watchers()):
        return _NONE_ACTIVE | {"directive": directive, "control": None}
    watcher = _select(watchers, request, pid, cwd_given)
    control = {"directive": directive, "issuedAt": now(), "pid": watcher["pid"]}
    write_state(path := control_path(watcher["pid"]), control, durable=False)
    reply: Record = {"directive": directive, "control": control, "watcher": _summary(watcher)}
    if directive == "stop":
        reply |= {"signaled": _terminate(watcher["pid"]), "message": f"Asked watcher {watcher['pid']} to stop."}
    # So that the next directive does not overwrite this one.
    give_up = time.monotonic() + _TAKE_UP_TIME
    while os.path.exists(path) and time.monotonic() < give_up:
        time.sleep(0.005)
    return reply


def _terminate(pid: int) -> bool:
    """The pidfd is taken first, so the process that is checked is the one that is signalled."""
    with suppress(OSError), open(pidfd_open(pid), "rb", buffering=0) as process:
        if lock_holder(_lock_path(pid)) == pid:
            pidfd_send_signal(process.fileno(), signal.SIGTERM)
            return True
    return False


def _select(watchers: list[Record], request: Request, pid: int | None, cwd_given: bool) -> Record:
    def fits(watcher: Record) -> bool:
        runtimes = {"auto", watcher["requestedRuntime"], *(target["runtime"] for target in watcher["targets"])}
        return request.runtime in runtimes and request.session in (
            None,
            watcher["session"],
            *(t["key"] for t in watcher["targets"]),
        )

    if pid is not None:
        matches = [watcher for watcher in watchers if watcher["pid"] == pid]
    else:
        matches = list(filter(fits, watchers))
        here = [watcher for watcher in matches if os.path.realpath(watcher["cwd"]) == os.path.realpath(request.cwd)]
        matches = here if here or cwd_given else matches
    if not matches:
        listed = list(map(_summary, watchers))
        raise DeclinedError(
            AMBIGUOUS, "No active watcher matches.", noMatchingWatcher=True, active=True, watcher=None, watchers=listed
        )
    if len(matches) > 1:
        raise DeclinedError(
            AMBIGUOUS,
            "Several watchers match. Choose with --pid.",
            ambiguousWatcher=True,
            watchers=list(map(_summary, matches)),
        )
    return matches[0]


def _summary(watcher: Record) -> Record:
    return {name: watcher[name] for name in _SUMMARY_FIELDS}


def _watchers() -> list[Record]:
    watchers = []
    for path in glob(os.path.join(escape(observer_folder("watchers")), "*.json")):
        with suppress(CorruptStateError):
            watcher = read_state(path)
            if watcher and lock_holder(_lock_path(watcher["pid"])) is not None:
                watchers.append(_with_health(watcher))
    return sorted(watchers, key=lambda watcher: watcher["startedAt"])


def _with_health(watcher: Record) -> Record:
    stale_after = watcher["staleAfterSec"]
    since_poll, since_emit = _seconds_since(watcher["lastPollAt"]), _seconds_since(watcher["lastEventAt"])
    shared = ["poll-heartbeat-stale"] if (since_poll or 0) > max(stale_after, 3 * watcher["pollSec"]) else []
    targets = []
    for target in watcher["targets"]:
        behind_for = _seconds_since(target.pop("behindSince")) or 0
        reasons = [*shared, *target["healthReasons"]]
        if behind_for > stale_after and target["recordsBehind"] > 0:
            reasons.append("records-behind-stale")
        times = {"secondsSinceLastEmit": since_emit, "secondsSinceLastPoll": since_poll, "staleAfterSec": stale_after}
        targets.append(target | times | {"healthy": not reasons, "healthReasons": reasons})
    reasons = sorted({*shared, *(reason for target in targets for reason in target["healthReasons"])})
    watcher.pop("format")
    return watcher | {"targets": targets, "healthy": not reasons, "healthReasons": reasons}


def _seconds_since(stamp: str | None) -> float | None:
    return round(max(0.0, time.time() - moment), 3) if (moment := parse_time(stamp or "")) else None
