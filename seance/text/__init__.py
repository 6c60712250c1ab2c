"""The one way out for untrusted text. Each output then escapes it for its own medium."""

import string
from functools import lru_cache
from typing import Any

from seance.text.masking import mask, mask_name
from seance.text.places import MASK, Secrecy, compiled, is_looked_up, secrecy_of
from seance.text.randomness import looks_random
from seance.text.secret_files import hide_lines, names_secret_file

_TERMINAL_SEQUENCE = r"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\))"
# Controls, and the marks that hide or reorder what a reader sees.
_INVISIBLE = (
    "[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff\U000e0000-\U000e007f]"
)
_LINE_BREAK = "\r\n|[\r\x0b\x0c\u2028\u2029]"
_SURROGATE = "[\ud800-\udfff]"
_FILE_KEY = r"(?i)(?:path|file|filename|destination)$"
_ID_KEY = r"(?:^|_)(?:id|cwd|branch)$|[a-z]I[dD]$"
# Read this far past a cut, so that a secret which straddles it is still recognised.
_SECRET_REACH = 6000
_WORD_CHARACTERS = string.ascii_letters + string.digits + string.punctuation
_MOST_PASSES, _DEEPEST = 4, 30


def clean(text: str, limit: int | None = None, *, lines: bool = False) -> str:
    """Mask secrets, drop control characters and cut to `limit` UTF-8 bytes. One line, unless `lines`."""
    if limit is not None and len(text) > (reach := limit * 4 + _SECRET_REACH):
        # Masks and spaces can shrink the text so far that this cut shows, so it must leave no start of a word.
        text = text[: reach - 500] + text[reach - 500 : reach].rstrip(_WORD_CHARACTERS) + "…"
    text = _visible(text)
    # Masking, joining lines and cutting each change what stands beside a word, so the result is looked at again.
    for _ in range(_MOST_PASSES):
        before, text = text, mask(text)
        text = text if lines else " ".join(text.split())
        text = text if limit is None else _cut_between_masks(text, limit)
        if text == before:
            break
    return text


@lru_cache(maxsize=256)
def clean_name(name: str) -> str:
    """For a path, a branch or an id, which may be random and in which a run of spaces means something."""
    return cut(mask_name(_visible(name[: 2 * _SECRET_REACH])), 4096).replace("\n", " ").replace("\t", " ")


def clean_json(value: Any, key: str = "", depth: int = 0, is_secret_file: bool = False) -> Any:
    """A JSON value, such as a call's arguments, in which every string is clean. A key names the value under it."""
    if isinstance(value, dict | list) and depth > _DEEPEST:
        return None
    if isinstance(value, dict):
        paths = (
            item for name, item in value.items() if isinstance(item, str) and compiled(_FILE_KEY).search(name[-80:])
        )
        is_secret_file = is_secret_file or any(map(names_secret_file, paths))
        named = value.get("name") or value.get("key")  # as in {"name": "TOKEN", "value": …}
        keys = (named if name == "value" and isinstance(named, str) else name for name in value)
        items = zip(keys, value.items(), strict=True)
        return {clean(name): clean_json(item, key, depth + 1, is_secret_file) for key, (name, item) in items}
    if isinstance(value, list):  # In a list of arguments, a flag names the next one.
        flags = (item if isinstance(item, str) and item.startswith("--") else key for item in (key, *value))
        return [clean_json(item, flag, depth + 1, is_secret_file) for flag, item in zip(flags, value, strict=False)]
    return _clean_scalar(value, key[-80:], is_secret_file)


def _clean_scalar(value: Any, key: str, is_secret_file: bool) -> Any:
    secrecy = secrecy_of(key)[0]
    if secrecy is Secrecy.SURE and type(value) in (str, int) and not is_looked_up(str(value)):
        return MASK
    if not isinstance(value, str):
        return value
    if secrecy is Secrecy.MAYBE and " " not in value and looks_random(value, 0.4):
        return MASK
    if (compiled(_FILE_KEY).search(key) or compiled(_ID_KEY).search(key)) and "\n" not in value:
        return clean_name(value)
    return clean(hide_lines(value) if is_secret_file else value, lines=True)


def _visible(text: str) -> str:
    if text.replace("\n", "").replace("\t", "").isprintable():
        return text
    for pattern, stand_in in ((_TERMINAL_SEQUENCE, ""), (_INVISIBLE, ""), (_SURROGATE, "\ufffd"), (_LINE_BREAK, "\n")):
        text = compiled(pattern).sub(stand_in, text)
    return text


def _cut_between_masks(text: str, limit: int) -> str:
    """Half a mask would be taken for a value."""
    kept = cut(text, limit)
    start = text.rfind(MASK, 0, len(kept) + len(MASK) - 2)
    return f"{text[:start]}…" if kept != text and start > len(kept) - 1 - len(MASK) and start >= 0 and kept else kept


def cut(text: str, limit: int, mark: str = "…") -> str:
    """At most `limit` UTF-8 bytes, the mark included, ending on a character boundary."""
    encoded = text.encode()
    if len(encoded) <= limit:
        return text
    room = limit - len(mark.encode())
    return encoded[:room].decode(errors="ignore") + mark if room >= 0 else ""


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"
