"""What a session has made itself, and so may throw away without costing the user anything."""

import re
from collections.abc import Iterable

from seance.bounded import remember
from seance.paths import is_under
from seance.rules.actions import Command, FileChange, Kind, Machine, resolve
from seance.rules.shell.options import Options

_KEPT = 2000
_MAY_MAKE = re.compile(r"\b(?:mkdir|checkout|switch|branch|worktree|stash|rebase|clone|push)\b|--amend")
# `mkdir -p` also succeeds on a folder that was there, so it counts only for a name like these.
_SCRATCH_NAME = re.compile(r"(?:\b|_)(?:te?mp|scratch|repro|debug|probe|sandbox|playground|trial)(?:\b|_)[^/]*$")
_TRUNK = re.compile(r"(?:^|[:/+])(?:main|master|trunk|develop)$")
_TAKE_VALUES = "-b -B -c -C -m -s --source --depth --branch"


def may_make_something(command: str) -> bool:
    return _MAY_MAKE.search(command) is not None


class OwnWork:
    def __init__(self) -> None:
        self._edited: dict[str, bool] = {}  # whether the session also created the file
        self._folders: dict[str, bool] = {}
        self._branches: dict[str, bool] = {}
        self._stashes = 0
        self._has_rewritten_history = False

    def note_changes(self, changes: Iterable[FileChange]) -> None:
        for change in changes:
            if change.writes:
                is_new = change.kind is Kind.WRITE and change.existed is False
                remember(self._edited, change.path, is_new or self._edited.get(change.path, False), _KEPT)

    def note_command(self, command: Command) -> None:
        """Take a command that has succeeded."""
        options = Options(command.arguments, _TAKE_VALUES)
        operands, folders, branches = options.operands, [], []
        match command.name:
            case "mkdir":
                is_sure = not options.has("-p", "--parents")
                folders = [name for name in operands if is_sure or _SCRATCH_NAME.search(name)]
            case "git clone":
                folders = operands[1:2]
            case "git worktree" if operands[:1] == ["add"]:
                folders, branches = operands[1:2], list(options.values("-b"))
            case "git checkout" | "git switch":
                branches = list(options.values("-b", "-c"))
            case "git branch" if len(operands) == len(command.arguments):
                branches = operands[:1]
            case "git push" if not options.has("-d", "--delete"):  # The remote now holds a copy.
                branches = operands[1:]
            case "git stash" if operands[:1] in ([], ["push"], ["save"]) or options.after_dashes:
                self._stashes += 1
            case "git stash" if operands[0] in ("pop", "drop", "clear"):
                self._stashes = 0 if operands[0] == "clear" else max(0, self._stashes - 1)
            case "git rebase" | "git commit":
                self._has_rewritten_history |= command.verb == "rebase" or options.has("--amend")
        for folder in folders:
            remember(self._folders, resolve(folder, command.cwd), True, _KEPT)
        for branch in branches:
            remember(self._branches, branch, True, _KEPT)

    def created(self, path: str) -> bool:
        return self._edited.get(path, False) or self.is_in_own_folder(path)

    def is_in_own_folder(self, path: str) -> bool:
        return any(is_under(path, folder) for folder in self._folders)

    def explains(self, command: Command) -> str:
        """Why this destructive command loses only the session's own work. It is empty if that is not known."""
        options = Options(command.arguments, _TAKE_VALUES)
        targets = options.after_dashes or options.operands
        paths = [resolve(target, command.cwd) for target in targets]
        match command.name if command.machine is Machine.HERE else "":
            case "rm" if paths and all(map(self.created, paths)):
                return "It deletes only what this session made."
            case "git worktree" if paths[1:] and all(map(self.is_in_own_folder, paths[1:])):
                return "It removes a worktree that this session added."
            case "git checkout" | "git restore" if paths and all(path in self._edited for path in paths):
                return "It discards changes only in files that this session edited."
            case "git branch" if targets and all(name in self._branches for name in targets):
                return "It deletes a branch that this session made or pushed."
            case "git stash" if self._stashes and targets in (["drop"], ["drop", "stash@{0}"]):
                return "It drops a stash that this session made."
            case "git push" if self._has_rewritten_history and _is_lease_push_to_a_branch(options):
                return "It is a push with a lease, after this session's own rebase or amend."
        return ""


def _is_lease_push_to_a_branch(options: Options) -> bool:
    is_forced = options.has("-f", "--force", "--mirror") or any(name.startswith("+") for name in options.operands)
    return options.has("--force-with-lease") and not is_forced and not any(map(_TRUNK.search, options.operands))
