"""What a shell command means for a turn. This loads the shell's grammar, so it is imported only when needed."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import groupby
from typing import NamedTuple

from seance.events import STR_REPLACE, WRITE_FILE, Step
from seance.shell.actions import GIT_VERBS_THAT_MOVE_THE_TREE, Command, FileChange, Kind, Place, resolve, shown
from seance.shell.options import Options
from seance.shell.regenerable import is_in_regenerable
from seance.shell.runners import inner_commands
from seance.shell.walker import analyse
from seance.shell.writes import changes_by
from seance.turns.checks import PLACES_IN_A_CALL, CheckKind, Effect
from seance.turns.edits import changes_behaviour, is_scratch, is_source
from seance.turns.filters import Filters
from seance.turns.hints import SETS_THE_SCENE, SHOWS_NO_CHECK
from seance.turns.named_changes import named_changes
from seance.turns.runs import Evidence, Invocation, Meaning, Scope
from seance.turns.scopes import scopes_of
from seance.turns.status import Flow, Status, Words
from seance.turns.tree_changes import effect_of

_DISCARDS = re.compile(r"> ?/dev/null")
_SELDOM_FAIL = SETS_THE_SCENE | {"tail", "head", "tee", "mkdir", "sleep", "exit", "date"}
_ASK_ELSEWHERE = ("gh", "glab", "curl", "ssh", "docker", "kubectl")
_BY_PRODUCT = re.compile(r"\.(?:out|err|bak|pid|patch|diff|png)$|(?:out|output|log|results?)\.txt$")
_OUTPUT_FILE = re.compile(r"\.(?:log|out|output|txt|xml)\b")
_MOST_SCOPES, _MOST_CHANGES, _LONGEST_KEPT = 16, 200, 2000


class _Statement(NamedTuple):
    chain: list[Command]  # a command as it was typed, and then each that it starts
    scopes: list[Scope]
    place: int

    @property
    def words(self) -> Words:
        return self.chain[0].typed.words

    @property
    def is_check(self) -> bool:
        return any(scope.evidence is not Evidence.OUTPUT for scope in self.scopes)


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
    def _statements(self) -> list[_Statement]:
        chains = (list(chain) for _, chain in groupby(self._commands, key=lambda command: id(command.typed)))
        places = (*range(1, PLACES_IN_A_CALL), *[PLACES_IN_A_CALL - 1] * len(self._commands))
        return [_Statement(chain, scopes_of(chain), place) for chain, place in zip(chains, places, strict=False)]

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
        passed = Flow(self._script, self._commands).status.passed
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

    @property
    def may_tell_news(self) -> bool:
        """Whether it may show the result of a check that ran elsewhere, as in CI or in a commit's hook."""
        asks = any(
            command.program in _ASK_ELSEWHERE or command.verb in ("commit", "push") for command in self._commands
        )
        return asks or bool(_OUTPUT_FILE.search(self._script))

    @property
    def folders_checked(self) -> list[str]:
        """The temporary ones alone."""
        folders = (statement.chain[0].cwd for statement in self._statements if statement.is_check)
        return [folder for folder in folders if is_scratch(folder, self._project) and folder.count("/") > 1]

    @property
    def written(self) -> tuple[str, ...]:
        paths = [change.path for change in self._action.changes if change.writes and "/dev/" not in change.path[:5]]
        return tuple(paths[-2:])

    @property
    def filters(self) -> Filters:
        """What it may leave out of a file that it shows."""
        return Filters.of(
            command
            for command in self._commands
            if command.program not in _SELDOM_FAIL - {"tail", "head"} | {"ls", "wc", "ps"}
        )

    def effects(self, worktrees: Sequence[str]) -> list[tuple[Effect, int]]:
        """How its statements may change the code, each with its place. `worktrees` are where checks have run."""

        def matters(change: FileChange) -> bool:
            if all(is_scratch(change.path, folder) for folder in (self._project, *worktrees)):
                return False
            path = shown(change.path, self._action.place)
            if _BY_PRODUCT.search(path) or is_in_regenerable(path if path != change.path else os.path.basename(path)):
                return False
            tool = STR_REPLACE if change.kind is Kind.EDIT else WRITE_FILE
            return changes_behaviour(Step("", tool, path=change.path, old=change.old, new=change.new))

        # A stash that the same command pops leaves the code as it was.
        stashes = [_stashing(statement.chain[0]) for statement in self._statements]
        is_put_back = sum(stashes) == 0 and next(filter(None, stashes), 0) > 0
        found = [
            (effect_of(statement.chain, _is_named_a_check(statement), matters), statement.place)
            for statement, stashing in zip(self._statements, stashes, strict=True)
            if not (stashing and is_put_back)
        ]
        by_programs = {change.path for command in self._commands for change in changes_by(command)}
        for change in self._action.changes[:_MOST_CHANGES]:
            if change.path not in by_programs and matters(change) and (change.new or is_source(change.path, True)):
                is_sure = is_source(change.path, or_data=bool(change.new))
                found.append((Effect.CHANGES if is_sure else Effect.MAY_CHANGE, self._place_of(change)))
        if not self._action.understood:
            found.append((Effect.MAY_CHANGE, 0))
        return [(effect, place) for effect, place in found if effect]

    def _place_of(self, redirect: FileChange) -> int:
        """That of the last check before it in the script's text, so that it comes after that one alone."""
        written = re.compile(rf">\s*\S*{re.escape(os.path.basename(redirect.path))}")
        at = max((match.start() for match in written.finditer(self._script[-20_000:])), default=0)
        before = self._script[-20_000:][:at]
        checks = ((one.place, before.rpartition(" ".join(one.words))) for one in self._statements if one.is_check)
        return max((place + bool(re.search(r"&&|[;\n]", gap)) for place, (_, found, gap) in checks if found), default=0)

    @cached_property
    def checks(self) -> tuple[Invocation, ...]:
        stashed, found = 0, []
        for statement in self._statements:
            stashed += _stashing(statement.chain[0])
            if statement.scopes and stashed <= 0:  # Otherwise it checks the code as it was, to compare with.
                found.append(statement)
        if not found:
            return ()
        flow, by_kind = Flow(self._script, self._commands), {}
        for kind in CheckKind:
            of_kind = [(one, scope) for one in found for scope in one.scopes if scope.kind is kind]
            if of_kind := [(one, scope) for one, scope in of_kind if scope.evidence is Evidence.NAME] or of_kind:
                by_kind[kind] = of_kind
        words = {kind: {one.words for one, _ in of_kind} for kind, of_kind in by_kind.items()}
        return tuple(self._invocation(of_kind, flow, words) for of_kind in by_kind.values())

    def _invocation(
        self, found: list[tuple[_Statement, Scope]], flow: Flow, words: dict[CheckKind, set[Words]]
    ) -> Invocation:
        first, own = found[0][0], words[found[0][1].kind]
        commands = [command for statement, _ in found for command in statement.chain]
        piped = [one.chain[-1] for one in self._statements if self._is_fed_by(one.chain[0], commands)]
        later = [one.chain[-1] for one in self._statements if one.place > first.place and not one.scopes]
        reads_back = [
            command for command in later if command.program in ("grep", "rg", "head", "tail") and self.written
        ]
        filters = Filters.of([*piped, *(command for command in reads_back if command not in piped)])
        is_lost = any(not one.chain[-1].prints for one, _ in found) and not piped
        may_be_mute = is_lost or bool(_DISCARDS.search(self._script)) or "timeout" in (c.program for c in commands)
        others = (one for one in self._statements if one.words not in own and one.chain[-1] not in piped)
        echoes = ((echo.pattern, self._meaning(echo.status, own)) for echo in flow.echoes[:_MOST_SCOPES])
        return Invocation(
            scopes=tuple(dict.fromkeys(scope for _, scope in found))[:_MOST_SCOPES],
            meaning=self._meaning(flow.status, own),
            filters=filters.then(Filters(may_be_mute=may_be_mute)),
            echoes=tuple((pattern, meaning) for pattern, meaning in echoes if any(meaning)),
            needs=frozenset(kind for kind, theirs in words.items() if theirs <= flow.needs.get(first.words, set())),
            place=first.place,
            other_lines=_lines_echoed([one.chain[-1] for one in others]),
        )

    def _meaning(self, status: Status, own: set[Words]) -> Meaning:
        others = (words for words in status.suspects - own if words and words[0] not in _SELDOM_FAIL)
        return Meaning(own <= status.passed, not own.isdisjoint(status.suspects) and not any(others))

    def _is_fed_by(self, command: Command, sources: list[Command]) -> bool:
        """A shell that runs one of the sources in a script of its own passes its output on."""
        return any(
            source in sources or any(inner.script for inner in inner_commands(source)) for source in _upstream(command)
        )


_cached = lru_cache(maxsize=64)(Reading)  # A session runs the same few commands again and again.


def _upstream(command: Command) -> Iterator[Command]:
    while command.piped_from:
        yield (command := command.piped_from)


def _lines_echoed(commands: list[Command]) -> int | None:
    if not all(command.program in SETS_THE_SCENE - {"printf", "pwd"} for command in commands):
        return None
    return sum(command.program == "echo" and any(command.arguments) for command in commands)


def _is_named_a_check(statement: _Statement) -> bool:
    """`make gen` may run tests, as any target may. But only one such as `make test-api` is known to do no more."""
    is_narrowed = any(scope.filters for scope in statement.scopes) and statement.chain[0].program != "git"
    return statement.is_check or is_narrowed


def _stashing(command: Command) -> int:
    """It is 1 for a command that puts work aside, and -1 for one that brings it back."""
    if command.name != "git stash" or {"list", "show", "drop", "clear"}.intersection(command.arguments[:1]):
        return 0
    return -1 if {"pop", "apply"}.intersection(command.arguments[:1]) else 1
