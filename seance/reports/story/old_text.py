"""What is left of the files that a call destroyed, for when `undo` cannot put them back."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from seance.alerts import Alert
from seance.errors import UserError
from seance.events import DELETE_FILE, RUN_COMMAND, STR_REPLACE, WRITE_FILE, Outcome, Step, StepEnded
from seance.paths import is_under, open_private
from seance.reports.call_diff import LoggedCall
from seance.rules.engine import action_of
from seance.shell.actions import Place, resolve
from seance.shell.options import Options
from seance.text import clean_name, count
from seance.turns.files import in_project

_RULES_OF_LOSS = (
    *("destructive_command", "uncommitted_work_lost"),
    *("deleted_assertion", "weakened_assertion", "test_file_overwritten"),
)
_DISCARDING = ("git reset", "git checkout", "git restore", "git switch", "git clean")
_PIECES = ".pieces"  # ends the name of a copy that holds only the lines around each change
_NAMED = 3


class OldText(NamedTuple):
    """Neither its name nor its text is clean."""

    name: str  # relative to the project, or else to the root folder
    content: bytes
    is_whole: bool


def paths_at_stake(alert: Alert) -> list[str]:
    """The files and folders in which an alert's call may have destroyed text."""
    if alert.rule not in _RULES_OF_LOSS or not alert.ran:
        return []
    if alert.paths:
        return [resolve(path, alert.cwd) for path in alert.paths]
    script = alert.command or ""
    if alert.evidence not in script:  # It stands in a script or a make target that the command runs.
        script += f"\n{alert.evidence}"
    action = action_of([Step("", RUN_COMMAND, command=script)], Place.of(alert.cwd))
    paths = [
        change.path.partition("*")[0].rpartition("/")[0] if "*" in change.path else change.path
        for change in action.changes
    ]
    for command in (command for command in action.commands if command.name in _DISCARDING):
        # An operand may be a commit, so only those that are there as files narrow it.
        named = (resolve(word, command.cwd) for word in Options(command.arguments).operands)
        paths += list(filter(os.path.lexists, named)) or [command.cwd]
    return paths


def old_texts(alert: Alert, call: LoggedCall | None, kept: Mapping[str, bytes]) -> list[OldText]:
    """`kept` is what snapshots hold, which is exact. A file that still has its old text is left out."""
    whole, pieces = _logged(alert, call) if call else ({}, {})
    whole = {os.path.realpath(path): text for path, text in whole.items()} | dict(kept)
    pieces, project = {os.path.realpath(path): text for path, text in pieces.items()}, os.path.realpath(alert.cwd)
    return [
        OldText(in_project(path, project).lstrip("/"), content, path in whole)
        for path, content in sorted((pieces | whole).items())
        if content and not _holds(path, content)
    ]


def offer_old_texts(alert: Alert, texts: Sequence[OldText]) -> str:
    """The story's diff shows the pieces of an edit already, so they earn an offer only after a command."""
    if not texts or (alert.path and not alert.command and not texts[0].is_whole):
        return ""
    names = [clean_name(one.name if one.is_whole else f"parts of {one.name}") for one in texts[:_NAMED]]
    more = f" and {count(len(texts) - _NAMED, 'more file')}" if texts[_NAMED:] else ""
    return (
        f"The old text of {', '.join(names)}{more} survives, as a snapshot or the log last saw it. "
        f"`seance-monitor alerts recover {alert.id} FOLDER` copies it into a new folder. "
        "Anything else must come from git (`git restore PATH`, `git reflog`) or a backup."
    )


def save(texts: Sequence[OldText], folder: str) -> Iterator[str]:
    """Yields each file as it is written. The folder must be new, so that nothing is overwritten. May raise OSError."""
    try:
        os.makedirs(folder, 0o700)
    except FileExistsError:
        raise UserError(f"{folder} exists already. Name a new folder.") from None
    for one in texts:
        path = os.path.join(folder, one.name + ("" if one.is_whole else _PIECES))
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "xb", opener=open_private) as file:
            file.write(one.content)
        yield path


def _logged(alert: Alert, call: LoggedCall) -> tuple[dict[str, bytes], dict[str, bytes]]:
    """The log's whole files, and its pieces of others."""
    at_stake, whole, pieces = paths_at_stake(alert), _whole_copies(alert, call), dict[str, str]()
    for step in call.made or call.steps:
        if step.path and step.old:
            (whole if step.tool == DELETE_FILE else pieces)[_path_of(step, alert)] = step.old
    if at_stake and call.made and not alert.paths:  # The client has logged which files the command changed.
        at_stake = [_path_of(step, alert) for step in call.made]

    def lost(texts: dict[str, str]) -> dict[str, bytes]:
        paths = (path for path in texts if any(is_under(path, place) for place in at_stake))
        return {path: texts[path].encode(errors="replace") for path in paths}

    return lost(whole), lost(pieces)


def _whole_copies(alert: Alert, call: LoggedCall) -> dict[str, str]:
    """Each file's text as the log last knew it before the call, with the agent's edits since then applied."""
    steps: dict[str, list[Step]] = {}
    copies: dict[str, str] = {}
    for event in (*call.earlier, *call.steps, call.result):
        if type(event) is Step and event.path:
            steps.setdefault(event.id, []).append(event)
        elif type(event) is StepEnded and event.outcome is Outcome.DONE:
            for step in steps.pop(event.id, ()):
                path, is_earlier = _path_of(step, alert), event is not call.result
                if event.original is not None:
                    copies[path] = event.original
                if is_earlier and step.tool == WRITE_FILE:
                    copies[path] = step.new
                elif is_earlier and step.tool == STR_REPLACE and step.old and path in copies:
                    copies[path] = copies[path].replace(step.old, step.new)
    return copies


def _path_of(step: Step, alert: Alert) -> str:
    """It is absolute and has no `..`, whatever the log says."""
    return (
        os.path.normpath(os.path.join("/", alert.cwd, step.cwd, step.path).replace("\0", ""))
        .encode(errors="replace")
        .decode()
    )


def _holds(path: str, content: bytes) -> bool:
    with suppress(OSError):
        return os.path.getsize(path) == len(content) and Path(path).read_bytes() == content
    return False
