"""The sessions that a project has. A session belongs where it began, and also where it has moved to."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from seance.agents import get_client
from seance.agents.base import Log, LogLayout
from seance.observer.candidates import RECENT, Candidate, as_candidates
from seance.sessions.continuations import current_first, distinct
from seance.sessions.discovery import Discovery
from seance.worktrees import other_worktrees

_WEEK = 7 * 86400


def in_project(discovery: Discovery, runtimes: Collection[str], cwd: str) -> list[Candidate]:
    """Of each client's logs, the likely ones are opened first, and the rest only if those hold nothing."""
    worktrees = other_worktrees(cwd)

    def among(logs: Iterable[Log]) -> list[Candidate]:
        opened = (c for c in as_candidates(distinct(sorted(logs)), cwd) if not c.subagent and c.runtime in runtimes)
        sessions = _one_for_each_session(opened)
        _promote_arrivals(sessions, cwd, worktrees)
        return [session for session in sessions if session.tier]

    found: list[Candidate] = []
    last_resort: set[Log] = set()
    for client in map(get_client, sorted({get_client(name).shares_logs_with or name for name in runtimes})):
        logs = {log for log in client.best_copies(discovery.logs(client)) if not log.subagent}
        if not logs:
            continue
        likely_ids = {log.session_id for log in filter(_likelihood(client, cwd, worktrees), logs)}
        likely = {log for log in logs if log.session_id in likely_ids}
        if client.folder_names(cwd):
            found += among(likely)
            last_resort |= logs - likely
        else:
            found += among(likely) or among(logs - likely)
    return found or among(last_resort)


def _likelihood(client: LogLayout, cwd: str, worktrees: list[str]) -> Callable[[Log], bool]:
    """A log is judged by its folder's name if the client names folders after projects, and else by its age.

    A log that was written a moment ago is always likely, since its session may have been moved anywhere.
    """
    paths = {Path(cwd), Path(cwd).resolve()}
    related = [*worktrees, *(str(parent) for path in paths for parent in path.parents)]
    marks = [f"/{name}" for path in paths for name in client.folder_names(str(path))]
    marks += [f"/{name}/" for folder in related for name in client.folder_names(folder)]
    since = time.time() - (RECENT if marks else _WEEK)
    return lambda log: any(mark in log.path for mark in marks) or log.modified() > since


def _one_for_each_session(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Transcripts of frames stay apart, because the contract refuses a position where two of them have one id."""
    by_session: dict[str, dict[Log, Candidate]] = defaultdict(dict)
    for candidate in candidates:
        by_session[candidate.log.path if candidate.has_frames else candidate.pin][candidate.log] = candidate
    return [_merged(parts) for parts in by_session.values()]


def _merged(parts: dict[Log, Candidate]) -> Candidate:
    """The current log stands for the session, and the session is as near as the nearest of its logs."""
    current, *left = current_first(parts)
    session = parts[current]
    session.other_logs = left
    session.tier = min((part.tier for part in parts.values() if part.tier), default=None)
    return session


def _promote_arrivals(sessions: list[Candidate], cwd: str, worktrees: list[str]) -> None:
    """A session that began nearby and works here now is as near as one that began here.

    That takes reading a log's last turn, so it is asked only of sessions newer than all that began here.
    """
    since = max([time.time() - _WEEK, *(session.modified for session in sessions if session.tier == "A")])
    for session in sessions:
        is_nearby = session.tier == "B" or session.cwd in worktrees
        if is_nearby and session.modified >= since and session.is_now_in(cwd):
            session.tier = "A"
