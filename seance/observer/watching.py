"""`observe watch`: stay on one session for each runtime, and tell what it gains."""

import os
import signal
import time
from contextlib import closing
from glob import escape
from typing import NamedTuple

from seance.agents import CLIENT_IDS, get_client
from seance.agents.fields import Record
from seance.errors import UserError, reason
from seance.linux.waiting import Signals, wait
from seance.observer import control
from seance.observer.announcer import Announcer, delta_event
from seance.observer.candidates import Candidate, as_candidates
from seance.observer.choice import choose
from seance.observer.delivery import deliver
from seance.observer.engagement import tally_of
from seance.observer.request import NO_MATCH, DeclinedError, Request
from seance.observer.state import Positions
from seance.observer.target import Target
from seance.sessions.discovery import Discovery
from seance.sessions.pins import split_pin
from seance.tail.folders import FolderWatch
from seance.tail.layout import Layout
from seance.text.times import now

_BREATH = 0.05  # a log that is written without pause wakes us no more often than this


class WatchOptions(NamedTuple):
    show_backlog: bool
    poll: float
    max_pending: float
    max_runtime: float | None
    heartbeat: float | None
    quiet_empty: bool
    strict_baseline: bool


class Watch:
    def __init__(self, request: Request, options: WatchOptions, discovery: Discovery, announcer: Announcer) -> None:
        self._request, self._options, self._discovery, self._announcer = request, options, discovery, announcer
        runtime = split_pin(request.session)[0] if request.session else request.runtime
        self._unresolved = ["claude-code", "codex"] if runtime == "both" else [runtime]
        self._clients = [get_client(name) for name in (CLIENT_IDS if runtime == "auto" else self._unresolved)]
        self._targets: list[Target] = []
        self._paused = False
        self._events = 0
        self._started_at, self._last_event_at = now(), ""
        self._last_heard = time.monotonic()

    def run(self) -> None:
        signals = Signals(signal.SIGINT, signal.SIGTERM)
        options, directives = self._options, control.control_path(os.getpid())
        ends = time.monotonic() + options.max_runtime if options.max_runtime else None
        layouts = {root.layout for client in self._clients for root in self._discovery.roots_of(client)}
        own = [
            Layout(os.path.dirname(directives), [escape(os.path.basename(directives))]),
            Layout(Positions(self._request.reader).folder, ["*.json"]),  # a reset may cure a blocked session
        ]
        with control.registered(), closing(FolderWatch([*own, *layouts], lambda _: None, options.poll)) as folders:
            folders.scan()
            why = None
            self._lock_on(options.show_backlog)
            while why is None:
                control.publish(self._status())
                deadlines = [ends, self._heartbeat_due(), *(() if self._paused else map(self._due, self._targets))]
                timeouts = [deadline - time.monotonic() for deadline in deadlines if deadline]
                if wait([signals.descriptor, *folders.descriptors], options.poll, *timeouts):
                    wait([signals.descriptor], _BREATH)
                why = self._step(folders.changes(), bool(signals.take()), ends is not None and time.monotonic() >= ends)
        self._announcer.event("stopped", f"watch stopped: {why}", reason=why, eventCount=self._events)

    def _step(self, changed: list[str], signalled: bool, out_of_time: bool) -> str | None:
        """Returns the reason to stop, if there is one."""
        directive = control.take_directive()
        if directive == "stop" or signalled:
            return "control-stop" if directive == "stop" else "signal"
        self._paused = {"pause": True, "resume": False}.get(directive or "", self._paused)
        if changed:
            self._lock_on(show_backlog=True)  # it began after the watch did, so all of it is news
            self._look_for_newer(changed)
        for target in self._targets:
            target.notice_changes()
            if target.problem and not self._due(target):
                target.mark_changed()
            due, forced = self._due(target), directive == "flush" or (out_of_time and not self._paused)
            if due and (forced or (due <= time.monotonic() and not self._paused)):
                self._tell(target, at_once=forced)
        if (heartbeat := self._heartbeat_due()) and heartbeat <= time.monotonic():
            self._heartbeat()
        return "max-runtime" if out_of_time else None

    def _due(self, target: Target) -> float | None:
        return target.due(self._request.debounce, self._options.max_pending)

    def _heartbeat_due(self) -> float | None:
        return self._last_heard + self._options.heartbeat if self._options.heartbeat else None

    def _lock_on(self, show_backlog: bool) -> None:
        """All are chosen before any is announced, or one that began in between would pass for backlog."""
        found = []
        for runtime in list(self._unresolved):
            try:
                choice = choose(self._request._replace(runtime=runtime), self._discovery)
            except DeclinedError as declined:
                if declined.exit_code == NO_MATCH or "unengagedOnly" in declined.payload:
                    continue  # keep looking
                raise
            self._unresolved.remove(runtime)
            found.append(Target(choice._replace(fallbacks=()), Positions(self._request.reader)))
        for target in found:
            self._targets.append(target)
            self._set_baseline(target, show_backlog)

    def _set_baseline(self, target: Target, show_backlog: bool) -> None:
        winner, saved = target.choice.winner, target.saved()
        start, tally = saved.get("lastRecordIndex", 0), tally_of(winner.log)
        target.baseline, total = start, tally.records
        if winner.has_frames:
            from seance.observer.frames.continuity import require_identity

            require_identity(target.choice, self._request, self._discovery)
        if not show_backlog:
            skip = self._request._replace(debounce=0.0, max_turns=1, include_alerts=False)
            target.last_digest = deliver(
                target.choice,
                skip,
                self._discovery,
                lambda digest: self._check_gap(digest, bool(saved)),
                lambda _: None,
            )
            target.baseline = target.last_digest["range"]["nextIndex"]
        control.publish(self._status())
        facts = {
            "cwd": self._request.cwd,
            "size": winner.size,
            "recordCount": total,
            "baselineRecordIndex": target.baseline,
        }
        message = f"watching {winner.pin} from index {target.baseline}"
        self._announcer.event(
            "baseline", message, **winner.identity(), **facts, engagementStatus=tally.engagement()["status"]
        )
        if show_backlog:
            self._tell(target, at_once=False)

    def _check_gap(self, digest: Record, was_read_before: bool) -> str:
        span = digest["range"]
        if digest["accounting"]["raw"]["count"] and (was_read_before or "cursorEvidence" in digest):
            message = f"{span['fromIndex']}-{span['toIndex']} were never shown. catch-up-then-watch shows a backlog"
            gap = {
                "skippedFromIndex": span["fromIndex"],
                "skippedToIndex": span["toIndex"],
                "nextIndex": span["nextIndex"],
            }
            self._announcer.event(
                "baseline-gap",
                f"baseline gap: {message}",
                level="warning",
                runtime=digest["runtime"],
                sessionId=digest["sessionId"],
                **gap,
            )
            if self._options.strict_baseline:
                raise UserError(f"--strict-baseline: {message}.")
        return ""

    def _tell(self, target: Target, at_once: bool) -> None:
        def is_news(digest: Record) -> bool:
            shown = digest["entries"] or digest.get("alerts")
            return bool(shown or (digest["accounting"]["raw"]["count"] and not self._options.quiet_empty))

        def prepare(digest: Record) -> str:
            return self._announcer.delta_text(digest) if is_news(digest) else ""

        target.mark_told()
        request = self._request._replace(debounce=0.0) if at_once else self._request
        try:
            digest = deliver(target.choice, request, self._discovery, prepare, self._announcer.write)
        except DeclinedError as declined:
            self._report(target, "cursor-continuity-blocked", str(declined))
            return
        except OSError as error:
            if error.filename != target.choice.winner.log.path:  # our own output or state has failed
                raise
            self._report(target, "transcript-read-error", f"cannot read the transcript: {reason(error)}")
            return
        target.last_digest, target.problem = digest | {"entries": []}, None
        if (
            digest["accounting"].get("buffered", {}).get("reason") == "stability-wait"
            and digest["accounting"]["filtered"]["unstableContent"]
        ):
            target.mark_changed()
        if is_news(digest):
            self._events, self._last_event_at, self._last_heard = self._events + 1, now(), time.monotonic()
            self._announcer.log(delta_event(digest))

    def _report(self, target: Target, health_reason: str, message: str) -> None:
        if target.problem != (health_reason, message):
            target.problem = (health_reason, message)
            self._heartbeat()

    def _look_for_newer(self, changed: list[str]) -> None:
        for target in self._targets:
            watched = target.choice.winner
            paths = (path for path in changed if path != watched.log.path and path not in target.newer_seen)
            logs = filter(None, map(self._discovery.own_log_at, paths))
            newer = (log for log in logs if not log.subagent and log.modified() >= watched.log.modified())
            for other in as_candidates(newer, watched.cwd or self._request.cwd):
                if other.cwd:
                    target.newer_seen.add(other.log.path)
                if (
                    other.tier == "A"
                    and other.runtime == watched.runtime
                    and not other.subagent
                    and other.pin != watched.pin
                ):
                    message = f"a newer session is here: {other.pin}. Still watching {watched.pin}"
                    self._announcer.event(
                        "newer-session-candidate", message, watched=_brief(watched), candidate=_brief(other)
                    )

    def _heartbeat(self) -> None:
        self._last_heard = time.monotonic()
        targets = [target.status() for target in self._targets]
        behind, errors = sum(target["recordsBehind"] for target in targets), [t["error"] for t in targets if t["error"]]
        message = "; ".join([f"still watching {len(targets)} session(s), {behind} record(s) behind", *errors])
        facts = {
            "targetCount": len(targets),
            "recordsBehind": behind,
            "healthy": not errors,
            "eventCount": self._events,
        }
        self._announcer.event("heartbeat", message, **facts, targets=targets)

    def _status(self) -> Record:
        request, options = self._request, self._options
        targets = [target.status() for target in self._targets]
        first: Record = targets[0] if targets else {}
        return {
            "pid": os.getpid(),
            "runtime": first.get("runtime", request.runtime) if request.runtime == "auto" else request.runtime,
            "requestedRuntime": request.runtime,
            "resolvedRuntime": first.get("runtime"),
            "cwd": request.cwd,
            "session": request.session,
            "reader": request.reader,
            "paused": self._paused,
            "startedAt": self._started_at,
            "pollSec": options.poll,
            "debounceSec": request.debounce,
            "maxPendingSec": options.max_pending,
            "heartbeatSec": options.heartbeat or 0,
            "staleAfterSec": options.poll + request.debounce + options.max_pending,
            "lastPollAt": now(),
            "lastEventAt": self._last_event_at or None,
            "eventCount": self._events,
            "sessionId": first.get("sessionId"),
            "transcriptPath": first.get("transcriptPath"),
            "targets": targets,
            "lastError": next(filter(None, (target["error"] for target in targets)), None),
        }


def _brief(candidate: Candidate) -> Record:
    return candidate.identity() | {"mtime": int(candidate.log.modified()), "size": candidate.size}
