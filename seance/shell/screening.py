"""Telling, without parsing it, that a command can raise no alert. Most commands only read.

Each check, writer and interpreter declares when its programs matter.
"""

import re
from collections.abc import Callable, Iterable

from seance.shell.command_hints import Hints, compiled, is_hinted, words_of

HINTS_BY_WORD: Hints = {}
HINTS_BY_STEM: Hints = {}
TEXT_TESTS: list[Callable[[str], bool]] = []
READ_HINTS: list[str] = []
CALL_HINTS: list[str] = []


def screen_in(programs: Iterable[str], hint: str = "", any_version: bool = False) -> None:
    """Have a command parsed if it names one of these programs and holds a match for the regular expression `hint`.

    The hint is looked for in the whole command, less its quotes and backslashes. An empty hint matches any command.
    """
    for name in programs:
        program, _, verb = name.partition(" ")
        # "git reset" is filed under its verb, which is the rarer word, so its program can serve as the hint.
        pattern = hint or (f"(?i){re.escape(program)}" if verb else "")
        word = words_of(name.encode())[-1]
        dashed = (f"{program}-{verb}".encode(),) if verb else ()
        for spelling in (word,) if any_version else (word, word + b".exe", *dashed):
            (HINTS_BY_STEM if any_version else HINTS_BY_WORD).setdefault(spelling, set()).add(pattern)


def screen_by_text(test: Callable[[str], bool]) -> None:
    """Have any command parsed that passes this test, whichever programs it names. The test must be quick.

    A test is code, which screen.json cannot hold, so `guard.screen` has to make it too.
    """
    TEXT_TESTS.append(test)


def read_may_matter(path: str) -> bool:
    return any(compiled(hint).search(path) for hint in READ_HINTS)


def call_may_matter(words: str) -> bool:
    return any(re.search(hint, words) for hint in CALL_HINTS)


def may_matter(command: str) -> bool:
    return is_hinted(command, HINTS_BY_WORD, HINTS_BY_STEM) or any(test(command) for test in TEXT_TESTS)
