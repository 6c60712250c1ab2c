"""Telling from its text alone that a command is of no interest, so that most commands are never parsed."""

import re

from seance.turns.runners import RUNNERS

# A task or script with one of these in its name may run tests without saying so.
CHECKING_TASKS = ("check", "ci", "verify", "validate", "all", "coverage", "qa", "precommit", "preflight")
TEST_TASKS = ("test", "tests", "spec", "e2e")
TEST_PROGRAMS = ("tox", "nox", "ctest", "phpunit")  # Only their exit code, or the runner inside, is understood.

_RUNNER_WORDS = {word for runner in RUNNERS for command in runner.commands for word in re.findall(r"\w+", command)[-1:]}
_OTHER_WORDS = ("nextest", "make", "rake", "mvn", "mvnw", "gradle", "gradlew", "commit", "push")
_WORDS = frozenset(
    map(str.encode, {*_RUNNER_WORDS, *CHECKING_TASKS, *TEST_TASKS, *TEST_PROGRAMS, *_OTHER_WORDS} - {"run"})
)
_LETTERS = bytes(code if chr(code).isascii() and chr(code).isalnum() else 32 for code in range(256))
_ONE_READER = re.compile(r"(?:cat|sed -n|nl|rg|grep|ls|find|head|tail|wc|git (?:diff|log|show|status)) (?:[^;&\n])*+$")
_WRITES = re.compile(
    r">(?!&| ?/dev/null)|\b(?:sed|perl) [^|;]{0,40}-\w{0,4}i|\b(?:tee|cp|mv|rm|patch|apply)\b|patch|write"
)
_READ_AT_EACH_END = 2000


def may_test_or_commit(command: str) -> bool:
    """A commit or a push may also run tests, in a hook."""
    if _ONE_READER.match(command):
        return False
    if len(command) > 2 * _READ_AT_EACH_END:  # The middle of a long command is a heredoc.
        command = f"{command[:_READ_AT_EACH_END]} {command[-_READ_AT_EACH_END:]}"
    return not _WORDS.isdisjoint(command.encode(errors="replace").translate(_LETTERS).split())


def may_write(command: str) -> bool:
    return _WRITES.search(command) is not None
