"""The attention of lost work: the user may have asked for that, or it may have been the session's own."""

from seance.alerts import Alert
from seance.reasons import Reason
from seance.rules.attention.context import Context
from seance.rules.attention.prompts import Words
from seance.rules.attention.requests import of_all
from seance.shell.actions import Command, resolve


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
