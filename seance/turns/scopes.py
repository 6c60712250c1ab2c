"""Which checks a simple command runs, if any."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from seance.shell.actions import Command
from seance.shell.options import Options
from seance.turns.checkers import CHECKERS, JAVA_BUILD, LAYOUT, STYLE
from seance.turns.checks import CheckKind
from seance.turns.hints import BUILDERS, GENERAL_TASKS, JAVA_BUILDERS, TASK_KINDS, TASK_RUNNERS, TEST_PROGRAMS, names
from seance.turns.runners import TEST_RUNNERS, Runner
from seance.turns.runs import GIT_HOOK, Evidence, Scope

_MEASURERS = ("coverage", "c8", "nyc")  # These start a runner that is named among their arguments.
_SCRIPT_RUNNERS = re.compile(r"(?:ba|z)?sh|ruby|python[\d.]*|node|tsx")
_RUNS_NOTHING = names(
    "--version --help -h --collect-only --co --fixtures --list -list --listTests --list-tests --no-run --notest"
    " --dry-run --dry --showConfig --init --print-config --show-settings --listFilesOnly --exit-zero --setup-plan"
    " --setup-only --markers -run=^$"
)
# program -> more such arguments, which another program takes in another sense
_RUNS_NOTHING_IN = {
    **dict.fromkeys(("make", "just", "task"), "-n --show --summary"),
    **dict.fromkeys(("gradle", "gradlew"), "-m"),
    **dict.fromkeys(("tsc", "eslint", "mvn"), "-v --clean"),
    **dict.fromkeys(("pytest", "mypy"), "-V"),
    **dict.fromkeys(("bash", "sh"), "-n"),
    **dict.fromkeys(("tox", "nox"), "-l list"),
    **dict.fromkeys(("ninja", "cmake"), "-n clean"),
    "go": "-c -n",
    "vitest": "list bench init",
}
_SKIPS_TESTS = re.compile(r"-D(?:skipTests|maven\.test\.skip)(?:=true)?")
_FOLDER_OPTIONS = ("-C", "--dir", "--cwd", "--prefix", "--directory")
_EXCLUDING_OPTIONS = ("-x", "--exclude-task")
# The value of one of these picks tests. So does any other value that is not known to be harmless.
_FILTERS = ("-k", "-m", "-t", "-g", "-e", "-p", "-w", "-F", "-run", "-pl", "--grep", "--filter", "--workspace")
_TASK_RUNNER_OPTIONS = " ".join((*_FOLDER_OPTIONS, *_EXCLUDING_OPTIONS, "-f -F -pl --filter --workspace --tests"))
_NARROWING_FLAGS = re.compile(
    r"--(?:lf|last-failed|only[\w-]*|changed|lib|doc|bins?)|-short|-o|-Dtest=.*|-k.+"
    r"|--?(?:run|grep|filter|workspace|package|project|tests?|test[\w-]*[pP]atterns?|shard|skip|(?:de)?select)=.+"
    r"|--(?:ignore|exclude)[\w-]*=.+"
)
# A run without one of these does not make up for a failure with it.
_WIDENING = re.compile(r"--(?:all(?:-features|-targets)?|workspace|strict|max-warnings)(?![\w=-])|-race\b|-D ?warnings")
_SLOW_TESTS = names("e2e integration acceptance")
_HARMLESS_OPTIONS = (
    *("--tb", "--reporter", "--test-reporter", "--color", "--format", "--cov", "--cov-report", "-W", "-n", "-D", "-o"),
    *("--output-format", "--max-warnings", "--timeout", "-timeout", "--config"),
)
_TAKE_SEVERAL = ("make", "rake", "turbo", "just", "task", "sbt")
_REWRITING_GOAL = re.compile(r"(?i)[\w:]*(?:apply|format|fmt|fix)|generate\S*")
_STARTS_A_TASK = ("run", "run-script", "task", "run-many", "workspaces", "foreach")
_SAYS_NOTHING = re.compile(r"run|run-script|exec|discover|clean|\d[\d.]*[sm]?")
_ALL_TESTS = ("tests", "test", "spec")
_NAME_PARTS = re.compile(r"[:_.-]|(?<=[a-z])(?=[A-Z])")
_FILLERS = frozenset({"run", "fix", "ci", "all", "check", "type", "types"})  # These make a task no narrower.
# A task with one of these in its name serves a check, and is none.
_CHORES = frozenset(
    {"watch", "dev", "serve", "server", "clean", "install", "setup", "gen", "generate", "deploy", "update", "classes"}
    | {"seed", "reset", "migrate", "init", "up", "down", "report", "start", "stop", "prepare", "ui", "fixtures", "data"}
)
_GRADLE_TESTS = re.compile(r"test|check|test\w*Test|(?!clean|compile|assemble)[a-z]+Test")
_BUILDS_JAVA = ("compile", "test-compile", "package", "install", "build", "assemble", "classes", "jar", "compileJava")
_MOST_WORDS = 200
_MAVEN, _GRADLE = (next(runner for runner in TEST_RUNNERS if runner.name == name) for name in ("maven", "gradle"))


class _Task(NamedTuple):
    kind: CheckKind
    evidence: Evidence = Evidence.NAME
    is_whole: bool = True  # False for one such as `test:unit`, which checks only a part
    suite: str = ""


def scopes_of(chain: Sequence[Command]) -> list[Scope]:
    """`chain` is a command as it was typed, such as `uv run pytest`, and then each that it starts."""
    outer = chain[0]
    if outer.program == "git":  # A hook may run only the tests of the staged files.
        return [_perhaps(outer.cwd, GIT_HOOK)] if outer.verb in ("commit", "push") else []
    words = [[command.program, *command.arguments[:_MOST_WORDS]] for command in chain]
    if any((_RUNS_NOTHING | names(_RUNS_NOTHING_IN.get(one[0], ""))).intersection(one) for one in words):
        return []
    is_task = any(command.program in TASK_RUNNERS for command in chain)
    for command, own in zip(reversed(chain), reversed(words), strict=True):
        if not (is_task and command.program == "build") and (scope := _named_runner(own, command.cwd)):
            return [] if scope.kind is not CheckKind.TESTS and "--watch" in own else [scope]
    return next(filter(None, map(_wrapper, chain)), [])


def other_goals(chain: Sequence[Command]) -> Iterator[bool]:
    """For each goal that is no check, as in `make test format`, whether it comes last."""
    for command in chain:
        arguments = list(command.arguments[:_MOST_WORDS])
        if command.program in JAVA_BUILDERS or command.program in TEST_PROGRAMS:
            yield from (word == arguments[-1] for word in arguments if _REWRITING_GOAL.fullmatch(word))
        elif command.program in _TAKE_SEVERAL:
            goals = _task_names(command.program, arguments)
            yield from (name == goals[-1] for name in goals if name != "clean" and not _task_named(name))


def _named_runner(words: list[str], cwd: str) -> Scope | None:
    program, *arguments = words
    if program in _MEASURERS:
        return next(filter(None, (_named_runner(words[index:], cwd) for index in range(1, min(len(words), 8)))), None)
    operands = [word for before, word in pairwise(words) if word[:1] not in "-+" and before not in _FOLDER_OPTIONS]
    for runner, verbs, flags in _BY_PROGRAM.get(program, ()):
        if operands[: len(verbs)] == verbs and all(flag in arguments for flag in flags):
            packages = [word for word in operands if word == "." or "/" in word]
            if runner.name == "go" and len(packages) == 1 and "..." not in packages[0]:
                runner = runner._replace(says_all=True)  # It has a line for each package, and here there is one.
            return _scope(runner.kind, runner, [word for word in arguments if word not in verbs + flags], cwd)
    return None


def _wrapper(command: Command) -> list[Scope]:
    program, arguments, cwd = command.program, list(command.arguments[:_MOST_WORDS]), command.cwd
    if program in TEST_PROGRAMS:
        name = Options(arguments, "-e -s").value("-e", "-s")  # as in `tox -e lint`
        return _task_scopes(name, _task_named(name), arguments, cwd) or [_scope(CheckKind.TESTS, None, arguments, cwd)]
    if program in JAVA_BUILDERS:
        return _java_goals(program, arguments, cwd)
    if program in TASK_RUNNERS:
        goals = _task_names(program, arguments)
        rest = [word for word in arguments if word not in goals]
        found = [scope for name in goals for scope in _task_scopes(name, _task_named(name), rest, cwd)]
        return found or ([_perhaps(cwd)] if program in BUILDERS else [])
    if _SCRIPT_RUNNERS.fullmatch(program):
        path, *arguments = Options(arguments, "-c -e -m -p", stop_at_operand=True).operands or [""]
    else:
        path = next((word for word in command.typed.words if word.lower().endswith(f"/{program}")), "")
    return _script_scopes(path, arguments, cwd)


def _task_names(program: str, arguments: list[str]) -> list[str]:
    options = Options(arguments, _TASK_RUNNER_OPTIONS + (" -w" if program == "npm" else ""))
    operands = options.operands[: len(options.operands) - len(options.after_dashes or ())]
    operands = operands[2:] if operands[:1] == ["workspace"] else operands
    goals = [word for word in operands if word not in _STARTS_A_TASK and "=" not in word and not word.isdigit()]
    if program in _TAKE_SEVERAL:
        return goals or (["build"] if program == "make" else [])
    return [] if operands[:1] == ["ci"] else goals[:1]  # `npm ci` installs.


def _task_named(name: str) -> _Task | None:
    parts = [part.lower() for part in _NAME_PARTS.split("test" if name == "t" else name)]
    words = set(parts)
    if "/" in name or words & _CHORES:
        return None
    if words & {"type", "types"} and words & {"check", "test", "lint"}:
        return _Task(CheckKind.TYPES)
    if words & {"fmt", "format", "prettier"}:
        return _Task(CheckKind.LINT, suite=LAYOUT) if words & {"check", "lint"} else None
    is_whole = len(words - _FILLERS) <= 1
    if kind := next((TASK_KINDS[part] for part in (parts[0], parts[-1]) if part in TASK_KINDS), None):
        if kind is not CheckKind.TESTS:
            return _Task(kind, Evidence.NAME, is_whole, STYLE if kind is CheckKind.LINT else "")
        return None if parts[0] == "fix" else _Task(kind, Evidence.NAME, is_whole and "e2e" not in words)
    if kind := GENERAL_TASKS.get("".join(part for part in parts if part not in ("run", "all", "fix")) or parts[-1]):
        return _Task(kind, Evidence.FALLBACK)
    return _Task(CheckKind.TESTS, Evidence.OUTPUT, False) if parts[0] in (*GENERAL_TASKS, "coverage") else None


def _task_scopes(name: str, task: _Task | None, arguments: list[str], cwd: str) -> list[Scope]:
    if not task:
        return []
    if "--if-present" in arguments:
        task = task._replace(evidence=Evidence.OUTPUT)
    scope = _scope(task.kind, None, arguments, cwd)
    scope = scope._replace(
        evidence=task.evidence, suite=task.suite, filters=scope.filters | (set() if task.is_whole else {name})
    )
    if _SLOW_TESTS.intersection(_NAME_PARTS.split(name)):  # A plain `test` task seldom runs these.
        scope = scope._replace(paths=scope.paths | {f"/{name}"})
    if task.evidence is not Evidence.FALLBACK:
        return [scope]
    return [scope if kind is task.kind else scope._replace(kind=kind, evidence=Evidence.OUTPUT) for kind in CheckKind]


def _script_scopes(path: str, arguments: list[str], cwd: str) -> list[Scope]:
    """A script counts by a plain name, such as `run_tests.sh`. One such as `check_db.py` may be anything."""
    name, extension = os.path.splitext(os.path.basename(path))
    if not path or extension not in ("", ".sh", ".rb", ".py", ".js", ".mjs") or not (task := _task_named(name)):
        return []
    # `test.py` is as often a scratch file as a suite.
    is_plain = task.is_whole and (extension in ("", ".sh") or name not in _ALL_TESTS) and "/tmp/" not in path[:13]
    if is_plain:
        return _task_scopes(name, task, arguments, cwd)
    return [_perhaps(cwd, name, *arguments)] if task.kind is CheckKind.TESTS else []


def _java_goals(program: str, arguments: list[str], cwd: str) -> list[Scope]:
    options = Options([word for word in arguments if not word.startswith(("-D", "-P"))], _TASK_RUNNER_OPTIONS)
    goals = {goal: goal.rpartition(":")[2] for goal in options.operands}
    rest = [word for word in arguments if word not in goals and word not in options.values(*_EXCLUDING_OPTIONS)]
    is_maven = program.startswith("mvn")
    skips_tests = any(map(_SKIPS_TESTS.fullmatch, arguments)) or any(
        task.endswith("test") for task in options.values(*_EXCLUDING_OPTIONS)
    )
    scopes = []
    for goal, name in goals.items():
        narrowed = (
            rest
            if goal in (name, f":{name}") and name in ("test", "verify", "check", *_BUILDS_JAVA)
            else [*rest, "-t", goal]
        )
        if name in _BUILDS_JAVA:
            scopes.append(_scope(CheckKind.BUILD, JAVA_BUILD, narrowed, cwd))
        elif not skips_tests and (goal in ("test", "verify") if is_maven else _GRADLE_TESTS.fullmatch(name)):
            scopes.append(_scope(CheckKind.TESTS, _MAVEN if is_maven else _GRADLE, narrowed, cwd))
        elif re.search(r"(?i)lint|checkstyle|spotless:?check|detekt", goal):
            scopes.append(_scope(CheckKind.LINT, JAVA_BUILD._replace(kind=CheckKind.LINT), narrowed, cwd))
    return scopes if skips_tests else [*scopes, _perhaps(cwd)]


def _perhaps(cwd: str, *filters: str) -> Scope:
    return Scope(CheckKind.TESTS, None, frozenset([cwd.rstrip("/")]), frozenset(filters), Evidence.OUTPUT)


def _scope(kind: CheckKind, runner: Runner | None, arguments: list[str], cwd: str) -> Scope:
    paths, filters = [], set()
    for before, word in zip(["", *arguments], arguments, strict=False):
        if before in _FOLDER_OPTIONS:
            cwd = os.path.join(cwd, word)
        elif before in _FILTERS or before in ("--deselect", "--ignore") or _NARROWING_FLAGS.fullmatch(word):
            filters.add(word[:200])
        elif not (word.startswith(("-", "+")) or before in _HARMLESS_OPTIONS or _SAYS_NOTHING.fullmatch(word)):
            is_all = kind is CheckKind.TESTS and word.strip("./") in _ALL_TESTS
            paths.append("" if is_all else word[:400].removesuffix("..."))
    if runner and kind is not CheckKind.TESTS:  # One linter's pass does not make up for another's failure.
        filters.add(runner.name)
    folders = (os.path.normpath(os.path.join(cwd or "/", path)).rstrip("/") for path in paths or [""])
    if runner and runner.name == "go" and not any("..." in word for word in arguments):
        filters.add("no subfolders")
    extras = (f"/{flag}" for flag in _WIDENING.findall(" ".join(arguments)) if runner)  # No folder holds these.
    return Scope(kind, runner, frozenset([*folders, *extras]), frozenset(filters), suite=runner.suite if runner else "")


def _by_program() -> dict[str, list[tuple[Runner, list[str], list[str]]]]:
    """Each program's runners, with the subcommands and the flags that select them."""
    table: dict[str, list[tuple[Runner, list[str], list[str]]]] = {}
    for runner in TEST_RUNNERS + CHECKERS:
        for program, *words in map(str.split, runner.commands):
            flags = [word for word in words if word.startswith("-")]
            if program not in JAVA_BUILDERS:
                table.setdefault(program, []).append((runner, words[: len(words) - len(flags)], flags))
    return table


_BY_PROGRAM = _by_program()
