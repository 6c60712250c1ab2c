"""The shell text of a make target, a just recipe or a package.json script. It is found by reading, never by running.

The hook loads this module for each command, so it imports little.
"""

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence

from seance.shell.options import Options

Reader = Callable[[str], str | None]  # It gives a file's text, or None.

_MAKEFILES, _JUSTFILES = ("GNUmakefile", "makefile", "Makefile"), ("justfile", "Justfile", ".justfile")
RECIPE_FILES = {
    **dict.fromkeys(("make", "gmake"), _MAKEFILES),
    "just": _JUSTFILES,
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("package.json",)),
}
_FOLDER_OPTIONS = ("-C", "--directory", "--prefix", "--dir", "--cwd")
_FILE_OPTIONS = ("-f", "--file", "--makefile", "--justfile")
_ONLY_SHOWS = ("-n", "--dry-run", "--just-print", "-q", "--question", "--help", "--version", "--list", "--show")
_OTHER_PACKAGE = ("-w", "--workspace", "--workspaces", "-F", "--filter", "-r", "--recursive")
_ASSIGNMENT = r"(?:export |override )?([\w.-]+)[ \t]*([:?+]{0,2})=[ \t]*(.*)"
_REFERENCE = r"\$\$|\$@|\$[({]([^(){}]*)[)}]"
_DEEPEST, _LONGEST = 20, 64 * 1024


def recipe_of(program: str, arguments: Sequence[str], read: Reader) -> tuple[str, str, str]:
    """The file that a task runner reads, the folder that it works in, and what it runs there. Any may be empty."""
    has_package = RECIPE_FILES[program] == ("package.json",)
    options = Options(arguments, " ".join(_FOLDER_OPTIONS + (() if has_package else _FILE_OPTIONS)))
    if options.has(*(_OTHER_PACKAGE if has_package else _ONLY_SHOWS)):
        return "", "", ""
    folder = options.value(*_FOLDER_OPTIONS)
    for name in list(filter(None, options.values(*_FILE_OPTIONS))) or RECIPE_FILES[program]:
        if (text := read(file := os.path.join(folder, name))) is not None:
            if has_package:
                return file, folder, _package_script(program, options.operands, text)
            return file, folder, _Recipes(text, program == "just").script(options.operands)
    return "", "", ""


def _package_script(program: str, operands: list[str], text: str) -> str:
    match operands:
        case "run" | "run-script", name, *_:
            pass
        case name, *_ if program != "npm" or name in ("test", "start", "stop", "restart"):
            pass
        case _:
            return ""
    try:
        scripts = json.loads(text)["scripts"]
        return "".join(f"({scripts[key]}\n)\n" for key in (f"pre{name}", name, f"post{name}") if key in scripts)
    except (ValueError, LookupError, TypeError, RecursionError):  # The package manager runs nothing either.
        return ""


class _Recipes:
    """Both sides of a conditional count. An included file and a pattern rule do not."""

    def __init__(self, text: str, is_just: bool) -> None:
        self._is_just = is_just
        self._variables = {"RM": "rm -f", "MAKE": "make", "CURDIR": "$$PWD"}
        self._rules: dict[str, tuple[list[str], list[str]]] = {}  # each target's prerequisites and lines
        targets: list[str] = []
        for line in re.sub(r"\\\r?\n[ \t]*", " ", text).splitlines():
            if line.startswith((" ", "\t") if is_just else "\t"):
                for target in targets:
                    self._rules[target][1].append(line.strip())
            elif assignment := re.fullmatch(_ASSIGNMENT, line := line.partition("#")[0].strip()):
                self._assign(*assignment.groups())
            elif ":" in line:
                targets = self._add_rule(line)

    def _assign(self, name: str, operator: str, value: str) -> None:
        if operator == "+":
            value = f"{self._variables.get(name, '')} {value}"
        if operator != "?" or name not in self._variables:
            self._variables[name] = value.strip("\"'") if self._is_just else value

    def _add_rule(self, line: str) -> list[str]:
        head, _, rest = self._expanded(line).partition(":")
        needed, _, first_line = rest.lstrip(":").partition(";")
        targets = head.lstrip("@").split()[: 1 if self._is_just else None]  # A just recipe's parameters come next.
        for target in targets:
            prerequisites, lines = self._rules.setdefault(target, ([], []))
            prerequisites += needed.split()
            lines += filter(None, [first_line.strip()])
        return targets

    def script(self, operands: list[str]) -> str:
        for name, equals, value in (operand.partition("=") for operand in operands):
            if equals:
                self._variables[name] = value
        first = self._variables.get(".DEFAULT_GOAL") or next((t for t in self._rules if not t.startswith(".")), "")
        goals = [operand for operand in operands if "=" not in operand and not operand.isdigit()] or [first]
        return "".join(self._lines(goals, set(), 0))

    def _lines(self, targets: list[str], done: set[str], depth: int) -> Iterator[str]:
        for target in targets if depth < _DEEPEST else ():
            if target in self._rules and target not in done:
                done.add(target)
                prerequisites, lines = self._rules[target]
                yield from self._lines(prerequisites, done, depth + 1)
                lines = [self._expanded(line, target).lstrip("@+- ") for line in lines]
                shares_a_shell = ".ONESHELL" in self._rules or "".join(lines[:1]).startswith("#!")
                scripts = ["\n".join(lines)] if shares_a_shell else [line for line in lines if re.match("[^#]", line)]
                yield from (f"({script}\n)\n" for script in scripts)

    def _expanded(self, text: str, target: str = "") -> str:
        """What only running something would tell becomes a shell variable that is not set."""
        if self._is_just:
            return re.sub(r"\{\{ *([^{}]*?) *\}\}", lambda found: self._variables.get(found[1], "$UNKNOWN"), text)

        def value(found: re.Match[str]) -> str:
            return self._variables.get(found[1], "\0UNKNOWN") if found[1] else "\0" if found[0] == "$$" else target

        for _ in range(_DEEPEST):
            text, replaced = re.subn(_REFERENCE, value, text[:_LONGEST])
            if not replaced:
                break
        return text.replace("\0", "$")
