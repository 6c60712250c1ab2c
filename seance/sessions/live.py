"""The agents that are running now, and what each is doing."""

import os
from collections.abc import Iterator
from contextlib import suppress

from seance.agents import CLIENT_IDS, all_clients, get_client
from seance.agents.base import Client, SelfReport
from seance.events import State
from seance.linux import procfs
from seance.linux.procfs import CLOCK_SLACK
from seance.sessions.claims import ask_monitors
from seance.sessions.discovery import Discovery
from seance.sessions.live_agent import LiveAgent
from seance.sessions.recent import recent_status
from seance.sessions.tracker import describe
from seance.text import clean, clean_name


def live_agents(discovery: Discovery) -> list[LiveAgent]:
    """Those that need input first, then those at work."""
    agents = list(_from_monitors())
    programs = procfs.find_programs(program for client in all_clients() for program in client.programs)
    for client in all_clients():
        agents += [_from_report(discovery, client, report) for report in live_reports(discovery, client)]
        known = [agent for agent in agents if agent.agent == client.id]
        known_pids = {agent.pid for agent in known}
        pids = [pid for pid, program in programs.items() if program in client.programs]
        if any(known_pids.isdisjoint((pid, procfs.parent(pid))) for pid in pids):
            from seance.sessions.launches import launched_agents  # psutil is slow to load

            agents += launched_agents(discovery, client, pids, known)
    order = [State.NEEDS_INPUT, State.RUNNING, State.IDLE]
    return sorted(agents, key=lambda agent: (order.index(agent.state), agent.since or 0, agent.pid or 0))


def live_reports(discovery: Discovery, client: Client) -> Iterator[SelfReport]:
    """A killed client leaves its report behind, and its pid may since have gone to another process."""
    for root in discovery.roots_of(client):
        for report in client.self_reports(root.path):
            started = procfs.start_time(report.pid)
            if started is None:
                continue
            if report.start_ticks == procfs.start_ticks(report.pid) or (
                not report.start_ticks and started <= report.written + CLOCK_SLACK
            ):
                yield report


def _from_monitors() -> Iterator[LiveAgent]:
    for facts in ask_monitors():
        if procfs.start_time(facts["pid"]) is None:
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
            logged = recent_status(client.logs_in(path)[0]).status
            tool = clean(describe(logged._replace(state=report.state)), 200)
    cwd, note, session_id = clean_name(report.cwd), clean(report.note, 80), clean_name(report.session_id)
    return LiveAgent(
        client.id, report.pid, cwd, report.state, report.since, tool, note, session_id, path, clean_name(report.path)
    )
