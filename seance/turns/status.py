"""What a script's exit code, and what it echoes, tell of each command in it."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from tree_sitter import Node

from seance.shell.actions import Command
from seance.shell.heredocs import lift_heredocs
from seance.shell.runners import inner_commands
from seance.shell.walker import bash_parser
from seance.shell.words import source_of

Words = tuple[str, ...]  # a simple command as it was typed, and how often it was before, which stand for it here

_CHAINS = ("list", "pipeline", "redirected_statement")
_SEQUENCES = ("program", "subshell", "compound_statement")
_NOT_WORDS = ("variable_assignment", "file_redirect", "herestring_redirect", "comment")
_EXIT_CODE = re.compile(r"\$\?|\$\{?(PIPESTATUS\[0\]|pipestatus\[1\])\}?")
_GIVES_UP = re.compile(r"(?:^|; )exit [1-9]\d*(?:; ?\})?$")
_LONGEST_SCRIPT, _MOST_PIPELINES = 16 * 1024, 256


class Status(NamedTuple):
    """What the exit code of a statement means."""

    passed: frozenset[Words] = frozenset()  # All of these succeeded if it is 0.
    suspects: frozenset[Words] = frozenset()  # One of these failed if it is not.

    def joined(self, other: "Status") -> "Status":
        return Status(self.passed | other.passed, self.suspects | other.suspects)


class Echo(NamedTuple):
    """A line that the script prints, as in `pytest; echo "exit $?"` and `tsc && echo OK`."""

    pattern: str  # Its group is the exit code, and is empty for a line that only success prints.
    status: Status


_UNCLEAR = Status(suspects=frozenset([("?",)]))


class Flow:
    """A script that does not parse tells nothing."""

    def __init__(self, script: str, commands: Sequence[Command]) -> None:
        self.needs: dict[Words, frozenset[Words]] = {}  # what must have succeeded for each command to run
        self.echoes: list[Echo] = []
        self._commands: Mapping[Words, Command] = {command.typed.words: command for command in commands}
        self._seen = Counter[Words]()
        self._stops_on_error = self._has_pipefail = self._may_leave_early = False
        self._last = self._last_pipes_first = self.status = _UNCLEAR
        with suppress(RecursionError):
            self.status = self._script(script, frozenset())
        if self._may_leave_early:
            self.status = self.status._replace(passed=frozenset())

    def _script(self, script: str, needs: frozenset[Words]) -> Status:
        if len(bare := lift_heredocs(script, [])) > _LONGEST_SCRIPT:
            return _UNCLEAR
        root = bash_parser().parse(bare.encode(errors="replace")).root_node
        return _UNCLEAR if root.has_error else self._visit(root, needs)

    def _visit(self, node: Node, needs: frozenset[Words]) -> Status:
        if node.type == "command":
            return self._command(node, needs)
        if node.type in _CHAINS:
            return self._chain(node, needs)
        if node.type in _SEQUENCES:
            return self._sequence(node, needs)
        if node.type in ("variable_assignment", "declaration_command", "unset_command"):
            return Status()
        return _UNCLEAR

    def _sequence(self, node: Node, needs: frozenset[Words]) -> Status:
        earlier = last = Status()
        outer = self._stops_on_error, self._has_pipefail
        for child in node.named_children:
            if child.type == "comment":
                continue
            last = self._last = self._visit(child, needs | earlier.passed)
            if child.next_sibling and child.next_sibling.type == "&":
                last = self._last = Status()
            elif self._stops_on_error and not {"&&", "||"}.intersection(_flattened(child)):
                earlier = earlier.joined(last)
        if node.type != "compound_statement":  # What `set` does lasts to the end of its shell.
            self._stops_on_error, self._has_pipefail = outer
        return earlier.joined(last)

    def _chain(self, node: Node, needs: frozenset[Words]) -> Status:
        pipelines: list[tuple[str, list[Node]]] = [("&&", [])]
        for part in _flattened(node):
            if isinstance(part, str):
                pipelines.append((part, []))
            else:
                pipelines[-1][1].append(part)
        status = Status()
        for operator, parts in pipelines[:_MOST_PIPELINES]:
            piped = [self._visit(part, needs | status.passed if operator == "&&" else needs) for part in parts]
            own = Status()
            for part_status in piped if self._has_pipefail else piped[-1:]:
                own = own.joined(part_status)
            self._last_pipes_first = piped[0] if piped else _UNCLEAR
            if operator == "&&":
                status = status.joined(own)
            elif not (parts and _GIVES_UP.search(source_of(parts[-1]))):
                status = Status(suspects=own.suspects)
            self._last = status
        return status if len(pipelines) <= _MOST_PIPELINES else _UNCLEAR

    def _command(self, node: Node, needs: frozenset[Words]) -> Status:
        words = tuple(source_of(child) for child in node.named_children if child.type not in _NOT_WORDS)
        self.needs[key := numbered(words, self._seen)] = needs
        self._may_leave_early |= words == ("exit", "0")
        if words[:1] == ("set",):
            self._has_pipefail = "+o" not in words if "pipefail" in words else self._has_pipefail
            self._stops_on_error |= any(re.fullmatch(r"-[a-z]*e[a-z]*", word) for word in words)
            self._stops_on_error &= "+e" not in words
        elif words[:1] == ("echo",):
            self._echo(" ".join(word.strip("\"'") for word in words[1:]), needs)
        command = self._commands.get(words)
        if command and (script := next((inner.script for inner in inner_commands(command) if inner.script), "")):
            outer = self._stops_on_error, self._has_pipefail
            self._stops_on_error, self._has_pipefail = False, "pipefail" in words
            status = self._script(script, needs)
            self._stops_on_error, self._has_pipefail = outer
            return status
        # `find` succeeds however the commands that it starts end.
        return _UNCLEAR if words[:1] == ("find",) else Status(frozenset([key]), frozenset([key]))

    def _echo(self, text: str, needs: frozenset[Words]) -> None:
        if code := _EXIT_CODE.search(text):
            before, after = (re.escape(side) for side in (text[: code.start()], text[code.end() :]))
            self.echoes.append(
                Echo(rf"^{before}(\d{{1,3}}){after}$", self._last_pipes_first if code[1] else self._last)
            )
        elif text.strip() and needs:
            self.echoes.append(Echo(rf"^{re.escape(text)}()$", Status(needs)))


def numbered(words: Words, seen: Counter[Words]) -> Words:
    """The two runs in `cd a; pytest; cd ../b; pytest` must not pass for one."""
    seen[words] += 1
    return (*words, f"#{seen[words]}") if seen[words] > 1 else words


def _flattened(node: Node) -> Iterator[Node | str]:
    """A chain's commands, with `&&` and `||` between its pipelines. The grammar nests them wrongly at a redirect."""
    waiting = [node]
    while waiting:
        if (part := waiting.pop()).type in _CHAINS:
            waiting += reversed(part.children)
        elif part.type in ("&&", "||"):
            yield part.type
        elif part.is_named and part.type not in _NOT_WORDS[1:]:
            yield part
