"""Reading what is new in one log, and judging it."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from seance.agents.base import Log
from seance.alerts import Alert, SessionSummary
from seance.rules.alert_tracker import AlertTracker
from seance.rules.attention.repeats import Repeats
from seance.sessions.reader import Checkpoint, SessionReader, record_position
from seance.settings import RuleSettings
from seance.store.jobs import Job, Scan
from seance.store.look_back import with_attention
from seance.store.turn_alerts import TurnAlerts
from seance.text import clean, clean_name

# A long log is read in slices, each committed, so that memory is flat and a kill costs little.
_SLICE = 32 * 1024 * 1024
_KINDS_KEPT = 20


def scan_log(job: Job, rules: Sequence[RuleSettings], plain: bool = False) -> Scan:
    """`plain` decodes every line and parses every command, to check the short cuts against. May raise OSError."""
    return _Scanner(job, rules, plain).run()


class _Scanner:
    def __init__(self, job: Job, rules: Sequence[RuleSettings], plain: bool) -> None:
        saved = json.loads(job.state) if job.state and job.resumes else {}
        self._job, self._rules, self._plain = job, rules, plain
        self._was_replaced = (
            job.rules_changed and SessionReader(job.log, Checkpoint(*saved.get("checkpoint", ())[:1])).realign()
        )
        saved = {} if job.rules_changed else saved
        self._reader = SessionReader(job.log, Checkpoint(*saved.get("checkpoint", ())))
        self._tracker = AlertTracker(rules, saved.get("judge"), screen=not plain)
        self._tracker.steps = saved.get("steps", 0)
        self._tracker.not_understood.update(saved.get("not_understood", {}))
        self._turns = TurnAlerts(job.log, self._tracker, saved.get("turns", {}), plain)
        self._repeats = Repeats(saved.get("repeats", {}))

    def run(self) -> Scan:
        job, reader, tracker = self._job, self._reader, self._tracker
        self._finish_rotated()
        alerts = self._take_alerts(None)
        if restarted := reader.realign() or self._was_replaced:
            tracker.steps = 0
            tracker.not_understood.clear()
            self._turns = TurnAlerts(job.log, tracker, {}, self._plain)
            self._repeats = Repeats({})
        if finished := self._read_slice():
            self._read_sidecars()
            if job.writer_died:
                tracker.give_up_on_results(job.unapproved_call)
        alerts = [alert for alert in alerts if alert.id not in tracker.withdrawn] + self._take_alerts(job.log)
        parser, not_understood = reader.parser, dict(tracker.not_understood.most_common(_KINDS_KEPT))
        state = {
            "checkpoint": reader.checkpoint(),
            "judge": tracker.save(),
            "turns": self._turns.save(),
            "repeats": self._repeats.save(),
            "steps": tracker.steps,
            "not_understood": not_understood,
        }
        session = SessionSummary(
            parser.client, clean_name(parser.session_id), clean_name(parser.cwd), clean(parser.model, 80), tracker.steps
        )
        if reader.position.offset > job.size:  # Another process has been further, so the job's stamp is out of date.
            job = job._replace(stamp="")
        return Scan(job, json.dumps(state), session, not_understood, alerts, tracker.withdrawn, restarted, finished)

    def _take_alerts(self, log: Log | None) -> list[Alert]:
        raised, self._tracker.raised = self._tracker.raised, {}
        self._repeats.forget(self._tracker.withdrawn)
        return with_attention(
            raised.values(), log, self._repeats, self._rules, may_have_tested=self._turns.may_have_tested
        )

    def _finish_rotated(self) -> None:
        """A log that was renamed beside its successor may have gained lines that we have not read."""
        with suppress(OSError):
            if rotated := self._reader.source.rotated():
                earlier = SessionReader(self._job.log, self._reader.checkpoint())
                earlier.source = rotated
                self._read(earlier, None)

    def _read_slice(self) -> bool:
        """Returns whether the slice reached the job's end."""
        reader, size = self._reader, self._job.size
        start = until = reader.position.offset
        while True:  # This repeats only while a single line is longer than a slice.
            until = min(size, until + max(_SLICE, until - start))
            self._read(reader, until)
            if until >= size or reader.position.offset > start:
                return max(until, reader.position.offset) >= size

    def _read(self, reader: SessionReader, until: int | None) -> None:
        tracker, turns, job = self._tracker, self._turns, self._job
        reader.wants = turns.wants
        for entry in reader.entries(until):
            if entry.events:
                locate = partial(record_position, job.log, reader.parser, entry, job.modified)
                tracker.take(entry.events, locate)
                turns.take(entry.events, entry.line, locate)
                reader.wants = turns.wants

    def _read_sidecars(self) -> None:
        """A sidecar shows calls before the log does, so they are judged here and counted there."""
        reader, tracker, steps = self._reader, self._tracker, self._tracker.steps
        for entry, modified in reader.sidecar_entries():
            tracker.take(entry.events, partial(record_position, self._job.log, reader.parser, entry, modified))
        tracker.steps = steps
