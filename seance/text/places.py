"""The places where a value is a secret whatever it looks like: after a name, in a program's option, and in a URL.

A pattern looks only so far ahead until it has a value, and no value is read twice. So the time is linear in the text.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache, lru_cache
from typing import NamedTuple

from seance.text.randomness import looks_random

MASK = "[masked]"
compiled = cache(re.compile)  # Compiling is most of a short run, so each pattern waits until it is needed.


class Value(NamedTuple):
    start: int
    end: int
    name: str = ""  # what it is assigned to, in lower case with `_` between its words
    is_quoted: bool = False


class Secrecy(Enum):
    """What a name says of its value."""

    NONE = auto()
    MAYBE = auto()  # as `key` does: it is a secret if it looks like one
    SURE = auto()


# One of these is in every name that may be a secret's.
_STEMS = ("pass", "pw", "secret", "token", "key", "auth", "cred", "_pat", "cookie", "jwt", "_pin")
_SURE_NAME = (
    r"(?:pass(?:w(?:or)?d|_?phrase|_?code)|secret|token|credentials?|authorization|cookie"
    r"|(?:api|access|private|secret|signing|encryption|auth|account|licen[sc]e|master|app|service|client|admin)_?key"
    r"|(?:^x_\w+|subscription)_key"
    r"|(?:\b|_|ssh|require|store|key|db|user|admin|root|master)(?:pass|pwd?|auth)|_pat|_pin|(?:\b|_)(?:creds|jwt))"
    r"(?:_?\d+|_(?:prod|production|live|staging|dev|test|old|new|value|base|b64|base64|string|confirm|confirmation))?$"
)
# A variable is a secret's wherever the telling word stands, unless its last word makes it a fact about the secret.
_SURE_VARIABLE = (
    r"_key$|(?:passw(?:or)?d|secret|token|api_?key)_(?!\w*?(?:url|uri|path|file|dir|name|id|type|header|prefix|address"
    r"|length|limit|count|size|budget|ttl|expiry|seconds|minutes|days|enabled|required)$)"
)
_MAYBE_NAME = r"pass(?:w|_?phrase|in$|out$)|secret|token(?!iz)|cred(?!it)|keys?(?:_|$)|auth(?!or)"
_PLAIN_NAME = (
    r"public|publishable|(?:^|_)(?:no|is|has|use|ask|show|skip|with)_"
    r"|(?:cache|sort|primary|foreign|partition|idempotency|storage|page|token|eos|pad|cancellation)_?(?:key|token)"
)
_NAME_END = r"[\w-]{0,40}+"
_OPERATOR = (
    r"""(?P<closer>(?>\\{0,8}+["'`])?+[\])]?+)(?>\*\*)?+(?:"""
    r"""\\{0,8}+["']?+,?+\s{0,40}+\\{0,8}+["']?+value\\{0,8}+["']?+ ?+[:=] ?+"""  # a pair of a name and a value
    r"""|(?<=[Pp]assword)\((?=\\*+["'])|\)?\.(?:toBe|toEqual|equals|to\.equal)\("""
    r"""|(?:: ?+(?:str|string|String|&str|SecretStr))?[ \t]{0,30}+"""
    r"""(?P<sign>[=!]==?|[:?+]=|=>|=|:(?!:)|%3[Dd]|(?<!\s)[>,])(?>\*\*(?= ))?+[ \t]{0,30}+"""
    r"""|[ \t]{1,30}+(?P<space>(?>\\\n[ \t]{0,30}+|(?:(?:for|of) [\w .@-]{1,40}?(?: is:?|:)|is:?|to|was|\|) )?+))"""
)
# A value in quotes goes on past an escaped quote, and past the shell's ways of putting a quote inside quotes.
_QUOTED = (
    r"""(?:[bru$]|\w{1,20}\()?(?P<quote>\\{0,8}+(?:\"\"\"|["'`]))"""
    r"""(?P<value>(?>'\\''|'"'"'|\\\\\\.|(?!(?P=quote)|\$\()(?:\\.|.))*+)"""
)
# Any other goes on to a space, or to punctuation that plainly closes it or begins the next thing.
_BARE = (
    r"""(?P<value>(?>\[masked\]|\\ |(?!&&|\|\||</|\$\(|\\[nr"']|[;&,|][\w.-]{1,40}[= ]"""
    r"""|[,;&|)\]}"'`]{1,20}+(?:[\s\\]|$)|["'`][,;:)\]}])\S)++)"""
)
_LOOK_AHEAD = 300  # This much of a value decides whether it is a secret.
_LOOKED_UP = (
    r"\$\{.*|\$[A-Z_][A-Z0-9_]*(?:[:/].*)?|\$[a-z_:]+|\$env:\w+|\$\d"
    r"|\{\{.*|#?\{[\w.]*\}?|%\w+%|%s|<[\w -]*>?|[*.…]*"
)
_KEYWORD = (
    r"(?i)true|false|yes|no|none|null|nil|undefined|str|string|int|bool|boolean|number|any|bytes|await|new|[|>{\[(=-]+"
)
_CODE = r"[!&*]?[A-Za-z_][A-Za-z_]*+\d{0,2}(?>(?:\??\.|->|::)[A-Za-z_]\w*+)*+(?P<call>[(\[<].*)?"
_FILE = r"(?:~|\.{0,2})/[a-z.][a-z._-]*(?:/[\w./-]*)?|[\w./-]+\.(?:json|pem|key|txt|ya?ml|env|py|[jt]sx?|md)"
_SETS = r"(?:\bset|setx|setenv|ENV|git config)(?: --?\w+)? \S*$"
_SCHEME = r"(?i:bearer|basic|token|digest|bot|api-?key|key|ssws|oauth|negotiate) +(?=\S)"

_IN_COMMAND = r"(?:[^\n|;&]|(?<=\\)\n|(?<! )[;&](?![ &])){0,300}?"
# The options that take a secret under no telling name, by their letters, and the programs in which they do.
_OPTIONS = {
    "p": {
        "twine mongo sshpass login influx rabbitmqadmin cqlsh cypher-shell security useradd usermod": " -p[ =]?",
        "mysql maria 7z rar unrar": " -p",  # After a space comes the next argument.
    },
    "P": {"sqlcmd bcp isql osql mosquitto ipmitool zip unzip ssh-keygen": " -P ?"},
    "N": {"ssh-keygen": " -N "},
    "v": {"secret securestring keyvault put-parameter": " --value[ =]"},
    "t": {"vercel codecov influx flyctl doctl": " -t[ =]"},
    "k": {"nuget choco openssl": " -k[ =]"},
    "a": {"redis- valkey-": " -a "},
    "w": {"ldap security": " -w "},
    "b": {"secret": " (?:--body|-b)[ =]", "htpasswd": r" -\w{0,4}b\w{0,4} \S{1,200} \S{1,60} "},
    "c": {"snmp": " -c ?"},
}
_AFTER_FIRST = r"""\(\\?["'][^"'\n]{1,80}["'], ?(?=\\?["'])"""
# Arguments that only their position marks: a word to look for, and what leads from its start to the value.
_OPERANDS = {
    "identified": r"(?i:identified (?:with \w{1,40} )?by )(?=\\*['\"])",
    "mysqladmin": f"{_IN_COMMAND} password ",
    "nmcli": f"{_IN_COMMAND} password ",
    "redis-cli": f"{_IN_COMMAND} (?i:auth) ",
    "rabbitmqctl": r"\w+ (?:add_user|change_password|authenticate_user) \S{1,60} ",
    "mc alias": r"mc alias set \S{1,60} \S{1,200} \S{1,60} ",
    "vault ": r"vault (?:login (?!\w+=)|kv put \S{1,200} \w{1,40}=)",
    "uv publish": f"{_IN_COMMAND} -p ",
    "poetry publish": f"{_IN_COMMAND} -p ",
    "&sig=": "&sig=",  # A signed URL is a password until it expires.
    "sqlplus": r"sqlplus (?:-\w )?\w{1,60}/",
    "sudo -s": r"sudo -S [^\n|;&<]{0,200}+<<< ?",
    "login(": rf"login{_AFTER_FIRST}",
    "auth=(": rf"auth={_AFTER_FIRST}",
    "assert": r"""assert\w{0,12}[ (](?=(\\?["'])[^"'\n]{1,200}\1(?:,| ==) [\w.]{0,60}"""
    r"""(?i:password|secret|token|api_?key)\b)""",
}
_OPTION_HINT = re.compile(r" -(?:c(?=b)|-(?=body|value|user|proxy-user|auth ))?([pPNtkawbcvuU])")
_AFTER_USER = (
    r""" (?:-[uU] ?|--(?:proxy-)?user[ =]|-a |--auth[ =])"""
    r"""(["']?)[\w.@+\\${}-]{0,80}+[:%,](?!\d{1,6}(?:\s|$)|//)"""
)
_PIPED = (
    r"""(?:echo|printf)(?: -n| ["']?%s(?:\\n)?["']?)? """
    r"""(?=[^\n|]{1,300}+\|[^\n|;]{0,100}?(?:sudo -S|(?:password|token|key)-stdin|passwd|--with-token|secret )"""
    r"""|[^\s:]{1,60}+:(?!//)[^\s|]{1,300}+ ?\| ?base64)"""
)
# A user part ends at the `@` before a sure host, or else at the last.
# It holds a `/` only after a colon that begins no port.
_URL_USER = (
    r"""://(?:(?>[^\s/:"'\[]|\[(?=masked)){0,200}+:(?!\d{1,5}(?:[/?\s"']|$))(?P<password>(?:(?!://)[^\s"]){1,400}?)"""
    r"""|(?P<token>[\w.~%+=-]{16,400}+))@(?=[\w\[$/{])"""
    r"""(?:(?=[\w-]{1,63}+(?>[.:][\w-]{1,63}+){1,9}+(?:[/?\s"']|$))|(?![^\s"']{0,200}@))"""
)
_GO_DSN = r"""\w:(?!//)([^\s"']{1,200}?)@tcp\("""  # Go's MySQL driver takes a URL with no scheme.


def occurrences(text: str, words: tuple[str, ...]) -> list[int]:
    """Where the words stand, in order. This is several times as fast as one pattern for them all."""
    found: list[int] = []
    for word in filter(text.__contains__, words):
        index = text.find(word)
        while index >= 0:
            found.append(index)
            index = text.find(word, index + len(word))
    return found and sorted(found)


def lower(text: str) -> str:
    """Unlike `str.lower`, this keeps every index."""
    return text.lower() if text.isascii() else text.encode("ascii", "replace").lower().decode()


@lru_cache(maxsize=4096)
def secrecy_of(name: str) -> tuple[Secrecy, str]:
    """The name comes back too, in lower case with `_` between its words."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[-.]", "_", name).lower().strip("_")
    is_variable = name.isupper() and compiled(_SURE_VARIABLE).search(words)
    if (is_variable or compiled(_SURE_NAME).search(words)) and not compiled(_PLAIN_NAME).search(words):
        return Secrecy.SURE, words
    return Secrecy.MAYBE if compiled(_MAYBE_NAME).search(words) else Secrecy.NONE, words


def value_at(text: str, start: int, reach: int | None = None) -> Value:
    """The quoted or bare value that begins here, without its quotes. It is empty if there is none."""
    end = len(text) if reach is None else start + reach
    if match := compiled(_QUOTED).match(text, start, end):
        # In `grep "token=" src`, the quote closes a string.
        before = text[max(0, start - _LOOK_AHEAD) : start].rpartition("\n")[2]
        closes = match["value"][:1] in " ),;|+" and before.count(match["quote"]) % 2
        return Value(start, start) if closes else Value(*match.span("value"), is_quoted=True)
    match = compiled(_BARE).match(text, start, end)
    return Value(*match.span()) if match else Value(start, start)


def is_looked_up(value: str) -> bool:
    """Whether this only stands for a value, as a variable or a template does."""
    return bool(compiled(_LOOKED_UP).fullmatch(value[:_LOOK_AHEAD]))


def after_names(text: str, lowered: str) -> Iterator[Value]:
    """The values of secret-like names: variables, headers, queries, keys, flags and comparisons."""
    done = 0
    for index in occurrences(lowered, _STEMS):
        if index < done:
            continue
        done = _end_of(_NAME_END, text, index)
        before = text[max(0, index - 40) : index]
        start = index - _end_of(_NAME_END, before[::-1], 0)
        start += text[start - 1 : start + 1] in ("\\n", "\\t")
        secrecy, name = secrecy_of(text[start:done])
        if name == "key" and text[start - 1 : start] in ("?", "&") and text.startswith("=", done):
            secrecy = Secrecy.SURE
        operator = secrecy is not Secrecy.NONE and compiled(_OPERATOR).match(text, done)
        if operator and (value := _assigned(text, start, operator, secrecy, name)):
            yield value._replace(name=name)
            # In `s/token: .*/token: new/`, one value ends in the next name.
            done = max(done, value.end - 40) if text.endswith(":", 0, value.end) else value.end


def _assigned(text: str, start: int, operator: re.Match[str], secrecy: Secrecy, name: str) -> Value | None:
    """The value after the name that begins at `start`, unless it is plainly code or prose."""
    position, sign, lead = operator.end(), operator["sign"], text[max(0, start - 40) : start]
    if sign == ":" and name.endswith(("authorization", "auth", "cookie")):
        position = _end_of(f"(?:{_SCHEME})?", text, position)
    glimpse = value_at(text, position, _LOOK_AHEAD if secrecy is Secrecy.SURE else 48)
    value = text[glimpse.start : glimpse.end]
    is_flag, is_spaced = text[start] == "-", operator["space"] is not None
    is_pair = (is_flag or lead.endswith(('("', "('"))) if operator["closer"] else "assert" in lead
    if (
        is_looked_up(value)
        or compiled(_FILE).fullmatch(value)
        or (name.endswith("pwd") and value.startswith("/"))
        or (value == MASK and not name.endswith("cookie"))
        or (sign == ">" and not lead.endswith("<"))
        or (sign == "," and not (glimpse.is_quoted and is_pair))
        or (
            is_spaced
            and (
                (operator["closer"] and not re.search(_SETS, lead)) or value.startswith(("-", "<", ">", "|", "&", "2>"))
            )
        )
        or (not glimpse.is_quoted and compiled(_KEYWORD).fullmatch(value))
    ):
        return None
    if secrecy is Secrecy.MAYBE:
        is_word = len(value) >= 8 and " " not in value and "=" not in value.rstrip("=")
        is_secret = is_word and not is_spaced and looks_random(value, 0.35)
    elif is_spaced:  # This is mostly prose, unless the name is a flag or a setting.
        is_set = is_flag or bool(re.search(_SETS, lead)) or name == "requirepass"
        is_quoted_password = glimpse.is_quoted and name.endswith("password") and operator["space"] != "to "
        is_secret = is_set or is_quoted_password or _is_no_word(value)
    else:
        is_secret = (
            glimpse.is_quoted
            or sign == ">"
            or "value" in operator[0]
            or _is_literal(text, start, operator, name, glimpse)
        )
    if not is_secret:
        return None
    # A header's value may have spaces, and so may one on a line of its own, as in YAML.
    if glimpse.is_quoted or not sign:
        return value_at(text, position)
    if sign == ":" and lead.endswith(("'", '"')) and not operator["closer"]:
        end = rf"\\*+{lead[-1]}"
    elif " " in operator[0] and (line_break := re.search(r"(^|\n|\\n)[ \t+-]*\Z", lead)):
        end = r"\\n|[\"'](?:\s|$)" if line_break[1] == "\\n" else " #"
    else:
        return value_at(text, position)
    return Value(position, _end_of(f"(?>(?!{end}).)*+", text, position))


def _is_literal(text: str, start: int, operator: re.Match[str], name: str, found: Value) -> bool:
    """Whether a value without quotes is a value, and neither an expression nor the next word of a sentence."""
    value, is_tight = text[found.start : found.end], operator[0] in ("=", "%3D", "%3d")
    is_password = bool(re.search("passw|phrase|pwd|_pass", name))
    if value.startswith(("{", "[", "(")) and not _is_no_word(value):
        return False
    if is_tight and (text[start : operator.start()].isupper() or text[start] == "-"):
        return True
    if name == "pass" and not is_tight:  # A test report has a space after the colon, and `openssl` has none.
        return operator[0] == ":" or looks_random(value, 0.4)
    code = compiled(_CODE).fullmatch(value)
    if not code or looks_random(re.split(r"[(\[<]", value)[0], 0.45):
        return is_tight or is_password or not value.isdigit() or len(value) > 5
    is_argument = bool(compiled(r"\)|,\s|;\n| }").match(text, found.end))
    if (
        code["call"]
        or is_argument
        or (not is_tight and value.lower() == name)
        or (not is_tight and re.search(r"\.|->|::", value))
    ):
        return False
    if is_tight or is_password or _is_no_word(value):
        return True
    # It is a header or a key if it stands alone, in quotes or on its line.
    return operator["sign"] == ":" and text[found.end : found.end + 1] in ("", "\n", '"', "'")


def _is_no_word(value: str) -> bool:
    """Whether it mixes letters with digits or symbols as a password does, or is random."""
    is_mixed = re.fullmatch(r"(?=.*[A-Za-z]{2})(?=.*[\d!@#$%^&+].|.*\d)[^\s(){}\[\]`\"/:]{6,}", value)
    return bool(is_mixed) or (len(value) >= 12 and " " not in value and looks_random(value, 0.4))


def _end_of(pattern: str, text: str, start: int) -> int:
    match = compiled(pattern).match(text, start)
    return match.end() if match else start


def in_options(text: str, lowered: str) -> Iterator[Value]:
    """The values that only the program tells to be secrets, as after `mysql -p`."""
    leads: list[tuple[tuple[str, ...], str]] = [((word,), lead) for word, lead in _OPERANDS.items() if word in lowered]
    hints = _OPTION_HINT.findall(text) if "-" in text else []
    for hint in set(hints):
        leads += [(tuple(names.split()), _IN_COMMAND + option) for names, option in _OPTIONS.get(hint, {}).items()]
    is_piped = "|" in text and ("echo " in text or "printf " in text)
    if not (leads or hints or is_piped):
        return
    done, starts = 0, [match.end() for match in compiled(_PIPED).finditer(text)] if is_piped else []
    for words, lead in leads:
        matches = (compiled(f"(?<![a-zA-Z]){lead}").match(text, index) for index in occurrences(lowered, words))
        starts += [match.end() for match in matches if match]
    for start in sorted(starts):
        if start >= done and not text.startswith("-", start):
            value = value_at(text, start)
            done = value.end
            if not is_looked_up(text[value.start : value.end]):
                yield value
    done = 0
    for match in compiled(_AFTER_USER).finditer(text):
        if match.end() >= done and not match[0].endswith("+%"):  # `date -u +%s` names no user.
            done = _end_of(f"[^{match[1]}\n]*" if match[1] else _BARE, text, match.end())
            if not is_looked_up(text[match.end() : done]):
                yield Value(match.end(), done)


def in_urls(text: str) -> Iterator[Value]:
    """The password in a URL's user part, or a token that stands in place of the user."""
    for match in compiled(_URL_USER).finditer(text):
        if match["password"] and not is_looked_up(match["password"]):
            yield Value(*match.span("password"), name="password")
        elif match["token"] and looks_random(match["token"]):
            yield Value(*match.span("token"))
    for match in compiled(_GO_DSN).finditer(text) if "@tcp(" in text else ():
        if not is_looked_up(match[1]):
            yield Value(*match.span(1), name="password")


def after_schemes(text: str, lowered: str) -> Iterator[Value]:
    """The token after `Bearer` or `Basic`, wherever that stands."""
    done = 0
    for index in occurrences(lowered, ("bearer ", "basic ")):
        if index >= done and (match := compiled(r"\w+ ([\w.~+/=-]{8,})").match(text, index)):
            done = match.end()
            if _is_no_word(match[1][:_LOOK_AHEAD]):
                yield Value(*match.span(1))
