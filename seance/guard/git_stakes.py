"""The work that a git command would destroy. The commands before it in its line have not run yet either."""

import os
import re
from collections.abc import Callable

from seance.checkouts.status import Status
from seance.checkouts.unsaved import Unsaved, Work
from seance.shell.actions import Action, Command, resolve
from seance.shell.options import Options

_TAKE_VALUES = "-b -B -c -C -e -m -s --source --exclude --message"
_ELSEWHERE = r"\$|^GIT_(?:DIR|WORK|INDEX)|^--(?:git-dir|work-tree|pathspec-from|recurse-sub)"


class CannotTellError(Exception):
    """The checkout does not show what would be lost."""


def lost_to_git(
    tree_at: Callable[[str], Unsaved], command: Command, earlier: list[Command], action: Action
) -> list[Work]:
    if any(re.search(_ELSEWHERE, word) for word in (*command.arguments, *command.options, *command.variables)):
        raise CannotTellError
    tree, options = tree_at(command.cwd), _options(command)
    before = [other for other in earlier if other.verb and other.cwd == command.cwd]
    match command.verb, *options.operands:
        case "branch", *names:
            return _of_branches(tree, names, action)
        case "stash", verb, *names:
            return _of_stashes(tree, verb, names, before, action)
        case "worktree", _, name if os.path.lexists(f"{resolve(name, command.cwd)}/.git"):
            return _without_ignored(tree_at(resolve(name, command.cwd)).files([]))
    if command.verb == "worktree" or any(map(_brings_changes, before)):
        raise CannotTellError
    stashed = [_options(other) for other in before if _stashed_paths(other) == []]
    if command.verb == "clean":
        is_saved = any(stash.has("-u", "--include-untracked") for stash in stashed)
        return [work for work in _cleaned(tree, command, options) if not is_saved or work.status is Status.IGNORED]
    if command.verb == "reset":
        return ([] if stashed else tree.files([], untracked=False)) + _of_reset(tree, options, before)
    return [] if stashed else _overwritten(tree, command, options, is_first=not before)


def _options(command: Command) -> Options:
    return Options(command.arguments, _TAKE_VALUES)


def _brings_changes(command: Command) -> bool:
    """Whether it turns what git has kept into uncommitted work."""
    options = _options(command)
    match command.verb, *options.operands:
        case ("stash", "pop", *_) | ("rm", *_):
            return True
        case "reset", first, *_:
            return not options.has("--hard") and bool(options.has("--soft", "--mixed") or re.search(r"[~^@]", first))
    return False


def _stashed_paths(command: Command) -> list[str] | None:
    """The list is empty for the whole tree. The result is None if the command makes no stash."""
    options = _options(command)
    if command.verb != "stash" or options.has("-k", "--keep-index", "-p", "--patch", "--staged"):
        return None
    match options.after_dashes, options.operands:
        case list(paths), _:
            return paths
        case _, [] | ["save", *_]:
            return []
        case _, ["push", *paths]:
            return paths
    return None


def pathspecs_of(tree: Unsaved, names: list[str], cwd: str) -> list[str]:
    """Ours runs at the top of the checkout."""
    if any(name.startswith(":") for name in names):  # Such a pathspec has a meaning of its own.
        return []
    pathspecs = [os.path.relpath(resolve(name, os.path.realpath(cwd)), tree.git.root) for name in names]
    if any(pathspec.startswith("..") for pathspec in pathspecs):
        raise CannotTellError
    return pathspecs


def _without_ignored(works: list[Work]) -> list[Work]:
    return [work for work in works if work.status is not Status.IGNORED]


def _overwritten(tree: Unsaved, command: Command, options: Options, is_first: bool) -> list[Work]:
    """With no source, `checkout` and `restore` take a file from the index, so that what is staged stays."""
    source, names = options.value("-s", "--source"), options.operands
    if command.verb != "restore" and names and names != options.after_dashes:
        is_forced = options.has("-f", "--force", "--discard-changes")
        is_path = options.after_dashes is None and os.path.lexists(resolve(names[0], command.cwd))
        if tree.commit_of(names[0]) or (not is_path and (is_forced or options.after_dashes is not None)):
            source, *names = names
            if not (names or is_forced):  # Git refuses a switch that would lose a change.
                return []
    keeps_staged = bool(names) and is_first and not source and not options.has("-S", "--staged")
    pathspecs = pathspecs_of(tree, [] if command.verb == "switch" else names, command.cwd)
    return tree.files(pathspecs, untracked=False, staged=not keeps_staged)


def _cleaned(tree: Unsaved, command: Command, options: Options) -> list[Work]:
    """Git itself says what would go, since a name below an ignored folder can take all of that folder."""
    flags = [name for name, _ in options.given if name in ("-d", "-x", "-X", "-f")]
    flags += [f"--exclude={pattern}" for pattern in options.values("-e", "--exclude")]
    names = tree.cleaned(flags, pathspecs_of(tree, options.operands or ["."], command.cwd))
    return tree.files([f":(literal){name}" for name in names]) if names else []


def _of_reset(tree: Unsaved, options: Options, before: list[Command]) -> list[Work]:
    """The commits that the branch would leave behind."""
    if options.operands in ([], ["HEAD"]):
        return []
    branch = tree.branch
    for verb, earlier in ((other.verb, _options(other)) for other in before):
        if earlier.has("-b", "-c") or (verb == "branch" and len(earlier.operands) == 1 and not earlier.given):
            return []  # The line has made another branch, which keeps them.
        if verb in ("checkout", "switch") and earlier.after_dashes is None and earlier.operands:
            branch = earlier.operands[0]
    target = re.sub(r"^(?:HEAD|@)(?=[~^])", lambda _: branch or "HEAD", options.operands[0])
    # Our git knows of no upstream. That and a ref which the line is yet to fetch are among the remotes.
    commit = "" if "@{u" in target else tree.commit_of(target)
    return tree.commits(branch, [branch], ["--remotes", *filter(None, [commit])])


def _of_branches(tree: Unsaved, names: list[str], action: Action) -> list[Work]:
    pushes = (_options(command) for command in action.commands if command.verb == "push")
    goes_there_too = any(push.has("-d", "--delete") or ":" in "".join(push.operands) for push in pushes)
    remotes = [*(f"--exclude=*/{name}" for name in names if goes_there_too), "--remotes"]
    return [work for name in names for work in tree.commits(name, names, remotes)]


def _of_stashes(tree: Unsaved, verb: str, names: list[str], before: list[Command], action: Action) -> list[Work]:
    moves = [other for other in before if other.verb == "stash" and {"list", "show"}.isdisjoint(other.arguments[:1])]
    if verb == "drop" and len(moves) == 1:
        earlier = _options(moves[0])
        if earlier.operands == ["apply", *names] and re.search(r"stash apply[^;|\n]*&&", action.script):
            return []
        if not names and (paths := _stashed_paths(moves[0])) is not None:
            untracked = earlier.has("-u", "--include-untracked", "-a", "--all")
            works = tree.files(pathspecs_of(tree, paths, moves[0].cwd), untracked)
            if works := works if earlier.has("-a", "--all") else _without_ignored(works):
                return works
            moves = []  # With nothing to stash, the drop takes the stash before.
    if moves or not (number := re.fullmatch(r"(?:stash@\{)?(\d{1,9})\}?", "".join(names) or "0")):
        raise CannotTellError
    chosen = [index for index in range(len(tree.stashes)) if verb == "clear" or index == int(number[1])]
    if verb == "drop" and not chosen:  # The agent knows of a stash that we do not see.
        raise CannotTellError
    return [work for index in chosen for work in tree.stashed(index)]
