"""What a shell command means for a turn. This loads the shell's grammar, so it is imported only when needed."""

import re
from typing import NamedTuple

from seance.events import Step
from seance.shell.actions import GIT_VERBS_THAT_MOVE_THE_TREE, Command, Place, resolve
from seance.shell.heredocs import lift_heredocs
from seance.shell.options import Options
from seance.shell.runners import SHELLS
from seance.shell.walker import analyse
from seance.turns.hints import SETS_THE_SCENE, SHOWS_NO_TESTS
from seance.turns.named_changes import named_changes
from seance.turns.runs import Invocation
from seance.turns.scopes import Scope, hook_scope, scope_of

_QUOTED = re.compile(r"""\\.|'[^']*+'|"(?:[^"\\]|\\.)*+\"""", re.DOTALL)
_NOT_AN_OPERATOR = re.compile(r"&&\s*|[<>]&|&>")
_TAKES_THE_STATUS = re.compile(r"\|\||\$\(|`|(?:^|\s)(?:if|while|until|!)\s")
_MOST_SCOPES = 16


class Reading(NamedTuple):
    tests: Invocation | None
    changes: list[Step]
    commit: str | None  # the subject, where it commits; empty if the command does not give one
    moves_tree: bool  # whether git puts other versions of files in place, which is no edit by the agent
    may_show_tests: bool  # False only if it can neither have run tests nor have shown their result


def read_command(step: Step, project: str) -> Reading:
    place = Place.of(project)
    action = analyse(
        step.command, resolve(step.cwd, place.project) if step.cwd else place.project, place, step.powershell
    )
    commands = action.commands
    commits = [command for command in commands if command.name == "git commit"]
    subjects = (Options(commit.arguments, "-m --message").values("-m", "--message") for commit in commits)
    written = [change.path for change in action.changes if change.writes and not change.path.startswith("/dev/")]
    return Reading(
        tests=_invocation(step.command, commands, written),
        changes=named_changes(action),
        commit=next(("".join(given[:1]).strip().partition("\n")[0] for given in subjects), None),
        moves_tree=any(map(_moves_the_tree, commands)),
        may_show_tests=not all(command.program in SHOWS_NO_TESTS or command.piped_from for command in commands),
    )


def _moves_the_tree(command: Command) -> bool:
    return command.program == "gh" or (command.program == "git" and command.verb in GIT_VERBS_THAT_MOVE_THE_TREE)


def _invocation(script: str, commands: list[Command], written: list[str]) -> Invocation | None:
    found = [(command, scope) for command in commands if (scope := _scope_of(command))]
    found = [(command, scope) for command, scope in found if scope.is_certain] or found
    if not found:
        return None
    first = found[0][0]
    before = commands[: commands.index(first)]
    if any(command.name == "git stash" and not {"pop", "apply", "list"} & {*command.arguments} for command in before):
        return None  # These are the tests of the code as it was, which the agent compares its own with.
    tests = [command for command, _ in found]
    passes_on = _passes_on_status(script, first, commands)
    filters = [command for command in commands if _is_fed_by(command, tests)]
    reads_back = [command for command in commands[len(before) :] if written and command.program in ("grep", "head")]
    others = [command for command in commands if command not in tests and not _is_part_of(command, tests)]
    return Invocation(
        scopes=tuple(dict.fromkeys(scope for _, scope in found))[:_MOST_SCOPES],
        success_is_theirs=passes_on,
        failure_is_theirs=passes_on and all(command.program in SETS_THE_SCENE for command in others),
        may_hide_failure=any(map(_may_hide_failure, filters + reads_back)),
        most_lines=min((_head_lines(c) for c in filters + reads_back if c.program == "head"), default=None),
        files=tuple(written[-2:]),
    )


def _scope_of(command: Command) -> Scope | None:
    if command.program == "git":
        return hook_scope(command.cwd) if command.verb in ("commit", "push") else None
    return scope_of(command.program, command.arguments, command.cwd)


def _is_part_of(command: Command, tests: list[Command]) -> bool:
    """Whether it only starts one of them, as `timeout` does, or is the script that one of them names."""
    is_named = any(command.program in test.arguments[:20] for test in tests)
    return is_named or any(test.program in word for test in tests for word in command.arguments[:20])


def _passes_on_status(script: str, first: Command, commands: list[Command]) -> bool:
    """Whether the script must fail if any command from `first` on does, since only `&&` follows."""
    bare = lift_heredocs(script, []).replace("\\\n", " ")
    if not any(command.program in SHELLS for command in commands):  # Otherwise the quotes may hold the script.
        bare = _QUOTED.sub("''", bare)
    before, found, after = _NOT_AN_OPERATOR.sub(" ", bare).lower().partition(first.program)
    if "pipefail" in before:
        after = re.sub(r"(?<!\|)\|(?!\|)", " ", after)
    statement = re.split(r"[;\n]", before)[-1]
    return bool(found) and not re.search(r"[|;&\n]", after.rstrip("; \n")) and not _TAKES_THE_STATUS.search(statement)


def _is_fed_by(command: Command, tests: list[Command]) -> bool:
    source = command.piped_from
    while source and source not in tests:
        source = source.piped_from
    return source is not None


def _may_hide_failure(command: Command) -> bool:
    """Whether a filter could drop a line that tells of a failure, and keep one that tells of a pass."""
    if command.program in ("grep", "egrep", "rg"):
        is_inverted = Options(command.arguments, "-e").has("-v", "--invert-match")
        return is_inverted == ("fail" in " ".join(command.arguments).lower())
    return command.program not in ("tail", "tee", "cat", "head")


def _head_lines(command: Command) -> int:
    digits = re.search(r"\d{1,9}", " ".join(command.arguments))
    return 0 if "-c" in command.arguments else int(digits[0]) if digits else 10
