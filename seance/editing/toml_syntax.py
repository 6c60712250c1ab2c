"""Edits to TOML, one statement at a time.

Given a whole file, tomlkit regroups tables that are out of order, and deletes with a table the comment that heads
the next one. So tables are added and dropped as lines, and tomlkit is given only a statement with an inline value.
"""

import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import tomlkit

from seance.agents.fields import Record
from seance.editing.syntax import Keys, line_ending, nested

_LINE = re.compile(r".*\n|.+")
_STRING = r""""(?:\\.|[^"\\])*"|'[^']*'"""
_KEY = re.compile(rf"""(?:{_STRING}|[^="'])*""")


class _Statement(NamedTuple):
    """A table's header, or a key with its whole value. A comment or a blank line has no keys."""

    text: str
    table: Keys = ()
    name: tuple[str, ...] = ()  # the parts of a value's dotted key

    @property
    def keys(self) -> Keys:
        return self.table + self.name

    def holds(self, keys: Keys) -> bool:
        return bool(self.name) and keys[: len(self.keys)] == self.keys


class TomlSyntax:
    empty = ""

    def parse(self, text: str) -> object:
        return tomllib.loads(text, parse_float=str)  # As floats, two readings of `nan` would differ.

    def append(self, text: str, keys: tuple[str, ...], item: Record) -> str:
        if edited := _edit_inline(text, keys, lambda document, way: _add_inline(document, way, [item])):
            return edited
        return _with_tables_at_the_end(text, _table_lines(keys, item))

    def add(self, text: str, keys: tuple[str, ...], value: list[str] | bool) -> str:
        """Extend a list, or set a switch. A new key stands with the others of its table, or in a new one at the end."""
        if edited := _edit_inline(text, keys, lambda document, way: _add_inline(document, way, value)):
            return edited
        statements = list(_statements(text))
        # A table that a header or a dotted key has opened must not be opened again.
        of_table = [s for s in statements if s.keys[: len(keys) - 1] == keys[:-1] and len(s.table) < len(keys)]
        if not of_table:
            return _with_tables_at_the_end(text, [_header(keys[:-1]), _assignment(keys[-1:], value)])
        last, newline = of_table[-1], line_ending(text)
        line = _assignment(keys[len(last.table) :], value)
        addition = line + newline if last.text.endswith("\n") else newline + line
        return "".join(statement.text + (addition if statement is last else "") for statement in statements)

    def has_comment(self, text: str, keys: Keys) -> bool:
        """Whether a comment stands in the statements of an empty list or table."""
        own = (statement for statement in _statements(text) if statement.keys == keys)
        return any("#" in re.sub(_STRING, "", statement.text) for statement in own)

    def replace(self, text: str, keys: Keys, value: str | int) -> str:
        return _edit_inline(text, keys, lambda document, way: _at(document, way[:-1]).__setitem__(way[-1], value))

    def delete(self, text: str, keys: Keys) -> str:
        kept: list[str] = []
        for above, statement in pairwise([_Statement(""), *_statements(text)]):
            if statement.keys[: len(keys)] != keys:
                kept.append(statement.text)
            elif not statement.name and above.text.isspace():
                kept.pop()  # The blank line above a header goes with it.
        if (rest := "".join(kept)) != text:
            return rest if text.endswith("\n") else rest.removesuffix(line_ending(text))
        return _edit_inline(text, keys, lambda document, way: _at(document, way[:-1]).__delitem__(way[-1]))


def _statements(text: str) -> Iterator[_Statement]:
    table: Keys = ()
    lengths: dict[Keys, int] = {}  # of each array of tables so far
    for source in _split(text):
        if source.lstrip().startswith("["):
            *parents, last = _dotted(source)
            table = ()
            for key in parents:
                table = (*table, key)
                table += (lengths[table] - 1,) if table in lengths else ()
            table = (*table, last)
            if source.lstrip().startswith("[["):
                lengths[table] = lengths.get(table, 0) + 1
                table = (*table, lengths[table] - 1)
            yield _Statement(source, table)
        elif source.isspace() or source.lstrip().startswith("#"):
            yield _Statement(source)
        else:
            yield _Statement(source, table, _dotted(f"{next(_KEY.finditer(source))[0]}= 0"))


def _split(text: str) -> Iterator[str]:
    """A statement ends with the first line at which it parses."""
    source = ""
    for line in _LINE.findall(text):
        source += line
        try:
            tomllib.loads(source)
        except tomllib.TOMLDecodeError:
            continue
        yield source
        source = ""


def _dotted(source: str) -> tuple[str, ...]:
    """The parts of the one key in a statement."""
    parts, value = [], tomllib.loads(source)
    while isinstance(value, dict) and value:
        ((key, value),) = value.items()
        parts.append(key)
    return tuple(parts)


def _with_tables_at_the_end(text: str, lines: Iterable[str]) -> str:
    newline = line_ending(text)
    tables = newline.join(lines)
    if not text:
        return tables + newline
    return text + newline + tables + newline if text.endswith("\n") else text + newline * 2 + tables


def _header(keys: tuple[str, ...]) -> str:
    return f"[{tomlkit.key(keys).as_string()}]"


def _assignment(keys: tuple[str, ...], value: list[str] | bool) -> str:
    return f"{tomlkit.key(keys).as_string()} = {tomlkit.item(value).as_string()}"


def _table_lines(keys: tuple[str, ...], item: Record) -> Iterator[str]:
    yield f"[{_header(keys)}]"
    yield from tomlkit.dumps({key: value for key, value in item.items() if not isinstance(value, list)}).splitlines()
    for key, value in item.items():
        for table in value if isinstance(value, list) else ():
            yield from _table_lines((*keys, key), table)


def _edit_inline(text: str, keys: Keys, edit: Callable[[Any, Keys], object]) -> str:
    """Edit the statement whose value holds `keys`. The result is empty if there is none."""
    before = ""
    for statement in _statements(text):
        if statement.holds(keys):
            document = tomlkit.parse(statement.text)
            edit(document, keys[len(statement.table) :])
            edited = re.sub(r"\r?\n", line_ending(statement.text), tomlkit.dumps(document))
            return before + edited + text[len(before) + len(statement.text) :]
        before += statement.text
    return ""


def _at(value: Any, keys: Keys) -> Any:
    return _at(value[keys[0]], keys[1:]) if keys else value


def _add_inline(holder: Any, keys: Keys, value: list[Any] | bool) -> None:
    if not keys and isinstance(value, list):
        holder.extend(map(_inline, value))
    elif keys[0] in holder and (keys[1:] or isinstance(value, list)):
        _add_inline(holder[keys[0]], keys[1:], value)
    else:
        holder[keys[0]] = _inline(nested(tuple(map(str, keys[1:])), value))


def _inline(value: object) -> object:
    """Left to itself, tomlkit would write a list of tables under headers."""
    holder = tomlkit.array()
    holder.append(value)
    return tomlkit.value(holder.as_string()[1:-1])
