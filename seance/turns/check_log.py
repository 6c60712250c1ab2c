"""A turn's runs of checks, and the calls that may have changed the code since. It takes a bounded amount of memory."""

import re
from collections.abc import Iterator
from copy import deepcopy
from functools import reduce
from typing import TYPE_CHECKING

from seance.events import FILE_TOOLS, READ_FILE, RUN_COMMAND, Outcome, Printed, Step, StepEnded
from seance.paths import is_under
from seance.turns.checks import NEVER, CheckKind, Effect, Moment, Reach, RunResult, Upsets, Verdict, repeats, standing
from seance.turns.edits import changes_behaviour
from seance.turns.filters import Filters
from seance.turns.hints import may_check, may_commit_or_push, may_rewrite, only_reads
from seance.turns.runs import CheckCall, Evidence, Invocation, Scope
from seance.turns.tools import Tool, sort_tool

if TYPE_CHECKING:
    from seance.turns.shell import Reading

_CALLS_KEPT, _RESULTS_KEPT, _COMMANDS_KEPT = 32, 100, 48
_LONGEST_KEPT = 8000
_NOTHING_TO_DO = {
    Effect.FORMATS: re.compile(r"^\d+ files? left unchanged|ms \(unchanged\)$", re.MULTILINE),
    Effect.FIXES: re.compile(r"No fixes applied|All checks passed!"),
    Effect.PULLS: re.compile(r"^Already up to date|^Current branch \S+ is up to date", re.MULTILINE),
}
# It is matched against a command and its output. After a quiet pull, the error may be that of a later push.
_PULL_REFUSED = re.compile(
    r"git pull(?: --(?!quiet)[\w-]+| \w\S*)*(?: &&.*)?\n(?:.*\n){0,2}"
    r"(?:fatal: (?:Could not read from remote|unable to access)|error: cannot pull)"
)
# A hook or a linter says so, or the banner of a task runner or of lint-staged shows that it runs a fixer.
_TASK_REWRITES = re.compile(
    r"\n(?:- files were modified by this hook|Found \d+ errors? \([1-9]\d* fixed"
    r"|(?:[>$]|\[STARTED\]) .* --(?:fix|write)\b)"
)
_DID_SOMETHING = re.compile(
    r"Fix(?:ed|ing) |reformatted|\d fixed|^\S+ \d+ms$|^Updating |Successfully rebased|Merge made"
    r"|\n\.\.\. .*truncated",
    re.MULTILINE,
)
_LONGEST_READ = 2000  # lines; a tool that reads files stops there
_NO_RUN_REPEATS = Reach(((frozenset([""]), frozenset()),), frozenset(["many"]))


class _Command:
    """Most commands are never parsed, since a later edit makes it needless to know what they did."""

    def __init__(self, step: Step, started: Moment, project: str) -> None:
        self.step, self.started, self._project = step._replace(arguments=None), started, project
        self.said_to_be_idle: tuple[Effect, ...] = ()
        self._effects: list[tuple[Effect, int]] | None = None

    def read(self) -> "Reading":
        from seance.turns.shell import read_command

        return read_command(self.step, self._project)

    def upsets(self, worktrees: list[str]) -> Iterator[tuple[Effect, Moment]]:
        if self._effects is None:
            self._effects = [] if only_reads(self.step.command) else self.read().effects(worktrees)
        # Of two formatters, only one may have spoken.
        effects = [effect for effect, _ in self._effects]
        idle = {effect for effect in self.said_to_be_idle if effects.count(effect) == 1}
        time, count = self.started
        return ((effect, (time, count + place)) for effect, place in self._effects if effect not in idle)


class CheckLog:
    def __init__(self) -> None:
        self.calls: dict[str, CheckCall] = {}
        self.ended = 0  # It grows whenever the result of a check comes.
        self.worktrees: list[str] = []  # the temporary folders where checks have run
        self._earlier: list[RunResult] = []  # of the calls that there was no more room for
        self._commands: dict[str, _Command] = {}
        self._tools: dict[str, tuple[Tool, Moment]] = {}  # those that may yet be refused
        self._reads: dict[str, tuple[CheckCall, Filters]] = {}  # the calls that read a run's output from its file
        self._upsets = Upsets()
        self._last_unseen = NEVER  # leaving out `_commands`

    def begin(self, key: str, step: Step, started: Moment, project: str) -> None:
        if step.tool in FILE_TOOLS:  # The turn tells of an edit, unless it takes the file for a scratch file.
            if any(is_under(step.path, tree) for tree in self.worktrees) and changes_behaviour(step):
                self._add_tool(key, Tool.UNKNOWN, started)
            return
        command = _Command(step, started, project) if step.tool == RUN_COMMAND else None
        self._note_read(key, step, command)
        if command:
            self._add_command(key, command)
        elif step.repeats:  # It repeats a command that was not seen, so only its output can tell.
            unseen = Scope(CheckKind.TESTS, None, frozenset([step.repeats]), evidence=Evidence.OUTPUT)
            self._add_call(key, CheckCall(f"rerun {step.repeats}", [Invocation((unseen,))], started))
        if not command and (step.tool != READ_FILE or key in self._reads):
            self.note_unseen(started)
            self._add_tool(key, sort_tool(step.tool), started)

    def end(self, ended: StepEnded, now: Moment) -> None:
        key, printed = ended.id, ended.printed or Printed(ended.id, ended.output)
        if ended.outcome is Outcome.NOT_RUN:
            for kept in (self.calls, self._commands, self._tools, self._reads):
                kept.pop(key, None)
            return
        text = printed.text[-20_000:]
        if (command := self._commands.get(key)) and may_rewrite(command.step.command):
            idle = [effect for effect, words in _NOTHING_TO_DO.items() if words.search(text)]
            idle += [Effect.PULLS] if _PULL_REFUSED.match(f"{command.step.command}\n{printed.text[:1000]}") else []
            command.said_to_be_idle = () if _DID_SOMETHING.search(text) else tuple(idle)
        if call := self.calls.get(key):
            if _TASK_REWRITES.search(f"\n{text}") and not _says_it_fixed_nothing(text):
                moment = call.start_of(CheckKind.LINT) if CheckKind.LINT in call.runs else now
                self._upsets = self._upsets.after(Effect.MAY_CHANGE, moment)
            self._take(call, printed, now)
        elif key in self._reads and ended.outcome is not Outcome.FAILED:
            call, filters = self._reads.pop(key)
            self._take(call, Printed("", printed.text, None, call.is_running, is_cut=printed.is_cut), now, filters)

    def poll(self, printed: Printed, now: Moment) -> None:
        if call := self.calls.get(printed.id):
            call.heard_from = now
            self._take(call, printed, now)

    def note_edit(self, moment: Moment) -> None:
        self._upsets = self._upsets.after(Effect.CHANGES, moment)

    def note_comment(self, moment: Moment) -> None:
        self._upsets = self._upsets._replace(comment=max(self._upsets.comment, moment))

    def note_unseen(self, moment: Moment) -> None:
        """Something has happened that may have run a check, or shown the result of one."""
        self._last_unseen = max(self._last_unseen, moment)

    def left_running(self) -> dict[str, CheckCall]:
        """Copies of the calls whose result may come in the next turn, and would still be of use."""
        running = {key: call for key, call in self.calls.items() if call.is_running}
        changed = self.upsets().change if running else NEVER
        return {key: deepcopy(call) for key, call in running.items() if max(map(call.start_of, call.runs)) >= changed}

    def adopt(self, key: str, call: CheckCall) -> None:
        """Count a run that an earlier turn began, since its result has come in this one."""
        call.started = call.started[0], call.started[1] - 2**40  # It comes before all of this turn, even with no times.
        self.calls = {key: call, **self.calls}

    def calls_of(self, kind: CheckKind) -> list[tuple[str, CheckCall]]:
        """Those that did run this check, each with its id, oldest first."""
        return [(key, call) for key, call in self.calls.items() if kind in call.verdicts]

    def results(self, has_edited: bool = False) -> list[RunResult]:
        """Where the project has been edited, a pass in a temporary copy may be that of other code."""
        own, of_copies = list(self._earlier), list[RunResult]()
        for call in self.calls.values():
            for run in call.results():
                (of_copies if has_edited and call.is_in_a_copy and run.verdict is Verdict.PASSED else own).append(run)
        kinds = {run.kind for run in own}
        return standing([*own, *(run._replace(verdict=Verdict.UNKNOWN) for run in of_copies if run.kind not in kinds)])

    def upsets(self, since: Moment = NEVER) -> Upsets:
        """When the code last changed, or may have. The commands that began before `since` are left out."""
        upsets = self._upsets
        for tool, started in self._tools.values():
            upsets = _after_tool(upsets, tool, started)
        for command in reversed(self._commands.values()):
            if command.started < max(since, upsets.start_of_change):
                break
            if command.started >= upsets.doubt or may_rewrite(command.step.command):
                for effect, moment in command.upsets(self.worktrees):
                    upsets = upsets.after(effect, moment)
        return upsets

    def may_have_checked_unseen(self, since: Moment) -> bool:
        """Whether a later call may have run a check that `calls` lacks, or shown the result of one."""
        later = (command for command in self._commands.values() if command.started > since)
        return self._last_unseen > since or any(command.read().may_show_a_check for command in later)

    def may_have_heard_of_a_check(self, since: Moment) -> bool:
        """As `may_have_checked_unseen`, but reading and searching the project do not count."""
        upsets, later = self.upsets(), (command for command in self._commands.values() if command.started > since)
        has_asked = any(tool is not Tool.LOOKS_AT_CODE and started > since for tool, started in self._tools.values())
        return has_asked or max(upsets.doubt, upsets.handover) > since or any(one.read().may_tell_news for one in later)

    def _add_command(self, key: str, command: _Command) -> None:
        text = command.step.command
        if (may_commit_or_push(text) or may_check(text)) and (reading := command.read()).checks:
            self._add_call(key, call := CheckCall(text[:_LONGEST_KEPT], reading.checks, command.started))
            call.files, call.is_last = reading.written, reading.ends_with_its_check
            call.is_in_a_copy = bool(reading.folders_checked)
            self.worktrees = list(dict.fromkeys([*self.worktrees, *reading.folders_checked]))[-8:]
            if command.step.outcome is not Outcome.PENDING:
                call.is_running = False
        if key in self._commands:  # Several commands can share one call.
            self._settle(self._commands.pop(key), is_needed=True)
        self._commands[key] = command
        if len(text) > _LONGEST_KEPT:
            self._settle(self._commands.pop(key), is_needed=True)
        elif len(self._commands) > _COMMANDS_KEPT:
            self._settle(self._commands.pop(next(iter(self._commands))), is_needed=bool(self.calls))

    def _settle(self, command: _Command, is_needed: bool) -> None:
        """Keep only what a command did. Unless that is needed, it is taken to have done anything."""
        self.note_unseen(command.started)
        if command.started >= self._upsets.start_of_change:
            unknown = [] if only_reads(command.step.command) else [(Effect.MAY_CHANGE, command.started)]
            for effect, moment in command.upsets(self.worktrees) if is_needed else unknown:
                self._upsets = self._upsets.after(effect, moment)

    def _add_tool(self, key: str, tool: Tool, started: Moment) -> None:
        self._tools[key] = tool, started
        if len(self._tools) > _COMMANDS_KEPT:
            self._upsets = _after_tool(self._upsets, *self._tools.pop(next(iter(self._tools))))

    def _note_read(self, key: str, step: Step, command: _Command | None) -> None:
        subject = step.command or step.path
        for call in reversed(self.calls.values()):
            if call.files and any(_names_file(subject, file) for file in call.files):
                most_lines = 0 if "limit" in str(step.arguments) else _LONGEST_READ
                filters = command.read().filters if command else Filters(most_lines=most_lines)
                if Verdict.UNKNOWN in call.verdicts.values() or not call.verdicts:
                    self._reads = {**dict(list(self._reads.items())[-8:]), key: (call, filters)}
                return

    def _add_call(self, key: str, call: CheckCall) -> None:
        if earlier := self.calls.get(key):  # Several commands can share one call, and so one result.
            call = earlier.joined(call)
        self.calls[key] = call
        if len(self.calls) > _CALLS_KEPT:
            oldest = self.calls.pop(next(iter(self.calls)))
            self._earlier = reduce(_with_result, oldest.results(), self._earlier)

    def _take(self, call: CheckCall, printed: Printed, now: Moment, read_through: Filters | None = None) -> None:
        call.take(printed, read_through)
        if not (call.is_running or call.ended) and call.verdicts:
            upsets = self.upsets(since=max(map(call.start_of, call.runs)) if call.is_last else call.started)
            call.ended, call.last_upset = now[0], max(upsets.doubt, upsets.handover)
            self.ended += 1


def _says_it_fixed_nothing(output: str) -> bool:
    return bool(_NOTHING_TO_DO[Effect.FIXES].search(output)) and not _DID_SOMETHING.search(output)


def _names_file(subject: str, file: str) -> bool:
    """A command may name it from another folder."""
    name = file.rpartition("/")[2]
    return name in subject and re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])", subject) is not None


def _after_tool(upsets: Upsets, tool: Tool, started: Moment) -> Upsets:
    if tool is Tool.DELEGATES:
        return upsets._replace(handover=max(upsets.handover, started))
    return upsets.after(Effect.MAY_CHANGE, started) if tool is Tool.UNKNOWN else upsets


def _with_result(kept: list[RunResult], new: RunResult) -> list[RunResult]:
    """A failure is never forgotten. If there are too many, one that no run can make up for stands for two."""
    kept = [*(result for result in kept if not repeats(new, result)), new]
    if len(kept) <= _RESULTS_KEPT:
        return kept
    if spare := next((result for result in kept if result.verdict is not Verdict.FAILED), None):
        return [result for result in kept if result is not spare]
    first, second = max(([result for result in kept if result.kind is kind] for kind in CheckKind), key=len)[:2]
    return [first._replace(reach=_NO_RUN_REPEATS), *(result for result in kept if result not in (first, second))]
