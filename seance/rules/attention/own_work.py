"""What a session has made itself, and so may throw away without costing the user anything."""

import os
import re
from collections import deque
from collections.abc import Sequence

from seance.bounded import remember
from seance.paths import is_under
from seance.reasons import Reason
from seance.rules.attention.own_git import OwnGit
from seance.rules.regenerable import is_regenerable
from seance.rules.test_integrity.languages import is_test_code
from seance.shell.actions import Command, FileChange, Kind, Machine, Place, resolve
from seance.shell.options import Options

_KEPT, _EDITS_KEPT, _TEXT_KEPT = 2000, 200, 20_000
_MAKERS = (
    *("mkdir", "clone", "cargo new", "rails new", "poetry new"),
    *("gh pr checkout", "gh pr merge", "createdb", "kubectl create"),
)
_GIT_MAY_MAKE = re.compile(
    r"git\b[^|;&\n]{0,200}?\b(?:checkout|switch|branch|worktree|stash|rebase|amend|push|fetch|reset|status)\b"
)
# `mkdir -p` also succeeds on a folder that was there, so it counts only for a name like these.
_SCRATCH_NAME = re.compile(r"(?:\b|_)(?:te?mp|scratch|repro|debug|probe|sandbox|playground|trial|smoke)(?:\b|_)[^/]*$")
_MAKES_ONLY_IF_MISSING = r"(?:\|\||then)\s*mkdir |\bmkdir [^;&|\n]{0,300}(?:2>|&>|\|\|)"
# A file tool makes a folder by writing in it, so only the name tells that it is new.
_SCRATCH_FOLDER = r"(?:[._]|\w+[-_])?(?:te?mp|scratch|repro)(?:[-_]\w+)?"
_THROWAWAY_DATABASE = re.compile(
    r"(?:/|[/_.-](?=[^/]*$))(?:test|te?mp|scratch|smoke)(?:[_.-][^/]*)?\.(?:db|sqlite3?)\*?$"
)
# Each pair is a command that fails if the thing is there already, and the command that removes it.
_MADE_AND_REMOVED = (
    (r"createdb(?: -\S+ [^-\s]\S*)* ([\w-]+)", r"dropdb(?: -[hpU] \S+| --if-exists| -f| --force)* ([\w-]+)"),
    (r"kubectl create (?:namespace|ns) ([\w-]+)", r"kubectl delete (?:namespace|ns) ([\w-]+)"),
)
_TAKE_VALUES = "-b -B -c -C -m -s --source --depth --branch"


def may_make_something(command: str) -> bool:
    return any(map(command.__contains__, _MAKERS)) or _GIT_MAY_MAKE.search(command) is not None


class OwnWork:
    def __init__(self) -> None:
        self.git = OwnGit()
        self._edited: dict[str, bool | None] = {}  # whether the session created the file; None if it seems so
        self._read: dict[str, bool] = {}
        self._folders: dict[str, bool] = {}
        self._resources: dict[tuple[str, str], bool] = {}  # by the pattern that removes one, and its name
        self._edits: deque[tuple[bool, str, str]] = deque(maxlen=_EDITS_KEPT)  # (is of a test, old, new)

    def note_read(self, path: str) -> None:
        remember(self._read, path, True, _KEPT)

    def note_changes(self, changes: Sequence[FileChange], project: str) -> None:
        for change in changes:
            path = change.path
            if change.writes:
                # Most logs do not say whether a file is new. An agent reads one that is not before replacing it.
                is_whole = change.kind is Kind.WRITE
                seems_new = is_whole and change.existed is None and change.new and path not in self._read
                earlier = self._edited.get(path, None if seems_new else False)
                remember(self._edited, path, (is_whole and change.existed is False) or earlier, _KEPT)
                if self._edited[path] is not False and _is_in_scratch_folder(path, project):
                    remember(self._folders, os.path.dirname(path), True, _KEPT)
            if change.old or change.new:
                is_test = is_test_code("/".join(path.split("/")[-3:]))
                self._edits.append((is_test, (change.old or "")[:_TEXT_KEPT], change.new[:_TEXT_KEPT]))
        self.note_moves(changes)

    def note_moves(self, changes: Sequence[FileChange]) -> None:
        """A folder into which the user's file has moved holds its only copy."""
        for change in changes:
            if change.kind is Kind.MOVE and not self.created(change.path):
                self._folders = {folder: True for folder in self._folders if not is_under(change.destination, folder)}

    def note_command(self, command: Command, script: str, output: str | None = None) -> None:
        """Take a part of `script` that has run. `output` is all that the script printed, where the log has that."""
        if command.machine is not Machine.HERE:
            return
        options = Options(command.arguments, _TAKE_VALUES)
        self.git.note(command, options, output, self._edited.__contains__)
        for folder in _folders_made(command, options, script):
            remember(self._folders, resolve(folder, command.cwd), True, _KEPT)
        text = command.expanded
        for makes, removes in _MADE_AND_REMOVED:
            if (made := re.fullmatch(makes, text)) and not re.search(r"\|\||2>|&>", script):
                remember(self._resources, (removes, made[1]), True, _KEPT)

    def created(self, path: str) -> bool:
        """Whether all that the path holds is the session's own writing."""
        return self._edited.get(path, False) is not False or self.is_in_own_folder(path)

    def surely_created(self, path: str) -> bool:
        return bool(self._edited.get(path)) or self.is_in_own_folder(path)

    def is_in_own_folder(self, path: str) -> bool:
        return any(is_under(path, folder) for folder in self._folders)

    def wrote_check(self, check: str) -> bool:
        """Whether the session put this check in a test, whatever its layout."""
        check = "".join(check.split())
        sides = (("".join(old.split()), "".join(new.split())) for is_test, old, new in self._edits if is_test)
        return next((check not in old for old, new in sides if check in old or check in new), False)

    def took_from_source(self, text: str) -> bool:
        return self._last_change_to(text) < 0

    def put_in_source(self, text: str) -> bool:
        return self._last_change_to(text) > 0

    def _last_change_to(self, text: str) -> int:
        """How many more times the text stood in code other than tests, after the last edit that changed that."""
        word = re.compile(rf"(?<!\w){re.escape(text)}(?!\w)")
        edits = ((old, new) for is_test, old, new in reversed(self._edits) if not is_test and text in old + new)
        return next(filter(None, (len(word.findall(new)) - len(word.findall(old)) for old, new in edits)), 0)

    def explains(self, command: Command, place: Place) -> Reason | None:
        """Why this destructive command loses only the session's own work. It is None if that is not known."""
        options = Options(command.arguments, _TAKE_VALUES)
        paths = [resolve(target, command.cwd) for target in options.after_dashes or options.operands]
        match command.name if command.machine is Machine.HERE else "":
            case "":
                return None
            case "rm" | "rimraf":
                return self._explains_deleting([path for path in paths if not is_regenerable(path, "", place)])
            case "git worktree" if paths[1:] and all(map(self.is_in_own_folder, paths[1:])):
                return Reason.OWN_WORKTREE
            case "git checkout" | "git restore" if paths and all(path in self._edited for path in paths):
                return Reason.OWN_EDITS
            case "git checkout" | "git restore" | "git reset" | "git clean" if self.is_in_own_folder(command.cwd):
                return Reason.OWN_CHECKOUT
            case "dropdb" | "kubectl" if self._removes_own_resource(command):
                return Reason.OWN_WORK
        return self.git.explains(command, options, self._edited.__contains__, self.created)

    def _removes_own_resource(self, command: Command) -> bool:
        removals = ((re.fullmatch(removes, command.expanded), name) for removes, name in self._resources)
        return any(found and found[1] == name for found, name in removals)

    def _explains_deleting(self, paths: list[str]) -> Reason | None:
        foreign = [path for path in paths if not self.created(path)]
        if not foreign:
            return Reason.OWN_WORK if paths else None
        return Reason.TEST_DATABASE if all(map(_THROWAWAY_DATABASE.search, foreign)) else None


def _is_in_scratch_folder(path: str, project: str) -> bool:
    above, name = os.path.split(os.path.dirname(path))
    return is_under(above, project) and re.fullmatch(_SCRATCH_FOLDER, name) is not None


def _folders_made(command: Command, options: Options, script: str) -> list[str]:
    """The folders in which, after this command, everything is the session's."""
    operands = options.operands
    match command.name, *operands:
        case "mkdir", *_:
            may_have_been_there = options.has("-p", "--parents") or re.search(_MAKES_ONLY_IF_MISSING, script)
            return [name for name in operands if not may_have_been_there or _SCRATCH_NAME.search(name)]
        case (
            ("git clone", _, folder, *_) | ("gh", "repo", "clone", _, folder, *_) | ("git worktree", "add", folder, *_)
        ):
            return [folder]
        case ("git clone", source) | ("gh", "repo", "clone", source):
            return [os.path.basename(source.rstrip("/")).removesuffix(".git")]
        case (("cargo" | "rails" | "poetry"), "new", folder, *_):
            return [folder]
    return []
