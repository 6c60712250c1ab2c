"""The one way out for untrusted text. Each output then escapes it for its own medium."""

import re
from functools import lru_cache

from seance.text.credentials import mask_credentials

_TERMINAL_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\))")
# Controls, and the marks that hide or reorder what a reader sees.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff\U000e0000-\U000e007f]"
)
_LINE_BREAK = re.compile("\r\n|[\r\x0b\x0c\u2028\u2029]")
_SURROGATE = re.compile("[\ud800-\udfff]")
# Read this far past a cut, so that a credential which straddles it is still recognised.
_CREDENTIAL_REACH = 6000


def clean(text: str, limit: int | None = None, *, lines: bool = False) -> str:
    """Mask credentials, drop control characters and cut to `limit` UTF-8 bytes. One line, unless `lines`."""
    if limit is not None:
        text = text[: limit * 4 + _CREDENTIAL_REACH]
    if not (text.isascii() and text.isprintable()):
        text = _SURROGATE.sub("\ufffd", _INVISIBLE.sub("", _TERMINAL_SEQUENCE.sub("", text)))
        text = _LINE_BREAK.sub("\n", text)
    text = mask_credentials(text)
    if not lines:
        text = " ".join(text.split())
    return text if limit is None else cut(text, limit)


@lru_cache(maxsize=256)
def clean_name(name: str) -> str:
    """For a path or an id, in which a run of spaces means something."""
    return clean(name, 4096, lines=True).replace("\n", " ").replace("\t", " ")


def cut(text: str, limit: int, mark: str = "…") -> str:
    """At most `limit` UTF-8 bytes, the mark included, ending on a character boundary."""
    encoded = text.encode()
    if len(encoded) <= limit:
        return text
    room = limit - len(mark.encode())
    return encoded[:room].decode(errors="ignore") + mark if room >= 0 else ""


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"
