"""Matching Codex's calls with their results, so that each is emitted once.

A result can come as a completed item, as the call's output, or both, in either order. In code mode a
call is a script, and its items share no id with it, so they are matched by what they do.
"""

import os
import re
from collections.abc import Sequence
from zlib import crc32

from seance.agents.codex.calls import call_steps, is_refusal, item_outcome, item_steps, output_outcome, read_output
from seance.agents.fields import Record, exit_code, mapping, text
from seance.agents.scripts import LONGEST_SCRIPT
from seance.bounded import remember
from seance.events import Event, Outcome, Printed, Step, StepEnded, Unread

_STILL_RUNNING = re.compile(r"Script running with cell ID (\w+)")
_CUT_SHORT = Unread(f"the end of a script of more than {LONGEST_SCRIPT >> 20} MiB")
_ENDED = "ended"
_EDIT, _OTHER, _IN_DOUBT = "edit", "other", "in doubt"


class CallMatcher:
    """Works on a part of the parser's saved state."""

    def __init__(self, state: Record) -> None:
        self._state = state
        self._calls: dict[str, str] = state.setdefault("calls", {})  # step id -> its kind, or _ENDED
        self._expected: dict[str, int] = state.setdefault("expected", {})  # a script's step -> what it does
        self._scripts: dict[str, list[str]] = state.setdefault("scripts", {})  # call -> its steps
        self._cells: dict[str, str] = state.setdefault("cells", {})  # cell, or a `wait` on it -> the script's call
        self._polled: dict[str, str] = state.setdefault("polled", {})  # process, or a poll of it -> its step

    def call(self, call_id: str, name: str, arguments: Record, logged: object) -> list[Step | Unread]:
        if name == "wait" and (script := self._cells.pop(str(arguments.get("cell_id")), None)):
            remember(self._cells, call_id, script)
        if name == "write_stdin" and (polled := self._polled.get(str(arguments.get("session_id")))):
            remember(self._polled, call_id, polled)
        steps = call_steps(call_id, name, arguments, logged)
        remember(self._calls, call_id, _EDIT if isinstance(steps[0], Step) and steps[0].path else _OTHER)
        return steps

    def script(self, call_id: str, source: str, cwd: str, items_expected: bool) -> list[Step | Unread]:
        from seance.shell.javascript import find_calls  # slow to load, and only code mode needs it

        events: list[Step | Unread] = [_CUT_SHORT] if len(source) > LONGEST_SCRIPT else []
        step_ids = []
        for index, call in enumerate(find_calls(source[:LONGEST_SCRIPT])):
            if not call.name.startswith("tools."):
                continue
            name, step_id = call.name.removeprefix("tools."), f"{call_id}.{index}"
            logged = next(iter(call.arguments), None)
            steps = self.call(step_id, name, {"input": logged} if isinstance(logged, str) else mapping(logged), logged)
            if isinstance(steps[0], Unread) or (call.conditional and items_expected and name != "write_stdin"):
                # Its item will tell whether it ran, and with what.
                if not self._state.get("items_seen"):
                    events.append(Unread("a script's call that only running it would reveal"))
                continue
            remember(self._expected, step_id, _fingerprint(steps, cwd))
            step_ids.append(step_id)
            events += steps
        remember(self._scripts, call_id, step_ids or [call_id])
        return events if step_ids else [*events, *self.call(call_id, "exec", {}, source)]

    def item(self, item: Record, cwd: str) -> list[Event]:
        self._state["items_seen"] = True
        steps, step_id = item_steps(item), text(item.get("id"))
        if step_id not in self._calls:
            fingerprint = _fingerprint(steps, cwd)
            matches = [key for key, value in self._expected.items() if value == fingerprint]
            step_id = next(
                (key for key in matches if self._calls.get(key) != _ENDED), matches[-1] if matches else step_id
            )
        known = self._calls.get(step_id) or (_ENDED if step_id in self._expected else None)
        self._expected.pop(step_id, None)
        remember(self._calls, step_id, _ENDED)
        output = text(item.get("aggregated_output")) or text(item.get("stdout"))
        printed = Printed(step_id, output, exit_code(item.get("exit_code")))
        if known == _ENDED:  # The call's output came first, perhaps while the command still ran.
            return [printed] if item.get("type") == "CommandExecution" else []
        ended = StepEnded(step_id, item_outcome(item), output, printed=printed)
        if known == _IN_DOUBT and ended.outcome is Outcome.NOT_RUN and item.get("status") != "declined":
            ended = ended._replace(outcome=Outcome.UNKNOWN)  # A command that Esc stops has no exit code either.
        return [ended] if known else [*steps, ended]

    def output(self, call_id: str, output: str) -> list[Event]:
        script = self._cells.pop(call_id, call_id)
        if script not in self._scripts:
            return self._end(call_id, output)
        # A `wait` only brings the script's output, so a process that it tells of is not its own.
        events = [] if call_id == script else self._end(call_id, output.partition("\n")[0])
        if running := _STILL_RUNNING.match(output):
            remember(self._cells, running[1], script)
            return events
        unfinished = [step for step in self._scripts.pop(script) if self._calls.get(step) != _ENDED]
        if not output.startswith("Script failed"):
            return events + [event for step in unfinished for event in self._end(step, output, unfinished)]
        # The script threw. Unless the client refused its only call, that says nothing of what ran before.
        error = output.rpartition("Script error:\n")[2]
        refused = is_refusal(error) and (len(unfinished) == 1 or self._state.get("items_seen"))
        return events + [event for step in unfinished for event in self._end(step, error, unknown=not refused)]

    def _end(self, step_id: str, output: str, among: Sequence[str] = (), unknown: bool = False) -> list[Event]:
        """`among` are the steps that share this output, if it is a script's."""
        kind = self._calls.get(step_id)
        if kind == _ENDED:
            return []
        outcome = Outcome.UNKNOWN if unknown else output_outcome(output, kind == _EDIT)
        if outcome is Outcome.FAILED and len(among) > 1:
            outcome = Outcome.UNKNOWN
        if outcome is not Outcome.UNKNOWN and kind:
            self._calls[step_id] = _ENDED
        elif kind == _OTHER:
            self._calls[step_id] = _IN_DOUBT
        if outcome is Outcome.NOT_RUN:
            self._expected.pop(step_id, None)
        printed, process = read_output(step_id, output, among.index(step_id) if among else 0, len(among) or 1)
        ended = StepEnded(step_id, outcome, output, printed=printed)
        if polled := self._polled.pop(step_id, None):
            return [ended] if outcome is Outcome.NOT_RUN else [ended, printed._replace(id=polled)]
        if process:
            remember(self._polled, process, step_id)
        return [ended]


def _fingerprint(steps: list[Step | Unread], cwd: str) -> int:
    subjects = {
        step.command or os.path.normpath(os.path.join(cwd, step.cwd, step.path))
        for step in steps
        if isinstance(step, Step)
    }
    return crc32("\n".join(sorted(subjects)).encode(errors="replace"))
