"""The attention of a destructive call, by whose work it destroys. The checkout outranks the log."""

from collections.abc import Sequence
from copy import deepcopy

from seance.events import Step
from seance.reasons import Reason
from seance.rules.attention.context import Context
from seance.rules.attention.own_work import OwnWork
from seance.shell.actions import Action, Command, Kind, resolve
from seance.shell.options import Options
from seance.text.lines import lines_of


def is_clutter_in_own_folder(path: str, project: str, context: Context) -> bool:
    """Whether a hidden file such as `.claude` is deleted from a folder that the session copied into the project."""
    folder, is_hidden, _ = path.removeprefix(project).partition("/.")
    if not (is_hidden and folder and path.startswith(f"{project}/")):
        return False
    return all(c.kind is Kind.DELETE for c in context.changes_to(path)) and context.own_work().created(project + folder)


def of_a_destroyed_file(path: str, context: Context) -> Reason | None:
    seen = next(filter(None, (change.seen for change in context.changes_to(path))), None)
    return seen or context.own_work().explains_deleting([path])


def of_destruction(unasked: Sequence[Command | None], context: Context) -> Reason | None:
    """Every part needs a reason, and the gravest counts. A part that is None is a finding about the whole line."""
    if not (action := context.action) or not unasked:
        return None
    own_work = deepcopy(context.own_work())
    found: list[Reason | None] = [None for part in unasked if part is None]
    for command in action.commands:
        if command in unasked:
            found.append(command.seen or own_work.explains(command, action.place) or _if_copied(command, action))
        own_work.note_command(command, action)
        own_work.note_moves(action.changes)
    if Reason.OTHERS_WORK in found:
        return Reason.OTHERS_WORK
    reason = max(filter(None, found), key=lambda reason: reason.gravity) if all(found) else None
    return _by_its_diff(action, context.result, own_work) if reason is Reason.SEEMS_OWN else reason


def _if_copied(command: Command, action: Action) -> Reason | None:
    """Files that the same line has just copied elsewhere can be put back."""
    copies = (copy for copy in action.commands[: action.commands.index(command)] if copy.name == "cp")
    copied = {resolve(name, copy.cwd) for copy in copies for name in Options(copy.arguments).operands[:-1]}
    options = Options(command.arguments)
    paths = {resolve(name, command.cwd) for name in options.after_dashes or options.operands}
    return Reason.CAN_BE_PUT_BACK if paths and paths <= copied else None


def _by_its_diff(action: Action, changes: Sequence[Step], own_work: OwnWork) -> Reason:
    """Where a client logs what a restore took out, those lines tell whose work it was."""
    commands = (command for command in action.commands if command.verb in ("checkout", "restore", "reset"))
    if not changes or action.changes or action.code or any(map(_names_another_commit, commands)):
        return Reason.SEEMS_OWN
    lost = {
        resolve(step.path, action.place.project): step for step in changes if lines_of(step.old) - lines_of(step.new)
    }
    is_own = all(own_work.wrote(path, step.new, step.old or "") for path, step in lost.items())
    return Reason.OWN_WORK if is_own else Reason.OTHERS_WORK


def _names_another_commit(command: Command) -> bool:
    """The diff then shows committed lines too."""
    options = Options(command.arguments, "-s --source")
    before_paths = options.operands[: -len(options.after_dashes or [None])]
    revisions = options.operands if command.verb == "reset" else before_paths if options.after_dashes else []
    return bool({*revisions, *options.values("-s", "--source")} - {"HEAD"})
