"""A lane for each recent session: when it ran, when it waited for the user, and what went wrong on the way.

The log tells when it ran. A wait is as it was seen at the time, or else as the log tells it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from math import inf
from typing import NamedTuple

from seance.live.rows import AgentRow
from seance.reasons import LISTED
from seance.reports.recap.copies import without_copies
from seance.sessions.past import Phase
from seance.store import Store
from seance.store import timeline as stored
from seance.store.browsing import AlertQuery, Span, alert_page
from seance.store.live import LivePhase, Stay
from seance.store.turns import active_logs, turns_in
from seance.text import clean

MOST_HOURS = 24
_MOST_MARKS = 100  # of each kind, in one lane
_LONGEST_UNSEEN = 3600.0  # After a longer silence with no sight of the agent, the session was left and resumed.
_STRONGEST_FIRST = (Phase.WAITING, Phase.RUNNING, Phase.IDLE)


class Stretch(NamedTuple):
    phase: Phase
    start: float
    end: float  # infinite while it lasts


class Mark(NamedTuple):
    kind: str  # "tests", or an alert's severity
    time: float
    text: str
    alert: str | None = None


class Lane(NamedTuple):
    id: str
    agent: str
    session_id: str
    cwd: str
    title: str
    stretches: list[Stretch]
    marks: list[Mark]


class Total(NamedTuple):
    seconds: float
    lasting: int  # how many lanes are still adding to it


class Timeline(NamedTuple):
    lanes: list[Lane]  # one page of them, those that wait first and then the other live ones
    has_more: bool
    waiting: Total  # on every page together
    running: Total


@dataclass
class _Facts:
    """All that is known of one lane."""

    cwd: str = ""
    row: AgentRow | None = None
    logs: list[list[stored.LoggedPhase]] = field(default_factory=list)
    seen: list[LivePhase] = field(default_factory=list)


def timeline(store: Store, rows: list[AgentRow], client: str, since: float, now: float, span: Span) -> Timeline:
    ranked = []
    for (agent, session_id, pid), facts in _facts_by_lane(store, rows, since).items():
        if client in ("", agent) and (stretches := _flattened(_stretches(store, agent, session_id, facts), since)):
            row = facts.row
            lane = Lane(
                f"{agent}:{session_id or pid}", agent, session_id, facts.cwd, row.title if row else "", stretches, []
            )
            ranked.append(lane)
    ranked.sort(key=_rank)
    page = [_with_details(lane, store, since) for lane in ranked[span.offset :][: span.limit]]
    waiting, running = (_total(ranked, phase, now) for phase in (Phase.WAITING, Phase.RUNNING))
    return Timeline(page, len(ranked) > span.offset + span.limit, waiting, running)


def _rank(lane: Lane) -> tuple[bool, float, str, str]:
    """Whoever waits now is on the first page. Otherwise the lanes that last keep their order, so that few move."""
    last = lane.stretches[-1]
    return (last.phase, last.end) != (Phase.WAITING, inf), -last.end, lane.cwd, lane.id


def _facts_by_lane(store: Store, rows: list[AgentRow], since: float) -> dict[tuple[str, str, int], _Facts]:
    """An agent that has no session goes by its pid."""
    lanes: dict[tuple[str, str, int], _Facts] = defaultdict(_Facts)

    def lane_of(whose: stored.LoggedPhase | LivePhase | AgentRow, pid: int | None) -> _Facts:
        facts = lanes[whose.agent, whose.session_id, 0 if whose.session_id else pid or 0]
        facts.cwd = whose.cwd or facts.cwd
        return facts

    for seen in stored.live_phases(store, since):
        lane_of(seen, seen.pid).seen.append(seen)
    for _, phases in groupby(_own_phases(store, since), key=lambda phase: phase.log):
        log = list(phases)
        lane_of(log[0], None).logs.append(log)
    for row in reversed(rows):  # Of two agents in one session, the one that is listed first speaks for it.
        lane_of(row, row.pid).row = row
    return lanes


def _own_phases(store: Store, since: float) -> Iterator[stored.LoggedPhase]:
    """The turns that a fork has copied belong to the original's lane."""
    turns = [turn for log in active_logs(store, since) if not log.is_helper for turn in turns_in(store, log)]
    own, copied = set(map(id, without_copies(turns, keeps_inherited=False))), defaultdict(list)
    for turn in (turn for turn in turns if id(turn) not in own):
        copied[turn.log.id].append(turn.lines)
    return (one for one in stored.logged_phases(store, since) if not any(one.line in part for part in copied[one.log]))


def _stretches(store: Store, agent: str, session_id: str, facts: _Facts) -> Iterator[Stretch]:
    """They overlap, and some end before they start."""
    stays = stored.stays(store, agent, session_id)
    seen = [_as_seen(store, phase, stays) for phase in facts.seen if phase.phase == Phase.WAITING or not facts.logs]
    seen += [_present(facts.row, facts.logs, stays)] if facts.row else []
    yield from seen
    seen_to_end = [phase for phase in facts.seen if phase.phase == Phase.WAITING and phase.seen == phase.ended]
    for log in facts.logs:
        last, log_end = log[-1], max(log[-1].log_end, log[-1].started)
        if last.phase == Phase.RUNNING:  # It worked on in silence if it was next seen at work or waiting.
            following = min((one for one in seen if one.start >= log_end), key=lambda one: one.start, default=None)
            if following and following.phase is not Phase.IDLE and following.start - log_end <= _LONGEST_UNSEEN:
                log_end = following.start
        yield Stretch(Phase.IDLE, log[0].started, log_end)
        for logged, end in zip(log, [*(phase.started for phase in log[1:]), log_end], strict=True):
            if logged.phase == Phase.RUNNING:
                yield Stretch(Phase.RUNNING, logged.started, end)
            elif logged.phase == Phase.WAITING and not any(logged.started < one.seen < end for one in seen_to_end):
                yield _while_there(logged.started, end, stays)


def _present(row: AgentRow, logs: list[list[stored.LoggedPhase]], stays: list[Stay]) -> Stretch:
    """A session that was resumed is in the state that it was left in, but only since its agent came."""
    start = max(row.since or 0.0, row.launched, *(stay.joined for stay in stays if stay.pid == row.pid))
    later = (phase.started for log in logs for phase in log if row.is_gone and phase.started > start)
    return Stretch(Phase.of(row.state, row.ending), start, min(later, default=inf))


def _as_seen(store: Store, seen: LivePhase, stays: list[Stay]) -> Stretch:
    """A wait whose end nobody saw lasted until the session's next step, if its agent was there until then."""
    end = seen.seen
    if seen.phase == Phase.WAITING and seen.ended != seen.seen:
        next_step = stored.next_step_time(store, seen.agent, seen.session_id, seen.seen) or inf
        resumed = min((stay.joined for stay in stays if stay.joined > seen.seen), default=inf)
        if seen.ended is not None:
            end = min(seen.ended, next_step, resumed)
        elif next_step < min(resumed, seen.seen + _LONGEST_UNSEEN):
            end = next_step
    return Stretch(Phase(seen.phase), seen.started, end)


def _while_there(start: float, end: float, stays: list[Stay]) -> Stretch:
    """The part of a logged wait for which the agent that ended it was there."""
    stay = max((stay for stay in stays if stay.joined < end), key=lambda stay: stay.joined, default=None)
    start, last_seen = (max(start, stay.joined), max(start, stay.seen)) if stay else (start, start)
    return Stretch(Phase.WAITING, start, end if end - last_seen <= _LONGEST_UNSEEN else last_seen)


def _flattened(stretches: Iterator[Stretch], since: float) -> list[Stretch]:
    """One phase at a time, from the first start to the last end."""
    changes: dict[float, Counter[Phase]] = defaultdict(Counter)
    for phase, start, end in stretches:
        if end > max(start, since):
            changes[max(start, since)][phase] += 1
            changes[end][phase] -= 1
    flat, depth = list[Stretch](), Counter[Phase]()
    for start, end in pairwise(sorted(changes)):
        depth.update(changes[start])
        phase = next((phase for phase in _STRONGEST_FIRST if depth[phase]), Phase.IDLE)
        flat.append(Stretch(phase, flat.pop().start if flat and flat[-1].phase is phase else start, end))
    return flat


def _total(lanes: list[Lane], phase: Phase, now: float) -> Total:
    stretches = [stretch for lane in lanes for stretch in lane.stretches if stretch.phase is phase]
    return Total(sum(min(end, now) - start for _, start, end in stretches), sum(one.end == inf for one in stretches))


def _with_details(lane: Lane, store: Store, since: float) -> Lane:
    if not lane.session_id:
        return lane
    listed = AlertQuery(attentions=LISTED, since=since, is_acknowledged=None)
    alerts = alert_page(store, listed._replace(agent=lane.agent, session_id=lane.session_id), Span(0, _MOST_MARKS))
    failures = stored.failed_tests(store, lane.agent, lane.session_id, since, _MOST_MARKS)
    marks = [Mark(alert.severity, alert.time, alert.title, alert.id) for alert, _ in alerts]
    marks += [Mark("tests", time, clean(command, 200)) for time, command in failures if time >= lane.stretches[0].start]
    title = lane.title or stored.session_title(store, lane.agent, lane.session_id)
    return lane._replace(title=title, marks=sorted(marks, key=lambda mark: mark.time))
