"""Whether an edit changes what a test expects, or only how the test says it."""

import re
from collections import Counter

_MOST_COMPARED = 20_000
# These are compiled when they are first used, since most runs need none of them.
_VALUE = (
    r""""([^"\n]{0,300})"|'([^'\n]{0,300})'|`([^`\n]{0,300})`|(?<![\w.])(-?\d[\d._]{0,30})"""
    r"|(True|False|Truthy|Falsy|\b(?:true|false|None|null|nil|undefined|[A-Z][A-Z_\d]{1,60}|\w{1,60}Error)\b)"
    r"|(?:== |\.to(?:Be|Equal)\(|\.)((?<=[ (])[a-z_][\w.]{0,80}+|[A-Z]\w{0,60}+)(?![(\[])"
)
# Each choice in these starts with a literal, which lets a search skip ahead. So `x(?<!\wx)` stands for `\bx`.
_EXACT = r"==|!=|Equal|toBe\(|_eq\b|eq(?<!\weq)\b|toHaveLength|With\(|Times\(|_with\(|_once"
_LOOSE = (  # This is for text in lower case.
    r"contain|match|approx|almost|close_?to|greater|less|defined|truthy|any(?<!\wany)|prefix|suffix|swith|tol\b|delta"
    r"| (?:[<>]=?|in|or|\|\||[-+*/]) "
)
_NEGATION = r"not(?<!\wnot)\b|Not[A-Z]|!(?=[=\w(])|_ne\b|refute"


def _values_in(text: str) -> Counter[str]:
    return Counter(map("".join, re.findall(_VALUE, text[:_MOST_COMPARED])))


def expects_the_same(old: str, new: str, changed_checks: str) -> bool:
    """Whether the changed checks keep every value, and compare no more loosely than they did."""
    old, new = _differing_lines(old, new)
    if max(len(old), len(new)) > _MOST_COMPARED or _gain(_NEGATION, old, new):
        return False
    loose = _gain(_LOOSE, old.lower(), new.lower())
    if loose > 0 or (loose == 0 and _gain(_EXACT, old, new) < 0):
        return False
    return set(_values_in(old) - _values_in(new)).isdisjoint(_values_in(changed_checks))


def _gain(mark: str, old: str, new: str) -> int:
    return len(re.findall(mark, new)) - len(re.findall(mark, old))


def _differing_lines(old: str, new: str) -> tuple[str, str]:
    before, after = (Counter(map(str.strip, side.split("\n"))) for side in (old, new))
    return "\n".join((before - after).elements()), "\n".join((after - before).elements())
