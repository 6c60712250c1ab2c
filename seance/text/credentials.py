"""Finding credentials in text. Every quantifier is bounded, so the time is linear in the text."""

import re
import string
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple


class Credential(NamedTuple):
    kind: str
    start: int
    end: int
    convincing: bool  # worth an alert; the others are only worth masking


# (kind, a literal that opens the match, the rest). The literal lets the search skip ahead at C speed.
_TOKEN_SHAPES = (
    ("an AWS access key", "A", r"(?:KIA|SIA)[A-Z0-9]{16}\b"),
    ("a Google API key", "AIza", r"[\w-]{30,60}"),
    ("a Google OAuth secret", "GOCSPX-", r"[\w-]{20,60}"),
    ("a Google access token", "ya29.", r"[\w-]{30,2000}"),
    ("a GitHub token", "gh", r"[pousr]_[A-Za-z0-9]{30,255}"),
    ("a GitHub token", "github_pat_", r"\w{30,255}"),
    ("a GitLab token", "glpat-", r"[\w-]{20,80}"),
    ("an npm token", "npm_", r"[A-Za-z0-9]{30,60}"),
    ("a PyPI token", "pypi-", r"[\w-]{50,400}"),
    ("a Hugging Face token", "hf_", r"[A-Za-z0-9]{30,60}"),
    ("a Slack token", "xox", r"[abeoprs]-[\w-]{16,200}"),
    ("a Slack webhook", "hooks.slack.com/services/", r"[\w/]{30,100}"),
    ("a Discord webhook", "discord.com/api/webhooks/", r"\d{6,30}/[\w-]{30,100}"),
    ("an API key", "sk-", r"[\w-]{20,255}"),
    ("an API key", "gsk_", r"[A-Za-z0-9]{30,80}"),
    ("a Stripe key", "sk_", r"(?:live|test)_[A-Za-z0-9]{16,255}"),
    ("a Stripe key", "rk_live_", r"[A-Za-z0-9]{16,255}"),
    ("a webhook secret", "whsec_", r"[A-Za-z0-9+/]{24,100}"),
    ("a SendGrid key", "SG.", r"[\w-]{16,40}\.[\w-]{16,80}"),
    ("a DigitalOcean token", "dop_v1_", r"[a-f0-9]{64}"),
    ("a Shopify token", "shpat_", r"[a-fA-F0-9]{32}"),
    ("an age key", "AGE-SECRET-KEY-1", r"[A-Z0-9]{58}"),
    ("a signed token", "eyJ", r"[\w-]{8,400}+\.[\w-]{10,4000}+\.[\w-]{16,700}"),
)
_VALUE = r"[\"']?([^\s\"'$<\[-][^\s\"']{2,400})"
_LONG_VALUE = r"[\"']?((?=[\w+/=.~-]{0,400}?\d)[\w+/=.~-]{12,2000})"
# Places where a value is a secret whatever it looks like: masked, but no alert. (words that hint at it, the pattern)
_ON_COMMAND_LINES = (
    (("--",), r"--(?:passw\w{1,3}|token|(?:client-)?secret|api-?key) " + _VALUE),
    (("-u",), r" (?:-u ?|--user[ =])[\"']?[\w.@-]{1,60}:(?!\d{1,6}\b|//)" + _VALUE),
    (("sshpass", "login"), r"(?:sshpass|(?:docker|podman|helm|az) (?:registry )?login[^\n|;]{0,100}?) -p ?" + _VALUE),
    (("mysql", "maria"), r"(?:mysql|mariadb)[^\n|;]{0,100}? -p" + _VALUE),
    (("redis-cli",), r"redis-cli[^\n|;]{0,100}? -a " + _VALUE),
    (("secret set",), r"secret set [^\n|;]{0,100}?(?:--body|-b)[ =]" + _VALUE),
    (("set ",), r"\bset \S{0,100}?(?i:secret|token|passw|_key|auth)[\w-]{0,30} " + _LONG_VALUE),
    (("password '", "identified by"), r"(?i:password|identified by) '([^'\n]{3,200})(?=')"),
    (
        ("sudo -s", "-stdin", "chpasswd"),
        r"echo " + _VALUE + r"(?=[\"']? ?\|[^\n|;]{0,100}?(?:sudo -S|-stdin|chpasswd))",
    ),
    (("authorization",), r"(?i:authorization)[\"']?: ?[\"']?(?:\w{1,12} )?" + _LONG_VALUE),
    (("cookie",), r"(?i:cookie): ?(\w{1,60}=[^\"'\n]{6,2000})"),
    (("key=", "sig=", "signature=", "code="), r"[?&][\w-]{0,20}(?i:key|sig|signature|code)=" + _LONG_VALUE),
    (("@",), r"https?://([\w-]{16,400})(?=@)"),
)
_HINTED = {hint: pattern for hints, pattern in _ON_COMMAND_LINES for hint in hints}
_LONG_WORD = b"w" * 16
_SECRET_WORDS = ("secret", "passw", "passphrase", "_pass", "pwd", "token", "key", "credential")


class _TokenPatterns:
    """Apart from the rest, because any session id calls for these, and compiling is most of a short run."""

    def __init__(self) -> None:
        self.word_bytes, self.token_bytes = (_byte_class(extra) for extra in ("_-", "_-./+"))
        self.tokens = re.compile(
            "(?<![A-Za-z0-9])(?:" + "|".join(f"{re.escape(head)}({rest})" for _, head, rest in _TOKEN_SHAPES) + ")"
        )


class _Patterns:
    def __init__(self) -> None:
        self.private_key = re.compile(r"PRIVATE KEY(?: BLOCK)?-----((?:[\w+/=\s\\\"',:#.]|-(?!-)){16,16000})")
        self.key_body = re.compile(r"[A-Za-z0-9+/]{24}")
        self.url = re.compile(r"://[^\s/:@\"']{0,100}+:([^\s/@\"']{1,200}+)@([\w.-]{1,200})")
        self.header = re.compile(r"(?i:bearer|basic) ([\w.~+/=-]{12,2000})")
        self.assignment = re.compile(
            r"""[\w-]{0,30}+["'\]]{0,2}+(?:: ?(?:str|string|String|&str))?[ \t]{0,30}+(?::=|=>|[:=])[ \t]{0,4}+"""
            r"""(?:b?(?P<quote>\\?["'`])(?P<quoted>[^"'`\n\\]{4,400}+)(?P=quote)|(?P<bare>[^\s"'`,;&<>(){}\[\]\\]{4,400}+)(?![(\[{]))"""
        )
        self.name_start = re.compile(r"[\w.-]{0,40}$")
        self.secret_name = re.compile(
            r"secret|passw|passphrase|_pass\b|pwd|token(?!iz)|credential"
            r"|(?:api|access|private|signing|encryption|auth|account|license|master|app|service|client|admin)[_.-]?key|_key\b"
        )
        self.harmless_name = re.compile(
            r"public|publishable|(?:cache|sort|primary|foreign|idempotency|storage|page)[_.-]?(?:key|token)"
            r"|(?:url|uri|path|file|name|id|hash|digest|type|header|field|label|prefix|pattern|regex|address|env)$"
        )
        self.placeholder = re.compile(
            r"(?i)example|sample|dummy|fake|placeholder|change[_-]?(?:me|this|it)|your|redacted|replace|not[_-]?a?[_-]?real"
            r"|xxxx|\*\*\*|\.\.\.|12345|abcdef|00000|todo|mock|^\$|\$\{|\{\{|[<>]|%[s(]|#\{"
        )
        self.reference = re.compile(r"[A-Za-z_][\w?!]*(?:\.[A-Za-z_][\w?!]*)+|[~.]{0,2}/[\w./-]*|\w+://.*")
        self.wordy = re.compile(r"[A-Z]?[a-z]{4,}|[A-Z]{4,}(?=_|$)")


_token_patterns, _patterns = cache(_TokenPatterns), cache(_Patterns)


def find_credentials(text: str) -> list[Credential]:
    """The credentials in `text`, in order and not overlapping."""
    encoded = text.encode("ascii", "replace")
    lowered = encoded.lower().decode()  # unlike str.lower, this keeps every index
    found = list(_tokens(text, encoded))
    # One character is far quicker to look for than a word is.
    if "-" in text and "PRIVATE KEY" in text:
        found += _private_keys(text)
    if "@" in text and "://" in text:
        found += _in_urls(text)
    if "bearer " in lowered or "basic " in lowered:
        found += _in_headers(text, lowered)
    if "=" in text or ":" in text:
        found += _assigned(text, lowered)
    return _merged(found) if found else found


def _merged(found: list[Credential]) -> list[Credential]:
    kept: list[Credential] = []
    for credential in sorted(found, key=lambda credential: credential.start):
        if kept and credential.start < kept[-1].end:
            last = kept[-1]
            kept[-1] = last._replace(
                end=max(last.end, credential.end), convincing=last.convincing or credential.convincing
            )
        else:
            kept.append(credential)
    return kept


def find_in_command(command: str) -> list[Credential]:
    """The credentials in a shell command, with those that only their place gives away, as after `--token`."""
    found = find_credentials(command)
    for hint in filter(command.lower().__contains__, _HINTED):
        for match in re.finditer(_HINTED[hint], command):
            is_convincing = _is_convincing(match[1], 12) and not _patterns().reference.fullmatch(match[1])
            found.append(Credential("a password or token", *match.span(1), is_convincing))
    return found


def mask_credentials(text: str) -> str:
    parts, position = [], 0
    for credential in find_credentials(text):
        parts += [text[position : credential.start], "[masked]"]
        position = credential.end
    masked = "".join(parts) + text[position:]
    for hint in filter(masked.lower().__contains__, _HINTED):
        masked = re.sub(_HINTED[hint], lambda match: match[0].removesuffix(match[1]) + "[masked]", masked)
    return masked


def _occurrences(text: str, *words: str) -> Iterator[int]:
    for word in filter(text.__contains__, words):
        index = text.find(word)
        while index >= 0:
            yield index
            index = text.find(word, index + len(word))


def _tokens(text: str, encoded: bytes) -> Iterator[Credential]:
    """Every shape holds a long word, so the patterns are tried only around one."""
    patterns = _token_patterns()
    words = encoded.translate(patterns.word_bytes)
    start = words.find(_LONG_WORD)
    spans = encoded.translate(patterns.token_bytes) + b" " if start >= 0 else b""
    while start >= 0:
        end = spans.find(b" ", start)
        begin = spans.rfind(b" ", 0, start) + 1
        for match in patterns.tokens.finditer(text, begin, end):
            if _looks_random(match[0]):
                kind = _TOKEN_SHAPES[(match.lastindex or 1) - 1][0]
                yield Credential(kind, *match.span(), not _patterns().placeholder.search(match[0]))
        start = words.find(_LONG_WORD, end)


def _byte_class(extra: str) -> bytes:
    """A table that turns letters, digits and `extra` into "w", and all else into a space."""
    return bytes(ord("w" if chr(code) in string.ascii_letters + string.digits + extra else " ") for code in range(256))


def _private_keys(text: str) -> Iterator[Credential]:
    patterns = _patterns()
    for index in _occurrences(text, "PRIVATE KEY"):
        match = patterns.private_key.match(text, index)
        if match and "BEGIN" in text[max(0, index - 24) : index] and patterns.key_body.search(match[1]):
            yield Credential("a private key", *match.span(1), convincing=True)


def _in_urls(text: str) -> Iterator[Credential]:
    for index in _occurrences(text, "://"):
        if (match := _patterns().url.match(text, index)) and not match[1].startswith(("$", "{", "<")):
            yield Credential("a password in a URL", *match.span(1), _is_convincing(match[1], 8))


def _in_headers(text: str, lowered: str) -> Iterator[Credential]:
    for index in _occurrences(lowered, "bearer ", "basic "):
        if (match := _patterns().header.match(text, index)) and _looks_random(match[1]):
            yield Credential("an authorization header", *match.span(1), _is_convincing(match[1], 20))


def _assigned(text: str, lowered: str) -> Iterator[Credential]:
    skip_to = 0
    for index in sorted(_occurrences(lowered, *_SECRET_WORDS)):
        patterns = _patterns()
        if index < skip_to or not (match := patterns.assignment.match(text, index)):
            continue
        group = "quoted" if match["quoted"] else "bare"
        if len(match[group]) == 400:  # the pattern's limit: no need to look again at each word inside it
            skip_to = match.end()
        before = patterns.name_start.search(lowered, max(0, index - 40), index)
        name = re.split(r"[^\w.-]", lowered[before.start() if before else index : match.start(group)], maxsplit=1)[0]
        value = match[group]
        if not patterns.secret_name.search(name) or patterns.harmless_name.search(name):
            continue
        if value.startswith("$") or patterns.reference.fullmatch(value):
            continue
        is_password = "pass" in name or "pwd" in name
        # `PASSWORD=word` and `password: "word"` give a value; `password = word` names a variable.
        is_literal = group == "quoted" or text[match.start(group) - 1] == "="
        if (is_password and is_literal) or (len(value) >= 8 and _looks_random(value)):
            convincing = _is_convincing(value, 10 if is_password else 16)
            yield Credential("a password" if is_password else "a secret key or token", *match.span(group), convincing)


def _is_convincing(value: str, shortest: int) -> bool:
    return len(value) >= shortest and _looks_random(value) and not _patterns().placeholder.search(value)


def _looks_random(value: str) -> bool:
    """Unlike a phrase or an identifier, a generated secret is not made of words."""
    if " " in value or len(set(value)) < 6:
        return False
    in_words = sum(len(word) for word in _patterns().wordy.findall(value))
    digits = sum(map(str.isdigit, value))
    if digits:
        return in_words < 0.6 * len(value) and digits < len(value)
    capitals = sum(map(str.isupper, value))
    return in_words < 0.45 * len(value) and (capitals > 0.25 * len(value)) and "_" not in value[8:]
