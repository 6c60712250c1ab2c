"""Edits to JSON that may hold comments. Each is a splice at offsets that the standard decoder finds."""

import json
import re
from typing import NamedTuple, NoReturn

from seance.agents.fields import Record
from seance.editing.syntax import Keys, line_ending, nested
from seance.text.json_comments import STRING_OR_COMMENT, without_comments

_NEXT_TOKEN = re.compile(r"[^\s,:]")
_INDENT = re.compile(r"[ \t]*")
_FIRST_INDENT = re.compile(r"\n([ \t]+)\S")


class _Member(NamedTuple):
    """An object's key with its value, or an item of a list."""

    key: str | int
    start: int
    value_start: int
    end: int


class JsonSyntax:
    empty = "{}\n"

    def parse(self, text: str) -> object:
        return json.loads(without_comments(text), parse_constant=_refuse)

    def append(self, text: str, keys: tuple[str, ...], item: Record) -> str:
        bare = without_comments(text)
        container = _find(bare, ())
        for depth, key in enumerate(keys):
            if not (member := _member_of(bare, container, key)):
                return _insert(text, container, f"{json.dumps(key)}: ", nested(keys[depth + 1 :], [item]))
            container = member
        return _insert(text, container, "", item)

    def replace(self, text: str, keys: Keys, value: str | int) -> str:
        member = _find(without_comments(text), keys)
        return text[: member.value_start] + json.dumps(value, ensure_ascii=False) + text[member.end :]

    def delete(self, text: str, keys: Keys) -> str:
        bare = without_comments(text)
        container, member = _find(bare, keys[:-1]), _find(bare, keys)
        siblings = _members(bare, container)
        if len(siblings) == 1:
            closing_line = line_ending(text) + _indent_at(text, container.start)
            return _cut(text, member, text[member.end :].removeprefix(closing_line))
        if member == siblings[-1]:
            comma, text = bare.index(",", siblings[-2].end), _cut(text, member, text[member.end :])
            return text[:comma] + text[comma + 1 :]
        comma = bare.index(",", member.end)
        return _cut(text, member, text[member.end : comma] + text[comma + 1 :])


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


def _next_token(bare: str, offset: int) -> int:
    return next(_NEXT_TOKEN.finditer(bare, offset)).start()


def _members(bare: str, container: _Member) -> list[_Member]:
    decode = json.JSONDecoder().raw_decode
    members: list[_Member] = []
    end = container.value_start + 1
    while (start := _next_token(bare, end)) < container.end - 1:
        key, key_end = decode(bare, start) if bare[container.value_start] == "{" else (len(members), start)
        value_start = _next_token(bare, key_end)
        end = decode(bare, value_start)[1]
        members.append(_Member(key, start, value_start, end))
    return members


def _member_of(bare: str, container: _Member, key: str | int) -> _Member | None:
    """Of two with one key, the clients read the later."""
    return {member.key: member for member in _members(bare, container)}.get(key)


def _find(bare: str, keys: Keys) -> _Member:
    if not keys:
        return _Member("", start := _next_token(bare, 0), start, len(bare.rstrip()))
    if member := _member_of(bare, _find(bare, keys[:-1]), keys[-1]):
        return member
    raise KeyError(keys)


def _indent_at(text: str, offset: int) -> str:
    return next(_INDENT.finditer(text, text.rfind("\n", 0, offset) + 1))[0]


def _insert(text: str, container: _Member, label: str, value: object) -> str:
    """Add a last member, laid out as the others are."""
    bare, newline = without_comments(text), line_ending(text)
    step = found[1] if (found := _FIRST_INDENT.search(bare)) else "  "
    lines = (label + json.dumps(value, indent=step, ensure_ascii=False)).split("\n")
    if not (members := _members(bare, container)):
        margin, inside = newline + _indent_at(text, container.start), container.value_start + 1
        return text[:inside] + "".join(margin + step + line for line in lines) + margin + text[inside:]
    last = members[-1]
    after_comments = len(text[: container.end - 1].rstrip())
    if "\n" in text[container.value_start : members[0].start] + text[last.end : container.end]:
        added = "".join(newline + _indent_at(text, last.start) + line for line in lines)
    else:
        added = f" {label}{json.dumps(value, ensure_ascii=False)}"
    return f"{text[: last.end]},{text[last.end : after_comments]}{added}{text[after_comments:]}"


def _cut(text: str, member: _Member, rest: str) -> str:
    """Join what precedes a member to `rest`. Comments that the user wrote inside the member stay."""
    margin = line_ending(text) + _indent_at(text, member.start)
    comments = filter(None, STRING_OR_COMMENT.findall(text, member.start, member.end))
    before = text[: member.start].rstrip() + "".join(margin + comment for comment in comments)
    ends_in_line_comment = without_comments(before + "x")[-1] != "x"
    return before + (margin if ends_in_line_comment and not rest.startswith(("\r", "\n")) else "") + rest
