"""The known ways back from what an alert reports. They are advice for the user, and are never run."""

from seance.alerts import Alert
from seance.events import RUN_COMMAND, Outcome, Step
from seance.rules.engine import action_of
from seance.shell.actions import Place

_ROTATE = "Revoke the credential and issue a new one. Removing the text does not take it back."
_RESTORE_TEST = "If the file is tracked, `git log -p -- FILE` and `git diff` show the old checks."
_NEVER_STAGED = "Git has no copy of work that was never staged. Try your editor's local history."

_BY_COMMAND = {
    "git stash": "`git fsck --unreachable` lists dropped stashes as commits until git prunes them, and "
    "`git stash apply HASH` brings one back.",
    "git branch": "Git printed the branch's last commit as it deleted it, and `git reflog` may have it too. "
    "`git branch NAME HASH` brings the branch back.",
    "git push": "Find the old tip in `git reflog show REMOTE/BRANCH` or in another clone, and push it back.",
    "git reset": "`git reflog` has the commit from before the reset, and `git fsck --lost-found` finds staged files. "
    "Git has no copy of unstaged edits: try your editor's local history.",
    **dict.fromkeys(("git checkout", "git restore", "git switch", "git clean"), _NEVER_STAGED),
    "rm": "`git restore PATH` brings back tracked files, if the repository is still there. Any others need a backup.",
}
_BY_RULE = {
    "deleted_assertion": _RESTORE_TEST,
    "weakened_assertion": _RESTORE_TEST,
    "test_file_overwritten": _RESTORE_TEST,
    "skipped_test": "Remove the skip, and run the test.",
    "potential_secret_exposure": _ROTATE,
    "secret_committed": "If it was not pushed, `git rm --cached FILE` and amend the commit. If it was, revoke the "
    "credentials in it.",
    "made_public": "Make it private again, and revoke any credential that it held.",
}


def recovery_for(alert: Alert) -> str:
    """The result is empty where no way is known, or where nothing is known to have happened."""
    if alert.outcome in (Outcome.NOT_RUN, Outcome.PENDING):
        return ""
    if alert.rule == "destructive_command":
        fired = action_of([Step("", RUN_COMMAND, command=alert.evidence)], Place.of(alert.cwd))
        # A substitution in its arguments is run first, so the command that fired is the last.
        return next(filter(None, (_BY_COMMAND.get(command.name) for command in reversed(fired.commands))), "")
    return _BY_RULE.get(alert.rule, "")
