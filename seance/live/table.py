"""The live table: every running agent, kept true as processes, files and time move on."""

import os
from collections.abc import Iterable, Iterator

from seance.agents.base import Client, Log
from seance.bounded import remember
from seance.linux import processes
from seance.linux.birth import FILE_CLOCK_LAG
from seance.linux.clock import ClockSteps
from seance.linux.pidfds import pidfd_open
from seance.linux.waiting import earliest, wait
from seance.live.agent import LiveAgent
from seance.live.matching import Earlier, Evidence, Match, match
from seance.live.survey import ProcessTree, Survey, SurveyResult
from seance.live.wrapped import WrappedLaunch
from seance.sessions.discovery import Discovery
from seance.sessions.followed import StatusChange
from seance.sessions.past import StoredWork
from seance.settings import Settings

# A log that no agent here accounts for is matched again while it is written, but ever more seldom.
_FIRST_RETRY, _LONGEST_RETRY = 1.0, 30.0
_JUST_WRITTEN = 60.0  # In a shared file, a write may be to any conversation that is dated this recently.
_REMEMBERED = 1000

_Key = tuple[str, int, str]  # a client, a launch's pid, and for a daemon one of its logs


class LiveTable:
    """Tell it which files changed, wait on `descriptors` until `deadline`, and call `advance`.

    A monitor passes its own launch as `only`. The others are still matched, but their logs are not read.
    """

    def __init__(
        self,
        discovery: Discovery,
        settings: Settings,
        news_since: float,
        only: WrappedLaunch | None = None,
        stored_work: StoredWork | None = None,
    ) -> None:
        """A turn that ended before `news_since` is history, and is not among the changes."""
        self._discovery, self._settings, self._news_since, self._only = discovery, settings, news_since, only
        self._surveys = {client.key: Survey(client, discovery) for client in discovery.clients}
        self._clock, self._stored_work = ClockSteps(), stored_work
        self._agents: dict[_Key, LiveAgent] = {}
        self._earlier: dict[str, Earlier] = {}
        self._last_ending: dict[str, float] = {}  # by log, so that an agent which takes one over repeats nothing
        self._exits: dict[int, int] = {}  # pid -> its pidfd
        self._changed: dict[str, None] = {}
        self._retries: dict[str, tuple[float, float]] = {}  # path -> (when it may be matched again, the next pause)
        self._sought: dict[str, Log] = {}  # by place, each conversation as it was when it was last matched again
        self._survey_due: float | None = 0.0
        self._unexplained: set[str] | None = None  # logs written since the last survey; None before the first

    @property
    def agents(self) -> list[LiveAgent]:
        return list(self._agents.values())

    @property
    def descriptors(self) -> list[int]:
        return list(self._exits.values())

    @property
    def deadline(self) -> float | None:
        """The time of day at which `advance` or a look next has something to do."""
        self._follow_clock()
        return earliest(self._survey_due, *(earliest(agent.deadline, agent.look_due) for agent in self.agents))

    def close(self) -> None:
        while self._exits:
            os.close(self._exits.popitem()[1])

    def is_anothers(self, path: str) -> bool:
        """Whether a log is proved to be that of a launch which is not followed here."""
        earlier = self._earlier.get(os.path.realpath(path))
        is_followed = any(path in agent.sessions for agent in self.agents)
        return earlier is not None and earlier.evidence is Evidence.PID and not is_followed

    def files_changed(self, paths: Iterable[str]) -> None:
        self._changed |= dict.fromkeys(paths)

    def survey_soon(self) -> None:
        """Have the next `advance` look at the processes again."""
        self._survey_due = 0.0

    def looks_due(self, now: float) -> list[LiveAgent]:
        return [agent for agent in self.agents if (due := agent.look_due) is not None and due <= now]

    def look_at_panes(self, now: float) -> None:
        for agent in self.looks_due(now):
            agent.session.see(agent.look(), now)

    def advance(self, now: float) -> list[tuple[LiveAgent, StatusChange]]:
        """Bring every agent up to `now`. One that has ended gives its last changes, and leaves the table."""
        self._follow_clock()
        exited = wait(self.descriptors, 0)
        gone = {pid for pid, descriptor in self._exits.items() if descriptor in exited}
        for key, agent in list(self._agents.items()):  # A monitor ends with the launcher.
            if agent.pid in gone and not self._only and agent.outlive_launcher(gone):
                self._agents[key[0], agent.pid, key[2]] = self._agents.pop(key)
        changed, self._changed = self._changed, {}
        for path, earlier in self._earlier.items():  # This comes first, or the survey could give their logs to others.
            self._earlier[path] = earlier._replace(ended=now) if earlier.pid in gone else earlier
        logs = [log for path in changed for log in self._route(path, now)]
        if self._is_survey_due(now):
            self._survey(now)
        changes = []
        for key, agent in list(self._agents.items()):
            changes += [(agent, change) for change in self._news(agent, self._advance(agent, logs, gone, now))]
            if agent.ended:
                del self._agents[key]
                self.survey_soon()  # A daemon may carry on with its turn.
        self._watch_exits()
        return changes

    def _follow_clock(self) -> None:
        if not (step := self._clock.take()):
            return
        self._news_since += step
        self._last_ending = {path: time + step for path, time in self._last_ending.items()}
        self._earlier = {path: e._replace(ended=e.ended and e.ended + step) for path, e in self._earlier.items()}
        self._survey_due, self._retries = self._survey_due and self._survey_due + step, {}
        for agent in self.agents:
            agent.move_clock(step)

    def _advance(self, agent: LiveAgent, paths: list[str], gone: set[int], now: float) -> list[StatusChange]:
        turn = agent.session.tracker.turn_started
        for path in paths if agent.client.has_sessions else list(agent.sessions):
            agent.read(path, now)
        if agent.pid in gone or agent.match.writer in gone:
            return agent.lose_process(agent.pid in gone, now)
        changes = agent.advance(now)
        is_unsure = agent.match.evidence in (Evidence.GUESSED, Evidence.SERVED)
        lacks_server = not agent.match.writer and agent.client.is_served(agent.session.log)
        if (is_unsure or lacks_server) and agent.session.tracker.turn_started != turn:
            self.survey_soon()  # A new prompt shows which terminal was typed in, and a new server may run it.
        return changes

    def _news(self, agent: LiveAgent, changes: list[StatusChange]) -> list[StatusChange]:
        """Of the changes that are history, only the last is kept, and it ends no turn."""
        path = agent.session.log.place
        since = max(self._news_since, agent.launch.top.started - FILE_CLOCK_LAG, self._last_ending.get(path, 0.0))
        news = [change for change in changes if change.time > since]
        if path and (endings := [change.time for change in news if change.status.ended]):
            remember(self._last_ending, path, max(endings), _REMEMBERED)
        if changes and changes[-1] not in news:
            news.append(changes[-1]._replace(status=changes[-1].status._replace(ended=None)))
        return news

    def _is_survey_due(self, now: float) -> bool:
        return self._survey_due is not None and self._survey_due <= now

    def _route(self, path: str, now: float) -> Iterator[str]:
        """Deal with a changed file, and yield the followed logs that it adds to."""
        for survey in self._surveys.values():
            if survey.is_report(path):
                self._reread_report(survey.client, path)
            elif survey.holds(path):
                for log in self._logs_behind(survey, path, now):
                    if any(log.place in agent.sessions for agent in self.agents):
                        yield log.place
                    if not log.subagent and not any(agent.accounts_for(log) for agent in self.agents):
                        self._seek_writer(survey, log, now)

    def _seek_writer(self, survey: Survey, log: Log, now: float) -> None:
        survey.note_written(log)  # Two clients can share a folder, and the retries of its logs.
        # A write to a shared file that left this conversation as it was must not use up its retries.
        is_news = log.has_own_file or log != self._sought.get(log.place)
        if is_news and self._is_retry_allowed(log.place, now) and survey.can_match(log):
            remember(self._sought, log.place, log, _REMEMBERED)
            self._match_again(log.place, survey.client, now)

    def _logs_behind(self, survey: Survey, path: str, now: float) -> list[Log]:
        if own := survey.client.own_log_behind(path):
            return [own]
        agents = (agent for agent in self.agents if agent.client is survey.client)
        return survey.logs_sharing(path, now - _JUST_WRITTEN, {name for agent in agents for name in agent.session_ids})

    def _reread_report(self, client: Client, path: str) -> None:
        report = client.read_report(path)
        agent = next((agent for agent in self.agents if agent.report and agent.report.path == path), None)
        if agent and agent.report and report and report.session_id == agent.report.session_id:
            agent.report = report
        elif report:
            self.survey_soon()

    def _is_retry_allowed(self, path: str, now: float) -> bool:
        if (allowed := self._retries.get(path, (0.0, 0.0))[0]) > now:
            self._survey_due = earliest(allowed, self._survey_due)
        return allowed <= now

    def _match_again(self, path: str, client: Client, now: float) -> None:
        pause = self._retries.pop(path, (0.0, _FIRST_RETRY))[1]
        remember(self._retries, path, (now + pause, min(2 * pause, _LONGEST_RETRY)), _REMEMBERED)
        if self._unexplained is not None and not client.logs_pid:
            self._unexplained.add(os.path.realpath(path))
        self.survey_soon()

    def _survey(self, now: float) -> None:
        self._survey_due, tree = None, ProcessTree(self._discovery.home.path)
        wrapped: dict[tuple[str, ...], dict[int, WrappedLaunch]] = {}
        for launch in (tree.wrapped | ({self._only.pid: self._only} if self._only else {})).values():
            if client := launch.client(self._settings):
                wrapped.setdefault(client.key, {})[launch.pid] = launch
                if not self._only and client.key not in self._surveys:
                    self._surveys[client.key] = survey = Survey(client, self._discovery)
                    self._discovery.other_layouts += [root.layout for root in survey.roots]
        self._match_all(tree, wrapped, now, seek_holders=self._unexplained is None)
        if any(not self._is_settled(path) for path in self._unexplained or ()):
            self._match_all(tree, wrapped, now, seek_holders=True)
        self._unexplained = set()

    def _is_settled(self, path: str) -> bool:
        earlier = self._earlier.get(path)
        return earlier is not None and not earlier.ended and earlier.evidence is not Evidence.GUESSED

    def _match_all(
        self,
        tree: ProcessTree,
        wrapped: dict[tuple[str, ...], dict[int, WrappedLaunch]],
        now: float,
        seek_holders: bool,
    ) -> None:
        """Seeking holders reads every descriptor of every process, so it is done only for a log that is unexplained."""
        seekers = [survey for survey in self._surveys.values() if seek_holders and not survey.client.logs_pid]
        folders = tuple(folder for survey in seekers for folder in survey.real_folders)
        open_files = {pid: processes.open_files(pid, folders) for pid in tree.all if folders}
        for survey in seekers:
            survey.find_holders(open_files)
        settled = set(filter(self._is_settled, self._earlier))
        for key, survey in self._surveys.items():
            self._place(survey.client, survey.take(tree, wrapped.get(key, {}), settled), wrapped.get(key, {}), now)

    def _place(self, client: Client, surveyed: SurveyResult, wrapped: dict[int, WrappedLaunch], now: float) -> None:
        by_launch: dict[_Key, list[Match]] = {}
        for found in match(surveyed.processes, surveyed.facts, self._earlier):
            served = found.log.path if found.log and found.evidence is Evidence.SERVED else ""
            by_launch.setdefault((client.id, found.launch.top.pid, served), []).append(found)
            if found.log and not served:
                earlier = Earlier(found.launch.top.pid, found.evidence, writer=found.writer)
                remember(self._earlier, found.log.path, earlier, _REMEMBERED)
        for key in [key for key in self._agents if key[0] == client.id and key[2] and key not in by_launch]:
            del self._agents[key]
        matched = {found.log.path for key, matches in by_launch.items() if not key[2] for found in matches if found.log}
        for key, matches in by_launch.items():
            launch = matches[0].launch
            pids = [process.pid for process in launch.processes]
            monitored = next(filter(None, map(wrapped.get, pids)), None)
            if self._only and self._only.pid not in pids:
                continue
            settings = monitored.settings(self._settings) if monitored else self._settings.for_agent(client.id)
            if key not in self._agents:
                self._agents[key] = LiveAgent(client, launch, settings, self._stored_work)
            agent = self._agents[key]
            agent.has_monitor = monitored is not None or (agent.has_monitor and agent.has_lost_launcher)
            agent.report = next(filter(None, map(surveyed.reports.get, pids)), None)
            own = [(surveyed.logs[found.log.path], found) for found in matches if found.log]
            agent.place(launch, own, {surveyed.logs[path].place for path in matched}, now)

    def _watch_exits(self) -> None:
        wanted = {pid for agent in self.agents for pid in (agent.pid, agent.match.writer) if pid}
        # The log of a launch that has ended must not pass to another in its folder.
        wanted |= {e.pid for e in self._earlier.values() if not e.ended and e.evidence is not Evidence.PID}
        for pid in self._exits.keys() - wanted:
            os.close(self._exits.pop(pid))
        for pid in wanted - self._exits.keys():
            try:
                self._exits[pid] = pidfd_open(pid)
            except ProcessLookupError:
                self._exits[pid] = os.eventfd(1, os.EFD_CLOEXEC)  # It has ended already, and this is ready at once.
