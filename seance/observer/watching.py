"""`observe watch`: stay on one session for each runtime, and print what it gains."""

import os
import signal
import time
from contextlib import closing
from glob import escape

from seance.agents import CLIENT_IDS, get_client
from seance.agents.base import Log
from seance.errors import UserError, reason
from seance.linux.waiting import Signals, wait
from seance.observer import control
from seance.observer.candidates import Candidate, as_candidates
from seance.observer.choice import choose
from seance.observer.delivery import deliver, require_exact_identity
from seance.observer.engagement import count_messages
from seance.observer.event_printer import EventPrinter
from seance.observer.positions import ReadPositions
from seance.observer.rendering import Write
from seance.observer.request import DEFAULT_DEBOUNCE, NO_MATCH, DeclinedError, DigestRequest
from seance.observer.schema import Baseline, BaselineGap, Digest, Heartbeat, Reply, WatcherStatus
from seance.observer.target import Target
from seance.sessions.continuations import last_written
from seance.sessions.ids import split_pin
from seance.tail.folders import FolderWatch
from seance.tail.layout import Layout
from seance.text.times import now

_SHORTEST_SLEEP = 0.05  # A log that is written without pause wakes the loop no more often than this.
_BOTH = ("claude-code", "codex")  # what `--runtime both` means to session-observer


def watch(request: DigestRequest, write: Write, show_backlog: bool) -> None:
    try:
        request = request._replace(debounce_sec=request.debounce_sec or DEFAULT_DEBOUNCE)
        _WatchLoop(request, EventPrinter(request, write)).run(show_backlog)
    except DeclinedError as declined:  # Every failed watch exits 1.
        raise UserError(str(declined)) from declined


class _WatchLoop:
    def __init__(self, request: DigestRequest, printer: EventPrinter) -> None:
        self._request, self._printer = request, printer
        runtime = split_pin(request.session)[0] if request.session else request.runtime
        self._unresolved = list(_BOTH) if runtime == "both" else [runtime]
        self._targets: list[Target] = []
        self._paused, self._deltas = False, 0
        self._started_at, self._last_delta_at, self._silent_since = now(), "", time.monotonic()

    def run(self, show_backlog: bool) -> None:
        request, signals = self._request, Signals(signal.SIGINT, signal.SIGTERM)
        minutes = None if request.until_stopped else request.max_runtime_min
        ends = time.monotonic() + minutes * 60 if minutes else None
        with control.registered(), closing(FolderWatch(self._layouts(), lambda _: None, request.poll_sec)) as folders:
            folders.scan()
            why = None
            self._lock_on(show_backlog)
            while why is None:
                control.publish(self._status())
                deadlines = [ends, self._heartbeat_due(), *(() if self._paused else map(Target.due, self._targets))]
                timeouts = [deadline - time.monotonic() for deadline in deadlines if deadline]
                if wait([signals.descriptor, *folders.descriptors], request.poll_sec, *timeouts):
                    wait([signals.descriptor], _SHORTEST_SLEEP)
                why = self._step(folders.changes(), bool(signals.take()), ends is not None and time.monotonic() >= ends)
        self._printer.event(f"watch stopped: {why}", {"type": "stopped", "reason": why, "eventCount": self._deltas})

    def _layouts(self) -> list[Layout]:
        """The files that wake the loop. Positions are among them, because a reset may unblock a session."""
        clients = map(get_client, CLIENT_IDS if self._unresolved == ["auto"] else self._unresolved)
        folder, directives = os.path.split(control.control_path(os.getpid()))
        return [
            Layout(folder, [escape(directives)]),
            Layout(ReadPositions(self._request.reader).folder, ["*.json"]),
            *{root.layout for client in clients for root in self._request.discovery.roots_of(client)},
        ]

    def _step(self, changed: list[str], signalled: bool, out_of_time: bool) -> str | None:
        """Returns the reason to stop, if there is one."""
        directive = control.take_directive()
        if directive == "stop" or signalled:
            return "control-stop" if directive == "stop" else "signal"
        if directive in ("pause", "resume"):
            self._paused = directive == "pause"
        if changed:
            self._lock_on(show_backlog=True)  # A session that begins after the watch is printed from its first line.
            logs = list(dict.fromkeys(self._request.discovery.logs_at(changed, only_changed=True)))
            for target in self._targets:
                self._look_around(target, logs)
        forced = directive == "flush" or (out_of_time and not self._paused)
        for target in self._targets:
            if target.may_have_moved and (forced or not self._paused):
                self._follow(target)
            target.notice_changes()
            if (due := target.due()) and (forced or (due <= time.monotonic() and not self._paused)):
                self._print_delta(target, at_once=forced)
        if (heartbeat := self._heartbeat_due()) and heartbeat <= time.monotonic():
            self._heartbeat()
        return "max-runtime" if out_of_time else None

    def _heartbeat_due(self) -> float | None:
        return self._silent_since + self._request.heartbeat_sec if self._request.heartbeat_sec else None

    def _lock_on(self, show_backlog: bool) -> None:
        """Every session is chosen before any is announced, or one that began in between would pass for backlog."""
        found = []
        for runtime in list(self._unresolved):
            try:
                choice = choose(self._request._replace(runtime=runtime))
            except DeclinedError as declined:
                if declined.exit_code == NO_MATCH or "unengagedOnly" in declined.payload:
                    continue  # The session may yet begin.
                raise
            self._unresolved.remove(runtime)
            found.append(Target(choice._replace(fallbacks=()), self._request))
        for target in found:
            self._targets.append(target)
            self._set_baseline(target, show_backlog)

    def _set_baseline(self, target: Target, show_backlog: bool) -> None:
        session, saved, counts = target.session, target.saved(), count_messages(target.session.log)
        target.baseline = saved["lastRecordIndex"] if saved else 0
        if session.has_frames:
            require_exact_identity(target.choice, self._request)
        if not show_backlog:
            skip = self._request._replace(debounce_sec=0.0, max_turns=1, include_alerts=False, include_receipts=False)
            report = self._report_gap if saved or session.has_frames else lambda _: ""
            target.last_digest = deliver(target.choice, skip, report, lambda _: None)
            target.baseline = target.last_digest["range"]["nextIndex"]
        control.publish(self._status())
        self._printer.event(
            f"watching {session.pin} from index {target.baseline}",
            Baseline(
                type="baseline",
                **session.identity(),
                cwd=self._request.cwd,
                size=session.size,
                recordCount=counts.records,
                baselineRecordIndex=target.baseline,
                engagementStatus=counts.engagement()["status"],
            ),
        )
        if show_backlog:
            self._print_delta(target, at_once=False)

    def _report_gap(self, skipped: Digest) -> str:
        """This stands in for a renderer, so that a strict baseline fails before the position moves."""
        if (span := skipped["accounting"]["raw"])["count"]:
            message = f"{span['fromIndex']}-{span['toIndex']} were never shown. catch-up-then-watch shows a backlog"
            gap: BaselineGap = {
                "type": "baseline-gap",
                "level": "warning",
                "runtime": skipped["runtime"],
                "sessionId": skipped["sessionId"],
                "skippedFromIndex": span["fromIndex"],
                "skippedToIndex": span["toIndex"],
                "nextIndex": span["nextIndex"],
            }
            self._printer.event(f"baseline gap: {message}", gap)
            if self._request.strict_baseline:
                raise UserError(f"--strict-baseline: {message}.")
        return ""

    def _print_delta(self, target: Target, at_once: bool) -> None:
        def is_news(digest: Digest) -> bool:
            shown = digest["entries"] or digest.get("alerts")
            return bool(shown or (digest["accounting"]["raw"]["count"] and not self._request.quiet_empty))

        def render(digest: Digest) -> str:
            return self._printer.delta_text(digest) if is_news(digest) else ""

        target.mark_printed()
        request = self._request._replace(debounce_sec=0.0) if at_once else self._request
        try:
            digest = deliver(target.choice, request, render, self._printer.write)
        except DeclinedError as declined:
            self._report_problem(target, "cursor-continuity-blocked", str(declined))
            return
        except OSError as error:
            if error.filename not in target.source.files:  # Our own output or state has failed.
                raise
            self._report_problem(target, "transcript-read-error", f"cannot read the transcript: {reason(error)}")
            return
        target.last_digest, target.problem = {**digest, "entries": []}, None
        if digest["accounting"]["filtered"].get("unstableContent"):
            target.mark_changed()
        if is_news(digest):
            self._deltas, self._last_delta_at, self._silent_since = self._deltas + 1, now(), time.monotonic()
            self._printer.log_delta(digest)

    def _report_problem(self, target: Target, health_reason: str, message: str) -> None:
        if target.problem != (health_reason, message):
            target.problem = (health_reason, message)
            self._heartbeat()

    def _look_around(self, target: Target, changed: list[Log]) -> None:
        """Another log that changes may be this session's continuation, or a newer session in the same folder."""
        watched = target.session
        logs = (log for log in changed if not log.subagent and log.key not in {watched.log.key, *target.passed_over})
        for other in as_candidates(logs, watched.cwd or self._request.cwd):
            if other.pin == watched.pin:
                # A position in frames belongs to one file, so such a session is never followed to another.
                target.may_have_moved |= not watched.has_frames and not watched.is_at(other.log.path)
            elif other.subagent or (other.tier, other.runtime) != ("A", watched.runtime):
                if other.cwd:  # Until a log names its folder, it may yet turn out to be here.
                    target.passed_over.add(other.log.key)
            elif other.pin not in target.passed_over and other.modified >= last_written(watched.log):
                target.passed_over |= {other.pin, other.log.key}
                self._printer.event(
                    f"a newer session is here: {other.pin}. Still watching {watched.pin}",
                    {"type": "newer-session-candidate", "watched": _brief(watched), "candidate": _brief(other)},
                )

    def _follow(self, target: Target) -> None:
        """Go on in the session's current log, after printing what is still unread in the one that it has left."""
        left, target.may_have_moved = target.session, False
        try:
            current = choose(self._request._replace(session=left.pin)).winner
        except (UserError, OSError):
            return  # The log is being moved again, and its new path will be noticed.
        if not left.is_at(current.log.path):
            if os.path.exists(left.log.path) and (saved := target.saved()) and left.is_at(saved["transcriptPath"]):
                self._print_delta(target, at_once=True)
            target.move_to(current)

    def _heartbeat(self) -> None:
        self._silent_since = time.monotonic()
        targets = [target.status() for target in self._targets]
        behind, errors = sum(target["recordsBehind"] for target in targets), [t["error"] for t in targets if t["error"]]
        heartbeat: Heartbeat = {
            "type": "heartbeat",
            "targetCount": len(targets),
            "recordsBehind": behind,
            "healthy": not errors,
            "eventCount": self._deltas,
            "targets": targets,
        }
        message = f"still watching {len(targets)} session(s), {behind} record(s) behind"
        self._printer.event("; ".join([message, *errors]), heartbeat)

    def _status(self) -> WatcherStatus:
        request, targets = self._request, [target.status() for target in self._targets]
        first = targets[0] if targets else None
        return {
            "pid": os.getpid(),
            "runtime": first["runtime"] if first and request.runtime == "auto" else request.runtime,
            "requestedRuntime": request.runtime,
            "resolvedRuntime": first["runtime"] if first else None,
            "cwd": request.cwd,
            "session": request.session,
            "reader": request.reader,
            "paused": self._paused,
            "startedAt": self._started_at,
            "pollSec": request.poll_sec,
            "debounceSec": request.debounce_sec,
            "maxPendingSec": request.max_pending_sec,
            "heartbeatSec": request.heartbeat_sec or 0,
            "staleAfterSec": request.poll_sec + request.debounce_sec + request.max_pending_sec,
            "lastPollAt": now(),
            "lastEventAt": self._last_delta_at or None,
            "eventCount": self._deltas,
            "sessionId": first["sessionId"] if first else None,
            "transcriptPath": first["transcriptPath"] if first else None,
            "targets": targets,
            "lastError": next(filter(None, (target["error"] for target in targets)), None),
        }


def _brief(candidate: Candidate) -> Reply:
    return {**candidate.identity(), "mtime": int(last_written(candidate.log)), "size": candidate.size}
