"""Whether an edit changes what a test expects, or only how the test says it."""

import re
from collections import Counter
from typing import NamedTuple

_MOST_COMPARED = 20_000
# These are compiled when they are first used, since most runs need none of them.
_VALUE = (
    r""""([^"\n]{0,300})"|'([^'\n]{0,300})'|`([^`\n]{0,300})`|(?<![\w.])(-?\d[\d._]{0,30})"""
    r"|(True|False|Truthy|Falsy|\b(?:true|false|None|null|nil|undefined|[A-Z][A-Z_\d]{1,60}|\w{1,60}Error)\b)"
    r"|(?:== |\.to(?:Be|Equal)\(|\.)((?<=[ (])[a-z_][\w.]{0,80}+|[A-Z]\w{0,60}+)(?![(\[])"
)
_EXACT = r"[=!]=|Equal|toBe\(|_eq\b|\beq\b|toHaveLength|With\(|Times\(|_with\(|_once"
_LOOSE = (
    r"(?i)contain|match|approx|almost|close_?to|greater|less|defined|truthy|\bany|prefix|suffix|swith|tol\b|delta"
    r"| (?:[<>]=?|in|or|\|\||[-+*/]) "
)
_NEGATION = r"\bnot\b|Not[A-Z]|!(?=[=\w(])|_ne\b|refute"


class Values(NamedTuple):
    """The literals and constants that an edit takes out and puts in."""

    lost: set[str]
    gained: set[str]


def values_in(text: str) -> Counter[str]:
    return Counter(map("".join, re.findall(_VALUE, text[:_MOST_COMPARED])))


def changed_values(old: str, new: str) -> Values:
    before, after = map(values_in, _differing_lines(old, new))
    return Values(set(before - after), set(after - before))


def expects_the_same(old: str, new: str, changed_checks: str) -> bool:
    """Whether the changed checks keep every value, and compare no more loosely than they did."""
    old, new = _differing_lines(old, new)
    if max(len(old), len(new)) > _MOST_COMPARED:
        return False
    if not changed_values(old, new).lost.isdisjoint(values_in(changed_checks)):
        return False
    exact, loose, negated = (
        len(re.findall(mark, new)) - len(re.findall(mark, old)) for mark in (_EXACT, _LOOSE, _NEGATION)
    )
    return not negated and loose <= 0 and (exact >= 0 or loose < 0)


def _differing_lines(old: str, new: str) -> tuple[str, str]:
    before, after = (Counter(map(str.strip, side.split("\n"))) for side in (old, new))
    return "\n".join((before - after).elements()), "\n".join((after - before).elements())
