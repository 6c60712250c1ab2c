"""Which live process is behind a session. When unsure, none."""

import os

from seance.agents import get_client
from seance.agents.base import Log
from seance.linux import processes, procfs
from seance.linux.procfs import CLOCK_SLACK
from seance.sessions.claims import ask_monitors
from seance.sessions.discovery import Discovery
from seance.sessions.launches import held_logs, terminals
from seance.sessions.live import live_reports
from seance.sessions.recent import last_writer


def terminal_process(discovery: Discovery, log: Log, cwd: str) -> int | None:
    """A process whose environment names the session's own pane. A shared daemon's would name another's."""
    client = get_client(log.client)
    reports = list(live_reports(discovery, client))
    if reported := [report.pid for report in reports if report.session_id == log.session_id]:
        return reported[0] if len(reported) == 1 else None
    if not os.path.isfile(log.path):
        return None
    if client.logs_pid and (writer := last_writer(log)):
        return writer if _could_have_written(writer, log) else None
    monitors = list(ask_monitors())
    if bound := [facts["pid"] for facts in monitors if facts["log"] == log.path]:
        return int(bound[0])
    named = list(procfs.find_programs(client.programs))
    holders = _holders(log, named) or _holders(log, procfs.own_pids())
    if own := [pid for pid in holders if not client.is_daemon(processes.arguments(pid))]:
        return own[0]
    elsewhere = {report.pid for report in reports} | {facts["pid"] for facts in monitors if facts["log"]}
    in_folder = {
        top: members
        for top, members in terminals(client, named).items()
        if discovery.is_in(log, cwd, procfs.working_folder(top))
    }
    if len(in_folder) != 1:
        return None
    ((top, members),) = in_folder.items()
    has_other_session = not elsewhere.isdisjoint(members) or held_logs(discovery, members)
    return top if _could_have_written(top, log) and not has_other_session else None


def _holders(log: Log, pids: list[int]) -> list[int]:
    return [pid for pid in pids if processes.holds_open(pid, log.path)]


def _could_have_written(pid: int, log: Log) -> bool:
    started = procfs.start_time(pid)
    return started is not None and started <= os.path.getmtime(log.path) + CLOCK_SLACK
