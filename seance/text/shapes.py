"""The credentials that their own shape gives away: tokens with a vendor's prefix, and private keys."""

import re
import string
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from seance.text.randomness import looks_random


class Credential(NamedTuple):
    kind: str
    start: int
    end: int


# (kind, a literal that opens the match, the rest). The literal lets the search skip ahead at C speed.
_TOKEN_SHAPES = (
    ("an AWS access key", "A", r"(?:KIA|SIA)[A-Z0-9]{16}(?![A-Z0-9])"),
    ("a Google API key", "AIza", r"[\w-]{30,}"),
    ("a Google OAuth secret", "GOCSPX-", r"[\w-]{20,}"),
    ("a Google access token", "ya29.", r"[\w-]{30,}"),
    ("a GitHub token", "gh", r"[pousr]_[A-Za-z0-9]{30,}"),
    ("a GitHub token", "github_pat_", r"\w{30,}"),
    ("a GitLab token", "glpat-", r"[\w-]{20,}"),
    ("an npm token", "npm_", r"[A-Za-z0-9]{30,}"),
    ("a PyPI token", "pypi-", r"[\w-]{50,}"),
    ("a Hugging Face token", "hf_", r"[A-Za-z0-9]{30,}"),
    ("a Slack token", "xox", r"[abeoprs]-[\w-]{16,}"),
    ("a Slack webhook", "hooks.slack.com/services/", r"[\w/]{30,}"),
    ("a Discord webhook", "discord.com/api/webhooks/", r"\d{6,30}/[\w-]{30,}"),
    ("a Telegram bot token", "bot", r"\d{6,12}:[\w-]{30,}"),
    # Many words end in "sk", so this prefix may follow a letter only if that letter ends an escape such as `\n`.
    ("an API key", "sk-", r"(?:(?<![a-z]...)|(?<=\\....)|(?<=%.....))[\w-]{20,}"),
    ("an API key", "gsk_", r"[A-Za-z0-9]{30,}"),
    ("a Stripe key", "sk_", r"(?:live|test)_[A-Za-z0-9]{16,}"),
    ("a Stripe key", "rk_live_", r"[A-Za-z0-9]{16,}"),
    ("a webhook secret", "whsec_", r"[A-Za-z0-9+/]{24,}"),
    ("a SendGrid key", "SG.", r"[\w-]{16,40}\.[\w-]{16,}"),
    ("a DigitalOcean token", "dop_v1_", r"[a-f0-9]{64}"),
    ("a Shopify token", "shpat_", r"[a-fA-F0-9]{32}"),
    ("an age key", "AGE-SECRET-KEY-1", r"[A-Z0-9]{58}"),
    ("a signed token", "eyJ", r"[\w-]{8,400}+\.[\w-]{10,4000}+\.[\w-]{16,}"),
)
_KEY_BODY = r"PRIVATE KEY(?: BLOCK)?-----((?:[\w+/=\s\\\"',:#.]|-(?!-)){16,16000})"
_LONG_WORD = b"w" * 16
# Most long words are paths and names: short runs of one case or of digits between separators, or capitalised words.
_MADE_OF_WORDS = re.compile(r"(?>(?:[a-z]{1,13}+\d?|[A-Z]{2,9}+|\d{1,8}+|)(?>[A-Z][a-z]{3,13}+)*+(?:[\W_]|\Z))++")
_WORD_BYTES, _TOKEN_BYTES = (
    bytes(ord("w" if chr(code) in string.ascii_letters + string.digits + extra else " ") for code in range(256))
    for extra in ("_-+/!@#$%^&*", "_-+/!@#$%^&*.:?")
)


@cache
def _tokens() -> re.Pattern[str]:
    return re.compile("|".join(f"{re.escape(head)}({rest})" for _, head, rest in _TOKEN_SHAPES), re.ASCII)


def long_words(text: str) -> Iterator[tuple[int, int]]:
    """The spans in which a token could be. Most text has few."""
    encoded = text.encode("ascii", "replace")
    words = encoded.translate(_WORD_BYTES)
    start = words.find(_LONG_WORD)
    spans = encoded.translate(_TOKEN_BYTES) + b" " if start >= 0 else b""
    while start >= 0:
        end = spans.find(b" ", start)
        start = spans.rfind(b" ", 0, start) + 1
        start += text[start - 1 : start + 1] in ("\\n", "\\t")
        if not _MADE_OF_WORDS.fullmatch(text, start, end):
            yield start, end
        start = words.find(_LONG_WORD, end)


def tokens_in(text: str, start: int, end: int) -> Iterator[Credential]:
    for match in _tokens().finditer(text, start, end):
        # The prefix is most of the evidence, so the rest need only be unlike words. No word is shaped like an AWS key.
        if match.lastindex == 1 or looks_random(match[match.lastindex or 0], 0.2):
            yield Credential(_TOKEN_SHAPES[(match.lastindex or 1) - 1][0], *match.span())


def private_keys(text: str) -> Iterator[Credential]:
    for match in re.finditer(_KEY_BODY, text):
        if "BEGIN" in text[max(0, match.start() - 24) : match.start()] and re.search(r"[A-Za-z0-9+/]{24}", match[1]):
            yield Credential("a private key", *match.span(1))
