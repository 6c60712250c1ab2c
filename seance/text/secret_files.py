"""Which files hold credentials, going by their names, and where a text shows their lines."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

from seance.text.places import MASK, compiled, is_looked_up, occurrences, value_at

_SECRET_FILE = (
    r"(?i)/(?:\.env(?:[._-][^/]*)?|[^/]*\.env|\.envrc|\.dev\.vars|\.(?:npmrc|pypirc|netrc|pgpass|git-credentials|htpasswd|vault-token|my\.cnf)"
    r"|[^/]*\.(?:pem|key|p8|p12|pfx|jks|keystore|ppk|kdbx)|id_(?:rsa|dsa|ecdsa|ed25519)[^/.]*|authorized_keys|kubeconfig"
    r"|(?:[^/]*[._-])?(?:secrets?|credentials?)(?:[._-][^/]*)?\.(?:json|ya?ml|toml|ini|txt|properties|conf|cfg|xml|csv|enc|tfvars)"
    r"|\.?(?:secrets|credentials)|service[_-]?account[^/]*\.json|\.?secrets/[^/.]+(?:\.(?:txt|json|ya?ml))?"
    r"|\.ssh/(?!known_hosts|config)[^/]+|\.gnupg/[^/]+|\.kube/config|\.docker/config\.json)$"
)
_NOT_SECRET = (
    r"(?i)[._-](?:example|sample|template|tmpl|dist|defaults|schema)\b[^/]*$"
    r"|/(?:example|sample)[^/]*$|\.(?:pub|md|[cm]?[jt]s)$"
)
# Tools write these files for themselves, so only showing or sharing one is of note.
_KEPT_BY_TOOLS = (
    *(".codex/auth.json", ".gemini/oauth_creds.json", ".qwen/oauth_creds.json"),
    *("opencode/auth.json", "opencode/service.json", "gh/hosts.yml", "/environ", "/etc/shadow", ".tfstate"),
)
_PUBLIC_OR_SEALED = (
    r"(?i)/authorized_keys$|(?:cert|chain|\bca|bundle|\bpub|public)[\w-]{0,4}\.(?:pem|key)$|\.(?:enc|sops)\b"
)

# One of these is in the name of every file that `holds_secrets`.
_MARKS = (
    *(".env", ".dev.vars", ".npmrc", ".pypirc", ".netrc", ".pgpass", ".htpasswd", ".vault-token", ".my.cnf"),
    *(".pem", ".key", ".git-credentials", ".kube"),
    *(".p8", ".p12", ".pfx", ".jks", ".ppk", ".kdbx", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "kube", "secret"),
    *("credential", "service_account", "service-account", "serviceaccount", "serviceAccount", "Secret", "Credential"),
    *(".ssh", ".gnupg", ".docker", *_KEPT_BY_TOOLS),
)
# Most commands are searched for this, which takes half as long with the marks grouped by their first character.
SECRET_NAME_HINT = "|".join(
    f"{re.escape(first)}(?:{'|'.join(re.escape(mark[1:]) for mark in marks)})"
    for first, marks in groupby(sorted(_MARKS), key=lambda mark: mark[0])
)
# Every text is searched for these. A pattern that begins with one literal is ten times as fast as the whole hint.
_DOTTED_MARK = re.compile(rf"\.(?:{'|'.join(re.escape(mark[1:]) for mark in _MARKS if mark[0] == '.')})")
_REST_OF_LINE = re.compile(".*")
_WRITES = (
    r"(?:>+|\btee(?: -\w+)?|\bsed -i(?:'[^']{0,300}+'|\"[^\"]{0,300}+\"|[^|;&'\"]){0,100} "
    r"|\*\*\* \w+ File:|^\+\+\+"
    r"|(?:Add|Set)-Content|Out-File|open\(|Sync\(|Path\()"
    r" ?(\S{1,300})"
)
_PRINTED = (
    r"(?:\b(?:echo|printf)(?: -\w+| [\"']%s\S{0,4})? |<<< ?)(?P<text>[^>|]{1,2000}+)"
    r"(?:>>?|\| ?(?:sudo )?tee(?: -a)?) ?(?P<file>\S+)"
)
_REPLACES = r"\bs([/|#])(?:(?!\1).){1,200}\1((?:(?!\1).){1,2000})\1"
_HUNKS = r"(?>\n(?!\+\+\+ |--- )[-+ @].*)*+"
# A line, after a patch's sign and the name of its variable.
_LINE = r"([ \t]*+(?>[-+](?!-))?+(?>(?:export )?[A-Z][A-Z0-9_]{0,80}+=(?!=))?+)(.*)"


@lru_cache(maxsize=256)  # A session changes the same few files again and again.
def is_secret_file(path: str) -> bool:
    tail = "/" + path[-300:]
    return bool(compiled(_SECRET_FILE).search(tail)) and not compiled(_NOT_SECRET).search(tail)


def holds_secrets(path: str) -> bool:
    """Whether the content would give a credential away. A certificate or an encrypted file would not."""
    path = path[-300:].rstrip("*")
    if not re.search(SECRET_NAME_HINT, path):
        return False
    return path.endswith(_KEPT_BY_TOOLS) or (is_secret_file(path) and not re.search(_PUBLIC_OR_SEALED, "/" + path))


def names_secret_file(text: str) -> bool:
    """Whether a path, a command or a call's arguments name such a file anywhere."""
    words = re.findall(r"[^\s\"'`<>|;&=(),:\\]+", text) if re.search(SECRET_NAME_HINT, text) else ()
    # Alone, "secrets" is far more often a word than a file.
    return any(not word.isalpha() and (holds_secrets(word) or is_secret_file(word)) for word in words)


def hide_lines(content: str) -> str:
    """A secrets file's text, with only the names of its variables left."""
    return re.sub(_LINE, lambda line: line[1] + (line[2] and MASK), content)


def lines_written(text: str) -> Iterator[tuple[int, int]]:
    """The spans that a command or a patch puts into a secrets file, or that a search quotes from one."""
    has_written, done = False, 0
    if not (_DOTTED_MARK.search(text) or "secret" in text or "credential" in text):
        return
    for index in sorted(
        [mark.start() for mark in _DOTTED_MARK.finditer(text)] + occurrences(text, ("secret", "credential"))
    ):
        if index < done or not (line := _REST_OF_LINE.match(text, text.rfind("\n", 0, index) + 1)):
            continue
        done = line.end()
        if (quoted := re.match(r"([^\s:]{1,300}?)(?::\d+:|-\d+-|:)(?=\S)", line[0])) and names_secret_file(quoted[1]):
            yield from _values(text, line.start() + quoted.end(), line.end())
        elif any(names_secret_file(target[1]) for target in re.finditer(_WRITES, line[0])):
            has_written = True
            if heredoc := re.search(r"(?<!<)<<-? ?[\"'\\]?(\w{1,80})", line[0]):
                body = re.compile(rf"(?>\n(?!\s*{heredoc[1]}\b).*)*+").match(text, line.end())
            else:
                body = re.compile(_HUNKS).match(text, line.end()) if line[0].startswith(("***", "+++")) else None
            if body:
                yield from _values(text, body.start(), done := body.end())
            for script in re.finditer(_REPLACES, line[0]) if "sed -i" in line[0] else ():
                yield from _values(text, line.start() + script.start(2), line.start() + script.end(2))
            for printed in re.finditer(_PRINTED, line[0]):
                if names_secret_file(printed["file"]):
                    value = value_at(text, line.start() + printed.start("text"))
                    yield from _values(text, value.start, value.end)
    if has_written:  # There are too many ways to write a file to follow, so every variable's value goes.
        done = 0
        for name in re.finditer(r"(?:\b|(?<=\\n))[A-Z][A-Z0-9_]{1,80}+=(?!=)", text):
            if name.start() >= done and (value := value_at(text, name.end())).end > value.start:
                done = value.end
                yield from () if _tells_nothing(text[value.start : done]) else [(value.start, done)]


def _values(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    return (line.span(2) for line in re.compile(_LINE).finditer(text, start, end) if not _tells_nothing(line[2]))


def _tells_nothing(value: str) -> bool:
    return value in ("0", "1", "true", "false") or is_looked_up(value)
