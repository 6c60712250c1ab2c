"""Calls of tools that no parser knows, such as an MCP server's, judged by their names and arguments.

Some clients do not mark a call as an MCP call, so any such tool is read in the same way.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from seance.events import DELETE_FILE, FILE_TOOLS, MOVE_FILE, READ_FILE, RUN_COMMAND, STR_REPLACE, WRITE_FILE, Step
from seance.shell.actions import ToolCall
from seance.shell.screening import call_may_matter

_KNOWN = frozenset({RUN_COMMAND, READ_FILE, *FILE_TOOLS})
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_RUNS = frozenset({"run", "exec", "execute", "shell", "bash", "terminal", "process", "ssh"})
_WRITES = frozenset({"write", "create", "update", "save", "put", "edit", "replace", "append"})
_DELETES = frozenset({"delete", "remove"})
_MOVES = frozenset({"move", "rename"})
_READS = frozenset({"read", "view", "cat", "contents"})
_FORWARDS = frozenset({"call", "use"})  # One tool, such as `call_mcp_tool`, stands for all those of the servers.
TELLING_WORDS = _RUNS | _WRITES | _DELETES | _MOVES | _READS | _FORWARDS
_ONLY_SUGGESTS = frozenset({"propose", "preview", "plan", "memory"})
PATH_KEYS = ("path", "filepath", "relativepath", "pathinproject", "filename", "file")
# A call with none of these arguments amounts to no command, file step or other tool's call.
OPERAND_KEYS = (*PATH_KEYS, "paths", "source", "command", "cmd", "toolname", "tool", "params")


def plain_steps(step: Step) -> Sequence[Step]:
    """The command or the file steps that a call amounts to. Any other call is given back as it is."""
    if step.tool in _KNOWN or not _may_be_plain(step.name):
        return (step,)
    call = call_of(step)
    words = set(call.words.split())
    if words & _ONLY_SUGGESTS or call.arguments.get("dryrun"):
        return (step,)
    if words & _RUNS and (command := text_of(call.arguments, "command", "cmd")):
        cwd = text_of(call.arguments, "cwd", "workdir", "workingdirectory", "directory") or step.cwd
        return (step._replace(tool=RUN_COMMAND, command=command, cwd=cwd),)
    return _file_steps(step, words, call.arguments) or (step,)


def is_judged(step: Step) -> bool:
    """Whether any rule looks at calls of this tool."""
    return _is_judged(call_of(step).words if _forwards(step.name) else _words(step.name))


def call_of(step: Step) -> ToolCall:
    name, arguments = step.name, _normalised(step.arguments)
    if _forwards(name) and (inner := text_of(arguments, "toolname", "tool")):
        name = f"{text_of(arguments, 'server', 'servername')} {inner}".strip()
        arguments = _normalised(arguments.get("arguments") or arguments.get("args"))
    return ToolCall(name, _words(name), _normalised(arguments.get("params")) | arguments)


def text_of(arguments: Mapping[str, object], *keys: str) -> str:
    return next((value for key in keys if isinstance(value := arguments.get(key), str) and value), "")


def _file_steps(step: Step, words: set[str], arguments: Mapping[str, object]) -> list[Step]:
    path = text_of(arguments, *PATH_KEYS)
    if words & _READS:
        paths = listed if isinstance(listed := arguments.get("paths"), list) else [path]
        return [step._replace(tool=READ_FILE, path=path) for path in paths if path and isinstance(path, str)]
    if words & _MOVES and (source := path or text_of(arguments, "source")):
        destination = text_of(arguments, "destination")
        return [step._replace(tool=MOVE_FILE, path=source, destination=destination)] if destination else []
    if path and words & _DELETES and "file" in words:
        return [step._replace(tool=DELETE_FILE, path=path)]
    if not path or not words & _WRITES:
        return []
    edits = list(map(_normalised, listed)) if isinstance(listed := arguments.get("edits"), list) else [arguments]
    old, new = (
        "\n".join(text_of(edit, f"{side}text", f"{side}string", f"{side}str") for edit in edits)
        for side in ("old", "new")
    )
    content = text_of(arguments, "content", "contents", "text", "filetext")
    if old or new or (content and ("append" in words or arguments.get("mode") == "append")):
        return [step._replace(tool=STR_REPLACE, path=path, old=old, new=new or content)]
    return [step._replace(tool=WRITE_FILE, path=path, new=content)] if content or "write" in words else []


def _normalised(arguments: object) -> dict[str, object]:
    if not isinstance(arguments, dict):
        return {}
    return {str(key).lower().replace("_", "").replace("-", ""): value for key, value in arguments.items()}


@lru_cache(maxsize=256)
def _words(name: str) -> str:
    return " ".join(_WORD.findall(name[:200])).lower()


@lru_cache(maxsize=256)
def _may_be_plain(name: str) -> bool:
    return not TELLING_WORDS.isdisjoint(_words(name).split())


def _forwards(name: str) -> bool:
    return _words(name).partition(" ")[0] in _FORWARDS


_is_judged = lru_cache(maxsize=256)(call_may_matter)
