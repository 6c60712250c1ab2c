"""Reading what is new in one log, and judging it."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby

from seance.agents import get_client
from seance.alerts import SessionSummary
from seance.events import Step, StepEnded, Unread
from seance.rules.judge import Context, Judge
from seance.sessions.reader import Checkpoint, Entry, SessionReader, Wants, decode_leniently, quick_decoder
from seance.settings import RuleSettings
from seance.text import clean, clean_name
from seance.times import parse_time
from seance.watcher.jobs import Job, Scan, store_key

# A long log is read in slices, each committed, so that memory is flat and a kill costs little.
_SLICE = 32 * 1024 * 1024
_KINDS_KEPT = 20
_PARTLY_PARSED = "a shell command that parsed only in part (checked as far as it did)"


def scan_log(job: Job, rules: Sequence[RuleSettings], plain: bool = False) -> Scan:
    """`plain` decodes every line and parses every command, to check the short cuts against. May raise OSError."""
    return _Scanner(job, rules, plain).run()


class _Scanner:
    def __init__(self, job: Job, rules: Sequence[RuleSettings], plain: bool) -> None:
        saved = json.loads(job.state) if job.state and not job.log.chat_stamp else {}
        self._job, self._rules, self._plain = job, rules, plain
        self._decode = decode_leniently if plain else quick_decoder()
        self._reader = SessionReader(job.log, Checkpoint(*saved.get("checkpoint", ())), self._decode)
        self._judge = Judge(rules, saved.get("judge"), screen=not plain)
        self._steps: int = saved.get("steps", 0)
        self._not_understood: Counter[str] = Counter(saved.get("not_understood", {}))
        self._key = store_key(job.log)
        self._ids_span_sessions = get_client(job.log.client).ids_span_sessions

    def run(self) -> Scan:
        job, reader, judge = self._job, self._reader, self._judge
        self._finish_rotated()
        if restarted := reader.realign():
            self._steps = 0
            self._not_understood.clear()
        start = until = reader.position.offset
        while True:  # more than once only when a single line is longer than a slice
            until = job.size if job.log.path.endswith(".zst") else min(job.size, until + max(_SLICE, until - start))
            self._read(reader, until)
            if until >= job.size or reader.position.offset > start:
                break
        if judge.unparsed_commands:
            self._not_understood[_PARTLY_PARSED] += judge.unparsed_commands
        parser, not_understood = reader.parser, dict(self._not_understood.most_common(_KINDS_KEPT))
        state = {
            "checkpoint": reader.checkpoint(),
            "judge": judge.save(),
            "steps": self._steps,
            "not_understood": not_understood,
        }
        session = SessionSummary(
            parser.client, clean_name(parser.session_id), clean_name(parser.cwd), clean(parser.model, 80), self._steps
        )
        if reader.position.offset > job.size:  # another process has been further, so the job's stamp is out of date
            job = job._replace(stamp="")
        alerts = list(judge.raised.values())
        return Scan(
            job, json.dumps(state), session, not_understood, alerts, judge.withdrawn, restarted, until >= job.size
        )

    def _finish_rotated(self) -> None:
        """A log that was renamed beside its successor may have gained lines that we have not read."""
        log, inode = self._job.log, self._reader.position.inode
        if not inode or self._job.stamp.startswith(f"{inode}:"):
            return
        with suppress(OSError), os.scandir(os.path.dirname(log.path)) as entries:
            for path in (entry.path for entry in entries if entry.inode() == inode):
                old = SessionReader(log._replace(path=path), self._reader.checkpoint(), self._decode)
                if not old.realign():
                    self._read(old, None)

    def _read(self, reader: SessionReader, until: int | None) -> None:
        judge = self._judge
        self._choose_wants(reader)
        for entry in reader.entries(until):
            steps: list[Step] = []
            for event in entry.events:
                if type(event) is Step:
                    self._steps += 1
                    if judge.needs(event):
                        steps.append(event)
                elif type(event) is StepEnded:
                    self._judge_steps(steps, reader, entry)
                    if judge.cares_about(event):
                        judge.settle(event, self._context(reader, entry))
                        self._choose_wants(reader)
                elif type(event) is Unread:
                    self._not_understood[clean(event.what)] += 1
            if steps:
                self._judge_steps(steps, reader, entry)

    def _judge_steps(self, steps: list[Step], reader: SessionReader, entry: Entry) -> None:
        """Empties `steps`. A call's file steps are judged together, so that a check moved between files is seen."""
        for (_, command), call in groupby(steps, key=lambda step: (step.id, step.command)):
            try:
                self._judge.judge(list(call)[: 1 if command else None], self._context(reader, entry))
            except Exception as error:  # noqa: BLE001 - one odd call must not cost the rest of the log
                self._not_understood[f"a call that the rules failed on ({type(error).__name__})"] += 1
        steps.clear()
        self._choose_wants(reader)

    def _choose_wants(self, reader: SessionReader) -> None:
        reader.wants = (
            Wants.EVERYTHING if self._plain else Wants.OUTCOMES if self._judge.awaits_outcomes else Wants.STEPS
        )

    def _context(self, reader: SessionReader, entry: Entry) -> Context:
        parser = reader.parser
        stamp = parser.time_of(entry.record or {})
        time = parse_time(stamp) if stamp.isascii() and stamp.isprintable() else None
        scope = parser.project if self._ids_span_sessions else parser.session_id
        timestamp = None if time is None else stamp[:40]
        return Context(
            parser.client,
            parser.session_id,
            parser.project,
            scope,
            self._key,
            entry.line,
            timestamp,
            time or self._job.modified,
        )
