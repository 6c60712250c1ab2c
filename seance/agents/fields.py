"""Reading fields that may hold anything at all."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import msgspec

from seance.events import STR_REPLACE, Ask, Option, Step, Unread, Usage

UUID_PATTERN = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"

Record = dict[str, Any]
_decode_strictly = msgspec.json.Decoder().decode


def text(value: object) -> str:
    return value if isinstance(value, str) else ""


def amount(value: object) -> int:
    return value if type(value) is int and 0 <= value < 2**53 else 0


def exit_code(value: object) -> int | None:
    """From a number, or from the digits that a pattern has found."""
    if isinstance(value, re.Match):
        return int(value[1])
    return value if type(value) is int else None


def mapping(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def mappings(value: object) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def first_text(record: Record, *keys: str) -> str:
    for key in keys:
        if (value := record.get(key)) and isinstance(value, str):
            return value
    return ""


def parse_json(source: str | bytes) -> object:
    """None for anything that is not JSON."""
    try:
        return _decode_strictly(source)
    except (msgspec.MsgspecError, ValueError, RecursionError):
        with suppress(ValueError, RecursionError):
            return json.loads(source)  # This is slower, but takes the lone surrogates that real logs hold.
    return None


def decode_record(line: bytes) -> object:
    """None for what is not JSON at all. msgspec is quick, but refuses the bad UTF-8 and surrogates in real logs."""
    try:
        return _decode_strictly(line)
    except (msgspec.MsgspecError, ValueError, RecursionError):
        with suppress(ValueError, RecursionError):
            return json.loads(line.decode(errors="replace").lstrip("\0\ufeff"), strict=False)
    return None


def embedded(value: object) -> Record:
    """An object, whether given as one or as JSON in a string."""
    return mapping(parse_json(value) if isinstance(value, str) else value)


def flatten(content: object) -> str:
    """The text of a string, or of a list of text blocks."""
    if isinstance(content, str):
        return content
    return "\n".join(filter(None, (text(block.get("text")) for block in mappings(content))))


def between(source: str, tag: str) -> str | None:
    """What an XML-like element holds, or None if it is not there."""
    _, opened, rest = source.partition(f"<{tag}>")
    return (rest.rpartition(f"</{tag}>")[0] or rest).strip() if opened else None


def slug(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", path)


def unknown_record(kind: object) -> list[Unread]:
    return [Unread(f"a record of type {kind[:40]}" if kind and isinstance(kind, str) else "a record of no known shape")]


def checked(step: Step) -> Step | Unread:
    """The step, or `Unread` if it names neither a command nor a file."""
    return step if step.command or step.path else Unread(f"a {step.name[:40]} call with no command or path")


def edit_step(call: Step, path: str, edits: Iterable[tuple[str, str]]) -> Step | Unread:
    """Several replacements in one file as one step, so that a line moved between them is not lost."""
    pairs = list(edits)
    old, new = "\n".join(old for old, _ in pairs), "\n".join(new for _, new in pairs)
    return checked(call._replace(tool=STR_REPLACE, path=path, old=old, new=new))


def usage_apart_from_cache(request: str, counts: Record, cache_writes: str) -> Usage | None:
    """For a client whose `input_tokens` leaves out what was read from the cache and written to it."""
    fresh = sum(amount(counts.get(key)) for key in ("input_tokens", cache_writes, "output_tokens"))
    return Usage(request, fresh, fresh + amount(counts.get("cache_read_input_tokens"))) if fresh else None


def read_asks(arguments: Record) -> tuple[Ask, ...]:
    """The questions in a call. Every client uses much the same shape."""
    return tuple(
        Ask(
            first_text(item, "question", "prompt", "title", "text"),
            text(item.get("header")),
            tuple(map(_option, listed(item.get("options")))),
        )
        for item in mappings(arguments.get("questions")) or [arguments]
    )


def _option(option: object) -> Option:
    return Option(text(option) or text(mapping(option).get("label")), text(mapping(option).get("description")))
