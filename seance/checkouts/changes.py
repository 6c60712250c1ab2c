"""What changed between two snapshots of one checkout. Git does the comparing, and only of the paths that differ."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from seance.checkouts.blobs import NewContent, object_path, scratch_tree
from seance.checkouts.safe_git import SafeGit, fields, joined
from seance.checkouts.snapshots import LeftOut, Snapshot, Why, left_out_stamp
from seance.checkouts.status import LINK, SUBMODULE, Entry, is_inside, is_same
from seance.events import ChangeKind

_Versions = dict[str, tuple[Entry | None, Entry | None]]
_CONVERSIONS = ("eol", "ident", "working-tree-encoding")


class Change(msgspec.Struct, frozen=True):
    path: str  # from the checkout's root; a folder that was left out ends in a slash
    change: ChangeKind
    old_path: str = ""  # of a renamed file
    before: Entry | None = None
    after: Entry | None = None
    added: int = 0  # lines
    removed: int = 0
    left_out: Why | None = None  # If set, the change is known of, but can be neither shown nor undone.


class Difference(NamedTuple):
    path: str
    is_tracked: bool
    texts: Callable[[], tuple[str, str]]  # the old and the new; to be called before the next difference is taken


def changes_between(before: Snapshot, after: Snapshot) -> list[Change]:
    if is_unchanged(before, after):
        return []
    with after.checkout.opened() as git:
        versions, left_out = _compare(git, before, after)
        counted = _count_lines(git, versions) if versions else ()
        return sorted([*counted, *left_out, *_only_permissions(before, after)], key=lambda change: change.path)


def _only_permissions(before: Snapshot, after: Snapshot) -> Iterator[Change]:
    """Git sees no change in these, so they are known only among the uncommitted files."""
    for path, old in before.files.items():
        new = after.files.get(path)
        if old and new and is_same(old, new) and len({old.permissions, new.permissions} - {None}) == 2:
            yield Change(path, "modified", before=old, after=new)


def differences(before: Snapshot, after: Snapshot) -> Generator[Difference, None, None]:
    """These come sooner than `changes_between` does, and `after` need not have stored its content."""
    if is_unchanged(before, after):
        return
    untracked = {path for one in (before, after) for path in (*one.files, *one.left_out) if path not in one.committed}
    with after.checkout.opened() as git:
        versions, left_out = _compare(git, before, after)
        for change in left_out:
            if change.left_out is not Why.IGNORED:
                yield Difference(change.path, change.path not in untracked, lambda: ("", ""))
        for path, pair in versions.items():
            yield Difference(path, path not in untracked, partial(_texts, git, path, *pair))


def _texts(git: SafeGit, path: str, old: Entry | None, new: Entry | None) -> tuple[str, str]:
    """Both are empty unless a plain file had its content changed, and nothing else."""
    if not (old and new and old.mode == new.mode != LINK):
        return "", ""
    if os.path.exists(object_path(new.blob)) or not os.path.isfile(on_disk := os.path.join(git.root, path)):
        content = git.run("cat-file", "blob", new.blob)
    else:
        content = Path(on_disk).read_bytes()
    return os.fsdecode(git.run("cat-file", "blob", old.blob)), os.fsdecode(content)


def is_unchanged(before: Snapshot, after: Snapshot) -> bool:
    """This runs no git, so two snapshots may hold the same files although it says no."""
    return (before.commit, before.files, before.left_out) == (after.commit, after.files, after.left_out)


def patch(git: SafeGit, changes: Iterable[Change]) -> str:
    """A unified diff, which is not masked."""
    versions: _Versions = {}
    for change in changes:
        if change.old_path:
            versions |= {change.old_path: (change.before, None), change.path: (None, change.after)}
        else:
            versions[change.path] = change.before, change.after
    return _diff(git, versions, "--patch").decode(errors="replace")


def _compare(git: SafeGit, before: Snapshot, after: Snapshot) -> tuple[_Versions, list[Change]]:
    """Both versions of each file that changed, and the changes that we have no content for."""
    if before.commit not in ("", after.commit) and not git.run(
        "rev-parse", "-q", "--verify", f"{before.commit}^{{tree}}"
    ):
        return _compare_uncommitted(git, before, after)
    old, new = _committed_versions(git, before, after)
    paths = set(filter(is_inside, {*old, *new, *before.files, *after.files}))
    old = {path: entry for path, entry in old.items() if path not in before.files}
    new = {path: entry for path, entry in new.items() if path not in after.files}
    left_out = list(_left_out_changes(before, after, old, new))
    old_bytes, new_bytes = _as_checked_out(git, old), _as_checked_out(git, new)
    versions: _Versions = {}
    for path in paths:
        pair = before.files.get(path, old.get(path)), after.files.get(path, new.get(path))
        if is_same(*pair) or before.leaves_out(path) or after.leaves_out(path):
            continue
        on_disk = before.files.get(path, old_bytes.get(path)), after.files.get(path, new_bytes.get(path))
        if any(entry and entry.mode == SUBMODULE for entry in pair):
            left_out.append(Change(path, _kind(*pair), left_out=Why.NESTED))
        elif [*map(bool, on_disk)] != [*map(bool, pair)]:
            left_out.append(Change(path, _kind(*pair), left_out=Why.FILTERED))
        elif not is_same(*on_disk):
            versions[path] = on_disk
    return versions, left_out


def _compare_uncommitted(git: SafeGit, before: Snapshot, after: Snapshot) -> tuple[_Versions, list[Change]]:
    """The first snapshot's commit has gone, so nothing is known of the files that it did not hold or name itself."""
    versions, left_out = _compare(git, replace(before, commit="", committed={}), after)
    history = Change(".git/", "modified" if after.commit else "deleted", left_out=Why.HISTORY)
    held = {path: pair for path, pair in versions.items() if path in before.files}
    return held, [history, *(change for change in left_out if change.path in before.left_out)]


def _committed_versions(git: SafeGit, before: Snapshot, after: Snapshot) -> tuple[dict[str, Entry], dict[str, Entry]]:
    """What each snapshot's commit has at every path where the two can differ."""
    old, new = after.committed | before.committed, before.committed | after.committed
    if before.commit != after.commit:
        trees = (snapshot.commit or scratch_tree(git, {}) for snapshot in (before, after))
        parts = fields(git.run("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", *trees))
        for line, path in zip(parts[::2], parts[1::2], strict=True):
            old_mode, new_mode, old_blob, new_blob, _ = line[1:].split()
            for side, entry in ((old, Entry.listed(old_mode, old_blob)), (new, Entry.listed(new_mode, new_blob))):
                side.pop(path, None)
                side.update({path: entry} if entry else {})
    return old, new


def _left_out_changes(
    before: Snapshot, after: Snapshot, old: Mapping[str, Entry], new: Mapping[str, Entry]
) -> Iterator[Change]:
    """A file that only came to be ignored, or ceased to be, has not changed. Nor is a new ignored file of interest."""
    for path in {*before.left_out, *after.left_out}:
        was, now = _trace(before, old, path), _trace(after, new, path)
        why = (after.left_out.get(path) or before.left_out[path]).why
        if not now:
            yield Change(path, "deleted", left_out=why)
        elif was != now and why is not Why.IGNORED and not _was_only_committed(was, path, after):
            yield Change(path, _kind(was, now), left_out=why)


def _trace(snapshot: Snapshot, committed: Mapping[str, Entry], path: str) -> object:
    """Whatever shows that the path was there."""
    if left_out := snapshot.leaves_out(path):
        return left_out
    if path.endswith("/"):
        return any(name.startswith(path) and entry for name, entry in {**committed, **snapshot.files}.items())
    return snapshot.files.get(path, committed.get(path))


def _was_only_committed(was: object, path: str, after: Snapshot) -> bool:
    """A left-out file that a commit took in has no stamp any more, so the file itself is asked."""
    try:
        file = os.lstat(os.path.join(after.root, path))
    except OSError:
        return False
    return isinstance(was, LeftOut) and was.stamp == left_out_stamp(file)


def _as_checked_out(git: SafeGit, committed: Mapping[str, Entry]) -> dict[str, Entry]:
    """A commit's files with the bytes that they have on disk. One that a filter would make is dropped."""
    files = {path: entry for path, entry in committed.items() if entry.mode not in (LINK, SUBMODULE)}
    parts = fields(git.run("check-attr", "-z", "--stdin", "--all", stdin=joined(files))) if files else []
    attributes = [(parts[at], parts[at + 1]) for at in range(0, len(parts), 3) if parts[at + 2] not in ("unset", "lf")]
    filtered = {path for path, name in attributes if name == "filter"}
    converts_all = git.settings.get("core.autocrlf") == "true" or git.settings.get("core.eol") == "crlf"
    converted = (set(files) if converts_all else {path for path, name in attributes if name in _CONVERSIONS}) - filtered
    on_disk = {path: entry for path, entry in committed.items() if path not in filtered}
    if converted:
        index, new = _index(git, {path: files[path] for path in converted}), NewContent(git)
        git.run("checkout-index", "--all", "--force", f"--prefix={git.scratch}/files/", GIT_INDEX_FILE=index)
        for path in converted:
            on_disk[path] = replace(files[path], blob=new.add(Path(git.scratch, "files", path).read_bytes()))
    return on_disk


def _count_lines(git: SafeGit, versions: _Versions) -> Iterator[Change]:
    parts = iter(fields(_diff(git, versions, "--numstat", "-z")))
    for line in parts:
        added, removed, path = line.split("\t", 2)
        old_path, path = ("", path) if path else (next(parts), next(parts))
        before, after = versions[old_path or path][0], versions[path][1]
        lines = (int(added), int(removed)) if added != "-" else (0, 0)  # A binary file has none.
        yield Change(path, "renamed" if old_path else _kind(before, after), old_path, before, after, *lines)


def _diff(git: SafeGit, versions: _Versions, *options: str) -> bytes:
    """The project's attributes are not read, since `-diff` there would hide a change."""
    sides = ({path: entry for path, pair in versions.items() if (entry := pair[side])} for side in (0, 1))
    trees = [scratch_tree(git, files) for files in sides]
    attributes = Path(git.scratch, "info/attributes")
    attributes.unlink(missing_ok=True)
    attributes.write_text("* !diff\n")
    return git.run("-c", "core.quotepath=false", "diff-tree", "-r", "--find-renames", *options, *trees)


def _index(git: SafeGit, files: Mapping[str, Entry]) -> str:
    index = Path(git.scratch, "some-files")
    index.unlink(missing_ok=True)
    lines = joined(f"{entry.mode:o} {entry.blob}\t{path}" for path, entry in files.items())
    git.run(
        "-c", "core.protectntfs=false", "update-index", "-z", "--index-info", stdin=lines, GIT_INDEX_FILE=str(index)
    )
    return str(index)


def _kind(before: object, after: object) -> ChangeKind:
    return "modified" if before and after else "added" if after else "deleted"
