"""Which process writes which log. `match` is pure: a survey's facts go in, and each answer comes with its evidence."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from seance.agents.base import Role

_START_UP = 15.0  # A client that opens its session as it starts has done so within this time.
_CLEAR_LEAD = 2.0  # Launches that are closer together than this may open their sessions in either order.


class Evidence(StrEnum):
    """Why a log is an agent's, the strongest first."""

    REPORTED = "the agent's status file names it"
    PID = "its records carry the agent's pid"
    OPEN = "the agent has it open"
    NAMED = "the agent names its session in an argument or an open file"
    ONLY_ONE = "it was written after the launch, and no other agent could have written it"
    SERVED = "the client's daemon has it open, and no terminal is known to show it"
    GUESSED = "it was written after the launch, though another agent in that folder could have written it too"
    NONE = "no log is found yet"


_PROOFS = (Evidence.REPORTED, Evidence.PID, Evidence.OPEN)


class ProcessFacts(NamedTuple):
    pid: int
    parent: int
    role: Role | None = None  # None for a process that is not the client's, such as a command that it runs
    started: float = 0.0
    folder: str = ""
    arguments: Sequence[str] = ()
    open_files: Sequence[str] = ()  # those that it writes
    reported_session: str = ""
    resumes: bool = False  # it was told to go on with an older session
    untouched_since: float | None = None  # nobody has typed in its terminal since then
    wrote: bool = True  # it has written something, anywhere, since the last survey


class LogFacts(NamedTuple):
    path: str
    session_id: str
    folder: str = ""  # empty if the log does not say
    created: float = 0.0
    prompted: float = 0.0  # when its latest turn began
    modified: float = 0.0
    opened: float | None = None  # when its session was opened, for a client that does that at launch
    writers: Sequence[int] = ()  # the pids in its latest records
    needs_proof: bool = False  # its client leaves proof, so without any it is nobody's
    is_plain_file: bool = False  # it holds no session, and an agent may write any number of these
    shared_file: str = ""  # the database that holds it among others


class Launch(NamedTuple):
    """One started agent: its topmost process first, then all that runs below it but other launches."""

    processes: tuple[ProcessFacts, ...]

    @property
    def top(self) -> ProcessFacts:
        return self.processes[0]


class Match(NamedTuple):
    launch: Launch
    log: LogFacts | None
    evidence: Evidence
    writer: int | None = None  # the process that is known to write the log, which may be a daemon


class Earlier(NamedTuple):
    """What the last match said of a log."""

    pid: int
    evidence: Evidence
    ended: float | None = None  # when that launch ended, if it has
    writer: int | None = None


def match(processes: Sequence[ProcessFacts], logs: Sequence[LogFacts], previous: Mapping[str, Earlier]) -> list[Match]:
    """One client's launches with their logs. A launch is listed once for each log, or once with none."""
    launches = _launches(processes, logs)
    terminals = [launch for launch in launches if launch.top.role is Role.SESSION]
    daemons = [launch for launch in launches if launch.top.role is Role.DAEMON]
    matches: list[Match] = []
    unproven = []
    for log in sorted(logs, key=lambda log: (log.created, log.path)):
        if found := _proven(terminals, log) or _remembered(terminals, log, previous.get(log.path)):
            matches += found
        elif not log.needs_proof:
            unproven.append(log)
    by_daemon = {log.path: _proven(daemons, log) for log in logs}
    for log in unproven:
        earlier = previous.get(log.path)
        served = [] if _ended_with_its_launch(log, earlier) else by_daemon[log.path]
        # A daemon holds the own file of every session that a terminal shows.
        is_stale = not (served or log.shared_file) and any(p.open_files for one in daemons for p in one.processes)
        inferred = None if is_stale else _inferred(terminals, log, matches, earlier, bool(served))
        matches += [inferred] if inferred else [found._replace(evidence=Evidence.SERVED) for found in served]
    daemon_of = {path: found.writer for path, proofs in by_daemon.items() for found in proofs}
    matches = [m._replace(writer=m.writer or daemon_of.get(_left_to_a_daemon(m))) for m in matches]
    placed = {found.launch.top.pid for found in matches}
    return matches + [Match(launch, None, Evidence.NONE) for launch in terminals if launch.top.pid not in placed]


def _left_to_a_daemon(found: Match) -> str:
    """The log's path, unless the launch has the database open, and so runs its sessions itself."""
    if not (log := found.log) or any(log.shared_file in process.open_files for process in found.launch.processes):
        return ""
    return log.path


def _ended_with_its_launch(log: LogFacts, earlier: Earlier | None) -> bool:
    """A daemon that has a database open does not take over the turn of a launch that wrote there for itself."""
    return bool(log.shared_file and earlier and not earlier.writer and earlier.ended and log.prompted <= earlier.ended)


def _launches(processes: Sequence[ProcessFacts], logs: Sequence[LogFacts]) -> list[Launch]:
    """A client's processes are one launch with those above them, unless both write sessions of their own."""
    pids, paths = {process.pid for process in processes}, {log.path for log in logs}
    below: dict[int, list[ProcessFacts]] = {}
    for process in processes:
        below.setdefault(process.parent if process.parent in pids else 0, []).append(process)

    def sessions_of(process: ProcessFacts) -> set[str]:
        written = {log.path for log in logs if process.pid in log.writers} | paths.intersection(process.open_files)
        return {process.reported_session} if process.reported_session else written

    def family(process: ProcessFacts) -> Iterator[ProcessFacts]:
        yield process
        for child in below.get(process.pid, ()):
            yield from family(child)

    def starts_launch(process: ProcessFacts, above: list[ProcessFacts]) -> bool:
        if process.role in (None, Role.HELPER) or not above:
            return process.role in (Role.SESSION, Role.DAEMON)
        if process.role is Role.DAEMON:
            return above[0].role is not Role.DAEMON
        theirs = {session for outer in above for session in sessions_of(outer)}
        own = {session for inner in family(process) for session in sessions_of(inner)}
        return bool(theirs and own - theirs)

    members: dict[int, list[ProcessFacts]] = {}
    pending = [(process, list[ProcessFacts]()) for process in below.get(0, ())]
    while pending:
        process, above = pending.pop()
        line = [process] if starts_launch(process, above) else [*above, process] if above else []
        if line:
            members.setdefault(line[0].pid, []).append(process)
        pending += [(child, line) for child in below.get(process.pid, ())]
    launches = [Launch(tuple(processes)) for processes in members.values()]
    return sorted(launches, key=lambda launch: (launch.top.started, launch.top.pid))


def _proven(launches: list[Launch], log: LogFacts) -> list[Match]:
    """Those with the strongest proof. There can be several, as when two panes have resumed one chat."""
    tests: dict[Evidence, Callable[[ProcessFacts], bool]] = {
        Evidence.REPORTED: lambda process: process.reported_session == log.session_id != "",
        Evidence.PID: lambda process: process.pid in log.writers,
        Evidence.OPEN: lambda process: log.path in process.open_files and not log.writers,
        Evidence.NAMED: lambda process: process.role is not None and _names(process, log.session_id),
    }
    for evidence, is_proof in tests.items():
        writers = [(launch, next(filter(is_proof, _innermost_first(launch, evidence)), None)) for launch in launches]
        if found := [(launch, writer.pid) for launch, writer in writers if writer]:
            return [Match(launch, log, evidence, pid if evidence in _PROOFS else None) for launch, pid in found]
    return []


def _innermost_first(launch: Launch, evidence: Evidence) -> list[ProcessFacts]:
    """A launcher can hold the same file as the child that does the work. A pid in the log holds under any name."""
    inner = [process for process in reversed(launch.processes) if process.role or evidence is Evidence.PID]
    arguments = {process.pid: process.arguments for process in inner if process.arguments}
    # A fork comes last. Before exec it looks like its parent, and its exit would be taken for the agent's.
    return sorted(inner, key=lambda process: arguments.get(process.parent) == process.arguments)


def _names(process: ProcessFacts, session_id: str) -> bool:
    in_arguments = any(word.rpartition("=")[2] == session_id for word in process.arguments)
    return bool(session_id) and (in_arguments or any(f"/{session_id}/" in path for path in process.open_files))


def _remembered(launches: list[Launch], log: LogFacts, earlier: Earlier | None) -> list[Match]:
    if earlier is None or earlier.ended or earlier.evidence in (Evidence.GUESSED, Evidence.SERVED):
        return []
    return [Match(launch, log, earlier.evidence) for launch in launches if launch.top.pid == earlier.pid]


def _inferred(
    launches: list[Launch], log: LogFacts, matches: list[Match], earlier: Earlier | None, is_served: bool
) -> Match | None:
    """Infer the launch from the folder and the times, when nothing proves whose the log is."""
    if earlier and earlier.ended and log.prompted <= earlier.ended:
        return None
    has_log = {found.launch.top.pid for found in matches}
    has_proof = {found.launch.top.pid for found in matches if found.writer and found.evidence in _PROOFS}

    def was_typed_in(launch: Launch) -> bool:
        return launch.top.untouched_since is None or launch.top.untouched_since >= log.prompted

    def is_possible(launch: Launch) -> bool:
        top = launch.top
        may_have_joined = is_served and log.shared_file and top.resumes  # Viewing a running turn writes nothing.
        if (log.modified < top.started and not may_have_joined) or log.is_plain_file:
            return log.modified >= top.started
        # A launch that proves its logs would have proved this one too.
        if top.pid in has_proof or any(process.reported_session for process in launch.processes):
            return False
        was_picked = log.prompted >= top.started and (is_served or top.untouched_since is not None)
        return (
            (not log.folder or any(process.folder == log.folder for process in launch.processes))
            and (log.created >= top.started or top.resumes or was_picked)
            and (was_typed_in(launch) or top.pid not in has_log)  # A second session takes a typed command.
        )

    def opened_it_at_launch(launch: Launch) -> bool:
        since = -1.0 if log.opened is None else log.opened - launch.top.started
        return 0 <= since < _START_UP and launch.top.pid not in has_log

    candidates = list(filter(is_possible, launches))
    tie_breaks: list[Callable[[Launch], bool]] = [
        lambda launch: launch.top.started <= (log.opened or log.created),
        was_typed_in,
        lambda launch: is_served or any(process.wrote for process in launch.processes),
        opened_it_at_launch,
    ]
    for holds in tie_breaks:
        candidates = list(filter(holds, candidates)) or candidates
    if len(candidates) > 1 and opened_it_at_launch(candidates[-1]):
        candidates = [launch for launch in candidates if candidates[-1].top.started - launch.top.started < _CLEAR_LEAD]
    if len(candidates) < 2:
        return Match(candidates[0], log, Evidence.ONLY_ONE) if candidates else None
    guessed_before = earlier and earlier.pid
    likeliest = min(candidates, key=lambda launch: (launch.top.pid != guessed_before, launch.top.pid in has_log))
    return Match(likeliest, log, Evidence.GUESSED)
