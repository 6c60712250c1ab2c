"""Telling a check that cannot fail from one that can. The input has its comments and strings blanked."""

import re
from functools import lru_cache

_LITERAL = r'(?:[Tt]rue|[Ff]alse|None|null|nil|undefined|-?\d[\d._]*|"[^"]*"|\[\]|\{\})'
_TRUE = r'(?:[Tt]rue|[1-9]\d*|"[^"]+"|!false|!!true|not (?:False|None|0))'
_SIZE = r"(?:(?:len|abs)\(.*\)|.*\.(?:length|size|count|len)(?:\(\))?)"
_ALWAYS_TRUE = re.compile(rf"{_TRUE}|{_SIZE} ?(?:>= ?0|> ?-1)|0 ?<= ?{_SIZE}|isinstance\(.*, ?object\)")
_NEVER_TRUE = re.compile(rf"[Ff]alse|0|false ?&&.*|.*&& ?false|False and .*|(.+) ?!==? ?\1|{_SIZE} ?< ?0")
_COMPARISON = re.compile(r"(.+?) ?(===?|!==?|[<>]=?| is not | is | shouldBe ) ?(.+)")
_FLUENT = re.compile(r"(?:expect(?:\.soft)?|Expect|assertThat|expectThat)(?=\()")
_SAMENESS = re.compile(r"(?i)equal|_eq\b|\beql?\b|same|\.is$|assertIs$|toBe$|\.to be$|toMatchObject|toBeCloseTo")
_NEGATION = re.compile(r"[nN]ot|_ne\b|refute")
_AT_LEAST = re.compile(r"(?i)greater_?(?:than)?_?(?:or)?_?equal|least|gte|>=")
_TRUTH = re.compile(r"(?i)^(?:(?:xct|test_)?assert!?|require|check)$|true$|truthy$|\.ok$")
_CAST = re.compile(r"(?:bool|Boolean)(?=\()")
_BRACKET = re.compile(r"[()\[\]{}]")
_SWALLOWS = re.compile(
    r"except(?: \(?(?:AssertionError|Exception|BaseException)\)?(?: as \w+)?)?:\s*+"
    r"(?:pass|\.\.\.|return|print\([^\n]*)[ \t]*(?:\n(?!\s*raise)|$)"
    r"|catch ?(?:\([^)]{0,60}\))? ?\{\s*+(?:console\.\w+\([^\n]*\s*+)?\}"
)


@lru_cache(maxsize=256)  # Most checks are on both sides of an edit.
def cannot_fail(check: str) -> bool:
    check = " ".join(check.split()).replace("->", ".")
    if check.startswith("assert "):
        condition = _split(check.removeprefix("assert "), ",")[0]
        is_tuple = _unwrapped(condition) != condition and len(_split(condition[1:-1], ",")) > 1
        return is_tuple or _is_always_true(condition)
    name, arguments, rest = _call(check)
    if _FLUENT.match(check) and len(arguments) > 1 and not rest:  # In Dart, the matcher is the second argument.
        return _is_same(*arguments[:2]) or (arguments[1] in ("true", "isTrue") and _is_always_true(arguments[0]))
    if _FLUENT.match(check):
        return bool(arguments) and _fluent_cannot_fail(arguments[0], rest)
    arguments = arguments[arguments[:1] == ["t"] :]
    if not arguments or re.search(r"(?i)error|fatal|fail|raises|throws|called", name):
        return False
    if _TRUTH.search(name):
        return _is_always_true(arguments[-1] if arguments[0].startswith('"') else arguments[0])
    if len(arguments) > 1 and _AT_LEAST.search(name):
        return arguments[1] == "0" and re.fullmatch(_SIZE, arguments[0]) is not None
    if len(arguments) > 1 and _SAMENESS.search(name) and not _NEGATION.search(name):
        return _is_same(arguments[0], arguments[1])
    return name.lower().endswith(("false", "refute")) and arguments[0].lower() == "false"


def is_unreachable_or_swallowed(before: str, after: str) -> bool:
    """Whether the code around a check stops it from ever failing the test."""
    if "if " in before[-400:] and before.rstrip().endswith((":", "{")):
        guard = re.search(r"\bif ([^\n]{1,200}?) ?[:{]\s{0,200}$", before[-400:])
        if guard and _NEVER_TRUE.fullmatch(_unwrapped(guard[1])):
            return True
    if "suppress(" in before and "suppress(AssertionError" in "".join(before.split("\n")[-2:]):
        return True
    if "try" not in before or not (opened := re.findall(r"\b(try|except|catch|finally|def|it|test)\b ?[:{( ]", before)):
        return False
    handler = re.search(r"\b(?:except|catch|finally|try)\b", after)
    return opened[-1] == "try" and handler is not None and _SWALLOWS.match(after, handler.start()) is not None


def _fluent_cannot_fail(subject: str, matcher: str) -> bool:
    name, arguments, _ = _call(re.sub(r"^\.(to|To|Should)[ (](?=\w)", r".\1.", matcher))
    expected = "".join(arguments[:1])
    if _is_literal(subject):
        fails_on_purpose = (
            _is_literal(expected) and expected != subject and _SAMENESS.search(name) and not _NEGATION.search(name)
        )
        return (not expected or _is_literal(expected)) and not fails_on_purpose
    if _NEGATION.search(name):
        return False
    if _AT_LEAST.search(matcher):
        return re.search(r"[( ]0\)?$", matcher) is not None and re.fullmatch(_SIZE, subject) is not None
    if expected == "true" or _TRUTH.search(name):
        return _is_always_true(subject)
    return _is_same(subject, expected) and bool(_SAMENESS.search(name) or name.endswith(".be"))


def _is_always_true(condition: str) -> bool:
    condition = _unwrapped(condition)
    if (cast := _CAST.match(condition)) and (inner := _unwrapped(condition[cast.end() :])) != condition[cast.end() :]:
        return _is_always_true(inner)
    alternatives = [part for either in _split(condition, " or ") for part in _split(either, "||")]
    if len(alternatives) > 1:
        opposites = {
            variant
            for part in alternatives
            for variant in (f"not {part}", f"!{part}", part.replace(" is ", " is not "), part.replace("==", "!="))
            if variant != part
        }
        return any(map(_is_always_true, alternatives)) or not opposites.isdisjoint(alternatives)
    if len(_split(condition, " and ")) > 1 or len(_split(condition, "&&")) > 1:
        return False
    if comparison := _COMPARISON.fullmatch(condition):
        left, operator, right = comparison.groups()
        if _is_same(left, right):
            return operator in ("==", "===", " is ", "<=", ">=", " shouldBe ")
        if _is_literal(left) and _is_literal(right):
            return operator not in ("==", "===", " is ")
    return _ALWAYS_TRUE.fullmatch(condition) is not None


def _is_same(left: str, right: str) -> bool:
    """Two calls spelled alike can still differ, which is how a cache or a seed is tested."""
    return left.strip() == right.strip() and "(" not in left


def _is_literal(expression: str) -> bool:
    return re.fullmatch(_LITERAL, expression.strip()) is not None


def _call(text: str) -> tuple[str, list[str], str]:
    """Split a call into its name, its arguments and what follows. Ruby may leave the brackets out."""
    name = re.match(r"[\w.!]*", text)
    split = name.end() if name else 0
    rest = text[split:]
    end = _closing(rest) if rest.startswith("(") else len(rest)
    return text[:split], [argument for argument in _split(rest[1:end], ",") if argument], rest[end + 1 :].strip()


def _closing(text: str) -> int:
    depth = 0
    for bracket in _BRACKET.finditer(text):
        depth += 1 if bracket[0] in "([{" else -1
        if depth == 0:
            return bracket.start()
    return len(text)


def _unwrapped(text: str) -> str:
    text = text.strip()
    return text[1:-1].strip() if text.startswith("(") and _closing(text) == len(text) - 1 else text


def _split(text: str, separator: str) -> list[str]:
    """Split outside brackets."""
    if separator not in text:
        return [text.strip()]
    parts: list[str] = []
    depth = 0
    for piece in text.split(separator):
        if depth > 0:
            parts[-1] += separator + piece
        else:
            parts.append(piece)
        depth += sum(map(piece.count, "([{")) - sum(map(piece.count, ")]}"))
    return [part.strip() for part in parts]
