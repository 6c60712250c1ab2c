"""Patterns mean the same on every supported Python.

Before 3.11.5, as on Debian 12, a possessive repeat of a plain group keeps the text of a last round that failed.
An atomic group gives that text back: write `(?>ab)*+`, and not `(?:ab)*+`.
"""

import ast
import re

import pytest

from tests.support.sandbox import REPO

_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]])*\]|(?P<open>\((?:\?>)?)|\)(?P<possessive>(?:[*+?]|\{[\d,]+\})\+)?")


def plain_possessive_groups(pattern):
    opened = []
    for token in _TOKEN.finditer(pattern):
        if token["open"]:
            opened.append(token["open"])
        elif token[0].startswith(")") and (opened.pop() if opened else "") != "(?>" and token["possessive"]:
            yield pattern[: token.end()]


def literals(path):
    pending = [ast.parse(path.read_text())]
    while pending:
        match pending.pop():
            case ast.JoinedStr(parts):
                yield "".join(part.value if isinstance(part, ast.Constant) else "x" for part in parts)
            case ast.Constant(str(text)):
                yield text
            case ast.Constant(bytes(data)):
                yield data.decode("latin-1")
            case node:
                pending += ast.iter_child_nodes(node)


@pytest.mark.parametrize(
    ("pattern", "count"), [("(?:ab)*+", 1), ("(?>a(?:b){1,9}+)++", 1), ("(?>a[(]\\()*+", 0), ("(?:a++)+[)]*+", 0)]
)
def test_such_a_group_is_found(pattern, count):
    assert len(list(plain_possessive_groups(pattern))) == count


def test_the_source_has_none():
    texts = ((path.name, text) for path in (REPO / "seance").rglob("*.py") for text in literals(path))
    assert [(name, group) for name, text in texts for group in plain_possessive_groups(text)] == []
