"""Telling, without parsing it, that a command can raise no alert. Most commands only read.

The words come from what the rules and the shell analysis have registered, so a new rule is screened in by itself.
"""

import re
from functools import cache

from seance.rules.registry import COMMAND_CHECKS
from seance.rules.shell.inline import JAVASCRIPT_RUNNERS, OTHER_INTERPRETERS
from seance.rules.shell.writes import IN_PLACE, WRITERS

_NO_QUOTES = b"\"'\\"
_WORD_BYTES = bytes(
    ord(chr(code).lower()) if chr(code).isascii() and (chr(code).isalnum() or chr(code) in "_.-") else 32
    for code in range(256)
)
_HARMLESS_REDIRECT = re.compile(r">&[12]|> ?/dev/null(?![\w/.-])")
_GIVEN_CODE = re.compile(r" -\w{0,8}[ceErp]|--eval|--print|eval |<<|\|")
# Common programs that matter only with one of a few arguments.
_ONLY_WITH = {
    b"sed": IN_PLACE,
    **dict.fromkeys(map(str.encode, JAVASCRIPT_RUNNERS), _GIVEN_CODE),
    b"find": re.compile(r"-delete"),
    b"sort": re.compile(r"-\w{0,8}o|--output"),
    b"awk": re.compile(r"inplace"),
    b"mkdir": re.compile(r"-\w{0,8}m|--mode"),
    **dict.fromkeys((b"npm", b"pnpm", b"yarn"), re.compile(r"version")),
    **dict.fromkeys((b"go", b"cc", b"gcc", b"clang", b"rustc"), re.compile(r" -o")),
    b"install": re.compile(r"(?<!npm )(?<!bun )(?<!pip )(?<!yarn )install"),
    b"gh": re.compile(r"gist|upload"),
}


@cache
def _triggers() -> tuple[frozenset[bytes], frozenset[bytes]]:
    """(programs, git's verbs)"""
    names = [name.encode() for name in (*COMMAND_CHECKS, *WRITERS, *JAVASCRIPT_RUNNERS, *OTHER_INTERPRETERS)]
    programs = {spelling for name in names if not name.startswith(b"git ") for spelling in (name, name + b".exe")}
    return frozenset(programs), frozenset(name[4:] for name in names if name.startswith(b"git "))


def may_matter(command: str) -> bool:
    if ">" in command and ">" in _HARMLESS_REDIRECT.sub("", command):
        return True
    if ("$" in command or "`" in command or "{" in command) and re.search(
        r"\$['({]|`|\{[^{}\s]{0,80},|=|\bfor ", command
    ):
        return True  # a program's name could be put together from pieces
    programs, verbs = _triggers()
    plain = command.replace("\\\n", "").encode(errors="replace").translate(None, _NO_QUOTES)
    words = plain.translate(_WORD_BYTES).split()
    if b"git" in plain and not verbs.isdisjoint(words):
        return True
    if "\\n" in command and re.search(r"\||eval", command) and re.search(r"echo|printf", command):
        return True  # printed text could be run, and an escape hides where its words start
    if (b"python" in plain or b"pypy" in plain) and _GIVEN_CODE.search(command):
        return True
    for word in programs.intersection(words):
        needs = _ONLY_WITH.get(word)
        if needs is None or needs.search(plain.decode(errors="replace")):
            return True
    return False
