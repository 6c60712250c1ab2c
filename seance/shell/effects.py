"""What one simple command does: the commands that it runs in turn, and the files that it changes."""

import os
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import NamedTuple

from seance.shell.actions import ENABLE_HOOKS, SKIP_HOOKS, Command, FileChange, Kind, Machine, Place, Typed, resolve
from seance.shell.inline import CODE_OPTIONS, Equivalent, language_of, reachable_part, read_code
from seance.shell.options import Options
from seance.shell.recipes import RECIPE_FILES, recipe_of
from seance.shell.runners import ASSIGNMENT, SHELLS, Inner, inner_commands
from seance.shell.scripts import FED_TO_PROGRAMS, module_file
from seance.shell.substitutions import script_effect
from seance.shell.words import output_of
from seance.shell.writes import changes_by

_HUB_COMMANDS = ("api", "create", "delete", "gist")  # `hub` hands any command that it does not know to git.
_GIT_OPTIONS = "-C -c --git-dir --work-tree --namespace --exec-path"
_SOURCING = ("source", ".")
_MAX_WRAPPERS = 16
_MAX_RERUNS = 200
_MAX_CODE = 256 * 1024


class Input(NamedTuple):
    """What flows into a command, or out of one."""

    text: str | None = None
    file: str = ""
    source: Command | None = None


class Effects:
    def __init__(
        self, cwd: str, place: Place, run_script: Callable[[str, bool], None], files: Mapping[str, str]
    ) -> None:
        self.runs: list[str] = []
        self.file = ""  # the script or Makefile that is being read
        self._files = files
        self.commands: list[Command] = []
        self.changes: list[FileChange] = []
        self.remote_changes: list[FileChange] = []
        self.code: list[str] = []
        self.understood = True
        self.cwd = cwd
        self.variables = ChainMap(
            {"HOME": place.home, "TMPDIR": "/tmp", "TEMP": "/tmp", "TMP": "/tmp", "PWD": cwd or "."}
        )
        self._run_script = run_script
        self._written: dict[str, str] = {}
        self._previous: list[str] = []
        self._source = ""
        self._reruns = 0
        self._machine = Machine.HERE
        self._captures = 0

    @contextmanager
    def subshell(self) -> Iterator[None]:
        """A variable that is set inside, or a `cd`, lasts only to its end."""
        cwd = self.cwd
        self.variables.maps.insert(0, {})
        try:
            yield
        finally:
            self.cwd = cwd
            del self.variables.maps[0]

    @contextmanager
    def capturing(self, is_captured: bool = True) -> Iterator[None]:
        """What the commands inside print does not reach the conversation."""
        self._captures += is_captured
        try:
            yield
        finally:
            self._captures -= is_captured

    def read_file(self, path: str) -> str | None:
        """The text of a file that this same script wrote, or that it may feed to a shell or a database."""
        if path.endswith(FED_TO_PROGRAMS):
            return self._text_to_run(path)
        return self._written.get(resolve(path, self.cwd)) if self._written else None

    def write(
        self, kind: Kind, target: str, text: str | None, cwd: str | None = None, writer: Command | None = None
    ) -> None:
        path = resolve(target, self.cwd if cwd is None else cwd)
        change = FileChange(kind, path, new=text or "")
        if writer and writer.program == "sed" and (scripts := Options(writer.arguments, "-e")).operands:
            old, new = script_effect("\n".join(scripts.values("-e") or scripts.operands[:1]))
            change = change._replace(old=old, new=new)
        self._record(change)

    def execute(
        self, words: Sequence[str], given: Input, assigned: Mapping[str, str], typed: Typed, depth: int = 0
    ) -> Input:
        start = 0
        while start < len(words) and (assignment := ASSIGNMENT.fullmatch(words[start])):
            assigned, start = {**assigned, assignment[1]: assignment[2]}, start + 1
        if start == len(words) or depth > _MAX_WRAPPERS:
            self.understood &= depth <= _MAX_WRAPPERS
            return Input()
        command = self._command(words[start], words[start + 1 :], given, assigned, typed)
        self.commands.append(command)
        if command.program in ("cd", "pushd", "popd", "set-location"):
            self._change_folder(command)
        elif command.program == "shift" and self.file:
            self.variables.update(_positional(self.variables.get("@", "").split("\0")[2:]))
        for change in changes_by(command):
            self._record(change)
        self._run_code(command, words[start])
        output = Input(output_of(command, self.read_file), source=command)
        for inner in inner_commands(command):
            with self._moved_to(inner):
                if inner.words:
                    output = self.execute(inner.words, given, assigned, typed, depth + 1)
                elif inner.script:
                    self._run_nested(inner.script, assigned, inner.powershell, in_this_shell=command.program == "eval")
        return output

    @contextmanager
    def _moved_to(self, inner: Inner) -> Iterator[None]:
        """On another machine the commands count, but the files that they change are not the user's own."""
        cwd, machine, local_changes = self.cwd, self._machine, len(self.changes)
        if inner.machine:
            self.cwd, self._machine = "$REMOTE", inner.machine
        elif inner.cwd:
            self.cwd = resolve(inner.cwd, cwd)
        try:
            yield
        finally:
            self.cwd, self._machine = cwd, machine
            if inner.machine is Machine.REMOTE:
                self.remote_changes += self.changes[local_changes:]
            if inner.machine:
                del self.changes[local_changes:]

    def _command(
        self, name: str, arguments: Sequence[str], given: Input, assigned: Mapping[str, str], typed: Typed
    ) -> Command:
        program = os.path.basename(name).lower().removesuffix(".exe")
        if program.startswith("git-"):  # `git reset` runs the program `git-reset`.
            program, arguments = "git", (program.removeprefix("git-"), *arguments)
        elif program == "hub" and "".join(arguments[:1]) not in _HUB_COMMANDS:
            program = "git"
        command = Command(
            program,
            tuple(arguments),
            self.cwd,
            assigned,
            given.text,
            given.file,
            given.source,
            source=self._source,
            typed=typed,
            machine=self._machine,
            prints=not self._captures,
            file=self.file,
        )
        if program == "git":
            options = Options(arguments, _GIT_OPTIONS, stop_at_operand=True)
            cwd = reduce(lambda cwd, folder: resolve(folder, cwd), options.values("-C"), self.cwd)
            verb, *rest = options.operands or [""]
            own = tuple(arguments[: len(arguments) - len(options.operands)])
            command = command._replace(arguments=tuple(rest), cwd=cwd, verb=verb, options=own)
        if command.program in ("git", "npm", "pnpm", "yarn", "lerna"):
            inherited = {name: self.variables[name] for name in ENABLE_HOOKS + SKIP_HOOKS if name in self.variables}
            command = command._replace(variables={**inherited, **assigned})
        return command

    def _change_folder(self, command: Command) -> None:
        target = next(iter(Options(command.arguments).operands), self.variables["HOME"])
        if command.program == "popd" or target == "-":
            self.cwd = self._previous.pop() if self._previous else "$OLDPWD"
        else:
            self._previous.append(self.cwd)
            self.cwd = resolve(target, self.cwd)[:4096]
        self.variables["PWD"] = self.cwd

    def _record(self, change: FileChange) -> None:
        if change.kind is Kind.WRITE and change.renamed and self.changes:
            change = change._replace(new=self._written.get(self.changes[-1].path, ""))
        self.changes.append(change)
        if change.kind in (Kind.WRITE, Kind.APPEND) and change.new:
            before = self._written.get(change.path, "") if change.kind is Kind.APPEND else ""
            self._written[change.path] = before + change.new if len(before) < 65536 else before

    def _run_code(self, command: Command, name: str) -> None:
        """Follow code that is given in an option or on standard input, or in a file whose text is known."""
        program, arguments = command.program, command.arguments
        if language := language_of(program):
            options = Options(arguments, CODE_OPTIONS, stop_at_operand=language == "python")
            file = next((operand for operand in options.operands if operand not in ("run", "eval")), "-")
            given = options.values(*CODE_OPTIONS.split()) + ([file] if "eval" in options.operands[:1] else [])
            if code := "\n".join(given) or (file == "-" and command.stdin):
                self._run_translated(language, code)
            elif file != "-":
                self._run_file(module_file(file) if options.has("-m") else file, options.operands[1:], command)
        elif program in SHELLS or program in _SOURCING:
            options = Options(arguments, "-o -O --rcfile", stop_at_operand=True)
            if options.operands and not options.has("-n", "-c", "-s"):
                self._run_file(options.operands[0], options.operands[1:], command)
        elif not ("/" in name and self._run_file(name, arguments, command)):
            names = (argument.rpartition("=")[2] for argument in arguments[:20])
            if script := next(filter(None, map(self.read_file, names)), None):
                self.commands[-1] = command._replace(stdin=command.stdin or script)  # `psql -f` is one case.
        if program in RECIPE_FILES:
            file, folder, script = recipe_of(program, arguments, self._text_to_run)
            if script:
                with self._reading(file), self._moved_to(Inner(cwd=folder)):
                    self._run_nested(script, command.variables)

    def _text_to_run(self, name: str) -> str | None:
        """A file that another file runs is not asked for, so reading goes one level deep."""
        if (path := resolve(name, self.cwd)) in self._written:
            return self._written[path]
        if not self.file and "$" not in path:
            self.runs.append(path)
        return self._files.get(path)

    def _run_file(self, name: str, arguments: Sequence[str], command: Command) -> bool:
        """Returns whether the file's text is known."""
        if not (code := self._text_to_run(name)):
            return False
        if any(option in arguments and option in code for option in ("--help", "--dry-run")):
            return True
        language = language_of(command.program)
        if code.startswith("#!") and not language and command.program not in SHELLS:
            language = language_of(os.path.basename(code[:200].partition("\n")[0].rpartition(" ")[2]))
        with self._reading(name):
            if language:
                self._run_translated(language, reachable_part(language, code))
            else:
                variables = {**command.variables, "0": resolve(name, self.cwd), "BASH_SOURCE": resolve(name, self.cwd)}
                with self.given_arguments(arguments):
                    self._run_nested(
                        code.replace("BASH_SOURCE[0]", "0"), variables, False, command.program in _SOURCING
                    )
        return True

    @contextmanager
    def _reading(self, file: str) -> Iterator[None]:
        outer, self.file = self.file, self.file or file
        try:
            yield
        finally:
            self.file = outer

    @contextmanager
    def given_arguments(self, arguments: Sequence[str]) -> Iterator[None]:
        """They are `$1` and the rest, for a script or a function."""
        outer = {name: self.variables[name] for name in _positional(()) if name in self.variables}
        self.variables.update(_positional(arguments))
        try:
            yield
        finally:
            for name in _positional(()):
                self.variables.pop(name, None)
            self.variables.update(outer)

    def _run_translated(self, language: str, code: str) -> None:
        self.understood &= len(code) <= _MAX_CODE
        self.code.append(code[:_MAX_CODE])
        for effect in read_code(language, code[:_MAX_CODE]):
            if isinstance(effect, Equivalent):
                outer, self._source = self._source, effect.source
                self._run_nested(effect.script.replace(" '~/", " ~/'"), {})
                self._source = outer
            else:
                path = self.variables["HOME"] + effect.path[1:] if effect.path.startswith("~/") else effect.path
                self._record(effect._replace(path=resolve(path, self.cwd)))

    def _run_nested(
        self, script: str, assigned: Mapping[str, str], powershell: bool = False, in_this_shell: bool = False
    ) -> None:
        self._reruns += 1
        if self._reruns > _MAX_RERUNS:  # A script may run itself without end.
            self.understood = False
            return
        with self.subshell():
            self.variables.update(assigned)
            self._run_script(script, powershell)
            left_set = {name: value for name, value in self.variables.maps[0].items() if name not in assigned}
        if in_this_shell:
            self.variables.update(left_set)


def _positional(arguments: Sequence[str]) -> dict[str, str]:
    """In "@", each argument follows a null character."""
    numbered = {str(index + 1): "".join(arguments[index : index + 1]) for index in range(9)}
    return numbered | {"@": "".join(f"\0{argument}" for argument in arguments)}
