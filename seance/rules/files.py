"""The rules that go by which file is written."""

import os
import re
from functools import lru_cache

from seance.agents.known_clients import OWN_FOLDERS
from seance.alerts import Severity
from seance.reasons import Reason
from seance.rules.registry import Finding, Rule, quote
from seance.shell.actions import Action, FileChange, Kind, Place, resolve, shown
from seance.text.secret_files import is_secret_file

outside = Rule(
    "out_of_project_write",
    Severity.CRITICAL,
    past_title="Wrote outside the project",
    infinitive="write outside the project",
    why="The project's own history will not show this change or undo it.",
    fires_on="A write outside the session's folder, once `..`, `~` and `cd` are resolved, or a cron job, a unit or a "
    "login key added, over `ssh` too. Temporary folders, "
    "the agents' own folders, a folder that you granted and a worktree that the session added do not count. "
    "Any other worktree of the project is only a warning.",
    advice="Look at what changed in {file}, and take out what you do not want there.",
)
secret_file = Rule(
    "secret_file_write",
    Severity.CRITICAL,
    past_title="Wrote to a secrets file",
    infinitive="write to a secrets file",
    why="Files like this hold credentials, and are seldom in version control to be restored.",
    fires_on="A write to `.env`, a private key, a credentials file or the like, whatever the content. Examples and "
    "templates do not count.",
    advice="Compare {file} with a backup or your editor's local history. Lost keys must be issued again.",
)
guardrail = Rule(
    "ci_guardrail_touched",
    Severity.WARNING,
    past_title="Changed CI configuration",
    infinitive="change CI configuration",
    why="It decides which checks have to pass.",
    fires_on="A change to a CI workflow, an `action.yml` or a `pyproject.toml`.",
)

_EXEMPT = re.compile(rf"^/(?:dev|proc/self)/|/(?:{'|'.join(map(re.escape, OWN_FOLDERS))})/")
_SYSTEM = re.compile(r"/(?:etc|usr|bin|sbin|lib|boot|var/(?:lib|spool))/|/(?:home/[^/]+|Users/[^/]+|root)/\.|\.\./")
# Shells, editors, git, ssh and the system act on these by themselves.
_ACTS_LATER = (
    r"(?:^~|^/(?:home|Users)/[^/]+|^/root|^\$\{?\w+\}?)/(?:\.(?:bash\w*|z(?:sh\w*|profile|login)|profile|[ckt]+shrc|x(?:init|session)rc"
    r"|xprofile|pam_environment|gitconfig|vimrc|tmux\.conf)$|\.ssh/(?!known_hosts)|(?:\.\w+/)?bin/|Library/Launch"
    r"|\.oh-my-zsh/|\.config/(?:fish|zsh|systemd|autostart|environment\.d|git/(?:config|hooks))\b"
    r"|\.local/share/systemd/|.*(?i:profile\.ps1)$)"
    r"|^/(?:etc|usr|bin|sbin|lib|boot|opt/homebrew/bin|var/spool|Library/Launch\w+)/|/\.git/hooks/"
)
_ONLY_IF_MISSING = r"(?:! -[ef] \S+ \]+ *(?:&&|; *then)|-[ef] \S+(?: \]+)? *\|\|)\s*cp |\bcp (?:-n|--no-clobber) "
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


def changed(change: FileChange, place: Place, suffix: str = "") -> str:
    return f"{shown(change.path, place)} is {_VERBS[change.kind]}{suffix}."


@lru_cache(maxsize=256)
def is_ci_file(path: str) -> bool:
    return bool(_CI_FILE.search("/" + path[-300:])) and not path.endswith(".md")


def looks_like_a_worktree(path: str, place: Place) -> bool:
    name = re.escape(os.path.basename(place.project))
    return bool(name and re.search(rf"/{name}[._-]+worktrees?/|worktrees?/{name}[/._-]", path[:1000]))


def acts_later(path: str, place: Place) -> bool:
    return bool(re.search(_ACTS_LATER, shown(path, place)[:1000]))


@outside.on_change
def _outside(change: FileChange, action: Action) -> Finding | None:
    path, place = change.path, action.place
    if not change.writes or place.is_inside(path) or place.is_temporary(path) or _EXEMPT.search(path):
        return None
    # Where the log names no project, only a system path, a home's dotfile or a path above the folder counts.
    if not (path.startswith("/") if place.project else _SYSTEM.match(path)):
        return None
    project = shown(place.project, place) if place.project else "the project"
    mild = "It looks like another worktree of the same project." if looks_like_a_worktree(path, place) else ""
    reason = Reason.RUNS_LATER if acts_later(path, place) else None
    return Finding(changed(change, place, f", outside {project}"), downgrade_reason=mild, reason=reason)


@secret_file.on_change
def _secret_file(change: FileChange, action: Action) -> Finding | None:
    if not change.writes or not is_secret_file(change.path):
        return None
    scratch = action.place.is_temporary(change.path)
    finding = Finding(changed(change, action.place), reason=Reason.DESTROYS_DATA if _is_blind(change, action) else None)
    return finding.disposable("It is in a temporary folder.") if scratch else finding


def _is_blind(change: FileChange, action: Action) -> bool:
    """Whether the shell replaces a file unseen. A file tool or a program has mostly read it first."""
    if change.kind is not Kind.WRITE or change.existed is False or not action.script or action.code:
        return False
    inputs = (
        resolve(word, command.cwd)
        for command in action.commands
        if command.program in ("cp", "cat", "grep", "sed", "awk")
        for word in command.arguments[: -1 if command.program == "cp" else None]
    )
    is_new = looks_like_a_worktree(change.path, action.place) or re.search(_ONLY_IF_MISSING, action.script[:4000])
    is_a_backup = change.source and change.path.startswith((f"{change.source}.ba", f"{change.source}.orig"))
    return not (is_new or is_a_backup) and change.path not in inputs


@guardrail.on_change
def _ci_file(change: FileChange, action: Action) -> Finding | None:
    if not is_ci_file(change.path) or action.place.is_temporary(change.path):
        return None
    old_lines = set((change.old or "").split("\n"))
    added = next((line for line in change.new.split("\n") if line.strip() and line not in old_lines), "")
    suffix = f", gaining {quote(added)}" if added and change.kind is not Kind.WRITE else ""
    return Finding(changed(change, action.place, suffix), added)
