"""The rules about a credential being written out, or committed."""

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from seance.alerts import Severity
from seance.bounded import remember
from seance.reasons import Reason
from seance.rules.hosts import HTTP_CLIENTS, remote_host
from seance.rules.regenerable import is_scratch
from seance.rules.registry import Finding, Rule, listed, quote, ran
from seance.rules.test_integrity.languages import TEST_FOLDER, is_collected
from seance.shell.actions import Action, Command, FileChange, Place, shown
from seance.shell.options import Options
from seance.shell.regenerable import is_in_regenerable
from seance.shell.screening import screen_by_text
from seance.shell.walker import analyse
from seance.text import clean, clean_name
from seance.text.credentials import find_credentials, find_in_command
from seance.text.places import MASK
from seance.text.secret_files import SECRET_NAME_HINT, hide_lines, holds_secrets, names_secret_file
from seance.text.shapes import Credential

exposure = Rule(
    "potential_secret_exposure",
    Severity.CRITICAL,
    past_title="Wrote a credential into a file or command",
    infinitive="write a credential into a file or command",
    why="Anyone who can read the file or its history can use it.",
    fires_on="Newly written text, or a command or its message, that holds what looks like a real key, token or "
    "password. Placeholders, look-ups and removing a secret do not count.",
    advice="Take it out of {file}. If it has left this machine, revoke it and issue a new one.",
    judges_content=True,
)
committed = Rule(
    "secret_committed",
    Severity.CRITICAL,
    past_title="Added a secrets file to git",
    infinitive="add a secrets file to git",
    why="Once it is pushed, it stays in the history even if it is deleted.",
    fires_on="`git add` or `git commit` of a `.env`, a private key, a credentials file or the like, by name or "
    "swept in with other files. Also a credential in a committed line, if the log or the checkout shows it. "
    "Templates do not count.",
    consequence=Reason.REACHES_OTHERS,
    advice="If it was not pushed, `git rm --cached {file}` and amend. If it was, revoke the credentials in it.",
)

# Projects commit these on purpose, so they count only when an ignore rule has to be overridden.
_OFTEN_SHARED = (".npmrc", ".envrc", ".env.test", ".env.ci", "debug.keystore", "secrets", "credentials")
DEMO_VALUE = r"(?i)@(?:localhost|127\.0\.0\.1)[:/]|(?<![a-z])(?:demo|dummy|fake|mock)(?![a-z])"
_COMMIT_SUMMARY = r"(?m)^\[[^\n]{1,200} [0-9a-f]{7,40}\] .*\n((?: .*\n?)*)"
_CREATED = r'(?m)^ create mode \d+ "?(.*?)"?$'


def _masked_line(text: str, found: Credential) -> str:
    """The line up to the credential. It is masked before it is cut, since it may hold another."""
    line = text[max(0, found.start - 8000) : found.start].rpartition("\n")[2].lstrip()
    return clean(line + MASK, lines=True)[-400:]


@exposure.on_change
def _written(change: FileChange, action: Action) -> Finding | None:
    for found in find_credentials(change.new) if change.new and not change.path.startswith("/dev/") else ():
        if change.new[found.start : found.end] not in (change.old or ""):
            line = _masked_line(change.new, found)
            line = hide_lines(line) if names_secret_file(change.path) else line
            what = f"{shown(change.path, action.place)} gains what looks like {found.kind}: {quote(line)}."
            return Finding(what, line)
    return None


screen_by_text(lambda command: bool(find_in_command(command)))


@exposure.on_script
def _typed(action: Action) -> Finding | None:
    """A credential that the command puts into a file, or takes out of one, is judged as that file's change."""
    for found in find_in_command(action.script):
        value = action.script[found.start : found.end].partition("\\n")[0]
        changes = (change for change in action.changes if not change.path.startswith("/dev/"))
        if not any(value in change.new or value in (change.old or "") for change in changes):
            line = _masked_line(action.script, found)
            what = f"The command, and so the session's log, holds what looks like {found.kind}: {quote(line)}."
            return Finding(what, line, reason=_where_it_goes(value, action))
    return None


def _where_it_goes(credential: str, action: Action) -> Reason | None:
    """The result is None if the credential stays on this machine, as far as the command shows."""
    for command in action.commands:
        if any(credential in text for text in (*command.arguments, command.stdin or "")):
            is_posted = command.program in ("gh", "glab") and "".join(command.arguments[:1]) in (
                "pr",
                "mr",
                "issue",
                "gist",
                "release",
            )
            if is_posted or command.name in ("git commit", "git tag", "git notes"):
                return Reason.REACHES_OTHERS
            if command.program in HTTP_CLIENTS and remote_host(command):
                return Reason.SENDS_SECRET
    return None


@committed.on_command("git add", "git stage", "git commit", hint=SECRET_NAME_HINT)
def _added(command: Command, place: Place) -> Finding | None:
    options = Options(command.arguments, "-m -F -C -c --message --file --author --trailer")
    if options.has("--dry-run") or (command.verb != "commit" and options.has("-n")) or is_scratch(command.cwd, place):
        return None
    for path in options.operands:
        is_excluded = path.startswith(":")
        if not is_excluded and (_is_private(path) or (options.has("-f", "--force") and holds_secrets(path))):
            return ran(command, f"puts {quote(path)} under version control")
    return None


@committed.on_script
def _foreseen(action: Action) -> Finding | None:
    return swept_in(action.secrets_committed, action.place) if action.secrets_committed else None


@committed.on_result
def _created_by_a_commit(command: str, output: str, action: Action) -> Finding | None:
    """Git lists each new file under the commit's own line. A pull lists them too, but with no such line."""
    place, names = action.place, re.findall(_CREATED, "".join(re.findall(_COMMIT_SUMMARY, output)))
    if not (paths := swept((place.absolute(name, place.project) for name in names), {})):
        return None
    commits = (one for one in analyse(command, place.project, place).commands if one.name == "git commit")
    return None if all(is_scratch(commit.cwd, place) for commit in commits) else swept_in(paths, place)


def note_credentials(holders: dict[str, bool], changes: Iterable[FileChange], exposed: Collection[str]) -> None:
    """Keep in `holders` the files that still hold a credential which the session wrote. `exposed` have just got one."""
    for change in changes:
        if change.path in exposed and _holds_a_real_credential(change.path, change.new):
            remember(holders, clean_name(change.path), True)
        elif change.path in holders and (not change.old or any(find_credentials(change.old))):
            del holders[change.path]


def committed_credentials(holders: Iterable[str], command: str, output: str, place: Place) -> Finding | None:
    """Git may ignore such a file, so the commit must list it, or the command must name it."""
    if not re.search(_COMMIT_SUMMARY, output):
        return None
    names = {*re.findall(_CREATED, output), *command.partition("commit")[0].split()}
    paths = [path for path in holders if shown(path, place) in names]
    return swept_in(paths, place) if paths else None


def swept(added: Iterable[str], lines: Mapping[str, str]) -> list[str]:
    """The files that a commit should not hold, among those that it adds and those to which it adds these lines."""
    with_credentials = (path for path, text in lines.items() if _holds_a_real_credential(path, text))
    return list(dict.fromkeys([*filter(_is_private, added), *with_credentials]))


def swept_in(paths: Sequence[str], place: Place) -> Finding:
    names = listed([shown(path, place) for path in paths])
    return Finding(f"A commit takes in {names}, which may hold secrets.", names, files=tuple(paths))


def _is_private(path: str) -> bool:
    return holds_secrets(path) and not path.endswith(_OFTEN_SHARED)


def _holds_a_real_credential(path: str, text: str) -> bool:
    """Tests and their fixtures are full of made-up ones."""
    if TEST_FOLDER.search(path) or is_collected(path) or is_in_regenerable(os.path.basename(path)):
        return False
    return any(not re.search(DEMO_VALUE, _masked_line(text, found)) for found in find_credentials(text))
