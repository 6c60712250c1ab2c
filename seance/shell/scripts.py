"""Reading the local files that a command runs. The hook loads this module for each command, so it imports little."""

import os
import re
from collections.abc import Iterator
from functools import partial

from seance.shell.recipes import RECIPE_FILES, recipe_of

FED_TO_PROGRAMS = (".sql", ".sh")  # Such a file may be run from a pipe, a redirect or an option.
_CODE = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".php", ".pl")
_SUFFIXES = (*FED_TO_PROGRAMS, *_CODE, ".bash", ".mk")
_RECIPE_NAMES = {name for names in RECIPE_FILES.values() for name in names}
_LARGEST = 128 * 1024
# An installed program, a shell's start-up file or a test is not one of the project's task scripts.
_NOT_A_SCRIPT = (
    r"^/(?:usr|s?bin|opt|nix|snap|etc|dev|proc|sys)/|/(?:node_modules|site-packages|\.?venv|\.nvm)/"
    r"|/\.(?!justfile$)[^/]*$|\.(?:test|spec)\.\w+$"
)
# Code that has none of these words deletes nothing, starts no program and leaves the home folder alone.
_CODE_HINT = (
    r"delete|drop|flush|destroy|truncate|force: true|synchronize|\.del\(|rmtree|rm_r|rimraf|rmsync|\.rm\(|remove"
    r"|unlink|subprocess|child_process|system\(|popen|expanduser|home"
)
_INTERPRETER = r"(?:ba|z|da|k|a)?sh|source|\.|python[\d.]*|pypy3?|node|deno|tsx|ts-node|vite-node|ruby|perl|php|bun|run"
_DEEPEST = 3


def is_script_like(path: str, text: str) -> bool:
    is_named_so = path.endswith(_SUFFIXES) or path.rpartition("/")[2] in _RECIPE_NAMES
    return (is_named_so or text.startswith("#!")) and 0 < len(text) <= _LARGEST


def may_be_script(path: str, text: str) -> bool:
    """Whether a file that has this text could matter if it were run."""
    if not is_script_like(path, text) or re.search(_NOT_A_SCRIPT, path):
        return False
    return not path.endswith(_CODE) or re.search(_CODE_HINT, text.lower()) is not None


def read_script(path: str) -> str | None:
    """Only a regular file is opened, since a pipe or a device could keep the agent waiting."""
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > _LARGEST:
            return None
        with open(path, encoding="utf-8", errors="replace") as file:
            text = file.read(_LARGEST)
    except (OSError, ValueError):
        return None
    return text if may_be_script(path, text) else None


def texts_run_by(command: str, cwd: str, depth: int = 0) -> Iterator[tuple[str, bool]]:
    """Each text that the command may run, and whether it is for a shell. Unparsed, it may give too many."""
    folders = [cwd]
    for part in re.split(r"[;&|()\n]", re.sub(r"[\"'\\]", "", command)):
        words, is_run = part.replace("<", " ").split()[:50], False
        for index, word in enumerate(words):
            paths = [os.path.normpath(os.path.join(folder, os.path.expanduser(word))) for folder in folders[-4:]]
            if words[index - 1] in ("cd", "pushd", "--directory", "--chdir", "-C") and index:
                folders += paths
            elif word in RECIPE_FILES:
                yield from _recipes(word, words[index + 1 :], folders[-4:], depth)
            elif not depth:
                yield from _files(word, paths, is_run, is_module=words[index - 1] == "-m")
            is_run = is_run or re.fullmatch(_INTERPRETER, os.path.basename(word)) is not None


def _recipes(program: str, arguments: list[str], folders: list[str], depth: int) -> Iterator[tuple[str, bool]]:
    for folder in folders if depth < _DEEPEST else ():
        _, below, script = recipe_of(program, arguments, partial(_read_in, folder))
        if script:
            yield script, True
            yield from texts_run_by(script, os.path.join(folder, below), depth + 1)


def _read_in(folder: str, name: str) -> str | None:
    return read_script(os.path.join(folder, name))


def _files(word: str, paths: list[str], is_run: bool, is_module: bool) -> Iterator[tuple[str, bool]]:
    for path in paths:
        if is_module:
            path = os.path.join(os.path.dirname(path), module_file(word))
        is_program = is_run or word.endswith(FED_TO_PROGRAMS) or ("/" in word and os.access(path, os.X_OK))
        if is_program and (text := read_script(path)):
            yield text, path.endswith(".sh") or re.match(r"#!.*sh\b", text) is not None


def module_file(name: str) -> str:
    return name.replace(".", "/") + ".py"
