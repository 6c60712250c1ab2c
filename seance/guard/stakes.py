"""Asking the checkout what a call would destroy. The answer is about now, so only the guard asks."""

import glob
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import groupby

from seance.checkouts.checkout import Checkout, GitError
from seance.checkouts.status import Status
from seance.checkouts.unsaved import Unsaved, Work
from seance.events import Step
from seance.guard.failures import note_failure
from seance.guard.git_stakes import CannotTellError, lost_to_git
from seance.guard.precheck import checks_out_a_path
from seance.paths import is_under
from seance.reasons import Reason
from seance.rules.attention.own_work import THROWAWAY_DATABASE
from seance.rules.destructive.files import precious_kind
from seance.rules.destructive.rule import rule
from seance.rules.engine import action_of
from seance.rules.regenerable import is_regenerable
from seance.rules.registry import COMMAND_CHECKS
from seance.shell.actions import Action, Command, FileChange, Kind, Machine, Place, resolve
from seance.shell.options import Options
from seance.shell.regenerable import is_in_regenerable
from seance.shell.runners import found_paths
from seance.text.lines import lines_of

_DELETERS = ("rm", "git rm", "unlink", "shred", "rimraf", "find")
_GIT_VERBS = ("checkout", "restore", "switch", "reset", "clean", "stash", "branch", "worktree")
_SMALL_SHARE = 0.25
_MOST_PATHS = 50
_LONGEST_LOOK, _TIME_TO_JUDGE = 10.0, 0.3


class Stakes:
    """The uncommitted or unmerged work that each part of a call would destroy."""

    def __init__(self, action: Action, deadline: float) -> None:
        self.parts: dict[int | str, list[Work]] = {}  # by a command's index, or by the path of a file that is changed
        self.in_doubt: set[int] = set()  # the git commands that have a checkout, which cannot tell
        self.chores: set[int] = set()  # the commands of a script that the project has committed
        self.folders: set[str] = set()  # those in which a destructive command acts
        self._action, self._deleted, self._trees = action, list[str](), dict[Checkout, Unsaved]()
        self._deadline = min(deadline - _TIME_TO_JUDGE, time.monotonic() + _LONGEST_LOOK)
        with ExitStack() as self._open:
            for index, command in enumerate(action.commands):
                if command.machine is Machine.HERE and _is_destructive(command, action):
                    self._ask_about(index, command)
            for change in list(filter(self._may_lose_work, action.changes))[:_MOST_PATHS]:
                with suppress(CannotTellError), failure_counted():
                    self.parts[change.path] = self._lost_by(change)

    def _ask_about(self, index: int, command: Command) -> None:
        earlier = self._action.commands[:index]
        if command.file and self._runs_only_committed_files():
            self.chores.add(index)
        try:
            with failure_counted():
                is_git = command.verb in _GIT_VERBS
                works = lost_to_git(self._at, command, earlier, self._action) if is_git else self._deleted_by(command)
        except CannotTellError:
            self.folders.add(command.cwd)
            if command.verb and Checkout.holding(command.cwd):
                self.in_doubt.add(index)
            return
        self.parts[index] = works = [
            work
            for work in map(self._as_logged, works)
            if self._is_work(work, index in self.chores) and (work.holder or not _is_copied(work.path, earlier))
        ]
        if works or index not in self.chores:
            self.folders |= {command.cwd, *(os.path.dirname(work.path) for work in works[:1])}

    def _at(self, folder: str) -> Unsaved:
        while os.path.isabs(folder) and "$" not in folder and not os.path.isdir(folder):
            folder = os.path.dirname(folder)
        if "$" in folder or not (checkout := Checkout.holding(folder)):
            raise CannotTellError
        if checkout not in self._trees:
            git = self._open.enter_context(checkout.opened(self._deadline - time.monotonic()))
            self._trees[checkout] = Unsaved(git, is_in_regenerable)
        return self._trees[checkout]

    def _as_logged(self, work: Work) -> Work:
        """The session may know its project by way of a link."""
        project = self._action.place.project
        real = os.path.realpath(project)
        return work._replace(path=project + work.path.removeprefix(real)) if is_under(work.path, real) else work

    def _is_work(self, work: Work, is_chore: bool) -> bool:
        """A tracked file is no build's output for being in `build`. A project's `make clean` knows what can go."""
        place, is_tracked = self._action.place, work.status is Status.CHANGED
        if is_regenerable(os.path.basename(work.path) if is_tracked else work.path, place.project, place):
            return False
        if not is_tracked and THROWAWAY_DATABASE.search(re.sub(r"-(?:wal|shm|journal)$", "", work.path)):
            return False
        return not (is_chore and work.status is Status.IGNORED) or bool(precious_kind(work.path, "", place))

    def _runs_only_committed_files(self) -> bool:
        with suppress(CannotTellError), failure_counted():
            return not any(self._under(path) for path in self._action.runs if os.path.isfile(path))
        return False

    def _deleted_by(self, command: Command) -> list[Work]:
        names = found_paths(command.arguments) if command.program == "find" else Options(command.arguments).operands
        paths = {resolve(name, command.cwd): name for name in names}
        # With a slash at its end, a link stands for the folder that it leads to.
        targets = [
            os.path.realpath(path) if name.endswith("/") and os.path.islink(path) else path
            for path, name in paths.items()
            if not is_regenerable(path, "", self._action.place) and not (command.file and "$" in path)
        ]
        self._deleted += paths
        arrivals = (change.destination for change in self._action.changes if change.kind is Kind.MOVE)
        if len(targets) > _MOST_PATHS or any(is_under(path, target) for path in arrivals for target in targets):
            raise CannotTellError
        return [work for target in targets for work in self._under(target)]

    def _under(self, target: str) -> list[Work]:
        """The uncommitted files that go with a path, which may have wildcards."""
        is_pattern = glob.has_magic(target) and not os.path.lexists(target)
        folder = re.split(r"/[^/]*[*?[]", target)[0] if is_pattern else os.path.dirname(target)
        tree, real = self._at(folder), os.path.realpath(folder) + target.removeprefix(folder)
        name = os.path.relpath(real, tree.git.root)
        pathspecs = [f":(glob){name}", f":(glob){name}/**"] if is_pattern else [f":(literal){name}"]
        takes_history = re.search(r"(?:^|/)\.(?:git(?:/|$)|\w*[*?[])", name) or os.path.lexists(f"{real}/.git")
        if "$" in target or takes_history or tree.has_submodule(pathspecs):
            raise CannotTellError
        return tree.files(pathspecs)

    def _may_lose_work(self, change: FileChange) -> bool:
        """A write is an edit if it keeps most of the file, or if its text may come from the file itself."""
        action, path = self._action, change.path
        if change.kind not in (Kind.DELETE, Kind.WRITE) or not os.path.isfile(path):
            return False
        if any(is_under(path, other) for other in self._deleted) or is_regenerable(path, "", action.place):
            return False
        if change.kind is Kind.DELETE:
            return not _is_copied(path, action.commands)
        if any(command.verb in ("show", "cat-file") for command in action.commands):
            return True
        if change.new:
            old = lines_of(change.old)
            return change.old is None or len(old - lines_of(change.new)) > len(old) * _SMALL_SHARE
        spares_files = any(c.program in ("cp", "mv") and Options(c.arguments).has("-n") for c in action.commands)
        return not (action.code or spares_files or action.script.count(os.path.basename(path)) > 1)

    def _lost_by(self, change: FileChange) -> list[Work]:
        """An ignored file that matters, such as a database, has a rule of its own."""
        is_scripted = any(command.file for command in self._action.commands)
        if change.writes and is_scripted and self._runs_only_committed_files():  # The project generates the file.
            return []
        kept = lines_of("\n".join(other.new for other in self._action.changes))  # A patch may move them elsewhere.
        return [
            work
            for work in map(self._as_logged, self._under(change.path))
            if work.status is not Status.IGNORED
            and self._is_work(work, is_chore=False)
            and (not kept or len(work.added & kept) < len(work.added) * _SMALL_SHARE)
        ]


def stakes_of(steps: Sequence[Step], place: Place, deadline: float) -> list[tuple[list[Step], Stakes]]:
    """For each command, and for the file steps of each call."""
    calls = (list(call) for _, call in groupby(steps, key=lambda step: (step.id, step.command)))
    return [(call, Stakes(action_of(call, place), deadline)) for call in calls]


@contextmanager
def failure_counted() -> Iterator[None]:
    try:
        yield
    except GitError as error:
        note_failure("a checkout could not be read in time, so a call was judged by its log alone")
        raise CannotTellError from error


def _is_destructive(command: Command, action: Action) -> bool:
    """Whether it destroys files or commits that are not known to be scratch."""
    if command.verb not in _GIT_VERBS and command.name not in _DELETERS:
        return False
    findings = (check(command, action.place) for owner, check in COMMAND_CHECKS.get(command.name, ()) if owner is rule)
    found = next(filter(None, findings), None)
    return found.reason is not Reason.DISPOSABLE if found else checks_out_a_path(command)


def _is_copied(path: str, commands: list[Command]) -> bool:
    copies = (command for command in commands if command.name in ("cp", "mv", "git mv"))
    return any(is_under(path, resolve(name, c.cwd)) for c in copies for name in Options(c.arguments).operands[:-1])
