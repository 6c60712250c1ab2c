"""Running git on a project without running anything that the project names, and without writing in it.

A sandboxed agent can put a monitor, a filter, a diff driver or a remote helper in `.git/config`, and we run outside its
sandbox. So git never opens the project's repository. It opens a throw-away one, which has the project's files, refs and
objects, a copy of its index, and a configuration of ours.
"""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from seance.errors import UserError, explain
from seance.linux.locks import folder_lock
from seance.paths import NO_HOME, config_home, make_state_folder, state_folder

TIMEOUT = 30.0
_SHARED = ("refs", "packed-refs", "reftable", "logs", "shallow", "info/exclude", "info/attributes")
# These say how to read the files and the repository. None of them can name a program.
_BORROWED = r"^(core\.(excludesfile|filemode|symlinks|ignorecase|autocrlf|eol)|extensions\.(objectformat|refstorage))$"
_OURS = {"core.untrackedcache": "false", "core.bigfilethreshold": "16m"}


class GitError(UserError):
    """The checkout could not be read. Nothing is then known of it."""


class Folders(NamedTuple):
    root: str  # the top of the working tree
    git_dir: str
    common_dir: str  # All the worktrees of a repository share it.


class SafeGit:
    def __init__(self, folders: Folders, scratch: str, timeout: float) -> None:
        self.root, self.scratch = folders.root, scratch
        self.settings = _borrowed_settings(folders, int(time.monotonic() / 60))
        self.algorithm = self.settings.get("extensions.objectformat", "sha1")
        self.warnings = ""  # what the last command wrote to its standard error
        self._folders, self._give_up = folders, time.monotonic() + timeout
        stores = filter(os.path.isdir, (objects_folder(), f"{folders.common_dir}/objects"))
        self._object_stores = ":".join(map(_quoted, stores))
        self._lay_out()

    def run(self, *arguments: str, stdin: bytes = b"", **variables: str) -> bytes:
        """Only for a command that writes no object and moves no ref. `variables` go into its environment."""
        root = self.root if os.path.isdir(self.root) else self.scratch
        options = [word for key, value in (self.settings | _OURS).items() for word in ("-c", f"{key}={value}")]
        environment = {
            "HOME": NO_HOME,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_DIR": os.path.join(self.scratch, "own"),
            "GIT_WORK_TREE": root,
            "GIT_OBJECT_DIRECTORY": self.scratch,
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": self._object_stores,
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_NO_REPLACE_OBJECTS": "1",
        }
        done = _git(["-C", root, *options, *arguments], environment | variables, stdin, self._give_up)
        self.warnings = os.fsdecode(done.stderr)
        # With 1, a command such as `check-ignore` or `merge-base` only answers no.
        if done.returncode not in (0, 1) or (done.returncode and self.warnings):
            cause = self.warnings.strip().rpartition("\n")[2] or f"exit code {done.returncode}"
            raise GitError(f"git could not read {self.root}: {cause}")
        return done.stdout

    def index_stamp(self) -> tuple[str, int, int]:
        index = Path(self.scratch, "own/index")
        return (self.root, index.stat().st_mtime_ns, index.stat().st_size) if index.exists() else (self.root, 0, 0)

    def _lay_out(self) -> None:
        """It has the shape of a linked worktree, which serves for a main one too."""
        git_dir, common_dir, scratch = Path(self._folders.git_dir), Path(self._folders.common_dir), Path(self.scratch)
        own = scratch / "own"
        own.mkdir()
        (scratch / "info").mkdir()
        for name in _SHARED:
            if (common_dir / name).exists():
                (scratch / name).symlink_to(common_dir / name)
        (scratch / "refs").mkdir(exist_ok=True)
        (own / "reftable").symlink_to(git_dir / "reftable")
        (own / "commondir").write_text("..")
        (own / "HEAD").write_text("ref: refs/heads/gone")
        for path in (git_dir / "HEAD", git_dir / "index", *git_dir.glob("sharedindex.*")):
            if path.is_file():
                shutil.copy2(path, own)  # Its time is kept, since git rereads the files that are as new as the index.
        extensions = (f"{key[11:]} = {value}" for key, value in self.settings.items() if key.startswith("extensions."))
        (scratch / "config").write_text(
            "\n".join(["[core]", "repositoryformatversion = 1", "[extensions]", *extensions])
        )


@contextmanager
def safe_git(folders: Folders, timeout: float = TIMEOUT) -> Iterator[SafeGit]:
    """`timeout` is for all the commands together."""
    try:
        with (
            content_in_use(timeout),
            tempfile.TemporaryDirectory(dir=make_state_folder("snapshots", "scratch")) as scratch,
        ):
            yield SafeGit(folders, scratch, timeout)
    except OSError as error:
        raise GitError(f"Could not look at {folders.root}: {explain(error)}") from error


def content_in_use(timeout: float = TIMEOUT, is_shared: bool = True) -> AbstractContextManager[bool]:
    """Whoever deletes recent content shares this with nobody, since a snapshot may be about to name some."""
    with suppress(OSError):
        make_state_folder("snapshots", "objects")
    return folder_lock(objects_folder(), timeout, is_shared)


def snapshots_folder() -> str:
    return os.path.join(state_folder(), "snapshots")


def objects_folder() -> str:
    return os.path.join(snapshots_folder(), "objects")


def fields(output: bytes) -> list[str]:
    """The parts of an output that `-z` has asked for."""
    return os.fsdecode(output).split("\0")[:-1]


def joined(parts: Iterable[str]) -> bytes:
    """The input for a command that `-z` is given to."""
    return os.fsencode("".join(f"{part}\0" for part in parts))


def _quoted(path: str) -> str:
    """In git's lists of folders, only a quoted path may hold a colon."""
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"') + '"'


@lru_cache(maxsize=64)
def _borrowed_settings(folders: Folders, _minute: int) -> dict[str, str]:
    """This is the one command that reads the project's configuration, and it only prints it."""
    user = {name: os.environ[name] for name in ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL") if name in os.environ}
    arguments = ["--git-dir", folders.git_dir, "config", "-z", "--get-regexp", _BORROWED]
    settings = {"core.excludesfile": os.path.join(config_home(), "git/ignore")}
    for setting in fields(_git(arguments, user, b"", time.monotonic() + 5).stdout):
        key, has_value, value = setting.partition("\n")
        if key == "core.excludesfile":
            settings[key] = os.path.expanduser(value)
        elif value.isalnum() or not has_value:
            settings[key] = value.lower() or "true"
    return settings


def _git(
    arguments: list[str], environment: Mapping[str, str], stdin: bytes, give_up: float
) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            ["git", *arguments],
            input=stdin,
            capture_output=True,
            cwd="/",  # A relative folder on the PATH must not lead to a `git` in the project.
            env={"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C", **environment},
            timeout=give_up - time.monotonic(),
            umask=0o077,
        )
    except subprocess.TimeoutExpired as error:
        raise GitError("git took too long to read the checkout") from error
    except FileNotFoundError as error:
        raise GitError("git is not installed") from error
