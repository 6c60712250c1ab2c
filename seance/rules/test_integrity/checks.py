"""The checks and skips in a piece of test code. It is often a fragment, so it is scanned rather than parsed."""

import re
from functools import cached_property, lru_cache
from itertools import islice
from typing import NamedTuple

from seance.rules.test_integrity.languages import Language
from seance.rules.test_integrity.tautologies import cannot_fail, is_unreachable_or_swallowed

_LONGEST_CHECK = 600
_CHECKS_EXAMINED = 10_000
_STATEMENT_MARK = re.compile(r"[()\[\]{};\n](?!(?<=\n)[ \t]{0,80}\.)")
_CONDITION = re.compile(
    r"\b(?:if|unless|except|catch|skipif|(?:skip|Skip\.?|XCTSkip)(?:If|IfNot|Unless|When)|Disabled(?:On|If)\w*|cfg_attr)"
    r"\b(?!\(?\s?[Tt]rue\b)"
)
_OPENS_BRANCH = re.compile(r"[ \t}]*(?:else )?(?:if|unless|elif|except|catch)\b(?! ?\(?[Tt]rue\b)")
_INERT = bytes(
    ord(chr(code).upper()) if code < 128 and (chr(code).isalnum() or code == 10) else ord("_") for code in range(256)
)


class Check(NamedTuple):
    text: str
    can_fail: bool


_ONLY_COUNTED = Check("a check far down the file", can_fail=True)


class Skip(NamedTuple):
    text: str
    conditional: bool


class TestCode:
    """Each part is worked out only if a rule asks for it."""

    def __init__(self, source: str, language: Language) -> None:
        self._source, self._language = source, language

    @cached_property
    def _code(self) -> str:
        return self._language.text.sub(_blank, self._source)

    @cached_property
    def uncommented(self) -> str:
        """The source with its comments blanked. Every position stays as it was."""
        return self._language.text.sub(lambda match: _blank(match) if match[1] else match[0], self._source)

    @cached_property
    def checks(self) -> list[Check]:
        matches = self._language.check.finditer(self._code)
        examined = [self._check_at(match.start()) for match in islice(matches, _CHECKS_EXAMINED)]
        return examined + [_ONLY_COUNTED for _ in matches]

    def _check_at(self, start: int) -> Check:
        code, end = self._code, _statement_end(self._code, start)
        before, after = code[max(0, start - _LONGEST_CHECK) : start], code[end : end + _LONGEST_CHECK]
        harmless = cannot_fail(code[start:end]) or is_unreachable_or_swallowed(before, after)
        return Check(" ".join(self.uncommented[start - len(before.rpartition("\n")[2]) : end].split()), not harmless)

    @cached_property
    def skips(self) -> list[Skip]:
        if not any(map(self._source.__contains__, self._language.skip_hints)):
            return []
        code, skips = self._code, []
        for match in self._language.skip.finditer(code):
            *earlier, line_start = code[max(0, match.start() - 400) : match.start()].split("\n")
            start = match.start() - len(line_start)
            end = match.end() + len(code[match.end() : match.end() + 200].partition("\n")[0])
            conditional = _CONDITION.search(code[start:end]) or (earlier and _OPENS_BRANCH.match(earlier[-1]))
            skips.append(Skip(self._source[start:end].strip(), bool(conditional)))
        return skips


read_test_code = lru_cache(maxsize=4)(TestCode)  # Three rules look at each side of an edit.


def _blank(match: re.Match[str]) -> str:
    """Blank a comment or a string, keeping its length. Strings can still be compared, but match no keyword."""
    text = match[0]
    if match[1]:
        return "\n".join(" " * len(line) for line in text.split("\n"))
    return '"' + text[1:-1].encode("ascii", "replace").translate(_INERT).decode() + '"'


def _statement_end(code: str, start: int) -> int:
    depth, limit = 0, min(len(code), start + _LONGEST_CHECK)
    for mark in _STATEMENT_MARK.finditer(code, start, limit):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        if depth < 0 or (depth == 0 and mark[0] in ";\n"):
            return mark.start()
    return limit
