"""How a call becomes steps. Each client fills a `ToolTable` with the names of its tools and of their arguments."""

import re
from collections.abc import Mapping
from typing import NamedTuple, Protocol

from seance.agents.fields import Record, checked, edit_step, embedded, first_text, listed, mappings, parse_json, text
from seance.events import DELETE_FILE, PROPOSE_PLAN, READ_FILE, RUN_COMMAND, WRITE_FILE, Step, Unread
from seance.shell.patches import read_patch

Steps = list[Step | Unread]


class Tool(Protocol):
    """One kind of tool. A kind that only one client has is defined in that client's folder."""

    def steps(self, call: Step, arguments: Record) -> Steps: ...


ToolTable = Mapping[str, Tool]


def _argument(arguments: Record, names: str) -> str:
    """`names` may hold several spellings, with spaces between, where a client's versions differ."""
    return first_text(arguments, *names.split())


class Shell(NamedTuple):
    command: str = "command"
    folder: str = ""
    powershell: bool = False

    def steps(self, call: Step, arguments: Record) -> Steps:
        command, cwd = _argument(arguments, self.command), _argument(arguments, self.folder) or call.cwd
        return [checked(call._replace(tool=RUN_COMMAND, command=command, cwd=cwd, powershell=self.powershell))]


class Typing(NamedTuple):
    """Text that is sent to a running shell. Keys stand in braces, as in `ls{enter}`. With no text, it only polls."""

    typed: str
    powershell: bool = False

    def steps(self, call: Step, arguments: Record) -> Steps:
        typed = _argument(arguments, self.typed).replace("{enter}", "\n")
        command = re.sub(r"\{(?:up|down|left|right|backspace)\}", "", typed).strip()
        return [call._replace(tool=RUN_COMMAND, command=command, powershell=self.powershell) if command else call]


class Read(NamedTuple):
    path: str

    def steps(self, call: Step, arguments: Record) -> Steps:
        return [call._replace(tool=READ_FILE, path=_argument(arguments, self.path))]


class ReadMany(NamedTuple):
    """Each of the arguments in `paths` may hold a list of paths or patterns."""

    paths: str

    def steps(self, call: Step, arguments: Record) -> Steps:
        paths = (path for name in self.paths.split() for path in map(text, listed(arguments.get(name))))
        return [call._replace(tool=READ_FILE, path=path) for path in paths if path] or [call]


class Write(NamedTuple):
    path: str
    content: str = "content"

    def steps(self, call: Step, arguments: Record) -> Steps:
        path, content = _argument(arguments, self.path), _argument(arguments, self.content)
        return [checked(call._replace(tool=WRITE_FILE, path=path, new=content))]


class Delete(NamedTuple):
    path: str

    def steps(self, call: Step, arguments: Record) -> Steps:
        return [checked(call._replace(tool=DELETE_FILE, path=_argument(arguments, self.path)))]


class Edit(NamedTuple):
    """`old` and `new` are sought in each item of the list `edits`, or else among the arguments themselves."""

    path: str
    old: str
    new: str
    edits: str = "edits"

    def steps(self, call: Step, arguments: Record) -> Steps:
        given = arguments.get(self.edits)
        given = parse_json(given) if isinstance(given, str) else given  # Some models encode the list a second time.
        edits = mappings([given] if isinstance(given, dict) else given) or [arguments]
        pairs = [(_argument(edit, self.old), _argument(edit, self.new)) for edit in edits]
        return [edit_step(call, _argument(arguments, self.path), pairs)]


class Patch(NamedTuple):
    """A patch in the `*** Begin Patch` form. It is one of the arguments, or stands in place of them all."""

    patch: str = "input patch"

    def steps(self, call: Step, arguments: Record) -> Steps:
        patch = _argument(arguments, self.patch) or text(call.arguments)
        return [*read_patch(patch, call)] or [Unread("a patch that names no file")]


class Plan(NamedTuple):
    """A plan for the user to approve. Some clients keep its text in a file, and not in the call."""

    plan: str = "plan"

    def steps(self, call: Step, arguments: Record) -> Steps:
        return [call._replace(tool=PROPOSE_PLAN, new=_argument(arguments, self.plan))]


def steps_of(tools: ToolTable, call_id: str, name: str, arguments: object, cwd: str = "") -> Steps:
    """A tool that is not in the table gives one step under its own name."""
    return steps_from(tools, Step(call_id, name, name, arguments, cwd=cwd))


def steps_from(tools: ToolTable, call: Step) -> Steps:
    """As `steps_of`, for a call of which more is known, such as its outcome. Each step keeps that."""
    return tools[call.name].steps(call, embedded(call.arguments)) if call.name in tools else [call]
