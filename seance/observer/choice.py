"""Choosing the session to read. Where it is not clear, the caller is told rather than guessed for."""

import os
from contextlib import suppress
from glob import escape, glob
from typing import NamedTuple

from seance.agents import CLIENT_IDS, all_clients, get_client
from seance.agents.base import Client, Log
from seance.agents.fields import Record
from seance.observer.candidates import Candidate, as_candidates, best_tier, in_project, liveliness, ranked
from seance.observer.identity import own_pins, own_runtimes
from seance.observer.request import AMBIGUOUS, NO_MATCH, DeclinedError, Request
from seance.observer.state import Positions
from seance.sessions.discovery import Discovery
from seance.sessions.pins import find_pinned

_FALLBACKS_SHOWN = 10


class Choice(NamedTuple):
    winner: Candidate
    fallbacks: tuple[Candidate, ...] = ()
    pinned: bool = False
    copies: int = 1
    warnings: tuple[str, ...] = ()

    def header(self) -> Record:
        """The part of a digest that says which session it is of, and why."""
        winner = self.winner
        return winner.identity() | {
            "matchedTier": None if self.pinned else winner.tier,
            "widenedFrom": None,
            "active": winner.active and not self.pinned,
        }

    def described_fallbacks(self) -> list[Record]:
        return [candidate.describe() for candidate in self.fallbacks[:_FALLBACKS_SHOWN]]


def choose(request: Request, discovery: Discovery) -> Choice:
    if request.session:
        copies = find_pinned(request.session, discovery)
        return Choice(Candidate(copies[0], request.cwd), pinned=True, copies=len(copies))
    candidates = _matching(request, discovery, without_self=True)
    if request.runtime == "auto":
        candidates = _one_runtime(best_tier(candidates), request, discovery)
    winner, *fallbacks = tier = ranked(best_tier(candidates), discovery)
    where = {"runtime": winner.runtime, "cwd": request.cwd}
    if not winner.engagement["engaged"]:
        raise _unengaged(tier, where)
    if ties := [other for other in fallbacks if winner.ties_with(other)]:
        described = [candidate.describe() for candidate in (winner, *ties)]
        raise DeclinedError(
            AMBIGUOUS,
            "Several sessions fit equally well. Choose one with --session.",
            ties=True,
            candidates=described,
            **where,
        )
    warnings: tuple[str, ...] = ("This session was chosen by --snippet.",) if request.snippet else ()
    if winner.pin in own_pins():
        warnings += ("This is the caller's own session.",)
    copies_found = sum(other.pin == winner.pin for other in candidates)
    return Choice(winner, tuple(fallbacks), copies=copies_found, warnings=warnings)


def locate(request: Request, discovery: Discovery) -> Record:
    matching = _matching(request, discovery, without_self=False)
    winner, *fallbacks = tier = ranked(best_tier(matching), discovery)
    if not winner.engagement["engaged"]:
        raise _unengaged(tier, {"cwd": request.cwd})
    located = {
        "winner": winner.describe() | {"active": winner.active},
        "tier": winner.tier,
        "ties": [other.describe() for other in fallbacks if winner.ties_with(other)],
        "fallbacks": [other.describe() for other in fallbacks],
    }
    matches = (
        {"snippet": {"query": request.snippet, "matches": [c.describe() for c in matching]}} if request.snippet else {}
    )
    return located | matches


def lookup_diagnostics(cwd: str, discovery: Discovery) -> Record:
    client = get_client("claude-code")
    folders = [os.path.dirname(path) for path in discovery.likely_paths(client, cwd, "")]
    return {
        "claudeCode": [
            {"encoded": os.path.basename(path), "path": path, "exists": os.path.isdir(path)} for path in folders
        ]
    }


def _clients(runtime: str) -> list[Client]:
    return all_clients() if runtime == "auto" else [get_client(runtime)]


def _matching(request: Request, discovery: Discovery, without_self: bool) -> list[Candidate]:
    candidates = in_project(discovery, _clients(request.runtime), request.cwd)
    if without_self:
        candidates = _without_self(candidates, request.runtime == "auto")
    where = {"runtime": request.runtime, "cwd": request.cwd}
    if not candidates:
        logs = {log for client in _clients(request.runtime) for log in discovery.logs(client) if not log.subagent}
        recent = [c.describe() for c in as_candidates(sorted(logs, key=Log.modified, reverse=True)[:5], request.cwd)]
        message = (
            f"No {'other agent' if request.runtime == 'auto' else request.runtime} session was found for {request.cwd}."
        )
        raise DeclinedError(
            NO_MATCH, message, noMatch=True, sisters=_worktrees(request.cwd), globalRecent=recent, **where
        )
    if request.snippet and not (candidates := [c for c in candidates if c.contains(request.snippet)]):
        raise DeclinedError(
            NO_MATCH, "No session here holds that snippet.", noMatch=True, snippet=request.snippet, **where
        )
    return candidates


def _without_self(candidates: list[Candidate], is_auto: bool) -> list[Candidate]:
    """The caller's own session is the liveliest of all, and the one that it never means."""
    pins, named = own_pins(), os.environ.get("SESSION_OBSERVER_SELF")
    others = [candidate for candidate in candidates if candidate.pin not in pins]
    named_exactly = [candidate for candidate in candidates if candidate.has_frames and candidate.pin in pins]
    if named_exactly and named is None and all(candidate.runtime == "cursor" for candidate in others):
        return named_exactly  # Cursor's variable is also the way to give a session's exact identity
    if not is_auto:
        return others or candidates
    if named in CLIENT_IDS:
        return [candidate for candidate in others if candidate.runtime != named]
    return [candidate for candidate in others if candidate.runtime not in own_runtimes()] or others


def _one_runtime(candidates: list[Candidate], request: Request, discovery: Discovery) -> list[Candidate]:
    """The only one here, else the only one that this reader has read before, else the only one that is live."""
    if len(runtimes := {candidate.runtime for candidate in candidates}) == 1:
        return candidates
    read_before, live = Positions(request.reader).pins(), liveliness(candidates, discovery)
    for preferred in (
        {c.runtime for c in candidates if c.pin in read_before},
        {c.runtime for c in candidates if live[c] == 2},
    ):
        if len(preferred) == 1:
            return [candidate for candidate in candidates if candidate.runtime in preferred]
    described = [candidate.describe() for candidate in ranked(candidates, discovery)[:_FALLBACKS_SHOWN]]
    message = f"Sessions of {' and '.join(sorted(runtimes))} are here. Choose with --runtime or --session."
    raise DeclinedError(
        AMBIGUOUS, message, ambiguousRuntime=True, runtimes=sorted(runtimes), candidates=described, cwd=request.cwd
    )


def _unengaged(tier: list[Candidate], where: dict[str, str]) -> DeclinedError:
    described = [candidate.describe() for candidate in tier]
    message = "No session here holds a message from the user. Read one anyway with --session."
    return DeclinedError(AMBIGUOUS, message, unengagedOnly=True, tier=tier[0].tier, candidates=described, **where)


def _worktrees(cwd: str) -> list[str]:
    """The repository's other worktrees, from its files: git could run whatever the project configures."""
    folder = cwd
    while not os.path.exists(git := os.path.join(folder, ".git")) and folder != "/":
        folder = os.path.dirname(folder)
    if os.path.isfile(git):
        git = os.path.normpath(os.path.join(folder, _first_line(git).removeprefix("gitdir: "), "../.."))
    linked = map(_first_line, glob(os.path.join(escape(git), "worktrees/*/gitdir")))
    return sorted({os.path.dirname(path) for path in (git, *linked) if path} - {folder})


def _first_line(path: str) -> str:
    with suppress(OSError), open(path, errors="replace") as file:
        return file.readline().strip()
    return ""
