"""Telling, without parsing it, that a command can raise no alert. Most commands only read.

This module knows only the shell's syntax. Each check, writer and interpreter declares when its programs matter.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache

_QUOTES = b"\"'\\"
_WORD_BYTES = bytes(
    ord(chr(code).lower()) if chr(code).isascii() and (chr(code).isalnum() or chr(code) in "_.-") else 32
    for code in range(256)
)
_HARMLESS_REDIRECT = re.compile(r">&[12]|> ?/dev/null(?![\w/.-])")
# A pattern that ends in `$` and a quote, as in `grep 'a$' b`, is not a `$'...'` string.
_EXPANSION = re.compile(r"\$[({]|\$'(?:[^\s;|)]|[^'\\]{0,2000}+\\)|`|\{[^{}\s]{0,80},|=|\bfor\s")
_ESCAPE = re.compile(r"\\[ntx0-7]")
_PRINTS, _RUNS_TEXT = re.compile(b"echo|printf"), re.compile(rb"\||eval")

# Hints are compiled only when they are needed, since a short run needs few of them.
HINTS_BY_WORD: dict[bytes, set[str]] = {}
HINTS_BY_STEM: dict[bytes, set[str]] = {}
TEXT_TESTS: list[Callable[[str], bool]] = []
READ_HINTS: list[str] = []
CALL_HINTS: list[str] = []
_compiled = cache(re.compile)


def screen_in(programs: Iterable[str], hint: str = "", any_version: bool = False) -> None:
    """Have a command parsed if it names one of these programs and holds a match for the regular expression `hint`.

    The hint is looked for in the whole command, less its quotes and backslashes. An empty hint matches any command.
    """
    for name in programs:
        program, _, verb = name.partition(" ")
        # "git reset" is filed under its verb, which is the rarer word, so its program can serve as the hint.
        pattern = hint or (f"(?i){re.escape(program)}" if verb else "")
        word = name.encode().translate(_WORD_BYTES).split()[-1]
        dashed = (f"{program}-{verb}".encode(),) if verb else ()
        for spelling in (word,) if any_version else (word, word + b".exe", *dashed):
            (HINTS_BY_STEM if any_version else HINTS_BY_WORD).setdefault(spelling, set()).add(pattern)


def screen_by_text(test: Callable[[str], bool]) -> None:
    """Have any command parsed that passes this test, whichever programs it names. The test must be quick."""
    TEXT_TESTS.append(test)


def read_may_matter(path: str) -> bool:
    return any(_compiled(hint).search(path) for hint in READ_HINTS)


def call_may_matter(words: str) -> bool:
    return any(re.search(hint, words) for hint in CALL_HINTS)


def may_matter(command: str) -> bool:
    if ">" in command and ">" in _HARMLESS_REDIRECT.sub("", command):
        return True
    if ("$" in command or "`" in command or "{" in command) and _EXPANSION.search(command):
        return True  # A program's name could be put together from pieces.
    unquoted = command.replace("\\\n", "").encode(errors="replace").translate(None, _QUOTES)
    words = unquoted.translate(_WORD_BYTES)
    if "\\" in command and _ESCAPE.search(command) and _PRINTS.search(words) and _RUNS_TEXT.search(unquoted):
        return True  # Printed text could be run, and an escape hides where its words start.
    named = [HINTS_BY_WORD[word] for word in HINTS_BY_WORD.keys() & words.split()]
    named += [hints for stem, hints in HINTS_BY_STEM.items() if words.find(stem) >= 0]
    if named and _has_hint(unquoted.decode(), set().union(*named)):
        return True
    return any(test(command) for test in TEXT_TESTS)


def _has_hint(command: str, hints: set[str]) -> bool:
    return "" in hints or any(_compiled(hint).search(command) for hint in sorted(hints, key=len))
