"""One running agent: its process, its pane, and the sessions that it has had."""

from collections.abc import Container

from seance.agents.base import Client, Log, SelfReport
from seance.agents.screens import open_dialog
from seance.events import RUN_COMMAND, Delegated, Ending, Reported, Seen, State
from seance.linux import processes
from seance.linux.birth import FILE_CLOCK_LAG
from seance.linux.pidfds import ends_within
from seance.linux.waiting import earliest
from seance.live import approvals
from seance.live.matching import Evidence, Launch, Match
from seance.sessions.followed import FollowedSession, Owner, StatusChange
from seance.sessions.past import StoredWork
from seance.settings import AgentSettings
from seance.terminals import Pane, panes_of, terminal_variables

_READING_LAG = 0.5  # A record is timed when it is read, which can be after a hook that followed it.
_DAEMON_LAG = 0.25
_LAUNCHER_LAG = 5.0  # A launcher outlives the program that it started by at most this long.
_SUBAGENT_INTERVAL = 3.0


class Background:
    """The background sub-agents that a session waits for. Their logs are read, since a failure may show only there."""

    def __init__(self) -> None:
        self._children: dict[str, FollowedSession] = {}
        self._last_check = 0.0

    def check_due(self, parent: FollowedSession) -> float | None:
        """A client that reports its own state counts its sub-agents itself."""
        is_needed = parent.tracker.awaits_subagents and not parent.tracker.reported.state
        return self._last_check + _SUBAGENT_INTERVAL if is_needed else None

    def check(self, parent: FollowedSession, now: float) -> None:
        """Tell the parent of each sub-agent whose turn has ended."""
        if self.check_due(parent) is None:
            self._children = {}
        elif not self._last_check <= now < self._last_check + _SUBAGENT_INTERVAL:
            self._last_check = now
            for helper in parent.tracker.helpers:
                if (child := self._read(parent, helper, now)) and child.tracker.ending:
                    parent.hear(Delegated(helper, is_working=False), max(child.last_event, parent.last_event))

    def _read(self, parent: FollowedSession, helper: str, now: float) -> FollowedSession | None:
        if helper not in self._children and (log := parent.client.subagent_log(parent.log, helper)):
            self._children[helper] = FollowedSession(parent.client, log, AgentSettings(), Owner())
        if child := self._children.get(helper):
            child.read(now)
            child.tick(now)
        return child


class LiveAgent:
    def __init__(self, client: Client, launch: Launch, settings: AgentSettings, stored_work: StoredWork | None) -> None:
        self._stored_work = stored_work
        self.client, self.launch, self.has_monitor = client, launch, False
        self.pid = launch.top.pid
        self.has_lost_launcher = False
        self._pids: set[int] = set()
        self._settings, self._owner = settings, Owner(launch.top.started, launch.top.resumes, self._pids)
        self.report: SelfReport | None = None
        self.sessions: dict[str, FollowedSession] = {}  # by each log's place
        self.matches: dict[str, Match] = {}
        # Until a log is found, a session with none takes the client's own reports.
        self.session = self._blank_session()
        self.ended: float | None = None
        self.unapproved_call = ""  # the call that waited for approval when its process went
        self._children: set[str] = set()  # logs of sub-agents, and of agents that it ran as commands
        self._background = Background()
        self._requests_answered: set[approvals.ApprovalRequest] = set()
        self.variables = terminal_variables(processes.environment(self.pid))
        self._panes = panes_of(self.variables)

    @property
    def match(self) -> Match:
        """How its current session was found."""
        return self.matches.get(self.session.log.place) or Match(self.launch, None, Evidence.NONE)

    @property
    def is_guessed(self) -> bool:
        """Whether the session could be another process's, so that its pid and pane must not be acted on."""
        return self.match.evidence is Evidence.GUESSED and not self.has_monitor

    @property
    def panes(self) -> tuple[Pane, ...]:
        """A daemon has none, because its environment names whichever pane happened to start it."""
        return () if self.is_guessed or self.match.evidence is Evidence.SERVED else self._panes

    @property
    def cwd(self) -> str:
        return (self.report and self.report.cwd) or self.session.cwd or self.launch.top.folder

    @property
    def session_id(self) -> str:
        return self.session.session_id or (self.report.session_id if self.report else "")

    @property
    def session_ids(self) -> set[str]:
        return {session.session_id for session in self.sessions.copy().values()}  # Other threads ask too.

    @property
    def has_died(self) -> bool:
        """Whether the launch ended in mid-turn. One that lives on has only restarted to update itself."""
        ended, since = self.session.tracker.ending, self.session.since or 0.0
        return bool(self.ended and ended and ended.ending is Ending.DIED and self.ended - since < _LAUNCHER_LAG)

    @property
    def deadline(self) -> float | None:
        return earliest(self.session.tracker.deadline, self._background.check_due(self.session))

    @property
    def look_due(self) -> float | None:
        can_see_screen = self.panes and self._settings.read_screen
        can_see_work = self.client.shows_commands_as_processes or self._relies_on_hooks
        return self.session.look_due if can_see_screen or (can_see_work and self.session.tracker.is_at_work) else None

    @property
    def _relies_on_hooks(self) -> bool:
        """Whether only a hook could report a permission request, apart from the screen."""
        return not (self.client.logs_approvals or self.session.tracker.reported.state)

    def accounts_for(self, log: Log) -> bool:
        """Whether a write to the log is surely this agent's. A session that it has left may be resumed elsewhere."""
        cannot_be_misled = self.client.logs_pid or not self.client.has_sessions
        return log.place == self.session.log.place or (cannot_be_misled and log.place in self.sessions)

    def place(self, launch: Launch, found: list[tuple[Log, Match]], matched: set[str], now: float) -> None:
        """Take a new match. Give up a log that was only a guess, or that `matched` now gives to another launch."""
        self.launch = launch
        self._pids.update(process.pid for process in launch.processes)
        current = {log.place for log, _ in found}
        for path, match in list(self.matches.items()):
            is_taken_over = path in matched and not self.client.logs_pid  # With pids, two panes can share a chat.
            if path not in current and (match.evidence is Evidence.GUESSED or is_taken_over):
                del self.matches[path], self.sessions[path]
        for log, match in found:
            if log.place not in self.sessions and self._may_be_a_childs(match):
                self._children.add(log.place)
            if log.place not in self._children:
                self._adopt(log, match, now)

    def move_clock(self, step: float) -> None:
        self._owner = self._owner._replace(started=self._owner.started + step)
        self.launch = Launch(tuple(one._replace(started=one.started + step) for one in self.launch.processes))
        for session in {self.session, *self.sessions.values()}:
            session.move_clock(step)

    def read(self, path: str, now: float) -> None:
        if session := self.sessions.get(path):
            session.read(now)
            self._follow_move(session, now)

    def advance(self, now: float) -> list[StatusChange]:
        """Settle which session is current, and return how its status has changed."""
        before, chosen = self.session, self._current_session()
        if report := self.report:
            chosen.report(report.reported, report.since or report.written, now)
        chosen.tick(now)
        self._background.check(chosen, now)
        chosen.tick(now)
        changes = chosen.take_changes()
        if elsewhere := self._endings_beside(chosen, now):
            changes = elsewhere + (changes or [StatusChange(chosen.status, now, 0.0)])
        if chosen is not before:
            self.session = chosen
            changes = changes or [StatusChange(chosen.status, now, 0.0)]
            if not (before.by_activity or self.client.is_served(before.log)):
                before.end(Ending.INTERRUPTED, now)
            chosen.since = chosen.since or self._end_of_earlier_work(chosen)
        for session in self.sessions.values():
            session.take_changes()
        return changes

    def _endings_beside(self, chosen: FollowedSession, now: float) -> list[StatusChange]:
        """A server goes on with a session that the user has left, as in another tab."""
        others = [one for one in self.sessions.values() if one is not chosen and self.client.is_served(one.log)]
        for session in others:
            session.tick(now)
        return [change for session in others for change in session.take_changes() if change.status.ended]

    def outlive_launcher(self, gone: Container[int]) -> bool:
        """Go on as the process that writes the log, if that is still there. How it ends is how the turn ends."""
        survivors = (process.pid for process in self.launch.processes if process.role and process.pid not in gone)
        if self.match.writer not in self._pids or self.match.writer in gone:
            return False
        self.pid = next(filter(processes.read_process, survivors), self.match.writer)
        self.has_lost_launcher = True
        return True

    def lose_process(self, is_whole_launch: bool, now: float) -> list[StatusChange]:
        """The launch has ended, or only the process that wrote its log, as in a self-update."""
        path, writer = self.session.log.place, self.match.writer
        self.read(path, now)
        changes = self.advance(now)
        if not (is_whole_launch and self._is_carried_on_by(writer)):
            self.unapproved_call = self.session.tracker.unapproved_call or self.unapproved_call
            # An agent that is judged by activity alone also writes as it quits.
            self.session.end(Ending.INTERRUPTED if self.session.by_activity else Ending.DIED, now)
            self.report = self.report and self.report._replace(reported=Reported())
        if path in self.matches:
            self.matches[path] = self.match._replace(writer=None)
        self.ended = now if is_whole_launch else None
        return changes + (self.session.take_changes() or [StatusChange(self.session.status, now, 0.0)])

    def look(self) -> Seen | None:
        """Read what the log does not show from the screen and processes. It may block, and can run on a thread."""
        screen = self.panes[0].read_screen() if self.panes and self._settings.read_screen else None
        if not self.session.tracker.is_at_work:
            return Seen(dialog=open_dialog(screen, self.client.opening_dialogs)) if screen else None
        seen = self.client.read_screen(screen) if screen else None
        if screen and screen.is_cut and seen and not seen.waits:
            seen = seen._replace(is_cut=True)
        if self._relies_on_hooks and (requests := approvals.requests_of(self.session.session_id)) is not None:
            seen = self._with_requests(seen or Seen(), requests)
        if command := self._running_command():
            return (seen or self.session.tracker.seen or Seen())._replace(command=command)
        if seen is None and (earlier := self.session.tracker.seen):
            return earlier._replace(command="")
        return seen

    def _with_requests(self, seen: Seen, requests: set[approvals.ApprovalRequest]) -> Seen:
        """A request is open until its form goes or its command starts, since no hook reports the approval."""
        if seen.waits:
            self._requests_answered = requests  # From now on the screen decides whether these are open.
            return seen
        session = self.session
        for request in requests - self._requests_answered:
            is_latest_news = request.time >= session.last_event - FILE_CLOCK_LAG
            is_open = is_latest_news or request.is_for_one_of(session.tracker.open_steps)
            if is_open and request.time >= session.tracker.turn_started - _READING_LAG:
                if not self._has_started_a_command(request.time):
                    return seen._replace(waits=True)
                self._requests_answered = {*self._requests_answered & requests, request}
        return seen

    def _has_started_a_command(self, since: float) -> bool:
        """A daemon runs other sessions' commands too, so a process counts only if its environment names this one."""
        newer = (
            process for process in processes.descendants(self.match.writer or self.pid) if process.started >= since
        )
        environments, client = (processes.environment(process.pid) for process in newer), self.client
        if not client.own_session_variables:  # The most that its commands can show is whose they are.
            return any(name in variables for variables in environments for name in client.own_presence_variables)
        return any(
            self.session.session_id in map(variables.get, client.own_session_variables) for variables in environments
        )

    def _is_carried_on_by(self, writer: int | None) -> bool:
        """Whether a daemon goes on with the turn. One that is killed along with the launch takes a moment to end."""
        if writer is None or writer in self._pids:
            return False
        return not ends_within(writer, _DAEMON_LAG if self.session.tracker.in_turn else 0)

    def _running_command(self) -> str:
        if not self.client.shows_commands_as_processes:
            return ""
        helpers = processes.children(self.match.writer or self.pid)
        pairs = ((helper, child) for helper in helpers for child in processes.children(helper.pid))
        commands = (self.client.command_run_by(helper.arguments, child.arguments) for helper, child in pairs)
        return next(filter(None, commands), "")

    def _adopt(self, log: Log, match: Match, now: float) -> None:
        earlier = self.matches.get(log.place)
        self.matches[log.place] = match._replace(writer=match.writer or (earlier and earlier.writer))
        if log.place not in self.sessions:
            owner = self._owner_of(log, match)
            self.sessions[log.place] = FollowedSession(self.client, log, self._settings, owner, self._stored_work)
            self.sessions[log.place].expects_reports = (
                self.report is not None and self.report.reported.state is not None
            )
            self.read(log.place, now)

    def _owner_of(self, log: Log, match: Match) -> Owner:
        """A turn that a server runs may be older than the terminal that shows it."""
        server = processes.read_process(match.writer) if match.writer and self.client.is_served(log) else None
        return self._owner._replace(started=min(server.started, self._owner.started)) if server else self._owner

    def _follow_move(self, session: FollowedSession, now: float) -> None:
        """A resume is announced in the log that the process leaves."""
        target, session.moved_to = session.moved_to, ""
        if target and target != session.log.place and (log := self.client.own_log_at(target)):
            self._adopt(log, self.matches[session.log.place], now)
            self.sessions[target].last_worked = max(self.sessions[target].last_worked, session.last_worked)
            session.last_worked = 0.0

    def _may_be_a_childs(self, match: Match) -> bool:
        """Whether a log appeared while the agent delegated, or ran a command that could be another agent."""
        if self.client.logs_pid or match.evidence is Evidence.REPORTED:
            return False
        if match.log and any(helper in match.log.path for helper in self.session.tracker.helpers):
            return True
        has_same_writer = match.writer is not None and match.writer == self.match.writer
        if has_same_writer and self.client.is_served(self.session.log):  # It is another tab.
            return False
        return any(
            step.name in self.client.delegating_tools or (step.tool == RUN_COMMAND and not has_same_writer)
            for step in self.session.tracker.open_steps
        )

    def _current_session(self) -> FollowedSession:
        sessions = list(self.sessions.values())
        if self.report:
            named = [session for session in sessions if session.session_id == self.report.session_id]
            sessions = sorted(named, key=lambda session: session.log.modified())[-1:]
        if sessions:
            return max(
                reversed(sessions), key=lambda session: (self._urgency(session), self._last_sign_of_work(session))
            )
        return self._blank_session() if self.session.log.place else self.session

    def _end_of_earlier_work(self, new: FollowedSession) -> float | None:
        """A session with no turn yet is idle since the last one stopped. One that was left at work stopped for it."""
        earlier = (session for session in self.sessions.values() if session.since)
        times = [(session.status.state is State.IDLE and session.since) or new.last_worked for session in earlier]
        return max([*times, self.launch.top.started]) if times else None

    def _urgency(self, session: FollowedSession) -> int:
        """Of the sessions that a server runs side by side, one that waits comes first, and then one at work."""
        order = (State.IDLE, State.RUNNING, State.NEEDS_INPUT)
        return order.index(session.status.state) if self.client.is_served(session.log) else 0

    def _last_sign_of_work(self, session: FollowedSession) -> float:
        """A result counts in an open turn, since the command may have been another agent with a log of its own."""
        return session.last_event if session.tracker.in_turn and not self.client.logs_pid else session.last_worked

    def _blank_session(self) -> FollowedSession:
        return FollowedSession(self.client, Log(self.client.id, "", ""), self._settings, self._owner)
