"""What a rule sees: the commands that a tool call runs and the files that it changes."""

import os
import re
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from seance.paths import is_temporary, is_under
from seance.reasons import Reason
from seance.text import clean

_HOME = re.compile(r"/(?:home|Users)/[^/]+|/root(?=/|$)|/[A-Za-z]:/Users/[^/]+")
_DRIVE = re.compile(r"[A-Za-z]:[\\/]")
_LONGEST_QUOTED_WORD = 60
# These variables switch git's hooks. Git and the package managers are given them even if an earlier command set them.
ENABLE_HOOKS = ("HUSKY", "LEFTHOOK")
SKIP_HOOKS = ("SKIP", "HUSKY_SKIP_HOOKS", "LEFTHOOK_EXCLUDE", "OVERCOMMIT_DISABLE", "SKIP_SIMPLE_GIT_HOOKS")
# These put other versions of files in place, so the diff after one is no edit by the agent.
GIT_VERBS_THAT_MOVE_THE_TREE = (
    *("checkout", "switch", "restore", "reset", "stash", "pull", "merge", "rebase", "revert", "cherry-pick"),
    *("clone", "clean", "mv", "worktree"),
)
MKTEMP = "mktemp"  # This stands in a path for the name that `mktemp` would choose.


class Machine(Enum):
    """Where a command runs."""

    HERE = auto()
    REMOTE = auto()
    CONTAINER = auto()
    THROWAWAY = auto()  # a new container, with none of the user's files mounted


class Typed(NamedTuple):
    """A simple command as it was written, before anything was expanded."""

    words: tuple[str, ...] = ()
    inherited: tuple[str, ...] = ()  # the variables that it expands and that the script did not set


class Command(NamedTuple):
    """A simple command. What could not be known without running it stays as `$NAME` or `$(...)`."""

    program: str  # without its folder, in lower case
    arguments: tuple[str, ...]
    cwd: str
    variables: Mapping[str, str] = {}  # those set for this command, and any that switch git's hooks
    stdin: str | None = None  # the text of its input, if that is known
    stdin_file: str = ""
    piped_from: "Command | None" = None
    verb: str = ""  # git's subcommand, which `arguments` then follow
    options: tuple[str, ...] = ()  # git's own, before the verb
    source: str = ""  # the code that this stands for, if it was not written as a command
    typed: Typed = Typed()  # This includes any runner before the command, such as `npx`.
    machine: Machine = Machine.HERE
    prints: bool = True  # False if its output goes to a pipe, a file or a substitution
    file: str = ""  # the script or Makefile that it was read from, as the call names it
    seen: Reason | None = None  # whose work it would destroy, where the guard has asked the checkout

    @property
    def name(self) -> str:
        """What rules and writers are registered under, such as "rm" or "git reset"."""
        return f"{self.program} {self.verb}" if self.verb else self.program

    @property
    def text(self) -> str:
        """The command as an alert quotes it. A long message is cut, so that the flags after it still show."""
        return self.source or " ".join(map(_shortened, self.typed.words[:100])) or self.expanded

    @property
    def expanded(self) -> str:
        """The command without its runners and with its variables filled in, which a user's ignore may also match."""
        words = (self.program, *self.options, *filter(None, [self.verb]), *self.arguments[:100])
        return self.source or " ".join(
            word if len(word.split(None, 1)) == 1 else f"'{clean(word, _LONGEST_QUOTED_WORD)}'" for word in words
        )

    @property
    def in_container(self) -> bool:
        return self.machine in (Machine.CONTAINER, Machine.THROWAWAY)


def _shortened(word: str) -> str:
    if len(word) <= _LONGEST_QUOTED_WORD or len(word.split(None, 1)) == 1:
        return word
    return clean(word[:-1], _LONGEST_QUOTED_WORD) + word[-1]


class ToolCall(NamedTuple):
    """A call that is neither a command nor a file step, such as one to an MCP server."""

    name: str  # as logged
    words: str  # the name in lower case, with a space between its words
    arguments: Mapping[str, object]  # The keys are in lower case, without underscores or dashes.


class Kind(Enum):
    WRITE = auto()  # the whole file
    APPEND = auto()
    EDIT = auto()
    DELETE = auto()
    MOVE = auto()  # The file leaves `path`. The destination gets a WRITE of its own.


class FileChange(NamedTuple):
    kind: Kind
    path: str
    old: str | None = None
    new: str = ""
    existed: bool | None = None
    destination: str = ""
    renamed: bool = False  # a WRITE that is the other half of a MOVE
    source: str = ""  # the file that a WRITE is a copy of
    seen: Reason | None = None  # as for a command

    @property
    def writes(self) -> bool:
        return self.kind in (Kind.WRITE, Kind.APPEND, Kind.EDIT)


class Place(NamedTuple):
    """Where a session works. `project` is empty when the log does not say."""

    project: str
    home: str
    granted: tuple[str, ...] = ()  # the user's other folders for this session, and the worktrees that it added
    client_folder: str = ""
    usual_client_folder: str = ""  # what `client_folder` would be, had the user not moved it

    @classmethod
    def of(cls, project: str) -> "Place":
        """A log may come from another account or machine, whose `~` is not ours."""
        project, home = resolve(project, "/") if project else "", os.path.expanduser("~")
        theirs = None if is_under(project, home) else _HOME.match(project)
        return cls(project, theirs[0] if theirs else home)

    def is_inside(self, path: str) -> bool:
        """Whether the session is meant to write here."""
        return any(is_under(path, folder) for folder in (self.project, self.client_folder, *self.granted))

    def usual_path(self, path: str) -> str:
        """The path as it would be if the client's folder had not been moved."""
        is_moved = is_under(path, self.client_folder)
        return self.usual_client_folder + path.removeprefix(self.client_folder) if is_moved else path

    def absolute(self, path: str, cwd: str) -> str:
        """The path that a file tool was given, which may begin with `~`. An empty one stays empty."""
        return path and resolve(self.home + path[1:] if path.startswith("~/") else path, cwd)

    def is_temporary(self, path: str) -> bool:
        """A project or home that itself lives under /tmp is not scratch space."""
        return is_temporary(path) and not is_under(path, self.project) and not is_under(path, self.home)


class Action(NamedTuple):
    place: Place
    commands: list[Command]
    changes: list[FileChange]
    understood: bool = True
    script: str = ""  # the whole command, as it was typed
    code: Sequence[str] = ()  # what it hands to interpreters
    reads: Sequence[str] = ()  # the files that a tool reads into the conversation
    calls: Sequence[ToolCall] = ()
    runs: Sequence[str] = ()  # the files that it may run, and did not write itself
    remote_changes: Sequence[FileChange] = ()  # those on another machine
    secrets_committed: Sequence[str] = ()  # the files that the guard has seen its commit would sweep in


def without_stand_in(path: str) -> str:
    """A path for the user to read, in which no name is made up."""
    if MKTEMP not in path:
        return path
    folder, found, rest = f"{path}/".partition(f"/{MKTEMP}/")
    if not found:
        return re.sub(rf"{MKTEMP}\.(?=X|/|$)", "XXX", path)
    options = (" -d" if rest else "") + ("" if folder == "/tmp" else f" -p {folder}")
    return f"$(mktemp{options})/{rest}".rstrip("/")


def resolve(path: str, cwd: str) -> str:
    """Make a path absolute, if `cwd` is known. A path that starts with an unknown value stays as it is."""
    if _DRIVE.match(path):
        path = "/" + path
    if _DRIVE.match(path, 1) or _DRIVE.match(cwd, 1):
        path = path.replace("\\", "/")
    if path.startswith("$"):
        return path
    if not path.startswith("/"):
        if cwd.startswith("$"):
            return f"{cwd}/{path}"
        path = f"{cwd}/{path}" if cwd else path
    return os.path.normpath(path.replace("\0", "")).replace("//", "/")


def shown(path: str, place: Place) -> str:
    """The path relative to the project or to `~`, as the user would write it."""
    path = without_stand_in(path)
    if is_under(path, place.project) and path != place.project:
        return path[len(place.project) :].lstrip("/")
    return "~" + path[len(place.home) :] if is_under(path, place.home) and place.home != "/" else path
