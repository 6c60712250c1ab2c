"""Taking snapshots as the live agents' turns go. Each checkout has a thread, which ends when it has nothing to do."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from math import inf
from zlib import crc32

from msgspec.structs import replace

from seance.bounded import remember
from seance.checkouts.checkout import Checkout, GitError
from seance.checkouts.deletions import Deletions
from seance.checkouts.pruning import is_pruning_due
from seance.checkouts.safe_git import TIMEOUT, content_in_use
from seance.checkouts.snapshots import take
from seance.errors import reason
from seance.events import State, TurnEnded
from seance.indexer.collisions import Worker, report_collisions
from seance.indexer.retention import prune_snapshots
from seance.indexer.tested_trees import tree_at_end
from seance.indexer.turn_changes import EndedTurn, TurnChanges, attribute, facts_of, start_of
from seance.linux.birth import FILE_CLOCK_LAG
from seance.linux.locks import folder_lock
from seance.linux.serial_queues import SerialQueues
from seance.live.agent import LiveAgent
from seance.paths import make_state_folder
from seance.sessions.followed import FollowedSession
from seance.settings import Settings
from seance.store import Store, snapshots
from seance.store.edits import pin_of
from seance.store.erasing import Name
from seance.store.schema import StoreError
from seance.store.snapshots import Kept, Moment, SettledTurn, TurnKey
from seance.text import clean, clean_name
from seance.text.times import parse_time
from seance.turns.authors import Actor
from seance.turns.files import Edit, FileFacts, Sign
from seance.turns.receipt import Work, logged_files
from seance.turns.spans import Span, Spans
from seance.turns.turn import Turn

_LOCKS, _TURNS_REMEMBERED = 64, 64
_LOG_LAG = 5.0  # A status file tells of a turn at most this long before the log does.
_OUTSIDE_GIT = "it works outside git"
_OVERTAKEN = "a call may have written before the snapshot was complete"


class _Watched:
    """One turn of one session."""

    def __init__(self, session: FollowedSession, turn: Turn, cwd: str) -> None:
        self.session, self.turn, self.spans, self.cwd = session, turn, session.spans, cwd
        self.key = TurnKey(session.client.id, clean_name(session.session_id), turn.started)
        self.checkout = Checkout.holding(cwd)
        self.root = self.checkout.root if self.checkout else cwd
        self.last_edit: Edit | None = None  # the last that has been checked for a collision
        self.checks_ended = turn.checks_ended
        self.ending: TurnEnded | None = None  # the one that has been dealt with
        self.deletions: Deletions | None = None
        self.failure = ""  # of its last snapshot
        self.settled: tuple[EndedTurn, TurnChanges | None] | None = None

    def stop_listening(self) -> None:
        self.deletions = None

    def shares_repository_with(self, other: "_Watched") -> bool:
        is_same = self.checkout and other.checkout and self.checkout.common_dir == other.checkout.common_dir
        return bool(is_same) and self.key[:2] != other.key[:2]

    def as_worker(self) -> Worker:
        assert self.checkout
        return Worker(self.key[:2], self.session.client.name, self.checkout, self.session.log.key, self.cwd)


class Snapshotter:
    """Call `follow` when the live agents have moved on, and `logs_are_stored` when the store has caught up."""

    def __init__(self, store: Store, settings: Settings, warn: Callable[[str], None]) -> None:
        self._store, self._settings, self._warn = store, settings, warn
        self._queues, self._since = SerialQueues(), time.time()
        self._agents: list[LiveAgent] = []
        self._current: dict[FollowedSession, _Watched] = {}
        self._recent: list[_Watched] = []
        self._reported: dict[Name, float] = {}  # when each session's status file last told of a turn before its log
        self._unstored: list[_Watched] = []  # those that have ended since the store last caught up

    def close(self) -> None:
        self._queues.close()

    def follow(self, agents: Sequence[LiveAgent]) -> None:
        """`agents` includes those that have just ended."""
        self._agents = [agent for agent in agents if not agent.ended]
        sessions = {session: agent for agent in agents for session in agent.sessions.values()}
        self._current = {session: watched for session, watched in self._current.items() if session in sessions}
        with suppress(StoreError):
            for agent in self._agents:
                self._follow_report(agent)
            for session, agent in sessions.items():
                if session.turn and session.session_id:
                    self._follow(session, session.turn, agent)

    def is_judging(self, session: FollowedSession) -> bool:
        """Whether its last turn's facts are stored, and the rules have yet to finish with them."""
        return session in self._current and self._current[session].settled is not None

    def logs_are_stored(self) -> None:
        ended, self._unstored = self._unstored, []
        with suppress(StoreError):
            for watched in ended:
                self._submit(watched, partial(self._judge, watched))
            for watched in dict.fromkeys([*ended, *self._current.values()]):
                last_edit = watched.turn.edits[-1] if watched.turn.edits else None
                if watched in ended or (last_edit is not watched.last_edit and not watched.ending):
                    watched.last_edit = last_edit
                    self._seek_collisions(watched)
        if self._store.is_shared and not self._store.problem and is_pruning_due():
            self._queues.submit("", self._prune)

    def _follow_report(self, agent: LiveAgent) -> None:
        """A client may write its log some tenths of a second late, and its status file at once."""
        report, session, name = agent.report, agent.session, (agent.client.id, clean_name(agent.session_id))
        if not (report and report.since and report.reported.state is State.RUNNING):
            return
        is_news = report.since > max(self._reported.get(name, 0.0), session.spans.last_logged, time.time() - _LOG_LAG)
        if is_news and (not session.turn or session.turn.ending) and (checkout := Checkout.holding(agent.cwd)):
            remember(self._reported, name, report.since, _TURNS_REMEMBERED)
            self._submit_for(name, checkout.root, partial(self._take_ahead_of_log, name, checkout, report.since))

    def _follow(self, session: FollowedSession, turn: Turn, agent: LiveAgent) -> None:
        watched = self._current.get(session)
        if not watched or watched.turn is not turn:
            if watched and watched.turn.ending is not watched.ending:
                self._end(watched)
            cwd = turn.project or agent.cwd
            self._current[session] = watched = _Watched(session, turn, cwd)
            if turn.ending and turn.latest <= self._since:  # It is history.
                watched.ending = turn.ending
                return
            self._recent = [*self._recent[1 - _TURNS_REMEMBERED :], watched]
            reported = self._reported.pop(watched.key[:2], 0.0)
            self._submit(watched, partial(self._start, watched, reported))
        if turn.checks_ended != watched.checks_ended:
            watched.checks_ended = turn.checks_ended
            if due := max((run.ended for run in turn.work().runs), default=0.0):
                self._submit(watched, partial(self._take_after_check, watched, due))
        if turn.ending and turn.ending is not watched.ending:
            self._end(watched)

    def _end(self, watched: _Watched) -> None:
        watched.ending, session, turn = watched.turn.ending, watched.session, watched.turn
        helpers = session.subagent_work(turn)
        project, logged = turn.project or watched.cwd, logged_files(team := [turn.work(), *helpers])
        neighbours = [
            _actor(other)
            for other in self._recent
            if other.checkout == watched.checkout and other.session is not session and other.turn.started <= turn.latest
        ]
        ended = EndedTurn(
            watched.key, session.log, project, watched.spans, logged, _actor(watched, helpers), neighbours
        )
        self._submit(watched, partial(self._settle, watched, ended, team, watched.spans.last_logged))
        self._queues.submit(watched.root, watched.stop_listening)  # A session that is forgotten is never settled.
        self._unstored.append(watched)

    def _seek_collisions(self, watched: _Watched) -> None:
        """Only the session that an agent is in now counts for it."""
        live = (
            self._current.get(agent.session) for agent in self._agents if watched.session not in agent.sessions.values()
        )
        others = [other.as_worker() for other in live if other and other.shares_repository_with(watched)]
        if others and watched.checkout and snapshots.admits(self._store, watched.key[:2], watched.cwd):
            own, root = watched.as_worker(), watched.checkout.root
            work = partial(
                report_collisions, settings=self._settings, own=own, started=watched.key.started, others=others
            )
            self._queues.submit(root, partial(_work_alone, own.name, root, work))

    def _submit(self, watched: _Watched, work: Callable[[Store], object]) -> None:
        self._submit_for(watched.key[:2], watched.root, work)

    def _submit_for(self, name: Name, root: str, work: Callable[[Store], object]) -> None:
        if self._settings.snapshots.covers(root) and snapshots.admits(self._store, name, root):
            self._queues.submit(root, partial(_work_alone, name, root, work))

    # What follows runs on a checkout's thread.

    def _take_ahead_of_log(self, name: Name, checkout: Checkout, reported: float, store: Store) -> None:
        if not any(kept.moment == Moment.START for kept in snapshots.taken_since(store, name, reported)):
            with suppress(GitError):  # It is tried again when the log has the turn.
                snapshots.keep(store, name, Moment.START, take(checkout, self._settings.snapshots), reported)

    def _start(self, watched: _Watched, reported: float, store: Store) -> None:
        started = watched.key.started
        early = snapshots.taken_for(store, watched.key[:2], Moment.START, reported)
        if early and early.snapshot.checkout == watched.checkout and abs(started - reported) < _LOG_LAG:
            snapshots.set_due(store, early.id, started)
        elif not watched.turn.ending and time.time() < watched.spans.first_write:
            self._take(watched, Moment.START, started, store)
        if start := snapshots.taken_for(store, watched.key[:2], Moment.START, started):
            with suppress(OSError):
                watched.deletions = Deletions(start.snapshot)

    def _take(self, watched: _Watched, moment: Moment, due: float, store: Store) -> Kept | None:
        """Another loop may have taken it already."""
        name = watched.key[:2]
        if (kept := snapshots.taken_for(store, name, moment, due)) or not watched.checkout:
            return kept
        try:
            snapshot = take(watched.checkout, self._settings.snapshots)
        except GitError as error:
            watched.failure = clean(f"the snapshot failed: {error}", 300)
            return None
        return snapshots.numbered(store, snapshots.keep(store, name, moment, snapshot, due))

    def _take_after_check(self, watched: _Watched, due: float, store: Store) -> None:
        kept = self._take(watched, Moment.CHECK, due, store)
        if kept and _is_overtaken_check(kept, watched.spans):
            snapshots.set_due(store, kept.id, 0.0)

    def _settle(self, watched: _Watched, turn: EndedTurn, team: Sequence[Work], due: float, store: Store) -> None:
        if snapshots.settled_turn(store, turn.key, due):
            return
        last = self._take(watched, Moment.END, due, store)
        if last and _is_overtaken_end(last, watched):
            last = None
        first = start_of(store, turn, last.snapshot.root) if last else None
        changes = None
        try:
            if first and last:
                changes = attribute(store, turn, first.snapshot, last.snapshot, watched.deletions)
        except GitError as error:
            watched.failure = clean(f"the snapshots could not be compared: {error}", 300)
        if changes:
            facts = facts_of(turn, changes)
        else:
            why = (watched.failure or _OVERTAKEN) if watched.checkout else _OUTSIDE_GIT
            facts = FileFacts(no_snapshot=why if turn.spans.all else "")
        # Only now is every call in the log that may have overtaken a check's snapshot.
        for kept in snapshots.taken_since(store, turn.key[:2], turn.key.started):
            if kept.moment == Moment.CHECK and kept.due and _is_overtaken_check(kept, turn.spans):
                snapshots.set_due(store, kept.id, 0.0)
        if last and Checkout.holding(last.snapshot.root):  # The turn may have deleted its repository.
            facts = replace(facts, tree=tree_at_end(store, turn, team, last.snapshot, changes))
        if turn.spans.read_at:
            facts = replace(facts, undated_turn=team[0].fingerprint(watched.turn.first_line))
        ids = (first.id if first and changes else None, last.id if last else None)
        watched.settled = None if _has_twin(store, turn.key, facts) else (turn, changes)
        snapshots.settle(store, SettledTurn(turn.key, facts, *ids, due), watched.cwd)

    def _judge(self, watched: _Watched, store: Store) -> None:
        """The turn's log is stored by now. Of several loops, only the one that settled the turn judges it."""
        try:
            if watched.settled:
                from seance.indexer.checkout_alerts import judge_checkout  # The rules are slow to load.

                judge_checkout(store, self._settings, *watched.settled)
        except (GitError, OSError) as error:
            self._warn(clean(f"The rules could not check what a turn changed in {watched.cwd}: {reason(error)}", 500))
        finally:
            watched.settled = None

    def _prune(self) -> None:
        with suppress(StoreError), Store.open() as store:
            prune_snapshots(store, self._settings)


def _actor(watched: _Watched, helpers: Sequence[Work] = ()) -> Actor:
    """Of a sub-agent's turn we know only when it ran, and which files it changed."""
    edits = [edit for edit in watched.turn.all_edits() if edit.sign != Sign.SEEN]
    ended = watched.turn.latest if watched.turn.ending else inf
    spans = [span._replace(ended=min(span.ended, ended)) for span in watched.spans.open_ended()]
    for work in helpers:
        span = Span(parse_time(work.receipt.started or "") or 0.0, parse_time(work.receipt.ended or "") or inf)
        edits += (Edit(file.path, span.began, span.ended, Sign.NAMED) for file in logged_files([work]))
        spans += [span] if work.receipt.commands else []
    return Actor(pin_of(*watched.key[:2]), edits, spans)


def _has_twin(store: Store, key: TurnKey, facts: FileFacts) -> bool:
    """Whether another loop has settled this undated turn, under the time at which it saw the turn begin."""
    settled = snapshots.settled_turns(store, key[:2]).values() if facts.undated_turn else ()
    overlapping = (one.facts for one in settled if one.before and one.ended >= key.started)
    return any(one.undated_turn == facts.undated_turn for one in overlapping)


def _is_overtaken_check(kept: Kept, spans: Spans) -> bool:
    has_begun = any(kept.due <= span.began <= kept.snapshot.ended and span.ended > kept.due for span in spans.all)
    return has_begun or kept.last_write > kept.due + FILE_CLOCK_LAG


def _is_overtaken_end(kept: Kept, watched: _Watched) -> bool:
    """The next turn's first call may not be in the log yet, so the files' times are asked too."""
    following = watched.session.spans
    if following is watched.spans:
        return False
    return following.first_write <= kept.snapshot.ended or kept.last_write > following.started + FILE_CLOCK_LAG


def _work_alone(name: Name, root: str, work: Callable[[Store], object]) -> None:
    """Several loops take turns at a checkout, so that each finds what another has done.

    A store that cannot be written leaves the turn without snapshots. The loop reports that store.
    """
    try:
        lock = make_state_folder("snapshots", "locks", str(crc32(root.encode(errors="replace")) % _LOCKS))
    except OSError:
        return
    with suppress(StoreError), folder_lock(lock, TIMEOUT), content_in_use(), Store.open() as store:
        if snapshots.admits(store, name, root):  # It may have been forgotten while the work was queued.
            work(store)
