"""The agents that are running now, and what each is doing."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from seance.agents import CLIENT_IDS, all_clients, get_client
from seance.agents.base import Client, Log, SelfReport
from seance.events import State
from seance.sessions import processes
from seance.sessions.claims import ask_monitors
from seance.sessions.discovery import Discovery
from seance.sessions.reader import read_head
from seance.sessions.recent import last_writer, recent_status
from seance.status import describe
from seance.text import clean, clean_name

CLOCK_SLACK = 2.0  # a process's start time is known only to the second
_APPROVAL_DOUBT = "or waiting for approval: its log cannot tell"
_NO_LOG = "no log found yet"  # it has had no prompt, or it logs where we do not look


class LiveAgent(NamedTuple):
    agent: str
    pid: int | None  # None when several processes could be the one
    cwd: str
    state: State = State.IDLE
    since: float | None = None
    tool: str = ""
    note: str = ""
    session_id: str = ""
    log: str = ""
    decided_by: str = ""


def live_agents(discovery: Discovery) -> list[LiveAgent]:
    """Those that need input first, then those at work."""
    agents = list(_from_monitors())
    programs = processes.find_programs(program for client in all_clients() for program in client.programs)
    for client in all_clients():
        agents += [_from_report(discovery, client, report) for report in live_reports(discovery, client)]
        known = {agent.pid for agent in agents if agent.agent == client.id and agent.pid}
        if pids := [pid for pid, program in programs.items() if program in client.programs]:
            agents += _from_processes(discovery, client, pids, known)
    order = [State.NEEDS_INPUT, State.RUNNING, State.IDLE]
    return sorted(agents, key=lambda agent: (order.index(agent.state), agent.since or 0, agent.pid or 0))


def live_reports(discovery: Discovery, client: Client) -> Iterator[SelfReport]:
    """A killed client leaves its report behind, and its pid may since have gone to another process."""
    for root in discovery.roots_of(client):
        for report in client.self_reports(root.path):
            started = processes.start_time(report.pid)
            if started is None:
                continue
            if report.start_ticks == processes.start_ticks(report.pid) or (
                not report.start_ticks and started <= report.written + CLOCK_SLACK
            ):
                yield report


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
    return [log for log in discovery.logs_at(map(discovery.as_configured, paths)) if not log.chat_stamp]


def _from_monitors() -> Iterator[LiveAgent]:
    for facts in ask_monitors():
        if processes.start_time(facts["pid"]) is None:
            continue
        name, path = facts["agent"], facts["log"]
        session_id = get_client(name).logs_in(path)[0].session_id if path and name in CLIENT_IDS else ""
        note = "by activity alone" if facts["mode"] == "activity" else ""
        decided_by = f"its monitor: {facts['decided_by']}" + (f". Bound because {facts['evidence']}" if path else "")
        state, cwd = State(facts["state"]), clean_name(facts["cwd"])
        yield LiveAgent(
            name,
            facts["pid"],
            cwd,
            state,
            facts["since"],
            facts["tool"],
            note,
            clean_name(session_id),
            path,
            clean(decided_by),
        )


def _from_report(discovery: Discovery, client: Client, report: SelfReport) -> LiveAgent:
    path = next(filter(os.path.isfile, discovery.likely_paths(client, report.cwd, report.session_id)), "")
    tool = ""
    if path and report.state is not State.IDLE:
        with suppress(OSError):
            step = recent_status(client.logs_in(path)[0]).status.step
            tool = clean(describe(step, report.state), 200) if step else ""
    cwd, note, session_id = clean_name(report.cwd), clean(report.note, 80), clean_name(report.session_id)
    return LiveAgent(
        client.id, report.pid, cwd, report.state, report.since, tool, note, session_id, path, clean_name(report.path)
    )


def _from_processes(discovery: Discovery, client: Client, pids: list[int], known: set[int]) -> Iterator[LiveAgent]:
    launches = terminals(client, pids)
    daemons = [pid for pid in pids if not any(pid in members for members in launches.values())]
    served = {log: pid for pid in daemons for log in held_logs(discovery, [pid])}
    unplaced: dict[str, list[int]] = {}
    taken: set[Log] = set()
    for top, members in launches.items():
        held = held_logs(discovery, members)
        taken.update(held)
        if not known.isdisjoint([*members, *processes.ancestors(top)[:1]]):
            continue
        if not held and client.logs_pid:
            family = processes.family(top)
            held = [log for log in _written_since(discovery, client, [top]) if last_writer(log) in family]
        if logs := _newest_first(held):
            yield _from_log(client, top, *logs[0])
        else:
            unplaced.setdefault(processes.working_folder(top), []).append(top)
    for cwd, tops in unplaced.items():
        candidates = [] if client.logs_pid else _written_since(discovery, client, tops, list(served) or None)
        logs = [
            (log, folder)
            for log, folder in _newest_first(candidates)
            if log not in taken and discovery.is_in(log, folder, cwd)
        ]
        for log, _ in logs[: len(tops)]:
            served.pop(log, None)
            yield _from_log(client, tops[0] if len(tops) == 1 else None, log, cwd)
        for top in tops[len(logs) :]:
            pid, since = top if not logs else None, processes.start_time(top)
            yield LiveAgent(client.id, pid, clean_name(cwd), since=since, note=_NO_LOG, decided_by=_NO_LOG)
    # A daemon holds a log long after its terminal has gone. Only a turn in progress shows that it is alive.
    for log, cwd in _newest_first(list(served)):
        if (agent := _from_log(client, served[log], log, cwd)).state is not State.IDLE:
            yield agent


def _written_since(discovery: Discovery, client: Client, pids: list[int], among: list[Log] | None = None) -> list[Log]:
    started = min(filter(None, map(processes.start_time, pids)), default=0.0) - CLOCK_SLACK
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
    cwd = clean_name(cwd or processes.working_folder(pid or 0))
    agent = LiveAgent(client.id, pid, cwd, session_id=clean_name(log.session_id), log=log.path)
    try:
        status, since, decided_by = recent_status(log)
    except OSError:
        return agent._replace(note="its log cannot be read")
    doubtful = status.state is State.RUNNING and status.step and not client.logs_approvals
    tool = clean(describe(status.step, status.state), 200) if status.step else ""
    note = _APPROVAL_DOUBT if doubtful else clean(status.question or "", 80)
    return agent._replace(state=status.state, since=since, tool=tool, note=note, decided_by=decided_by)
