"""A lane for each recent session: when it ran, when it waited for the user, and what went wrong on the way."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from typing import NamedTuple
from zlib import crc32

from seance.agents import CLIENT_IDS, get_client
from seance.agents.base import Log
from seance.alerts import Attention
from seance.bounded import remember
from seance.live.rows import AgentRow
from seance.live.waits import KEPT_FOR, Wait, past_waits
from seance.sessions.course import Course
from seance.sessions.past import Phase
from seance.settings import Settings
from seance.store.browsing import AlertQuery, BrowsableStore, Span
from seance.text import clean, clean_name

MOST_HOURS = KEPT_FOR // 3600
_MOST_LOGS_READ = 200
_MOST_MARKS = 100  # of each kind, in one lane


class Stretch(NamedTuple):
    phase: Phase
    start: float
    end: float | None  # None while it lasts


class Mark(NamedTuple):
    kind: str  # "tests", or an alert's severity
    time: float
    text: str
    alert: str | None = None


class Lane(NamedTuple):
    id: int  # Two logs can hold one session, so its id would not do.
    agent: str
    session_id: str
    cwd: str
    title: str
    stretches: list[Stretch]
    marks: list[Mark]


class Timeline:
    """The lookout tells it which logs are written. A log is read when its lane is asked for, and each line once."""

    def __init__(self) -> None:
        self._settings = Settings()
        self._logs: dict[str, tuple[float, Log]] = {}  # with the time of its last change, by key
        self.chat_times: dict[str, float] = {}  # when each chat in a database was written, where that is known, by key
        self._courses: dict[str, Course] = {}
        self._reading = threading.Lock()

    def begin(self, logs: list[Log], settings: Settings) -> None:
        oldest = time.time() - KEPT_FOR
        stamped = ((log.modified(), log) for log in logs if not log.subagent)
        self._settings, self._logs = settings, {log.key: (at, log) for at, log in stamped if at >= oldest}
        self.chat_times = {log.key: log.written for log in logs if log.written}

    def note_written(self, logs: list[Log]) -> None:
        self._logs.update({log.key: (log.modified(), log) for log in logs if not log.subagent})
        self.chat_times.update({log.key: log.written for log in logs if log.written})

    def lanes(
        self, store: BrowsableStore, rows: list[AgentRow], agent: str, since: float, span: Span
    ) -> tuple[list[Lane], bool]:
        """One page of lanes, the live agents' first, and whether there are more."""
        waits = past_waits(store)
        live = _by_place(row for row in rows if row.agent in CLIENT_IDS)
        logless = (_lane_without_log(row, since) for row in rows if row.log not in live and agent in ("", row.agent))
        with self._reading:
            logged = (_lane(one, live.get(one.log.place), waits, since) for one in self._read(live, agent, since))
            found = (lane for lane in chain(logless, logged) if lane.stretches)
            page = list(islice(found, span.offset, span.offset + span.limit + 1))
        return [_with_alerts(lane, store, since) for lane in page[: span.limit]], len(page) > span.limit

    def _read(self, live: dict[str, AgentRow], agent: str, since: float) -> Iterator[Course]:
        now, logs = time.time(), self._candidates(live, since)
        writers = (agent, get_client(agent).shares_logs_with) if agent else CLIENT_IDS
        for log in islice((log for log in logs if log.client in writers), _MOST_LOGS_READ):
            settings = self._settings.for_agent(log.client)
            course = self._courses.pop(log.key, None) or Course(log, settings, now - KEPT_FOR)
            remember(self._courses, log.key, course, _MOST_LOGS_READ)
            course.read(now)
            course.tick(now)
            if agent in ("", course.agent):
                yield course

    def _candidates(self, live: dict[str, AgentRow], since: float) -> list[Log]:
        """A chat that has no time of its own comes last, since its database's time says nothing of that one chat."""
        known = self._logs.copy()
        own = (
            get_client(row.agent).own_log_at(path)
            for path, row in live.items()
            if path == row.log and path not in known
        )
        by_client: dict[str, list[Log]] = defaultdict(list)
        for log in (*filter(None, own), *(log for at, log in known.values() if at >= since or log.place in live)):
            by_client[log.client].append(log)
        logs = [log for client, found in by_client.items() for log in get_client(client).best_copies(found)]
        # The lanes of live agents keep their order, so that none jumps from under the pointer.
        return sorted(
            logs,
            key=lambda log: (
                (0, 0.0, live[log.place].cwd, log.key)
                if log.place in live
                else (1 if log.has_own_file or log.written else 2, -known[log.key][0], "", log.key)
            ),
        )


def _by_place(rows: Iterable[AgentRow]) -> dict[str, AgentRow]:
    """Each row under both forms of `Log.place`, since a row does not say whether its session shares the file."""
    return {place: row for row in rows if row.log for place in (row.log, f"{row.log}#{row.session_id}")}


def _stretches(course: Course, row: AgentRow | None, waits: Iterable[Wait], since: float) -> list[Stretch]:
    """What the log shows, overlaid with what `status` says now, and with the waits that were seen at the time."""
    phases: list[tuple[float, Phase]] = list(course.phases)
    if row and row.since:
        phases = [*(change for change in phases if change[0] < row.since), (row.since, Phase.of(row.state, row.ending))]
    for wait in waits:
        if (wait.agent, wait.session_id) == (course.agent, clean_name(course.session_id)):
            after = next((phase for start, phase in reversed(phases) if start <= wait.end), Phase.IDLE)
            kept = [change for change in phases if not wait.start <= change[0] <= wait.end]
            phases = sorted([*kept, (wait.start, Phase.WAITING), (wait.end, after)])
    # Without its process, a session is known to have lasted only until its last record.
    end = None if row else course.last_event
    changes = [next(same) for _, same in groupby(phases, key=lambda change: change[1])]
    ends = [*(start for start, _ in changes[1:]), end]
    return [
        Stretch(phase, max(start, since), until)
        for (start, phase), until in zip(changes, ends, strict=False)
        if until is None or until > max(start, since)
    ]


def _lane(course: Course, row: AgentRow | None, waits: Iterable[Wait], since: float) -> Lane:
    return Lane(
        id=crc32(course.log.key.encode()),
        agent=course.agent,
        session_id=clean_name(course.session_id),
        cwd=row.cwd if row else clean_name(course.cwd),
        title=clean(course.described.title or course.client.title_of(course.log), 120),
        stretches=_stretches(course, row, waits, since),
        marks=[Mark("tests", *run) for run in course.failed_runs.values() if run.time >= since][-_MOST_MARKS:],
    )


def _lane_without_log(row: AgentRow, since: float) -> Lane:
    """Of an agent whose log is unknown, or is only a sign of activity, nothing but the present state is known."""
    stretch = Stretch(Phase.of(row.state, row.ending), max(row.since or time.time(), since), None)
    return Lane(row.pid or 0, row.agent, row.session_id, row.cwd, row.title, [stretch], [])


def _with_alerts(lane: Lane, store: BrowsableStore, since: float) -> Lane:
    listed = AlertQuery(attentions=(Attention.INTERRUPT, Attention.SUMMARY), since=since, is_acknowledged=None)
    wanted = listed._replace(agent=lane.agent, session_id=lane.session_id)
    alerts = store.alert_page(wanted, Span(0, _MOST_MARKS)) if lane.session_id else []
    marks = [Mark(alert.severity, alert.time, alert.title, alert.id) for alert, _ in alerts]
    return lane._replace(marks=sorted([*lane.marks, *marks], key=lambda mark: mark.time))
