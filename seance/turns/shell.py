"""What a shell command means for a turn. This loads the shell's grammar, so it is imported only when needed."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache

from seance.events import Step
from seance.shell.actions import GIT_VERBS_THAT_MOVE_THE_TREE, Kind, Place, resolve
from seance.shell.options import Options
from seance.shell.walker import analyse
from seance.shell.writes import changes_by
from seance.turns.checks import CheckKind, Effect
from seance.turns.edits import is_scratch, is_source
from seance.turns.filters import Filters
from seance.turns.hints import SETS_THE_SCENE, SHOWS_NO_CHECK
from seance.turns.invocations import invocations_in
from seance.turns.named_changes import named_changes
from seance.turns.runs import Evidence, Invocation
from seance.turns.statements import Statement, statements_of
from seance.turns.status import Flow
from seance.turns.tree_changes import effects_of

_ASK_ELSEWHERE = ("gh", "glab", "curl", "ssh", "docker", "kubectl")
_FILTER_NOTHING = SETS_THE_SCENE | {"sleep", "date", "ls", "wc", "ps", "git", "[", "test"}
_OUTPUT_FILE = re.compile(r"\.(?:log|out|output|txt|xml)\b")
_UPDATES_SNAPSHOTS = re.compile(r" -[\w-]*(?:update|regen|snapshot)|UPDATE\w*=|(?:jest|test) (?:.{0,200} )?-u\b")
_LONGEST_KEPT = 2000


def read_command(step: Step, project: str) -> "Reading":
    read = _cached if len(step.command) <= _LONGEST_KEPT else Reading
    return read(step.command, step.cwd, project, step.powershell)


class Reading:
    """Each part is worked out when it is first asked for."""

    def __init__(self, script: str, cwd: str, project: str, powershell: bool) -> None:
        place = Place.of(project)
        self._script, self._project = script, place.project
        self._action = analyse(script, resolve(cwd, place.project) if cwd else place.project, place, powershell)
        self._commands = self._action.commands

    @cached_property
    def _statements(self) -> list[Statement]:
        return statements_of(self._commands)

    @cached_property
    def _flow(self) -> Flow:
        return Flow(self._script, self._commands)

    @cached_property
    def checks(self) -> tuple[Invocation, ...]:
        has_any = any(statement.scopes for statement in self._statements)
        return tuple(invocations_in(self._action, self._statements, self._flow)) if has_any else ()

    @property
    def changes(self) -> list[Step]:
        return named_changes(self._action)

    @property
    def commit(self) -> str | None:
        """The subject, where it commits. It is empty if the command does not give one."""
        commits = (command for command in self._commands if command.name == "git commit")
        subjects = (Options(commit.arguments, "-m --message").values("-m", "--message") for commit in commits)
        return next(("".join(given[:1]).strip().partition("\n")[0] for given in subjects), None)

    @property
    def succeeds_only_if_it_commits(self) -> bool:
        passed = self._flow.status.passed
        return any(command.name == "git commit" and command.typed.words in passed for command in self._commands)

    @property
    def moves_tree(self) -> bool:
        """Whether git puts other versions of files in place, which is no edit by the agent."""
        return any(
            command.program == "gh" or command.verb in GIT_VERBS_THAT_MOVE_THE_TREE for command in self._commands
        )

    @property
    def may_show_a_check(self) -> bool:
        """Whether it may run a check that is not among `checks`, or show the result of one."""
        others = (statement.chain[0] for statement in self._statements if not statement.is_check)
        return not all(command.program in SHOWS_NO_CHECK or command.piped_from for command in others)

    @cached_property
    def leaves_source_alone(self) -> bool:
        """Whether it only reads, waits, serves or tests. A build, a script or a git hook may well write source."""
        scopes = (scope for statement in self._statements for scope in statement.scopes)
        if not all(scope.kind is CheckKind.TESTS and scope.evidence is Evidence.NAME for scope in scopes):
            return False
        touches = any(command.program in ("touch", "chmod") for command in self._commands)
        names_one = any(is_source(change.path, or_data=False) for change in self._action.changes)
        return not (touches or names_one or _UPDATES_SNAPSHOTS.search(self._script) or self.effects(()))

    @property
    def may_tell_news(self) -> bool:
        """Whether it may show the result of a check that ran elsewhere, as in CI."""
        asks = any(command.program in _ASK_ELSEWHERE for command in self._commands)
        return asks or bool(_OUTPUT_FILE.search(self._script))

    @property
    def folders_checked(self) -> list[str]:
        """The temporary ones alone."""
        folders = (statement.chain[0].cwd for statement in self._statements if statement.is_check)
        return [folder for folder in folders if is_scratch(folder, self._project) and folder.count("/") > 1]

    @property
    def written(self) -> tuple[str, ...]:
        """The files that its output may have gone to."""
        filled = (change for change in self._action.changes if change.kind in (Kind.WRITE, Kind.APPEND))
        paths = [change.path for change in filled if not (change.new or is_source(change.path, or_data=False))]
        made = {change.path for command in self._commands if command.program != "tee" for change in changes_by(command)}
        return tuple(path for path in paths if path not in made and not path.startswith("/dev/"))[-2:]

    @property
    def filters(self) -> Filters:
        """What it may leave out of a file that it shows."""
        return Filters.of(command for command in self._commands if command.program not in _FILTER_NOTHING)

    @property
    def ends_with_its_check(self) -> bool:
        """Whether its first check is its last command, but for a filter of the output."""
        later = self._statements[min(check.place for check in self.checks) :]
        return all(one.command.program in ("tail", "head", "grep") and one.command.prints for one in later)

    def effects(self, worktrees: Sequence[str]) -> list[tuple[Effect, int]]:
        """How it may change the code, and at which places. `worktrees` are temporary folders that hold code."""
        return [found for found in effects_of(self._action, self._statements, worktrees) if found[0]]


_cached = lru_cache(maxsize=64)(Reading)  # A session runs the same few commands again and again.
