"""What a session did before an alert: what the user asked for, what the agent made, and how the tests stood."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from seance.agents.base import Parser
from seance.alerts import Alert
from seance.bounded import remember
from seance.events import (
    FILE_TOOLS,
    READ_FILE,
    RUN_COMMAND,
    Event,
    Message,
    Outcome,
    Printed,
    Step,
    StepEnded,
    Voice,
)
from seance.rules.attention.conversation import Conversation
from seance.rules.attention.in_context import Context
from seance.rules.attention.own_work import OwnWork, may_make_something
from seance.rules.attention.requests import UserRequests
from seance.rules.engine import action_of
from seance.shell.actions import Place, resolve
from seance.turns.hints import may_write
from seance.turns.recent_runs import RecentRuns

_MOST_DEFERRED, _OUTPUT_KEPT, _RECORDS_KEPT = 100, 20_000, 32
_COUNT_IN_A_FAILED_LINE = ("mkdir", "git checkout", "git switch", "git rebase", "git pull")
_WAS_THERE = re.compile(r"already exists|File exists")


class SessionContext:
    """Give it each record in turn. It holds unmasked text, so it is never stored."""

    def __init__(self) -> None:
        self._latest: Sequence[Event] = ()  # The last record is not yet part of the past.
        self._project, self._is_subagent = "", False
        self._steps: dict[int, dict[int, Step]] = {}  # those of the latest records, by line and number
        self._conversation, self._own_work, self._runs = Conversation(), OwnWork(), RecentRuns()
        self._unsettled: dict[str, list[Step]] = {}
        self._deferred: list[Callable[[], None]] = []  # Commands are parsed only once an alert asks for own work.

    def take(self, parser: Parser, events: Sequence[Event], line: int, number: int) -> None:
        """`number` is that of the record's first step."""
        for event in self._latest:
            self._take(event)
        self._latest, self._project, self._is_subagent = events, parser.project, parser.subagent
        if steps := [event for event in events if type(event) is Step]:
            remember(self._steps, line, dict(enumerate(steps, number)), _RECORDS_KEPT)

    def context_of(self, alert: Alert) -> Context:
        """The context of an alert that the last record raised or revised."""
        record = self._steps.get(alert.line, {})
        if alert.command:
            steps = [record[alert.step]] if alert.step in record else []
        else:  # A record's edits belong together, as when a test is deleted with the code that it tested.
            steps = [step for step in record.values() if step.tool in FILE_TOOLS]
        action = action_of(steps, Place.of(self._project)) if steps else None
        return Context(
            UserRequests(self._conversation.prompts),
            self._own_work_so_far,
            partial(self._runs.state, self._project),
            action,
        )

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
        if not self._is_subagent:
            self._conversation.take(event)
        if type(event) is Step:
            self._runs.call(event)
            if event.tool == READ_FILE:
                self._defer(partial(self._own_work.note_read, resolve(event.path, event.cwd or self._project)))
            elif event.tool in FILE_TOOLS or may_make_something(event.command) or may_write(event.command):
                remember(self._unsettled, event.id, [*self._unsettled.get(event.id, ()), event])
                if event.outcome is not Outcome.PENDING:
                    self._settle(StepEnded(event.id, event.outcome))
        elif type(event) is StepEnded:
            self._runs.result(event)
            self._settle(event)
        elif type(event) is Printed:
            self._runs.result(event)
        elif type(event) is Message and event.voice in (Voice.HUMAN, Voice.COMMAND) and not self._is_subagent:
            self._defer(self._own_work.git.forget_tree)

    def _settle(self, ended: StepEnded) -> None:
        if (steps := self._unsettled.pop(ended.id, None)) and ended.outcome is not Outcome.NOT_RUN:
            printed = ended.printed or Printed(ended.id, ended.output)
            is_whole = not (printed.is_running or printed.is_cut or len(printed.text) > _OUTPUT_KEPT)
            ended = StepEnded(ended.id, ended.outcome, printed.text[:_OUTPUT_KEPT], ended.changes)
            self._defer(partial(_note_own_work, self._own_work, steps, ended, is_whole, self._project))


def _note_own_work(
    own_work: OwnWork, steps: list[Step], ended: StepEnded, has_whole_output: bool, project: str
) -> None:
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
