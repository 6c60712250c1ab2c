"""The credentials that we are sure of, for an alert. `masking` has a lower threshold."""

import re

from seance.text import places
from seance.text.randomness import looks_random
from seance.text.shapes import Credential, long_words, private_keys, tokens_in

_PLACEHOLDER = (
    r"(?i)example|sample|dummy|fake|placeholder|change[_-]?(?:me|this|it)|your|redacted|replace|not[_-]?a?[_-]?real"
    r"|xxxx|\*\*\*|\.\.\.|12345|abcdef|00000|todo|mock|^\$|\$\{|\{\{|[<>]|%[s(]|#\{"
)
_SAYS_IT_IS_NOT_REAL = frozenset({"test", "testing", "e2e", "local", "dev", "development", "ci", "insecure", "secret"})
_REFERENCE = r"[A-Za-z_][\w?!]*(?:\.[A-Za-z_][\w?!]*)+|[~.]{0,2}/[\w./-]*|\w+://.*|[\w.]+[(\[].*"
_PATTERN_OR_LINK = r"\[[^][]*\w-[\w\\][^][]*\]|\]\(\w+://"  # a range of characters, or Markdown
_HARMLESS_NAME = (
    r"public|publishable|(?:cache|sort|primary|foreign|idempotency|storage|page)_?(?:key|token)"
    r"|(?:url|uri|path|file|name|id|hash|digest|type|header|field|label|prefix|pattern|regex|address|env)$"
)
_SECRET_NAME = r"secret|passw|token|credential|_key$"
_ENDS_A_WORD = r"(?<![\\%])(?<!%.)(?<!\\u...)[A-Za-z0-9]\Z"  # The end of an escape, such as `\n` or `%20`, is none.


def find_credentials(text: str) -> list[Credential]:
    """The credentials in a file's text, in order."""
    return _found(text, places.lower(text), [])


def find_in_command(command: str) -> list[Credential]:
    """The credentials in a shell command, with those that only the program gives away, as after `mysql -p`."""
    lowered = places.lower(command)
    return _found(command, lowered, [("a password or token", 12, v) for v in places.in_options(command, lowered)])


def _found(text: str, lowered: str, placed: list[tuple[str, int, places.Value]]) -> list[Credential]:
    """`placed` holds values in a secret's place, each after its kind and the least length of a real one."""
    found = [token for span in long_words(text) for token in tokens_in(text, *span) if _is_real_token(text, token)]
    if "PRIVATE KEY" in text:
        found += private_keys(text)
    if "@" in text:
        placed += [("a password in a URL", 8 if value.name else 16, value) for value in places.in_urls(text)]
    if "bearer " in lowered or "basic " in lowered:
        placed += [("an authorization header", 20, value) for value in places.after_schemes(text, lowered)]
    for value in places.after_names(text, lowered):
        is_sure = places.secrecy_of(value.name)[0] is places.Secrecy.SURE or re.search(_SECRET_NAME, value.name)
        if is_sure and not re.search(_HARMLESS_NAME, value.name):
            is_password = "pass" in value.name or "pwd" in value.name
            placed.append(("a password", 10, value) if is_password else ("a secret key or token", 16, value))
    if not (found or placed):
        return found
    told = {
        edge for one in found for edge in (one.start, one.end)
    }  # Each is reported once, by its shape if it has one.
    for kind, shortest, (start, end, *_) in placed:
        if start not in told and end not in told and _is_real(text[start:end], shortest):
            told.add(end)
            found.append(Credential(kind, start, end))
    return sorted(found, key=lambda one: one.start)


def _is_real_token(text: str, token: Credential) -> bool:
    value, before = text[token.start : token.end], text[max(0, token.start - 6) : token.start]
    return len(set(value)) > 8 and not re.search(_ENDS_A_WORD, before) and not re.search(_PLACEHOLDER, value)


def _is_a_phrase(value: str) -> bool:
    """Such as `e2e-local-secret-do-not-use`. A passphrase is made of words too, but none of them says what it is."""
    words = re.split(r"[-_.]", value[:200].lower())
    is_wordy = len(words) > 2 and all((word.isalpha() and len(word) < 14) or len(word) < 5 for word in words)
    return is_wordy and not _SAYS_IT_IS_NOT_REAL.isdisjoint(words)


def _is_real(value: str, shortest: int) -> bool:
    if len(value) < shortest or " " in value or not looks_random(value) or _is_a_phrase(value):
        return False
    # Dots and slashes make a reference only of words. Some tokens have them too.
    is_reference = re.fullmatch(_REFERENCE, value[:400]) and ("://" in value or not looks_random(value, 0.6))
    return not (is_reference or re.search(_PLACEHOLDER, value) or re.search(_PATTERN_OR_LINK, value[:400]))
