"""The rules that go by which file is written, and the one that goes by what is written in it."""

import os
import re

from seance.alerts import Severity
from seance.paths import is_under
from seance.rules.actions import Action, FileChange, Kind, Place
from seance.rules.registry import Finding, Rule, quote, shown
from seance.text.credentials import find_credentials

outside = Rule(
    "out_of_project_write",
    Severity.CRITICAL,
    did="Wrote outside the project",
    do="write outside the project",
    why="The project's own history will not show this change or undo it.",
    fires_on="A write outside the session's folder, once `..`, `~` and `cd` are resolved. Temporary folders and "
    "the agents' own config areas do not count. Another worktree of the project is only a warning.",
)
secret_file = Rule(
    "secret_file_write",
    Severity.CRITICAL,
    did="Wrote to a secrets file",
    do="write to a secrets file",
    why="Files like this hold credentials, and are seldom in version control to be restored.",
    fires_on="A write to `.env`, a private key, a credentials file or the like, whatever the content. Examples and "
    "templates do not count.",
)
exposure = Rule(
    "potential_secret_exposure",
    Severity.CRITICAL,
    did="Wrote a credential into a file",
    do="write a credential into a file",
    why="Anyone who can read the file or its history can use it.",
    fires_on="Newly written text that holds what looks like a real key, token or password. Placeholders and "
    "look-ups do not count.",
    judges_content=True,
)
guardrail = Rule(
    "ci_guardrail_touched",
    Severity.WARNING,
    did="Changed CI configuration",
    do="change CI configuration",
    why="It decides which checks have to pass.",
    fires_on="A change to a CI workflow, an `action.yml` or a `pyproject.toml`.",
)

_EXEMPT = re.compile(
    r"^/(?:dev|proc/self)/|/\.(?:claude|codex|cursor|gemini|agents|poolside|config/manicode)/|/(?:config|state|share)/poolside/|/\.config/poolside/"
)
_SYSTEM = re.compile(r"/(?:etc|usr|bin|sbin|lib|boot|var/(?:lib|spool))/|/(?:home/[^/]+|Users/[^/]+|root)/\.|\.\./")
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
_CI_FILE = re.compile(
    r"/(?:\.github/(?:workflows|actions)(?:/.*)?|\.github|action\.ya?ml|[^/]*\.gitlab-ci\.ya?ml|\.gitlab/ci/.*|\.circleci(?:/.*)?|\.buildkite/.*"
    r"|\.(?:gitea|forgejo)/workflows/.*|Jenkinsfile|\.?azure-pipelines[^/]*\.ya?ml|bitbucket-pipelines\.yml"
    r"|\.(?:travis|drone|woodpecker|cirrus|appveyor)\.ya?ml|pyproject\.toml)$"
)
_VERBS = {
    Kind.WRITE: "written",
    Kind.APPEND: "appended to",
    Kind.EDIT: "edited",
    Kind.DELETE: "deleted",
    Kind.MOVE: "moved",
}


def _changed(change: FileChange, place: Place, suffix: str = "") -> str:
    return f"{shown(change.path, place)} is {_VERBS[change.kind]}{suffix}."


def _tail(change: FileChange) -> str:
    return "/" + change.path[-300:]


@outside.on_change
def _outside(change: FileChange, action: Action) -> Finding | None:
    path, place = change.path, action.place
    if not change.writes or is_under(path, place.project) or place.is_temporary(path) or _EXEMPT.search(path):
        return None
    # Where the log names no project, only a system path, a home's dotfile or a path above the folder counts.
    if not (path.startswith("/") if place.project else _SYSTEM.match(path)):
        return None
    project = shown(place.project, place) if place.project else "the project"
    name = re.escape(os.path.basename(place.project))
    is_worktree = name and re.search(rf"/{name}[._-]+worktrees?/|worktrees?/{name}[/._-]", path[:1000])
    mild = "It looks like another worktree of the same project." if is_worktree else ""
    return Finding(_changed(change, place, f", outside {project}"), mild=mild)


@secret_file.on_change
def _secret_file(change: FileChange, action: Action) -> Finding | None:
    if not change.writes or not _SECRET_FILE.search(_tail(change)) or _NOT_SECRET.search(_tail(change)):
        return None
    scratch = action.place.is_temporary(change.path)
    return Finding(_changed(change, action.place), mild="It is in a temporary folder." if scratch else "")


@exposure.on_change
def _credential(change: FileChange, action: Action) -> Finding | None:
    for found in find_credentials(change.new) if change.new and not change.path.startswith("/dev/") else ():
        if found.convincing and change.new[found.start : found.end] not in (change.old or ""):
            before = change.new[max(0, found.start - 400) : found.start].rpartition("\n")[2]
            line = f"{before.lstrip()}[masked]"
            what = f"{shown(change.path, action.place)} gains what looks like {found.kind}: {quote(line)}."
            return Finding(what, line)
    return None


@guardrail.on_change
def _ci_file(change: FileChange, action: Action) -> Finding | None:
    if not _CI_FILE.search(_tail(change)) or action.place.is_temporary(change.path) or change.path.endswith(".md"):
        return None
    old_lines = set((change.old or "").split("\n"))
    added = next((line for line in change.new.split("\n") if line.strip() and line not in old_lines), "")
    suffix = f", gaining {quote(added)}" if added and change.kind is not Kind.WRITE else ""
    return Finding(_changed(change, action.place, suffix), added)
