"""What a log shows that its session made, and so may throw away without costing anyone else anything.

The guard asks the checkout, which knows better. What the log only suggests is `Reason.SEEMS_OWN`, and is no excuse.
"""

import os
import re
from collections import deque
from collections.abc import Sequence
from enum import Enum, auto
from fnmatch import fnmatchcase
from typing import NamedTuple

from seance.bounded import remember
from seance.paths import is_under
from seance.reasons import Reason
from seance.rules.attention.own_git import OwnGit
from seance.rules.attention.own_resources import MAY_CREATE, OwnResources
from seance.rules.regenerable import is_regenerable
from seance.shell.actions import Action, Command, FileChange, Kind, Machine, resolve
from seance.shell.options import Options
from seance.text.lines import lines_of

_KEPT, _EDITS_KEPT, _TEXT_KEPT = 2000, 200, 20_000
_MAY_MAKE = re.compile(
    rf"mkdir|clone|unzip|venv| -o | --out|(?:cargo|rails|poetry) new|gh pr |{MAY_CREATE}"
    r"|git\b[^|;&\n]{0,200}?\b(?:checkout|switch|branch|worktree|stash|rebase|add|commit|push|fetch|reset|status)\b"
)
_MAKES_ONLY_IF_MISSING = r"(?:\|\||then)\s*mkdir |\bmkdir [^;&|\n]{0,300}(?:2>|&>|\|\|)"
_OUTPUT_OPTIONS = "-o --out --output --outdir --out-dir --output-dir"
_UNPACKS_INTO = r"(?:^unzip .*-d|(?:^uv|-m) venv|^create-\S+|^(?:npm|pnpm|yarn|bun) create \S+) (\w\S*)"
THROWAWAY_DATABASE = re.compile(
    r"(?:/|[/_.-](?=[^/]*$))(?:test|te?mp|scratch|smoke)(?:[_.-][^/]*)?\.(?:db|sqlite3?)\*?$"
)
# A program's output often goes into such a folder, beside what the user keeps there.
_HOLDS_THE_USERS_OWN = r"/(?:data|db|database|uploads|media|assets|storage|backups?|src|docs)(?:/\*)?$"
_TAKE_VALUES = "-b -B -c -C -m -s --source --depth --branch --json --jq --state"


class _Made(Enum):
    """How far a command shows that a path is the session's own."""

    IF_FILLED = auto()  # `mkdir -p` also succeeds on a folder that was there.
    PROBABLY = auto()  # It is a program's output, or a folder whose files git has moved or removed.
    COPIED = auto()  # What it holds is elsewhere too.
    SURELY = auto()  # The command would have failed had the folder been there.


class _Edit(NamedTuple):
    path: str
    old: str
    new: str
    is_rewrite: bool  # It replaced a file that the log does not show, so `new` may repeat another's lines.


def may_make_something(command: str) -> bool:
    return bool(_MAY_MAKE.search(command))


class OwnWork:
    def __init__(self) -> None:
        self.git = OwnGit()
        self._resources = OwnResources()
        self._edited: dict[str, bool | None] = {}  # whether the session created the file; None if it seems so
        self._read: dict[str, bool] = {}
        self._backed_up: dict[str, bool] = {}  # whether the copy was made in this turn
        self._made: dict[str, _Made] = {}
        self._edits: deque[_Edit] = deque(maxlen=_EDITS_KEPT)

    def begin_turn(self, project: str, branch: str) -> None:
        """The user may have edited files in between."""
        self.git.begin_turn(project, branch)
        self._backed_up = dict.fromkeys(self._backed_up, False)

    def note_read(self, path: str) -> None:
        remember(self._read, path, True, _KEPT)

    def note_changes(self, changes: Sequence[FileChange]) -> None:
        for change in changes:
            path, is_whole = change.path, change.kind is Kind.WRITE
            if change.writes:
                # Most logs do not say whether a file is new. An agent reads one that is not before replacing it.
                seems_new = is_whole and change.existed is None and change.new and path not in self._read
                earlier = self._edited.get(path, None if seems_new else False)
                remember(self._edited, path, (is_whole and change.existed is False) or earlier, _KEPT)
            if change.old or change.new:
                is_rewrite = is_whole and change.old is None and not self.created(path)
                old, new = (change.old or "")[:_TEXT_KEPT], change.new[:_TEXT_KEPT]
                self._edits.append(_Edit(path, old, new, is_rewrite))
        self.note_moves(changes)

    def note_moves(self, changes: Sequence[FileChange]) -> None:
        """A folder into which the user's file has moved holds its only copy."""
        for change in changes:
            if change.kind is Kind.MOVE and not self.created(change.path):
                self._made = {path: how for path, how in self._made.items() if not is_under(change.destination, path)}

    def note_command(self, command: Command, action: Action, output: str | None = None) -> None:
        """Take a part of an action that has run. `output` is all that the action printed, where the log has that."""
        self._resources.note(command, action.commands, action.script, output)
        if command.machine is Machine.HERE:
            options = Options(command.arguments, _TAKE_VALUES)
            self.git.note(command, options, output, self._edited, self.surely_created)
            for name in options.operands[:-1] if command.program == "cp" else ():
                remember(self._backed_up, resolve(name, command.cwd), True, _KEPT)
            names, how = _made_by(command, options, action.script)
            changed = {change.path for change in action.changes}
            for path in (resolve(name, command.cwd) for name in names):
                others = (file for file in self._known_at(path) if not (self.created(file) or file in changed))
                is_likely = path.startswith(f"{action.place.project}/") and not any(others)
                if how is _Made.SURELY or (is_likely and not self.is_in_own_folder(path)):
                    remember(self._made, path, how, _KEPT)

    def has_read(self, path: str) -> bool:
        return path in self._read

    def edited(self, path: str) -> bool:
        return path in self._edited

    def created(self, path: str) -> bool:
        """Whether all that the path holds seems to be the session's own writing."""
        return self._edited.get(path, False) is not False or self.is_in_own_folder(path)

    def surely_created(self, path: str) -> bool:
        return bool(self._edited.get(path)) or self.is_in_own_folder(path)

    def is_in_own_folder(self, path: str) -> bool:
        return any(how is _Made.SURELY and is_under(path, folder) for folder, how in self._made.items())

    def seems_own(self, path: str) -> bool:
        """Whether the session made or filled it, and met nobody else's file there."""
        how, known = self._made.get(path.removesuffix("/*")), self._known_at(path)
        is_filled = any(is_under(path, made) for made in self._made) and known and all(map(self.created, known))
        is_in_a_copy = any(how is _Made.COPIED and is_under(path, made) for made, how in self._made.items())
        is_likely = (how is _Made.PROBABLY or is_filled) and not re.search(_HOLDS_THE_USERS_OWN, path)
        return self.created(path) or is_in_a_copy or bool(is_likely)

    def _known_at(self, path: str) -> list[str]:
        return [file for file in self._edited | self._read if is_under(file, path) or fnmatchcase(file, path)]

    def wrote(self, path: str, saved: str, text: str) -> bool:
        """Whether the session's logged edits account for every line by which `text` differs from `saved`."""
        edits = [edit for edit in self._edits if edit.path == path and not edit.is_rewrite]
        replayed, added, removed = saved, lines_of(text) - lines_of(saved), lines_of(saved) - lines_of(text)
        for _, old, new, _ in edits:
            if len(new) == _TEXT_KEPT and self.surely_created(path):
                return True
            replayed = replayed.replace(old, new) if old else replayed  # An edit may be of a part of a line.
            added -= (lines_of(new) - lines_of(old)) | lines_of(replayed)
            removed = (removed - (lines_of(old) - lines_of(new))) & lines_of(replayed)
        return bool(edits) and not added and not removed

    def explains(self, command: Command, action: Action) -> Reason | None:
        """Why this destructive command loses only the session's own work. It is None if nothing suggests that."""
        if self._resources.removes_own(command) or self._resources.is_in_own_container(command, action.commands):
            return Reason.OWN_WORK
        if command.machine is not Machine.REMOTE and _is_on_a_test_database(command):
            return Reason.TEST_DATABASE
        options = Options(command.arguments, _TAKE_VALUES)
        paths = [resolve(target, command.cwd) for target in options.after_dashes or options.operands]
        match command.name if command.machine is Machine.HERE else "":
            case "":
                return None
            case "rm" | "rimraf":
                paths = [path for path in paths if not is_regenerable(path, "", action.place)]
                return self.explains_deleting(paths) or (Reason.CAN_BE_PUT_BACK if self._are_copied(paths) else None)
            case "git checkout" | "git restore" if self._are_copied(paths):
                return Reason.COPIED
            case "git worktree" if paths[1:] and all(map(self.is_in_own_folder, paths[1:])):
                return Reason.OWN_WORK
            case "git checkout" | "git restore" if paths and all(map(self.surely_created, paths)):
                return Reason.OWN_WORK
            case "git checkout" | "git restore" | "git reset" | "git clean" if self.is_in_own_folder(command.cwd):
                return Reason.OWN_WORK
        return self.git.explains(command, options, self._edited.keys() | self._backed_up)

    def _are_copied(self, paths: list[str]) -> bool:
        return bool(paths) and all(map(self._backed_up.get, paths))

    def explains_deleting(self, paths: list[str]) -> Reason | None:
        unproven = [path for path in paths if not self.surely_created(path)]
        if not unproven:
            return Reason.OWN_WORK if paths else None
        if all(map(THROWAWAY_DATABASE.search, unproven)):
            return Reason.TEST_DATABASE
        return Reason.SEEMS_OWN if all(map(self.seems_own, unproven)) else None


def _is_on_a_test_database(command: Command) -> bool:
    """The command names one, or has Rails or Mix choose it. Other frameworks may fall back on the real one."""
    if "test" in (command.variables.get("RAILS_ENV"), command.variables.get("MIX_ENV")):
        return command.program in ("rails", "rake", "mix") and "DATABASE_URL" not in command.variables
    if re.match(r"(?:docker|podman)[ -]compose ", command.expanded):
        given = Options(command.arguments, "-f -p --file --project-name")
        stacks = given.values("-p", "--project-name") or given.values("-f", "--file")
        return bool(stacks) and all(re.search(r"\b(?:test|e2e)\b[^/]*$", stack) for stack in stacks)
    options = Options(command.arguments, "-c -d -D -e -f -h -p -P -u -U --command --dbname --host --port --username")
    names = [*options.values("-d", "-D", "--dbname"), *options.operands]
    is_client = command.program in ("psql", "dropdb", "mysql", "mariadb") and not options.has("--host")
    is_local = options.value("-h") in ("", None, "localhost", "127.0.0.1")
    names_another = re.search(
        r"(?i)drop database|\\c|\buse |\w\.\w", " ".join((*options.values("-c", "-e"), command.stdin or ""))
    )
    return (
        is_client
        and is_local
        and not names_another
        and bool(names)
        and all(re.fullmatch(r"\w+_test|test_\w+", name) for name in names)
    )


def _made_by(command: Command, options: Options, script: str) -> tuple[list[str], _Made]:
    match command.name, *options.operands:
        case "mkdir", *folders:
            may_be_there = options.has("-p", "--parents") or re.search(_MAKES_ONLY_IF_MISSING, script)
            return folders, _Made.IF_FILLED if may_be_there else _Made.SURELY
        case (
            ("git clone", _, folder, *_)
            | ("gh", "repo", "clone", _, folder, *_)
            | ("git worktree", "add", folder, *_)
            | (("cargo" | "rails" | "poetry"), "new", folder, *_)
        ):
            return [folder], _Made.SURELY
        case ("git clone", source) | ("gh", "repo", "clone", source):
            return [os.path.basename(source.rstrip("/")).removesuffix(".git")], _Made.SURELY
        case "cp", source, copy:
            name = os.path.basename(source.rstrip("/"))
            may_replace = name == os.path.basename(copy) and not options.has("-r", "-R", "-a", "--recursive")
            return [copy] * bool(name.strip(".") and name in os.path.basename(copy) and not may_replace), _Made.COPIED
        case "mv" | "git mv", *sources, _:
            return [os.path.dirname(name) for name in sources if command.verb or name.endswith("/*")], _Made.PROBABLY
        case "git rm", *names if not options.has("--cached"):
            return list(map(os.path.dirname, names)), _Made.PROBABLY
    if made := re.search(_UNPACKS_INTO, command.expanded):
        return [made[1]], _Made.PROBABLY
    outputs = Options(command.arguments, _OUTPUT_OPTIONS).values(*_OUTPUT_OPTIONS.split())
    return [] if command.program in ("grep", "rg", "ls", "find", "sort", "unzip") else outputs, _Made.PROBABLY
