"""Noticing that an agent makes the same few calls, and gets the same results, again and again."""

import re
from typing import Any, NamedTuple
from zlib import crc32

from seance.bounded import remember
from seance.events import FILE_TOOLS, Outcome, Step, StepEnded
from seance.text import clean
from seance.text.secret_files import hide_lines, names_secret_file

_LONGEST_CYCLE = 4
_REPEATS_BEFORE_A_LOOK = 3
# An agent may repeat a call that works on purpose, as when it hunts a flaky test, so that takes longer to count.
_FAILURES, _SUCCESSES = 4, 9
_WAITING_TOOL = re.compile(r"(?i)wait|sleep|poll|stdin|output|status|tail|monitor|snapshot|screenshot|press|scroll")
_WAITING_COMMAND = re.compile(r"(?i)\b(?:sleep|wait|watch)\b")
_STILL_GOING = re.compile(r"(?i)\b(?:pending|in.progress|queued|waiting)\b")
_VARIES = re.compile(
    r"\d[\d.]{0,12} ?(?:ms|s|seconds?)\b|\d\d[:_]\d\d[:_]\d\d[\d._]{0,12}|0x[0-9a-f]{4,16}|\[rerun: \w+\]"
)
_COMPARED = 4000


class Loop(NamedTuple):
    call: str  # the id of the call that made it one
    subject: str  # that call's command, or its tool and file
    is_command: bool
    times: int
    cycle: int  # how many different calls take turns
    result: str


class LoopDetector:
    """It asks for results only while calls repeat. What `save` returns holds only cleaned text, and fits in JSON."""

    def __init__(self, saved: dict[str, Any]) -> None:
        self._recent: list[int] = saved.get("recent", [])
        self._repeats: int = saved.get("repeats", 0)
        self._awaited: dict[str, list[Any]] = saved.get("awaited", {})  # call -> its checksum, subject and kind
        self._tallies: dict[str, list[int]] = saved.get("tallies", {})  # checksum -> that of its result, how often
        self._is_told: bool = saved.get("is_told", False)
        self.is_looking: bool = saved.get("is_looking", False)

    def save(self) -> dict[str, Any]:
        return {name.removeprefix("_"): value for name, value in vars(self).items() if value}

    def reset(self) -> None:
        """Something has changed, so what was seen so far is no loop."""
        self._repeats, self._awaited, self._tallies = 0, {}, {}
        self.is_looking = self._is_told = False

    def call(self, step: Step) -> None:
        """This is on the scan's hot path."""
        what = step.command or (f"{step.path} {len(step.new)}" if step.new else str(step.arguments))
        checksum, recent = crc32(what.encode(errors="replace")), self._recent
        if checksum not in recent:
            self._recent = [*recent[1 - _LONGEST_CYCLE :], checksum]
            if self._repeats:
                self.reset()
            return
        self._repeats += 1
        self.is_looking = self._repeats >= _REPEATS_BEFORE_A_LOOK
        if _WAITING_COMMAND.search(step.command) if step.command else _WAITING_TOOL.search(step.name):
            self.reset()
        elif self.is_looking:
            subject = clean(step.command or f"{step.name} {step.path}", 500)
            kind = "edit" if step.tool in FILE_TOOLS else "command" if step.command else "other"
            remember(self._awaited, step.id, [str(checksum), subject, kind], 16)

    def result(self, ended: StepEnded) -> Loop | None:
        """The loop, the one time that a result completes it."""
        if ended.id not in self._awaited or ended.outcome is Outcome.UNKNOWN:
            return None
        checksum, subject, kind = self._awaited.pop(ended.id)
        has_failed, printed = ended.outcome is not Outcome.DONE, ended.printed
        output = printed.text if printed else ended.output
        output = output if len(output) <= 2 * _COMPARED else output[:_COMPARED] + output[-_COMPARED:]
        result = crc32(_VARIES.sub("", output).encode(errors="replace"))
        earlier, times = self._tallies.get(checksum, (result, 0))
        has_edited = ended.changes or (kind == "edit" and not has_failed)
        is_waiting = (printed and printed.is_running) or (len(output) < 2000 and _STILL_GOING.search(output))
        if has_edited or is_waiting or result != earlier:
            self.reset()
            return None
        self._tallies[checksum] = [result, times + 1]
        if self._is_told or times + 1 < (_FAILURES if has_failed else _SUCCESSES):
            return None
        self._is_told, shown = True, hide_lines(output) if names_secret_file(subject) else output
        return Loop(ended.id, subject, kind == "command", times + 1, len(self._tallies), shown)
