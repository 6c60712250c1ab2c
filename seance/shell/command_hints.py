"""Telling from hints, without parsing it, that a command cannot matter to the rules.

This module knows only the shell's syntax. The hook loads it for each call, so it imports little.
"""

import re
from functools import cache

_QUOTES = b"\"'\\"
_WORD_BYTES = bytes(
    ord(chr(code).lower()) if chr(code).isascii() and (chr(code).isalnum() or chr(code) in "_.-") else 32
    for code in range(256)
)
_HARMLESS_REDIRECT = r">&[12]|> ?/dev/null(?![\w/.-])"
# A pattern that ends in `$` and a quote, as in `grep 'a$' b`, is not a `$'...'` string.
_EXPANSION = r"\$[({]|\$'(?:[^\s;|)]|[^'\\]{0,2000}+\\)|`|\{[^{}\s]{0,80},|=|\bfor\s"
_ESCAPE, _RUNS_TEXT = r"\\[ntx0-7]", r"\||eval"

Hints = dict[bytes, set[str]]  # regular expressions, by the word that calls for them
compiled = cache(re.compile)  # A pattern is compiled only when it is needed, since a short run needs few of them.


def words_of(text: bytes) -> list[bytes]:
    return text.translate(_WORD_BYTES).split()


def is_hinted(command: str, by_word: Hints, by_stem: Hints) -> bool:
    if ">" in command and ">" in compiled(_HARMLESS_REDIRECT).sub("", command):
        return True
    if ("$" in command or "`" in command or "{" in command) and compiled(_EXPANSION).search(command):
        return True  # A program's name could be put together from pieces.
    unquoted = command.replace("\\\n", "").encode(errors="replace").translate(None, _QUOTES)
    words = unquoted.translate(_WORD_BYTES)
    prints_escapes = "\\" in command and compiled(_ESCAPE).search(command) and (b"echo" in words or b"printf" in words)
    if prints_escapes and compiled(_RUNS_TEXT).search(unquoted.decode()):
        return True  # Printed text could be run, and an escape hides where its words start.
    named = [by_word[word] for word in by_word.keys() & words.split()]
    named += [hints for stem, hints in by_stem.items() if words.find(stem) >= 0]
    return bool(named) and _has_hint(unquoted.decode(), set().union(*named))


def _has_hint(command: str, hints: set[str]) -> bool:
    return "" in hints or any(compiled(hint).search(command) for hint in sorted(hints, key=len))
