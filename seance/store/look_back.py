"""Reading a log a second time, only as far as an alert that needs to know what came before it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from seance.agents.base import Log, Parser
from seance.alerts import Alert
from seance.bounded import remember
from seance.events import RUN_COMMAND, Answer, Event, Message, Outcome, Printed, Step, StepEnded, Voice
from seance.rules.actions import Action, Place
from seance.rules.attention.first_sight import without_context
from seance.rules.attention.in_context import Context, in_context, needs_context
from seance.rules.attention.own_work import OwnWork, may_make_something
from seance.rules.attention.repeats import Repeats
from seance.rules.attention.requests import Request
from seance.rules.engine import FILE_TOOLS, action_of
from seance.sessions.reader import Entry, SessionReader
from seance.settings import RuleSettings
from seance.text import clean
from seance.turns.hints import may_write
from seance.turns.recent_runs import RecentRuns

_COMPARED_BYTES = 2000  # An alert keeps this much of its command.


def with_attention(
    alerts: Iterable[Alert],
    log: Log | None,
    repeats: Repeats,
    settings: Sequence[RuleSettings],
    past: "Past | None" = None,
) -> list[Alert]:
    """The alerts, each with its final attention. `log` is None if the file that raised them has been replaced."""
    if not all(setting.context for setting in settings):
        return [alert.judged(without_context(alert)) for alert in alerts]
    judged = []
    for alert in sorted(alerts, key=lambda alert: alert.line):
        judgement = None
        if log and needs_context(alert):
            # Context is optional: if it cannot be had for any reason, the alert keeps its first attention.
            with suppress(Exception):
                past = past or Past.of(log)
                judgement = in_context(alert, past.context_of(alert))
        judged.append(repeats.judged(alert.judged(judgement) if judgement else alert))
    return judged


class Past:
    """Reads one log from its start, and only ever forwards."""

    @classmethod
    def of(cls, log: Log) -> "Past":
        reader = SessionReader(log)
        return cls(reader.parser, reader.entries())

    def __init__(self, parser: Parser, entries: Iterator[Entry]) -> None:
        self._parser, self._entries = parser, entries
        self._line = 0
        self._latest: Sequence[Event] = ()  # These are of `_line`, and are not yet part of the past.
        self._request, self._own_work, self._runs = Request(), OwnWork(), RecentRuns()
        self._agent_said = ""
        self._unsettled: dict[str, list[Step]] = {}

    def context_of(self, alert: Alert) -> Context:
        while self._line < alert.line and (entry := next(self._entries, None)):
            for event in self._latest:
                self._take(event)
            self._line, self._latest = entry.line, entry.events
        steps = [step for step in self._latest if type(step) is Step and _may_have_raised(step, alert)]
        action = self._action(steps) if steps else None
        return Context(self._request, self._own_work, lambda: self._runs.state(self._parser.project), action)

    def _take(self, event: Event) -> None:
        if type(event) is Step:
            self._runs.call(event)
            if event.tool in FILE_TOOLS or may_make_something(event.command) or may_write(event.command):
                remember(self._unsettled, event.id, [*self._unsettled.get(event.id, ()), event])
                if event.outcome is not Outcome.PENDING:
                    self._settle(StepEnded(event.id, event.outcome))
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
            self._request.begin(event.typed or event.text, self._agent_said)
        elif type(event) is Message and event.voice is Voice.QUEUED:
            self._request.add(event.text)
        elif type(event) is Answer and event.certainly_human:
            for question, reply in event.choices:
                self._request.answer(question, reply)

    def _settle(self, ended: StepEnded) -> None:
        steps = self._unsettled.pop(ended.id, None)
        if not steps or ended.outcome not in (Outcome.DONE, Outcome.UNKNOWN):
            return
        is_command = steps[0].tool == RUN_COMMAND
        action = self._action(steps if is_command else ended.changes or steps)
        self._own_work.note_changes(action.changes)
        for command in action.commands:
            if not (command.name == "git stash" and "No local changes" in ended.output):
                self._own_work.note_command(command)

    def _action(self, steps: Sequence[Step]) -> Action:
        return action_of(steps, Place.of(self._parser.project))


def _may_have_raised(step: Step, alert: Alert) -> bool:
    if alert.command:
        return clean(step.command, _COMPARED_BYTES, lines=True) == alert.command
    return step.tool in FILE_TOOLS
