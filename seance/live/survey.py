"""Gathering the facts that `match` decides from: one client's processes, and the logs that could be theirs."""

import os
import pwd
import stat
import time
from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatch
from functools import cached_property
from glob import escape, iglob
from typing import NamedTuple

from seance.agents.base import Client, Log, Role, SelfReport
from seance.bounded import remember
from seance.events import TurnStarted
from seance.linux import processes
from seance.linux.birth import FILE_CLOCK_LAG, birth_time
from seance.linux.processes import Process
from seance.live.matching import LogFacts, ProcessFacts
from seance.live.wrapped import WrappedLaunch
from seance.sessions.discovery import Discovery, Root, client_roots
from seance.sessions.reader import read_head, read_last_turn
from seance.text.times import parse_time

_HEADS_KEPT = 1000
_LOOKS_FOR_HOME = 3
_JUST_SERVED = 60.0  # A daemon keeps a session for this long after its turn, so that the ending is reported.


class SurveyResult(NamedTuple):
    processes: list[ProcessFacts]
    facts: list[LogFacts]
    logs: dict[str, Log]  # by the path in their facts, which is the real one
    reports: dict[int, SelfReport]


def is_at_home(pid: int, home: str) -> bool:
    """A process with another HOME keeps its logs there, where we were not asked to look."""
    for _ in range(_LOOKS_FOR_HOME):  # One look is not enough, since it may have been changing its program just then.
        if variables := processes.environment(pid):
            return os.path.realpath(variables.get("HOME") or _account_home() or home) == os.path.realpath(home)
        if not processes.has_program(pid):
            return False
    return True  # It keeps its environment from us.


def _account_home() -> str:
    with suppress(KeyError):
        return pwd.getpwuid(os.getuid()).pw_dir
    return ""


class ProcessTree:
    """This user's processes at one moment."""

    def __init__(self, home: str) -> None:
        self.all = {process.pid: process for process in filter(None, map(processes.read_process, processes.own_pids()))}
        watched = {pid: w for pid, process in self.all.items() if (w := WrappedLaunch.watched_by(process))}
        self.monitors = list(watched.values())
        self._home = home
        # The monitor tells the home, because its launch shows none while it becomes the agent.
        self.wrapped = {w.pid: w for monitor, w in watched.items() if w.pid in self.all and self.is_at_home(monitor)}
        self._children: dict[int, list[int]] = {}
        for process in self.all.values():
            self._children.setdefault(process.parent, []).append(process.pid)

    def is_at_home(self, pid: int) -> bool:
        return is_at_home(pid, self._home)

    def families(self, pids: Iterable[int]) -> set[int]:
        found, pending = set(), list(pids)
        while pending:
            if (pid := pending.pop()) not in found:
                found.add(pid)
                pending += self._children.get(pid, ())
        return found


class Survey:
    """Surveys one client's processes and logs. It caches what is costly to find out again."""

    def __init__(self, client: Client, discovery: Discovery) -> None:
        self.client, self._discovery = client, discovery
        self._written: dict[str, None] | None = None  # logs that may be newer than a launch; None until listed
        self._reported: dict[str, set[Log]] = {}  # the logs of each session that a status file names
        self._bytes_written: dict[int, int | None] = {}
        self._holders: set[int] = set()
        self._heads: dict[str, LogFacts | None] = {}

    @cached_property
    def _own_roots(self) -> list[Root]:
        return client_roots(self.client, self._discovery.home, {})

    @property
    def roots(self) -> list[Root]:
        return self._discovery.roots_of(self.client) or self._own_roots

    @property
    def real_folders(self) -> tuple[str, ...]:
        return tuple(f"{os.path.realpath(root.path)}/" for root in self.roots)

    def holds(self, path: str) -> bool:
        return any(root.layout.holds(path) for root in self.roots)

    def is_report(self, path: str) -> bool:
        return any(
            root.report_pattern and fnmatch(path, f"{escape(root.path)}/{root.report_pattern}") for root in self.roots
        )

    def note_written(self, log: Log) -> None:
        if self._written is not None:
            self._written[log.path] = None
        self._reported.get(log.session_id, set()).add(log)

    def can_match(self, log: Log) -> bool:
        return self._head_facts(log) is not None

    def logs_sharing(self, path: str, since: float, named: Collection[str] = ()) -> list[Log]:
        with suppress(OSError):  # The scan for alerts reports it.
            return self.client.logs_sharing(path, since, named)
        return []

    def find_holders(self, open_files: Mapping[int, list[str]]) -> None:
        """A process that writes one of the client's logs is the client, whatever it is called."""
        self._holders = {pid for pid, paths in open_files.items() if any(map(self._log_held_at, paths))}

    def take(self, tree: ProcessTree, wrapped: Mapping[int, WrappedLaunch], settled: Container[str]) -> SurveyResult:
        """`settled` holds the logs whose owner is known, so that their ends need not be read."""
        client = self.client
        named = {pid for pid, process in tree.all.items() if client.runs(process.arguments)}
        at_home = set(filter(tree.is_at_home, named))
        for pid in at_home:
            self._discovery.add_roots(client, processes.environment(pid))
        reports = {report.pid: report for report in sorted(self._live_reports(tree), key=lambda found: found.written)}
        own = at_home | reports.keys() | (wrapped.keys() | self._holders) & tree.all.keys()
        found = [
            self._process_facts(tree.all[pid], pid in own or pid in named, reports.get(pid), wrapped.get(pid))
            for pid in tree.families(own)
        ]
        self._bytes_written = {process.pid: self._bytes_written[process.pid] for process in found}
        logs = {os.path.realpath(log.place): log for log in self._candidates(found, reports.values())}
        self._heads = {log.place: self._heads[log.place] for log in logs.values() if log.place in self._heads}
        facts, folders = [], {"", *(process.folder for process in found)}
        # To hold a log open is proof enough, unless its records can name another writer.
        held = {path for process in found if process.role and not client.logs_pid for path in process.open_files}
        for path, log in logs.items():
            with suppress(OSError):
                if head := self._head_facts(log):
                    is_settled = head.session_id in self._reported or (path in settled and not client.logs_pid)
                    is_settled = is_settled or (log.has_own_file and path in held)
                    head = head._replace(
                        folder=self._folder_of(log, head, found), modified=log.modified() + FILE_CLOCK_LAG
                    )
                    # A long turn is slow to read, and its time matters only to a launch in the log's own folder.
                    is_elsewhere = head.folder not in folders and client.has_sessions and not client.logs_pid
                    facts.append(head if is_settled or is_elsewhere else self._with_last_turn(log, head))
        found = [self._with_served(self._with_newly_opened(process), logs) for process in found]
        return SurveyResult(found, facts, logs, reports)

    def _with_newly_opened(self, process: ProcessFacts) -> ProcessFacts:
        """Open files are read again last, or a log that began during the survey would seem to have no writer."""
        opened = processes.open_files(process.pid, self.real_folders)
        return process._replace(open_files=tuple(dict.fromkeys([*process.open_files, *opened])))

    def _with_served(self, process: ProcessFacts, logs: Mapping[str, Log]) -> ProcessFacts:
        """A daemon that has a database open counts as having each of its sessions open."""
        if process.role is not Role.DAEMON:
            return process
        served = {path: os.path.realpath(log.path) for path, log in logs.items() if self.client.is_served(log)}
        held = (path for path, file in served.items() if file in process.open_files)
        return process._replace(open_files=(*process.open_files, *held))

    def _live_reports(self, tree: ProcessTree) -> Iterator[SelfReport]:
        for folder in (folder for root in self.roots if root.report_pattern for folder in root.folders()):
            for report in filter(
                None, map(self.client.read_report, iglob(f"{escape(folder)}/{self.client.report_pattern}"))
            ):
                process = tree.all.get(report.pid)
                if (
                    process
                    and report.is_of(process.start_ticks, process.started)
                    and self.client.may_have_written_report(process.arguments)
                ):
                    yield report

    def _process_facts(
        self, process: Process, is_own: bool, report: SelfReport | None, wrapped: WrappedLaunch | None
    ) -> ProcessFacts:
        pid, arguments, client = process.pid, process.arguments, self.client
        open_files = processes.open_files(pid, self.real_folders)
        if wrapped and wrapped.monitor and not self._discovery.roots_of(client):
            # Only its monitor knows which file of a whole project this agent writes, and says so by holding it.
            open_files += processes.open_files(wrapped.monitor, self.real_folders, stat.S_IRUSR)
        before, written = self._bytes_written.get(pid), processes.bytes_written(pid)
        self._bytes_written[pid] = written
        facts = ProcessFacts(
            pid, process.parent, open_files=tuple(open_files), wrote=written is None or written != before
        )
        if not is_own:
            return facts
        folder = os.path.join(processes.working_folder(pid), client.folder_in(arguments))
        return facts._replace(
            role=Role.SESSION if report or wrapped else client.role_of(arguments),
            # A launch time that lies ahead was noted before the clock was set back.
            started=wrapped.time if wrapped and wrapped.time and wrapped.time <= time.time() else process.started,
            folder=os.path.realpath(folder) if os.path.isabs(folder) else "",
            arguments=arguments,
            reported_session=report.session_id if report else "",
            resumes=not {word.partition("=")[0] for word in arguments}.isdisjoint(client.resume_flags),
            untouched_since=processes.untouched_since(pid),
        )

    def _candidates(self, found: list[ProcessFacts], reports: Iterable[SelfReport]) -> Iterator[Log]:
        yield from filter(None, (self._log_held_at(path) for process in found for path in process.open_files))
        for daemon in (process for process in found if process.role is Role.DAEMON):
            for path in filter(None, map(self._below_a_root, daemon.open_files)):
                recent = self.logs_sharing(path, time.time() - _JUST_SERVED)
                yield from (log for log in recent if log.modified() >= daemon.started)
        self._reported = {
            report.session_id: self._reported.get(report.session_id) or self._logs_of(report) for report in reports
        }
        yield from (log for logs in self._reported.values() for log in logs)
        unreported = [process for process in found if process.role is Role.SESSION and not process.reported_session]
        if not unreported:
            self._written = None
            return
        words = {word.rpartition("=")[2] for process in unreported for word in process.arguments}
        earliest = min(process.started for process in unreported) - FILE_CLOCK_LAG
        if self._written is None or any(process.resumes for process in unreported):
            # The folder of an agent with no known client can be a whole project. Its monitor holds what came earlier.
            roots = self._discovery.roots_of(self.client)
            self._written = dict.fromkeys(path for root in roots for path in root.layout.walk())
        recent = [log for path in self._written for log in self._recent_logs_in(path, earliest, words - {""})]
        self._written = dict.fromkeys(log.path for log in recent)
        yield from recent

    def _recent_logs_in(self, path: str, since: float, named: set[str]) -> list[Log]:
        if log := self.client.own_log_at(path):
            return [log] if log.session_id in named or log.modified() >= since else []
        return self.logs_sharing(path, since, named)

    def _logs_of(self, report: SelfReport) -> set[Log]:
        """The logs of the session that a status file names. They may be under another root than that file."""
        likely = filter(os.path.exists, self._discovery.likely_paths(self.client, report.cwd, report.session_id))
        return set(self.client.logs_of(report)) or set(filter(None, map(self.client.own_log_at, likely)))

    def _log_held_at(self, real_path: str) -> Log | None:
        return self.client.own_log_at(path) if (path := self._below_a_root(real_path)) else None

    def _below_a_root(self, real_path: str) -> str:
        """The kernel names an open file by its real path, while a root may be reached through a link."""
        for root in self.roots:
            path = root.path + real_path.removeprefix(os.path.realpath(root.path))
            if root.layout.holds(path):
                return path
        return ""

    def _folder_of(self, log: Log, facts: LogFacts, found: list[ProcessFacts]) -> str:
        """A log that names no folder may lie in a folder that is named after one."""
        if facts.folder or not self.client.folder_names("/"):
            return facts.folder
        folders = (process.folder for process in found if process.folder)
        named = (path for path in folders if any(f"/{name}/" in log.path for name in self.client.folder_names(path)))
        return next(named, os.path.dirname(log.path))

    def _head_facts(self, log: Log) -> LogFacts | None:
        """None for a sub-agent's log, and for one whose first record is still being written."""
        if log.place in self._heads:
            return self._heads[log.place]
        try:
            head = read_head(log, self.client)
            if not (head.lines if self.client.has_sessions else os.path.getsize(log.path)):
                return None
        except OSError:
            return None
        born = birth_time(log.path) if log.has_own_file else None
        facts = LogFacts(
            path=os.path.realpath(log.place),
            session_id=head.parser.session_id,
            folder=os.path.realpath(cwd) if (cwd := head.parser.cwd.replace("\0", "")) else "",
            created=born + FILE_CLOCK_LAG if born else parse_time(head.started) or log.modified(),
            opened=parse_time(head.described.opened),
            needs_proof=self.client.logs_pid,
            is_plain_file=not self.client.has_sessions,
            shared_file="" if log.has_own_file else os.path.realpath(log.path),
        )
        if facts.folder:  # Until then, a later record may still name it.
            remember(self._heads, log.place, None if head.parser.subagent else facts, _HEADS_KEPT)
        return None if head.parser.subagent else facts

    def _with_last_turn(self, log: Log, facts: LogFacts) -> LogFacts:
        reader, writers, prompted = read_last_turn(log, self.client), set(), facts.created
        for entry in reader.entries():
            writers.add(reader.parser.writer_of(entry.record or {}))
            if any(isinstance(event, TurnStarted) for event in entry.events):
                prompted = reader.time_of(entry) or facts.modified
        prompted = min(max(prompted, facts.created), facts.modified)
        return facts._replace(prompted=prompted, writers=tuple(filter(None, writers)))
