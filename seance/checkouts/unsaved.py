"""Work that git has no other copy of: in the working tree, in a stash, or on one branch alone."""

import os
import re
import stat
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import filterfalse
from typing import NamedTuple

from seance.checkouts.safe_git import SafeGit, fields
from seance.checkouts.status import Status, reveal_hidden_files
from seance.linux.birth import birth_time
from seance.text.lines import lines_of

_FILES_READ, _LARGEST_READ, _COMMITS_READ = 300, 1_000_000, 200
_BULKY = (":(exclude,glob)**/node_modules/**", ":(exclude,glob)**/.venv/**")
_RAW = ("--raw", "-r", "-z", "--no-renames", "--no-abbrev")
_RAW_ENTRY = r":\d+ \d+ (\w+) (\w+) \w+\0([^\0]+)\0"


class Work(NamedTuple):
    """One version of one file."""

    path: str  # absolute
    saved: str | None  # the version that stays, which is empty for a new file
    text: str | None  # Either is None if it was not read, as for a large file or a nested repository.
    status: Status = Status.CHANGED
    born: float | None = None
    changed: float = 0.0  # on disk, by a clock that nobody can set
    holder: str = ""  # the branch or stash that it is in
    authored: tuple[float, ...] = ()  # when each of that holder's commits was written

    @property
    def added(self) -> set[str]:
        return lines_of(self.text) - lines_of(self.saved)

    @property
    def removed(self) -> set[str]:
        return lines_of(self.saved) - lines_of(self.text)

    def lives_on_in(self, other: str | None) -> bool:
        """Whether another version of the file has this change too, perhaps among others."""
        if None in (self.saved, self.text, other):
            return False
        lines = lines_of(other)
        return other == self.text or (
            bool(self.added | self.removed) and self.added <= lines and not self.removed & lines
        )


class Unsaved:
    """Each method may raise GitError. A pathspec is relative to the top of the checkout."""

    def __init__(self, git: SafeGit, is_generated: Callable[[str], bool]) -> None:
        """An untracked file or folder is no work if the function is true of its name."""
        self.git, self._is_generated = git, is_generated
        reveal_hidden_files(git)

    def files(
        self, pathspecs: Sequence[str], untracked: bool = True, staged: bool = True, ignored: bool = True
    ) -> list[Work]:
        """The uncommitted files. Without `staged`, the index's versions stay."""
        others = ("-uall", f"--ignored={'traditional' if ignored else 'no'}") if untracked else ("-uno",)
        options = ("--porcelain=v2", "-z", "--no-renames", "--ignore-submodules=all", *others)
        found = []
        for line in fields(
            self.git.run("status", *options, "--", *(pathspecs or ["."]), *(_BULKY if untracked else ()))
        ):
            if line[0] in "?!":
                if not self._is_generated(line[2:]):
                    found.append((line[2:], "0", Status.UNTRACKED if line[0] == "?" else Status.IGNORED))
            elif line[0] == "u":  # In a conflict, the commit's version is "ours".
                words = line.split(" ", 10)
                found.append((words[10], words[8], Status.CHANGED))
            elif line[3] != "D" and line[2:4] != "D." and (staged or line[3] != "."):
                words = line.split(" ", 8)
                found.append((words[8], words[6 if staged else 7], Status.CHANGED))
        texts = self._texts(blob for _, blob, _ in found)
        return [
            self._on_disk(name, texts.get(blob), status, is_read=index < _FILES_READ)
            for index, (name, blob, status) in enumerate(found)
        ]

    def staged(self) -> list[Work]:
        return self._versions(self._entries("diff", "--cached"), "", ())

    def cleaned(self, flags: Sequence[str], pathspecs: Sequence[str]) -> list[str]:
        """The files and folders that `git clean` would remove."""
        listed = self.git.run("-c", "core.quotepath=true", "clean", "-n", *flags, "--", *pathspecs)
        quoted = re.findall(rb'(?m)^Would remove "?(.*?)"?$', listed)
        names = (os.fsdecode(name.decode("unicode_escape").encode("latin-1")) for name in quoted)
        return list(filterfalse(self._is_generated, names))

    def has_submodule(self, pathspecs: Sequence[str]) -> bool:
        """What is uncommitted in one is not seen, since git would run there with its own configuration."""
        may_have = os.path.exists(f"{self.git.root}/.gitmodules")
        return may_have and b"\x00160000 " in b"\0" + self.git.run("ls-files", "-s", "-z", "--", *pathspecs)

    def commit_of(self, revision: str) -> str:
        """The result is empty if there is none."""
        return (
            self.git.run("rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}").decode().strip()
        )

    @cached_property
    def branch(self) -> str:
        return os.fsdecode(self.git.run("symbolic-ref", "--quiet", "--short", "HEAD")).strip()

    @cached_property
    def stashes(self) -> list[str]:
        """Their commits, the latest first."""
        return self.git.run("rev-list", "-g", "refs/stash").decode().split() if self.commit_of("refs/stash") else []

    def stashed(self, number: int) -> list[Work]:
        """What the working tree has too, as after `git stash apply`, is left out."""
        stash = self.stashes[number]
        entries = self._entries("diff-tree", f"{stash}^", stash)
        if untracked := self.commit_of(f"{stash}^3"):
            entries += self._entries("diff-tree", "--root", untracked)
        made = float(self.git.run("log", "-1", "--format=%at", stash))
        works = self._versions(entries, f"stash@{{{number}}}", (made,))
        return [work for work in works if not work.lives_on_in(_read(work.path))]

    def commits(self, branch: str, going: Sequence[str], staying: Sequence[str]) -> list[Work]:
        """What only this branch holds, once those that are `going` have gone. `staying` has more revisions.

        A change that was squashed or rebased onto another branch is found there by its lines.
        """
        if not (tip := self.commit_of(f"refs/heads/{branch}" if branch else "HEAD")):
            return []
        others = (*(f"--exclude={name}" for name in going), "--branches", "--tags", *staying)
        listed = self.git.run("log", "--boundary", "--format=%m %H %at", tip, "--not", *others).decode().splitlines()
        if not (authored := tuple(float(line.split()[2]) for line in listed if line[0] != "-")):
            return []
        base = next((line.split()[1] for line in listed if line[0] == "-"), "")
        nothing = "" if base else self.git.run("hash-object", "-t", "tree", "--stdin").decode().strip()
        entries = self._entries("diff-tree", base or nothing, tip)
        names = [f":(literal){name}" for _, _, name in entries[:_FILES_READ]]
        since = [f"^{base}"] if base else []
        later = self._entries("log", "--format=", f"-{_COMMITS_READ}", *others, *since, "--", *names)
        merged = {(blob, name) for _, blob, name in later}
        works = self._versions([entry for entry in entries if entry[1:] not in merged], branch or "HEAD", authored)
        versions = self._versions(later if works else [], "", ())
        return [w for w in works if not any(v.path == w.path and w.lives_on_in(v.text) for v in versions)]

    def _entries(self, verb: str, *arguments: str) -> list[tuple[str, str, str]]:
        """The old blob, the new blob and the name of each changed file."""
        return re.findall(_RAW_ENTRY, os.fsdecode(self.git.run(verb, *_RAW, *arguments)))

    def _versions(self, entries: list[tuple[str, str, str]], holder: str, authored: tuple[float, ...]) -> list[Work]:
        texts = self._texts(blob for entry in entries for blob in entry[:2])
        return [
            Work(f"{self.git.root}/{name}", texts.get(old), texts.get(new), holder=holder, authored=authored)
            for old, new, name in entries
        ]

    def _texts(self, blobs: Iterable[str]) -> dict[str, str]:
        """Git gives a file that is not there an id of zeros."""
        blobs = list(dict.fromkeys(blobs))
        texts = {blob: "" for blob in blobs if not blob.strip("0")}
        if wanted := "\n".join([blob for blob in blobs if blob not in texts][: 2 * _FILES_READ]).encode():
            sizes = re.findall(rb"(\w+) blob (\d+)", self.git.run("cat-file", "--batch-check", stdin=wanted))
            small = [(blob, int(size)) for blob, size in sizes if int(size) <= _LARGEST_READ]
            output, start = self.git.run("cat-file", "--batch", stdin=b"\n".join(blob for blob, _ in small)), 0
            for blob, size in small:
                start = output.index(b"\n", start) + 1
                texts[blob.decode()] = output[start : start + size].decode(errors="replace")
                start += size + 1
        return texts

    def _on_disk(self, name: str, saved: str | None, status: Status, is_read: bool) -> Work:
        path = os.path.join(self.git.root, name).rstrip("/")
        changed = os.lstat(path).st_ctime if os.path.lexists(path) else 0.0
        return Work(path, saved, _read(path) if is_read else None, status, birth_time(path), changed)


def _read(path: str) -> str | None:
    try:
        file = os.lstat(path)
        if not stat.S_ISREG(file.st_mode) or file.st_size > _LARGEST_READ:
            return None
        with open(path, encoding="utf-8", errors="replace", newline="") as opened:
            return opened.read()
    except FileNotFoundError:
        return ""
    except OSError:
        return None
