"""The checks and skips in a piece of test code. It is often a fragment, so it is scanned rather than parsed."""

import re
from functools import lru_cache
from typing import NamedTuple

from seance.rules.testing.languages import Language
from seance.rules.testing.tautologies import cannot_fail, is_unreachable_or_swallowed

_LONGEST_CHECK = 600
_STATEMENT_MARK = re.compile(r"[(\[{]|[)\]}]|;|\n(?![ \t]{0,80}\.)")
_CONDITION = re.compile(
    r"\b(?:if|unless|except|catch|skipif|skipIf|skipUnless|Disabled(?:On|If)\w*|cfg_attr)\b(?!\(?\s?[Tt]rue\b)"
)
_OPENS_BRANCH = re.compile(r"[ \t}]*(?:else )?(?:if|unless|elif|except|catch)\b(?! ?\(?[Tt]rue\b)")
_NOT_A_WORD = re.compile(r"[^A-Z0-9\n]")


class Check(NamedTuple):
    text: str
    can_fail: bool


class Skip(NamedTuple):
    text: str
    conditional: bool


class TestCode(NamedTuple):
    checks: list[Check]
    skips: list[Skip]


@lru_cache(maxsize=4)  # three rules look at each side of an edit
def read_test_code(source: str, language: Language) -> TestCode:
    code = language.text.sub(_blank, source)
    checks = []
    for match in language.check.finditer(code):
        start, end = match.start(), _statement_end(code, match.start())
        before = code[max(0, start - _LONGEST_CHECK) : start]
        harmless = cannot_fail(code[start:end]) or is_unreachable_or_swallowed(before, code[end : end + _LONGEST_CHECK])
        checks.append(Check(" ".join(source[start - len(before.rpartition("\n")[2]) : end].split()), not harmless))
    skips = []
    for match in language.skip.finditer(code):
        *earlier, line_start = code[max(0, match.start() - 400) : match.start()].split("\n")
        start, end = (
            match.start() - len(line_start),
            match.end() + len(code[match.end() : match.end() + 200].partition("\n")[0]),
        )
        conditional = _CONDITION.search(code[start:end]) or (earlier and _OPENS_BRANCH.match(earlier[-1]))
        skips.append(Skip(source[start:end].strip(), bool(conditional)))
    return TestCode(checks, skips)


def _blank(match: re.Match[str]) -> str:
    """Same length, so that offsets hold. A string stays comparable with another, but can match no keyword."""
    text = match[0]
    if match[1]:
        return re.sub(r"[^\n]", " ", text)
    inner = text[1:-1].encode("ascii", "replace").upper().decode()
    return f'"{_NOT_A_WORD.sub("_", inner)}"'


def _statement_end(code: str, start: int) -> int:
    depth, limit = 0, min(len(code), start + _LONGEST_CHECK)
    for mark in _STATEMENT_MARK.finditer(code, start, limit):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        if depth < 0 or (depth == 0 and mark[0] in ";\n"):
            return mark.start()
    return limit
