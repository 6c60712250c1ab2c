"""One git working tree, and the questions that can be put to it."""

import os
from contextlib import AbstractContextManager

import msgspec

from seance.checkouts.safe_git import TIMEOUT, Folders, SafeGit, fields, safe_git
from seance.checkouts.safe_git import GitError as GitError
from seance.checkouts.status import Status, list_status
from seance.paths import Home, is_under
from seance.worktrees import checkout_of, git_folder_of


class Checkout(msgspec.Struct, frozen=True):
    root: str
    git_dir: str
    common_dir: str  # All the worktrees of a repository share it.

    @classmethod
    def holding(cls, folder: str) -> "Checkout | None":
        """None outside git. A repository that holds the whole home folder is no project's, so that is None too."""
        root, common_dir = checkout_of(os.path.realpath(folder) if os.path.isabs(folder) else "")
        if not root or is_under(os.path.realpath(Home.current().path), root):
            return None
        git_dir = git_folder_of(root)
        return cls(root, git_dir, common_dir) if os.path.isfile(os.path.join(git_dir, "HEAD")) else None

    def opened(self, timeout: float = TIMEOUT) -> AbstractContextManager[SafeGit]:
        """For several commands, which then see the same HEAD and index."""
        return safe_git(Folders(self.root, self.git_dir, self.common_dir), timeout)

    def git(self, *arguments: str) -> bytes:
        """Run a command that only reads. It sees the refs, but no setting such as a branch's upstream."""
        with self.opened() as git:
            return git.run(*arguments)

    def unpushed(self, commit: str) -> int | None:
        """How many of the commits up to this one no remote has, as of the last fetch. None if no remote is known."""
        with self.opened() as git:
            if not (commit and git.run("rev-parse", "--remotes")):
                return None
            return int(git.run("rev-list", "--count", commit, "--not", "--remotes"))

    def tracked(self) -> list[str]:
        """Those of the index's files that are on disk."""
        return [path for path in fields(self.git("ls-files", "-z")) if os.path.lexists(os.path.join(self.root, path))]

    def deleted_since(self, commit: str, moment: float) -> list[str]:
        """The files that its history has deleted or renamed since then."""
        options = ("-z", "--format=", "--name-only", "--no-renames", "--diff-filter=D", f"--since=@{int(moment)}")
        return fields(self.git("log", *options, commit)) if commit and moment else []

    def uncommitted(self) -> set[str]:
        """Each path that differs from the commit, without those that are ignored."""
        with self.opened() as git:
            return {path for path, status in list_status(git).paths.items() if status is not Status.IGNORED}
