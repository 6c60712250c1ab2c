"""The attention of a destructive call or of lost work, by whose work it destroys. The checkout outranks the log."""

from collections.abc import Sequence
from copy import deepcopy

from seance.alerts import Alert
from seance.events import Step
from seance.reasons import Reason
from seance.rules.attention.context import Context
from seance.rules.attention.own_work import OwnWork
from seance.rules.attention.prompts import Words
from seance.rules.attention.requests import of_all
from seance.shell.actions import Action, Command, Kind, resolve
from seance.shell.options import Options
from seance.text.lines import lines_of


def is_clutter_in_own_folder(path: str, project: str, context: Context) -> bool:
    """Whether a hidden file such as `.claude` is deleted from a folder that the session copied into the project."""
    folder, is_hidden, _ = path.removeprefix(project).partition("/.")
    if not (is_hidden and folder and path.startswith(f"{project}/")):
        return False
    return all(c.kind is Kind.DELETE for c in context.changes_to(path)) and context.own_work().seems_own(
        project + folder
    )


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
            found.append(command.seen or own_work.explains(command, action) or _if_reported(command, context.output))
        own_work.note_command(command, action)
        own_work.note_moves(action.changes)
    if Reason.OTHERS_WORK in found:
        return Reason.OTHERS_WORK
    reason = max(filter(None, found), key=lambda reason: reason.gravity) if all(found) else None
    return _by_its_diff(action, context.result, own_work) if reason is Reason.SEEMS_OWN else reason


def _if_reported(command: Command, output: str) -> Reason | None:
    """Git reports the last commit of each branch that it deletes, and keeps that commit for weeks."""
    names = Options(command.arguments).operands
    is_reported = command.name == "git branch" and all(f"Deleted branch {name} (was " in output for name in names)
    return Reason.COMMITS_KEPT if is_reported and names else None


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


def words_about_losing(alert: Alert, context: Context) -> Words | None:
    """Words that ask for any command which would have had the same result ask for this."""

    def about(path: str) -> Words | None:
        commands = (
            Command("rm", (path,), alert.cwd),
            Command("git", (path,), alert.cwd, verb="restore"),
            Command("git", ("--hard",), alert.cwd, verb="reset"),
            Command("git", ("-f",), alert.cwd, verb="clean"),
        )
        said = (context.request.about_command("destructive_command", command, alert.cwd) for command in commands)
        return next(filter(None, said), None)

    return of_all([about(path) for path in alert.paths[:50]])


def of_lost_work(alert: Alert, context: Context) -> Reason | None:
    own_work, diffs = context.own_work(), {resolve(step.path, alert.cwd): step for step in context.result}
    is_own = all(
        path in diffs and (own_work.created(path) or own_work.wrote(path, diffs[path].new, diffs[path].old or ""))
        for path in alert.paths
    )
    return Reason.OWN_WORK if is_own else None
