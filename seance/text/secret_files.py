"""Which files hold credentials, going by their names."""

import re
from functools import lru_cache
from itertools import groupby

from seance.known_clients import LOGIN_FILES

_SECRET_FILE = re.compile(
    r"(?i)/(?:\.env(?:[._-][^/]*)?|[^/]*\.env|\.envrc|\.dev\.vars|\.(?:npmrc|pypirc|netrc|pgpass|git-credentials|htpasswd|vault-token|my\.cnf)"
    r"|[^/]*\.(?:pem|key|p8|p12|pfx|jks|keystore|ppk|kdbx)|id_(?:rsa|dsa|ecdsa|ed25519)[^/.]*|authorized_keys|kubeconfig"
    r"|(?:[^/]*[._-])?(?:secrets?|credentials?)(?:[._-][^/]*)?\.(?:json|ya?ml|toml|ini|txt|properties|conf|cfg|xml|csv|enc|tfvars)"
    r"|\.?(?:secrets|credentials)|service[_-]?account[^/]*\.json|\.?secrets/[^/.]+(?:\.(?:txt|json|ya?ml))?"
    r"|\.ssh/(?!known_hosts|config)[^/]+|\.gnupg/[^/]+|\.kube/config|\.docker/config\.json)$"
)
_NOT_SECRET = re.compile(
    r"(?i)[._-](?:example|sample|template|tmpl|dist|defaults|schema)\b[^/]*$|/(?:example|sample)[^/]*$|\.(?:pub|md|[cm]?[jt]s)$"
)
# Tools write these files for themselves, so only showing or sharing one is of note.
_KEPT_BY_TOOLS = (*LOGIN_FILES, "gh/hosts.yml", "/environ", "/etc/shadow", ".tfstate")
_PUBLIC_OR_SEALED = (
    r"(?i)/authorized_keys$|(?:cert|chain|\bca|bundle|\bpub|public)[\w-]{0,4}\.(?:pem|key)$|\.(?:enc|sops)\b"
)

# One of these is in the name of every file that `holds_secrets`.
_MARKS = (
    *(".env", ".dev.vars", "npmrc", "pypirc", "netrc", "pgpass", "htpasswd", "vault-token", "my.cnf", ".pem", ".key"),
    *(".p8", ".p12", ".pfx", ".jks", ".ppk", ".kdbx", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "kube", "secret"),
    *("credential", "service_account", "service-account", "serviceaccount", "serviceAccount", "Secret", "Credential"),
    *(".ssh", ".gnupg", ".docker", *_KEPT_BY_TOOLS),
)
# Most commands are searched for this, which takes half as long with the marks grouped by their first character.
SECRET_NAME_HINT = "|".join(
    f"{re.escape(first)}(?:{'|'.join(re.escape(mark[1:]) for mark in marks)})"
    for first, marks in groupby(sorted(_MARKS), key=lambda mark: mark[0])
)


@lru_cache(maxsize=256)  # A session changes the same few files again and again.
def is_secret_file(path: str) -> bool:
    tail = "/" + path[-300:]
    return bool(_SECRET_FILE.search(tail)) and not _NOT_SECRET.search(tail)


def holds_secrets(path: str) -> bool:
    """Whether the content would give a credential away. A certificate or an encrypted file would not."""
    path = path[-300:].rstrip("*")
    if not re.search(SECRET_NAME_HINT, path):
        return False
    return path.endswith(_KEPT_BY_TOOLS) or (is_secret_file(path) and not re.search(_PUBLIC_OR_SEALED, "/" + path))
