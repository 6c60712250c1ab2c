"""What a log alone shows of a repository: the branches that a session made, and whose changes were in the tree."""

import re
from collections import deque
from collections.abc import Callable, Collection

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
_HEAD_OF_A_REQUEST = r'"headRefName": *"([^"]+)"|\t(\S+)\tMERGED'
_COMMITTED = r"(?m)^\[.+ [0-9a-f]{7,}\] |^ \d+ files? changed"
PathTest = Callable[[str], bool]


class OwnGit:
    def __init__(self) -> None:
        self.arrivals: deque[str] = deque(maxlen=_KEPT)  # where work may have been put that was elsewhere before
        self._branches: dict[str, bool] = {}  # whether the session began the branch, or only fetched or pushed it
        self._merged: dict[str, bool] = {}
        self._checked_out: dict[str, str] = {}  # the branch in one folder, while that is known
        self._stashes: list[Reason | None] = []  # for each that the session made, why it may be dropped
        self._has_rewritten_history = self._has_staged_all = False
        self._commits = 0  # those that the turn has made since it last changed branch
        self._saved_in = ""  # the folder in which the turn seems to have left no tracked file changed
        self._status_in = ""  # the folder in which `git status` last ran, if that still holds
        self._others: dict[str, bool] = {}  # what it listed that may not be the session's, and whether each is tracked

    def begin_turn(self, project: str, branch: str) -> None:
        """The user may have edited files or changed branch. Some clients log the branch with each prompt."""
        self._status_in = self._saved_in = ""
        self._checked_out = {} if is_trunk(branch) else {project: branch}
        self._commits, self._has_staged_all = 0, False

    def began(self, branch: str) -> bool:
        return self._branches.get(branch, False)

    def was_clean(self, path: str) -> bool:
        """Whether `git status` showed, in this turn, that nobody else had changed the file."""
        return bool(self._status_in) and is_under(path, self._status_in) and not self._others_at([path], False)

    def note(
        self, command: Command, options: Options, output: str | None, edited: Collection[str], created: PathTest
    ) -> None:
        self.arrivals += arrivals_by(command)
        operands, made = options.operands, []
        has_remote_copy = False  # A branch that the remote has too may hold other people's commits there.
        match command.name:
            case "git status":
                self._note_status(command, options, output, created)
            case "git worktree":
                made = options.values("-b")
            case "gh" if operands[:1] == ["pr"]:
                self._note_request(operands, output or "")
            case "git checkout" | "git switch" if options.after_dashes is None:
                made = options.values("-b", "-c")
                known = made or [name for name in operands[:1] if name in self._branches]
                self._checked_out = {command.cwd: known[0]} if known else {}
                self._commits = 0
            case "git branch" if len(operands) == len(command.arguments):
                made = operands[:1]
            case "git fetch":
                made, has_remote_copy = [name.partition(":")[2] for name in operands[1:] if ":" in name], True
            case "git push" if not options.has("-d", "--delete"):
                made, has_remote_copy = [name for name in operands[1:] if name not in self._branches], True
            case "git stash":
                self._note_stash(command, options, output or "", edited)
            case "git reset" if not options.has("--hard") and not options.after_dashes:
                self._has_rewritten_history |= options.has("--soft")
                self._status_in = self._saved_in = ""
                self._has_staged_all = False
            case "git add" | "git restore":
                is_all = operands == ["."] or (not operands and options.has("-A", "--all", "-u"))
                self._has_staged_all = is_all and command.verb == "add"
            case "git rebase" | "git commit" | "git pull":
                self._has_rewritten_history |= command.verb == "rebase" or options.has("--amend", "--rebase")
                # A pipe hides the status of a commit that a hook has refused, but git reports each one that it makes.
                is_made = not output or re.search(_COMMITTED, output) or options.has("-q", "--quiet")
                if command.verb == "commit" and is_made and not (operands or options.has("--amend")):
                    self._saved_in = command.cwd if self._has_staged_all or options.has("-a") else self._saved_in
                    self._commits, self._has_staged_all = self._commits + 1, False
        for branch in made:
            remember(self._branches, branch, not (has_remote_copy or _tracks(branch, operands)), _KEPT)

    def _note_status(self, command: Command, options: Options, output: str | None, created: PathTest) -> None:
        if output is None or not command.prints or options.operands or options.has("-z", "--untracked-files", "-u"):
            return
        if options.value("--porcelain") not in ("", "v1") or "fatal:" in output:
            return
        self._saved_in = ""
        if not re.search(_IS_A_STATUS, output):  # This proves less, since a script that runs it need not print it.
            self._saved_in = "" if re.search(_CHANGED, output) else command.cwd
        else:
            listed = {
                resolve(name.strip('"'), command.cwd): pattern is _CHANGED
                for pattern in (_CHANGED, _UNTRACKED)
                for name in re.findall(pattern, output)
            }
            self._others = {path: flag for path, flag in listed.items() if not (created(path) or self.was_clean(path))}
            self._status_in = command.cwd
            if branch := re.match(r"(?:On branch|##) (\S+?)(?:\.\.\.|\s|$)", output):
                self._checked_out = {command.cwd: branch[1]}

    def _note_request(self, operands: list[str], output: str) -> None:
        """After a squash merge only `git branch -D` removes the local branch."""
        if operands[1:2] in (["checkout"], ["merge"]):
            self._checked_out = {}
        requests = output.split("}") if "{" in output else output.splitlines()
        merged = [request for request in requests if re.search(r"\bMERGED\b|\b[Mm]erged pull request", request)]
        named = ["".join(groups) for request in merged for groups in re.findall(_HEAD_OF_A_REQUEST, request)]
        for branch in named or (operands[2:3] if merged else []):
            remember(self._merged, branch, True, _KEPT)

    def _note_stash(self, command: Command, options: Options, output: str, edited: Collection[str]) -> None:
        verb = "push" if options.after_dashes else next(iter(options.operands), "push")
        if verb in ("push", "save") and "No local changes" not in output:
            takes_untracked = options.has("-u", "--include-untracked", "-a", "--all")
            reason = self._of_tree(command, options.after_dashes or [], edited, is_tracked=not takes_untracked)
            if not self._status_in and not reason and edited:
                reason = Reason.SEEMS_OWN
            self._stashes = [*self._stashes[-_KEPT:], reason]
            is_whole = not (
                options.after_dashes or options.operands[1:] or options.has("-k", "--keep-index", "--staged")
            )
            self._saved_in = command.cwd if is_whole else self._saved_in
        elif verb == "clear":
            self._stashes = []
        elif verb in ("drop", "pop"):
            del self._stashes[-1:]
        elif verb == "apply" and self._stashes:  # Its changes are back in the tree, so a drop loses none.
            self._stashes[-1] = Reason.NOTHING_LOST
        if verb in ("pop", "apply"):
            self._status_in = self._saved_in = ""

    def note_trouble(self, command: Command, output: str) -> None:
        """Take a part of a line that failed or met a conflict."""
        if command.verb == "stash":  # A part of it may have been applied. Git keeps one that conflicts.
            self._status_in = self._saved_in = ""
            is_applied = command.arguments[:1] in (("pop",), ("apply",)) and "CONFLICT" in output
            self._stashes = [Reason.NOTHING_LOST] if is_applied else self._stashes
        elif command.verb == "rebase" and "CONFLICT" in output:  # It starts only from a clean tree.
            self._saved_in = command.cwd

    def explains(self, command: Command, options: Options, edited: Collection[str]) -> Reason | None:
        """Why this git command loses only the session's own work. It is None if nothing suggests that."""
        targets, branch = options.operands, self._checked_out.get(command.cwd, "")
        match command.name:
            case "git branch" if targets and all(name in self._branches for name in targets):
                return Reason.OWN_BRANCH
            case "git branch" if targets and all(name in self._branches | self._merged for name in targets):
                return Reason.MERGED_BRANCH
            case "git stash" if self._stashes and targets in (["drop"], ["drop", "stash@{0}"]):
                return self._stashes[-1]
            case "git push" if not options.has("--mirror", "--all"):
                names = [name.lstrip("+") for name in targets[1:]] or ["HEAD"]
                return self._explains_push([branch if name == "HEAD" else name for name in names], options)
            case "git checkout" | "git restore":
                names = [] if options.has("-f", "--force") else options.after_dashes or targets
                return self._of_tree(command, names, edited)
            case "git reset" if targets in ([], ["HEAD"]) or self.began(branch):
                return self._of_tree(command, [], edited)
            case "git reset" if self._of_tree(command, [], edited):
                back = re.fullmatch(r"HEAD(?:\^|~(\d{0,3}))", targets[0])
                is_kept = (
                    int(back[1] or 1) <= self._commits if back else re.match(r"(?:origin|upstream)/|@", targets[0])
                )
                return Reason.COMMITS_KEPT if is_kept else None
            case "git clean" if self._status_in == command.cwd and not options.has("-x", "-X"):
                return _as_suggested([path for path, is_tracked in self._others.items() if not is_tracked], edited)
        return None

    def _of_tree(
        self, command: Command, names: list[str], edited: Collection[str], is_tracked: bool = True
    ) -> Reason | None:
        """With no names, it is about the whole tree."""
        paths = [] if any(re.search(r"[*?$:]", name) for name in names) else [resolve(n, command.cwd) for n in names]
        others = self._others_at(paths, is_tracked) if self._status_in == command.cwd else paths or None
        reason = None if others is None else _as_suggested(others, edited)
        return reason or (Reason.SEEMS_OWN if is_tracked and self._saved_in == command.cwd else None)

    def _others_at(self, paths: list[str], is_tracked: bool) -> list[str]:
        # `--porcelain` gives paths from the top of the repository, so a file's name alone is enough to count it.
        return [
            other
            for other, tracked in self._others.items()
            if (tracked or not is_tracked)
            and (
                not paths
                or any(_overlap(other, path) or f"/{path.rpartition('/')[2]}/" in f"{other}/" for path in paths)
            )
        ]

    def _explains_push(self, branches: list[str], options: Options) -> Reason | None:
        """A branch that the log does not name is empty, and may be the trunk."""
        if any(map(is_trunk, branches)):
            return None
        if all(map(self.began, branches)):
            return Reason.OWN_PUSH
        if not self._has_rewritten_history:
            return None
        is_forced = options.has("-f", "--force") or any(name.startswith("+") for name in options.operands)
        if options.has("--force-with-lease") and not is_forced:
            return Reason.OWN_REBASE
        return Reason.COMMITS_KEPT if all(re.fullmatch(r"[\w./-]+", name) for name in branches) else None


def arrivals_by(command: Command) -> list[str]:
    options = Options(command.arguments)
    match command.name, *options.operands:
        case "mv" | "git mv", _, *_, destination:
            return [resolve(destination, command.cwd)]
        case "git stash", "pop" | "apply", *_:
            return ["/"]
        case "git reset", revision if not options.has("--hard") and revision != "HEAD":
            return ["/"]
    return []


def _as_suggested(unproven: list[str], edited: Collection[str]) -> Reason | None:
    """That the session edited a file does not prove that nobody else did."""
    if not unproven:
        return Reason.OWN_CHANGES
    return Reason.SEEMS_OWN if all(path in edited for path in unproven) else None


def _tracks(branch: str, operands: list[str]) -> bool:
    return any(name.endswith(f"/{branch}") for name in operands)


def _overlap(one: str, other: str) -> bool:
    return is_under(one, other) or is_under(other, one)
