"""Reading what is new in one log. One pass gives its alerts and its history."""

import json
import math
import os
from contextlib import suppress
from copy import deepcopy
from functools import partial
from typing import Any

import msgspec

from seance.agents import get_client
from seance.agents.base import Log
from seance.alerts import Alert, RecordPosition, SessionSummary
from seance.bounded import remember
from seance.indexer.fingerprints import fingerprint
from seance.indexer.replay import Replay, Replays
from seance.rules.alert_tracker import AlertTracker, TrackerMemory
from seance.rules.attention.final import ContextOf, FinalAttention
from seance.rules.attention.in_context import Context
from seance.rules.attention.turn_start import with_turn_start
from seance.rules.net_change import TurnEdits
from seance.rules.review import TurnReview
from seance.rules.turn_alerts import TurnAlerts
from seance.sessions.past import parent_of
from seance.sessions.reader import Checkpoint, Entry, SessionReader, record_position
from seance.settings import Settings
from seance.shell.actions import FileChange, Kind
from seance.store.jobs import Job, Scan
from seance.store.rows import LogHistory, SessionRow
from seance.text import clean, clean_name
from seance.turns.spans import SLACK
from seance.worktrees import checkout_of, is_in_no_checkout

# A long log is read in slices, each committed, so that memory is flat and a kill costs little.
_SLICE, _STEPS_IN_A_SLICE = 32 * 1024 * 1024, 5000
_STRIDE = 256 * 1024  # A checkpoint is taken this often, so that there is one shortly before each turn.
_KINDS_KEPT, _REPLAYS_KEPT = 20, 64


class SavedScan(msgspec.Struct):
    """Where the next scan resumes. It is only a cache, whose version is `RULES_VERSION`."""

    checkpoint: Checkpoint = Checkpoint()
    turn_checkpoints: list[Checkpoint] = []  # before each of the last two turns, since a test run can span both
    steps: int = 0
    steps_before_last_line: int = 0
    not_understood: dict[str, int] = {}
    alerts: TrackerMemory = msgspec.field(default_factory=TrackerMemory)
    loops: dict[str, Any] = {}
    attention: dict[str, Any] = {}
    review: list[Alert] = []


def scan_log(job: Job, settings: Settings, replays: Replays | None = None, plain: bool = False) -> Scan:
    """May raise OSError.

    A caller that follows the log passes `replays`, which spares the next scan from reading anything again.
    `plain` parses every command, to check the rules' screen against.
    """
    scanner = _Scanner(job, settings, plain)
    scan = scanner.run(replays.pop(job.log.key, None) if replays else None)
    if replays is not None and job.resumes and scanner.can_go_on:
        remember(replays, job.log.key, scanner.replay, _REPLAYS_KEPT)
    return scan


def _usable(stored: dict[str, Any], log: Log) -> SavedScan | None:
    """The result is None if another version saved it in another shape, so that the log must be read again."""
    with suppress(msgspec.ValidationError):
        saved = msgspec.convert(stored, SavedScan)
        return saved if get_client(log.client).parser(log).can_restore(saved.checkpoint.parser) else None
    return None


def _had_no_way_back(context: Context, change: FileChange) -> bool:
    """The call may have run, so only the log shows that the file was there. One from another machine is not judged."""
    lost_text = change.kind is Kind.EDIT or (change.kind is Kind.WRITE and context.own_work().has_read(change.path))
    return lost_text and os.path.isfile(change.path) and is_in_no_checkout(change.path)


class _Scanner:
    def __init__(self, job: Job, settings: Settings, plain: bool) -> None:
        stored = json.loads(job.state) if job.state and job.resumes else {}
        saved = None if job.rules_changed else _usable(stored, job.log)
        self._was_replaced = (
            not saved and SessionReader(job.log, Checkpoint(*stored.get("checkpoint", ())[:1])).realign()
        )
        self._job, self._rules = job._replace(rules_changed=not saved), settings.rules
        self._saved = saved = saved or SavedScan()
        self._reader = SessionReader(job.log, saved.checkpoint)
        self._tracker = tracker = AlertTracker(self._rules, saved.alerts, screen=not plain)
        tracker.steps = saved.steps
        tracker.not_understood.update(saved.not_understood)
        self._alerts: dict[str, Alert] = {}
        self._withdrawn: set[str] = set()
        self._begin_judging()
        self.replay, self.can_go_on = Replay(job.log, Checkpoint()), True

    def run(self, kept: Replay | None) -> Scan:
        job, reader, tracker = self._job, self._reader, self._tracker
        self._finish_rotated()
        stored_lines = reader.position.line
        if restarted := reader.realign() or self._was_replaced:
            self._saved, tracker.steps = SavedScan(), 0
            tracker.not_understood.clear()
            self._begin_judging()
        is_rewriting = restarted or not stored_lines or reader.position.line < stored_lines
        steps_from = reader.position.line + 1 if is_rewriting else None
        self._resume(kept, is_rewriting)
        finished = self._read_slice()
        self._saved.checkpoint = deepcopy(reader.checkpoint())
        if finished:
            self._read_sidecars()
            if job.writer_died:
                tracker.give_up_on_results(job.unapproved_call)
                self._take_alerts(None)
        self._review_turn(self.replay.turn_edits)
        history = self._history(steps_from)
        agent, session_id, _, cwd, _, _, model, *_ = history.session
        summary = SessionSummary(agent, session_id, cwd, model, tracker.steps)
        if reader.position.offset > job.size:  # Another process has been further, so the job's stamp is out of date.
            job = job._replace(stamp="")
        job = job._replace(fingerprint=fingerprint(self._rules, [job.log.client], tracker.projects))
        saved, alerts = self._save(), list(self._alerts.values())
        state = json.dumps(msgspec.to_builtins(saved), separators=(",", ":"))
        written = job.modified if job.log.has_own_file else history.session.last_active  # A database has many writers.
        gaps = saved.not_understood
        return Scan(job, state, summary, gaps, alerts, self._withdrawn, history, written, restarted, finished)

    def _begin_judging(self) -> None:
        self._turn_alerts = TurnAlerts(self._tracker, self._saved.loops)
        self._attention = FinalAttention(self._rules, self._saved.attention, self._tracker.not_understood)
        self._review = TurnReview(self._rules, self._saved.review)

    def _resume(self, kept: Replay | None, is_rewriting: bool) -> None:
        saved = self._saved
        if is_rewriting:  # The client may have replaced its last line, and with it the start of a turn.
            self._tracker.steps = saved.steps_before_last_line
            saved.turn_checkpoints = [Checkpoint()] if self._reader.position.line else []
        elif kept and kept.can_reach(self._reader):
            self.replay = kept
        else:
            self.replay = Replay(self._job.log, deepcopy([*saved.turn_checkpoints, saved.checkpoint][0]))
        self.replay.begin(self._reader)
        self._tracker.commands = self.replay.commands

    def _finish_rotated(self) -> None:
        """A log that was renamed beside its successor may have gained lines that we have not read."""
        with suppress(OSError):
            if rotated := self._reader.source.rotated():
                earlier = SessionReader(self._job.log, self._reader.checkpoint())
                earlier.source = rotated
                for entry in earlier.entries():
                    self._tracker.take(entry.events, partial(self._position, earlier, entry))
                self._take_alerts(None)

    def _read_slice(self) -> bool:
        """Returns whether the slice reached the job's end."""
        reader, size, session, saved = self._reader, self._job.size, self.replay.session, self._saved
        until, end = reader.position.offset, reader.position.offset + _SLICE
        while True:
            until = min(size, until + max(_STRIDE, until - reader.position.offset))  # One line may be longer.
            checkpoint = deepcopy(reader.checkpoint()) if reader.position.line else Checkpoint()
            for entry in reader.entries(until):
                turn = session.turn
                self._take(entry)
                if session.turn is not turn:
                    saved.turn_checkpoints = [*saved.turn_checkpoints[-1:], checkpoint]
            if until >= size or reader.position.offset >= end or len(self.replay.steps.rows) >= _STEPS_IN_A_SLICE:
                return max(until, reader.position.offset) >= size

    def _take(self, entry: Entry) -> None:
        tracker, parser, replay = self._tracker, self._reader.parser, self.replay
        number = self._saved.steps_before_last_line = tracker.steps
        turn, edits = replay.session.turn, replay.turn_edits
        replay.take(parser, entry, number)
        if replay.session.turn is not turn and replay.session.turn:
            self._attention.repeats.begin_turn(replay.session.turn.first_line)
        if entry.events:
            locate = partial(self._position, self._reader, entry)
            tracker.script_at = lambda path: replay.context_at(parser, entry, number).script_at(path)
            if not parser.subagent:
                tracker.bans.take(entry.events)
            tracker.take(entry.events, locate)
            self._turn_alerts.take(entry.events, replay.session.ended, locate)
            if tracker.raised or tracker.withdrawn:
                self._take_alerts(partial(self._context_of, entry, number))
        if replay.turn_edits is not edits and replay.session.turn:
            self._review_turn(edits, ends_before=replay.session.turn.first_line)

    def _review_turn(self, edits: TurnEdits, ends_before: float = math.inf) -> None:
        self._alerts |= {alert.id: alert for alert in self._review.judged(edits, ends_before)}

    def _read_sidecars(self) -> None:
        """A sidecar shows calls before the log does, so they are judged here and counted there."""
        reader, tracker, steps = self._reader, self._tracker, self._tracker.steps
        for entry, modified in reader.sidecar_entries():
            tracker.take(entry.events, partial(record_position, self._job.log, reader.parser, entry, modified))
            self._take_alerts(partial(self._context_of, entry._replace(line=entry.line + 1, events=()), steps))
            if self.replay.session.take_sidecar(reader.parser, entry, modified):
                self.can_go_on = False  # The log may yet show that the turn went on.
        tracker.steps = steps

    def _take_alerts(self, context_of: ContextOf | None) -> None:
        raised, withdrawn = self._tracker.raised, self._tracker.withdrawn
        self._tracker.raised, self._tracker.withdrawn = {}, set()
        if withdrawn:
            self._attention.repeats.forget(withdrawn)
        if self._job.forgotten_lines:  # An alert must not be quiet for repeating one that is no longer stored.
            self._attention.repeats.forget_up_to(self._job.forgotten_lines)
        judged = {alert.id: alert for alert in self._attention.judged(raised.values(), context_of)}
        for gone in withdrawn | (raised.keys() - judged.keys()):
            self._alerts.pop(gone, None)
            self._withdrawn.add(gone)
        self._alerts |= judged
        self._review.note(judged.values(), withdrawn | raised.keys())

    def _context_of(self, entry: Entry, number: int, alert: Alert) -> Context:
        context = self.replay.context_at(self._reader.parser, entry, number).context_of(alert)
        context = context._replace(has_no_way_back=partial(_had_no_way_back, context))
        start, turn = self._job.turn_start, self.replay.session.turn
        is_of_turn = start and turn and abs(turn.started - start.turn_started) < SLACK and start.seen < alert.time
        return with_turn_start(context, start) if start and is_of_turn and alert.timestamp else context

    def _position(self, reader: SessionReader, entry: Entry) -> RecordPosition:
        return record_position(self._job.log, reader.parser, entry, self._job.modified)

    def _history(self, steps_from: int | None) -> LogHistory:
        replay, parser, log = self.replay, self._reader.parser, self._job.log
        session = replay.session
        replay.add_turns([session.turn] if session.turn else [])
        parent = clean_name(parent_of(parser))
        undated = (log.written or self._job.modified) if session.turn else 0.0  # Some clients log no times.
        worktree, repository = map(clean_name, checkout_of(parser.cwd))
        row = SessionRow(
            agent=parser.client,
            session_id=(session_id := clean_name(parser.session_id)),
            parent="" if parent == session_id else parent,
            cwd=clean_name(parser.cwd),
            title=clean(session.described.title or get_client(log.client).title_of(log), 120),
            branch=clean(session.described.branch, 120),
            model=clean(parser.model, 80),
            started=session.started or undated,
            last_active=session.last_event or undated,
            worktree=worktree,
            repository=repository,
        )
        turns = (replay.first_line, replay.turns, replay.changes, replay.phases())
        return LogHistory(
            row, parser.subagent, *turns, steps_from, replay.steps.rows, replay.steps.results, replay.edits
        )

    def _save(self) -> SavedScan:
        saved, tracker = self._saved, self._tracker
        if self.can_go_on:  # Otherwise the next scan must read again the sidecar that ended the turn.
            saved.checkpoint = self._reader.checkpoint()
        saved.steps, saved.not_understood = tracker.steps, dict(tracker.not_understood.most_common(_KINDS_KEPT))
        saved.alerts, saved.loops = tracker.save(), self._turn_alerts.save()
        saved.attention = self._attention.save(tracker.open_alerts)
        saved.review = list(self._review.alerts.values())
        return saved
