"""Matching a client's processes with their logs, where neither a monitor nor the client itself says."""

from collections.abc import Iterator
from contextlib import suppress

from seance.agents.base import Client, Log
from seance.events import State
from seance.linux import processes, procfs
from seance.linux.procfs import CLOCK_SLACK
from seance.sessions.discovery import Discovery
from seance.sessions.live_agent import LiveAgent
from seance.sessions.reader import read_head
from seance.sessions.recent import last_writer, recent_status
from seance.sessions.tracker import describe
from seance.text import clean, clean_name

_APPROVAL_DOUBT = "or waiting for approval: its log cannot tell"
_NO_LOG = "no log found yet"  # it has had no prompt, or it logs where we do not look


def terminals(client: Client, pids: list[int]) -> dict[int, list[int]]:
    """Each launch of a client, by its topmost process, with its helpers. Daemons belong to no launch."""
    own = [pid for pid in pids if not client.is_daemon(processes.arguments(pid))]
    launches: dict[int, list[int]] = {}
    for pid in own:
        top = pid
        for ancestor in processes.ancestors(pid):
            if ancestor not in own:
                break
            top = ancestor
        launches.setdefault(top, []).append(pid)
    return launches


def held_logs(discovery: Discovery, pids: list[int]) -> list[Log]:
    paths = (path for pid in pids for path in processes.files_written(pid))
    return list(filter(None, map(discovery.own_log_at, map(discovery.as_configured, paths))))


def launched_agents(
    discovery: Discovery, client: Client, pids: list[int], known: list[LiveAgent]
) -> Iterator[LiveAgent]:
    """One for each launch among `pids` that is not already `known`."""
    launches = terminals(client, pids)
    daemons = [pid for pid in pids if not any(pid in members for members in launches.values())]
    served = {log: pid for pid in daemons for log in held_logs(discovery, [pid])}
    unplaced: dict[str, list[int]] = {}
    known_pids, taken = {agent.pid for agent in known if agent.pid}, {agent.log for agent in known}
    for top, members in launches.items():
        held = held_logs(discovery, members)
        taken.update(log.path for log in held)
        if not known_pids.isdisjoint([*members, procfs.parent(top)]):
            continue
        if not held and client.logs_pid:
            family = processes.family(top)
            held = [log for log in _written_since(discovery, client, [top]) if last_writer(log) in family]
        if logs := _newest_first(held):
            yield _from_log(client, top, *logs[0])
        elif (cwd := procfs.working_folder(top)) or procfs.start_time(top):  # unless it has just ended
            unplaced.setdefault(cwd, []).append(top)
    for cwd, tops in unplaced.items():
        candidates = [] if client.logs_pid else _written_since(discovery, client, tops, list(served) or None)
        logs = [
            (log, folder)
            for log, folder in _newest_first(candidates)
            if log.path not in taken and discovery.is_in(log, folder, cwd)
        ]
        for log, _ in logs[: len(tops)]:
            served.pop(log, None)
            yield _from_log(client, tops[0] if len(tops) == 1 else None, log, cwd)
        for top in tops[len(logs) :]:
            pid, since = top if not logs else None, procfs.start_time(top)
            yield LiveAgent(client.id, pid, clean_name(cwd), since=since, note=_NO_LOG, decided_by=_NO_LOG)
    # A daemon holds a log long after its terminal has gone. Only a turn in progress shows that it is alive.
    for log, cwd in _newest_first(list(served)):
        if (agent := _from_log(client, served[log], log, cwd)).state is not State.IDLE:
            yield agent


def _written_since(discovery: Discovery, client: Client, pids: list[int], among: list[Log] | None = None) -> list[Log]:
    started = min(filter(None, map(procfs.start_time, pids)), default=0.0) - CLOCK_SLACK
    return [log for log in among or discovery.file_logs(client) if log.modified() >= started]


def _newest_first(logs: list[Log]) -> list[tuple[Log, str]]:
    """With each one's folder. Sub-agents are left out."""
    found = []
    for log in sorted(set(logs), key=Log.modified, reverse=True):
        with suppress(OSError):
            if not (parser := read_head(log).parser).subagent:
                found.append((log._replace(session_id=parser.session_id), parser.cwd))
    return found


def _from_log(client: Client, pid: int | None, log: Log, cwd: str) -> LiveAgent:
    cwd = clean_name(cwd or procfs.working_folder(pid or 0))
    agent = LiveAgent(client.id, pid, cwd, session_id=clean_name(log.session_id), log=log.path)
    try:
        status, since, decided_by = recent_status(log)
    except OSError:
        return agent._replace(note="its log cannot be read")
    doubtful = status.state is State.RUNNING and status.step and not client.logs_approvals
    tool = clean(describe(status), 200)
    note = _APPROVAL_DOUBT if doubtful else clean(status.question or "", 80)
    return agent._replace(state=status.state, since=since, tool=tool, note=note, decided_by=decided_by)
