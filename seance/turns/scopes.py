"""Which tests a simple command runs, if any."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from seance.turns.hints import BUILDERS, CHECKING_TASKS, TASK_RUNNERS, TEST_PROGRAMS, TEST_TASKS
from seance.turns.runners import RUNNERS, Runner
from seance.turns.runs import GIT_HOOK

# These start a program that is named among their arguments.
_LAUNCHERS = re.compile(
    r"python[\d.]*|pypy3?|py|coverage|uvx?|poetry|pipenv|pdm|hatch|pixi|conda|micromamba|npx|bunx?|pnpm|yarn|bundle"
    r"|c8|nyc|xvfb-run|rtk|docker|docker-compose|podman|nix|nix-shell|devbox|direnv|mise|asdf|spring|dotenv|doppler"
)
_SCRIPT_RUNNERS = re.compile(r"(?:ba|z)?sh|ruby")
_RUNS_NOTHING = frozenset(
    {"--version", "--help", "-h", "--collect-only", "--co", "--fixtures", "--list", "-list", "--listTests", "--no-run"}
    | {"--dry-run", "--showConfig", "--init", "-DskipTests", "-DskipTests=true", "-Dmaven.test.skip=true"}
)
_MANAGES = frozenset(
    {"install", "i", "add", "remove", "uninstall", "update", "pip", "why", "list", "ls", "view", "info", "show"}
    | {"logs", "build", "pull", "sync", "which", "grep", "rg", "cat", "git", "init"}
)
_FOLDER_OPTIONS = ("-C", "--dir", "--cwd", "--prefix", "--directory")
# The value of one of these picks tests. So does any other value that is not known to be harmless.
_FILTERS = ("-k", "-m", "-t", "-g", "-e", "-p", "-w", "-F", "-run", "-pl", "--grep", "--filter", "--workspace")
_NARROWING_FLAGS = re.compile(
    r"--(?:lf|last-failed|onlyFailures|only-failures|onlyChanged|changed|lib|doc|bins?|deselect=.*|ignore.*=.*)"
    r"|-short|-Dtest=.*|--?(?:run|grep|filter|workspace|package|project|tests?|test[\w-]*[pP]atterns?|shard)=.+"
)
_HARMLESS_OPTIONS = (
    "--tb",
    "--reporter",
    "--test-reporter",
    "--color",
    "--format",
    "--cov",
    "--cov-report",
    "-W",
    "-n",
)
_SAYS_NOTHING = re.compile(r"run|run-script|exec|discover|clean|\d[\d.]*[sm]?")
_ALL_TESTS = ("tests", "test", "spec")
_NAME_PARTS = re.compile(r"[:_.-]")
_GRADLE_TASK = re.compile(r"(?::?[\w-]+)*:test|test[A-Z]\w*|[a-z]+Test")
_MOST_WORDS = 200


class Scope(NamedTuple):
    runner: Runner | None  # None for a wrapper, such as `make test`
    paths: frozenset[str]  # the folder that it ran in, unless it named files
    filters: frozenset[str] = frozenset()
    is_certain: bool = True  # False if only a runner's summary in the output would show that tests ran


def scope_of(program: str, arguments: Sequence[str], cwd: str) -> Scope | None:
    words = [program, *arguments[:_MOST_WORDS]]
    if not _RUNS_NOTHING.isdisjoint(words):
        return None
    if _LAUNCHERS.fullmatch(program):
        for index, word in enumerate(words[1:], 1):
            if word in _MANAGES or (word == "-c" and program.startswith("py")):
                break
            if scope := _named_runner([os.path.basename(word), *words[index + 1 :]], cwd):
                return scope
            if word in TASK_RUNNERS or word in TEST_PROGRAMS:
                return scope_of(word, words[index + 1 :], cwd)
    return _named_runner(words, cwd) or _wrapper(words, cwd)


def _named_runner(words: list[str], cwd: str) -> Scope | None:
    program, *arguments = words
    for runner, verbs in _BY_PROGRAM.get(program, ()):
        if program in BUILDERS or verbs[:1] == ["--test"]:  # These take their goals and flags in any order.
            is_named = verbs[0] in arguments or (
                runner.name == "gradle" and any(map(_GRADLE_TASK.fullmatch, arguments))
            )
            is_named = is_named and "-x" not in arguments
        else:
            is_named = [word for word in arguments if not word.startswith(("-", "+"))][: len(verbs)] == verbs
        if is_named:
            return _scope(runner, [word for word in arguments if word not in verbs], cwd)
    return None


def _wrapper(words: list[str], cwd: str) -> Scope | None:
    program, *arguments = words
    if program in TEST_PROGRAMS:
        return _scope(None, arguments, cwd)
    if program in TASK_RUNNERS:
        return _task(arguments, cwd) or (_perhaps(cwd) if program in BUILDERS else None)
    if program in BUILDERS:
        return _perhaps(cwd)
    if _SCRIPT_RUNNERS.fullmatch(program):
        program, *arguments = [word for word in arguments if not word.startswith("-")] or [""]
    name, _, extension = os.path.basename(program).rpartition(".")
    if extension in ("sh", "rb") and not set(_NAME_PARTS.split(name)).isdisjoint((*TEST_TASKS, *CHECKING_TASKS)):
        return _perhaps(cwd, *(() if extension == "sh" else [name]), *arguments)
    return None


def _task(arguments: list[str], cwd: str) -> Scope | None:
    """A task called `test` runs tests. One called `test:unit` runs some of them, and one called `check` may."""
    for index, word in enumerate(arguments):
        if word in _MANAGES:
            break
        first, *parts = ["test"] if word == "t" else _NAME_PARTS.split(word)
        if first in TEST_TASKS or first in CHECKING_TASKS or (parts and parts[-1] in TEST_TASKS and "/" not in word):
            scope = _scope(None, arguments[:index] + arguments[index + 1 :], cwd)
            is_whole = {first, *parts} <= {"test", "tests", "run", *CHECKING_TASKS}
            is_certain = first in TEST_TASKS and (is_whole or parts in (["unit"], ["integration"], ["e2e"]))
            return scope._replace(filters=scope.filters | (set() if is_whole else {word}), is_certain=is_certain)
    return None


def _perhaps(cwd: str, *filters: str) -> Scope:
    return Scope(None, frozenset([cwd.rstrip("/")]), frozenset(filters), is_certain=False)


def hook_scope(cwd: str) -> Scope:
    """A git hook may run only the tests of the staged files."""
    return _perhaps(cwd, GIT_HOOK)


def _scope(runner: Runner | None, arguments: list[str], cwd: str) -> Scope:
    paths, filters = [], set()
    for before, word in zip(["", *arguments], arguments, strict=False):
        if before in _FOLDER_OPTIONS:
            cwd = os.path.join(cwd, word)
        elif before in _FILTERS or before in ("--deselect", "--ignore") or _NARROWING_FLAGS.fullmatch(word):
            filters.add(word[:200])
        elif not (word.startswith(("-", "+")) or before in _HARMLESS_OPTIONS or _SAYS_NOTHING.fullmatch(word)):
            paths.append("" if word.strip("./") in _ALL_TESTS else word[:400].removesuffix("..."))
    folders = (os.path.normpath(os.path.join(cwd or "/", path)).rstrip("/") for path in paths or [""])
    return Scope(runner, frozenset(folders), frozenset(filters))


def _by_program() -> dict[str, list[tuple[Runner, list[str]]]]:
    table: dict[str, list[tuple[Runner, list[str]]]] = {}
    for runner in RUNNERS:
        for program, *verbs in map(str.split, runner.commands):
            table.setdefault(program, []).append((runner, verbs))
    return table


_BY_PROGRAM = _by_program()
