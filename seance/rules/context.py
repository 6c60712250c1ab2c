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
    Described,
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
from seance.rules.engine import action_of, with_scripts
from seance.rules.known_scripts import KnownScripts
from seance.shell.actions import GIT_VERBS_THAT_MOVE_THE_TREE, Place, resolve
from seance.turns.hints import may_write
from seance.turns.recent_runs import RecentRuns, TestState

_MOST_DEFERRED, _OUTPUT_KEPT, _RECORDS_KEPT = 100, 20_000, 32
_COUNT_IN_A_FAILED_LINE = ("mkdir", "git checkout", "git switch", "git rebase", "git pull")
_WAS_THERE = re.compile(r"already exists|File exists")


class SessionContext:
    """Give it each record in turn. It holds unmasked text, so it is never stored."""

    def __init__(self) -> None:
        self._latest: Sequence[Event] = ()  # The last record is not yet part of the past.
        self._project, self._branch, self._is_subagent = "", "", False
        self._steps: dict[int, dict[int, Step]] = {}  # those of the latest records, by line and number
        self._conversation, self._own_work, self._runs = Conversation(), OwnWork(), RecentRuns()
        self._scripts = KnownScripts()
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
        place, calls = Place.of(self._project), {step.id for step in steps}
        action = action_of([with_scripts(step, place, self.script_at) for step in steps], place) if steps else None
        results = [event for event in self._latest if type(event) is StepEnded and (event.id in calls or not calls)]
        return Context(
            UserRequests(self._conversation.prompts),
            self.own_work,
            self.tests,
            partial(self._runs.is_any_check_failing, self._project),
            action,
            [change for result in results for change in result.changes],
            "\n".join(result.output[:_OUTPUT_KEPT] for result in results),
        )

    def tests(self) -> TestState:
        return self._runs.state(self._project)

    def script_at(self, path: str) -> str | None:
        self.own_work()
        return self._scripts.text_of(path)

    def own_work(self) -> OwnWork:
        deferred, self._deferred = self._deferred, []
        for note in deferred:
            note()
        return self._own_work

    def _defer(self, note: Callable[[], None]) -> None:
        self._deferred.append(note)
        if len(self._deferred) > _MOST_DEFERRED:
            self.own_work()

    def _take(self, event: Event) -> None:
        if not self._is_subagent:
            self._conversation.take(event)
        if type(event) is Step:
            self._runs.call(event)
            if event.tool == READ_FILE:
                self._defer(partial(self._own_work.note_read, resolve(event.path, event.cwd or self._project)))
            if event.tool in (READ_FILE, *FILE_TOOLS) or may_make_something(event.command) or may_write(event.command):
                remember(self._unsettled, event.id, [*self._unsettled.get(event.id, ()), event])
                if event.outcome is not Outcome.PENDING:
                    self._settle(StepEnded(event.id, event.outcome))
        elif type(event) is StepEnded:
            self._runs.result(event)
            self._settle(event)
        elif type(event) is Printed:
            self._runs.result(event)
        elif type(event) is Message and event.voice in (Voice.HUMAN, Voice.COMMAND) and not self._is_subagent:
            self._defer(partial(self._own_work.begin_turn, self._project, self._branch))
            self._branch = ""
        elif type(event) is Described:
            self._branch = event.branch or self._branch

    def _settle(self, ended: StepEnded) -> None:
        steps = self._unsettled.pop(ended.id, [])
        if ended.changes and not steps:  # The command's text did not show that it writes.
            steps = [step for record in self._steps.values() for step in record.values() if step.id == ended.id]
        if steps and ended.original:
            path = resolve(steps[0].path, steps[0].cwd or self._project)
            self._defer(partial(self._scripts.note_text, path, ended.original))
        if steps and steps[0].tool != READ_FILE and ended.outcome is not Outcome.NOT_RUN:
            printed = ended.printed or Printed(ended.id, ended.output)
            is_whole = not (printed.is_running or printed.is_cut or len(printed.text) > _OUTPUT_KEPT)
            ended = StepEnded(ended.id, ended.outcome, printed.text[:_OUTPUT_KEPT], ended.changes)
            self._defer(partial(self._note_call, steps, ended, is_whole, self._project))

    def _note_call(self, steps: list[Step], ended: StepEnded, has_whole_output: bool, project: str) -> None:
        own_work, has_failed, place = self._own_work, ended.outcome is Outcome.FAILED, Place.of(project)
        action = action_of(steps, place)
        if action.script or not has_failed:
            self._scripts.note_changes(action.changes)
        if action.script and _WAS_THERE.search(ended.output):
            return
        is_sure = has_whole_output and ended.outcome is Outcome.DONE and "truncated" not in ended.output
        for command in action.commands:
            # A line that fails has mostly made its folder or branch first, and a rebase fails on a conflict.
            if not has_failed or command.name in _COUNT_IN_A_FAILED_LINE:
                own_work.note_command(command, action, ended.output if is_sure else None)
            if has_failed or "CONFLICT" in ended.output:
                own_work.git.note_trouble(command, ended.output)
        moves = any(c.verb in GIT_VERBS_THAT_MOVE_THE_TREE or c.program == "mv" for c in action.commands)
        if ended.changes and not moves:  # The logged diff is what really changed.
            own_work.note_changes(action_of(ended.changes, place).changes)
        elif not has_failed:
            own_work.note_changes(action.changes)
