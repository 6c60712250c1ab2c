"""Hiding whatever may be a secret. Hiding too much costs little, so this errs that way, unlike `credentials`."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from seance.text import places
from seance.text.places import MASK, compiled
from seance.text.randomness import looks_random
from seance.text.secret_files import lines_written
from seance.text.shapes import Credential, long_words, private_keys, tokens_in

_Span = tuple[int, int]

_SHORTEST, _LONGEST_REMEMBERED, _LONGEST_WHOLE = 16, 300, 50_000
_WORD = r"[A-Za-z0-9_+/.-]{16,}"
_PIECE, _URL_PIECE = r"[^.]{16,}", r"[^./]{16,}"
_PASSWORD = r"(?=.*[a-z])(?=.*[A-Z])(?=.*\w[!@#$%^&*?]+\w)[\w!@#$%^&*?+-]+"
# A UUID, or its start where a cut falls, a timestamp and a short hash say nothing about the word that they are in.
_PLAIN_PART = (
    r"(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){1,3}-[0-9a-f]{0,12})|\d{2,8}T\d{2,6}(?:-\d{2,3}){0,3}Z?"
    r"|(?<![^_/-])[0-9a-f]{7,19}(?![^_/-])"
)
_HEX = r"(?<![^_/+-])(?:0x)?(?:[0-9a-f]{20,}|[0-9A-F]{20,})(?![^_/+-])"
_ID = r"(?:(?:[a-z]+_)?call|(?:srv)?toolu|tooluse|ses|msg|prt|req|resp|chatcmpl|sha\d+)[_-]"
_IN_URL = r"(?://|\d+/|(?:[\w-]+\.)+[a-z]{2,6}/)"
_PATH = r"(?:^|/)(?:[a-z][a-z_.-]{2,20}|[A-Z][a-z]{3,20}|\.[\w.-]{0,20})/|/[a-z_-]{3,20}$|\.[a-z]{1,5}\d?\.?$"
# What stands right before a name or a checksum, or inside a Windows path.
_LABEL = (
    r"(?i)(?:(?:\b|_)(?:id|oid|sha\d*|md5|hash|digest|checksum|integrity|commit|branch|revision|resume"
    r"|session(?!=)|etag|fingerprint)|--session"
    r"|\b(?:checkout|switch|origin|cd|mkdir|ls|rm|cat)(?: -\w+)?(?= ))[ :=\"'`]{1,5}$|[a-z]\\$"
)
# What stands before a hash, somewhere in the same command or line. One that is assigned is more likely a secret.
_OF_HASHES = (
    r"(?i)(?:(?<![\w.-])(?:git|gist|gh|jj|(?:docker|podman) (?!run|login)\w+"
    r"|commit\w*|compare|blob|tree|merge[ds]?|pushed|revert\w*|-*re[vf]"
    r"|(?-i:HEAD)|sha\d*(?:sum)?|hash\w*|digest|checksum)\b[^\n;&|]*(?<![A-Z]=)|\w@|\.\.|oid\W+)\Z"
)


def mask(text: str) -> str:
    """The text without its secrets: those in their places, those of a known shape, and any other long random word."""
    return _without(text, spans) if (spans := _secret_spans(text)) else text


def mask_part(part: str, whole: str) -> str:
    """A part of a command, less what only the rest shows to be secret, as `> .env` does of an `echo`."""
    whole = whole[:_LONGEST_WHOLE]
    start = whole.find(part)
    if not part or part == whole or (start >= 0 and ">" not in whole and "|" not in whole):
        return part
    if start >= 0:
        spans = [(begin - start, end - start) for begin, end in _secret_spans(whole)]
    else:  # The part was put together from its words, so each secret is looked for in it.
        secrets = {whole[begin:end] for begin, end in _secret_spans(whole) if end - begin > 3}
        spans = [(at, at + len(one)) for one in secrets for at in places.occurrences(part[:_LONGEST_WHOLE], (one,))]
    # A mask that covers the part's start would hide what ran, as in a heredoc's `$(…)`.
    masked = _without(part, [(begin, end) for begin, end in spans if 0 < begin < len(part)])
    return part if masked == mask(part) else masked  # A user's own pattern may name what masking would hide.


def _secret_spans(text: str) -> list[_Span]:
    lowered = places.lower(text)
    found: list[places.Value | Credential] = [*places.after_names(text, lowered), *places.in_options(text, lowered)]
    # Most text is short and holds nothing, so a call that is saved counts.
    if "@" in text:
        found += places.in_urls(text)
    if "bearer " in lowered or "basic " in lowered:
        found += places.after_schemes(text, lowered)
    if "PRIVATE KEY" in text:
        found += private_keys(text)
    spans = [(one.start, one.end) for one in found] if found else []
    spans += lines_written(text)
    for start, end in long_words(text):
        if end - start > _LONGEST_REMEMBERED or not _is_plain(text[start:end]):
            spans += [(token.start, token.end) for token in tokens_in(text, start, end)]
            spans += _random_words(text, start, end)
    return spans


def mask_name(name: str) -> str:
    """An id or a path is often random, and is of no use unless it is whole. It loses only what is surely a secret."""
    tokens = [(token.start, token.end) for span in long_words(name) for token in tokens_in(name, *span)]
    return _without(name, tokens + [(value.start, value.end) for value in places.in_urls(name)])


def _without(text: str, spans: Iterable[_Span]) -> str:
    parts: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start > position or not parts:
            parts += [text[position:start], MASK]
        position = max(position, end)
    return "".join(parts) + text[position:] if parts else text


@lru_cache(maxsize=4096)  # A session names the same paths again and again.
def _is_plain(word: str) -> bool:
    """Whether a long word is harmless wherever it stands."""
    return not (
        any(tokens_in(word, 0, len(word))) or _is_password(word) or any(map(_pieces, compiled(_WORD).findall(word)))
    )


def _is_password(word: str) -> bool:
    """Whether it is random letters and punctuation, as a password manager makes them."""
    word = word[:100].rstrip(".")
    return bool(compiled(_PASSWORD).fullmatch(word)) and looks_random(word, 0.55)


def _random_words(text: str, start: int, end: int) -> Iterator[_Span]:
    if _is_password(text[start:end]):
        yield start, end
        return
    for word in compiled(_WORD).finditer(text, start, end):
        for begin, stop, is_hex in _pieces(word[0]):
            begin, stop = word.start() + begin, word.start() + stop
            before = text[max(0, begin - 200) : begin]
            is_named = compiled(_LABEL).search(before[-24:])
            if not (is_named or (is_hex and _is_hash(before, text[begin:stop]))):
                padding = 2 if text.startswith("==", stop) else text.startswith("=", stop)
                yield begin, stop + padding


def _is_hash(before: str, word: str) -> bool:
    digits = max(map(len, re.findall("[0-9a-f]+", word)), default=0)
    return digits in (40, 64) and bool(compiled(_OF_HASHES).search(before))


def _pieces(word: str) -> tuple[tuple[int, int, bool], ...]:
    """The random pieces of a word, and whether each could be a hash. A path has none, but a URL's path may."""
    is_url = compiled(_IN_URL).match(word[:300])
    if not is_url and (compiled(_PATH).search(word[:100] + word[100:][-30:]) and not _is_base64(word)):
        return ()
    found = []
    for piece in compiled(_URL_PIECE if is_url else _PIECE).finditer(word):
        telling = compiled(_PLAIN_PART).sub("", piece[0])
        if compiled(_ID).match(piece[0]):
            continue
        if (digits := compiled(_HEX).search(telling)) and len(set(digits[0])) > 6 and not digits[0].isdigit():
            found.append((*piece.span(), True))
        elif _is_random(telling) or any(map(_is_random, re.findall(r"[A-Za-z0-9]{16,}", telling))):
            found.append((*piece.span(), False))
    return tuple(found)


def _is_random(word: str) -> bool:
    """The shorter a word is, the more easily an abbreviation or a version makes it look random."""
    is_phrase = (word.count("_") + word.count("-")) * 8 > len(word)
    share = 0.6 if is_phrase else 0.45 if len(word) < 20 else 0.3 if word.isalpha() and word.islower() else 0.36
    return len(word) >= _SHORTEST and looks_random(word, share)


def _is_base64(word: str) -> bool:
    """Now and then a few random letters between two slashes pass for a folder."""
    return not re.search(r"[._-]|[a-z]{3}/[a-z]{3,}/|^/[a-z]{3,}/", word) and looks_random(word, 0.5)
