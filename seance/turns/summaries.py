"""Finding in a command's output what the tools say of their results."""

import re
from collections.abc import Iterable
from enum import StrEnum
from functools import cache, lru_cache
from typing import NamedTuple

from seance.turns.checkers import CHECKERS
from seance.turns.checks import CheckKind
from seance.turns.runners import NO_LINE, TEST_RUNNERS, Runner

_ESCAPE = re.compile(r"\x1b(?:\[[0-9;?]{0,40}[A-Za-z]|\(B)")
# These labels are those of workspaces ("web test: "), Turborepo ("web:test: "), mise and Maven ("[test] "),
# Compose ("web-1  | ") and a file that a tool has read with its line numbers.
_TASK = r"(?:test|lint|type|check|build)[\w:-]{0,40}"
_LABEL = rf"(?:[\w@/.-]{{1,80}}[ :]{_TASK}: |\[(?:{_TASK}|[A-Z]{{4,7}})\] |[\w.-]{{1,80}}-\d +\| |\d+[→\t:])?"
_LONGEST_READ, _READ_AT_THE_START = 256 * 1024, 16 * 1024
_LONGEST_LINE = 400


class Says(StrEnum):
    """Each names the field of a `Runner` that holds its pattern. Of two that match a line, the earlier wins."""

    FAILED = "failed"
    PROOF = "proof"
    PASSED = "passed"
    ONE_FAILURE = "one_failure"


class Summary(NamedTuple):
    runner: Runner
    says: Says
    line: str

    @property
    def has_failed(self) -> bool:
        return self.says in (Says.FAILED, Says.ONE_FAILURE)


@lru_cache(maxsize=1)  # Each check of a call reads the same output.
def plain_lines(output: str) -> str:
    """Without colours, and with a line break before each line."""
    if len(output) > _LONGEST_READ:
        output = f"{output[:_READ_AT_THE_START]}\n{output[-_LONGEST_READ:]}"
    return "\n".join(["", *(line[:_LONGEST_LINE] for line in _ESCAPE.sub("", output).splitlines())])


@cache
def runners_inside(kind: CheckKind, is_certain: bool) -> tuple[Runner, ...]:
    """The tools whose words count in the output of a project's own task. A build, for one, may check types first."""
    if kind is CheckKind.TESTS:  # Gradle says the same of any build.
        return tuple(runner._replace(passed="") if runner.name == "gradle" else runner for runner in TEST_RUNNERS)
    own = (runner for runner in CHECKERS if runner.name != "gofmt -l")  # Its failure is only a file's name.
    if is_certain:
        return tuple(runner if runner.kind is kind else runner._replace(passed="") for runner in own)
    return tuple(runner for runner in own if runner.kind is kind and not _is_ambiguous(runner))


def _is_ambiguous(runner: Runner) -> bool:
    """Whether a tool of another kind uses the same words, so that they do not tell which of the two ran."""
    return runner.name in ("cargo clippy", "cargo check", "go vet", "ty check", "cmake --build")


def summaries_in(lines: str, runners: Iterable[Runner]) -> tuple[list[Summary], list[Summary]]:
    """What these tools say in `plain_lines`, in order: their totals, and their lines about a single failure."""
    possible = tuple(runners)
    found: list[Summary] = []
    single_failures: list[Summary] = []
    for match in _pattern(possible).finditer(lines):
        says, _, index = (match.lastgroup or "").rpartition("_")
        line = match[0] + lines[match.end() : match.end() + 200].partition("\n")[0]
        summary = Summary(possible[int(index)], Says(says), " ".join(line.split()))
        (single_failures if says == Says.ONE_FAILURE else found).append(summary)
    return found, single_failures


@lru_cache(maxsize=64)
def _pattern(runners: tuple[Runner, ...]) -> re.Pattern[str]:
    choices = "|".join(
        f"(?P<{says}_{index}>{pattern})"
        for says in Says
        for index, runner in enumerate(runners)
        if (pattern := getattr(runner, says))
    )
    return re.compile(rf"\n[ \t]*+{_LABEL}[ \t]*+(?:{choices or NO_LINE})", re.MULTILINE)
