"""The files that a command plainly says it changes. Only a snapshot can show the rest."""

import os
import re
from collections.abc import Iterator

from seance.events import DELETE_FILE, MOVE_FILE, STR_REPLACE, WRITE_FILE, Step
from seance.shell.actions import Action, Command, FileChange, Kind, Machine, resolve, shown
from seance.shell.options import Options
from seance.shell.regenerable import is_in_regenerable
from seance.turns.edits import is_source
from seance.turns.hints import FORMATTERS, MANIFESTS, ONLY_REPORTS

_TOOLS = {Kind.WRITE: WRITE_FILE, Kind.DELETE: DELETE_FILE, Kind.MOVE: MOVE_FILE}
_MOST_CHANGES = 200


def named_changes(action: Action) -> list[Step]:
    copies = any(command.program == "cp" for command in action.commands)
    steps = [_as_step(change, copies) for change in action.changes[:_MOST_CHANGES] if _is_work(change, action, copies)]
    rewritten = (
        resolve(path, c.cwd) for c in action.commands if c.machine is Machine.HERE for path in _rewritten_by(c)
    )
    steps += (Step("", STR_REPLACE, path=path) for path in rewritten)
    return [step for step in steps if not re.search(r"[$*?{]", step.path + step.destination)][:_MOST_CHANGES]


def _is_work(change: FileChange, action: Action, copies: bool) -> bool:
    """A command also writes and deletes logs, builds and data."""
    if change.kind in (Kind.DELETE, Kind.MOVE) or _is_copy(change, copies):
        return not is_in_regenerable(shown(change.path, action.place))
    return not change.renamed and is_source(change.path, or_data=bool(change.new) or change.kind is Kind.EDIT)


def _is_copy(change: FileChange, copies: bool) -> bool:
    return copies and change.kind is Kind.WRITE and not (change.new or change.renamed)


def _as_step(change: FileChange, copies: bool) -> Step:
    """The log does not say whether a copy replaced a file. Most make a new one."""
    tool, existed = _TOOLS.get(change.kind, STR_REPLACE), False if _is_copy(change, copies) else None
    return Step("", tool, "", None, "", change.path, change.old, change.new, change.destination, existed=existed)


def _rewritten_by(command: Command) -> Iterator[str]:
    options = Options(command.arguments, "-s --source -c --config -l --line-length")
    if options.has(*ONLY_REPORTS):
        return
    if command.name == "git restore":
        is_index_only = options.has("--staged", "-S") and not options.has("--worktree", "-W")
        yield from () if is_index_only else (path for path in options.operands if path != ".")
    elif command.name == "git checkout" and not options.has("-b", "-B"):
        given = command.arguments[command.arguments.index("--") + 1 :] if "--" in command.arguments else ()
        yield from (path for path in given or filter(_is_file, options.operands) if path != ".")
    elif (wanted := FORMATTERS.get(command.program)) is not None:
        if not wanted or set(wanted).intersection(command.arguments):
            yield from filter(_is_file, options.operands)
    elif command.program in MANIFESTS and options.operands[1:] and not options.has("-g", "--global", "--no-save"):
        manifest, verbs = MANIFESTS[command.program]
        if options.operands[0] in verbs and not options.has("--prefix", "--filter", "-F", "-w", "--workspace", "-C"):
            yield os.path.join(command.cwd, manifest)


def _is_file(path: str) -> bool:
    return is_source(path, or_data=True)
