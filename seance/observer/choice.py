"""Which session is meant, be it a peer's or the caller's own. Where that is not clear, nothing is guessed."""

import os
import re
from contextlib import suppress
from operator import attrgetter
from typing import NamedTuple

from seance.agents import CLIENT_IDS, all_clients, get_client
from seance.agents.base import Log
from seance.errors import UserError
from seance.observer.candidates import LIVE, Candidate, as_candidates, best_tier, liveliness, ranked
from seance.observer.positions import ReadPositions
from seance.observer.project import in_project
from seance.observer.request import AMBIGUOUS, NO_MATCH, DeclinedError, DigestRequest
from seance.observer.schema import Reply
from seance.sessions.ids import find_pinned, resolve_pin
from seance.text import clean_name
from seance.worktrees import other_worktrees

_SELF = "SESSION_OBSERVER_SELF"
_MOST_LISTED, _MOST_ELSEWHERE, _MOST_OPENED = 10, 5, 50
_written = attrgetter("modified")


class Choice(NamedTuple):
    winner: Candidate
    fallbacks: tuple[Candidate, ...] = ()
    pinned: bool = False
    copies: int = 1
    warnings: tuple[str, ...] = ()

    def with_warning(self, warning: str) -> "Choice":
        return self._replace(warnings=(*self.warnings, warning))


def choose(request: DigestRequest, keeps_position: bool = True) -> Choice:
    if request.session:
        return _pinned(request.session, request, keeps_position)
    nearest = best_tier(candidates := _matching(request, without_self=True))
    if request.runtime == "auto":
        candidates = _one_runtime(nearest, request)
    winner, *fallbacks = tier = ranked(best_tier(candidates), request.discovery)
    _require_engaged(tier, runtime=winner.runtime, cwd=request.cwd)
    if ties := _ties(winner, fallbacks, request):
        message = "Several sessions fit equally well. Choose one with --session."
        raise _declined(AMBIGUOUS, message, [winner, *ties], ties=True, runtime=winner.runtime, cwd=request.cwd)
    choice = Choice(winner, tuple(fallbacks[:_MOST_LISTED]), copies=sum(c.pin == winner.pin for c in candidates))
    if any(map(winner.is_apart_from, nearest)):
        choice = choice.with_warning(f"Several projects are below this folder. This one is {clean_name(winner.cwd)}.")
    if request.snippet:
        choice = choice.with_warning("This session was chosen by --snippet.")
    return choice.with_warning("This is the caller's own session.") if winner.pin in _own_pins() else choice


def _pinned(pin: str, request: DigestRequest, keeps_position: bool) -> Choice:
    """A pin may name a log that its session has left. A review reads that log, but a position follows the session."""
    (named, *_), logs = resolve_pin(pin, request.discovery)
    if not keeps_position and not os.path.samefile(named.path, logs[0].path):
        warning = f"This session has carried on in {clean_name(logs[0].path)}."
        return Choice(Candidate(named, request.cwd), pinned=True, warnings=(warning,))
    winner = Candidate(logs[0], request.cwd)
    winner.other_logs = logs[1:]
    return Choice(winner, pinned=True, copies=len(logs))


def _ties(winner: Candidate, others: list[Candidate], request: DigestRequest) -> list[Candidate]:
    """Those that are much like the winner, and those of other projects that are at work as much as it is."""
    neighbours = [other for other in others if winner.is_apart_from(other) and other.engagement["engaged"]]
    live = liveliness([winner, *neighbours], request.discovery)
    return [other for other in others if winner.ties_with(other) or 0 < live.get(other, 0) >= live[winner]]


def locate(request: DigestRequest) -> tuple[list[Candidate], Reply]:
    """The best tier in order, and the whole ranking as JSON."""
    matching = _matching(request, without_self=False)
    winner, *fallbacks = tier = ranked(best_tier(matching), request.discovery)
    _require_engaged(tier, cwd=request.cwd)
    located: dict[str, object] = {
        "winner": {**winner.describe(), "active": winner.active},
        "tier": winner.tier,
        "ties": [other.describe() for other in _ties(winner, fallbacks, request)],
        "fallbacks": [other.describe() for other in fallbacks],
    }
    if request.snippet:
        located["snippet"] = {"query": request.snippet, "matches": [candidate.describe() for candidate in matching]}
    if request.debug:
        located["lookupDiagnostics"] = _expected_folders(request)
    return tier, located


def whoami(request: DigestRequest) -> tuple[Candidate, str]:
    """The caller's own session, and the kind of evidence for it."""
    cwd, signals = request.cwd, _own_pins() or _own_runtimes()
    here = [c for c in in_project(request.discovery, _own_runtimes() or CLIENT_IDS, cwd) if c.tier == "A"]
    source, found = "same-cwd-transcript", here if signals else []
    if _own_pins():
        source, found = "explicit-self" if _explicit_pin() else "harness-environment", []
        for pin in _own_pins():
            with suppress(UserError):
                named = as_candidates(find_pinned(pin, request.discovery)[:1], cwd)
                found += [c for c in named if c.tier == "A" or c.is_now_in(cwd)]
    if len(signals) > 1 or len(found) > 1:
        message = f"More than one session could be this one. Set {_SELF} to its pin."
        raise _declined(AMBIGUOUS, message, found or here, ambiguousIdentity=True, signals=signals, cwd=cwd)
    if not found:
        message = f"Nothing says which session in {cwd} this is. Set {_SELF} to its pin."
        raise _declined(NO_MATCH, message, here, noIdentity=True, cwd=cwd)
    return found[0], source


def _explicit_pin() -> str | None:
    named, session_id = os.environ.get(_SELF, ""), os.environ.get("SESSION_OBSERVER_SESSION_ID")
    return named if ":" in named else f"{named}:{session_id}" if named and session_id else None


def _own_pins() -> list[str]:
    if pin := _explicit_pin():
        return [pin]
    variables = ((runtime, name) for runtime in _own_runtimes() for name in get_client(runtime).own_session_variables)
    return sorted({f"{runtime}:{value}" for runtime, name in variables if (value := os.environ.get(name))})


def _own_runtimes() -> list[str]:
    if (named := os.environ.get(_SELF, "").partition(":")[0]) in CLIENT_IDS:
        return [named]
    return [c.id for c in all_clients() if any(map(os.environ.get, c.own_session_variables + c.own_presence_variables))]


def _matching(request: DigestRequest, without_self: bool) -> list[Candidate]:
    cwd, is_auto = request.cwd, request.runtime == "auto"
    runtimes, where = CLIENT_IDS if is_auto else (request.runtime,), {"runtime": request.runtime, "cwd": cwd}
    candidates = in_project(request.discovery, runtimes, cwd)
    if without_self:
        candidates = _without_self(candidates, is_auto)
    if not candidates:
        logs = {log for name in runtimes for log in request.discovery.logs(get_client(name)) if not log.subagent}
        recent, sisters = _latest(logs, cwd), other_worktrees(cwd)
        message = f"No {'other agent' if is_auto else request.runtime} session was found for {cwd}."
        details = [f"  worktree: {path}" for path in sisters]
        if recent:
            details += ["The latest sessions elsewhere:", *map(Candidate.summary, recent)]
        described = [candidate.describe() for candidate in recent]
        raise DeclinedError(NO_MATCH, message, details, noMatch=True, sisters=sisters, globalRecent=described, **where)
    if (snippet := request.snippet) and not (candidates := [c for c in candidates if c.contains(snippet)]):
        raise DeclinedError(NO_MATCH, "No session here holds that snippet.", noMatch=True, snippet=snippet, **where)
    return candidates


def _latest(logs: set[Log], cwd: str) -> list[Candidate]:
    """Sessions that share a file share its time too, so more are opened than are listed."""
    opened = as_candidates(sorted(logs, key=Log.modified, reverse=True)[:_MOST_OPENED], cwd)
    oldest_first = {candidate.pin: candidate for candidate in sorted(opened, key=_written)}
    return sorted(oldest_first.values(), key=_written, reverse=True)[:_MOST_ELSEWHERE]


def _without_self(candidates: list[Candidate], is_auto: bool) -> list[Candidate]:
    """Leave out the caller's own session: it is always the most active, but hardly ever the one wanted."""
    pins, named = _own_pins(), os.environ.get(_SELF)
    others = [candidate for candidate in candidates if candidate.pin not in pins]
    # For a transcript with frames, the client's session variable is also the way to give an exact identity.
    exact = [candidate for candidate in candidates if candidate.has_frames and candidate.pin in pins]
    if exact and named is None and all(other.runtime == exact[0].runtime for other in others):
        return exact
    if not is_auto:
        return others or candidates
    if named in CLIENT_IDS:
        return [candidate for candidate in others if candidate.runtime != named]
    return [candidate for candidate in others if candidate.runtime not in _own_runtimes()] or others


def _one_runtime(candidates: list[Candidate], request: DigestRequest) -> list[Candidate]:
    """Keep the only runtime here, else the only one that this reader has read, else the only one that is live."""
    if len(runtimes := sorted({candidate.runtime for candidate in candidates})) == 1:
        return candidates
    read_before, live = ReadPositions(request.reader).pins(), liveliness(candidates, request.discovery)
    for preferred in (
        {c.runtime for c in candidates if c.pin in read_before},
        {c.runtime for c in candidates if live[c] == LIVE},
    ):
        if len(preferred) == 1:
            return [candidate for candidate in candidates if candidate.runtime in preferred]
    message = f"Sessions of {' and '.join(runtimes)} are here. Choose with --runtime or --session."
    listed = ranked(candidates, request.discovery)[:_MOST_LISTED]
    raise _declined(AMBIGUOUS, message, listed, ambiguousRuntime=True, runtimes=runtimes, cwd=request.cwd)


def _require_engaged(tier: list[Candidate], **where: str) -> None:
    if not tier[0].engagement["engaged"]:
        message = "No session here holds a message from the user. Read one anyway with --session."
        raise _declined(AMBIGUOUS, message, tier, unengagedOnly=True, tier=tier[0].tier, **where)


def _declined(exit_code: int, message: str, listed: list[Candidate], /, **payload: object) -> DeclinedError:
    described = [candidate.describe() for candidate in listed]
    return DeclinedError(exit_code, message, list(map(Candidate.summary, listed)), **payload, candidates=described)


def _expected_folders(request: DigestRequest) -> Reply:
    """Where each client that can tell would keep this project's logs, under the client's id in camel case."""
    return {
        re.sub(r"-(.)", lambda match: match[1].upper(), client.id): [
            {"encoded": os.path.basename(path), "path": path, "exists": os.path.isdir(path)} for path in folders
        ]
        for client in all_clients()
        if (folders := list(map(os.path.dirname, request.discovery.likely_paths(client, request.cwd, ""))))
    }
