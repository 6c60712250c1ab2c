"""Reading a log a second time, only as far as an alert that needs to know what came before it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from seance.agents.base import Log, Parser
from seance.alerts import Alert
from seance.bounded import remember
from seance.events import (
    FILE_TOOLS,
    READ_FILE,
    RUN_COMMAND,
    Answer,
    Event,
    Message,
    Outcome,
    Printed,
    Question,
    Step,
    StepEnded,
    Voice,
)
from seance.rules.actions import Place, resolve
from seance.rules.attention.first_sight import is_about_own_test, without_context
from seance.rules.attention.in_context import Context, in_context, needs_context
from seance.rules.attention.own_work import OwnWork, may_make_something
from seance.rules.attention.prompts import Prompts
from seance.rules.attention.repeats import Repeats, once_for_each_edit, subject_of_command
from seance.rules.attention.requests import Request
from seance.rules.engine import action_of
from seance.sessions.reader import Entry, SessionReader, Wants
from seance.settings import RuleSettings
from seance.store.repositories import repository_of
from seance.text import clean
from seance.turns.hints import may_test, may_write
from seance.turns.recent_runs import RecentRuns

_COMPARED_BYTES = 2000  # An alert keeps this much of its command.
_MOST_DEFERRED, _OUTPUT_KEPT = 500, 20_000
_COUNT_IN_A_FAILED_LINE = ("mkdir", "git checkout", "git switch", "git rebase", "git pull")
_WAS_THERE = re.compile(r"already exists|File exists")


def with_attention(
    alerts: Iterable[Alert],
    log: Log | None,
    repeats: Repeats,
    settings: Sequence[RuleSettings],
    past: "Past | None" = None,
    may_have_tested: Callable[[str, int], bool] = lambda path, line: True,
) -> list[Alert]:
    """The alerts, each with its final attention. `log` is None if the file that raised them has been replaced."""
    if not all(setting.context for setting in settings):
        return [alert.judged(without_context(alert)) for alert in alerts if not is_about_own_test(alert)]
    judged = []
    for alert in sorted(alerts, key=lambda alert: alert.line):
        judgement, subject = None, []
        # Only a failing run that may be about its file can make one of these interrupt.
        needs_a_run = alert.rule == "test_file_modified" or is_about_own_test(alert)
        if log and needs_context(alert) and (not needs_a_run or may_have_tested(alert.path or "", alert.line)):
            # Context is optional: if it cannot be had for any reason, the alert keeps its first attention.
            with suppress(Exception):
                past = past or Past.of(log)
                context = past.context_of(alert)
                judgement = in_context(alert, context)
                if context.action and not alert.path:
                    subject = subject_of_command(alert, context.action)
        if is_about_own_test(alert) and not judgement:
            continue
        if alert.rule == "out_of_project_write" and alert.path:
            subject = [repository_of(alert.path, Place.of(alert.cwd)) or alert.path]
        judged.append(repeats.judged(alert.judged(judgement) if judgement else alert, subject))
    return once_for_each_edit(judged)


class Past:
    """Reads one log from its start, and only ever forwards."""

    @classmethod
    def of(cls, log: Log) -> "Past":
        reader = SessionReader(log)
        past = cls(reader.parser, reader.entries())
        past._reader = reader
        return past

    def __init__(self, parser: Parser, entries: Iterator[Entry]) -> None:
        self._parser, self._entries = parser, entries
        self._reader: SessionReader | None = None
        self._line = 0
        self._latest: Sequence[Event] = ()  # These are of `_line`, and are not yet part of the past.
        self._prompts, self._own_work, self._runs = Prompts(), OwnWork(), RecentRuns()
        self._agent_said = ""
        self._awaited: dict[str, bool] = {}
        self._unsettled: dict[str, list[Step]] = {}
        self._deferred: list[Callable[[], None]] = []  # Commands are parsed only once an alert asks for own work.

    def context_of(self, alert: Alert) -> Context:
        while self._line < alert.line:
            for event in self._latest:
                self._take(event)
            self._latest = ()
            if self._reader:  # Most of a log is the output of calls that only read, and none of that is context.
                self._reader.wants = Wants.EVERYTHING if self._awaited else Wants.ALL_BUT_OUTCOMES
            if not (entry := next(self._entries, None)):
                break
            self._line, self._latest = entry.line, entry.events
        steps = [step for step in self._latest if type(step) is Step and _may_have_raised(step, alert)]
        action = action_of(steps, Place.of(self._parser.project)) if steps else None
        tests = partial(self._runs.state, self._parser.project)
        return Context(Request(self._prompts), self._own_work_so_far, tests, action)

    def _own_work_so_far(self) -> OwnWork:
        deferred, self._deferred = self._deferred, []
        for note in deferred:
            note()
        return self._own_work

    def _defer(self, note: Callable[[], None]) -> None:
        self._deferred.append(note)
        if len(self._deferred) > _MOST_DEFERRED:
            self._own_work_so_far()

    def _take(self, event: Event) -> None:
        if type(event) is Step:
            self._runs.call(event)
            if event.tool == READ_FILE:
                self._defer(partial(self._own_work.note_read, resolve(event.path, event.cwd or self._parser.project)))
            elif event.tool in FILE_TOOLS or may_make_something(event.command) or may_write(event.command):
                remember(self._awaited, event.id, True)
                remember(self._unsettled, event.id, [*self._unsettled.get(event.id, ()), event])
                if event.outcome is not Outcome.PENDING:
                    self._settle(StepEnded(event.id, event.outcome))
            elif not event.command or may_test(event.command):  # Any other tool may be polling a test run.
                remember(self._awaited, event.id, True)
        elif type(event) is Question:
            remember(self._awaited, event.id, True)
        elif type(event) is StepEnded:
            self._runs.result(event)
            self._settle(event)
        elif type(event) is Printed:
            self._runs.result(event)
        elif type(event) is Message and event.voice is Voice.ASSISTANT:
            self._agent_said = event.text
        elif not self._parser.subagent:  # A sub-agent's prompt is written by its parent, not by the user.
            self._hear_user(event)

    def _hear_user(self, event: Event) -> None:
        if type(event) is Message and event.voice in (Voice.HUMAN, Voice.COMMAND):
            self._prompts.begin(event.typed or event.text, self._agent_said)
            self._defer(self._own_work.git.forget_tree)
        elif type(event) is Message and event.voice is Voice.QUEUED:
            self._prompts.add(event.text)
        elif type(event) is Answer:
            self._awaited.pop(event.id, None)
            for question, reply in event.choices if event.certainly_human else ():
                self._prompts.answer(question, reply)

    def _settle(self, ended: StepEnded) -> None:
        self._awaited.pop(ended.id, None)
        if (steps := self._unsettled.pop(ended.id, None)) and ended.outcome is not Outcome.NOT_RUN:
            printed = ended.printed or Printed(ended.id, ended.output)
            is_whole = not (printed.is_running or printed.is_cut or len(printed.text) > _OUTPUT_KEPT)
            ended = StepEnded(ended.id, ended.outcome, printed.text[:_OUTPUT_KEPT], ended.changes)
            self._defer(partial(_note_own_work, self._own_work, steps, ended, is_whole, self._parser.project))


def _note_own_work(
    own_work: OwnWork, steps: list[Step], ended: StepEnded, has_whole_output: bool, project: str
) -> None:
    """As a method this would make a cycle while it is deferred, which would keep the log open."""
    has_failed, script = ended.outcome is Outcome.FAILED, steps[0].command
    if steps[0].tool != RUN_COMMAND:
        changes = () if has_failed else action_of(ended.changes or steps, Place.of(project)).changes
        own_work.note_changes(changes, project)
    elif not _WAS_THERE.search(ended.output):
        action = action_of(steps, Place.of(project))
        is_sure = has_whole_output and ended.outcome is Outcome.DONE and "truncated" not in ended.output
        for command in action.commands:
            # A line that fails has mostly made its folder or branch first, and a rebase fails on a conflict.
            if not has_failed or command.name in _COUNT_IN_A_FAILED_LINE:
                own_work.note_command(command, script, ended.output if is_sure else None)
        own_work.note_changes(() if has_failed else action.changes, project)
        if has_failed and "git stash" in script:  # A stash that conflicts is applied all the same.
            own_work.git.forget_tree()


def _may_have_raised(step: Step, alert: Alert) -> bool:
    if alert.command:
        return clean(step.command, _COMPARED_BYTES, lines=True) == alert.command
    return step.tool in FILE_TOOLS
