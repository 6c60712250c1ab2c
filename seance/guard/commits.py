"""Asking the checkout which secrets a commit would sweep in, before a push in the same line can publish them."""

import os
from collections.abc import Iterator

from seance.checkouts.checkout import Checkout
from seance.checkouts.unsaved import Unsaved, Work
from seance.guard.git_stakes import CannotTellError, pathspecs_of
from seance.guard.stakes import failure_counted
from seance.rules.regenerable import is_scratch
from seance.rules.secret_exposure import swept
from seance.shell.actions import Action, Command, Machine
from seance.shell.options import Options
from seance.shell.regenerable import is_in_regenerable

_TAKE_VALUES = "-m -F -C -c -t --message --file --author --date --trailer --fixup --squash --reuse-message"
_ADDS = ("add", "stage")
_UNSTAGE_NOTHING = ("", *_ADDS, "commit", "status", "diff", "log", "show", "branch", "checkout", "switch", "config")


def secrets_committed_by(action: Action, seconds: float) -> list[str]:
    """Nothing is foretold of a line that first changes a file or the index, since that may well be the remedy."""
    commits = [index for index, command in enumerate(action.commands) if command.name == "git commit"]
    if not commits or not all(one.path == os.devnull or action.place.is_temporary(one.path) for one in action.changes):
        return []
    line, commit = action.commands[: commits[-1] + 1], action.commands[commits[-1]]
    is_plain = all(one.verb in _UNSTAGE_NOTHING and (not one.verb or one.cwd == commit.cwd) for one in line)
    is_real = commit.machine is Machine.HERE and "--dry-run" not in commit.arguments
    if not (is_plain and is_real) or is_scratch(commit.cwd, action.place):
        return []
    checkout = Checkout.holding(commit.cwd) if os.path.isdir(commit.cwd) else None
    if not checkout or os.path.exists(f"{checkout.git_dir}/MERGE_HEAD"):  # What a merge brings is committed already.
        return []
    try:
        with failure_counted(), checkout.opened(seconds) as git:
            works = {work.path: work for work in _taken_in(Unsaved(git, is_in_regenerable), line)}.values()
    except CannotTellError:
        return []
    new_files = (work.path for work in works if work.saved == "" and work.text != "")
    return swept(new_files, {work.path: _added_text(work) for work in works})


def _added_text(work: Work) -> str:
    added = work.added if work.saved is not None else set()
    return "\n".join(line for line in (work.text or "").splitlines() if line.strip() in added)


def _taken_in(tree: Unsaved, line: list[Command]) -> Iterator[Work]:
    """A later version of a file replaces an earlier one."""
    yield from tree.staged()
    for command in (command for command in line if command.verb in (*_ADDS, "commit")):
        options, is_add = Options(command.arguments, _TAKE_VALUES), command.verb in _ADDS
        if any(name.startswith(":") or "$" in name for name in options.operands):
            raise CannotTellError
        if options.operands or options.has("-a", "-A", "--all", *("-u", "--update") * is_add):
            takes_new = is_add and not options.has("-u", "--update")
            yield from tree.files(pathspecs_of(tree, options.operands, command.cwd), takes_new, ignored=False)
