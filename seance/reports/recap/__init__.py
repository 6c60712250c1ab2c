"""What every agent did, read from the logs alone."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from seance.agents import get_client
from seance.agents.base import Log
from seance.alerts import Alert, AlertFilter
from seance.indexer.catch_up import catch_up
from seance.indexer.workers import in_batches
from seance.paths import abbreviate
from seance.sessions.continuations import distinct
from seance.sessions.discovery import Discovery, Warn, cannot_read, written_since
from seance.sessions.past import PastSession, helper_logs, parent_of
from seance.sessions.reader import SessionReader, read_head
from seance.settings import Settings
from seance.store import Store
from seance.store.jobs import Job, plan
from seance.text import clean, clean_name, cut
from seance.turns.receipt import Receipt, receipt_of
from seance.turns.turn import Turn


class SessionRecap(NamedTuple):
    """All text here has been through `seance.text.clean`, but for `log`."""

    agent: str
    session_id: str
    cwd: str
    title: str
    branch: str
    log: str
    turns: list[Receipt]
    lines: list[range]  # each turn's, in the log
    alerts: list[Alert]
    active: float  # when it last did something

    def public_fields(self) -> dict[str, object]:
        return dict(zip(self._fields[:7], self, strict=False))


class _Work(NamedTuple):
    turn: Turn
    lines: range
    alerts: list[Alert]


class _ReadLog(NamedTuple):
    log: Log
    recap: SessionRecap  # without its turns
    parent: str
    work: list[_Work]


def recent_logs(discovery: Discovery, since: float, wanted: AlertFilter) -> list[Log]:
    """The logs written since a time, in the wanted project. No older one is opened."""
    by_client: dict[str, list[Log]] = defaultdict(list)
    for log in discovery.logs():
        by_client[log.client].append(log)
    logs = (log for client, found in by_client.items() for log in distinct(get_client(client).best_copies(found)))
    return [log for log in written_since(logs, since or None) if _is_in_project(log, wanted)]


def _is_in_project(log: Log, wanted: AlertFilter) -> bool:
    with suppress(OSError):  # A log that cannot be read is kept, so that reading it reports the reason.
        if wanted.project and not (head := read_head(log).parser).subagent:
            return wanted.covers(head.cwd)
    return True


def with_helpers(logs: Iterable[Log]) -> list[Log]:
    """These logs and their sub-agents', each once. May raise OSError."""
    families = ([log, *helper_logs(get_client(log.client), log, read_head(log).parser.session_id)] for log in logs)
    return list({log.key: log for family in families for log in family}.values())


def alerts_in(logs: Sequence[Log], settings: Settings, warn: Warn) -> list[Alert]:
    """The very scan that `watch` makes, into a store that is then thrown away."""
    with Store.in_memory() as store:
        catch_up(store, logs, settings, warn)
        for key, counts in store.not_understood():
            kinds = ", ".join(f"{times} x {what}" for what, times in Counter(counts).most_common(3))
            warn(f"Not understood in {abbreviate(key)}: {kinds}")
        return list(store.alerts(AlertFilter()))


def recap(
    logs: Sequence[Log], alerts: Iterable[Alert], wanted: AlertFilter, warn: Warn, written_since: float = 0.0
) -> list[SessionRecap]:
    """The sessions that have a turn in range. A sub-agent stands alone only if its parent's turn is not among them.

    `written_since` is the time that the logs were chosen by. It stands in for a missing `wanted.since` where many
    conversations share a file, since a write to that says nothing of any one of them.
    """
    jobs: list[Job] = []
    read: list[_ReadLog] = []
    for log in logs:
        with suppress(OSError):  # The scan for alerts has already reported it.
            job = plan(log, Settings())
            jobs.append(job._replace(unread_bytes=job.size))
    for batch in in_batches(jobs, partial(_read_batch, since=wanted.since, written_since=written_since)):
        read += (result for result in batch if isinstance(result, _ReadLog))
        for failure in (result for result in batch if isinstance(result, str)):
            warn(failure)
    _hand_out(alerts, read)
    sessions = (_with_turns(own, helpers) for own, helpers in _families(read))
    return [session for session in sessions if session.turns and wanted.covers(session.cwd)]


def _read_batch(jobs: list[Job], since: float | None, written_since: float) -> list[_ReadLog | str]:
    results: list[_ReadLog | str] = []
    for job in jobs:
        try:
            results.append(_read(job.log, since or (0.0 if job.resumes else written_since)))
        except OSError as error:
            results.append(cannot_read(job.log.path, error))
    return results


def _read(log: Log, since: float) -> _ReadLog:
    history, reader = PastSession(log), SessionReader(log)
    turns = (turn for turn in history.turns(reader) if (turn.latest or since) >= since and not turn.is_empty)
    work = [_Work(turn, range(turn.first_line, turn.last_line + 1), []) for turn in turns]
    parser, described = reader.parser, history.described
    session = SessionRecap(
        agent=parser.client,
        session_id=clean_name(parser.session_id),
        cwd=clean_name(parser.cwd),
        title=clean(described.title or get_client(log.client).title_of(log), 120),
        branch=cut(clean_name(described.branch), 120),
        log=log.key,
        turns=[],
        lines=[],
        alerts=[],
        active=(work and work[-1].turn.latest) or log.modified(),
    )
    return _ReadLog(log, session, clean_name(parent_of(parser)), work)


def _hand_out(alerts: Iterable[Alert], read: list[_ReadLog]) -> None:
    """Give each alert to the turn that holds its line."""
    work_by_log = {one.log.key: one.work for one in read}
    for alert in alerts:
        work = work_by_log.get(alert.log, [])
        index = bisect_right(work, alert.line, key=lambda one: one.lines.start) - 1
        if index >= 0 and alert.line in work[index].lines:
            work[index].alerts.append(alert)


def _families(read: list[_ReadLog]) -> Iterator[tuple[_ReadLog, list[_Work]]]:
    """Each log that is to be listed, with the work of its sub-agents and of theirs."""
    named = {(one.log.client, one.recap.session_id): one for one in read if one.parent != one.recap.session_id}
    helpers: dict[str, list[_Work]] = defaultdict(list)
    listed = []
    for one in read:
        root = one
        for _ in named:  # The bound is for logs that name each other as parents.
            if not (parent := named.get((root.log.client, root.parent))):
                break
            root = parent
        began = root.work[0].turn.started if root.work and not root.parent else 0.0
        if root is not one and began:
            helpers[root.log.key] += (work for work in one.work if work.turn.started >= began)
        else:
            listed.append(one)
    return ((one, helpers[one.log.key]) for one in listed)


def _with_turns(own: _ReadLog, helpers: list[_Work]) -> SessionRecap:
    """A sub-agent's work counts in the turn during which it began."""
    starts, teams = [work.turn.started for work in own.work], [[work] for work in own.work]
    for helper in helpers:
        teams[max(bisect_right(starts, helper.turn.started) - 1, 0)].append(helper)
    receipts = [
        receipt_of(
            lead.turn.work(),
            [work.turn.work() for work in rest],
            [alert.id for work in (lead, *rest) for alert in work.alerts],
        )
        for lead, *rest in teams
    ]
    return own.recap._replace(
        turns=receipts,
        lines=[work.lines for work in own.work],
        alerts=[alert for team in teams for work in team for alert in work.alerts],
    )
