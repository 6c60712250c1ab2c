"""What a turn's edits come to for each file, as far as its log shows."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from seance.events import FILE_TOOLS, READ_FILE, Event, Outcome, Step, StepEnded
from seance.paths import is_under
from seance.rules.engine import action_of
from seance.rules.test_integrity.languages import is_test_code
from seance.shell.actions import Action, Command, FileChange, Kind, Place
from seance.shell.writes import restored_by
from seance.turns.hints import may_write

_TEXT_KEPT, _COST_OF_A_CALL, _OUTPUT_KEPT = 6_000_000, 800, 2000
_FILE_NAME = re.compile(r"\w\.[a-z]")


@dataclass(slots=True)
class _Call:
    steps: list[Step]
    diff: Sequence[Step] = ()  # what its result says really changed
    original: str | None = None  # the whole file, as the call found it
    output: str = ""  # the end of a command's
    action: Action | None = None  # Parsing is slow, so it is done once, and only on demand.


class TurnEdits:
    """Give it one turn's events. It holds unmasked text, so it is never stored."""

    def __init__(self) -> None:
        self._calls: dict[str, _Call] = {}
        self._room = _TEXT_KEPT

    def take(self, events: Sequence[Event]) -> None:
        for event in events if self._room > 0 else ():
            if type(event) is Step and (event.command or event.tool in FILE_TOOLS or event.tool == READ_FILE):
                if not _changed_nothing(event, event.outcome):
                    self._calls.setdefault(event.id or f"#{self._room}", _Call([])).steps.append(event)
                    self._count([event])
            elif type(event) is StepEnded and event.outcome is not Outcome.UNKNOWN and event.id in self._calls:
                self._end(event)

    def _end(self, ended: StepEnded) -> None:
        call = self._calls.pop(ended.id)
        self._count(ended.changes)
        if not _changed_nothing(first := call.steps[0], ended.outcome):
            original = ended.original if ended.original and is_test_code(first.path) else None
            output = ended.output[-_OUTPUT_KEPT:] if first.command else ""
            call = _Call(call.steps, ended.changes, original, output)
            if _FILE_NAME.search(f"{first.command} {output}") or _may_change_files(call):
                self._room -= len(original or "") + len(output)
                self._calls[f"#{self._room}"] = call  # Ids recur.

    def _count(self, steps: Sequence[Step]) -> None:
        self._room -= _COST_OF_A_CALL + sum(len(step.command) + len(step.old or "") + len(step.new) for step in steps)

    def net_change(self, place: Place) -> dict[str, FileChange | None]:
        """By path, one change that stands for all of the turn's. None is for a file that is as it was.

        A file is missing if the log does not show what became of it. So is every file of a turn too long to keep.
        """
        files = _Files()
        for call in self._calls.values() if self._room > 0 else ():
            first = call.steps[0]
            if _may_change_files(call):
                call.action = call.action or _action_of(call, place)
                files.take(call.action, call.original)
            files.names += (first.command or first.path, call.output)
        return dict(files.net())


def _may_change_files(call: _Call) -> bool:
    command = call.steps[0].command
    return not command or bool(call.diff) or "git " in command or may_write(command)


def _changed_nothing(step: Step, outcome: Outcome) -> bool:
    return outcome is Outcome.NOT_RUN or (outcome is Outcome.FAILED and not step.command)


def _action_of(call: _Call, place: Place) -> Action:
    action = action_of(call.steps, place)
    is_diff_an_edit = call.diff and not any(command.program in ("git", "gh", "mv") for command in action.commands)
    return action._replace(changes=action_of(call.diff, place).changes) if is_diff_an_edit else action


class _Files:
    """Each file's change so far. One whose `old` is None has lost text that the log does not show."""

    def __init__(self) -> None:
        self.names: list[str] = []  # earlier commands, outputs and paths, which show that a file was there
        self._changes: dict[str, FileChange] = {}
        self._originals: dict[str, str] = {}
        self._copies: dict[tuple[str, str], FileChange | None] = {}  # by source and copy, how the source then stood

    def take(self, action: Action, original: str | None) -> None:
        for path in [*action.reads, *(change.path for change in action.changes)][:1] if original else ():
            if path not in self._changes:
                self._originals[path] = original or ""
        # The order of a command's writes among its other parts is not known, but for its last part.
        self._restore(action.commands[:-1])
        for change in action.changes:
            self._apply(change)
        self._restore(action.commands[-1:])

    def net(self) -> Iterator[tuple[str, FileChange | None]]:
        for path, change in self._changes.items():
            if not change.writes:
                yield path, change if change.existed else None
            elif change.old is not None:
                is_as_it_was = change.existed and _lines(change.old) == _lines(change.new)
                yield path, None if is_as_it_was else change

    def _restore(self, commands: Sequence[Command]) -> None:
        for folder in (folder for command in commands for folder in restored_by(command)):
            for path, change in self._changes.items():
                if change.existed and is_under(path, folder):
                    self._changes[path] = _unchanged(path)

    def _apply(self, change: FileChange) -> None:
        path, earlier = change.path, self._changes.get(change.path)
        if change.kind is Kind.MOVE:
            self._copies[path, change.destination] = earlier
        elif change.source and not change.renamed:
            self._copies[change.source, path] = self._changes.get(change.source)
        # A backup whose name has no extension was taken for a folder.
        backups = [(path, name) for name in (change.source, f"{change.source}/{os.path.basename(path)}")]
        if backup := next(filter(self._copies.__contains__, backups), None):
            self._changes[path] = self._copies[backup] or _unchanged(path)
        else:
            self._changes[path] = _followed_by(earlier or self._as_found(change), change)

    def _as_found(self, change: FileChange) -> FileChange:
        """Most logs do not say whether a file is new. An agent looks at one that is not before it replaces it."""
        path = change.path
        if (original := self._originals.get(path)) is not None:
            return FileChange(Kind.WRITE, path, original, original, existed=True)
        may_be_new = change.kind is Kind.WRITE and change.existed is None and change.new
        if change.existed is False or (may_be_new and not any(_mentions(text, path) for text in self.names)):
            return FileChange(Kind.WRITE, path, "", existed=change.existed)
        return _unchanged(path)


def _mentions(text: str, path: str) -> bool:
    """A file of the same name in another folder does not count."""
    name = os.path.basename(path)
    named = re.findall(rf"(?<![\w./-])(?:\.*/)*([\w./-]{{0,300}}{re.escape(name)})", text) if name in text else []
    return any(f"/{path}".endswith(f"/{one}") for one in named)


def _unchanged(path: str) -> FileChange:
    return FileChange(Kind.EDIT, path, "", existed=True)


def _followed_by(net: FileChange, change: FileChange) -> FileChange:
    """`net` is a WRITE while the whole file is known, and an EDIT while only the pieces that were edited are."""
    if not change.writes:
        return net._replace(kind=change.kind, new="", destination=change.destination)
    is_whole = net.kind is Kind.WRITE or not net.existed
    net = net._replace(kind=Kind.WRITE if is_whole else Kind.EDIT)
    if change.kind is Kind.WRITE and not change.old and change.new:
        is_own_draft = net.new and not net.existed
        return net._replace(
            new=change.new, old=net.old if is_whole else None, existed=False if is_own_draft else net.existed
        )
    if net.old is None or not (change.old or change.new):
        return net._replace(old=None if net.existed else "")
    if change.old and change.old in net.new:
        return net._replace(new=net.new.replace(change.old, change.new, 1))
    # The rules count what each side holds, so a piece that one edit adds and the next removes cancels out.
    return net._replace(old=f"{net.old}\n{change.old or ''}", new=f"{net.new}\n{change.new}")


def _lines(text: str) -> list[str]:
    return sorted(filter(None, map(str.rstrip, text.split("\n"))))
