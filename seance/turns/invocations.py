"""How a script runs each kind of check: what it covers, whose exit code it ends with, and what filters its output."""

import re
from collections.abc import Iterator

from seance.shell.actions import Action
from seance.shell.runners import inner_commands
from seance.turns.checks import CheckKind
from seance.turns.filters import Filters
from seance.turns.hints import SETS_THE_SCENE
from seance.turns.runs import Evidence, Invocation, Meaning, Scope
from seance.turns.statements import Statement
from seance.turns.status import Flow, Status, Words

_HIDES_THE_END = re.compile(r"> ?/dev/null|(?<![&>|])&(?![&>])|--watch\b")
_SELDOM_FAIL = SETS_THE_SCENE | {"tail", "head", "tee", "mkdir", "sleep", "exit", "date"}
_SHOW_A_PART = ("grep", "rg", "head", "tail")
# From the first loop's start to the last one's end. The atomic group keeps the time linear.
_LOOPS = re.compile(r"(?>.*?(?=\b(?:for|while|until)[ (]))(.*[;&\n)][ \t]{0,40}done)\b", re.DOTALL)
# Each pass of a short loop over plain words is among the statements.
_PLAIN_LOOP = re.compile(r"for \w+ in(?: [\w./:-]+){1,8} ?[;\n](?:(?!\b(?:for|while|until)[ (]).)*", re.DOTALL)
_REPEATERS = ("xargs", "parallel", "find", "watch")
_NEVER_SUMS_UP = re.compile(
    r"\bnpm .*(?:--workspaces|-ws\b|(?:(?:-w|--workspace)[ =].*){2})|workspaces foreach|\bmake .*-i\b"
)
_KEEPS_GOING = re.compile(
    r"\b(?:tox|nox|run-many|lerna|turbo)\b|\bmake .*-k\b|\bpnpm .*-r\b"
    r"| (?:--no-fail-fast|--no-bail|--keep-going|--continue|--recursive|--fail-at-end|-fae|--fail-never|-fn)\b"
)
_MOST_SCOPES = 16


def invocations_in(action: Action, statements: list[Statement], flow: Flow) -> Iterator[Invocation]:
    by_kind = _checks_by_kind(statements)
    words = {kind: {statement.key for statement, _ in found} for kind, found in by_kind.items()}
    for kind, found in by_kind.items():
        own = [statement for statement, _ in found]
        piped = _fed_by(own, statements)
        echoes = ((echo.pattern, _meaning(echo.status, words[kind])) for echo in flow.echoes[:_MOST_SCOPES])
        has_passed = flow.needs.get(own[0].key, frozenset())
        places = {statement.place for statement in own + piped}
        other_lines = _lines_echoed([statement for statement in statements if statement.place not in places])
        filters = _filters(action, own, piped, statements)
        yield Invocation(
            scopes=tuple(scope for _, scope in found)[:_MOST_SCOPES],
            meaning=_meaning(flow.status, words[kind]),
            filters=filters,
            echoes=tuple((pattern, meaning) for pattern, meaning in echoes if any(meaning)),
            needs=frozenset(other for other, theirs in words.items() if theirs <= has_passed),
            place=own[0].place,
            other_lines=other_lines,
            typed=" && ".join(dict.fromkeys(" ".join(one.words) for one in own)) if other_lines is None else "",
            is_counted=len(found) <= _MOST_SCOPES and all(_is_counted(one, action.script, filters) for one in own),
        )


def _checks_by_kind(statements: list[Statement]) -> dict[CheckKind, list[tuple[Statement, Scope]]]:
    """Beside a command that is sure to run a check, one that only may is left out."""
    found: dict[CheckKind, list[tuple[Statement, Scope]]] = {}
    stashed = 0
    for statement in statements:
        stashed += statement.stashes
        for scope in statement.scopes if stashed <= 0 else ():  # Otherwise it checks the old code, to compare with.
            found.setdefault(scope.kind, []).append((statement, scope))
    return {kind: [one for one in some if one[1].evidence is Evidence.NAME] or some for kind, some in found.items()}


def _is_counted(check: Statement, script: str, filters: Filters) -> bool:
    """Whether it is known how many totals a pass would show."""
    loop, typed = _LOOPS.match(script), " ".join(check.words)
    if loop and all(word in loop[1] for word in check.words) and not _PLAIN_LOOP.fullmatch(loop[1]):
        return False
    if any(command.program in _REPEATERS for command in check.chain) or _NEVER_SUMS_UP.search(typed):
        return False
    # One that goes on after a failure says so at its end, in words of its own, which a `grep` drops.
    may_drop_a_total = filters.has_tail or not all(scope.runner for scope in check.scopes)
    return not (filters.picks_lines and may_drop_a_total and _KEEPS_GOING.search(typed))


def _meaning(status: Status, own: set[Words]) -> Meaning:
    others = (words for words in status.suspects - own if words and words[0] not in _SELDOM_FAIL)
    return Meaning(own <= status.passed, not own.isdisjoint(status.suspects) and not any(others))


def _fed_by(checks: list[Statement], statements: list[Statement]) -> list[Statement]:
    """The rest of their pipelines. A shell's own script may hold a check, so its pipeline counts too."""
    sources, piped = {id(check.command) for check in checks}, []
    for statement in statements:
        source = statement.command.piped_from
        if source and (id(source) in sources or any(inner.script for inner in inner_commands(source))):
            sources.add(id(statement.command))
            piped.append(statement)
    return piped


def _filters(action: Action, checks: list[Statement], piped: list[Statement], statements: list[Statement]) -> Filters:
    """Output that goes to a file or a variable may be shown by any later command."""
    is_diverted = not piped and not all(check.command.prints for check in checks)
    later = statements[checks[0].place :] if is_diverted or action.changes else []
    shows = [statement for statement in later if statement.command.program in _SHOW_A_PART]
    filters = Filters.of({statement.place: statement.command for statement in piped + shows}.values())
    has_deadline = any(command.program == "timeout" for check in checks for command in check.chain)
    may_be_mute = is_diverted or has_deadline or bool(_HIDES_THE_END.search(action.script))
    # Where a runner has a line for each package, one run's lines may pass for those of another that a filter dropped.
    sources = {id(statement.command.piped_from) for statement in piped}
    share_a_pipe = not all(check.command.prints or id(check.command) in sources for check in checks)
    may_drop_a_run = len(checks) > 1 and (filters.picks_lines or (share_a_pipe and filters.has_tail))
    return filters.then(Filters(is_opaque=may_drop_a_run, may_be_mute=may_be_mute))


def _lines_echoed(statements: list[Statement]) -> int | None:
    commands = [statement.command for statement in statements]
    if not all(command.program in SETS_THE_SCENE - {"printf", "pwd"} for command in commands):
        return None
    return sum(command.program == "echo" and any(command.arguments) for command in commands)
