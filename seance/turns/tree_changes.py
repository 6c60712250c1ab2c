"""Whether a command can have changed the code. Only one that is known not to leaves a passed check standing."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from seance.shell.actions import (
    GIT_VERBS_THAT_MOVE_THE_TREE,
    Action,
    Command,
    FileChange,
    Machine,
    Place,
    resolve,
    shown,
)
from seance.shell.options import Options
from seance.shell.runners import inner_commands
from seance.shell.writes import changes_by
from seance.turns.checks import Effect
from seance.turns.edits import is_by_product, is_code, is_scratch, is_source
from seance.turns.hints import FORMATTERS, ONLY_REPORTS, TASK_RUNNERS, names
from seance.turns.readers import also_written_by, is_reader, written_by_code
from seance.turns.scopes import other_goals
from seance.turns.statements import LAST_PLACE, Statement

_GIT_READS = names(
    "status diff log show blame grep shortlog describe reflog branch tag remote config fetch push add commit notes"
    " rev-parse rev-list ls-files ls-tree ls-remote merge-base merge-tree cat-file for-each-ref show-ref symbolic-ref"
    " check-ignore check-attr check-ref-format diff-tree diff-index name-rev cherry range-diff count-objects version"
    " hash-object update-ref worktree init archive format-patch"
)
# program -> its subcommands that leave the code alone
_READING_SUBCOMMANDS = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), names("ls list view info why outdated whoami pm config")),
    **dict.fromkeys(("pip", "pip3"), names("list show freeze check index")),
    **dict.fromkeys(
        ("docker", "podman", "docker-compose"), names("ps images logs inspect info stop kill rm rmi pull push port")
    ),
    "go": names("version env list doc"),
    "cargo": names("tree metadata search doc audit"),
    "mise": names("current ls which tasks trust"),
    "uv": names("tree"),
    "coverage": names("report html xml json"),
}
_REWRITING_WORDS = names("fmt format fix gen generate codegen install i add remove uninstall update upgrade tidy get")
_PACKAGE_MANAGERS = TASK_RUNNERS | names("go cargo uv poetry pip pip3 bundle ruff biome ultracite")
_FIXING_FLAGS = names("--fix --write --apply --autocorrect --autocorrect-all --unsafe-fixes")
_SERVES = re.compile(r"(?:dev|start|serve|preview)(?::\w+)?")
_SEPARATOR = re.compile(r"&&|[;\n]")
_MOST_CHANGES = 200

Matters = Callable[[str], bool]  # whether a change of this path is one of the code


def effects_of(action: Action, statements: list[Statement], worktrees: Sequence[str]) -> Iterator[tuple[Effect, int]]:
    """Each comes with its place in the script."""
    matters = partial(_matters, action.place, worktrees)
    stashes = [statement.stashes for statement in statements if statement.stashes]
    is_put_back = stashes[:1] == [1] and sum(stashes) == 0
    for statement in statements:
        if not (statement.stashes and is_put_back):
            yield _effect_of_statement(statement, matters), statement.place
        if statement.is_check:
            yield from ((Effect.MAY_CHANGE, statement.place + is_last) for is_last in other_goals(statement.chain))
    by_programs = {change.path for command in action.commands for change in changes_by(command)}
    for change in action.changes[:_MOST_CHANGES]:
        if change.path not in by_programs and matters(change.path):
            is_sure = is_source(change.path, or_data=bool(change.new))
            yield Effect.CHANGES if is_sure else Effect.MAY_CHANGE, _place_of(change, action.script, statements)
    if not action.understood or len(statements) == LAST_PLACE or action.changes[_MOST_CHANGES:]:
        yield Effect.MAY_CHANGE, LAST_PLACE if action.understood else 0


def _matters(place: Place, worktrees: Sequence[str], path: str) -> bool:
    if all(is_scratch(path, folder) for folder in (place.project, *worktrees)):
        return False
    return is_code(path) and not is_by_product(shown(path, place))


def _place_of(redirect: FileChange, script: str, statements: list[Statement]) -> int:
    """It follows the checks that stand before it in the script's text, unless it takes their output."""
    name = re.escape(os.path.basename(redirect.path))
    at = max((match.start() for match in re.finditer(rf">\s?[^\s>]{{0,400}}{name}", script)), default=0)
    checks = ((one.place, script[:at].rpartition(" ".join(one.words))) for one in statements if one.is_check)
    return max((place + bool(_SEPARATOR.search(gap)) for place, (_, found, gap) in checks if found), default=0)


def _effect_of_statement(statement: Statement, matters: Matters) -> Effect:
    outer, *inner = chain = statement.chain
    # Any target of `make` may run tests. But only one with a name, such as `test-api`, is known to do no more.
    if statement.is_check or (outer.program != "git" and any(scope.filters for scope in statement.scopes)):
        return Effect.FIXES if any(map(_fixes, chain)) else Effect.NONE
    if outer.program in TASK_RUNNERS and len(inner) == 1 and _SERVES.fullmatch(inner[0].program):
        return Effect.NONE
    return max(_effect_of(command, matters) for command in chain)


def _effect_of(command: Command, matters: Matters) -> Effect:
    program, arguments = command.program, command.arguments
    only_asks = arguments in (("--version",), ("--help",)) and not is_source(program, or_data=False)
    if only_asks or command.machine in (Machine.REMOTE, Machine.THROWAWAY):
        return Effect.NONE
    if any(matters(change.path) for change in changes_by(command)):
        return Effect.CHANGES
    if any(matters(resolve(path, command.cwd)) for path in also_written_by(command)):
        return Effect.MAY_CHANGE
    if program == "git":
        return _effect_of_git(command)
    verbs = [word for word in arguments if not word.startswith("-") and word not in ("run", "compose")][:1]
    if _READING_SUBCOMMANDS.get(program, frozenset()).intersection(verbs) and "run" not in arguments[:2]:
        return Effect.NONE
    is_rewriter = program in _PACKAGE_MANAGERS and _REWRITING_WORDS.intersection(re.split(r"[:_-]", "".join(verbs)))
    if _fixes(command) or ((is_rewriter or FORMATTERS.get(program) == ()) and ONLY_REPORTS.isdisjoint(arguments)):
        return Effect.FORMATS if _formats(command) else Effect.CHANGES
    return Effect.NONE if _is_harmless(command, matters) else Effect.MAY_CHANGE


def _is_harmless(command: Command, matters: Matters) -> bool:
    if is_reader(command):
        return True
    is_launcher = command.program not in TASK_RUNNERS and command.program != "go"
    if is_launcher and any(inner.words or inner.script for inner in inner_commands(command)):
        return True  # What it starts is judged by itself.
    return not any(matters(resolve(path, command.cwd)) for path in written_by_code(command))


def _formats(command: Command) -> bool:
    return bool(re.search("black|prettier|fmt|format", " ".join((command.program, *command.arguments[:3]))))


def _fixes(command: Command) -> bool:
    flags = _FIXING_FLAGS.union(FORMATTERS.get(command.program, ()))
    is_task = command.program in TASK_RUNNERS and any(re.search(r"[:_-]fix$", word) for word in command.arguments[:4])
    return (is_task or not flags.isdisjoint(command.arguments)) and ONLY_REPORTS.isdisjoint(command.arguments)


def _effect_of_git(command: Command) -> Effect:
    verb, options = command.verb, Options(command.arguments, "-m --message")
    operands = options.operands
    if verb in ("checkout", "switch"):
        only_names = options.has("-b", "-B", "-c", "-C") and len(operands) == 1  # A new branch begins here.
        only_names &= not options.has("-f", "--force", "--discard-changes")
    elif verb == "reset":
        only_names = not options.has("--hard", "--merge", "--keep")
    elif verb == "restore":
        only_names = options.has("--staged", "-S") and not options.has("--worktree", "-W")
    elif verb == "stash":
        only_names = operands[:1] in (["list"], ["show"], ["drop"], ["clear"])
    else:
        only_names = verb in (*_GIT_READS, "rm", "mv", "") or (
            options.has("--check", "--cached", "--dry-run", "--stat") and verb in ("apply", "clean")
        )
    if only_names:
        return Effect.NONE
    if verb in ("pull", "merge", "rebase"):
        return Effect.PULLS
    return Effect.CHANGES if verb in GIT_VERBS_THAT_MOVE_THE_TREE else Effect.MAY_CHANGE
