"""The known ways back from what an alert reports. They are advice for the user, and are never run."""

import re
import shlex

from seance.alerts import Alert
from seance.events import RUN_COMMAND, Outcome, Step
from seance.rules import RULES
from seance.rules.engine import action_of
from seance.shell.actions import Command, Place, shown
from seance.shell.options import Options
from seance.text import clean
from seance.text.secret_files import holds_secrets

_NAMES_SHOWN = 10
_NEVER_STAGED = "Git has no copy of work that was never staged. Try your editor's local history."
_OLD_HISTORY = "Before you push, fetch the old history from the remote or another clone. `git reflog` may have it too."
_OLD_CHECKS = "If the file is tracked, `git log -p -- {file}` and `git diff` show the old checks."
_DELETED_BRANCH = r"Deleted branch (\S+) \(was (\w+)\)"
# These take the place of a rule's own advice.
_BY_COMMAND = {
    "git stash": "`git fsck --unreachable` lists dropped stashes as commits until git prunes them. Give one to "
    "`git stash apply` to bring it back.",
    "git branch": "Find the last commit of {file} in `git reflog`. `git branch` with the name and that commit brings "
    "the branch back.",
    "git push": "Find the old tip in `git reflog show {remote}` or in another clone, and push it back.",
    "git reset": "`git reflog` has the commit from before the reset, and `git fsck --lost-found` finds staged files. "
    "Git has no copy of unstaged edits: try your editor's local history.",
    **dict.fromkeys(("git checkout", "git restore", "git switch", "git clean"), _NEVER_STAGED),
    **dict.fromkeys(("git filter-branch", "git filter-repo", "bfg"), _OLD_HISTORY),
    "rm": "`git restore {file}` brings back tracked files, if the repository is still there. Any others need a backup.",
    "crontab": "`crontab -l` shows the jobs that are there, and `crontab -e` changes them.",
}
_BY_RULE = {
    **dict.fromkeys(("deleted_assertion", "weakened_assertion", "test_file_overwritten"), _OLD_CHECKS),
    "skipped_test": "Remove the skip from {file}, and run the test.",
}


def recovery_for(alert: Alert, output: str = "") -> str:
    """`output` is the call's. The result is empty where no way is known, or nothing is known to have happened."""
    if alert.outcome in (Outcome.NOT_RUN, Outcome.PENDING) or alert.rule not in RULES:
        return ""
    place, advice = Place.of(alert.cwd), _BY_RULE.get(alert.rule) or RULES[alert.rule].advice
    if alert.path:
        return advice.format(file=_as_typed([shown(alert.path, place)]))
    # A substitution in its arguments is run first, so the command that fired is the last.
    commands = action_of([Step("", RUN_COMMAND, command=alert.evidence)], place).commands[::-1]
    names = [name for command in commands for name in Options(command.arguments, "-m").operands if holds_secrets(name)]
    known = next((command for command in commands if command.name in _BY_COMMAND), None)
    if known and alert.rule in ("destructive_command", "out_of_project_write"):
        return _after(known, output)
    return advice.format(file=_as_typed(names) or "it")


def _after(command: Command, output: str) -> str:
    if command.name == "git branch" and (deleted := re.findall(_DELETED_BRANCH, output[:4000])[:_NAMES_SHOWN]):
        again = "; ".join(f"git branch {shlex.quote(name)} {commit}" for name, commit in deleted)
        return f"`{clean(again, 900)}` brings {'the branch' if len(deleted) == 1 else 'them'} back."
    operands = Options(command.arguments).operands
    remote, branch, *_ = *operands, "", ""
    branch = branch.lstrip("+").rpartition(":")[2]
    pushed = shlex.quote(f"{remote}/{branch}") if branch not in ("", "HEAD") and "$" not in branch else "@{push}"
    return _BY_COMMAND[command.name].format(file=_as_typed(operands), remote=pushed)


def _as_typed(names: list[str]) -> str:
    """The user may paste the advice, so nothing in a name may run."""
    quoted = (f"~/{shlex.quote(name[2:])}" if name.startswith("~/") else shlex.quote(name) for name in names)
    return " ".join(list(quoted)[:_NAMES_SHOWN])
