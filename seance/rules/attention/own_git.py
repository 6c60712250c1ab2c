"""The branches, stashes and uncommitted changes that are a session's own."""

import re
from collections.abc import Callable
from typing import NamedTuple

from seance.bounded import remember
from seance.paths import is_under
from seance.reasons import Reason
from seance.rules.trunks import is_trunk
from seance.shell.actions import Command, resolve
from seance.shell.options import Options

_KEPT = 2000
_CHANGED = r"(?m)^(?:(?:[MADRCUT][ MADRCUT]| ?[MADRCUT]) |\t[a-z ]{1,20}: +)(?:.* -> )?(\S.*)$"
_UNTRACKED = r"(?m)^(?:\?\? |\t(?![a-z ]{1,20}: ))(\S.*)$"
_IS_A_STATUS = r"(?m)^(?:##|On branch|HEAD detached|\?\?| ?[MADR] ?) \S"
PathTest = Callable[[str], bool]


class _Tree(NamedTuple):
    """What `git status` showed in one folder."""

    folder: str
    changed: list[str]
    untracked: list[str]


class OwnGit:
    def __init__(self) -> None:
        self._branches: dict[str, bool] = {}  # whether the session began the branch, or only fetched or pushed it
        self._on_own_branch_in = ""
        self._stashes: list[bool] = []  # for each that the session made, whether it holds none of the user's changes
        self._has_rewritten_history = False
        self._tree: _Tree | None = None

    def forget_tree(self) -> None:
        """Files may have been edited, or another branch checked out, where the log does not show it."""
        self._tree, self._on_own_branch_in = None, ""

    def is_untracked(self, path: str) -> bool:
        return self._tree is not None and any(is_under(path, other) for other in self._tree.untracked)

    def note(self, command: Command, options: Options, output: str | None, edited: PathTest) -> None:
        operands, made = options.operands, []
        has_remote_copy = False  # A branch that the remote has too may hold other people's commits there.
        match command.name:
            case "git status":
                self._note_status(command, options, output)
            case "git worktree":
                made = options.values("-b")
            case "gh" if operands[:2] in (["pr", "checkout"], ["pr", "merge"]):
                self._on_own_branch_in = ""
            case "git checkout" | "git switch" if options.after_dashes is None:
                made = options.values("-b", "-c")
                is_own = not _tracks(made[0], operands) if made else self._branches.get("".join(operands[:1]))
                self._on_own_branch_in = command.cwd if is_own else ""
            case "git branch" if len(operands) == len(command.arguments):
                made = operands[:1]
            case "git fetch":
                made, has_remote_copy = [name.partition(":")[2] for name in operands[1:] if ":" in name], True
            case "git push" if not options.has("-d", "--delete"):
                made, has_remote_copy = [name for name in operands[1:] if name not in self._branches], True
            case "git stash":
                verb = "push" if options.after_dashes else next(iter(operands), "push")
                self._note_stash(verb, output or "", not self._tree or all(map(edited, self._tree.changed)))
            case "git reset" if not options.has("--hard") and not options.after_dashes:
                self._has_rewritten_history, self._tree = self._has_rewritten_history or options.has("--soft"), None
            case "git rebase" | "git commit" | "git pull":
                self._has_rewritten_history |= command.verb == "rebase" or options.has("--amend", "--rebase")
        for branch in made:
            remember(self._branches, branch, not (has_remote_copy or _tracks(branch, operands)), _KEPT)

    def _note_status(self, command: Command, options: Options, output: str | None) -> None:
        if output is None or not command.prints or options.operands or options.has("-z", "--untracked-files", "-u"):
            return
        # An empty output proves nothing, since a script that runs the command need not print it.
        if options.value("--porcelain") in ("", "v1") and re.search(_IS_A_STATUS, output):
            changed, untracked = (
                [resolve(name.strip('"'), command.cwd) for name in re.findall(pattern, output)]
                for pattern in (_CHANGED, _UNTRACKED)
            )
            self._tree = _Tree(command.cwd, changed, untracked)

    def _note_stash(self, verb: str, output: str, is_own: bool) -> None:
        if verb in ("push", "save") and "No local changes" not in output:
            self._stashes = [*self._stashes[-_KEPT:], is_own]
        elif verb == "clear":
            self._stashes = []
        elif verb in ("drop", "pop"):
            del self._stashes[-1:]
        elif verb == "apply" and self._stashes:  # Its changes are back in the tree, so a drop loses none.
            self._stashes[-1] = True
        if verb in ("pop", "apply"):
            self._tree = None

    def explains(self, command: Command, options: Options, edited: PathTest, created: PathTest) -> Reason | None:
        """Why this git command loses only the session's own work. It is None if that is not known."""
        targets, tree = options.operands, self._tree if self._tree and self._tree.folder == command.cwd else None
        match command.name:
            case "git branch" if targets and all(name in self._branches for name in targets):
                return Reason.OWN_BRANCH
            case "git stash" if self._stashes[-1:] == [True] and targets in (["drop"], ["drop", "stash@{0}"]):
                return Reason.OWN_STASH
            case "git push" if not options.has("--mirror", "--all") and not any(map(is_trunk, targets[1:])):
                return self._explains_push(command, options)
            case "git checkout" | "git restore" if tree and all(map(edited, _discarded(tree, command, options))):
                return Reason.OWN_CHANGES
            case "git reset" if tree and all(map(edited, tree.changed)):
                keeps_commits = targets in ([], ["HEAD"]) or self._on_own_branch_in == command.cwd
                return Reason.OWN_CHANGES if keeps_commits else None
            case "git clean" if tree and not options.has("-x", "-X") and all(map(created, tree.untracked)):
                return Reason.OWN_UNTRACKED
        return None

    def _explains_push(self, command: Command, options: Options) -> Reason | None:
        branches = [name.lstrip("+") for name in options.operands[1:]] or ["HEAD"]
        is_on_own = self._on_own_branch_in == command.cwd
        if all(is_on_own if name == "HEAD" else self._branches.get(name) for name in branches):
            return Reason.OWN_PUSH
        is_forced = options.has("-f", "--force") or any(name.startswith("+") for name in options.operands)
        if self._has_rewritten_history and options.has("--force-with-lease") and not is_forced:
            return Reason.OWN_REBASE
        return None


def _tracks(branch: str, operands: list[str]) -> bool:
    return any(name.endswith(f"/{branch}") for name in operands)


def _discarded(tree: _Tree, command: Command, options: Options) -> list[str]:
    """The changed files that a checkout or restore may overwrite."""
    names = options.after_dashes or options.operands
    if not names or options.has("-f", "--force") or any(re.search(r"[*?$:]", name) for name in names):
        return tree.changed
    # `--porcelain` gives paths from the top of the repository, so a file's name alone is enough to count it.
    paths = [resolve(name, command.cwd) for name in names]
    return [
        changed
        for changed in tree.changed
        if any(is_under(changed, path) or f"/{path.rpartition('/')[2]}/" in f"{changed}/" for path in paths)
    ]
