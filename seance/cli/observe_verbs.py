"""What each verb of `observe` calls and prints."""

import sys
from functools import partial
from typing import Any

from seance.agents.fields import Record
from seance.errors import UserError
from seance.observer import control
from seance.observer.choice import choose, locate, lookup_diagnostics
from seance.observer.delivery import deliver, is_uncertain, render, review
from seance.observer.identity import whoami
from seance.observer.rendering import as_json, as_json_line
from seance.observer.request import BLOCKED, DeclinedError, Request
from seance.observer.state import Positions
from seance.sessions.discovery import Discovery
from seance.sessions.pins import split_pin
from seance.text import clean
from seance.text.times import now

_VERBS = (
    "review, catch-up, locate, whoami, state get|reset|clear, watch, catch-up-then-watch,"
    " watch-ctl status|pause|resume|flush|stop"
)


def run(words: tuple[str, ...], request: Request, flags: dict[str, Any], discovery: Discovery) -> int:
    if request.runtime == "both" and words[:1] not in (("watch",), ("catch-up-then-watch",), ("watch-ctl",)):
        raise UserError("--runtime both is for watches only.")
    match words:
        case ["review" | "catch-up" as verb]:
            return _digest(request, discovery, is_review=verb == "review", mark_read=flags["mark_read"])
        case ["locate"]:
            found = locate(request, discovery) | (
                {"lookupDiagnostics": lookup_diagnostics(request.cwd, discovery)} if flags["debug"] else {}
            )
            lines = (
                f"Winner: {_pin(found['winner'])}",
                f"Tier: {found['tier']}",
                f"Transcript: {found['winner']['transcriptPath']}",
            )
            _answer(request, found, *lines, f"Fallbacks: {len(found['fallbacks'])}")
        case ["whoami"]:
            me = whoami(request.cwd, discovery)
            _answer(request, me, f"{me['runtime']}:{me['session']}", me["transcript"], f"source: {me['source']}")
        case ["state", "get" | "reset" | "clear" as operation]:
            _state(operation, request)
        case ["watch" | "catch-up-then-watch" as verb]:
            _watch(request, flags, discovery, show_backlog=verb != "watch")
        case ["watch-ctl", "status"]:
            status = control.status()
            _answer(request, status, *(list(map(_watcher_line, status["watchers"])) or [status["message"]]))
        case ["watch-ctl", directive] if directive in control.DIRECTIVES:
            reply = control.direct(directive, request, flags["pid"], cwd_given=flags["cwd"] is not None)
            _answer(request, reply, reply.get("message") or f"Sent {directive} to watcher {reply['watcher']['pid']}.")
        case _:
            raise UserError(
                f"{'Unknown verb: ' + ' '.join(words) if words else 'A verb is missing'}. The verbs are {_VERBS}."
            )
    return 0


def decline(declined: DeclinedError, is_json: bool) -> None:
    payload: Record = declined.payload
    sessions = [
        f"  {_pin(c)}  {c['recordedCwd']}  {c['ageSec']}s old, {c['realMessageCount']} messages"
        for c in payload.get("candidates") or payload.get("globalRecent", ())
    ]
    others = [f"  worktree: {path}" for path in payload.get("sisters", ())] + [
        f"  watcher {w['pid']} in {w['cwd']}" for w in payload.get("watchers", ())
    ]
    heading = ["The latest sessions elsewhere:"] if payload.get("globalRecent") else []
    prose = "".join(f"{clean(line, lines=True)}\n" for line in (str(declined), *others, *heading, *sessions))
    _write(as_json(payload) if is_json else prose)


def _write(text: str) -> None:
    sys.stdout.write(text)
    sys.stdout.flush()


def _answer(request: Request, payload: Record, *lines: str) -> None:
    _write(as_json(payload) if request.as_json else "".join(f"{line}\n" for line in lines))


def _pin(session: Record) -> str:
    return f"{session['runtime']}:{session['sessionId']}"


def _watcher_line(watcher: Record) -> str:
    health = ", ".join(watcher["healthReasons"]) or "healthy"
    sessions = ", ".join(map(_pin, watcher["targets"])) or "no session yet"
    return f"Watcher {watcher['pid']} in {watcher['cwd']}: {sessions} ({'paused, ' * watcher['paused']}{health})"


def _digest(request: Request, discovery: Discovery, is_review: bool, mark_read: bool) -> int:
    choice = choose(request, discovery)
    if is_review and not mark_read:
        _write(render(digest := review(choice, request), request))
    else:
        if watcher := Positions(request.reader).watcher_of(choice.winner.pin):
            message = f"Watcher {watcher} is on this session, and shares this reader's position."
            if choice.winner.has_frames:
                raise DeclinedError(BLOCKED, message, ownerConflict=True, runtime="cursor", cwd=request.cwd)
            choice = choice._replace(warnings=(*choice.warnings, message))
        digest = deliver(choice, request, discovery, partial(render, request=request), _write, from_start=is_review)
    for warning in (warning for warning in digest["warnings"] if warning.startswith("Not understood")):
        print(f"[session-observer] {warning}", file=sys.stderr)
    return BLOCKED if is_uncertain(digest) else 0


def _state(operation: str, request: Request) -> None:
    positions = Positions(request.reader)
    if operation == "get":
        rows = positions.rows()
        lines = [
            f"{pin}  offset={row['lastRecordIndex']}/{row['lastTotalRecords']}  lastReadAt={row.get('lastReadAt')}"
            for pin, row in rows.items()
        ]
        _answer(request, {"schemaVersion": 1, "sessions": rows}, *(lines or ["No session has been read."]))
    elif operation == "clear":
        for pin in positions.pins():
            positions.reset(pin, forget=True)
        _answer(request, {"cleared": True}, "Cleared every position.")
    elif request.session:
        runtime, session_id = split_pin(request.session)
        positions.reset(positions.full_pin(request.session))
        _answer(request, {"reset": True, "runtime": runtime, "sessionId": session_id}, f"Reset {request.session}.")
    elif request.runtime != "auto":
        pins = [pin for pin in positions.pins() if pin.startswith(f"{request.runtime}:")]
        for pin in pins:
            positions.reset(pin)
        _answer(
            request,
            {"reset": True, "runtime": request.runtime, "count": len(pins), "recovery": None},
            f"Reset {len(pins)} session(s).",
        )
    else:
        raise UserError("state reset needs --session or --runtime.")


def _watch(request: Request, flags: dict[str, Any], discovery: Discovery, show_backlog: bool) -> None:
    from seance.observer.announcer import Announcer  # inotify is slow to load
    from seance.observer.watching import Watch, WatchOptions

    minutes = None if flags["until_stopped"] else flags["max_runtime_min"]
    options = WatchOptions(
        show_backlog=show_backlog,
        poll=flags["poll_sec"],
        max_pending=flags["max_pending_sec"],
        max_runtime=minutes and minutes * 60,
        heartbeat=flags["heartbeat_sec"],
        quiet_empty=flags["quiet_empty"],
        strict_baseline=flags["strict_baseline"],
    )
    request = request._replace(debounce=request.debounce or Request._field_defaults["debounce"])
    try:
        Watch(request, options, discovery, Announcer(request, _write, flags["event_log"])).run()
    except (UserError, DeclinedError) as error:
        if request.as_json:
            _write(as_json_line({"type": "error", "ts": now(), "message": str(error)}))
        raise UserError(str(error)) from error
