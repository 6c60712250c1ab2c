"""With no guard, the checkout cannot be asked before a call. The snapshot at the turn's start speaks for it."""

import re

from seance.checkouts.turn_start import TurnStart
from seance.paths import is_under
from seance.reasons import Reason
from seance.rules.attention.context import Context
from seance.rules.attention.own_git import arrivals_by
from seance.rules.regenerable import is_regenerable
from seance.shell.actions import Command, Machine, Place, resolve
from seance.shell.options import Options


def with_turn_start(context: Context, start: TurnStart) -> Context:
    """The context, with each command marked that discards files only where the turn found nothing uncommitted."""
    if not (action := context.action):
        return context
    arrivals = [*context.own_work().git.arrivals, *(path for one in action.commands for path in arrivals_by(one))]
    start = start._replace(uncommitted=start.uncommitted + arrivals)
    commands = [
        command._replace(seen=Reason.CLEAN_AT_START) if _was_clean(command, start, action.place) else command
        for command in action.commands
    ]
    return context._replace(action=action._replace(commands=commands))


def _was_clean(command: Command, start: TurnStart, place: Place) -> bool:
    options = Options(command.arguments, "-e -s --source --exclude")
    held = start.uncommitted
    match command.name:
        case "rm" | "rimraf":
            names, held = options.operands, held + start.ignored
        case "git checkout" | "git restore" | "git clean" if not options.has("-x", "-X"):
            is_whole = command.verb == "checkout" and options.has("-f", "--force")
            names = [start.root] if is_whole else options.after_dashes or options.operands or ["."]
        case "git reset" if options.operands in ([], ["HEAD"]):
            names = [start.root]
        case _:
            return False
    paths = [re.split(r"/[^/]*[*?[]", resolve(name, command.cwd))[0] for name in names]
    holds_history = not command.verb and any(is_under(f"{start.root}/.git", path) or "/.git/" in path for path in paths)
    if command.machine is not Machine.HERE or command.options or holds_history or re.search(r"[$:]", "".join(names)):
        return False
    others = [other for other in held if not is_regenerable(other, "", place)]
    return is_under(command.cwd, start.root) and all(
        is_under(path, start.root) and not any(is_under(path, other) or is_under(other, path) for other in others)
        for path in paths
    )
