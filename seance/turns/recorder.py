"""Sorting a session's events into turns. How a turn ended is the state machine's to say, and is passed in."""

from seance.bounded import remember
from seance.events import (
    RUN_COMMAND,
    Event,
    Message,
    Printed,
    Step,
    StepEnded,
    TurnStarted,
    Usage,
    Voice,
    WentOn,
)
from seance.turns.runs import CheckCall
from seance.turns.turn import Turn

_COMMANDS_KEPT = 200
_LONGEST_COMMAND_KEPT = 2000


class Recorder:
    """`turn` is the open turn, or else the last one, which still takes results that come late."""

    def __init__(self, prompts_steer: bool = False) -> None:
        self.turn: Turn | None = None
        self._prompts_steer = prompts_steer
        self._has_markers = self._was_started_again = self._has_just_begun = False
        self._commands: dict[str, str] = {}  # by call until its result comes, and then by any alias that it is given
        self._left_running: dict[str, CheckCall] = {}

    def starts_turn(self, event: Event, time: float) -> bool:
        """Whether this event begins a turn, even though the one before may have logged no end."""
        turn = self.turn
        if turn is None and type(event) is Step:  # The log, or the part that is read, begins in mid-turn.
            return not event.is_stray
        voice = event.voice if type(event) is Message else None
        is_prompt = voice is Voice.HUMAN or (voice is Voice.COMMAND and self._was_started_again)
        if turn is None or turn.ending:
            return type(event) is TurnStarted or (is_prompt and not self._has_markers)
        if not is_prompt or self._prompts_steer or (self._has_markers and not self._was_started_again):
            return False
        return bool(turn.calls or turn.has_answered or (turn.has_prompt and time != turn.started))

    def feed(self, event: Event | Usage, time: float, project: str) -> None:
        """Call `begin` first if the event starts a turn."""
        if type(event) is Step and event.is_stray:
            return
        if type(event) is TurnStarted:
            self._has_markers, self._was_started_again = True, not self._has_just_begun
        self._has_just_begun = False
        if not self.turn:
            return
        if type(event) is Step:
            event, self._was_started_again = self._spelled_out(event), False
        elif type(event) is StepEnded:
            command = self._commands.pop(event.id, "")
            if command and event.printed and event.printed.alias:
                remember(self._commands, event.printed.alias, command, _COMMANDS_KEPT)
        elif type(event) is WentOn and self.turn.ending and self.turn.ending.grace:
            self.turn.ending = None
        elif type(event) is Printed and (run := self._left_running.pop(event.id, None)):
            self.turn.checks.adopt(event.id, run)
        self.turn.feed(event, time, project)

    def begin(self, time: float, line: int) -> None:
        if last := self.turn:
            last.last_line = max(line - 1, last.first_line)
            self._left_running = last.checks.left_running()
        self.turn, self._was_started_again, self._has_just_begun = Turn(time, line if last else 0), False, True

    def _spelled_out(self, step: Step) -> Step:
        if command := self._commands.get(step.repeats):
            step = step._replace(tool=RUN_COMMAND, command=command)
        if 0 < len(step.command) <= _LONGEST_COMMAND_KEPT:
            remember(self._commands, step.id, step.command, _COMMANDS_KEPT)
        return step
